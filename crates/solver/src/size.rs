//! Estimates how many positions a game has, by capture and recapture: the more often random games
//! meet the same positions, the fewer there are. A game that cannot fit is then refused within
//! seconds.

use std::collections::{HashMap, HashSet};

use nutcracker_engine::game::{Game, mix};
use nutcracker_engine::{Error, Result, random};
use rand::seq::IndexedRandom;

use super::positions::{Positions, QuietRule};
use super::{Solver, explore};

const FIRST_SAMPLES: usize = 1 << 11;
/// Among `n` positions, samples begin to repeat at about `sqrt(n)`, as birthdays do. So many times
/// that number give enough repeats for an estimate.
const SAMPLES_PER_SQUARE_ROOT: f64 = 100.0;
/// A random game is abandoned after so many turns.
const LONGEST_GAME: usize = 1000;
/// Random games miss the rare positions. On the boards that were solved, the true number was about
/// so many times the estimate.
const RARE_POSITIONS: f64 = 1.7;
/// An estimate below so many times the positions seen is nearly a count.
const NEARLY_COUNTED: f64 = 1.5;
/// A game that needs so many times the memory is refused without a better estimate.
const HOPELESS: f64 = 10.0;
/// Smaller rules are suggested only if they would fit so many times.
const MARGIN: f64 = 1.5;
/// About this share of all positions is in the frontier at once.
const FRONTIER_SHARE: f64 = 0.1;

#[derive(Clone, Copy)]
pub struct Size {
    /// A lower bound.
    positions: f64,
    /// The likely memory for solving.
    bytes: f64,
}

/// Gives the likely number of positions, or fails if they cannot fit.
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

/// The error for a game that is too large. Without a size, the memory has run out while exploring.
pub fn refusal<G: Game>(positions: &Positions<G>, size: Option<Size>, solver: &Solver) -> Error {
    let game = positions.game;
    let megabytes = solver.megabytes;
    let cause = match size {
        None => format!("its positions need more than the {megabytes} MB that are allowed"),
        Some(size) => format!(
            "it has {} positions or more, and is likely to need over {} MB where {megabytes} MB \
             are allowed",
            with_two_digits(size.positions),
            with_two_digits(size.bytes / f64::from(1 << 20))
        ),
    };
    let would_fit = what_would_fit(game, solver.bytes() as f64);
    let hint = if positions.quiet_rule == QuietRule::Unknown && game.repetitions() > 0 {
        " Game::without_quiet_turns would save a position for each count of quiet turns."
    } else {
        ""
    };
    Error::input(format!(
        "this game is too large to solve: {cause}. {would_fit}.{hint} Allow more with --memory MB, \
         or perfect@hash=MB"
    ))
}

/// A large number in words, with two significant digits.
fn with_two_digits(number: f64) -> String {
    let units = [(1e12, " trillion"), (1e9, " billion"), (1e6, " million")];
    let (unit, name) = units
        .into_iter()
        .find(|&(unit, _)| number >= unit)
        .unwrap_or((1.0, ""));
    let number = number / unit;
    let step = 10f64.powf(number.max(1.0).log10().floor() - 1.0);
    let rounded = (number / step).round() * step;
    let decimals = if step < 1.0 { 1 } else { 0 };
    format!("{rounded:.decimals$}{name}")
}

/// Names smaller rules that would fit in `bytes`, or else a number of positions.
fn what_would_fit<G: Game>(game: &G, bytes: f64) -> String {
    let mut smaller_games = std::iter::successors(game.smaller(), G::smaller);
    if let Some(smaller) = smaller_games.find(|smaller| fits(smaller, bytes / MARGIN)) {
        let rules = game.rules();
        let mut changes = Vec::new();
        for (key, value) in &smaller.rules().0 {
            if rules.0.get(key) != Some(value) {
                changes.push(format!("{key} = {value}"));
            }
        }
        return format!("These rules would fit: {}", changes.join(", "));
    }
    let turns = game.count_turns(&game.start(), &mut Vec::new()) as f64;
    let bytes_per_position = explore::bytes::<G>(1.0, turns, FRONTIER_SHARE);
    format!(
        "About {} positions would fit, as from a late --position",
        with_two_digits(bytes / bytes_per_position)
    )
}

fn fits<G: Game>(game: &G, bytes: f64) -> bool {
    let start = game.start();
    estimate(&Positions::of(game, &start), &start, bytes).bytes <= bytes
}

/// Doubles the samples until it can tell whether the game needs more than `bytes`.
fn estimate<G: Game>(positions: &Positions<G>, root: &G::Position, bytes: f64) -> Size {
    let most_positions = bytes / explore::bytes::<G>(1.0, 0.0, 0.0);
    let most_samples = (SAMPLES_PER_SQUARE_ROOT * most_positions.sqrt()) as usize;
    let mut census = Census::default();
    let mut wanted = FIRST_SAMPLES;
    loop {
        while census.samples < wanted {
            census.add_game(positions, root);
        }
        let count = census.estimated_positions();
        let is_nearly_counted = count < NEARLY_COUNTED * census.seen.len() as f64;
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
        if is_nearly_counted || size.bytes > HOPELESS * bytes || wanted >= most_samples {
            return size;
        }
        wanted = most_samples.min(2 * wanted);
    }
}

/// The positions that random games have met.
#[derive(Default)]
struct Census {
    /// By key.
    seen: HashMap<u64, Sightings>,
    games: u64,
    samples: usize,
    /// The legal turns of all samples.
    turns: usize,
}

struct Sightings {
    /// A hash of the position's pieces, wherever they stand.
    material: u64,
    /// The games that have met it.
    games: u32,
}

impl Census {
    fn add_game<G: Game>(&mut self, positions: &Positions<G>, root: &G::Position) {
        let game = positions.game;
        let mut random = random::stream("census", &[self.games]);
        self.games += 1;
        // The last position is a sample too, so even a game without a turn adds one.
        self.samples += 1;
        let mut met = HashSet::new();
        let mut turns = Vec::new();
        let mut position = positions.canonical(root);
        for _ in 0..LONGEST_GAME {
            if game.ending(&position).is_some() {
                return;
            }
            turns.clear();
            game.turns(&position, &mut turns);
            let Some(&turn) = turns.choose(&mut random) else {
                return;
            };
            let key = positions.key(&position);
            if met.insert(key) {
                let sightings = self.seen.entry(key).or_insert_with(|| Sightings {
                    material: material(game, &position),
                    games: 0,
                });
                sightings.games += 1;
            }
            self.samples += 1;
            self.turns += turns.len();
            position = positions.canonical(&game.play(&position, turn));
        }
    }

    /// Chao's estimator, a lower bound from the positions that were met once and twice.
    ///
    /// It is close only if all positions are about equally likely. Those with the same material
    /// are, so it is applied to each material by itself.
    fn estimated_positions(&self) -> f64 {
        let mut by_material: HashMap<u64, [f64; 2]> = HashMap::new();
        for sightings in self.seen.values() {
            let [once, twice] = by_material.entry(sightings.material).or_default();
            match sightings.games {
                1 => *once += 1.0,
                2 => *twice += 1.0,
                _ => {}
            }
        }
        let mut unseen = 0.0;
        for [once, twice] in by_material.into_values() {
            unseen += (once * (once - 1.0) / (2.0 * (twice + 1.0))).floor();
        }
        self.seen.len() as f64 + unseen
    }
}

fn material<G: Game>(game: &G, position: &G::Position) -> u64 {
    let mut hash = 0u64;
    game.cells(position, |plane, _| {
        hash = hash.wrapping_add(mix(1, plane as u64));
    });
    hash
}
