//! Who plays a set of rules: the player that was asked for, a shipped model, or one trained now.

use nutcracker_arena::players::spec::{Source, Spec};
use nutcracker_arena::players::{Entrant, Kind};
use nutcracker_cli::output::{self, Progress};
use nutcracker_cli::{options, signals};
use nutcracker_engine::game::RuleTable;
use nutcracker_engine::{Catalog, Error, GameList, Games, Result, ensure, limits};
use nutcracker_solver::Solver;
use nutcracker_store::files;
use xxhash_rust::xxh3::xxh3_64;

use super::{Args, Subject};
use crate::balance::judge::{self, Judge};
use crate::libtorch;
use crate::train::{Metrics, Observer};

/// Shows how far the training of a player has come.
struct TrainingProgress(Progress);

impl Observer for TrainingProgress {
    fn committed(&mut self, metrics: &Metrics) -> Result<()> {
        self.0.bar.set_position(metrics.iteration);
        self.0.advance(0, "");
        Ok(())
    }
}

impl Args {
    /// Gives the subject its player, unless one must be trained, and a warning if that player was
    /// not made for the rules.
    pub(super) fn choose_player(&self, subject: &mut Subject, catalog: &Catalog) -> Result<()> {
        let rules = &subject.rules;
        if self.player.is_none() && catalog.builtin(rules).is_err() {
            ensure!(
                libtorch::IS_PRESENT,
                "no shipped model knows these rules, and without LibTorch none can be trained; \
                 give --player"
            );
            return Ok(());
        }
        let mut spec = Spec::parse(self.player.as_deref().unwrap_or("builtin"), catalog)?;
        options::expect_limit_used(self.limit.limit(), std::slice::from_ref(&spec))?;
        let model = if matches!(spec.source, Source::Builtin) {
            // The player's name says which of the shipped models it is.
            let model = catalog.nearest_builtin(rules)?;
            let preset = format!(":{}", catalog.label(&model.rules));
            spec.text.insert_str("builtin".len(), &preset);
            Some(model)
        } else {
            spec.own_model(catalog)?
        };

        // Comparing rules is the purpose here, so a model of other rules adapts without being told.
        let name_in_warning = spec.text.replace("@adapt", "");
        if !spec.adapts && model.as_ref().is_some_and(|model| model.rules != *rules) {
            spec.adapts = true;
            spec.text += "@adapt";
        }
        let mut entrant = spec.entrant(model, rules, catalog, self.limit(), &Solver::default())?;
        entrant.is_refereed = true;
        if !knows_rules(&entrant, rules) {
            subject.warning = Some(format!(
                "{name_in_warning} was not trained on {}, and may misjudge it. Without --player, \
                 one is trained",
                subject.name
            ));
        }
        subject.entrant = Some(entrant);
        Ok(())
    }

    /// A model that has learned the subject's rules, from a run in the cache folder.
    pub(super) fn train_player(
        &self,
        subject: &Subject,
        games: &Games<impl GameList>,
    ) -> Result<Entrant> {
        let Subject { name, rules, .. } = subject;
        let cache = files::cache_folder()
            .ok_or_else(|| Error::input("there is no cache folder to train in; give --player"))?;
        // The rules' label is too short to be unique, so the folder is named by a full hash.
        let hash = xxh3_64(rules.to_json().as_bytes());
        let folder = cache.join("balance").join(format!("{hash:016x}"));
        output::note(format!(
            "No shipped model knows {name}, so it is played by one that learns it in {}.",
            folder.display()
        ));

        let parent = games.nearest_builtin(rules).ok();
        let judge = Judge {
            parent: parent.as_ref(),
            folder: &folder,
            threads: self.threads.unwrap_or(limits::cores()),
            stop: &signals::interruption(),
        };
        let mut progress = TrainingProgress(Progress::new(judge::ITERATIONS, "iterations"));
        let model = games.run(rules, judge, &mut progress as &mut dyn Observer)?;
        Ok(Entrant {
            name: format!("trained on {} games", model.progress.games),
            ..Entrant::model(&model, self.limit())
        })
    }
}

/// An external engine is the user's own choice, so it is trusted to know them.
fn knows_rules(entrant: &Entrant, rules: &RuleTable) -> bool {
    match &entrant.kind {
        Kind::Model(model) => {
            let (trained_on, training) = model.last_training();
            trained_on == rules && training.steps > 0
        }
        Kind::External(_) | Kind::Perfect(_) => true,
        _ => false,
    }
}
