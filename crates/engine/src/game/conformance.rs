//! One test that every game must pass.

use std::collections::HashMap;

use rand::seq::IndexedRandom;

use super::{FeatureGroup, FeatureKind, Foregone, Game, History, Outcome, TurnCells, TurnFeatures, list_turns};
use crate::{Result, ensure, random};

const LONGEST_GAME: usize = 1_000_000;

/// Plays `games` seeded random games, and checks in each position that a game's legal turns, endings, notation,
/// symmetries and features agree with each other. The error names the position and what is wrong.
pub fn check_conformance<G: Game>(game: &G, games: u32) -> Result<()> {
    let groups = game.feature_groups();
    ensure!(all_differ(groups.iter().map(|group| &group.name)), "two feature groups share a name");
    check_repetitions(game, games)?;
    let mut boards: HashMap<u64, Vec<(usize, usize)>> = HashMap::new();
    for number in 0..games {
        let mut history = History::new(game);
        let mut random = random::stream("conformance", &[number.into()]);
        loop {
            let position = *history.position();
            let mut check = || {
                check_turns(game, &position)?;
                check_notation(&history)?;
                check_symmetries(game, &position)?;
                let marks = check_features(game, &position, &groups)?;
                ensure!(
                    *boards.entry(game.key(&position)).or_insert(marks.clone()) == marks,
                    "another board has its key"
                );
                Ok(())
            };
            check().map_err(|error: crate::Error| error.at(format!("in `{}`", game.format_position(&position))))?;
            let Some(&turn) = history.legal_turns().choose(&mut random) else { break };
            history.play(turn);
            ensure!(history.turns().len() < LONGEST_GAME, "a random game has not ended after {LONGEST_GAME} turns");
        }
    }
    Ok(())
}

/// Looks for a key that recurs unannounced, in random games that put off their end. Training would never finish such a game.
pub fn check_repetitions<G: Game>(game: &G, games: u32) -> Result<()> {
    const TURNS: usize = 1000;
    for number in 0..games {
        let mut random = random::stream("repetitions", &[number.into()]);
        let mut position = game.start();
        let mut last_seen = HashMap::new();
        for now in 0..TURNS {
            last_seen.insert(game.key(&position), now);
            let mut open: Vec<_> =
                list_turns(game, &position).into_iter().map(|turn| game.play(&position, turn)).collect();
            open.retain(|next| game.ending(next).is_none());
            for next in &open {
                let distance = last_seen.get(&game.key(next)).map_or(0, |then| now + 1 - then);
                let quiet = game.quiet_turns(next);
                ensure!(
                    distance <= quiet as usize,
                    "in `{}`: the key of {distance} turns ago recurs, but quiet_turns is {quiet}; make it count the turns \
                     that can be undone, or put a count of the turns into the key",
                    game.format_position(next)
                );
            }
            let Some(&next) = open.choose(&mut random) else { break };
            position = next;
        }
    }
    Ok(())
}

fn all_differ<T: Ord>(items: impl Iterator<Item = T>) -> bool {
    let mut items: Vec<T> = items.collect();
    items.sort();
    items.windows(2).all(|pair| pair[0] != pair[1])
}

fn wins_at_once<G: Game>(game: &G, position: &G::Position) -> bool {
    let won = Outcome::won_by(game.mover(position));
    list_turns(game, position)
        .into_iter()
        .any(|turn| game.ending(&game.play(position, turn)).is_some_and(|end| end.outcome == won))
}

fn check_turns<G: Game>(game: &G, position: &G::Position) -> Result<()> {
    let turns = list_turns(game, position);
    ensure!(game.count_turns(position, &mut Vec::new()) == turns.len(), "count_turns disagrees with turns");
    ensure!(turns.len() <= game.most_turns(), "there are more turns than most_turns");
    ensure!(all_differ(turns.iter().map(|&turn| game.encode_turn(turn))), "two turns share a code");
    for &turn in &turns {
        let next = game.play(position, turn);
        ensure!((game.encode_turn(turn) as usize) < game.turn_codes(), "a turn's code is not below turn_codes");
        ensure!(game.mover(&next) != game.mover(position), "the players do not take turns");
        ensure!(game.key(&next) != game.key(position), "a turn leaves the key as it was");
        ensure!(
            [0, game.quiet_turns(position) + 1].contains(&game.quiet_turns(&next)),
            "quiet_turns neither rises by one nor resets"
        );
    }
    if let Some((reset, limit)) = game.without_quiet_turns(position) {
        let sign = |position| game.ending(position).map(|ending| ending.outcome.sign_for(game.mover(position)));
        let at_limit = (game.quiet_turns(position) >= limit).then_some(0);
        ensure!(
            game.quiet_turns(&reset) == 0 && sign(&reset).or(at_limit) == sign(position),
            "without_quiet_turns disagrees with quiet_turns or ending"
        );
    }
    if let Some(ending) = game.ending(position) {
        ensure!(ending.outcome == Outcome::Draw || turns.is_empty(), "the game is won, and still has turns");
        return Ok(());
    }
    ensure!(!turns.is_empty(), "there is neither an ending nor a turn");
    let is_foregone = match game.foregone(position) {
        Some(Foregone::Win) => wins_at_once(game, position),
        Some(Foregone::Loss) => turns.iter().all(|&turn| wins_at_once(game, &game.play(position, turn))),
        None => true,
    };
    ensure!(is_foregone, "foregone claims a result that the turns do not bear out");
    ensure!(game.heuristic(position).abs() <= 10_000, "the heuristic is beyond ±10,000");
    Ok(())
}

fn check_notation<G: Game>(history: &History<G>) -> Result<()> {
    let game = history.game();
    let position = history.position();
    ensure!(
        game.parse_position(&game.format_position(position))? == *position,
        "its text reads back as another position"
    );
    game.expect_reachable(position)?;
    for turn in history.legal_turns() {
        let word = game.format_turn(turn);
        ensure!(game.split_turns(&word) == [word.clone()], "the turn `{word}` is not one word");
        ensure!(history.parse_turn(&word)? == turn, "`{word}` reads back as another turn");
    }
    Ok(())
}

fn check_symmetries<G: Game>(game: &G, position: &G::Position) -> Result<()> {
    ensure!(game.map_position(position, 0) == *position, "symmetry 0 changes the position");
    let turns = list_turns(game, position);
    for symmetry in 0..game.symmetries() {
        let mapped = game.map_position(position, symmetry);
        let mapped_turns = list_turns(game, &mapped);
        ensure!(game.ending(&mapped) == game.ending(position), "symmetry {symmetry} changes the ending");
        ensure!(game.phase(&mapped) == game.phase(position), "symmetry {symmetry} changes the phase");
        ensure!(mapped_turns.len() == turns.len(), "symmetry {symmetry} changes the number of turns");
        for &turn in &turns {
            let image = game.map_turn(turn, symmetry);
            ensure!(
                mapped_turns.contains(&image)
                    && game.play(&mapped, image) == game.map_position(&game.play(position, turn), symmetry),
                "symmetry {symmetry} does not map `{}` along with the position",
                game.format_turn(turn)
            );
        }
    }
    Ok(())
}

type Features = Vec<(FeatureKind, usize, usize)>;

#[derive(Default)]
struct Listed {
    current: Features,
    turns: Vec<Features>,
}

impl TurnFeatures for Listed {
    fn row(&mut self, group: usize, index: usize) {
        self.current.push((FeatureKind::TurnRow, group, index));
    }

    fn scalar(&mut self, group: usize, index: usize) {
        self.current.push((FeatureKind::TurnScalar, group, index));
    }

    fn end_turn(&mut self) {
        self.turns.push(std::mem::take(&mut self.current));
    }
}

/// Returns the marks on the board, sorted.
fn check_features<G: Game>(game: &G, position: &G::Position, groups: &[FeatureGroup]) -> Result<Vec<(usize, usize)>> {
    let mut marks = Vec::new();
    game.cells(position, |plane, cell| marks.push((plane, cell)));
    marks.sort_unstable();
    let board = game.board();
    ensure!(marks.iter().all(|&(plane, cell)| plane < board.planes && cell < board.cells()), "a mark is off the board");
    ensure!(game.phase(position) < game.phases(), "the phase is not below phases");
    if game.ending(position).is_some() {
        return Ok(marks);
    }
    let turns = list_turns(game, position);
    for TurnCells { from, to, victim } in turns.iter().filter_map(|&turn| game.turn_cells(position, turn)) {
        ensure!(
            [from, to, victim].iter().flatten().all(|&cell| cell < board.cells()),
            "turn_cells names a cell off the board"
        );
    }
    let mut listed = Listed::default();
    let mut state = Features::new();
    game.state_features(position, |group, index| state.push((FeatureKind::State, group, index)));
    game.turn_features(position, &turns, &mut listed);
    ensure!(listed.turns.len() == turns.len(), "turn_features does not end each turn once");
    for features in listed.turns.iter().chain([&state]) {
        for &(kind, number, index) in features {
            ensure!(groups.get(number).is_some_and(|group| group.kind == kind), "there is no {kind:?} group {number}");
            let FeatureGroup { name, size, most_active, .. } = &groups[number];
            ensure!(index < *size, "index {index} is beyond the feature group `{name}`");
            let active = features.iter().filter(|feature| feature.1 == number).count();
            ensure!(active <= *most_active, "the feature group `{name}` has more than most_active indices");
        }
    }
    Ok(marks)
}
