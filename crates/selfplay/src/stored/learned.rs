//! The log of the stored games that a run has learned from. It knows a game by a hash of its
//! content, whatever file the game comes in.

use std::path::Path;

use nutcracker_engine::game::Game;
use nutcracker_engine::{Result, limits};
use nutcracker_store::{files, lines};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::import::CheckedGame;

const VERSION: u32 = 1;
/// The lower bits of a [`GameId`], which tell the games of one family apart.
const CONTENT_BITS: u32 = 16;

/// A hash of a game. Its upper bits are its [family](GameId::family), and the lower ones come from
/// its turns, result and searches. Runs store it, so it must never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct GameId(pub(super) u64);

impl GameId {
    pub(super) fn of<G: Game>(checked: &CheckedGame<G>) -> GameId {
        let symmetries = checked.history.game().symmetries();
        let hashes = (0..symmetries).map(|symmetry| hash_of_turns(checked, symmetry));
        let least = hashes.min().unwrap_or(0);
        // The least of several hashes is biased towards zero, so it is hashed again.
        let family = xxh3_64(&least.to_le_bytes()) >> CONTENT_BITS;

        let mut hasher = Xxh3::with_seed(hash_of_turns(checked, 0));
        hasher.update(checked.experience.outcome.text().as_bytes());
        for search in &checked.experience.searches {
            hasher.update(&search.to_bytes());
        }
        let content = hasher.digest() >> (u64::BITS - CONTENT_BITS);
        GameId(family << CONTENT_BITS | content)
    }

    /// The same for all games that have the same turns or mirror images of them, whatever their
    /// searches.
    pub fn family(self) -> u64 {
        self.0 >> CONTENT_BITS
    }
}

/// A hash of a game's first position and turns, under a symmetry.
fn hash_of_turns<G: Game>(checked: &CheckedGame<G>, symmetry: usize) -> u64 {
    let CheckedGame {
        experience,
        history,
    } = checked;
    let game = history.game();
    let mut bytes = Vec::new();
    if experience.start.is_some() {
        let start = game.map_position(&history.positions()[0], symmetry);
        bytes.extend(game.format_position(&start).bytes());
    }
    for &turn in &history.turns()[..experience.turns.len()] {
        let code = game.encode_turn(game.map_turn(turn, symmetry));
        bytes.extend(code.to_le_bytes());
    }
    xxh3_64(&bytes)
}

/// A line of the log: one iteration that learned from stored games.
#[derive(Serialize, Deserialize)]
struct Line {
    version: u32,
    /// The run's `stored_games` before the iteration, and after it.
    from: u64,
    to: u64,
    /// The ids of its games that were new to the run, in hexadecimal.
    new_games: String,
}

/// A line that the run has not gone back over.
struct CountedLine {
    from: u64,
    to: u64,
    /// The index of its first game among those of all counted lines.
    first_game: usize,
}

#[derive(Default)]
pub struct LearnedGames {
    /// In rising order, with one entry for each copy.
    games: Vec<GameId>,
    /// Which of those have been matched with a game of the data.
    is_claimed: Vec<bool>,
    /// How many of the run's stored games the log does not account for.
    pub unknown: u64,
}

impl LearnedGames {
    /// Adds an iteration to the log. It counts once the run has a model with `to` stored games.
    pub fn log(path: &Path, from: u64, to: u64, new_games: &[GameId]) -> Result<()> {
        let ids: Vec<String> = new_games
            .iter()
            .map(|GameId(id)| format!("{id:016x}"))
            .collect();
        let line = Line {
            version: VERSION,
            from,
            to,
            new_games: ids.join(" "),
        };
        lines::end_last_line(path)?;
        lines::append(path, &[line])
    }

    pub fn is_log(path: &Path) -> bool {
        lines::read_valid::<Line>(path).is_ok_and(|mut lines| lines.next().is_some())
    }

    /// Reads the games that led to a model which has so many stored games.
    pub fn read(path: &Path, stored_games: u64) -> Result<LearnedGames> {
        if !files::file_exists(path)? {
            return Ok(LearnedGames {
                unknown: stored_games,
                ..LearnedGames::default()
            });
        }
        let mut games = Vec::new();
        let mut counted: Vec<CountedLine> = Vec::new();
        for line in lines::read_valid::<Line>(path)? {
            let Line {
                version,
                from,
                to,
                new_games,
            } = line;
            limits::check_version("log of learned games", version.into(), VERSION)
                .map_err(|error| error.at(path.display()))?;
            // A resume may go back some iterations. The lines after it then replace those.
            while let Some(replaced) = counted.pop_if(|earlier| earlier.to > from) {
                games.truncate(replaced.first_game);
            }
            if from < to && to <= stored_games {
                let first_game = games.len();
                counted.push(CountedLine {
                    from,
                    to,
                    first_game,
                });
                let ids = new_games
                    .split(' ')
                    .filter_map(|id| u64::from_str_radix(id, 16).ok());
                games.extend(ids.map(GameId));
            }
        }
        games.sort_unstable();
        let logged: u64 = counted.iter().map(|line| line.to - line.from).sum();
        Ok(LearnedGames {
            is_claimed: vec![false; games.len()],
            games,
            unknown: stored_games - logged,
        })
    }

    pub fn count(&self) -> usize {
        self.games.len()
    }

    /// Matches a game of the data with a learned copy of it, and returns whether one was left.
    pub fn claim(&mut self, id: GameId) -> bool {
        let first = self.games.partition_point(|&own| own < id);
        let end = self.games.partition_point(|&own| own <= id);
        let copies = &mut self.is_claimed[first..end];
        let claimed = copies.partition_point(|&is_claimed| is_claimed);
        if claimed == copies.len() {
            return false;
        }
        copies[claimed] = true;
        true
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
