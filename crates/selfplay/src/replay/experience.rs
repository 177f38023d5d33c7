use nutcracker_engine::game::record::{Record, Search};
use nutcracker_engine::game::{Ending, Game, History, Outcome};
use nutcracker_engine::search::Value;
use nutcracker_engine::{Error, Result, ensure};
use serde::{Deserialize, Serialize};

/// Shares of a policy below this are not worth their bytes.
const LEAST_SHARE: f32 = 0.002;
const UNIT: f32 = 32_767.0;

/// What the search made of one position. Numbers are fixed-point, so that no file can hold a NaN.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SearchResult {
    score: i16,
    draw: i16,
    /// Encoded turns, each with its weight.
    pub policy: Vec<(u32, u16)>,
}

impl SearchResult {
    pub fn new(value: Value, policy: impl Iterator<Item = (u32, f32)>) -> SearchResult {
        let mut policy: Vec<(u32, u16)> = policy
            .map(|(turn, probability)| (turn, (probability * UNIT).round() as u16))
            .collect();
        let least = policy
            .iter()
            .map(|entry| entry.1)
            .max()
            .unwrap_or(0)
            .min((LEAST_SHARE * UNIT) as u16);
        policy.retain(|entry| entry.1 >= least);
        policy.shrink_to_fit();
        SearchResult {
            score: (value.score * UNIT).round() as i16,
            draw: (value.draw * UNIT).round() as i16,
            policy,
        }
    }

    /// From weights of any scale, such as visits. Those that it keeps add up to exactly one, so
    /// that normalising them again changes nothing.
    pub fn normalised(value: Value, mut weights: Vec<(u32, f32)>) -> SearchResult {
        weights.sort_by_key(|entry| entry.0);
        let total: f64 = weights.iter().map(|entry| f64::from(entry.1)).sum();
        let mut policy: Vec<(u32, u16)> = Vec::with_capacity(weights.len());
        let mut sum = 0.0;
        let mut given = 0;
        for (turn, weight) in weights {
            sum += f64::from(weight);
            let units = (sum / total * f64::from(UNIT)).round() as u16 - given;
            given += units;
            match policy.last_mut() {
                Some((last, earlier_units)) if *last == turn => *earlier_units += units,
                _ if units > 0 => policy.push((turn, units)),
                _ => {}
            }
        }
        SearchResult {
            policy,
            ..SearchResult::new(value, std::iter::empty())
        }
    }

    pub(crate) fn normalise(&mut self) {
        *self = SearchResult::normalised(self.value(), self.policy_target().collect());
    }

    /// For a hash that runs store.
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = [self.score.to_le_bytes(), self.draw.to_le_bytes()].concat();
        for (turn, weight) in &self.policy {
            bytes.extend(turn.to_le_bytes());
            bytes.extend(weight.to_le_bytes());
        }
        bytes
    }

    pub fn value(&self) -> Value {
        Value {
            score: (f32::from(self.score) / UNIT).max(-1.0),
            draw: (f32::from(self.draw) / UNIT).max(0.0),
        }
    }

    /// The policy, as shares that sum to one.
    pub fn policy_target(&self) -> impl Iterator<Item = (u32, f32)> {
        let total: f32 = self.policy.iter().map(|entry| f32::from(entry.1)).sum();
        self.policy
            .iter()
            .map(move |&(turn, weight)| (turn, f32::from(weight) / total))
    }
}

/// One game of self-play.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Experience {
    /// The first position, unless it is the game's start.
    pub start: Option<String>,
    pub turns: Vec<u32>,
    /// One for each turn but the random ones at the beginning.
    pub searches: Vec<SearchResult>,
    pub outcome: Outcome,
    pub reason: String,
    /// That of the model that played.
    pub iteration: u64,
    pub simulations: u64,
}

impl Experience {
    pub const RESIGNED: &str = "resigned";

    pub fn random_turns(&self) -> usize {
        self.turns.len().saturating_sub(self.searches.len())
    }

    pub fn record<G: Game>(&self, game: &G, player: &str) -> Result<Record<Search>> {
        let mut entries = Vec::new();
        let history = self.replay(game, |turn, probability| {
            entries.push((game.format_turn(turn), probability))
        })?;
        let mut entries = entries.into_iter();
        let searched = self.searches.iter().map(|searched| {
            let policy = entries.by_ref().take(searched.policy.len()).collect();
            Some(Search {
                value: searched.value().score,
                draw: searched.value().draw,
                policy,
            })
        });
        let ending = history
            .ending()
            .unwrap_or(Ending::win(history.mover().other(), Experience::RESIGNED));
        let searches = std::iter::repeat_n(None, self.random_turns())
            .chain(searched)
            .collect();
        Ok(Record::with_searches(
            &history,
            [player; 2],
            Some(ending),
            searches,
        ))
    }

    /// Plays the game again, checking every turn, every policy and the result against the rules.
    /// `policy_turn` gets each entry of each search's policy.
    pub fn replay<G: Game>(
        &self,
        game: &G,
        mut policy_turn: impl FnMut(G::Turn, f32),
    ) -> Result<History<G>> {
        ensure!(
            self.searches.len() <= self.turns.len(),
            "a game has more searches than turns"
        );
        let mut history = History::restore(game, self.start.as_deref(), "")?;
        let mut legal = Vec::new();
        for (index, &code) in self.turns.iter().enumerate() {
            history.expect_unfinished()?;
            legal.clear();
            game.turns(history.position(), &mut legal);
            let decode = |code: u32| {
                let turn = legal
                    .iter()
                    .copied()
                    .find(|&turn| game.encode_turn(turn) == code);
                turn.ok_or_else(|| {
                    Error::input(format!("turn {} of a game is not legal", index + 1))
                })
            };
            if let Some(searched) = index
                .checked_sub(self.random_turns())
                .map(|index| &self.searches[index])
            {
                let is_sound = searched.policy.len() <= legal.len()
                    && searched.policy.iter().any(|entry| entry.1 > 0);
                ensure!(
                    is_sound,
                    "turn {} of a game has no usable policy",
                    index + 1
                );
                for (code, probability) in searched.policy_target() {
                    policy_turn(decode(code)?, probability);
                }
            }
            history.play(decode(code)?);
        }
        let (outcome, reason) = match history.ending() {
            Some(ending) => (ending.outcome, ending.reason),
            None => (
                Outcome::won_by(history.mover().other()),
                Experience::RESIGNED,
            ),
        };
        ensure!(
            (outcome, reason) == (self.outcome, &self.reason),
            "a game's result does not follow from its turns"
        );
        Ok(history)
    }
}
