//! Exact results of small games, by retrograde analysis.
//!
//! `size` refuses what cannot fit, `explore` lists every position that can come up, and
//! `retrograde` works backwards from the endings. The `Solution` answers for any position, and is
//! kept in the cache folder. `prover` adds what depends on the game so far.

mod explore;
mod perfect;
mod positions;
mod prover;
mod retrograde;
mod sample;
mod size;
mod solution;
#[cfg(test)]
mod tests;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use nutcracker_engine::game::Game;
use nutcracker_engine::{Error, ErrorKind, Result, Stop, limits};
use nutcracker_store::files;
use nutcracker_store::program::ENGINE;
pub use perfect::{Perfect, SharedSolver};
use positions::Positions;
pub use sample::{Solved, sample};
pub use solution::Solution;
use xxhash_rust::xxh3::xxh3_128;

/// The memory that solving may take, unless it is told otherwise.
pub const MEGABYTES: usize = 4096;

/// How far solving has come.
pub enum Report<'a> {
    /// In a stage with this name, so many positions of about so many are done.
    Progress {
        stage: &'static str,
        done: u64,
        total: u64,
    },
    Finished,
    Warning(&'a str),
}

#[derive(Clone)]
pub struct Solver {
    pub threads: usize,
    pub megabytes: usize,
    pub stop: Stop,
    /// The folder that keeps solutions.
    pub cache: Option<PathBuf>,
    pub report: Arc<dyn Fn(Report) + Send + Sync>,
}

/// None of its settings changes a solution.
impl fmt::Debug for Solver {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Solver")
    }
}

/// A silent one on every core, with the user's cache folder.
impl Default for Solver {
    fn default() -> Solver {
        let cache = files::cache_folder().map(|folder| folder.join("solved"));
        Solver {
            threads: limits::cores(),
            megabytes: MEGABYTES,
            stop: Stop::new(),
            cache,
            report: Arc::new(|_| {}),
        }
    }
}

impl Solver {
    /// A solution that holds `root` and all that can follow it.
    pub fn solve<G: Game>(&self, game: &G, root: &G::Position) -> Result<Solution> {
        let positions = Positions::of(game, root);
        let roots = [game.start(), *root];
        let mut cached = roots[usize::from(*root == game.start())..]
            .iter()
            .filter_map(|root| self.cached(game, root));
        if let Some(solution) = cached.find(|solution| solution.holds(game, root)) {
            return Ok(solution);
        }
        let pool = nutcracker_parallel::pool(self.threads)?;
        let solution = pool.install(|| self.work_out(&positions, root));
        (self.report)(Report::Finished);
        let solution = solution?;
        if let Some(Err(error)) = self.file(game, root).map(|path| solution.write(&path)) {
            (self.report)(Report::Warning(&format!(
                "the solution is not kept: {error}"
            )));
        }
        Ok(solution)
    }

    fn work_out<G: Game>(&self, positions: &Positions<G>, root: &G::Position) -> Result<Solution> {
        let expected = size::expect_to_fit(positions, root, self)?;
        let Some(found) = explore::explore(positions, root, expected, self)? else {
            return Err(size::refusal(positions, None, self));
        };
        let distances =
            retrograde::distances(found.turns, found.count, positions.quiet_limit(), self)?;
        Ok(Solution::new(positions.clock, found.numbers, &distances))
    }

    fn file<G: Game>(&self, game: &G, root: &G::Position) -> Option<PathBuf> {
        let name = format!("{} {}", game.rules().to_json(), game.format_position(root));
        Some(
            self.cache
                .as_ref()?
                .join(format!("{:032x}.solution", xxh3_128(name.as_bytes()))),
        )
    }

    /// Another build may have other rules under the same name, so its solution does not count.
    fn cached<G: Game>(&self, game: &G, root: &G::Position) -> Option<Solution> {
        let path = self.file(game, root).filter(|path| path.exists())?;
        let warn = |error: &Error| {
            if error.kind() == ErrorKind::Damaged {
                (self.report)(Report::Warning(&format!("{error}; solving again")));
            }
        };
        Solution::read(&path, self.bytes())
            .inspect_err(warn)
            .ok()
            .filter(|solution| solution.engine == *ENGINE)
    }

    fn bytes(&self) -> u64 {
        (self.megabytes as u64) << 20
    }

    /// Reports, and fails if it is time to stop.
    fn progress(&self, stage: &'static str, done: usize, total: usize) -> Result<()> {
        (self.report)(Report::Progress {
            stage,
            done: done as u64,
            total: total.max(done) as u64,
        });
        if self.stop.is_requested() {
            Err(Error::failure("solving was stopped"))
        } else {
            Ok(())
        }
    }
}
