//! One test that every game must pass.

mod keys;

use rand::seq::IndexedRandom;

use super::{
    FeatureGroup, FeatureKind, Foregone, Game, History, Outcome, Side, TurnCells, TurnFeatures,
    list_turns,
};
use crate::{Error, Result, ensure, random};

const LONGEST_GAME: usize = 1_000_000;
/// The quick check ends after about so much work, where a position with `n` turns counts as `n²`.
const QUICK_WORK: usize = 100_000;
const QUICK_GAMES: u32 = 16;

/// Plays `games` seeded random games, and checks in each position that a game's legal turns,
/// endings, notation, symmetries and features agree with each other. The error names the position
/// and what is wrong.
pub fn check_conformance<G: Game>(game: &G, games: u32) -> Result<()> {
    check(game, games, usize::MAX)
}

/// The same, but too short to be noticed. A game that breaks the contract would otherwise give
/// wrong results silently.
pub fn check_quickly<G: Game>(game: &G) -> Result<()> {
    let broken = format!("{} breaks the contract of `Game`", game.rules().game_name());
    check(game, QUICK_GAMES, QUICK_WORK).map_err(|error| error.at(broken))
}

fn check<G: Game>(game: &G, games: u32, most_work: usize) -> Result<()> {
    let groups = game.feature_groups();
    ensure!(
        all_differ(groups.iter().map(|group| &group.name)),
        "two feature groups share a name"
    );
    ensure!(
        game.mover(&game.start()) == Side::White,
        "the mover at the start is not White"
    );
    keys::check_keys(game, games)?;
    let mut work = 0;
    for number in 0..games {
        let history = random_game(game, number)?;
        // With many turns to a position, the work may not do for a whole game. It is then spread up
        // to the game's end.
        let work_of = |position: &G::Position| (1 + list_turns(game, position).len()).pow(2);
        let whole_work: usize = history.positions().iter().map(work_of).sum();
        for position in history
            .positions()
            .iter()
            .rev()
            .step_by(whole_work.div_ceil(most_work))
            .rev()
        {
            check_position(game, position, &groups)
                .map_err(|error| in_position(game, position, error))?;
        }
        work += whole_work;
        if work >= most_work {
            break;
        }
    }
    Ok(())
}

fn in_position<G: Game>(game: &G, position: &G::Position, error: Error) -> Error {
    error.at(format!("in `{}`", game.format_position(position)))
}

fn random_game<G: Game>(game: &G, number: u32) -> Result<History<G>> {
    let mut history = History::new(game);
    let mut random = random::stream("conformance", &[number.into()]);
    while let Some(&turn) = history.legal_turns().choose(&mut random) {
        history.play(turn);
        ensure!(
            history.turns().len() < LONGEST_GAME,
            "a random game has not ended after {LONGEST_GAME} turns"
        );
    }
    Ok(history)
}

fn check_position<G: Game>(
    game: &G,
    position: &G::Position,
    groups: &[FeatureGroup],
) -> Result<()> {
    check_turns(game, position)?;
    check_notation(&History::from_position(game, *position))?;
    check_symmetries(game, position)?;
    check_features(game, position, groups)
}

/// Gives the position after the turn.
fn check_turn<G: Game>(game: &G, position: &G::Position, turn: G::Turn) -> Result<G::Position> {
    let next = game.play(position, turn);
    let name = || game.format_turn(turn);
    ensure!(
        (game.encode_turn(turn) as usize) < game.turn_codes(),
        "the code of `{}` is not below turn_codes",
        name()
    );
    ensure!(
        game.mover(&next) != game.mover(position),
        "the players do not take turns: the mover is the same after `{}`. Give the other player a pass",
        name()
    );
    ensure!(
        game.key(&next) != game.key(position),
        "`{}` leaves the key as it was",
        name()
    );
    ensure!(
        [0, game.quiet_turns(position) + 1].contains(&game.quiet_turns(&next)),
        "after `{}`, quiet_turns neither rises by one nor resets",
        name()
    );
    Ok(next)
}

fn all_differ<T: Ord>(items: impl Iterator<Item = T>) -> bool {
    let mut items: Vec<T> = items.collect();
    items.sort();
    items.windows(2).all(|pair| pair[0] != pair[1])
}

fn wins_at_once<G: Game>(game: &G, position: &G::Position) -> bool {
    let won = Outcome::won_by(game.mover(position));
    list_turns(game, position).into_iter().any(|turn| {
        game.ending(&game.play(position, turn))
            .is_some_and(|end| end.outcome == won)
    })
}

fn check_turns<G: Game>(game: &G, position: &G::Position) -> Result<()> {
    let turns = list_turns(game, position);
    ensure!(
        game.count_turns(position, &mut Vec::new()) == turns.len(),
        "count_turns disagrees with turns"
    );
    ensure!(
        turns.len() <= game.most_turns(),
        "there are more turns than most_turns"
    );
    ensure!(
        all_differ(turns.iter().map(|&turn| game.encode_turn(turn))),
        "two turns share a code"
    );
    for &turn in &turns {
        check_turn(game, position, turn)?;
    }
    if let Some((reset, limit)) = game.without_quiet_turns(position) {
        let sign = |position| {
            game.ending(position)
                .map(|ending| ending.outcome.sign_for(game.mover(position)))
        };
        let at_limit = (game.quiet_turns(position) >= limit).then_some(0);
        ensure!(
            game.quiet_turns(&reset) == 0 && sign(&reset).or(at_limit) == sign(position),
            "without_quiet_turns disagrees with quiet_turns or ending"
        );
    }
    if let Some(ending) = game.ending(position) {
        ensure!(
            ending.outcome == Outcome::Draw || turns.is_empty(),
            "the game is won, and still has turns"
        );
        return Ok(());
    }
    ensure!(!turns.is_empty(), "there is neither an ending nor a turn");
    let is_foregone = match game.foregone(position) {
        Some(Foregone::Win) => wins_at_once(game, position),
        Some(Foregone::Loss) => turns
            .iter()
            .all(|&turn| wins_at_once(game, &game.play(position, turn))),
        None => true,
    };
    ensure!(
        is_foregone,
        "foregone claims a result that the turns do not bear out"
    );
    ensure!(
        game.heuristic(position).abs() <= 10_000,
        "the heuristic is beyond ±10,000"
    );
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
        ensure!(
            game.split_turns(&word) == [word.clone()],
            "the turn `{word}` is not one word"
        );
        ensure!(
            history.parse_turn(&word)? == turn,
            "`{word}` reads back as another turn"
        );
    }
    Ok(())
}

fn check_symmetries<G: Game>(game: &G, position: &G::Position) -> Result<()> {
    ensure!(
        game.map_position(position, 0) == *position,
        "symmetry 0 changes the position"
    );
    let turns = list_turns(game, position);
    for symmetry in 0..game.symmetries() {
        let mapped = game.map_position(position, symmetry);
        let mapped_turns = list_turns(game, &mapped);
        ensure!(
            game.ending(&mapped) == game.ending(position),
            "symmetry {symmetry} changes the ending"
        );
        ensure!(
            game.phase(&mapped) == game.phase(position),
            "symmetry {symmetry} changes the phase"
        );
        ensure!(
            mapped_turns.len() == turns.len(),
            "symmetry {symmetry} changes the number of turns"
        );
        for &turn in &turns {
            let image = game.map_turn(turn, symmetry);
            ensure!(
                mapped_turns.contains(&image)
                    && game.play(&mapped, image)
                        == game.map_position(&game.play(position, turn), symmetry),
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

fn sorted_marks<G: Game>(game: &G, position: &G::Position) -> Vec<(usize, usize)> {
    let mut marks = Vec::new();
    game.cells(position, |plane, cell| marks.push((plane, cell)));
    marks.sort_unstable();
    marks
}

fn check_features<G: Game>(
    game: &G,
    position: &G::Position,
    groups: &[FeatureGroup],
) -> Result<()> {
    let marks = sorted_marks(game, position);
    let board = game.board();
    ensure!(
        marks
            .iter()
            .all(|&(plane, cell)| plane < board.planes && cell < board.cells()),
        "a mark is off the board"
    );
    ensure!(
        game.phase(position) < game.phases(),
        "the phase is not below phases"
    );
    if game.ending(position).is_some() {
        return Ok(());
    }
    let turns = list_turns(game, position);
    for TurnCells { from, to, victim } in turns
        .iter()
        .filter_map(|&turn| game.turn_cells(position, turn))
    {
        ensure!(
            [from, to, victim]
                .iter()
                .flatten()
                .all(|&cell| cell < board.cells()),
            "turn_cells names a cell off the board"
        );
    }
    let mut listed = Listed::default();
    let mut state = Features::new();
    game.state_features(position, |group, index| {
        state.push((FeatureKind::State, group, index))
    });
    game.turn_features(position, &turns, &mut listed);
    ensure!(
        listed.turns.len() == turns.len(),
        "turn_features does not end each turn once"
    );
    for features in listed.turns.iter().chain([&state]) {
        for &(kind, number, index) in features {
            ensure!(
                groups.get(number).is_some_and(|group| group.kind == kind),
                "there is no {kind:?} group {number}"
            );
            let FeatureGroup {
                name,
                size,
                most_active,
                ..
            } = &groups[number];
            ensure!(
                index < *size,
                "index {index} is beyond the feature group `{name}`"
            );
            let active = features
                .iter()
                .filter(|feature| feature.1 == number)
                .count();
            ensure!(
                active <= *most_active,
                "the feature group `{name}` has more than most_active indices"
            );
        }
    }
    Ok(())
}
