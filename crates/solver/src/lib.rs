//! Exact results of small games by retrograde analysis, as in an endgame tablebase, and the player
//! [`Perfect`] that follows them.
//!
//! Solving has three stages. `size` estimates the number of positions, and refuses a game that
//! cannot fit in memory. `explore` lists every reachable position. `retrograde` works backwards
//! from the endings. The [`Solution`] answers for any position, and is kept in the cache folder.
//! `prover` adds what depends on the game so far: repetitions, and the turns left before the quiet
//! limit.
//!
//! This crate knows a game only through the `Game` trait, and nothing of networks or matches.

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
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use nutcracker_engine::game::{Game, RuleTable};
use nutcracker_engine::{Error, ErrorKind, Result, Stop, limits};
use nutcracker_store::files;
use nutcracker_store::program::BUILD_HASH;
use xxhash_rust::xxh3::xxh3_128;

pub use self::perfect::Perfect;
use self::positions::Positions;
pub use self::sample::{Solved, sample};
pub use self::solution::Solution;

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

/// The solution that was last asked for, with its rules.
type LastSolution = Arc<Mutex<Option<(RuleTable, Arc<Solution>)>>>;

/// Solves games within a budget of threads and memory. None of its settings changes a solution.
#[derive(Clone)]
pub struct Solver {
    pub threads: usize,
    pub megabytes: usize,
    pub stop: Stop,
    /// The folder that keeps solutions between calls of the program.
    pub cache: Option<PathBuf>,
    pub report: Arc<dyn Fn(Report) + Send + Sync>,
    /// Clones share it, so all players of a match use one copy of the solution.
    pub last_solution: LastSolution,
}

impl fmt::Debug for Solver {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Solver").finish_non_exhaustive()
    }
}

/// A silent solver on every core, with the user's cache folder.
impl Default for Solver {
    fn default() -> Solver {
        Solver {
            threads: limits::cores(),
            megabytes: MEGABYTES,
            stop: Stop::new(),
            cache: files::cache_folder().map(|folder| folder.join("solved")),
            report: Arc::new(|_| {}),
            last_solution: Arc::default(),
        }
    }
}

impl Solver {
    /// A solution that holds `root` and every position that can follow it.
    ///
    /// It is the last solution if that will do, or else one from the cache folder, or else a new
    /// one. While one clone solves, the others wait for its result.
    pub fn solve<G: Game>(&self, game: &G, root: &G::Position) -> Result<Arc<Solution>> {
        let mut last = self
            .last_solution
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let rules = game.rules();
        if let Some((last_rules, solution)) = &*last
            && *last_rules == rules
            && solution.holds(game, root)
        {
            return Ok(solution.clone());
        }
        // The old solution's memory is needed for the new one.
        *last = None;
        let solution = Arc::new(match self.find_in_cache(game, root) {
            Some(solution) => solution,
            None => self.solve_and_store(game, root)?,
        });
        *last = Some((rules, solution.clone()));
        Ok(solution)
    }

    fn solve_and_store<G: Game>(&self, game: &G, root: &G::Position) -> Result<Solution> {
        let positions = Positions::of(game, root);
        let pool = nutcracker_parallel::pool(self.threads)?;
        let solution = pool.install(|| self.compute(&positions, root));
        (self.report)(Report::Finished);
        let solution = solution?;
        if let Some(path) = self.cache_file(game, root)
            && let Err(error) = solution.write(&path)
        {
            self.warn(&format!("the solution is not kept: {error}"));
        }
        Ok(solution)
    }

    fn compute<G: Game>(&self, positions: &Positions<G>, root: &G::Position) -> Result<Solution> {
        let expected = size::expect_to_fit(positions, root, self)?;
        let Some(graph) = explore::explore(positions, root, expected, self)? else {
            return Err(size::refusal(positions, None, self));
        };
        let quiet_limit = positions.quiet_limit();
        let distances = retrograde::distances(graph.edges, graph.nodes, quiet_limit, self)?;
        Ok(Solution::new(
            positions.quiet_rule,
            graph.numbers,
            &distances,
        ))
    }

    /// The solution of the whole game usually holds `root` too, so it is tried first.
    fn find_in_cache<G: Game>(&self, game: &G, root: &G::Position) -> Option<Solution> {
        let read_from = |first: &G::Position| {
            let solution = self.read_cache_file(&self.cache_file(game, first)?)?;
            solution.holds(game, root).then_some(solution)
        };
        let start = game.start();
        match read_from(&start) {
            None if *root != start => read_from(root),
            found => found,
        }
    }

    fn cache_file<G: Game>(&self, game: &G, root: &G::Position) -> Option<PathBuf> {
        let folder = self.cache.as_ref()?;
        let subject = format!("{} {}", game.rules().to_json(), game.format_position(root));
        Some(folder.join(format!("{:032x}.solution", xxh3_128(subject.as_bytes()))))
    }

    fn read_cache_file(&self, path: &Path) -> Option<Solution> {
        if !path.exists() {
            return None;
        }
        match Solution::read(path, self.bytes()) {
            // Another build may have other rules under the same name.
            Ok(solution) => (solution.engine == *BUILD_HASH).then_some(solution),
            Err(error) => {
                if error.kind() == ErrorKind::Damaged {
                    self.warn(&format!("{error}; solving again"));
                }
                None
            }
        }
    }

    fn bytes(&self) -> u64 {
        (self.megabytes as u64) << 20
    }

    fn warn(&self, warning: &str) {
        (self.report)(Report::Warning(warning));
    }

    /// Reports progress, and fails if a stop is requested.
    fn progress(&self, stage: &'static str, done: usize, total: usize) -> Result<()> {
        (self.report)(Report::Progress {
            stage,
            done: done as u64,
            total: total.max(done) as u64,
        });
        if self.stop.is_requested() {
            return Err(Error::failure("solving was stopped"));
        }
        Ok(())
    }
}
