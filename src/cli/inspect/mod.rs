mod describe;
mod records;

use std::path::{Path, PathBuf};

use nutcracker_arena::players::spec::Spec;
use nutcracker_cli::options::{self, RulesFlag};
use nutcracker_cli::output::{self, say};
use nutcracker_engine::game::Game;
use nutcracker_engine::game::record::{Record, Search};
use nutcracker_engine::{Error, GameList, Games, Result, Task, ensure};
use nutcracker_selfplay::replay::Shard;
use nutcracker_store::records::RecordFile;
use nutcracker_store::run_folder::{RunFolder, SHARDS};
use nutcracker_store::{files, models, text};
use serde_json::Value;

use crate::train::resume::DryRun;

/// Describe and verify a model, a run or another of the program's files, and say what a resume
/// would do.
#[derive(clap::Args)]
pub struct Args {
    /// A model, builtin, a run folder or one of its files, game records, or ladder results
    path: PathBuf,
    /// Add the games of a replay file, or of a run's replay, to this file
    #[arg(long, value_name = "FILE", value_parser = options::output())]
    records: Option<PathBuf>,
    #[command(flatten)]
    rules: RulesFlag,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, games: &Games<impl GameList>) -> Result<()> {
        let path = &self.path;
        let folder = RunFolder(self.path.clone());
        let mut problems = Vec::new();
        let mut shards = Vec::from_iter(Shard::is_meant_at(path).then(|| path.clone()));
        ensure!(
            self.records.is_none() || folder.is_run() || !shards.is_empty(),
            "--records needs a replay file or a run folder"
        );
        let fields = if folder.is_run() {
            let dry_run = DryRun::of(&folder, games);
            shards = folder
                .iterations(SHARDS)
                .into_iter()
                .map(|iteration| folder.shard(iteration))
                .collect();
            let mut fields = describe::run(&folder, &dry_run, games);
            if !self.json {
                describe::in_words(&mut fields, &dry_run);
            }
            problems = dry_run.problems;
            fields
        } else if files::reach(path)?.is_some() {
            let mut fields = describe::file(path, games, &mut |problem| problems.push(problem))?;
            if !problems.is_empty() {
                fields["problems"] = problems.clone().into();
            }
            fields
        } else {
            describe::model(
                &self
                    .rules
                    .model(&Spec::parse(&path.to_string_lossy(), games)?, games)?,
                games,
            )
        };
        if self.rules.rules.is_some() {
            let has_one_game = folder.is_run() || !shards.is_empty() || models::is_stored_at(path);
            let held = match games.of_record(&fields["rules"]) {
                Err(_) if !has_one_game => {
                    return Err(Error::input(format!(
                        "--rules: {} is not of one set of rules",
                        path.display()
                    )));
                }
                held => held.map_err(|error| error.at(path.display()))?,
            };
            held.expect_same(
                &path.to_string_lossy(),
                &self.rules.table(games)?,
                "--rules",
            )?;
        }
        if let Some(records) = &self.records {
            write_records(&shards, records, games)?;
        }
        self.print(fields, problems.is_empty());
        problems.iter().for_each(output::note);
        ensure!(
            problems.is_empty(),
            "{} is not in order; nothing has been changed",
            path.display()
        );
        Ok(())
    }

    fn print(&self, mut fields: Value, is_sound: bool) {
        fields["verified"] = is_sound.into();
        if self.json {
            return say(fields);
        }
        for (key, value) in fields
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, _)| *key != "problems")
        {
            let group = |group: &Value| {
                format!(
                    "{} (version {}, {})",
                    plain(&group["name"]),
                    group["version"],
                    group["size"]
                )
            };
            let groups = value.as_array().filter(|_| key == "feature_groups");
            say(format!(
                "{key:<18}{}",
                groups.map_or_else(
                    || plain(value),
                    |groups| groups.iter().map(group).collect::<Vec<_>>().join(", ")
                )
            ));
        }
    }
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => "none".to_owned(),
        Value::String(words) => text::printable(words),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, value)| format!("{} {}", text::printable(key), plain(value)))
            .collect::<Vec<_>>()
            .join(", "),
        Value::Array(items) if items.is_empty() => "none".to_owned(),
        Value::Array(items) if items[0].is_object() => {
            Vec::from_iter(items.iter().map(plain)).join(&format!("\n{:18}", ""))
        }
        other => other.to_string(),
    }
}

/// A damaged shard is left out, as the verdict names it.
fn write_records(shards: &[PathBuf], path: &Path, games: &Games<impl GameList>) -> Result<()> {
    let mut file = RecordFile::open(path)?;
    for shard in shards.iter().filter_map(|shard| Shard::read(shard).ok()) {
        file.add(&games.run(&shard.rules()?, AsRecords, &shard)?)?;
    }
    output::note_repeats(&file);
    Ok(())
}

struct AsRecords;

impl Task<&Shard> for AsRecords {
    type Output = Vec<Record<Search>>;

    fn run_on<G: Game>(self, game: &G, shard: &Shard) -> Result<Vec<Record<Search>>> {
        shard
            .games
            .iter()
            .map(|played| played.record(game, &format!("iteration {}", played.iteration)))
            .collect()
    }
}
