//! What each kind of file is, as JSON.

use std::path::Path;

use nutcracker_arena::ladder::Results;
use nutcracker_engine::game::RuleTable;
use nutcracker_engine::network::Layout;
use nutcracker_engine::{Catalog, Error, GameList, Games, Model, Result, limits};
use nutcracker_selfplay::replay::Shard;
use nutcracker_selfplay::stored::LearnedGames;
use nutcracker_store::config::Overrides;
use nutcracker_store::run_folder::{CHECKPOINTS, Pick, RunFolder, STATES};
use nutcracker_store::{Config, files, models};
use serde_json::{Value, json};

use super::records;
use crate::export::{self, Format};
use crate::train::Metrics;
use crate::train::checkpoint::State;
use crate::train::metrics::Log;
use crate::train::resume::DryRun;

/// So many bytes from its start tell whether a file is an exported network.
const HEAD_BYTES: u64 = 256;

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own == extension)
}

/// The kind of a file is told by its content. If that is too damaged, its extension tells the kind,
/// so that the error is the right one. `note` is told of damage that leaves the rest of it usable.
pub fn file(
    path: &Path,
    games: &Games<impl GameList>,
    note: &mut dyn FnMut(String),
) -> Result<Value> {
    if let Some(format) = export::graph_format(&files::head(path, HEAD_BYTES)) {
        graph(format, &files::read(path, limits::MODEL_FILE_BYTES)?, games)
            .map_err(|error| error.at(path.display()))
    } else if Shard::is_meant_at(path) {
        shard(path, games)
    } else if State::is_stored_at(path) || has_extension(path, STATES.extension) {
        let (stored, _) = State::read(path)?;
        Ok(state("state", &stored, games))
    } else if path.is_dir()
        || models::is_stored_at(path)
        || has_extension(path, CHECKPOINTS.extension)
    {
        checked_model(path, games)
    } else if has_extension(path, "toml") {
        configuration(path, games)
    } else if records::are_meant_at(path) {
        records::describe(path, games, note)
    } else if LearnedGames::is_log(path) {
        let count = LearnedGames::read(path, u64::MAX)?.count();
        Ok(json!({ "kind": "learned games", "games": count }))
    } else if let Some(meetings) = Results::count_in(path) {
        Ok(json!({ "kind": "ladder results", "meetings": meetings }))
    } else if let Some(last) = Log::read(path)?.lines.last() {
        Ok(json!({ "kind": "metrics", "training": last.metrics.progress() }))
    } else {
        Err(Error::input(format!(
            "{} is none of: a model, an exported network, a run or one of its files, \
             game records, ladder results, a configuration",
            path.display()
        )))
    }
}

/// An exported network.
fn graph(format: Format, bytes: &[u8], catalog: &Catalog) -> Result<Value> {
    let metadata = export::graph_metadata(format, bytes)?;
    let field = |key: &str| {
        metadata
            .get(key)
            .ok_or_else(|| Error::damaged(format!("its metadata lacks `{key}`")))
    };
    let parsed = |key: &str| serde_json::from_str::<Value>(field(key)?).map_err(Error::damaged_by);
    let kind = if format == Format::Onnx {
        "ONNX network"
    } else {
        "TorchScript network"
    };
    let rules = catalog.to_record(&RuleTable::from_json(field("rules")?)?);
    Ok(json!({
        "kind": kind,
        "rules": rules,
        "architecture": parsed("architecture")?,
        "training": parsed("training")?,
    }))
}

/// A model file, which is checked against its game if the program has that game.
fn checked_model(path: &Path, catalog: &Catalog) -> Result<Value> {
    let loaded = models::load(path, Pick::Latest)?;
    if let Ok(game) = catalog.game(&loaded.rules) {
        Layout::new(&*game, &loaded).map_err(|error| error.at(path.display()))?;
    }
    Ok(model(&loaded, catalog))
}

pub fn model(model: &Model, catalog: &Catalog) -> Value {
    let mut parents = Vec::new();
    for parent in &model.parents {
        parents.push(json!({
            "rules": catalog.to_record(&parent.rules),
            "architecture": parent.architecture,
            "training": parent.training,
        }));
    }
    let (trained_on, _) = model.last_training();
    json!({
        "kind": "model",
        "rules": catalog.to_record(&model.rules),
        "architecture": model.shape,
        "feature_groups": model.shape.groups,
        "storage": model.precision.name(),
        "training": model.progress,
        "weights": model.weight_count(),
        "weights_hash": format!("{:016x}", model.fingerprint()),
        "parents": parents,
        "trained_on": catalog.to_record(trained_on),
    })
}

fn state(kind: &str, state: &State, catalog: &Catalog) -> Value {
    json!({
        "kind": kind,
        "rules": catalog.to_record(&state.rules),
        "training": state.progress,
        "seconds": state.seconds.round(),
        "best_iteration": state.ratings.best,
    })
}

fn shard(path: &Path, games: &Games<impl GameList>) -> Result<Value> {
    let shard = Shard::read(path)?;
    shard
        .verify(games)
        .map_err(|error| error.at(path.display()))?;
    let rules = games.to_record(&shard.rules()?);
    Ok(json!({
        "kind": "replay",
        "rules": rules,
        "games": shard.games.len(),
        "positions": shard.positions(),
    }))
}

fn configuration(path: &Path, catalog: &Catalog) -> Result<Value> {
    let config = Config::resolve(catalog, &[Overrides::read(path)?])?;
    config.check()?;
    Ok(json!({ "kind": "configuration", "rules": catalog.to_record(&config.rules) }))
}

/// What both descriptions of a run have, and the run's totals.
fn run_basics(folder: &RunFolder, dry_run: &DryRun, catalog: &Catalog) -> (Value, Metrics) {
    let stored = dry_run.state.clone().unwrap_or_default();
    let totals = stored.totals();
    let mut fields = state("run", &stored, catalog);
    fields["rated_iteration"] = totals.rated_iteration.into();
    fields["checkpoints"] = json!(folder.iterations(CHECKPOINTS));
    fields["files"] = dry_run.files.into();
    (fields, totals)
}

/// A run, with its ratings and what a resume would do as figures.
pub fn run(folder: &RunFolder, dry_run: &DryRun, catalog: &Catalog) -> Value {
    let (mut fields, totals) = run_basics(folder, dry_run, catalog);
    if let Value::Object(rating_summary) = json!(totals.rating_summary) {
        for (key, value) in rating_summary {
            fields[key] = value;
        }
    }
    fields["resume"] = match &dry_run.plan {
        Err(refusal) => json!({ "refusal": refusal.to_string() }),
        Ok(None) => json!({ "iteration": null }),
        Ok(Some(plan)) => json!({
            "iteration": plan.iteration(),
            "model": plan.model.to_string_lossy(),
            "keeps_optimiser": plan.optimiser.is_some(),
            "set_aside": Value::from_iter(plan.set_aside.iter().map(|path| path.to_string_lossy())),
            "restore": Value::from_iter(plan.restore.keys().map(|path| path.to_string_lossy())),
        }),
    };
    fields
}

/// A run, with those two as sentences.
pub fn run_in_words(folder: &RunFolder, dry_run: &DryRun, catalog: &Catalog) -> Value {
    let (mut fields, totals) = run_basics(folder, dry_run, catalog);
    fields["progress"] = totals.progress_sentences().join(" ").into();
    fields["resume"] = resume_in_words(dry_run).into();
    fields
}

fn resume_in_words(dry_run: &DryRun) -> String {
    let plan = match &dry_run.plan {
        Err(refusal) => return format!("is refused: {refusal}"),
        Ok(None) => return "begins the run".to_owned(),
        Ok(Some(plan)) => plan,
    };
    let which = if plan.optimiser.is_some() {
        "its"
    } else {
        "a new"
    };
    format!(
        "goes on after iteration {}, from {}, with {which} optimiser; files to set aside: {}, to \
         restore: {}",
        plan.iteration(),
        plan.model.display(),
        plan.set_aside.len(),
        plan.restore.len()
    )
}
