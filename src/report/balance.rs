//! The findings of `balance`, as a table and in words.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::{Value, json};

use super::table::Table;
use crate::balance::FirstTurn;
use crate::balance::findings::Findings;
use crate::balance::modules::{Module, Worth};

/// One set of rules.
#[derive(Serialize)]
pub struct Variant {
    pub name: String,
    pub player: String,
    /// If the player was not trained on these rules.
    pub warning: Option<String>,
    #[serde(flatten)]
    pub findings: Findings,
    /// The best first.
    pub first_turns: Vec<FirstTurn>,
    #[serde(skip)]
    pub modules: Vec<Module>,
    /// White's result with perfect play: 1, 0 or -1.
    pub solved: Option<i32>,
    /// Why that is not known, as a sentence.
    pub unsolved: Option<String>,
}

fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

fn points(Worth { score, low, high }: Worth) -> String {
    let [score, low, high] = [score, low, high].map(|share| (100.0 * share).round() + 0.0);
    format!("{score:+} [{low:+}, {high:+}]")
}

impl Variant {
    /// With a field for each of `module_names`, whichever game it is of.
    pub fn to_json(&self, module_names: &[&str]) -> Value {
        let mut fields = json!(self);
        for &name in module_names {
            fields[name] = self.module(name).map_or(Value::Null, Module::to_json);
        }
        fields
    }

    fn module(&self, name: &str) -> Option<&Module> {
        self.modules.iter().find(|module| module.name == name)
    }

    fn white_score(&self) -> String {
        let Findings {
            white_score,
            white_low,
            white_high,
            ..
        } = self.findings;
        format!(
            "{:.1}% [{:.1}, {:.1}]",
            100.0 * white_score,
            100.0 * white_low,
            100.0 * white_high
        )
    }

    fn first_turn(&self, rank: usize) -> Option<String> {
        self.first_turns
            .get(rank)
            .map(|first| format!("{} {}", first.turn, percent(first.white_score)))
    }

    fn perfect_play(&self) -> Option<String> {
        self.solved
            .map(|sign| ["Black wins", "a draw", "White wins"][(sign + 1) as usize].to_owned())
    }

    pub fn conclusion(&self) -> String {
        let Findings {
            white_low,
            white_high,
            ..
        } = self.findings;
        let verdict = match (white_low > 0.5, white_high < 0.5) {
            (true, _) => "White has the advantage",
            (_, true) => "Black has the advantage",
            _ => "these games show no advantage for either side",
        };
        let reservation = self.warning.as_ref().map_or(String::new(), |_| {
            format!("as {} plays it untrained, ", self.player)
        });
        let truth = self
            .perfect_play()
            .map(|result| format!("With perfect play: {result}."));
        let truth = truth.or(self.unsolved.clone()).unwrap_or_default();
        format!(
            "{}: {reservation}{verdict}. White scores {}. {truth}",
            self.name,
            self.white_score()
        )
    }
}

/// A column for each variant. A row that none has a figure for is left out.
pub fn table(variants: &[Variant]) -> Table {
    let mut table = Table::new(
        [""].into_iter()
            .chain(variants.iter().map(|variant| variant.name.as_str())),
    );
    let mut row = |label: &str, cell: &dyn Fn(&Variant) -> Option<String>| {
        let cells: Vec<Option<String>> = variants.iter().map(cell).collect();
        if cells.iter().any(Option::is_some) {
            table.add(
                [label.to_owned()]
                    .into_iter()
                    .chain(cells.into_iter().map(Option::unwrap_or_default)),
            );
        }
    };
    row("with perfect play", &Variant::perfect_play);
    row("player", &|variant| Some(variant.player.clone()));
    row("distinct games", &|Variant { findings, .. }| {
        Some(format!("{} of {}", findings.distinct_games, findings.games))
    });
    row("White's score [95%]", &|variant| {
        Some(variant.white_score())
    });
    row("White wins", &|variant| {
        Some(percent(variant.findings.white_share))
    });
    row("Black wins", &|variant| {
        Some(percent(variant.findings.black_share))
    });
    row("draws", &|variant| {
        Some(percent(variant.findings.draw_share))
    });
    let causes: BTreeSet<&str> = variants
        .iter()
        .flat_map(|variant| variant.findings.draws_by.keys().copied())
        .collect();
    for cause in causes {
        row(&format!("draws by: {cause}"), &|variant| {
            Some(percent(
                *variant.findings.draws_by.get(cause).unwrap_or(&0.0),
            ))
        });
    }
    row(
        "median turns [10%, 90%]",
        &|Variant { findings, .. }| {
            Some(format!(
                "{} [{}, {}]",
                findings.median_turns, findings.short_turns, findings.long_turns
            ))
        },
    );
    for (rank, label) in ["best first turn", "second", "third"]
        .into_iter()
        .enumerate()
    {
        row(label, &|variant| variant.first_turn(rank));
    }
    row("worst", &|variant| {
        variant.first_turn(variant.first_turns.len().checked_sub(1)?)
    });
    row("score of the first to lose 3 pieces", &|variant| {
        variant.findings.comeback_score.map(percent)
    });
    let mut seen = BTreeSet::new();
    for module in variants
        .iter()
        .flat_map(|variant| &variant.modules)
        .filter(|module| seen.insert(module.name))
    {
        for (index, figure) in module.figures.iter().enumerate() {
            row(figure.label, &|variant| {
                variant.module(module.name)?.figures[index]
                    .share
                    .map(percent)
            });
        }
        row(module.worth_label, &|variant| {
            variant.module(module.name)?.worth.map(points)
        });
    }
    table
}
