//! Several runs on the same charts.

use std::collections::{BTreeMap, BTreeSet};

use nutcracker_engine::{Catalog, Result};
use nutcracker_store::Config;
use nutcracker_store::config::Overrides;
use nutcracker_store::run_folder::RunFolder;
use serde_json::Value;

use super::chart::{self, Axis, Line};
use super::html::{grid, paragraphs};
use super::table::Table;
use crate::train::Metrics;
use crate::train::rating::RATING_KEYS;

/// One run's history. Curves of the same name share a colour.
pub struct Curve {
    name: String,
    history: Vec<Metrics>,
}

impl Curve {
    pub fn read(name: &str, folder: &RunFolder) -> Result<Curve> {
        Ok(Curve {
            name: name.to_owned(),
            history: Metrics::read(&folder.metrics())?,
        })
    }

    /// Without the iterations after this one.
    pub fn up_to(mut self, iteration: u64) -> Curve {
        self.history.retain(|line| line.iteration <= iteration);
        self
    }

    pub fn last(&self) -> Metrics {
        self.history.last().cloned().unwrap_or_default()
    }
}

/// The chart of the runs' ratings.
pub fn rating(curves: &[Curve], axis: Axis) -> String {
    let lines: Vec<Line> = curves
        .iter()
        .map(|curve| axis.rating_line(&curve.name, &curve.history, |metrics| metrics.elo))
        .collect();
    chart::render("Elo above the baseline", axis, &lines)
}

/// That chart, and those of the losses, the speed and the length of games.
pub fn charts(curves: &[Curve], axis: Axis) -> String {
    let chart_of = |title: &str, figure: fn(&Metrics) -> f64| {
        let lines: Vec<Line> = curves
            .iter()
            .map(|curve| axis.line(&curve.name, &curve.history, |metrics| Some(figure(metrics))))
            .collect();
        chart::render(title, axis, &lines)
    };
    [
        rating(curves, axis),
        chart_of("Policy loss", |metrics| metrics.policy_loss),
        chart_of("Value loss", |metrics| metrics.value_loss),
        chart_of("Simulations a second", |metrics| metrics.sims_per_second),
        chart_of("Turns in a game", |metrics| metrics.game_length),
    ]
    .concat()
}

/// The body of a page: the runs' totals, the settings in which they differ, and their charts.
pub fn body(folders: &[RunFolder], catalog: &Catalog, axis: Axis) -> Result<String> {
    let mut curves = Vec::new();
    let mut settings = Vec::new();
    for folder in folders {
        curves.push(Curve::read(&folder.0.display().to_string(), folder)?);
        settings.push(settings_of(folder, catalog));
    }

    let mut table = totals(&curves);
    let mut has_one_elo_scale = true;
    for key in differing_keys(&settings) {
        let value_in = |settings: &Option<Settings>| Some(settings.as_ref()?.get(key)?.to_string());
        table.add_labelled(
            key,
            settings.iter().map(|own| value_in(own).unwrap_or_default()),
        );
        if key.starts_with("rules.") || RATING_KEYS.contains(&key) {
            has_one_elo_scale = false;
        }
    }
    let remark = if has_one_elo_scale {
        "Runs also differ by their seeds. To judge a setting, use nutcracker compare."
    } else {
        "These runs differ in their rules or in how they are rated, so their Elo is not on one \
         scale."
    };
    Ok([
        paragraphs(&[remark.to_owned()]),
        table.to_html(),
        grid(&charts(&curves, axis)),
    ]
    .concat())
}

/// A table with a column for each run.
fn totals(curves: &[Curve]) -> Table {
    let mut table = Table::with_columns(curves.iter().map(|curve| curve.name.clone()));
    let mut row = |label: &str, cell: fn(Metrics) -> String| {
        table.add_labelled(label, curves.iter().map(|curve| cell(curve.last())));
    };
    row("iterations", |last| last.iteration.to_string());
    row("games", |last| last.games.to_string());
    row("minutes", |last| format!("{:.1}", last.seconds / 60.0));
    row("last rated iteration", |last| match last.rated_iteration {
        Some(iteration) => iteration.to_string(),
        None => "none".to_owned(),
    });
    row("its Elo", |last| match last.elo {
        Some(elo) => format!("{elo:+.0}"),
        None => String::new(),
    });
    row("progress", |last| match last.rated_iteration {
        Some(_) => last.rating_summary.progress.verdict.words().to_owned(),
        None => String::new(),
    });
    table
}

/// A run's settings, by their dotted keys.
type Settings = BTreeMap<String, Value>;

/// `None` for a run of another program's game, or without its configuration. It still has charts.
fn settings_of(folder: &RunFolder, catalog: &Catalog) -> Option<Settings> {
    let overrides = Overrides::read(&folder.config()).ok()?;
    let config = Config::resolve(catalog, &[overrides]).ok()?;
    Some(config.flat())
}

/// The keys that do not have the same value in all runs whose settings are known.
fn differing_keys(settings: &[Option<Settings>]) -> BTreeSet<&str> {
    let known: Vec<&Settings> = settings.iter().flatten().collect();
    let mut keys = BTreeSet::new();
    for (key, value) in known.iter().copied().flatten() {
        if known.iter().any(|other| other.get(key) != Some(value)) {
            keys.insert(key.as_str());
        }
    }
    keys
}
