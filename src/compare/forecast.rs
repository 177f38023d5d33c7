//! Rough estimates of how long a comparison takes and how far its runs get. All of them follow from
//! the seconds that one simulation takes.

use std::time::Duration;

use nutcracker_engine::game::{Game, History};
use nutcracker_engine::players::{Bot, Limit};
use nutcracker_engine::{Model, Result};
use nutcracker_store::Config;

use super::Budget;
use crate::train::Schedule;

/// More games than any run plays.
pub const ENDLESS_GAMES: u64 = 1 << 40;
const TYPICAL_TURNS: f64 = 60.0;
/// Fewer than the searches of full size in an average game.
const FEWEST_TURNS: f64 = 15.0;
/// A run takes about so many times as long as its bare searches.
const OVERHEAD: f64 = 2.0;
const PROBE_TIME: Duration = Duration::from_millis(30);

/// Times a short search.
pub fn seconds_per_simulation<G: Game>(game: &G, model: &Model) -> Result<f64> {
    let analysis = Bot::new(game, model)?.analyze(&History::new(game), Limit::time(PROBE_TIME))?;
    Ok(PROBE_TIME.as_secs_f64() / analysis.simulations.max(1) as f64)
}

/// An upper bound on the games of one run.
pub fn most_games(config: &Config, budget: Budget, simulation_seconds: f64, threads: usize) -> u64 {
    let games = match budget {
        Budget::Iterations(iterations) => iterations.saturating_mul(config.self_play.games),
        Budget::Time(time) => {
            let simulations = Schedule::new(config).simulations(0).max(1);
            let game_seconds = FEWEST_TURNS * simulations as f64 * simulation_seconds;
            (time.as_secs_f64() * threads as f64 / game_seconds) as u64
        }
    };
    games.min(ENDLESS_GAMES)
}

/// The seconds of one run.
pub fn run_seconds(
    config: &Config,
    budget: Budget,
    simulation_seconds: f64,
    threads: usize,
) -> f64 {
    match budget {
        Budget::Time(time) => time.as_secs_f64(),
        Budget::Iterations(iterations) => {
            let games = iterations.saturating_mul(config.self_play.games);
            let simulations = Schedule::new(config).simulations(games / 2).max(1);
            let game_seconds = TYPICAL_TURNS * simulations as f64 * simulation_seconds;
            OVERHEAD * games as f64 * game_seconds / threads as f64
        }
    }
}

/// The seconds of one game between two runs.
pub fn game_seconds(limit: Limit, simulation_seconds: f64) -> f64 {
    let turn_seconds = match limit.time {
        Some(time) => time.as_secs_f64(),
        None => limit.most_simulations().max(1) as f64 * simulation_seconds,
    };
    TYPICAL_TURNS * turn_seconds
}
