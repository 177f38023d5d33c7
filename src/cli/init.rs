//! What `--init` names.

use std::cell::OnceCell;
use std::path::Path;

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

/// It is read at most once, and only when it is needed, as a run that has begun may outlive its
/// parent.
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
        let init = |written| {
            Ok(Init {
                written,
                catalog: flags.rules_in_force(catalog)?,
                model: OnceCell::new(),
            })
        };
        flag.map(init).transpose()
    }

    pub fn model(&self) -> Result<Model> {
        let read = || {
            RulesFlag { rules: None }
                .model(&Spec::parse(self.written, &self.catalog)?, &self.catalog)
        };
        self.model.get_or_init(read).clone()
    }

    /// The command that began a run also resumes it, even if its parent has learned more since, or
    /// is gone.
    pub fn expect_to_have_begun(&self, open_run: &OpenRun) -> Result<()> {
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
        if is_run_that_has_been(&spec, parent)? {
            return Ok(());
        }
        let model = self.model()?;
        let rules = open_run
            .plan
            .as_ref()
            .map_or(&model.rules, |(_, own)| &own.rules);
        open_run.expect_parent(&*self.catalog.game(rules)?, &model)
    }
}

/// Whether a player is a run whose log has the parent's iteration.
fn is_run_that_has_been(spec: &Spec, parent: &Ancestor) -> Result<bool> {
    let is_other_pick =
        matches!(spec.pick, Some(Pick::Iteration(picked)) if picked != parent.training.iteration);
    let is_run = |path: &&Path| path.is_dir() || models::follows_a_run(path);
    let Some(path) = spec.path().filter(is_run).filter(|_| !is_other_pick) else {
        return Ok(false);
    };
    let run = RunFolder(if path.is_dir() {
        path.to_owned()
    } else {
        path.with_file_name("")
    });
    Ok(Log::read(&run.metrics())?.agrees_with(&parent.training) == Some(true))
}
