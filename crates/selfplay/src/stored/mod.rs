//! Games that are read from runs, shards or record files, for `train --data`.
//!
//! `reader.rs` reads and checks them, and `import.rs` turns a record into a training game.
//! [`StoredGames`] then sorts them into new ones, known ones and a held-out test set.

mod import;
mod learned;
mod reader;
mod spool;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use nutcracker_engine::game::Game;
use nutcracker_engine::{Result, ensure};
use xxhash_rust::xxh3::Xxh3;

pub use import::CheckedRecord;
pub use learned::{GameId, LearnedGames};
pub use reader::{GameReader, files_of, rules_in};
pub use spool::Spool;

use crate::replay::Experience;

/// One [family](GameId::family) of games in so many is held out.
const FAMILIES_PER_HELD_OUT: u64 = 20;
/// With fewer families, a held-out loss would mean nothing, so all games are learned from.
const LEAST_FAMILIES: usize = 50;
/// At most so many of the held-out games are kept in memory, to test a model on.
const MOST_TEST_GAMES: usize = 2000;

/// What a run does with a stored game.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The run has not learned from it yet.
    New,
    /// The run has learned from it before.
    Known,
    /// It is never learned from.
    HeldOut,
}

pub struct StoredGames {
    spool: Spool,
    /// One for each game, in their order.
    pub ids: Vec<GameId>,
    pub roles: Vec<Role>,
    /// A sample of the games that are held out.
    pub test_games: Vec<Experience>,
    /// A hash of all games, in their order.
    pub hash: u64,
}

impl StoredGames {
    /// Reads and checks every game, and keeps them in a temporary file in `folder`.
    pub fn read<G: Game>(
        mut reader: GameReader<G>,
        mut learned: LearnedGames,
        folder: &Path,
        note: &mut dyn FnMut(String),
    ) -> Result<StoredGames> {
        let mut spool = Spool::new_in(folder)?;
        let mut ids = Vec::new();
        let mut roles = Vec::new();
        let mut test_games = BTreeMap::new();
        while let Some(checked) = reader.next_checked_game(note)? {
            let id = GameId::of(&checked);
            let role = role_of(id, &mut learned);
            if role == Role::HeldOut {
                // The lowest hashes are a fair sample that does not depend on the games' order.
                test_games.insert(id, checked.experience.clone());
                if test_games.len() > MOST_TEST_GAMES {
                    test_games.pop_last();
                }
            }
            ids.push(id);
            roles.push(role);
            spool.push(checked.experience)?;
        }
        ensure!(
            !roles.is_empty(),
            "there are too few games to learn from: no finished game was found"
        );
        let are_all_held_out = roles.iter().all(|&role| role == Role::HeldOut);
        if are_all_held_out || !has_enough_families(&ids) {
            test_games.clear();
            for role in &mut roles {
                if *role == Role::HeldOut {
                    *role = Role::New;
                }
            }
        }
        Ok(StoredGames {
            spool,
            hash: hash_of(&ids),
            ids,
            roles,
            test_games: test_games.into_values().collect(),
        })
    }

    pub fn count(&self, role: Role) -> u64 {
        self.roles.iter().filter(|&&own| own == role).count() as u64
    }

    pub fn game(&mut self, number: usize) -> Result<Experience> {
        self.spool.game(number)
    }
}

/// Whole families are held out, so that no copy or mirror image of a test game is learned from.
fn role_of(id: GameId, learned: &mut LearnedGames) -> Role {
    if id.family().is_multiple_of(FAMILIES_PER_HELD_OUT) && !learned.has_family_of(id) {
        Role::HeldOut
    } else if learned.claim(id) {
        Role::Known
    } else {
        Role::New
    }
}

fn has_enough_families(ids: &[GameId]) -> bool {
    let mut families = BTreeSet::new();
    for id in ids {
        families.insert(id.family());
        if families.len() == LEAST_FAMILIES {
            return true;
        }
    }
    false
}

fn hash_of(ids: &[GameId]) -> u64 {
    let mut hasher = Xxh3::new();
    for GameId(id) in ids {
        hasher.update(&id.to_le_bytes());
    }
    hasher.digest()
}
