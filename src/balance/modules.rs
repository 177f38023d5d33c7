//! How often the modules of a game's rules are used, and what they are worth.

use nutcracker_arena::players::Kind;
use nutcracker_arena::{Pairs, Played};
use nutcracker_engine::Result;
use nutcracker_engine::game::{Game, History, ModuleUse, Rematch, Studied};
use serde::Serialize;
use serde_json::{Value, json};

use super::Study;
use super::findings::{interval, mean};

/// By how much a side's score falls without a module, with the 95% interval.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Worth {
    pub score: f64,
    pub low: f64,
    pub high: f64,
}

pub struct Figure {
    pub name: &'static str,
    pub label: &'static str,
    pub share: Option<f64>,
}

/// One that is off has no figure, and so no row.
pub struct Module {
    pub name: &'static str,
    is_on: bool,
    pub figures: Vec<Figure>,
    pub worth_label: &'static str,
    pub worth: Option<Worth>,
}

impl Module {
    pub fn to_json(&self) -> Value {
        let figures = self
            .figures
            .iter()
            .map(|figure| (figure.name, json!(figure.share)));
        if self.is_on {
            figures.chain([("worth", json!(self.worth))]).collect()
        } else {
            Value::Null
        }
    }
}

impl<G: Game> Study<'_, G> {
    pub fn modules(&self, games: &[Played<G>]) -> Result<Vec<Module>> {
        let studied = games.iter().map(|played| Studied {
            history: &played.history,
            opening_turns: played.opening_turns,
        });
        let uses = self
            .game
            .modules()
            .map_or(Vec::new(), |modules| modules.uses(&Vec::from_iter(studied)));
        uses.into_iter().map(|module| self.judge(module)).collect()
    }

    fn judge(
        &self,
        ModuleUse {
            name,
            is_on,
            shares,
            worth_label,
            without,
            rematches,
        }: ModuleUse<G>,
    ) -> Result<Module> {
        let figures = shares.into_iter().map(|share| Figure {
            name: share.name,
            label: share.label,
            share: mean(share.cases).filter(|_| is_on),
        });
        let mut entrant = self.entrant.clone();
        if let Kind::Model(model) = &mut entrant.kind {
            model.rules = without.rules();
        }
        // An outside engine is told a position as text, and one without a module may be impossible
        // by the rules.
        let has_text = |rematch: &Rematch<G>| {
            without
                .parse_position(&without.format_position(&rematch.position))
                .is_ok()
        };
        let can_play =
            is_on && (!matches!(entrant.kind, Kind::External(_)) || rematches.iter().all(has_text));
        let study = Study {
            game: &without,
            entrant: &entrant,
            ..*self
        };
        let worth = if can_play {
            study.worth(rematches)?
        } else {
            None
        };
        Ok(Module {
            name,
            is_on,
            figures: figures.collect(),
            worth_label,
            worth,
        })
    }

    fn worth(&self, rematches: Vec<Rematch<G>>) -> Result<Option<Worth>> {
        let falls = self.map(&rematches, |players, rematch, stop| {
            let start = History::from_position(self.game, rematch.position);
            let played = self.play_out(players, start, self.game.key(&rematch.position), stop)?;
            (self.advance)(false);
            Ok(played.map(|played| rematch.score - played.ending.outcome.score_for(rematch.side)))
        })?;
        let mut results = Pairs::default();
        falls
            .iter()
            .for_each(|fall| results.0[(2.0 + 2.0 * fall) as usize] += 1);
        let [score, low, high] = interval(results).map(|share| 2.0 * share - 1.0);
        Ok((!falls.is_empty()).then_some(Worth { score, low, high }))
    }
}
