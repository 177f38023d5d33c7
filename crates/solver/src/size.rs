//! How many positions a game has, from how often random games meet the same ones.

use std::collections::{HashMap, HashSet};

use nutcracker_engine::game::{Game, mix};
use nutcracker_engine::{Error, Result, random};
use rand::seq::IndexedRandom;

use super::positions::{Clock, Positions};
use super::{Solver, explore};

const FIRST_SAMPLES: usize = 1 << 11;
/// So many samples for the root of the positions that fit meet each other often enough.
const SAMPLES_PER_ROOT: f64 = 100.0;
/// A random game is left after so many turns.
const LONGEST_GAME: usize = 1000;
/// Random games miss the rare positions. On the boards that were solved, this made up for those.
const RARE_POSITIONS: f64 = 1.7;
/// A size is suggested only with this much to spare.
const MARGIN: f64 = 1.5;

#[derive(Clone, Copy)]
pub struct Size {
    /// At least so many.
    positions: f64,
    bytes: f64,
}

/// Gives about the number of positions, unless they cannot fit.
pub fn expect_to_fit<G: Game>(
    positions: &Positions<G>,
    root: &G::Position,
    solver: &Solver,
) -> Result<usize> {
    let size = estimate(positions, root, solver.bytes() as f64);
    if size.bytes > solver.bytes() as f64 {
        return Err(refusal(positions, Some(size), solver));
    }
    Ok((size.positions * RARE_POSITIONS) as usize)
}

/// Without a size, the memory has run out on the way.
pub fn refusal<G: Game>(positions: &Positions<G>, size: Option<Size>, solver: &Solver) -> Error {
    let Solver { megabytes, .. } = solver;
    let cause = size.map_or(format!("its positions need more than the {megabytes} MB that are allowed"), |size| {
        let needed = roughly(size.bytes / f64::from(1 << 20));
        format!(
            "it has {} positions or more, and is likely to need over {needed} MB where {megabytes} MB are allowed",
            roughly(size.positions)
        )
    });
    let would_fit =
        suggestion(positions.game, solver.bytes() as f64 / MARGIN).unwrap_or_else(|| {
            let fitting = solver.bytes() as f64
                / explore::bytes::<G>(
                    1.0,
                    positions
                        .game
                        .count_turns(&positions.game.start(), &mut Vec::new())
                        as f64,
                    0.1,
                );
            format!(
                "About {} positions would fit, as from a late --position",
                roughly(fitting)
            )
        });
    let has_quiet_turns = positions.clock == Clock::Unknown && positions.game.repetitions() > 0;
    let hint = if has_quiet_turns {
        " Game::without_quiet_turns would save a position for each count of quiet turns."
    } else {
        ""
    };
    Error::input(format!(
        "this game is too large to solve: {cause}. {would_fit}.{hint} Allow more with --memory MB, or perfect@hash=MB"
    ))
}

/// With two digits.
fn roughly(number: f64) -> String {
    let units = [(1e12, " trillion"), (1e9, " billion"), (1e6, " million")];
    let (unit, name) = units
        .into_iter()
        .find(|unit| number >= unit.0)
        .unwrap_or((1.0, ""));
    let number = number / unit;
    let step = 10f64.powf(number.max(1.0).log10().floor() - 1.0);
    format!(
        "{:.*}{name}",
        usize::from(step < 1.0),
        (number / step).round() * step
    )
}

fn suggestion<G: Game>(game: &G, bytes: f64) -> Option<String> {
    let fits = |game: &G| {
        estimate(&Positions::of(game, &game.start()), &game.start(), bytes).bytes <= bytes
    };
    let smaller = std::iter::successors(game.smaller(), G::smaller)
        .find(fits)?
        .rules();
    let rules = game.rules();
    let changes = smaller
        .0
        .iter()
        .filter(|&(key, value)| rules.0.get(key) != Some(value));
    Some(format!(
        "These rules would fit: {}",
        Vec::from_iter(changes.map(|(key, value)| format!("{key} = {value}"))).join(", ")
    ))
}

/// It is only as exact as it takes to tell whether the game needs more than `bytes`.
fn estimate<G: Game>(positions: &Positions<G>, root: &G::Position, bytes: f64) -> Size {
    let most_samples =
        (SAMPLES_PER_ROOT * (bytes / explore::bytes::<G>(1.0, 0.0, 0.0)).sqrt()) as usize;
    let mut census = Census::default();
    let mut wanted = FIRST_SAMPLES;
    loop {
        while census.samples < wanted {
            census.add_game(positions, root);
        }
        let count = census.positions();
        let is_nearly_counted = count < 1.5 * census.seen.len() as f64;
        let likely = if is_nearly_counted {
            count
        } else {
            count * RARE_POSITIONS
        };
        let turns = likely * census.turns as f64 / census.samples as f64;
        let size = Size {
            positions: count,
            bytes: explore::bytes::<G>(likely, turns, 0.0),
        };
        if is_nearly_counted || size.bytes > 10.0 * bytes || wanted >= most_samples {
            return size;
        }
        wanted = most_samples.min(2 * wanted);
    }
}

#[derive(Default)]
struct Census {
    /// By key: the position's kind, and the games that have met it.
    seen: HashMap<u64, (u64, u32)>,
    games: u64,
    samples: usize,
    turns: usize,
}

impl Census {
    fn add_game<G: Game>(&mut self, positions: &Positions<G>, root: &G::Position) {
        let game = positions.game;
        let mut random = random::stream("census", &[self.games]);
        self.games += 1;
        self.samples += 1;
        let mut met = HashSet::new();
        let mut turns = Vec::new();
        let mut position = positions.plain(root);
        for _ in 0..LONGEST_GAME {
            turns.clear();
            game.turns(&position, &mut turns);
            let Some(&turn) = turns
                .choose(&mut random)
                .filter(|_| game.ending(&position).is_none())
            else {
                return;
            };
            let key = positions.key(&position);
            if met.insert(key) {
                // Positions with the same material are about equally likely, which the estimate
                // needs.
                let mut kind = 0u64;
                game.cells(&position, |plane, _| {
                    kind = kind.wrapping_add(mix(1, plane as u64))
                });
                self.seen.entry(key).or_insert((kind, 0)).1 += 1;
            }
            self.samples += 1;
            self.turns += turns.len();
            position = positions.plain(&game.play(&position, turn));
        }
    }

    /// Chao's lower bound for each kind, from the positions that were met once and twice.
    fn positions(&self) -> f64 {
        let mut kinds: HashMap<u64, [f64; 2]> = HashMap::new();
        for &(kind, games) in self.seen.values().filter(|seen| seen.1 <= 2) {
            kinds.entry(kind).or_default()[games as usize - 1] += 1.0;
        }
        let unseen = kinds
            .values()
            .map(|[once, twice]| (once * (once - 1.0) / (2.0 * (twice + 1.0))).floor());
        self.seen.len() as f64 + unseen.sum::<f64>()
    }
}
