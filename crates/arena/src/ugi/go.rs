//! The line `go`. A match runner waits for its answer, so a word that cannot be used is reported
//! and left out.

use std::time::Duration;

use nutcracker_engine::game::{Game, History};
use nutcracker_engine::players::{Clock, Limit};
use nutcracker_engine::{Error, Result, limits};
use nutcracker_store::text;

/// UGI's words, and those that UCI has for the clocks.
const KEYS: [&str; 14] = [
    "movetime",
    "nodes",
    "depth",
    "infinite",
    "searchmoves",
    "movestogo",
    "p1time",
    "p2time",
    "p1inc",
    "p2inc",
    "wtime",
    "btime",
    "winc",
    "binc",
];
/// Words of UCI that this engine has no use for. They end the turns of `searchmoves` too.
const UNUSED_KEYS: [&str; 2] = ["ponder", "mate"];

#[derive(Debug)]
pub struct Go {
    pub limit: Limit,
    pub is_infinite: bool,
    /// The words after `searchmoves`.
    only: Vec<String>,
    /// What was wrong with the words that are left out.
    pub errors: Vec<Error>,
}

/// The clocks, as far as they have been named.
#[derive(Default)]
struct Clocks {
    times: [Option<Duration>; 2],
    increments: [Duration; 2],
    turns_to_go: Option<u32>,
}

impl Go {
    pub fn parse(words: &[&str]) -> Go {
        let mut go = Go {
            limit: Limit::NONE,
            is_infinite: false,
            only: Vec::new(),
            errors: Vec::new(),
        };
        let mut clocks = Clocks::default();
        let is_key = |word: &str| text::choice(word, &KEYS).is_ok() || UNUSED_KEYS.contains(&word);
        for part in words.chunk_by(|_, next| !is_key(next)) {
            if let Err(error) = go.take(part[0], &part[1..], &mut clocks) {
                go.errors.push(error);
            }
        }
        if let Some(either) = clocks.times[0].or(clocks.times[1]) {
            go.limit.clocks = Some([0, 1].map(|side| Clock {
                left: clocks.times[side].unwrap_or(either),
                increment: clocks.increments[side],
                turns_to_go: clocks.turns_to_go,
            }));
        }
        if go.is_infinite && go.limit != Limit::NONE {
            go.is_infinite = false;
            go.errors
                .push(Error::input("`infinite` takes no other limit"));
        }
        go
    }

    /// Takes a key, with the words up to the next one.
    fn take(&mut self, key: &str, values: &[&str], clocks: &mut Clocks) -> Result<()> {
        let key = text::choice(key, &KEYS)?;
        let unread = match key {
            "searchmoves" if values.is_empty() => {
                return Err(Error::input("`searchmoves` needs turns"));
            }
            "searchmoves" => {
                self.only.extend(values.iter().map(|&turn| turn.to_owned()));
                None
            }
            "infinite" => {
                self.is_infinite = true;
                values.first()
            }
            _ => {
                let value = values
                    .first()
                    .ok_or_else(|| Error::input(format!("`{key}` needs a number")))?;
                self.take_number(key, value, clocks)
                    .map_err(|error| error.at(key))?;
                values.get(1)
            }
        };
        unread.map_or(Ok(()), |word| text::choice(word, &KEYS).map(drop))
    }

    fn take_number(&mut self, key: &str, written: &str, clocks: &mut Clocks) -> Result<()> {
        // A referee may let a clock run below zero, or write a huge number for no limit.
        let number = text::number(written)?;
        let whole = |most: u64| match number {
            ..0.0 => Ok(0),
            _ if number > most as f64 => Ok(most),
            _ => text::whole(written, 0, most),
        };
        let time = || whole(limits::MILLISECONDS).map(Duration::from_millis);
        match key {
            "movetime" => self.limit.time = Some(time()?),
            "nodes" => self.limit.simulations = Some(whole(limits::SIMULATIONS)?),
            "depth" => match whole(limits::DEPTH.into())? {
                0 => self.limit.simulations = Some(0),
                depth => self.limit.depth = Some(depth as u32),
            },
            "movestogo" => {
                clocks.turns_to_go = Some(whole(u16::MAX.into())? as u32).filter(|&turns| turns > 0)
            }
            "p1time" | "wtime" => clocks.times[0] = Some(time()?),
            "p2time" | "btime" => clocks.times[1] = Some(time()?),
            "p1inc" | "winc" => clocks.increments[0] = time()?,
            _ => clocks.increments[1] = time()?,
        }
        Ok(())
    }

    /// The legal turns among those of `searchmoves`. The others join the errors.
    pub fn legal_turns<G: Game>(&mut self, history: &History<G>) -> Vec<G::Turn> {
        let mut turns = Vec::new();
        for word in history.game().split_turns(&self.only.join(" ")) {
            match history.parse_turn(&word) {
                Ok(turn) => turns.push(turn),
                Err(error) => self.errors.push(error.at("searchmoves")),
            }
        }
        turns
    }
}
