//! Results as pages, each one file with no script and nothing from elsewhere, and a run's scalars
//! for TensorBoard.

pub mod balance;
mod chart;
mod html;
mod page;
pub mod runs;
pub mod table;
mod tensorboard;

use std::path::Path;
use std::time::{Duration, Instant};

pub use chart::Axis;
pub use html::{BALANCE_PAGE, COMPARISON_PAGE, grid, paragraphs, write_page};
use nutcracker_engine::Result;
use nutcracker_engine::game::Game;
use nutcracker_store::files;
use nutcracker_store::run_folder::RunFolder;
pub use page::Subject;
use tensorboard::EventFile;

pub(crate) use crate::train::TRAINING_PAGE;
use crate::train::{Metrics, Observer};

/// Writing the page takes longer as a run grows, and is kept to this share of the time.
const TIME_SHARE: u32 = 200;

/// Writes the page of one run.
pub fn write(folder: &RunFolder, subject: &Subject, path: &Path, axis: Axis) -> Result<()> {
    let name = std::path::absolute(&folder.0).unwrap_or_default();
    let body = page::body(folder, subject, &Metrics::read(&folder.metrics())?, axis);
    write_page(
        TRAINING_PAGE,
        path,
        &name.file_name().unwrap_or_default().to_string_lossy(),
        &body,
    )
}

/// Keeps both current during training.
pub struct Reporter {
    folder: RunFolder,
    subject: Subject,
    events: Option<EventFile>,
    next_page: Instant,
}

impl Reporter {
    pub fn new<G: Game>(game: &G, run: &Path) -> Reporter {
        Reporter {
            folder: RunFolder(run.to_owned()),
            subject: Subject::of(game),
            events: None,
            next_page: Instant::now(),
        }
    }

    fn write_page(&self) -> Result<()> {
        let path = self.folder.report();
        // A page that is edited during training is no reason to stop.
        if TRAINING_PAGE.expect_replaceable(&path).is_err() {
            self.folder.copy_aside(&path)?;
            files::remove(&path)?;
        }
        write(&self.folder, &self.subject, &path, Axis::Time)
    }
}

impl Observer for Reporter {
    fn opened(&mut self, _: &Metrics, history: &[Metrics]) -> Result<()> {
        self.events = Some(EventFile::open(&self.folder.tensorboard(), history)?);
        self.write_page()
    }

    fn committed(&mut self, metrics: &Metrics) -> Result<()> {
        match self.events.as_ref().filter(|events| events.exists()) {
            Some(events) => events.add(metrics)?,
            None => {
                self.events = Some(EventFile::open(
                    &self.folder.tensorboard(),
                    std::slice::from_ref(metrics),
                )?)
            }
        }
        let started = Instant::now();
        if started >= self.next_page {
            self.write_page()?;
            self.next_page =
                started + (TIME_SHARE * started.elapsed()).min(Duration::from_secs(60));
        }
        Ok(())
    }

    fn closed(&mut self) -> Result<()> {
        self.write_page()
    }
}
