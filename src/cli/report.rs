//! The command `report`.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use nutcracker_cli::output::say;
use nutcracker_engine::{GameList, Games, Result, ensure};
use nutcracker_store::run_folder::RunFolder;
use nutcracker_store::{files, text};

use crate::report::{self, Axis, Subject};

/// Write a run's report.html anew, or draw several runs on the same charts.
#[derive(clap::Args)]
pub struct Args {
    /// Run folders
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    /// The page to write; needed for several runs [default: report.html in the run's folder]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The horizontal axis of the charts
    #[arg(
        long,
        value_name = "AXIS",
        default_value = "time",
        ignore_case = true,
        value_parser = axis()
    )]
    by: Axis,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

fn axis() -> impl TypedValueParser<Value = Axis> {
    PossibleValuesParser::new(["time", "games"]).map(|name| {
        if name.eq_ignore_ascii_case("time") {
            Axis::Time
        } else {
            Axis::Games
        }
    })
}

impl Args {
    pub fn run(self, games: &Games<impl GameList>) -> Result<()> {
        let folders = self
            .runs
            .iter()
            .map(|run| RunFolder::existing(run))
            .collect::<Result<Vec<_>>>()?;
        ensure!(
            folders.len() == 1 || self.out.is_some(),
            "several runs need a page of their own; give --out FILE"
        );
        let path = self.out.unwrap_or_else(|| folders[0].report());
        let is_own_page =
            folders.len() == 1 && files::resolve(&path) == files::resolve(&folders[0].report());
        if !is_own_page {
            RunFolder::expect_unclaimed(&path)?;
        }
        match &folders[..] {
            [folder] => report::write(folder, &Subject::of_run(folder, games), &path, self.by)?,
            folders => {
                let body = report::runs::body(folders, games, self.by)?;
                report::write_page(report::TRAINING_PAGE, &path, "Runs side by side", &body)?;
            }
        }
        let path = path.display().to_string();
        if self.json {
            say(serde_json::json!({ "report": path }));
        } else {
            say(text::printable(path));
        }
        Ok(())
    }
}
