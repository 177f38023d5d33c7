//! The folder of a comparison: its runs, the games between them, its manifest and its page.

use std::path::{Path, PathBuf};

use nutcracker_engine::network::Precision;
use nutcracker_engine::{Error, Model, Result, ensure};
use nutcracker_store::lock::{Lock, Terms};
use nutcracker_store::run_folder::RunFolder;
use nutcracker_store::{Config, files};

use super::arms::Arm;
use super::manifest::Manifest;
use super::{Budget, Parent};
use crate::report::COMPARISON_PAGE;

pub struct Folder {
    path: PathBuf,
    manifest: Manifest,
    arms: usize,
    _lock: Lock,
}

impl Folder {
    /// The settings that the comparison at `path` has stored. They take the place of the defaults,
    /// which may have changed since it began.
    ///
    /// `None` if there is no comparison with the rules of `defaults` and this parent. If something
    /// else is there, [`Folder::open`] will say what.
    pub fn stored_config(
        path: &Path,
        defaults: &Config,
        parent: Option<&Parent>,
    ) -> Result<Option<Config>> {
        let file = Manifest::path_in(path);
        let Ok(manifest) = Manifest::read(&file) else {
            return Ok(None);
        };
        let is_stand_in = parent.is_some_and(|parent| parent.is_stand_in);
        if !is_stand_in && !manifest.began_from(parent.map(|parent| &parent.model)) {
            return Ok(None);
        }
        manifest.config(defaults, &file)
    }

    /// Begins a comparison with `threads` for each run, or goes on with the same one, whose budget
    /// may have grown.
    pub fn open(
        path: &Path,
        arms: &[Arm],
        budget: Budget,
        parent: Option<&Parent>,
        threads: usize,
    ) -> Result<Folder> {
        let lock = create_and_lock(path)?;
        let init = parent.map(|parent| &parent.model);
        let mut manifest = Manifest::new(arms, budget, init, threads);
        let file = Manifest::path_in(path);
        if file.is_file() {
            let mut stored = Manifest::read(&file).map_err(|error| error.at(file.display()))?;
            stored.raise_budget(budget);
            if parent.is_some_and(|parent| parent.is_stand_in) {
                manifest.forget_init();
            }
            let differences = stored.differences(&manifest);
            ensure!(
                differences.is_empty(),
                "{} holds another comparison: {}. Give --out another folder",
                path.display(),
                differences.join("; ")
            );
            manifest = stored;
        }
        let folder = Folder {
            path: path.to_owned(),
            manifest,
            arms: arms.len(),
            _lock: lock,
        };
        folder.make_way_for_page()?;
        folder.save()?;
        Ok(folder)
    }

    /// An edited page is refused. One without a stamp, as the first comparisons have, is moved to
    /// `damaged/`, as it would be in a run.
    fn make_way_for_page(&self) -> Result<()> {
        let page = self.page();
        let Err(objection) = COMPARISON_PAGE.expect_replaceable(&page) else {
            return Ok(());
        };
        if !page.is_file() || COMPARISON_PAGE.is_changed(&files::read_whole(&page)?) {
            return Err(objection);
        }
        RunFolder(self.path.clone()).copy_aside(&page)?;
        std::fs::remove_file(&page).map_err(|cause| Error::writing(&page, cause))
    }

    fn save(&self) -> Result<()> {
        self.manifest.write(&Manifest::path_in(&self.path))
    }

    /// Runs are numbered through the arms first, so that more seeds only add runs.
    pub fn run(&self, number: usize) -> RunFolder {
        run_folder(&self.path, number % self.arms, number / self.arms)
    }

    pub fn threads(&self) -> usize {
        self.manifest.threads
    }

    /// A copy of the run's model at its budget, which stays even if the run is trained further.
    pub fn rated_model(&self, number: usize) -> PathBuf {
        self.run(number).0.join("compared.safetensors")
    }

    /// Whether the run has spent its budget. An older folder may then still lack that copy.
    pub fn has_spent(&self, number: usize) -> bool {
        self.manifest.finished.contains(&number) && self.run(number).is_run()
    }

    pub fn is_finished(&self, number: usize) -> bool {
        self.has_spent(number) && self.rated_model(number).is_file()
    }

    pub fn finish(&mut self, number: usize, model: &Model) -> Result<()> {
        files::write(&self.rated_model(number), &model.to_bytes(Precision::F32)?)?;
        self.manifest.finished.insert(number);
        self.save()
    }

    pub fn results(&self) -> PathBuf {
        self.path.join("results.jsonl")
    }

    pub fn page(&self) -> PathBuf {
        self.path.join("report.html")
    }
}

pub(super) fn run_folder(path: &Path, arm: usize, seed: usize) -> RunFolder {
    RunFolder(path.join(format!("arm-{}-seed-{}", arm + 1, seed + 1)))
}

/// Refuses a folder that holds anything but a comparison.
fn create_and_lock(path: &Path) -> Result<Lock> {
    let name = path.display();
    let terms = Terms {
        folder: path.to_owned(),
        lock_file: path.join("comparison.lock"),
        in_use: format!(
            "another comparison is using {name}; stop it, or give --out another folder"
        ),
    };
    if let Some(found) = files::metadata(path)? {
        let has_manifest = Manifest::path_in(path).is_file();
        ensure!(
            found.is_dir() && (has_manifest || Lock::is_otherwise_empty(&terms)),
            "{name} holds something else than a comparison; give --out a new or empty folder"
        );
    }
    std::fs::create_dir_all(path).map_err(|cause| Error::writing(path, cause))?;
    let mut lock = Lock::take(terms)?;
    lock.lock_the_file()?;
    Ok(lock)
}
