//! What the tests of several crates share.

mod silent;

use std::collections::HashMap;
use std::sync::Arc;

use nutcracker_engine::game::{Game, History, RuleTable, list_turns, mix};
use nutcracker_engine::network::NetworkConfig;
use nutcracker_engine::players::Proven;
use nutcracker_engine::{Catalog, GameList, Games, Model, random};
use nutcracker_games::Nutcrackers;
use rand::Rng;
use rand::seq::IndexedRandom;
use serde_json::Value;

pub use self::silent::Silent;

pub const SMALL_BOARD: &str =
    "rules.columns=4 rules.rows=4 rules.pieces=5 rules.captures_to_win=3 rules.quiet_limit=30";
pub const CELLS: &str = "network.cells=on";
pub const RESIDUAL: &str = "network.architecture=residual network.blocks=1 network.channels=8";

/// The games and the models that `nutcracker` has.
pub fn games() -> Games<impl GameList> {
    nutcracker_models::games()
}

pub fn catalog() -> Catalog {
    games().catalog
}

pub fn builtin<G: Game>(game: &G) -> Model {
    catalog().builtin(&game.rules()).unwrap()
}

/// The keys of one table among words as `--set` takes them.
pub fn table(name: &str, settings: &str) -> impl Iterator<Item = (String, Value)> {
    let words = settings
        .split_whitespace()
        .filter_map(move |word| word.strip_prefix(name)?.strip_prefix('.'));
    words
        .map(|word| word.split_once('=').unwrap())
        .map(|(key, value)| match key {
            "features_off" => (key.to_owned(), value.split(',').collect()),
            _ => (
                key.to_owned(),
                serde_json::from_str(value).unwrap_or(value.into()),
            ),
        })
}

/// The rules that such words give.
pub fn rules(settings: &str) -> RuleTable {
    catalog()
        .complete(&RuleTable(table("rules", settings).collect()))
        .unwrap()
}

pub fn nutcrackers(settings: &str) -> Nutcrackers {
    Nutcrackers::from_rules(&rules(settings)).unwrap()
}

/// The game and its configuration.
#[cfg(feature = "store")]
pub fn setup(settings: &str) -> (Nutcrackers, nutcracker_store::Config) {
    let words: Vec<String> = settings.split_whitespace().map(str::to_owned).collect();
    let overrides = nutcracker_store::config::Overrides::assignments(&words).unwrap();
    let config = nutcracker_store::Config::resolve(&catalog(), &[overrides]).unwrap();
    (Nutcrackers::from_rules(&config.rules).unwrap(), config)
}

/// A model in which no weight and no bias is zero.
pub fn noisy_model<G: Game>(game: &G, network: &NetworkConfig) -> Model {
    let mut model = Model::untrained(game, network, 1).unwrap();
    let mut random = random::stream("noise", &[]);
    for weights in Arc::make_mut(&mut model.tensors).iter_mut() {
        weights
            .iter_mut()
            .for_each(|weight| *weight += random.random_range(-0.15..0.15));
    }
    model
}

/// Unfinished random games of every length.
pub fn histories<G: Game>(game: &G, count: u64) -> Vec<History<G>> {
    let history = |number: u64| {
        let mut history = History::new(game);
        history.play_random(
            number as u32 * 7 % 150,
            &mut random::stream("history", &[number]),
        );
        history
    };
    (0..count).map(history).collect()
}

/// Each stage of a game in which both sides often go back to where they were, and seldom take a
/// win.
pub fn shuffling_game(game: &Nutcrackers, seed: u64) -> Vec<History<Nutcrackers>> {
    let mut random = random::stream("shuffle", &[seed]);
    let mut history = History::new(game);
    history.play_random(8, &mut random);
    let mut stages = Vec::new();
    loop {
        stages.push(history.clone());
        let after = |turn| {
            let mut next = history.clone();
            next.play(turn);
            next
        };
        let open: Vec<_> = history
            .legal_turns()
            .into_iter()
            .map(after)
            .filter(|next| next.ending().is_none())
            .collect();
        let goes_back = |next: &&History<Nutcrackers>| {
            let earlier = &history.positions()[history.turns().len() - 2];
            let own = |position| game.letters(position).unwrap();
            let is_own = |letter: char| {
                letter != '.' && letter.is_uppercase() == (history.mover() as usize == 0)
            };
            own(earlier)
                .into_iter()
                .map(is_own)
                .eq(own(next.position()).into_iter().map(is_own))
        };
        let back = open
            .iter()
            .find(goes_back)
            .filter(|_| random.random_bool(0.7));
        match back.or_else(|| open.choose(&mut random)) {
            Some(next) => history = next.clone(),
            None => return stages,
        }
    }
}

/// The result of each legal turn by plain negamax, with the game so far. It needs a small game with
/// a quiet limit. A shortest win never passes a position twice, so only the game's own repetitions
/// count.
pub fn true_results<G: Game>(
    history: &History<G>,
    known: &mut KnownResults,
) -> Vec<(G::Turn, Proven)> {
    let game = history.game();
    let drawing = history
        .repeatable()
        .iter()
        .filter(|position| history.would_draw(position));
    let drawing: Vec<u64> = drawing.map(|position| game.key(position)).collect();
    let result_of = |turn| {
        (
            turn,
            negamax(game, &game.play(history.position(), turn), &drawing, known).for_parent(),
        )
    };
    history.legal_turns().into_iter().map(result_of).collect()
}

/// By key, quiet turns, and a hash of the positions that would draw.
pub type KnownResults = HashMap<(u64, u32, u64), Proven>;

fn negamax<G: Game>(
    game: &G,
    position: &G::Position,
    drawing: &[u64],
    known: &mut KnownResults,
) -> Proven {
    if let Some(ending) = game.ending(position) {
        return Proven::new(ending.outcome.sign_for(game.mover(position)), 0);
    }
    let drawing = if game.quiet_turns(position) == 0 {
        &[]
    } else {
        drawing
    };
    let state = (
        game.key(position),
        game.quiet_turns(position),
        drawing.iter().copied().fold(1, mix),
    );
    if drawing.contains(&state.0) {
        return Proven::Draw;
    }
    if let Some(&result) = known.get(&state) {
        return result;
    }
    let result_of = |turn| negamax(game, &game.play(position, turn), drawing, known).for_parent();
    let result = list_turns(game, position)
        .into_iter()
        .map(result_of)
        .max_by_key(|result| result.rank())
        .unwrap();
    known.insert(state, result);
    result
}

/// The line must end the game as claimed, and in the claimed number of turns.
pub fn assert_borne_out<G: Game>(history: &History<G>, line: &[G::Turn], proven: Proven) {
    let mut played = history.clone();
    line.iter().for_each(|&turn| played.try_play(turn).unwrap());
    let result = played
        .ending()
        .map(|ending| Proven::new(ending.outcome.sign_for(history.mover()), line.len() as u32));
    assert_eq!(
        result,
        Some(proven),
        "{} after turn {}",
        played.turns_text(),
        history.turns().len()
    );
}
