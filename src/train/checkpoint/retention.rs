//! Which of a run's files are kept.

use nutcracker_engine::Result;
use nutcracker_store::files;
use nutcracker_store::run_folder::{CHECKPOINTS, OLD_LOGS, RunFolder, SHARDS, STATES};

use crate::train::metrics::{Line, Log};
use crate::train::schedule::is_milestone;

/// The newest iterations, from any of which the run can resume.
pub const RESUMABLE: u64 = 3;
/// A resume and a report hold the log in memory, so it may not grow without end.
const MOST_LOG_BYTES: u64 = 64 << 20;
/// Of a log that is too long, about one line in so many stays, and so many of the newest.
const LOG_SAMPLE: u64 = 16;

#[derive(Clone, Copy)]
pub struct Retention {
    pub newest: u64,
    /// The best checkpoint, the best of those that are rated, the last rated, and the one that
    /// plays.
    pub roles: [Option<u64>; 4],
    /// The first shard that the replay buffer reaches into.
    pub oldest_shard: u64,
}

impl Retention {
    /// Keeps the untrained start, the landmarks of the last eight doublings, the newest few, and
    /// those with a role.
    pub fn keeps_checkpoint(&self, iteration: u64) -> bool {
        iteration == 0
            || is_milestone(iteration) && iteration >= self.newest / 256
            || iteration + RESUMABLE > self.newest
            || self.roles.contains(&Some(iteration))
    }

    pub fn thin(&self, folder: &RunFolder) -> Result<()> {
        let remove = |series, is_kept: &dyn Fn(u64) -> bool| {
            let mut surplus = folder
                .iterations(series)
                .into_iter()
                .filter(|&iteration| !is_kept(iteration));
            surplus.try_for_each(|iteration| files::remove(&folder.file(series, iteration)))
        };
        remove(STATES, &|iteration| iteration + RESUMABLE > self.newest)?;
        // The replay buffer of an older state began a few shards earlier.
        remove(SHARDS, &|iteration| {
            iteration + RESUMABLE >= self.oldest_shard
        })?;
        remove(CHECKPOINTS, &|iteration| self.keeps_checkpoint(iteration))?;
        self.thin_log(folder, MOST_LOG_BYTES)
    }

    /// Archives a log of more than `most_bytes`, and leaves lines that are spread evenly over the
    /// run.
    fn thin_log(&self, folder: &RunFolder, most_bytes: u64) -> Result<()> {
        let path = folder.metrics();
        if files::reach(&path)?.is_none_or(|found| found.len() <= most_bytes) {
            return Ok(());
        }
        folder.write_keeping(
            &folder.file(OLD_LOGS, self.newest),
            &files::read_whole(&path)?,
        )?;
        let lines = Log::read(&path)?.lines;
        // A power of two picks lines that an earlier thinning has left.
        let stride = (LOG_SAMPLE * self.newest)
            .div_ceil(lines.len().max(1) as u64)
            .next_power_of_two();
        let is_kept = |line: &Line| {
            let iteration = line.metrics.iteration;
            iteration.is_multiple_of(stride)
                || iteration + LOG_SAMPLE > self.newest
                || self.keeps_checkpoint(iteration)
        };
        let text: String = lines
            .into_iter()
            .filter(is_kept)
            .map(|line| line.text + "\n")
            .collect();
        files::write(&path, text.as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use nutcracker_store::lines;

    use super::*;
    use crate::train::Metrics;

    #[test]
    fn a_long_log_stays_short_and_spans_the_run_and_no_line_is_lost() {
        const MOST_BYTES: u64 = 200_000;
        let directory = tempfile::tempdir().unwrap();
        let folder = RunFolder(directory.path().to_owned());
        let iterations = |path| {
            Vec::from_iter(
                Metrics::read(path)
                    .unwrap()
                    .iter()
                    .map(|line| line.iteration),
            )
        };
        let log = folder.metrics();
        for newest in (100..=4000).step_by(100) {
            let added = (newest - 99..=newest).map(|iteration| Metrics {
                iteration,
                ..Metrics::default()
            });
            lines::append(&log, &Vec::from_iter(added)).unwrap();
            Retention {
                newest,
                roles: [Some(77), None, None, None],
                oldest_shard: 0,
            }
            .thin_log(&folder, MOST_BYTES)
            .unwrap();
            assert!(log.metadata().unwrap().len() <= MOST_BYTES);
        }
        let kept = iterations(&log);
        assert!(
            kept.contains(&77) && kept.ends_with(&Vec::from_iter(3985..=4000)),
            "{kept:?}"
        );
        assert!(
            kept.is_sorted_by(|earlier, later| earlier < later && later - earlier <= 256),
            "{kept:?}"
        );

        let archived = Vec::from_iter(
            folder
                .iterations(OLD_LOGS)
                .into_iter()
                .map(|last| folder.file(OLD_LOGS, last)),
        );
        assert!((5..15).contains(&archived.len()), "{archived:?}");
        let all: BTreeSet<u64> = archived
            .iter()
            .flat_map(|path| iterations(path))
            .chain(kept)
            .collect();
        assert!(all.into_iter().eq(1..=4000));
    }
}
