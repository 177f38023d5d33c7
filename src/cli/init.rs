//! The model that `--init` names, for `train` and `compare`.

use std::cell::OnceCell;

use nutcracker_arena::players::spec::Spec;
use nutcracker_cli::options::RulesFlag;
use nutcracker_cli::output;
use nutcracker_engine::network::Ancestor;
use nutcracker_engine::{Catalog, Model, Result};
use nutcracker_store::models;
use nutcracker_store::run_folder::{Pick, RunFolder};

use super::config_flags::ConfigFlags;
use crate::train::metrics::Log;
use crate::train::resume::OpenRun;

/// The model is read only when it is needed, as a run that has begun may outlive its parent.
pub struct Init<'a> {
    written: &'a str,
    /// Its `builtin` is the one for the rules that the flags give.
    catalog: Catalog,
    model: OnceCell<Result<Model>>,
}

impl<'a> Init<'a> {
    pub fn of(
        flag: Option<&'a str>,
        flags: &ConfigFlags,
        catalog: &Catalog,
    ) -> Result<Option<Init<'a>>> {
        let Some(written) = flag else {
            return Ok(None);
        };
        Ok(Some(Init {
            written,
            catalog: flags.rules_in_force(catalog)?,
            model: OnceCell::new(),
        }))
    }

    pub fn model(&self) -> Result<Model> {
        let read = || {
            let spec = Spec::parse(self.written, &self.catalog)?;
            RulesFlag { rules: None }.model(&spec, &self.catalog)
        };
        self.model.get_or_init(read).clone()
    }

    /// Refuses a run that began from another model. The command that began a run must also resume
    /// it, so the parent may have been trained further since, or be gone.
    pub fn expect_parent_of(&self, open_run: &OpenRun) -> Result<()> {
        let parent = open_run
            .parent()
            .ok_or_else(|| open_run.other_parent_error())?;
        if Spec::is_gone(self.written, &self.catalog) {
            output::note(format!(
                "{} is gone, and the run no longer needs it",
                self.written
            ));
            return Ok(());
        }
        let spec = Spec::parse(self.written, &self.catalog)?;
        spec.expect_bare_model(&[])?;
        if names_run_of(&spec, parent)? {
            return Ok(());
        }
        let model = self.model()?;
        let rules = &open_run.model().unwrap_or(&model).rules;
        open_run.expect_parent(&*self.catalog.game(rules)?, &model)
    }
}

/// Whether `spec` names the run that `parent` was a checkpoint of, as that run's log shows.
fn names_run_of(spec: &Spec, parent: &Ancestor) -> Result<bool> {
    if let Some(Pick::Iteration(picked)) = spec.pick
        && picked != parent.training.iteration
    {
        return Ok(false);
    }
    let run = match spec.path() {
        Some(path) if path.is_dir() => RunFolder(path.to_owned()),
        // This is a run's `latest` or `best`.
        Some(path) if models::follows_a_run(path) => RunFolder(path.with_file_name("")),
        _ => return Ok(false),
    };
    Ok(Log::read(&run.metrics())?.agrees_with(&parent.training) == Some(true))
}
