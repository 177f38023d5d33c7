//! What a record file holds.

use std::collections::BTreeMap;
use std::path::Path;

use nutcracker_engine::game::Game;
use nutcracker_engine::game::record::{Record, Search};
use nutcracker_engine::{GameList, Games, Result, Task, limits};
use nutcracker_selfplay::stored::CheckedRecord;
use nutcracker_store::records::RecordReader;
use nutcracker_store::{files, text};
use serde_json::{Value, json};

/// Whether a file begins like records, even if they are damaged or in another layout.
pub fn are_meant_at(path: &Path) -> bool {
    let start = text::from_bytes(&files::head(path, limits::LINE_BYTES as u64));
    start.contains("\"rules\"") && start.contains("\"turns\"")
}

/// Replays every game and checks its searches, as training would. Counts the games by rules, by
/// player and by result.
pub fn describe(
    path: &Path,
    games: &Games<impl GameList>,
    note: &mut dyn FnMut(String),
) -> Result<Value> {
    let check = |line: &str| {
        let record = Record::parse_with_searches(line, games)?;
        let rules = games.of_record(&record.rules)?;
        let turns = games.run(&rules, Check, &record)?;
        Ok((record, games.label(&rules), turns))
    };
    let mut reader = RecordReader::open(path)?;
    let mut count = 0u64;
    let mut all_turns = 0;
    let [mut rules, mut players, mut results]: [BTreeMap<String, u64>; 3] = Default::default();
    while let Some((record, label, turns)) = reader.next_game(check, note)? {
        count += 1;
        all_turns += turns;
        *rules.entry(label).or_default() += 1;
        *players.entry(record.white).or_default() += 1;
        *players.entry(record.black).or_default() += 1;
        *results.entry(record.result).or_default() += 1;
    }
    Ok(json!({
        "kind": "records",
        "games": count,
        "turns": all_turns,
        "rules": rules,
        "players": players,
        "results": results,
    }))
}

/// Checks a record, and gives the number of its turns.
struct Check;

impl Task<&Record<Search>> for Check {
    type Output = usize;

    fn run_on<G: Game>(self, game: &G, record: &Record<Search>) -> Result<usize> {
        Ok(CheckedRecord::new(game, record)?.turns())
    }
}
