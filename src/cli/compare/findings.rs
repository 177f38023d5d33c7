//! Presents a finished comparison: as a page, and as text or JSON.

use nutcracker_arena::Estimate;
use nutcracker_cli::output::say;
use nutcracker_engine::Result;
use nutcracker_engine::network::Progress;
use nutcracker_store::text;
use serde_json::{Value, json};

use super::{Args, Comparison};
use crate::compare::Folder;
use crate::compare::statistics::Contrast;
use crate::report::runs::{self, Curve};
use crate::report::table::Table;
use crate::report::{self, Axis};
use crate::train::rating::Verdict;

pub struct Findings {
    pub folder: Folder,
    /// How far each run had come at its budget.
    pub training: Vec<Progress>,
    /// One for each arm. `None` if a run finished no iteration, so that no game was played.
    pub contrasts: Option<Vec<Contrast>>,
}

/// One arm's line of the result.
struct ArmResult<'a> {
    name: &'a str,
    /// Empty if no game was played.
    contrast: Contrast,
    /// The mean over its runs.
    games_trained: u64,
    /// The folders of its runs, and of those among them that were getting worse.
    folders: Vec<String>,
    declining: Vec<String>,
}

impl Findings {
    pub fn present(&self, args: &Args, comparison: &Comparison) -> Result<()> {
        let curves = self.curves(comparison)?;
        let arms = self.arm_results(comparison, &curves);
        let table = self.table(&arms);
        let conclusions = self.conclusions(&arms, comparison);

        let charts = runs::rating(&curves, Axis::Time) + &runs::charts(&curves, Axis::Games);
        let body = [
            report::paragraphs(&conclusions),
            table.to_html(),
            report::paragraphs(&[self.method(args, comparison)]),
            report::grid(&charts),
        ];
        let page = self.folder.page();
        let title = "Which setting is better?";
        report::write_page(report::COMPARISON_PAGE, &page, title, &body.concat())?;

        if args.json {
            let arms: Vec<Value> = arms.iter().map(ArmResult::to_json).collect();
            say(json!({
                "is_finished": true,
                "arms": arms,
                "conclusions": conclusions,
                "report": page.display().to_string(),
            }));
        } else {
            let conclusions = conclusions.join("\n");
            let page = text::printable(page.display());
            say(format!(
                "{table}\n{conclusions}\nThe learning curves are in {page}."
            ));
        }
        Ok(())
    }

    /// Each run's learning curve, up to its budget.
    fn curves(&self, comparison: &Comparison) -> Result<Vec<Curve>> {
        let mut curves = Vec::new();
        for (run, training) in self.training.iter().enumerate() {
            let arm = &comparison.arms[run % comparison.arms.len()];
            let curve = Curve::read(&arm.name, &self.folder.run(run))?;
            curves.push(curve.up_to(training.iteration));
        }
        Ok(curves)
    }

    fn arm_results<'a>(&self, comparison: &'a Comparison, curves: &[Curve]) -> Vec<ArmResult<'a>> {
        let mut results = Vec::new();
        for (index, arm) in comparison.arms.iter().enumerate() {
            let mut games = 0;
            let mut folders = Vec::new();
            let mut declining = Vec::new();
            for run in (index..self.training.len()).step_by(comparison.arms.len()) {
                let folder = self.folder.run(run).0.display().to_string();
                if curves[run].last().rating_summary.progress.verdict == Verdict::Declining {
                    declining.push(folder.clone());
                }
                folders.push(folder);
                games += self.training[run].games;
            }
            let contrast = match &self.contrasts {
                Some(contrasts) => contrasts[index].clone(),
                None => Contrast::default(),
            };
            let games_trained = games / folders.len() as u64;
            results.push(ArmResult {
                name: &arm.name,
                contrast,
                games_trained,
                folders,
                declining,
            });
        }
        results
    }

    fn table(&self, arms: &[ArmResult]) -> Table {
        let mut table = Table::new(["setting", "Elo [95%]", "its runs", "games trained"]);
        for (index, arm) in arms.iter().enumerate() {
            let difference = arm.contrast.difference;
            let elo = if self.contrasts.is_none() {
                "-".to_owned()
            } else if index == 0 {
                "0".to_owned()
            } else if difference.low.is_none() {
                // One seed gives no interval.
                signed(difference.elo.unwrap_or(0.0))
            } else {
                difference.to_string()
            };
            let runs: Vec<String> = arm.contrast.runs.iter().map(|&elo| signed(elo)).collect();
            table.add([
                arm.name.to_owned(),
                elo,
                runs.join(" "),
                arm.games_trained.to_string(),
            ]);
        }
        table
    }

    fn conclusions(&self, arms: &[ArmResult], comparison: &Comparison) -> Vec<String> {
        let mut conclusions = Vec::new();
        for (index, arm) in arms.iter().enumerate() {
            let name = arm.name;
            if index > 0 && self.contrasts.is_some() {
                conclusions.push(arm.contrast.conclusion(name, arms[0].name));
            }
            for folder in &arm.declining {
                conclusions.push(format!(
                    "A run of {name} was getting worse when last rated: {folder}."
                ));
            }
        }
        if self.contrasts.is_none() {
            conclusions.push(format!(
                "Nothing can be concluded, as some runs finished no iteration with {}. \
                 The same command with more minutes goes on from here.",
                comparison.budget
            ));
        }
        conclusions
    }

    /// The page's paragraph on how the result was measured.
    fn method(&self, args: &Args, comparison: &Comparison) -> String {
        let config = &comparison.arms[0].config;
        let from = match &args.init {
            Some(init) => format!(", from {init}"),
            None => String::new(),
        };
        let games = match self.contrasts {
            Some(_) => args.games_per_meeting(self.training.len()),
            None => 0,
        };
        format!(
            "Rules: {}. Each setting was trained {} times with {}{from}. Every two runs played \
             {games} games at {} a turn. The intervals include the spread between seeds.",
            config.catalog.label(&config.rules),
            args.seeds,
            comparison.budget,
            args.limit().describe(),
        )
    }
}

impl ArmResult<'_> {
    fn to_json(&self) -> Value {
        let contrast = &self.contrast;
        let Estimate { elo, low, high } = contrast.difference;
        let seeds_needed = if contrast.is_significant {
            None
        } else {
            contrast.seeds_needed
        };
        json!({
            "name": self.name,
            "elo": elo,
            "elo_low": low,
            "elo_high": high,
            "runs": self.folders,
            "run_elos": contrast.runs,
            "is_significant": contrast.is_significant,
            "games_trained": self.games_trained,
            "seeds_needed": seeds_needed,
        })
    }
}

/// A whole number with its sign. Adding zero turns -0 into +0.
fn signed(elo: f64) -> String {
    format!("{:+}", elo.round() + 0.0)
}
