use nutcracker_engine::game::record::{Record, Search};
use nutcracker_engine::game::{Ending, Game, History, Outcome, Side, list_turns};
use nutcracker_engine::search::Value;
use nutcracker_engine::{Error, Result, ensure};
use serde::{Deserialize, Serialize};

/// Shares of a policy below this are not worth their bytes.
const LEAST_SHARE: f32 = 0.002;
const UNIT: f32 = 32_767.0;

/// What the search made of one position. Numbers are fixed-point, so that no file can hold a NaN.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Searched {
    score: i16,
    draw: i16,
    /// Encoded turns, each with its weight.
    pub policy: Vec<(u32, u16)>,
}

impl Searched {
    pub fn new(value: Value, policy: impl Iterator<Item = (u32, f32)>) -> Searched {
        let mut policy: Vec<(u32, u16)> = policy.map(|(turn, share)| (turn, (share * UNIT).round() as u16)).collect();
        let least = policy.iter().map(|entry| entry.1).max().unwrap_or(0).min((LEAST_SHARE * UNIT) as u16);
        policy.retain(|entry| entry.1 >= least);
        policy.shrink_to_fit();
        Searched { score: (value.score * UNIT).round() as i16, draw: (value.draw * UNIT).round() as i16, policy }
    }

    pub fn value(&self) -> Value {
        Value { score: (f32::from(self.score) / UNIT).max(-1.0), draw: (f32::from(self.draw) / UNIT).max(0.0) }
    }

    /// The policy, as shares that sum to one.
    pub fn shares(&self) -> impl Iterator<Item = (u32, f32)> {
        let total: f32 = self.policy.iter().map(|entry| f32::from(entry.1)).sum();
        self.policy.iter().map(move |&(turn, weight)| (turn, f32::from(weight) / total))
    }
}

/// One game of self-play.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Experience {
    /// The first position, unless it is the game's start.
    pub start: Option<String>,
    pub turns: Vec<u32>,
    /// One for each turn but the random ones at the beginning.
    pub searches: Vec<Searched>,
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

    pub fn record<G: Game>(&self, game: &G, player: &str) -> Result<Record> {
        let mut entries = Vec::new();
        let history = self.replay(game, |turn, share| entries.push((game.format_turn(turn), share)))?;
        let mut entries = entries.into_iter();
        let searched = self.searches.iter().map(|searched| {
            let policy = entries.by_ref().take(searched.policy.len()).collect();
            Some(Search { value: searched.value().score, draw: searched.value().draw, policy })
        });
        let ending = history.ending().unwrap_or(Ending::win(history.mover().other(), Experience::RESIGNED));
        let mut record = Record::new(&history, [player; 2], Some(ending));
        record.searches = std::iter::repeat_n(None, self.random_turns()).chain(searched).collect();
        Ok(record)
    }

    /// The game of a record. Without searches, its targets are the turns that were played and the result.
    /// `None` unless it was played to its end or resigned.
    pub fn of_record<G: Game>(game: &G, record: &Record, searches: &[Option<Search>]) -> Result<Option<Experience>> {
        let history = record.history(game)?;
        let mut turns = history.turns();
        let resigned = [Side::White, Side::Black].into_iter().find(|&loser| {
            let is_resigned = record.reason.as_deref().is_none_or(|reason| reason == Experience::RESIGNED);
            is_resigned && record.result == Outcome::won_by(loser.other()).text()
        });
        let Ending { outcome, reason } = match (history.ending(), resigned) {
            (Some(ending), _) => ending,
            (None, Some(loser)) => {
                // A stored game is resigned by the player to move.
                turns = &turns[..turns.len().saturating_sub(usize::from(loser != history.mover()))];
                Ending::win(loser.other(), Experience::RESIGNED)
            }
            (None, None) => return Ok(None),
        };
        ensure!([0, history.turns().len()].contains(&searches.len()), "`searches` must have one entry for each turn");
        let opening = record.place.as_ref().and_then(|place| place["opening_turns"].as_u64()).unwrap_or(0) as usize;
        let first = searches.iter().rposition(Option::is_none).map_or(opening, |last| last + 1);
        let searched = |index: usize| {
            let position = &history.positions()[index];
            let Some(Some(search)) = searches.get(index) else {
                let value = Value::of_sign(outcome.sign_for(game.mover(position)));
                return Ok(Searched::new(value, [(game.encode_turn(turns[index]), 1.0)].into_iter()));
            };
            let legal = list_turns(game, position);
            let mut policy = Vec::new();
            for (word, &share) in &search.policy {
                let turn = legal.iter().find(|&&turn| game.format_turn(turn) == *word);
                let turn = turn
                    .ok_or_else(|| Error::input(format!("the search of turn {} names an illegal turn", index + 1)))?;
                policy.push((game.encode_turn(*turn), share));
            }
            Ok(Searched::new(Value { score: search.value, draw: search.draw }, policy.into_iter()))
        };
        let experience = Experience {
            start: history.start_text(),
            turns: turns.iter().map(|&turn| game.encode_turn(turn)).collect(),
            searches: (first..turns.len()).map(searched).collect::<Result<_>>()?,
            outcome,
            reason: reason.to_owned(),
            iteration: 0,
            simulations: 0,
        };
        Ok(Some(experience).filter(|experience| !experience.searches.is_empty()))
    }

    /// Plays the game again, checking every turn, every policy and the result against the rules. `policy_turn` gets
    /// each entry of each search's policy.
    pub fn replay<G: Game>(&self, game: &G, mut policy_turn: impl FnMut(G::Turn, f32)) -> Result<History<G>> {
        ensure!(self.searches.len() <= self.turns.len(), "a game has more searches than turns");
        let mut history = History::restore(game, self.start.as_deref(), "")?;
        let mut legal = Vec::new();
        for (index, &code) in self.turns.iter().enumerate() {
            history.expect_unfinished()?;
            legal.clear();
            game.turns(history.position(), &mut legal);
            let decode = |code: u32| {
                let turn = legal.iter().copied().find(|&turn| game.encode_turn(turn) == code);
                turn.ok_or_else(|| Error::input(format!("turn {} of a game is not legal", index + 1)))
            };
            if let Some(searched) = index.checked_sub(self.random_turns()).map(|index| &self.searches[index]) {
                let is_sound = searched.policy.len() <= legal.len() && searched.policy.iter().any(|entry| entry.1 > 0);
                ensure!(is_sound, "turn {} of a game has no usable policy", index + 1);
                for (code, share) in searched.shares() {
                    policy_turn(decode(code)?, share);
                }
            }
            history.play(decode(code)?);
        }
        let (outcome, reason) = match history.ending() {
            Some(ending) => (ending.outcome, ending.reason),
            None => (Outcome::won_by(history.mover().other()), Experience::RESIGNED),
        };
        ensure!((outcome, reason) == (self.outcome, &self.reason), "a game's result does not follow from its turns");
        Ok(history)
    }
}
