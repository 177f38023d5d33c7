//! The page of one run.

use std::collections::{BTreeMap, BTreeSet};

use nutcracker_engine::game::{Game, list_turns};
use nutcracker_engine::{Catalog, GameList, Games, Result, Task, limits};
use nutcracker_store::config::Overrides;
use nutcracker_store::run_folder::RunFolder;
use nutcracker_store::text;

use super::chart::{Axis, Chart, Points};
use super::html::{escape, paragraphs};
use crate::train::Metrics;

/// The iterations that the heat map and the table of workers sum over.
const RECENT: usize = 10;

fn charts(history: &[Metrics], axis: Axis) -> String {
    let line = |name: &str, figure: &dyn Fn(&Metrics) -> f64| {
        (
            name.to_owned(),
            axis.points(history, |metrics| Some(figure(metrics))),
        )
    };
    let chart = |title: &str, lines: Vec<(String, Points)>| {
        Chart {
            lines,
            ..Chart::default()
        }
        .render(title, axis)
    };
    let rated = |figure: fn(&Metrics) -> Option<f64>| {
        axis.points(history, |metrics| {
            figure(metrics).filter(|_| metrics.rated_iteration == Some(metrics.iteration))
        })
    };
    let rating = Chart {
        lines: vec![(
            "Elo above the baseline, with its 95% interval".to_owned(),
            rated(|metrics| metrics.elo),
        )],
        band: [
            rated(|metrics| metrics.elo_low),
            rated(|metrics| metrics.elo_high),
        ],
    };
    let mut leads = vec![
        (
            "over itself at half of its games".to_owned(),
            rated(|metrics| metrics.rating_summary.progress.gain.elo),
        ),
        (
            "over its parent".to_owned(),
            rated(|metrics| metrics.rating_summary.against_parent?.elo),
        ),
        (
            "over the shipped model".to_owned(),
            rated(|metrics| metrics.rating_summary.against_shipped?.elo),
        ),
    ];
    leads.retain(|(_, points)| !points.is_empty());
    let mut losses = vec![
        line("policy", &|metrics| metrics.policy_loss),
        line("value", &|metrics| metrics.value_loss),
    ];
    let held_out = [
        (
            "policy, held out".to_owned(),
            axis.points(history, |metrics| metrics.held_out_policy_loss),
        ),
        (
            "value, held out".to_owned(),
            axis.points(history, |metrics| metrics.held_out_value_loss),
        ),
    ];
    losses.extend(
        held_out
            .into_iter()
            .filter(|(_, points)| !points.is_empty()),
    );
    let colour = |name: &str, games: fn(&Metrics) -> u64| {
        line(name, &|metrics| {
            100.0 * games(metrics) as f64
                / (metrics.white_wins as f64 + metrics.draws as f64 + metrics.black_wins as f64)
        })
    };
    let ending = |reason: &String| {
        line(reason, &|metrics| {
            100.0 * *metrics.endings.get(reason).unwrap_or(&0) as f64
                / metrics
                    .endings
                    .values()
                    .map(|&games| games as f64)
                    .sum::<f64>()
        })
    };
    let reasons: BTreeSet<&String> = history
        .iter()
        .flat_map(|metrics| metrics.endings.keys())
        .collect();
    [
        rating.render("Rating", axis),
        if leads.is_empty() {
            String::new()
        } else {
            chart("Lead in Elo", leads)
        },
        chart("Losses", losses),
        chart(
            "Throughput",
            vec![line("simulations a second", &|metrics| {
                metrics.sims_per_second
            })],
        ),
        chart(
            "Game length",
            vec![line("turns, in games from the start", &|metrics| {
                metrics.game_length
            })],
        ),
        chart("Endings, %", reasons.into_iter().map(ending).collect()),
        chart(
            "Results by colour, %",
            vec![
                colour("White wins", |line| line.white_wins),
                colour("draws", |line| line.draws),
                colour("Black wins", |line| line.black_wins),
            ],
        ),
    ]
    .concat()
}

/// What a run's page shows of its game.
pub struct Subject {
    label: String,
    openings: Option<FirstPlacements>,
}

struct FirstPlacements {
    column_labels: Vec<char>,
    cells: usize,
    /// Each first turn, with the cell that it fills.
    turns: Vec<(String, usize)>,
}

impl Subject {
    pub fn of<G: Game>(game: &G) -> Subject {
        Subject {
            label: Catalog::of(game).label(&game.rules()),
            openings: FirstPlacements::of(game),
        }
    }

    /// By the run's `config.toml`, whose game may be another program's.
    pub fn of_run(folder: &RunFolder, games: &Games<impl GameList>) -> Subject {
        let rules = Overrides::read(&folder.config())
            .and_then(|overrides| Overrides::rules(games, &[overrides]));
        let subject = rules.and_then(|rules| games.run(&rules, Describe, ()));
        subject.unwrap_or_else(|_| Subject {
            label: "its own".to_owned(),
            openings: None,
        })
    }
}

struct Describe;

impl Task<()> for Describe {
    type Output = Subject;

    fn run_on<G: Game>(self, game: &G, (): ()) -> Result<Subject> {
        Ok(Subject::of(game))
    }
}

impl FirstPlacements {
    fn of<G: Game>(game: &G) -> Option<FirstPlacements> {
        let start = game.start();
        let empty = game.letters(&start)?;
        let placement = |turn| {
            let cell = game
                .letters(&game.play(&start, turn))?
                .iter()
                .zip(&empty)
                .position(|(after, before)| after != before)?;
            Some((game.format_turn(turn), cell))
        };
        Some(FirstPlacements {
            column_labels: (0..game.board().columns)
                .map(|column| game.column_label(column))
                .collect(),
            cells: empty.len(),
            turns: list_turns(game, &start)
                .into_iter()
                .map(placement)
                .collect::<Option<_>>()?,
        })
    }
}

fn heat_map(
    FirstPlacements {
        column_labels,
        cells,
        turns,
    }: &FirstPlacements,
    recent: &[Metrics],
) -> String {
    let mut counts = vec![0.0; *cells];
    for (turn, cell) in turns {
        counts[*cell] += recent
            .iter()
            .filter_map(|metrics| metrics.first_turns.get(turn))
            .sum::<u64>() as f64;
    }
    let total = counts.iter().sum::<f64>();
    let most = counts.iter().copied().fold(1.0, f64::max);
    let mut table = String::new();
    for (row, counts) in counts.chunks(column_labels.len()).enumerate().rev() {
        let cell = |count: &f64| {
            format!(
                "<td style='background:rgba(47,127,193,{:.2})'>{:.0}</td>",
                0.7 * count / most,
                100.0 * count / total.max(1.0)
            )
        };
        table += &format!(
            "<tr><th>{}</th>{}</tr>",
            row + 1,
            counts.iter().map(cell).collect::<String>()
        );
    }
    let columns: String = column_labels
        .iter()
        .map(|label| format!("<th>{}</th>", escape(&label.to_string())))
        .collect();
    format!(
        "<figure><h2>First placements, %</h2><table>{table}<tr><th></th>{columns}</tr></table>\
         <figcaption>The search's choice in {total} recent games</figcaption></figure>"
    )
}

fn workers(history: &[Metrics], recent: &[Metrics]) -> String {
    let mut workers = BTreeMap::<&str, [f64; 3]>::new();
    let mut dropped = BTreeMap::<&str, f64>::new();
    for (name, worker) in recent.iter().flat_map(|metrics| &metrics.workers) {
        let [games, seconds, staleness] = workers.entry(name).or_default();
        let sent = worker.games as f64;
        *games += sent;
        *seconds += sent / worker.games_per_second.max(1e-9);
        *staleness += sent * worker.staleness;
    }
    for (reason, &batches) in history.iter().flat_map(|metrics| &metrics.dropped) {
        *dropped.entry(reason).or_default() += batches as f64;
    }
    if workers.is_empty() && dropped.is_empty() {
        return String::new();
    }
    let row = |(name, [games, seconds, staleness]): (&str, [f64; 3])| {
        format!(
            "<tr><td>{}</td><td>{:.0}</td><td>{:.1}</td></tr>",
            escape(name),
            games / seconds.max(1e-9),
            staleness / games.max(1.0)
        )
    };
    let dropped: Vec<String> = dropped
        .iter()
        .map(|(reason, batches)| format!("{batches} {}", escape(reason)))
        .collect();
    format!(
        "<figure><h2>Workers</h2><table><tr><th>worker</th><th>games a second</th><th>iterations stale</th></tr>{}</table>\
         <figcaption>Dropped batches: {}</figcaption></figure>",
        workers.into_iter().map(row).collect::<String>(),
        if dropped.is_empty() {
            "none".to_owned()
        } else {
            dropped.join(", ")
        }
    )
}

pub fn body(folder: &RunFolder, subject: &Subject, history: &[Metrics], axis: Axis) -> String {
    let config = text::read(&folder.config(), limits::CONFIG_FILE_BYTES).unwrap_or_default();
    let recent = &history[history.len().saturating_sub(RECENT)..];
    let last = history.last().cloned().unwrap_or_default();
    format!(
        "{}<p>Rules: {}. {}, {} games and {} positions in {:.1} minutes. The best checkpoint is that of iteration {}.</p>\n\
         <main>{}{}{}</main>\n<details><summary>Configuration</summary><pre>{}</pre></details>",
        paragraphs(&[last.progress_sentences().join(" ")]),
        escape(&subject.label),
        text::count(last.iteration, "iteration"),
        last.games,
        last.positions,
        last.seconds / 60.0,
        last.best_iteration,
        charts(history, axis),
        subject
            .openings
            .as_ref()
            .map(|openings| heat_map(openings, recent))
            .unwrap_or_default(),
        workers(history, recent),
        escape(&config),
    )
}
