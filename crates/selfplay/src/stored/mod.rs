//! The games that a run is given in the place of self-play, each with the use that it is put to.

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

/// One family of games in so many is held out.
const HELD_OUT: u64 = 20;
/// With fewer families than this, a loss on those that are held out would say nothing, so all are
/// learned from.
const LEAST_FAMILIES: usize = 50;
/// Of the games that are held out, at most so many are kept in memory to test a model on.
const MOST_TESTED: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    New,
    /// The run has learned from it before.
    Known,
    HeldOut,
}

pub struct StoredGames {
    spool: Spool,
    /// The last block that was read, with its number.
    open: Option<(usize, Vec<Experience>)>,
    /// One for each game, in their order.
    pub roles: Vec<Role>,
    /// A sample of the games that are held out.
    pub tested: Vec<Experience>,
    /// A hash of all games, in their order.
    pub hash: u64,
}

impl StoredGames {
    /// Reads and checks every game. They wait in a temporary file in `folder`.
    pub fn read<G: Game>(
        game: &G,
        mut reader: GameReader<G>,
        mut learned: LearnedGames,
        folder: &Path,
        note: &mut dyn FnMut(String),
    ) -> Result<StoredGames> {
        let mut spool = Spool::new_in(folder)?;
        let mut roles = Vec::new();
        let mut tested = BTreeMap::new();
        let mut first_families = BTreeSet::new();
        let mut hash = Xxh3::new();
        while let Some(experience) = reader.next_game(note)? {
            let id = GameId::of(game, &experience)?;
            hash.update(&id.0.to_le_bytes());
            if first_families.len() < LEAST_FAMILIES {
                first_families.insert(id.family());
            }
            if id.family().is_multiple_of(HELD_OUT) && !learned.has_family_of(id) {
                roles.push(Role::HeldOut);
                // Those with the lowest hashes are a fair sample, which the order of the games does
                // not change.
                tested.insert(id, experience.clone());
                if tested.len() > MOST_TESTED {
                    tested.pop_last();
                }
            } else {
                roles.push(if learned.claim(id) {
                    Role::Known
                } else {
                    Role::New
                });
            }
            spool.push(experience)?;
        }
        ensure!(
            !roles.is_empty(),
            "there are too few games to learn from: no finished game was found"
        );
        if first_families.len() < LEAST_FAMILIES || roles.iter().all(|&role| role == Role::HeldOut)
        {
            tested.clear();
            roles
                .iter_mut()
                .filter(|role| **role == Role::HeldOut)
                .for_each(|role| *role = Role::New);
        }
        Ok(StoredGames {
            spool,
            open: None,
            roles,
            tested: tested.into_values().collect(),
            hash: hash.digest(),
        })
    }

    pub fn count(&self, role: Role) -> u64 {
        self.roles.iter().filter(|&&own| own == role).count() as u64
    }

    pub fn game(&mut self, number: usize) -> Result<Experience> {
        let block = number / Spool::BLOCK_GAMES;
        let games = match self.open.take() {
            Some((open, games)) if open == block => games,
            _ => self.spool.block(block)?,
        };
        let game = games[number % Spool::BLOCK_GAMES].clone();
        self.open = Some((block, games));
        Ok(game)
    }
}
