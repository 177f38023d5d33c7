//! Where a run's matches are played: on the CPU's threads, or in batches on a GPU.

use std::sync::mpsc::{self, Receiver};

use nutcracker_arena::matches::openings::Openings;
use nutcracker_arena::matches::sharp::OpeningSearch;
use nutcracker_arena::players::Entrant;
use nutcracker_arena::{Match, Tally};
use nutcracker_engine::game::Game;
use nutcracker_engine::network::Architecture;
use nutcracker_engine::players::Limit;
use nutcracker_engine::{Error, Result, Stop};
use nutcracker_store::Config;
use rayon::ThreadPool;

use super::matches::Rating;
use crate::libtorch;

fn is_on_gpu(config: &Config) -> Result<bool> {
    Ok(config.network.architecture == Architecture::Residual && libtorch::uses_gpu(config)?)
}

/// Plays matches, and waits for their results.
pub fn play<G: Game>(config: &Config, matches: &[Match<G>]) -> Result<Vec<Tally>> {
    let mut matches = matches.to_vec();
    if config.evaluation.sharp_openings {
        matches.iter_mut().try_for_each(sharpen_openings)?;
    }
    if is_on_gpu(config)? {
        return libtorch::play_matches(config, &matches);
    }
    matches.iter().map(Match::play).collect()
}

/// Replaces a match's random openings by those that its first player finds sharp. That player's
/// network judges them without a search, so they cost next to nothing.
fn sharpen_openings<G: Game>(plan: &mut Match<G>) -> Result<()> {
    let Openings::Random(turns) = plan.openings else {
        return Ok(());
    };
    let search = OpeningSearch {
        game: &plan.game,
        judge: &Entrant {
            limit: Limit::simulations(0),
            ..plan.entrants[0].clone()
        },
        turns,
        seed: plan.seed,
        threads: 1,
        stop: &plan.stop,
    };
    let openings = search.sharpest(plan.pairs as usize)?;
    // A stop leaves none.
    if !openings.is_empty() {
        plan.openings = Openings::Listed(openings);
    }
    Ok(())
}

/// Plays one rating at a time on a GPU, while the run goes on.
///
/// A game needs thousands of batches, one after another. So a rating can take as long as an
/// iteration, although it is little work for the GPU, and the learner must not wait for it.
pub struct Background {
    /// Always the same thread, since cuDNN keeps its plans for each thread and never frees them.
    thread: ThreadPool,
    under_way: Option<UnderWay>,
}

struct UnderWay {
    rating: Rating,
    tallies: Receiver<Result<Vec<Tally>>>,
    stop: Stop,
}

impl Background {
    /// `None` for a run whose matches are played on the CPU.
    pub fn if_on_gpu(config: &Config) -> Result<Option<Background>> {
        if !is_on_gpu(config)? {
            return Ok(None);
        }
        Ok(Some(Background {
            thread: nutcracker_parallel::pool(1)?,
            under_way: None,
        }))
    }

    pub(super) fn is_busy(&self) -> bool {
        self.under_way.is_some()
    }

    pub(super) fn start<G: Game>(
        &mut self,
        rating: Rating,
        matches: Vec<Match<G>>,
        config: &Config,
        run_stop: &Stop,
    ) {
        let stop = run_stop.inner(None);
        let matches = Vec::from_iter(matches.into_iter().map(|each| each.stop(&stop)));
        let config = config.clone();
        let (sender, tallies) = mpsc::channel();
        self.thread.spawn(move || {
            sender.send(play(&config, &matches)).ok();
        });
        self.under_way = Some(UnderWay {
            rating,
            tallies,
            stop,
        });
    }

    /// The rating that was under way, with its results, if it has ended by now.
    pub(super) fn take_if_ended(&mut self) -> Result<Option<(Rating, Vec<Tally>)>> {
        let Some(under_way) = &self.under_way else {
            return Ok(None);
        };
        let Ok(tallies) = under_way.tallies.try_recv() else {
            return Ok(None);
        };
        let rating = self.under_way.take().map(|ended| ended.rating);
        Ok(rating.zip(Some(tallies?)))
    }

    /// Waits for the rating that is under way, if there is one.
    pub(super) fn wait(&mut self) -> Result<Option<(Rating, Vec<Tally>)>> {
        let Some(under_way) = self.under_way.take() else {
            return Ok(None);
        };
        let tallies = under_way.tallies.recv().map_err(Error::failure)??;
        Ok(Some((under_way.rating, tallies)))
    }
}

/// The program must not end while another thread is inside LibTorch.
impl Drop for Background {
    fn drop(&mut self) {
        if let Some(under_way) = &self.under_way {
            under_way.stop.request();
        }
        self.wait().ok();
    }
}
