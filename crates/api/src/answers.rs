//! Games and analyses as JSON.

use nutcracker_engine::Catalog;
use nutcracker_engine::game::drawing::Drawing;
use nutcracker_engine::game::record::Record;
use nutcracker_engine::game::{Board, Ending, Game, History, Mirrors, Side};
use nutcracker_engine::players::{Analysis, Candidate, Proven};
use serde_json::{Value, json};

use crate::Offer;

/// The number with only the digits that an `f32` has: 0.1, and not 0.10000000149.
pub fn short(number: f32) -> Value {
    match number.to_string().parse::<f64>() {
        // Adding zero turns -0 into 0.
        Ok(number) => (number + 0.0).into(),
        Err(_) => Value::Null,
    }
}

/// Each turn as text.
pub fn names<G: Game>(game: &G, turns: &[G::Turn]) -> Vec<String> {
    turns.iter().map(|&turn| game.format_turn(turn)).collect()
}

/// Adds White's final lead to the fields of an ending, if there is a margin.
pub fn with_margin(mut fields: Value, margin: Option<f64>) -> Value {
    if let Some(margin) = margin {
        fields["margin"] = margin.into();
    }
    fields
}

/// One entry of the `presets` that `setup` answers with.
pub fn preset<G: Game>(offer: &Offer<G>, catalog: &Catalog) -> Value {
    let rules = offer.game.rules();
    let mut fields = json!({
        "name": catalog.label(&rules),
        "rules": catalog.to_record(&rules),
        "settings": rules,
    });
    if let Some(drawing) = &offer.drawing {
        fields["board"] = board(&offer.game, drawing);
    }
    fields
}

/// The size and the look of a board, and the names of its columns and cells.
fn board<G: Game>(game: &G, drawing: &Drawing<G>) -> Value {
    let Board { columns, rows, .. } = game.board();
    let mut fields = json!(game.look());
    fields["columns"] = columns.into();
    fields["rows"] = rows.into();
    fields["labels"] = json!(Vec::from_iter(
        (0..columns).map(|column| game.column_label(column))
    ));
    fields["names"] = json!(drawing.names);
    fields
}

/// Adds what the page needs to draw a game whose notation it cannot read.
fn add_drawing<G: Game>(history: &History<G>, drawing: &Drawing<G>, fields: &mut Value) {
    let named = |of_turns: Vec<Vec<usize>>| {
        let name = |&cell: &usize| drawing.names[cell].as_str();
        let names_of = |cells: &Vec<usize>| Vec::from_iter(cells.iter().map(name));
        json!(Vec::from_iter(of_turns.iter().map(names_of)))
    };
    let positions = history.positions().iter();
    let pictures = Vec::from_iter(positions.map(|position| drawing.picture(position)));
    fields["board"] = board(history.game(), drawing);
    fields["cells"] = json!(pictures[history.turns().len()].letters);
    fields["pictures"] = json!(pictures);
    fields["turnCells"] = named(drawing.played_cells(history, &pictures));
    fields["legalCells"] = named(drawing.turn_cells(history.position(), &history.legal_turns()));
}

/// Everything that the page needs to show a game.
pub fn state<G: Game>(offer: &Offer<G>, history: &History<G>, catalog: &Catalog) -> Value {
    let game = history.game();
    let position = history.position();
    let record = Record::new(history, [""; 2], history.ending(), catalog);
    let format_position = |position| game.format_position(position);
    let reserve = |(in_hand, lost)| json!({ "inHand": in_hand, "lost": lost });
    let ending = |ending: Ending| {
        let fields = json!({ "result": ending.outcome, "reason": ending.reason });
        with_margin(fields, history.margin())
    };
    let mut fields = json!({
        "rules": record.rules,
        "settings": game.rules(),
        "start": history.start_text(),
        "firstMover": game.mover(&history.positions()[0]) as usize,
        "turns": names(game, history.turns()),
        "movers": Vec::from_iter(history.movers().map(|mover| mover as usize)),
        "position": format_position(position),
        "positions": Vec::from_iter(history.positions().iter().map(format_position)),
        "cells": game.letters(position),
        "mover": history.mover() as usize,
        "reserves": game.page().map(|page| page.reserves(position).map(reserve)),
        "legal": names(game, &history.legal_turns()),
        "ending": history.ending().map(ending),
        "record": record,
    });
    if let Some(drawing) = &offer.drawing {
        add_drawing(history, drawing, &mut fields);
    }
    fields
}

/// The [`state`] of a record's game. If the record says more than its turns do, such as who played
/// or who resigned, that is added as `saved`.
pub fn loaded<G: Game>(
    offer: &Offer<G>,
    history: &History<G>,
    record: &Record,
    catalog: &Catalog,
) -> Value {
    let mut fields = state(offer, history, catalog);
    let has_names = !record.white.is_empty() || !record.black.is_empty();
    let is_resigned = history.ending().is_none() && record.outcome().is_some();
    let opening_turns = record.opening_turns();
    if has_names || is_resigned || opening_turns > 0 {
        fields["saved"] = json!({
            "white": record.white,
            "black": record.black,
            "result": record.result,
            "reason": record.reason,
            "openingTurns": opening_turns,
        });
    }
    fields
}

/// The answer to `think`: the turn to play, with the chances from White's side.
pub fn chosen_turn<G: Game>(history: &History<G>, analysis: &Analysis<G::Turn>) -> Value {
    let for_white = |[win, draw, loss]: [f32; 3]| match history.mover() {
        Side::White => [win, draw, loss],
        Side::Black => [loss, draw, win],
    };
    let mut fields = json!({
        "turn": history.game().format_turn(analysis.best),
        "chances": analysis.known_chances().map(for_white),
    });
    Proven::write_json(analysis.proven, Proven::JSON_KEYS, &mut fields);
    fields
}

/// The fields of `analyze --json`.
pub fn analysis<G: Game>(history: &History<G>, analysis: &Analysis<G::Turn>) -> Value {
    let game = history.game();
    let [win, draw, loss] = match analysis.known_chances() {
        Some(chances) => chances.map(short),
        None => [Value::Null, Value::Null, Value::Null],
    };
    let mirrors = Mirrors::of(history);
    let turns = analysis
        .candidates
        .iter()
        .map(|turn| candidate(game, &mirrors, turn));
    let mut fields = json!({
        "position": game.format_position(history.position()),
        "best": game.format_turn(analysis.best),
        "value": analysis.known_value().map(short),
        "win": win,
        "draw": draw,
        "loss": loss,
        "simulations": analysis.simulations,
        "depth": analysis.depth,
        "pv": names(game, &analysis.variation),
        "turns": Vec::from_iter(turns),
    });
    Proven::write_json(analysis.proven, Proven::JSON_KEYS, &mut fields);
    fields
}

fn candidate<G: Game>(game: &G, mirrors: &Mirrors, candidate: &Candidate<G::Turn>) -> Value {
    let mut fields = json!({
        "turn": game.format_turn(candidate.turn),
        "equivalent": names(game, &mirrors.images(game, candidate.turn)),
        "prior": candidate.prior.map(short),
        "visits": candidate.visits,
        "value": candidate.value.map(short),
    });
    Proven::write_json(candidate.proven, Proven::JSON_KEYS, &mut fields);
    if !candidate.variation.is_empty() {
        fields["pv"] = names(game, &candidate.variation).into();
    }
    fields
}

/// The fields of `analyze --json` for a game that is over.
pub fn finished<G: Game>(history: &History<G>, ending: Ending) -> Value {
    let sign = ending.outcome.sign_for(history.mover());
    let mut fields = json!({
        "position": history.game().format_position(history.position()),
        "best": null,
        "value": f64::from(sign),
        "win": f64::from(sign == 1),
        "draw": f64::from(sign == 0),
        "loss": f64::from(sign == -1),
        "pv": [],
        "turns": [],
        "result": ending.outcome,
        "reason": ending.reason,
    });
    Proven::write_json(Some(Proven::new(sign, 0)), Proven::JSON_KEYS, &mut fields);
    with_margin(fields, history.margin())
}
