//! Hands stored games to the loop of `train --data`, one iteration's worth at a time.

pub mod passes;

use nutcracker_engine::Result;
use nutcracker_engine::game::Game;
use nutcracker_selfplay::replay::Experience;
use nutcracker_selfplay::stored::{GameId, Role, StoredGames};
use nutcracker_store::Config;
use serde::{Deserialize, Serialize};

use crate::learn::HeldOut;

/// A run's place in its data.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct DataCursor {
    /// The hash of all the games. The place means nothing in other data.
    #[serde(rename = "data")]
    pub data_hash: u64,
    /// The number of the first game that the next iteration looks at.
    next: usize,
}

/// One iteration's games.
pub struct Chunk {
    pub games: Vec<Experience>,
    /// Those that the run has not learned from before.
    pub new_games: Vec<GameId>,
    /// Whether they end an epoch.
    pub has_last_game: bool,
    /// The place after them.
    pub cursor: DataCursor,
}

/// The first epoch has the games that are new to the run. Each later one has all that are not held
/// out.
pub struct Data<G: Game> {
    games: StoredGames,
    /// The role of the games that this epoch takes.
    wanted: Role,
    /// The number of the next game to look at.
    next: usize,
    /// How many games this epoch has yet to take.
    left: u64,
    pub held_out: HeldOut<G>,
}

impl<G: Game> Data<G> {
    pub fn new(
        game: &G,
        config: &Config,
        mut games: StoredGames,
        cursor: Option<DataCursor>,
    ) -> Result<Data<G>> {
        let held_out = HeldOut::new(game, config, &std::mem::take(&mut games.test_games))?;
        let resumed_at = match cursor {
            Some(cursor) if cursor.data_hash == games.hash => cursor.next,
            _ => 0,
        };
        let mut data = Data {
            games,
            wanted: Role::New,
            next: 0,
            left: 0,
            held_out,
        };
        data.begin_epoch(Role::New, 0);
        if data.left == 0 {
            data.begin_epoch(Role::Known, resumed_at);
        }
        Ok(data)
    }

    fn begin_epoch(&mut self, wanted: Role, first: usize) {
        let ahead = self.games.roles.iter().skip(first);
        self.left = ahead.filter(|&&role| role == wanted).count() as u64;
        self.wanted = wanted;
        self.next = first;
    }

    /// How many games the run has not learned from yet.
    pub fn new_games(&self) -> u64 {
        self.games.count(Role::New)
    }

    /// The next so many games, or fewer at the end of an epoch.
    pub fn take(&mut self, most: u64) -> Result<Chunk> {
        if self.left == 0 {
            self.begin_epoch(Role::Known, 0);
        }
        let mut games = Vec::new();
        let mut new_games = Vec::new();
        while self.left > 0 && (games.len() as u64) < most {
            let number = self.next;
            self.next += 1;
            if self.games.roles[number] != self.wanted {
                continue;
            }
            games.push(self.games.game(number)?);
            self.left -= 1;
            if self.wanted == Role::New {
                new_games.push(self.games.ids[number]);
                self.games.roles[number] = Role::Known;
            }
        }
        let has_last_game = self.left == 0;
        let cursor = DataCursor {
            data_hash: self.games.hash,
            next: if has_last_game { 0 } else { self.next },
        };
        Ok(Chunk {
            games,
            new_games,
            has_last_game,
            cursor,
        })
    }
}
