//! How a run knows the stored games that it has learned from: by their content, whatever file they
//! come in.

use std::path::Path;

use nutcracker_engine::game::Game;
use nutcracker_engine::{Result, limits};
use nutcracker_store::{files, lines};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::replay::Experience;

const VERSION: u32 = 1;
const CONTENT_BITS: u32 = 16;

/// A hash of a game. Its upper bits are its [family](GameId::family), and the others come from all
/// that it teaches. Runs store it, so it must never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct GameId(pub(super) u64);

impl GameId {
    pub fn of<G: Game>(game: &G, experience: &Experience) -> Result<GameId> {
        let history = experience.replay(game, |_, _| {})?;
        let hash_of_image = |symmetry: usize| {
            let mut bytes = Vec::new();
            if experience.start.is_some() {
                bytes.extend(
                    game.format_position(&game.map_position(&history.positions()[0], symmetry))
                        .bytes(),
                );
            }
            for &turn in history.turns() {
                bytes.extend(
                    game.encode_turn(game.map_turn(turn, symmetry))
                        .to_le_bytes(),
                );
            }
            xxh3_64(&bytes)
        };
        let least = (0..game.symmetries()).map(hash_of_image).min().unwrap_or(0);
        // The least of several hashes leans to zero in its upper bits.
        let family = xxh3_64(&least.to_le_bytes()) >> CONTENT_BITS;

        let mut content = Xxh3::with_seed(hash_of_image(0));
        content.update(experience.outcome.text().as_bytes());
        for searched in &experience.searches {
            content.update(&searched.to_bytes());
        }
        Ok(GameId(
            family << CONTENT_BITS | content.digest() >> (u64::BITS - CONTENT_BITS),
        ))
    }

    /// The same for all games that have the same turns or mirror images of them, whatever their
    /// searches.
    pub fn family(self) -> u64 {
        self.0 >> CONTENT_BITS
    }
}

/// A line of the log: one iteration that learned from stored games.
#[derive(Serialize, Deserialize)]
struct Line {
    version: u32,
    /// The run's `stored_games` before the iteration, and after it.
    from: u64,
    to: u64,
    /// Those of its games that were new to the run, in hexadecimal.
    new_games: String,
}

#[derive(Default)]
pub struct LearnedGames {
    /// In rising order, with one entry for each copy.
    games: Vec<GameId>,
    /// Which of those have been matched with a game of the data.
    is_claimed: Vec<bool>,
    /// The run's stored games of which the log does not tell.
    pub unknown: u64,
}

impl LearnedGames {
    /// Adds an iteration to the log. It counts once the run has a model with `to` stored games.
    pub fn log(path: &Path, from: u64, to: u64, new_games: &[GameId]) -> Result<()> {
        let new_games =
            Vec::from_iter(new_games.iter().map(|id| format!("{:016x}", id.0))).join(" ");
        lines::end_last_line(path)?;
        lines::append(
            path,
            &[Line {
                version: VERSION,
                from,
                to,
                new_games,
            }],
        )
    }

    pub fn is_log(path: &Path) -> bool {
        lines::sound::<Line>(path).is_ok_and(|mut lines| lines.next().is_some())
    }

    /// What the log tells of a model that has so many stored games.
    pub fn read(path: &Path, stored_games: u64) -> Result<LearnedGames> {
        let mut games = Vec::new();
        // For each line that counts: its `from`, its `to`, and where its games begin.
        let mut counted: Vec<(u64, u64, usize)> = Vec::new();
        let lines = files::reach_file(path)?
            .then(|| lines::sound::<Line>(path))
            .transpose()?;
        for Line {
            version,
            from,
            to,
            new_games,
        } in lines.into_iter().flatten()
        {
            limits::check_version("log of learned games", version.into(), VERSION)
                .map_err(|error| error.at(path.display()))?;
            // A line takes the place of those that the run has gone back over.
            while let Some((_, _, first_game)) =
                counted.pop_if(|(_, earlier_to, _)| *earlier_to > from)
            {
                games.truncate(first_game);
            }
            if from < to && to <= stored_games {
                counted.push((from, to, games.len()));
                games.extend(
                    new_games
                        .split(' ')
                        .filter_map(|id| u64::from_str_radix(id, 16).ok())
                        .map(GameId),
                );
            }
        }
        games.sort_unstable();
        let told: u64 = counted.iter().map(|(from, to, _)| to - from).sum();
        Ok(LearnedGames {
            is_claimed: vec![false; games.len()],
            games,
            unknown: stored_games - told,
        })
    }

    pub fn count(&self) -> usize {
        self.games.len()
    }

    /// Whether the run has learned from this game more often than it has been asked so far.
    pub fn claim(&mut self, id: GameId) -> bool {
        let first = self.games.partition_point(|&own| own < id);
        let end = self.games.partition_point(|&own| own <= id);
        let unclaimed =
            first + self.is_claimed[first..end].partition_point(|&is_claimed| is_claimed);
        if unclaimed < end {
            self.is_claimed[unclaimed] = true;
        }
        unclaimed < end
    }

    pub fn has_family_of(&self, id: GameId) -> bool {
        let first = self.games.partition_point(|own| own.family() < id.family());
        self.games
            .get(first)
            .is_some_and(|own| own.family() == id.family())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_iterations_that_led_to_the_model_count() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log");
        let log = |from, to, ids: &[u64]| {
            LearnedGames::log(
                &path,
                from,
                to,
                &Vec::from_iter(ids.iter().copied().map(GameId)),
            )
            .unwrap();
        };
        let read = |stored_games| {
            let learned = LearnedGames::read(&path, stored_games).unwrap();
            (
                Vec::from_iter(learned.games.iter().map(|id| id.0)),
                learned.unknown,
            )
        };
        assert_eq!(read(2), (vec![], 2));
        log(0, 2, &[7, 7]);
        log(2, 3, &[1]);
        log(3, 4, &[2]);
        assert_eq!([read(2), read(4)], [(vec![7, 7], 0), (vec![1, 2, 7, 7], 0)]);
        files::append(&path, b"{\"version\":1,\"fr").unwrap();
        log(2, 4, &[3]);
        assert_eq!(read(4), (vec![3, 7, 7], 0));

        let mut learned = LearnedGames::read(&path, 4).unwrap();
        assert_eq!(
            [7, 1, 7, 7].map(|id| learned.claim(GameId(id))),
            [true, false, true, false]
        );
    }
}
