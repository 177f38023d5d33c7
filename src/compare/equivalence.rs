//! What a run does within its budget. Settings that differ on paper may come to the same.

use std::collections::BTreeMap;

use nutcracker_engine::game::Game;
use nutcracker_engine::network::shape::Shape;
use nutcracker_engine::network::{Architecture, Progress};
use nutcracker_engine::{Error, Result};
use nutcracker_store::config::Config;
use serde_json::{Value, json};

use super::arms::Arm;
use super::folder::Budget;
use crate::train::Schedule;

/// More than the games of any run are long on average.
const MOST_TURNS: u64 = 200;
/// More than any run plays.
const ALL_GAMES: u64 = 1 << 40;
/// The keys that [`Horizon::schedule`] stands for, and those that only a cluster reads.
const SCHEDULED: [&str; 9] = [
    "search.simulations",
    "self_play.ramp_games",
    "growth.games",
    "growth.width",
    "growth.batch_factor",
    "replay.capacity",
    "replay.window_share",
    "self_play.trainer_plays",
    "self_play.stale_after",
];

/// How far the runs of a comparison get.
#[derive(Clone, Copy)]
pub struct Horizon<'a, G: Game> {
    pub game: &'a G,
    pub budget: Budget,
    /// What their parent counts for.
    pub age: Progress,
    /// The most games that a run plays.
    pub games: u64,
}

impl<G: Game> Horizon<'_, G> {
    /// Refuses two values of a key that train alike, whatever the other keys are.
    pub fn expect_differences(&self, arms: &[Arm]) -> Result<()> {
        let courses = arms
            .iter()
            .map(|arm| self.course(&arm.config))
            .collect::<Result<Vec<_>>>()?;
        // For a key and two of its values: the first two arms with those, and whether any such two
        // differ.
        let mut findings = BTreeMap::new();
        for (first, second) in
            (0..arms.len()).flat_map(|second| (0..second).map(move |first| (first, second)))
        {
            let pairs = arms[first].choices.iter().zip(&arms[second].choices);
            let changes: Vec<_> = pairs.filter(|(one, other)| one != other).collect();
            // Copies of an arm are meant to be alike.
            if let ([(one, other)], true) =
                (&changes[..], arms[first].config != arms[second].config)
            {
                let finding = findings
                    .entry((&one.0, &one.1, &other.1))
                    .or_insert(([first, second], false));
                finding.1 |= courses[first] != courses[second];
            }
        }
        let Some(((key, one, other), (pair, _))) =
            findings.into_iter().find(|(_, finding)| !finding.1)
        else {
            return Ok(());
        };
        let [first, second] = pair.map(|arm| {
            Horizon {
                games: ALL_GAMES,
                ..*self
            }
            .course(&arms[arm].config)
        });
        let reason = match first? == second? {
            true => "with the other settings, it changes nothing that is learned".to_owned(),
            false => format!(
                "they part only after more than the {} games that a run gets to. Give a larger budget, or an earlier \
                 self_play.ramp_games or growth.games",
                self.games
            ),
        };
        Err(Error::input(format!(
            "--vary {key}: {one} and {other} would train alike, as {reason}"
        )))
    }

    /// All that decides what a run learns, but for its seed.
    fn course(&self, config: &Config) -> Result<Value> {
        let mut settings = config.in_effect();
        // Rating teaches nothing, but it takes time, and with gating it picks who plays.
        let counts_rating = matches!(self.budget, Budget::Time(_)) || config.evaluation.gating;
        settings.retain(|key, _| {
            !SCHEDULED.contains(&key.as_str()) && (counts_rating || !key.starts_with("evaluation."))
        });
        let is_sparse = config.network.architecture == Architecture::Sparse;
        let device = if is_sparse && config.training.device == "auto" {
            "cpu"
        } else {
            &config.training.device
        };
        for (key, value) in [
            (
                "network.features_off",
                json!(Shape::new(self.game, &config.network)?.groups),
            ),
            ("network.cells", json!(config.has_cells())),
            ("self_play.backend", json!(config.plays_with_libtorch())),
            (
                "self_play.batch_size",
                json!(
                    config
                        .plays_with_libtorch()
                        .then_some(config.self_play.batch_size)
                ),
            ),
            (
                "self_play.rounds",
                json!(config.self_play.rounds.min(config.self_play.games)),
            ),
            ("training.device", json!(device)),
        ] {
            settings.insert(key.to_owned(), value);
        }
        Ok(json!([settings, self.schedule(config)]))
    }

    /// The simulations, the batch, the width and the replay buffer, at ever earlier moments of the
    /// run.
    fn schedule(&self, config: &Config) -> Vec<[u64; 4]> {
        let moments = std::iter::successors(Some(self.games), |&games| {
            (games > 0).then(|| games * 15 / 16)
        });
        let schedule = Schedule::new(config);
        let at = |games: u64| {
            let positions = games * MOST_TURNS;
            let buffer_size = schedule.buffer_size(self.age.positions + positions);
            [
                schedule.simulations(self.age.games + games),
                schedule.batch_size(self.age.games + games) as u64,
                schedule.width(games) as u64,
                buffer_size.min(positions),
            ]
        };
        moments.map(at).collect()
    }
}
