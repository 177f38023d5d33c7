//! A finished game of self-play, in the form in which it is stored and sent. It holds turns, and
//! not the network's inputs, so it is small and stays valid when the features change.

use nutcracker_engine::game::record::{Record, Search};
use nutcracker_engine::game::{Ending, Game, History, Outcome};
use nutcracker_engine::search::MOST_SIBLINGS;
use nutcracker_engine::{Catalog, Error, Result, ensure};
use serde::{Deserialize, Serialize};

use super::SearchResult;
use super::siblings::Siblings;

/// One game of self-play.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Experience {
    /// The first position, unless it is the game's start.
    pub start: Option<String>,
    /// As [`Game::encode_turn`] gives them.
    pub turns: Vec<u32>,
    /// One for each turn after the random ones at the beginning.
    pub searches: Vec<SearchResult>,
    pub outcome: Outcome,
    pub reason: String,
    /// The iteration of the model that played.
    pub iteration: u64,
    pub simulations: u64,
}

impl Experience {
    pub const RESIGNED: &str = "resigned";

    /// How a finished game ended: by the rules, or else because the player to move resigned.
    pub(crate) fn ending_of<G: Game>(history: &History<G>) -> Ending {
        let resignation = Ending::win(history.mover().other(), Experience::RESIGNED);
        history.ending().unwrap_or(resignation)
    }

    /// The number of turns at the beginning that have no search.
    pub fn random_turns(&self) -> usize {
        self.turns.len().saturating_sub(self.searches.len())
    }

    /// The game as a record, with `player` on both sides.
    pub fn record<G: Game>(
        &self,
        game: &G,
        player: &str,
        catalog: &Catalog,
    ) -> Result<Record<Search>> {
        let mut entries = Vec::new();
        let history = self.replay(game, |turn, probability| {
            entries.push((game.format_turn(turn), probability));
        })?;
        let mut entries = entries.into_iter();
        let mut searches = vec![None; self.random_turns()];
        for search in &self.searches {
            searches.push(Some(Search {
                value: search.value().score,
                draw: search.value().draw,
                policy: entries.by_ref().take(search.policy.len()).collect(),
            }));
        }
        let ending = Some(Experience::ending_of(&history));
        Ok(Record::with_searches(
            &history,
            [player; 2],
            ending,
            searches,
            catalog,
        ))
    }

    /// Plays the game again, and checks every turn, every search and the result against the rules.
    /// `on_policy_entry` is called with each turn and probability of each policy target, in order.
    pub fn replay<G: Game>(
        &self,
        game: &G,
        on_policy_entry: impl FnMut(G::Turn, f32),
    ) -> Result<History<G>> {
        self.replay_with_siblings(game, on_policy_entry, |_| {})
    }

    /// The same, and calls `on_siblings` for each search.
    pub(super) fn replay_with_siblings<G: Game>(
        &self,
        game: &G,
        mut on_policy_entry: impl FnMut(G::Turn, f32),
        mut on_siblings: impl FnMut(Siblings<G::Turn>),
    ) -> Result<History<G>> {
        ensure!(
            self.searches.len() <= self.turns.len(),
            "a game has more searches than turns"
        );
        let random_turns = self.random_turns();
        let mut history = History::restore(game, self.start.as_deref(), "")?;
        let mut legal = Vec::new();
        for (index, &played) in self.turns.iter().enumerate() {
            history.expect_unfinished()?;
            legal.clear();
            game.turns(history.position(), &mut legal);
            let number = index + 1;
            if index >= random_turns {
                let search = &self.searches[index - random_turns];
                let has_weight = search.policy.iter().any(|&(_, weight)| weight > 0);
                ensure!(
                    has_weight && search.policy.len() <= legal.len(),
                    "turn {number} of a game has no usable policy"
                );
                for (code, probability) in search.policy_target() {
                    on_policy_entry(decode(game, &legal, code, number)?, probability);
                }
                ensure!(
                    search.siblings.len() <= MOST_SIBLINGS,
                    "turn {number} of a game has too many siblings"
                );
                let mut siblings = [None; MOST_SIBLINGS];
                for (place, sibling) in siblings.iter_mut().zip(&search.siblings) {
                    *place = Some(sibling.with_turn(decode(game, &legal, sibling.turn, number)?));
                }
                on_siblings(siblings);
            }
            history.play(decode(game, &legal, played, number)?);
        }
        let ending = Experience::ending_of(&history);
        ensure!(
            ending.outcome == self.outcome && ending.reason == self.reason,
            "a game's result does not follow from its turns"
        );
        Ok(history)
    }
}

/// The legal turn that has this code. `number` is the turn's place in its game, for the error.
#[inline]
fn decode<G: Game>(game: &G, legal: &[G::Turn], code: u32, number: usize) -> Result<G::Turn> {
    match legal.iter().find(|&&turn| game.encode_turn(turn) == code) {
        Some(&turn) => Ok(turn),
        None => Err(Error::input(format!(
            "turn {number} of a game is not legal"
        ))),
    }
}
