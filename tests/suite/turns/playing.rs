//! Matches, UGI, records and answers.

use std::time::Duration;

use nutcracker::game::{Game, History, Side};
use nutcracker::players::{Analysis, Insight, Proven};
use nutcracker_api::{Offer, answers};
use nutcracker_arena::Tally;
use nutcracker_arena::matches::adjudication::Agreement;
use nutcracker_arena::matches::referee::{Played, Termination};
use nutcracker_arena::ugi::info::{self, Info};
use nutcracker_engine::Catalog;
use nutcracker_engine::game::record::Record;
use nutcracker_engine::search::Value;
use serde_json::json;

use super::{Kalah, STANDARD};
use crate::support::{assert_contains, repository};

const TINY: Kalah = Kalah { pits: 2, seeds: 1 };

#[test]
fn one_players_turns_alone_do_not_adjudicate_a_game() {
    let mut agreement = Agreement::default();
    let mut say_that_white_wins = |turns: &str| {
        let history = History::parse(&STANDARD, None, turns).unwrap();
        let value = Value::of_sign([1, -1][history.mover() as usize]);
        let analysis = Analysis {
            simulations: 100,
            ..Analysis::new(0, value, Insight::Chances)
        };
        agreement.add(&history, &analysis);
        agreement.ending().is_some()
    };
    let has_ended = ["", "3", "3", "3", "3", "3 6", "3 6 2"].map(&mut say_that_white_wins);
    assert_eq!(has_ended, [false, false, false, false, false, false, true]);
}

#[test]
fn a_stored_record_has_the_margin_of_its_turns() {
    let catalog = Catalog::of(&TINY);
    let line = std::fs::read_to_string(repository("tests/fixtures/v6/margin.jsonl")).unwrap();
    let record = Record::parse(&line, &catalog).unwrap();
    let mut history = record.history(&TINY).unwrap();
    assert_eq!([record.margin, history.margin()], [Some(2.0); 2]);

    let offer = Offer::new(TINY, Box::new(|_| unreachable!("nothing is searched")));
    let state = answers::state(&offer, &history, &catalog);
    let finished = answers::finished(&history, history.ending().unwrap());
    assert_eq!(state["movers"], json!([0, 0]));
    for fields in [&state["ending"], &state["record"], &finished] {
        assert_eq!(fields["margin"], 2.0);
    }
    history.undo();
    let unfinished = answers::state(&offer, &history, &catalog);
    assert_eq!(unfinished["record"].get("margin"), None);

    let in_words = Record::parse(&line.replace("2.0", "\"W+2\""), &catalog);
    assert_eq!(in_words.unwrap().margin, None);
}

#[test]
fn a_match_counts_the_margin_for_its_first_player() {
    let played = |position: &str| {
        let history = History::parse(&TINY, Some(position), "").unwrap();
        Played {
            ending: TINY.ending(history.position()).unwrap(),
            history,
            opening_turns: 0,
            termination: Termination::Normal,
            simulations: [0; 2],
            thinking: Default::default(),
        }
    };
    let mut tally = Tally::default();
    assert_eq!(tally.mean_margin(), None);
    tally.add(&[played("0,0,4/0,0,0 w"), played("0,0,3/0,0,1 b")]);
    assert_eq!(tally.by_colour[Side::Black as usize], [0, 0, 1]);
    assert_eq!(tally.mean_margin(), Some(1.0));
}

#[test]
fn a_mate_counts_the_players_own_turns_when_written_and_when_read() {
    let read = |game: &Kalah, best: usize, line: &str| {
        let mut info = Info::default();
        info.read(&Vec::from_iter(line.split(' ')));
        info.analysis(&History::new(game), best)
    };
    // White wins with two turns in a row.
    let analysis = read(&TINY, 1, "info score mate 2 pv 2 1");
    assert_eq!(analysis.proven, Some(Proven::Win(2)));
    let written = info::lines(&History::new(&TINY), &analysis, None, Duration::ZERO);
    assert_contains(&written[0], "score mate 2 ");

    assert_eq!(read(&TINY, 1, "info score mate 1 pv 2 1").proven, None);
    let cut_short = read(&STANDARD, 2, "info score mate 9 pv 3 6 2");
    assert_eq!((cut_short.proven, cut_short.value), (None, 1.0));
}
