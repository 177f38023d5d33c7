//! Stored games in the place of self-play, and the loss on those that are held out.

pub mod passes;

use nutcracker_engine::game::Game;
use nutcracker_engine::{Model, Result};
use nutcracker_selfplay::replay::Experience;
use nutcracker_selfplay::stored::{GameId, Role, StoredGames};
use nutcracker_store::Config;
use serde::{Deserialize, Serialize};

use crate::learn::{HeldOut, Losses};

/// Where a run stands in its data.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct DataCursor {
    /// The hash of all the games.
    pub data: u64,
    /// The number of the first game that the next iteration looks at.
    next: usize,
}

/// An iteration's games.
pub struct Chunk {
    pub games: Vec<Experience>,
    /// Those that the run has not learned from before.
    pub new_games: Vec<GameId>,
    /// Whether the data begins again after them.
    pub has_last_game: bool,
    pub bookmark: DataCursor,
}

/// Gives the games that are new to the run, and then goes round all that are not held out.
pub struct Data<G: Game> {
    games: StoredGames,
    /// The role of the games that this round gives.
    wanted: Role,
    next: usize,
    left: u64,
    held_out: HeldOut<G>,
}

impl<G: Game> Data<G> {
    pub fn new(
        game: &G,
        config: &Config,
        mut games: StoredGames,
        bookmark: Option<DataCursor>,
    ) -> Result<Data<G>> {
        let held_out = HeldOut::new(game, config, &std::mem::take(&mut games.test_games))?;
        let next = bookmark
            .filter(|bookmark| bookmark.data == games.hash)
            .map_or(0, |bookmark| bookmark.next);
        let mut data = Data {
            games,
            wanted: Role::New,
            next: 0,
            left: 0,
            held_out,
        };
        data.go_on_from(Role::New, 0);
        if data.left == 0 {
            data.go_on_from(Role::Known, next);
        }
        Ok(data)
    }

    fn go_on_from(&mut self, wanted: Role, next: usize) {
        self.wanted = wanted;
        self.next = next;
        self.left = self
            .games
            .roles
            .iter()
            .skip(next)
            .filter(|&&role| role == wanted)
            .count() as u64;
    }

    /// The games that no iteration has taken yet.
    pub fn new_games(&self) -> u64 {
        self.games.count(Role::New)
    }

    /// So many games, or fewer where the data ends.
    pub fn take(&mut self, most: u64) -> Result<Chunk> {
        if self.left == 0 {
            self.go_on_from(Role::Known, 0);
        }
        let mut games = Vec::new();
        let mut new_games = Vec::new();
        while self.left > 0 && (games.len() as u64) < most {
            if self.games.roles[self.next] == self.wanted {
                let experience = self.games.game(self.next)?;
                if self.wanted == Role::New {
                    new_games.push(self.games.ids[self.next]);
                    self.games.roles[self.next] = Role::Known;
                }
                games.push(experience);
                self.left -= 1;
            }
            self.next += 1;
        }
        let bookmark = DataCursor {
            data: self.games.hash,
            next: if self.left == 0 { 0 } else { self.next },
        };
        Ok(Chunk {
            games,
            new_games,
            has_last_game: self.left == 0,
            bookmark,
        })
    }

    /// `None` where no game is held out.
    pub fn held_out_losses(&self, model: &Model) -> Result<Option<Losses>> {
        self.held_out.losses(model)
    }
}
