//! What a record teaches. Any tool may have written it, so each of its numbers is checked.

use nutcracker_engine::game::record::{Record, Search};
use nutcracker_engine::game::{Ending, Game, History, Outcome, list_turns, notation};
use nutcracker_engine::search::Value;
use nutcracker_engine::{Result, ensure, text};

use crate::replay::{Experience, SearchResult};

/// How far rounding may have taken a value and its chance of a draw past their limits.
const ROUNDING: f32 = 0.02;
/// The reasons of a win that the loser has conceded. The page gives `recorded` to one that came
/// without a reason.
const CONCESSIONS: [&str; 2] = [Experience::RESIGNED, "recorded"];
pub(super) const UNSEARCHED: &str = "with no turn after the opening";

/// A record that has been replayed, and whose searches fit its turns.
pub struct CheckedRecord<'a, G: Game> {
    record: &'a Record<Search>,
    history: History<G>,
    /// None at all, or one for each turn.
    searches: Vec<Option<SearchResult>>,
}

pub enum Imported {
    Game(Experience),
    /// With a few words for why.
    LeftOut(String),
}

impl<'a, G: Game> CheckedRecord<'a, G> {
    pub fn new(game: &G, record: &'a Record<Search>) -> Result<CheckedRecord<'a, G>> {
        let history = record.history(game)?;
        let written = &record.searches;
        let turns = history.turns().len();
        ensure!(
            written.is_empty() || written.len() == turns,
            "`searches` must have one entry for each turn, and has {} for {turns}",
            written.len()
        );
        let mut searches = Vec::new();
        for (search, position) in written.iter().zip(history.positions()) {
            let searched = search
                .as_ref()
                .map(|search| checked_search(game, position, search))
                .transpose();
            searches.push(
                searched.map_err(|error| {
                    error.at(format!("the search of turn {}", searches.len() + 1))
                })?,
            );
        }
        Ok(CheckedRecord {
            record,
            history,
            searches,
        })
    }

    pub fn turns(&self) -> usize {
        self.history.turns().len()
    }

    /// A turn without a search teaches itself and the result, unless it belongs to the opening.
    pub fn import(self) -> Imported {
        let Some(Ending { outcome, reason }) = self.history.ending().or_else(|| self.resignation())
        else {
            return Imported::LeftOut(self.why_undecided());
        };
        let game = self.history.game();
        let mut turns = self.history.turns();
        // A stored game is resigned by the player to move.
        if self.history.ending().is_none() && outcome == Outcome::won_by(self.history.mover()) {
            turns = &turns[..turns.len().saturating_sub(1)];
        }
        let opening_turns = self.record.opening_turns();
        let mut written = self.searches.into_iter().skip(opening_turns);
        let mut searches = Vec::new();
        for (position, &turn) in self
            .history
            .positions()
            .iter()
            .zip(turns)
            .skip(opening_turns)
        {
            searches.push(written.next().flatten().unwrap_or_else(|| {
                let value = Value::of_sign(outcome.sign_for(game.mover(position)));
                SearchResult::normalised(value, vec![(game.encode_turn(turn), 1.0)])
            }));
        }
        if searches.is_empty() {
            return Imported::LeftOut(UNSEARCHED.to_owned());
        }
        Imported::Game(Experience {
            start: self.history.start_text(),
            turns: turns.iter().map(|&turn| game.encode_turn(turn)).collect(),
            searches,
            outcome,
            reason: reason.to_owned(),
            iteration: 0,
            simulations: 0,
        })
    }

    fn resignation(&self) -> Option<Ending> {
        let is_concession = |reason: &str| {
            CONCESSIONS
                .iter()
                .any(|known| reason.eq_ignore_ascii_case(known))
        };
        let is_conceded = self
            .record
            .reason
            .as_deref()
            .is_none_or(|reason| reason.is_empty() || is_concession(reason));
        let outcome = self
            .record
            .outcome()
            .filter(|&outcome| outcome != Outcome::Draw)?;
        is_conceded.then_some(Ending {
            outcome,
            reason: Experience::RESIGNED,
        })
    }

    fn why_undecided(&self) -> String {
        match (self.record.result.as_str(), &self.record.reason) {
            ("" | "*", _) => "unfinished".to_owned(),
            (_, Some(reason)) => format!("ended by {} and not on the board", text::quoted(reason)),
            (_, None) => "drawn, but not on the board".to_owned(),
        }
    }
}

fn checked_search<G: Game>(
    game: &G,
    position: &G::Position,
    search: &Search,
) -> Result<SearchResult> {
    let Search {
        value,
        draw,
        ref policy,
    } = *search;
    ensure!(
        value.abs() <= 1.0 + ROUNDING,
        "its `value` is {value}; it must be from -1 to 1: the mover's chance of a win less that of a loss"
    );
    ensure!(
        (-ROUNDING..=1.0 + ROUNDING).contains(&draw),
        "its `draw` is {draw}; it must be a chance from 0 to 1"
    );
    ensure!(
        value.abs() + draw <= 1.0 + ROUNDING,
        "its `value` of {value} and `draw` of {draw} need chances that add up to more than 1"
    );
    let legal = list_turns(game, position);
    let names: Vec<String> = legal.iter().map(|&turn| game.format_turn(turn)).collect();
    let mut weights = Vec::new();
    for (name, &weight) in policy {
        ensure!(
            weight.is_finite() && weight >= 0.0,
            "its `policy` gives {} the weight {weight}; it must hold shares or visits, and no logits",
            text::quoted(name)
        );
        // Some tools list every turn that the game has, with a zero for those that are not legal.
        if weight > 0.0 {
            let turn = match names.iter().position(|own| own == name) {
                Some(index) => legal[index],
                None => notation::parse_turn(game, position, name)?,
            };
            weights.push((game.encode_turn(turn), weight));
        }
    }
    ensure!(!weights.is_empty(), "its `policy` gives no turn a weight");
    Ok(SearchResult::normalised(
        Value {
            score: value.clamp(-1.0, 1.0),
            draw: draw.clamp(0.0, 1.0),
        },
        weights,
    ))
}
