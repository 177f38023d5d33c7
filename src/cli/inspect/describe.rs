//! What each kind of file is, as JSON.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

use crate::arena::ladder::Results;
use crate::arena::record::Record;
use crate::config::Layer;
use crate::export::{self, Format};
use crate::game::RuleTable;
use crate::game::registry::{self, AnyGame, with_game};
use crate::io::{files, text};
use crate::network::Layout;
use crate::replay::Shard;
use crate::training::folder::{CHECKPOINTS, RunFolder, SHARDS, STATES};
use crate::training::metrics::Log;
use crate::training::resume::Verdict;
use crate::training::state::State;
use crate::{Config, Error, Model, Result, limits};

pub fn is_shard(path: &Path) -> bool {
    Shard::is_stored_at(path) || has_extension(path, SHARDS.extension)
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own == extension)
}

/// A file is told by its content, or else by its name, which says what it is too damaged to be.
pub fn file(path: &Path) -> Result<Value> {
    if let Some(format) = export::graph_format(&files::head(path, 256)) {
        graph(format, &files::read(path, limits::MODEL_FILE_BYTES)?).map_err(|error| error.at(path.display()))
    } else if is_shard(path) {
        shard(path)
    } else if State::is_stored_at(path) || has_extension(path, STATES.extension) {
        Ok(state("state", &State::read(path)?.0))
    } else if path.is_dir() || Model::is_stored_at(path) || has_extension(path, CHECKPOINTS.extension) {
        checked_model(path)
    } else if has_extension(path, "toml") {
        configuration(path)
    } else if has_records(path) {
        records(path)
    } else if let Some(meetings) = Results::count_in(path) {
        Ok(json!({ "kind": "ladder results", "meetings": meetings }))
    } else if let Some(last) = Log::read(path)?.lines.last() {
        Ok(json!({ "kind": "metrics", "training": last.metrics.progress() }))
    } else {
        Err(Error::input(format!(
            "{} is none of: a model, an exported network, a run or one of its files, game records, ladder results, a configuration",
            path.display()
        )))
    }
}

fn graph(format: Format, bytes: &[u8]) -> Result<Value> {
    let metadata = export::graph_metadata(format, bytes)?;
    let field = |key: &str| metadata.get(key).ok_or_else(|| Error::damaged(format!("its metadata lacks `{key}`")));
    let json = |key: &str| serde_json::from_str::<Value>(field(key)?).map_err(Error::damaged);
    let kind = if format == Format::Onnx { "ONNX network" } else { "TorchScript network" };
    let rules = registry::to_record(&RuleTable::from_json(field("rules")?)?);
    Ok(json!({ "kind": kind, "rules": rules, "architecture": json("architecture")?, "training": json("training")? }))
}

fn has_records(path: &Path) -> bool {
    let start = text::from_bytes(&files::head(path, limits::LINE_BYTES as u64));
    start.split(['\n', '\r']).any(|line| serde_json::from_str::<Record>(line).is_ok())
}

/// Checked against its game, where the program knows that.
fn checked_model(path: &Path) -> Result<Value> {
    let loaded = Model::load(path)?;
    if let Ok(game) = AnyGame::from_table(&loaded.rules) {
        with_game!(&game, game => Layout::new(game, &loaded)).map_err(|error| error.at(path.display()))?;
    }
    Ok(model(&loaded))
}

pub fn model(model: &Model) -> Value {
    let parents = model.parents.iter().map(|parent| {
        json!({ "rules": registry::to_record(&parent.rules), "architecture": parent.architecture, "training": parent.training })
    });
    json!({
        "kind": "model", "rules": registry::to_record(&model.rules), "architecture": model.shape, "feature_groups": model.shape.groups,
        "storage": model.precision.name(), "training": model.progress, "weights": model.tensors.iter().map(|weights| weights.len()).sum::<usize>(),
        "weights_hash": format!("{:016x}", model.fingerprint()), "parents": Value::from_iter(parents),
        "trained_on": registry::to_record(model.last_training().0),
    })
}

fn state(kind: &str, state: &State) -> Value {
    json!({ "kind": kind, "rules": registry::to_record(&state.rules), "training": state.progress, "seconds": state.seconds.round(), "best_iteration": state.ratings.best })
}

fn shard(path: &Path) -> Result<Value> {
    let shard = Shard::read(path)?;
    shard.verify().map_err(|error| error.at(path.display()))?;
    let rules = registry::to_record(&shard.rules()?);
    Ok(json!({ "kind": "replay", "rules": rules, "games": shard.games.len(), "positions": shard.positions() }))
}

fn configuration(path: &Path) -> Result<Value> {
    let config = Config::resolve(&AnyGame::preset("base")?.rules(), &[Layer::read(path)?])?;
    config.check()?;
    Ok(json!({ "kind": "configuration", "rules": registry::to_record(&config.rules) }))
}

/// Replays every game, and counts them by rules, by player and by result.
fn records(path: &Path) -> Result<Value> {
    let mut counts: [BTreeMap<String, u64>; 3] = Default::default();
    let lengths = text::read_lines(path, |line| {
        let record = Record::parse(line)?;
        let game = AnyGame::from_record(&record.rules)?;
        let turns = with_game!(&game, game => record.history(game)?.turns().len());
        for (kind, key) in
            [(0, registry::label(&game.rules())), (1, record.white), (1, record.black), (2, record.result)]
        {
            *counts[kind].entry(key).or_default() += 1;
        }
        Ok(turns)
    })?;
    let [rules, players, results] = counts;
    let turns: usize = lengths.iter().sum();
    Ok(
        json!({ "kind": "records", "games": lengths.len(), "turns": turns, "rules": rules, "players": players, "results": results }),
    )
}

pub fn run(folder: &RunFolder, verdict: &Verdict) -> Value {
    let mut fields = state("run", &verdict.state.clone().unwrap_or_default());
    fields["checkpoints"] = json!(folder.iterations(CHECKPOINTS));
    fields["files"] = verdict.files.into();
    fields["problems"] = json!(verdict.problems);
    fields["resume"] = match &verdict.plan {
        Err(refusal) => json!({ "refusal": refusal.to_string() }),
        Ok(None) => json!({ "iteration": null }),
        Ok(Some(plan)) => json!({
            "iteration": plan.iteration(), "model": plan.model.to_string_lossy(), "keeps_optimiser": plan.optimiser.is_some(),
            "set_aside": Value::from_iter(plan.set_aside.iter().map(|path| path.to_string_lossy())),
            "restore": Value::from_iter(plan.restore.keys().map(|path| path.to_string_lossy())),
        }),
    };
    fields
}

/// The field `resume` of a run, as a sentence.
pub fn resume_in_words(verdict: &Verdict) -> String {
    match &verdict.plan {
        Err(refusal) => format!("is refused: {refusal}"),
        Ok(None) => "begins the run".to_owned(),
        Ok(Some(plan)) => format!(
            "goes on after iteration {}, from {}, with {} optimiser; files to set aside: {}, to restore: {}",
            plan.iteration(),
            plan.model.display(),
            if plan.optimiser.is_some() { "its" } else { "a new" },
            plan.set_aside.len(),
            plan.restore.len()
        ),
    }
}
