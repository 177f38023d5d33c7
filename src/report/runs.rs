//! Several runs on the same charts.

use std::collections::BTreeSet;

use nutcracker_engine::{Catalog, Result};
use nutcracker_store::Config;
use nutcracker_store::config::Overrides;
use nutcracker_store::run_folder::RunFolder;
use serde_json::Value;

use super::chart::{Axis, Chart};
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

    pub fn up_to(mut self, iteration: u64) -> Curve {
        self.history.retain(|line| line.iteration <= iteration);
        self
    }

    pub fn last(&self) -> Metrics {
        self.history.last().cloned().unwrap_or_default()
    }
}

fn chart(curves: &[Curve], axis: Axis, title: &str, figure: fn(&Metrics) -> Option<f64>) -> String {
    let lines = curves
        .iter()
        .map(|curve| (curve.name.clone(), axis.points(&curve.history, figure)))
        .collect();
    Chart {
        lines,
        ..Chart::default()
    }
    .render(title, axis)
}

pub fn rating(curves: &[Curve], axis: Axis) -> String {
    let fresh = |metrics: &Metrics| {
        metrics
            .elo
            .filter(|_| metrics.rated_iteration == Some(metrics.iteration))
    };
    chart(curves, axis, "Elo above the baseline", fresh)
}

pub fn charts(curves: &[Curve], axis: Axis) -> String {
    [
        rating(curves, axis),
        chart(curves, axis, "Policy loss", |metrics| {
            Some(metrics.policy_loss)
        }),
        chart(curves, axis, "Value loss", |metrics| {
            Some(metrics.value_loss)
        }),
        chart(curves, axis, "Simulations a second", |metrics| {
            Some(metrics.sims_per_second)
        }),
        chart(curves, axis, "Turns in a game", |metrics| {
            Some(metrics.game_length)
        }),
    ]
    .concat()
}

/// The body of a page: the runs' totals, the settings in which they differ, and their charts.
pub fn body(folders: &[RunFolder], catalog: &Catalog, axis: Axis) -> Result<String> {
    let read = |folder: &RunFolder| Curve::read(&folder.0.display().to_string(), folder);
    let curves = folders.iter().map(read).collect::<Result<Vec<_>>>()?;
    let mut table = Table::new(
        [""].into_iter()
            .chain(curves.iter().map(|curve| curve.name.as_str())),
    );
    let mut total = |name: &str, figure: fn(Metrics) -> String| {
        table.add(
            [name.to_owned()]
                .into_iter()
                .chain(curves.iter().map(|curve| figure(curve.last()))),
        );
    };
    total("iterations", |last| last.iteration.to_string());
    total("games", |last| last.games.to_string());
    total("minutes", |last| format!("{:.1}", last.seconds / 60.0));
    total("last rated iteration", |last| {
        last.rated_iteration
            .map_or("none".to_owned(), |rated| rated.to_string())
    });
    total("its Elo", |last| {
        last.elo.map_or(String::new(), |elo| format!("{elo:+.0}"))
    });
    total("progress", |last| {
        last.rated_iteration
            .map_or("", |_| last.rating_summary.progress.verdict.words())
            .to_owned()
    });
    // A run of another program's game, or without its configuration, still has charts.
    let config = |folder: &RunFolder| {
        Config::resolve(catalog, &[Overrides::read(&folder.config()).ok()?]).ok()
    };
    let settings: Vec<_> = folders
        .iter()
        .map(|folder| config(folder).map(|config| config.flat()))
        .collect();
    let known = || settings.iter().flatten();
    let differs =
        |key: &&String| known().any(|one| known().any(|other| one.get(*key) != other.get(*key)));
    let keys: BTreeSet<&String> = known()
        .flat_map(|flat| flat.keys())
        .filter(differs)
        .collect();
    for &key in &keys {
        let values = settings.iter().map(|flat| {
            flat.as_ref()
                .and_then(|flat| flat.get(key))
                .map_or(String::new(), Value::to_string)
        });
        table.add([key.clone()].into_iter().chain(values));
    }
    let sets_the_scale =
        |key: &&String| key.starts_with("rules.") || RATING_KEYS.contains(&key.as_str());
    let remark = match keys.iter().any(sets_the_scale) {
        true => {
            "These runs differ in their rules or in how they are rated, so their Elo is not on one scale."
        }
        false => "Runs also differ by their seeds. To judge a setting, use nutcracker compare.",
    };
    Ok([
        paragraphs(&[remark.to_owned()]),
        table.to_html(),
        grid(&charts(&curves, axis)),
    ]
    .concat())
}
