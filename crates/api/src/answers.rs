//! Games and analyses as JSON.

use nutcracker_engine::Catalog;
use nutcracker_engine::game::record::Record;
use nutcracker_engine::game::{Ending, Game, History};
use nutcracker_engine::players::{Analysis, Candidate, Proven};
use serde_json::{Value, json};

/// A number in JSON with the digits that an `f32` has.
pub fn short(number: f32) -> Value {
    number
        .to_string()
        .parse::<f64>()
        .map_or(Value::Null, |number| (number + 0.0).into())
}

pub fn names<G: Game>(game: &G, turns: &[G::Turn]) -> Vec<String> {
    turns.iter().map(|&turn| game.format_turn(turn)).collect()
}

pub fn preset<G: Game>(game: &G) -> Value {
    let catalog = Catalog::of(game);
    let rules = game.rules();
    json!({ "name": catalog.label(&rules), "rules": catalog.to_record(&rules), "settings": rules })
}

pub fn state<G: Game>(history: &History<G>) -> Value {
    let game = history.game();
    let position = history.position();
    let reserve = |(in_hand, lost)| json!({ "inHand": in_hand, "lost": lost });
    json!({
        "rules": Catalog::of(game).to_record(&game.rules()),
        "settings": game.rules(),
        "start": history.start_text(),
        "firstMover": game.mover(&history.positions()[0]) as usize,
        "turns": names(game, history.turns()),
        "position": game.format_position(position),
        "positions": history.positions().iter().map(|position| game.format_position(position)).collect::<Value>(),
        "cells": game.letters(position),
        "mover": history.mover() as usize,
        "reserves": game.page().map(|page| page.reserves(position).map(reserve)),
        "legal": names(game, &history.legal_turns()),
        "ending": history.ending().map(|ending| json!({ "result": ending.outcome, "reason": ending.reason })),
        "record": Record::new(history, [""; 2], history.ending()),
    })
}

/// The state of a record's game, with what the record says beyond its turns: who played, and who
/// gave up.
pub fn loaded<G: Game>(history: &History<G>, record: &Record) -> Value {
    let Record {
        white,
        black,
        result,
        reason,
        ..
    } = record;
    let mut fields = state(history);
    let has_names = !white.is_empty() || !black.is_empty();
    let is_conceded = history.ending().is_none() && record.outcome().is_some();
    let opening_turns = record.opening_turns();
    if has_names || is_conceded || opening_turns > 0 {
        fields["saved"] = json!({ "white": white, "black": black, "result": result, "reason": reason, "openingTurns": opening_turns });
    }
    fields
}

/// The fields of `analyze --json`.
pub fn analysis<G: Game>(history: &History<G>, analysis: &Analysis<G::Turn>) -> Value {
    let game = history.game();
    let candidate = |candidate: &Candidate<G::Turn>| {
        let prior = candidate.prior.map(short);
        let value = candidate.value.map(short);
        let mut fields = json!({
            "turn": game.format_turn(candidate.turn), "prior": prior, "visits": candidate.visits, "value": value,
            "proven": candidate.proven.map(Proven::sign), "proven_turns": candidate.proven.and_then(Proven::turns),
        });
        if !candidate.variation.is_empty() {
            fields["pv"] = names(game, &candidate.variation).into();
        }
        fields
    };
    let [win, draw, loss] = [0, 1, 2].map(|result| {
        analysis
            .known_chances()
            .map(|chances| short(chances[result]))
    });
    json!({
        "position": game.format_position(history.position()), "best": game.format_turn(analysis.best),
        "value": analysis.known_value().map(short), "win": win, "draw": draw, "loss": loss,
        "proven": analysis.proven.map(Proven::sign), "proven_turns": analysis.proven.and_then(Proven::turns),
        "simulations": analysis.simulations, "depth": analysis.depth, "pv": names(game, &analysis.variation),
        "turns": analysis.candidates.iter().map(candidate).collect::<Value>(),
    })
}

/// The same, for a game that is over.
pub fn finished<G: Game>(history: &History<G>, ending: Ending) -> Value {
    let sign = ending.outcome.sign_for(history.mover());
    let [win, draw, loss] = [1, 0, -1].map(|wanted| f64::from(sign == wanted));
    json!({
        "position": history.game().format_position(history.position()), "best": null,
        "value": f64::from(sign), "win": win, "draw": draw, "loss": loss,
        "proven": sign, "proven_turns": Proven::new(sign, 0).turns(),
        "pv": [], "turns": [], "result": ending.outcome, "reason": ending.reason,
    })
}
