//! The findings of `balance`, as a table and in words.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::{Value, json};

use super::table::Table;
use crate::balance::FirstTurn;
use crate::balance::findings::Findings;
use crate::balance::modules::{Module, Worth};

/// What was found for one set of rules.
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

/// In points of 100. Adding 0 turns -0 into 0.
fn points(Worth { score, low, high }: Worth) -> String {
    let [score, low, high] = [score, low, high].map(|share| (100.0 * share).round() + 0.0);
    format!("{score:+} [{low:+}, {high:+}]")
}

impl Variant {
    /// With a field for each of `module_names`, which is null if its game has no such module.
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
        let score = 100.0 * self.findings.white_score;
        let low = 100.0 * self.findings.white_low;
        let high = 100.0 * self.findings.white_high;
        format!("{score:.1}% [{low:.1}, {high:.1}]")
    }

    fn first_turn(&self, rank: usize) -> Option<String> {
        self.first_turns
            .get(rank)
            .map(|first| format!("{} {}", first.turn, percent(first.white_score)))
    }

    fn perfect_play(&self) -> Option<String> {
        let result = match self.solved? {
            1 => "White wins",
            0 => "a draw",
            _ => "Black wins",
        };
        Some(result.to_owned())
    }

    pub fn conclusion(&self) -> String {
        let verdict = if self.findings.white_low > 0.5 {
            "White has the advantage"
        } else if self.findings.white_high < 0.5 {
            "Black has the advantage"
        } else {
            "these games show no advantage for either side"
        };
        let reservation = match self.warning {
            Some(_) => format!("as {} plays it untrained, ", self.player),
            None => String::new(),
        };
        let truth = match self.perfect_play() {
            Some(result) => format!("With perfect play: {result}."),
            None => self.unsolved.clone().unwrap_or_default(),
        };
        format!(
            "{}: {reservation}{verdict}. White scores {}. {truth}",
            self.name,
            self.white_score()
        )
    }
}

/// A table with a column for each variant.
pub fn table(variants: &[Variant]) -> Table {
    let table = Table::with_columns(variants.iter().map(|variant| variant.name.clone()));
    let mut rows = Rows { table, variants };
    rows.add("with perfect play", Variant::perfect_play);
    rows.add("player", |variant| Some(variant.player.clone()));
    rows.add_results();
    rows.add_first_turns();
    rows.add("score of the first to lose 3 pieces", |variant| {
        variant.findings.comeback_score.map(percent)
    });
    rows.add_modules();
    rows.table
}

struct Rows<'a> {
    table: Table,
    variants: &'a [Variant],
}

impl Rows<'_> {
    /// A row for which no variant has a cell is left out.
    fn add(&mut self, label: &str, cell: impl Fn(&Variant) -> Option<String>) {
        let cells: Vec<Option<String>> = self.variants.iter().map(cell).collect();
        if cells.iter().any(Option::is_some) {
            let cells = cells.into_iter().map(Option::unwrap_or_default);
            self.table.add_labelled(label, cells);
        }
    }

    fn add_share(&mut self, label: &str, share: impl Fn(&Findings) -> f64) {
        self.add(label, |variant| Some(percent(share(&variant.findings))));
    }

    fn add_results(&mut self) {
        self.add("distinct games", |Variant { findings, .. }| {
            Some(format!("{} of {}", findings.distinct_games, findings.games))
        });
        self.add("White's score [95%]", |variant| Some(variant.white_score()));
        self.add_share("White wins", |findings| findings.white_share);
        self.add_share("Black wins", |findings| findings.black_share);
        self.add_share("draws", |findings| findings.draw_share);

        let mut reasons: BTreeSet<&str> = BTreeSet::new();
        for variant in self.variants {
            reasons.extend(variant.findings.draws_by.keys());
        }
        for reason in reasons {
            self.add_share(&format!("draws by: {reason}"), |findings| {
                findings.draws_by.get(reason).copied().unwrap_or(0.0)
            });
        }
        self.add("median turns [10%, 90%]", |Variant { findings, .. }| {
            let (short, long) = (findings.short_turns, findings.long_turns);
            Some(format!("{} [{short}, {long}]", findings.median_turns))
        });
    }

    fn add_first_turns(&mut self) {
        self.add("best first turn", |variant| variant.first_turn(0));
        self.add("second", |variant| variant.first_turn(1));
        self.add("third", |variant| variant.first_turn(2));
        self.add("worst", |variant| {
            variant.first_turn(variant.first_turns.len().checked_sub(1)?)
        });
    }

    fn add_modules(&mut self) {
        let mut seen = BTreeSet::new();
        for module in self.variants.iter().flat_map(|variant| &variant.modules) {
            if !seen.insert(module.name) {
                continue;
            }
            for (index, figure) in module.figures.iter().enumerate() {
                self.add(figure.label, |variant| {
                    let share = variant.module(module.name)?.figures[index].share?;
                    Some(percent(share))
                });
            }
            self.add(module.worth_label, |variant| {
                variant.module(module.name)?.worth.map(points)
            });
        }
    }
}
