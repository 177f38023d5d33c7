//! Seeded games to ask questions about.

use nutcracker_engine::game::{Game, History, Side};
use nutcracker_engine::random;
use nutcracker_games::Nutcrackers;
use rand::Rng;
use rand::seq::IndexedRandom;

/// Unfinished random games of every length.
pub fn histories<G: Game>(game: &G, count: u64) -> Vec<History<G>> {
    let mut histories = Vec::new();
    for number in 0..count {
        let mut history = History::new(game);
        let turns = number as u32 * 7 % 150;
        history.play_random(turns, &mut random::stream("history", &[number]));
        histories.push(history);
    }
    histories
}

/// Each stage of a game in which both sides often move a piece back to where it was, and neither
/// takes a turn that ends the game. It is full of repetitions.
pub fn shuffling_game(game: &Nutcrackers, seed: u64) -> Vec<History<Nutcrackers>> {
    let mut random = random::stream("shuffle", &[seed]);
    let mut history = History::new(game);
    history.play_random(8, &mut random);
    let mut stages = Vec::new();
    loop {
        stages.push(history.clone());
        let mut continuations = Vec::new();
        for turn in history.legal_turns() {
            let mut next = history.clone();
            next.play(turn);
            if next.ending().is_none() {
                continuations.push(next);
            }
        }
        let mover = history.mover();
        let step_back = continuations.iter().find(|next| {
            let before_own_last_turn = &history.positions()[history.turns().len() - 2];
            cells_of(game, next.position(), mover) == cells_of(game, before_own_last_turn, mover)
        });
        let chosen = if step_back.is_some() && random.random_bool(0.7) {
            step_back
        } else {
            continuations.choose(&mut random)
        };
        match chosen {
            Some(next) => history = next.clone(),
            None => return stages,
        }
    }
}

/// For each cell, whether it has a piece of this side.
fn cells_of<G: Game>(game: &G, position: &G::Position, side: Side) -> Vec<bool> {
    let is_own = |letter: char| letter != '.' && letter.is_uppercase() == (side == Side::White);
    let letters = game.letters(position).unwrap();
    letters.into_iter().map(is_own).collect()
}
