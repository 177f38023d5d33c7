//! A game as version 1 of shards and of workers' batches holds it, which is without siblings.

use nutcracker_engine::game::Outcome;
use serde::Deserialize;

use super::{Experience, SearchResult};

#[derive(Deserialize)]
pub struct ExperienceV1 {
    start: Option<String>,
    turns: Vec<u32>,
    searches: Vec<SearchResultV1>,
    outcome: Outcome,
    reason: String,
    iteration: u64,
    simulations: u64,
}

#[derive(Deserialize)]
struct SearchResultV1 {
    score: i16,
    draw: i16,
    policy: Vec<(u32, u16)>,
}

impl From<ExperienceV1> for Experience {
    fn from(old: ExperienceV1) -> Experience {
        let searches = old.searches.into_iter().map(|search| SearchResult {
            score: search.score,
            draw: search.draw,
            policy: search.policy,
            siblings: Vec::new(),
        });
        Experience {
            start: old.start,
            turns: old.turns,
            searches: searches.collect(),
            outcome: old.outcome,
            reason: old.reason,
            iteration: old.iteration,
            simulations: old.simulations,
        }
    }
}
