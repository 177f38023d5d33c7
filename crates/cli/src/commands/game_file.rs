//! A file of games: records, or lists of turns as a person types them.

use std::path::Path;

use nutcracker_engine::game::record::Record;
use nutcracker_engine::game::{Game, History, RuleTable};
use nutcracker_engine::{GameList, Games, Result, Task, ensure};
use nutcracker_store::records::RecordReader;

use crate::output;

/// Something that was read, with its file and line.
type Placed<T> = (T, String);

/// Hands each game to `take`, and fails if there is none. A list of turns has the rules that
/// `typed_rules` gives.
pub fn read(
    path: &Path,
    games: &Games<impl GameList>,
    typed_rules: impl FnOnce() -> Result<RuleTable>,
    mut take: impl FnMut(Placed<Record>),
) -> Result<()> {
    let mut reader = RecordReader::open(path)?;
    let mut has_records = false;
    let mut typed = Vec::new();
    loop {
        // The first line tells which kind of file it is.
        let parse = |line: &str| {
            let is_record = has_records || typed.is_empty() && line.starts_with(['{', '[']);
            if is_record {
                Record::parse(line, games).map(|record| Line::Record(record.into()))
            } else {
                Ok(Line::Typed(line.to_owned()))
            }
        };
        match reader.next_game(parse, &mut output::warn)? {
            Some(Line::Record(record)) => {
                has_records = true;
                take((*record, reader.place()));
            }
            Some(Line::Typed(line)) => typed.push((line, reader.place())),
            None => break,
        }
    }
    if !has_records {
        ensure!(!typed.is_empty(), "{} holds no game", path.display());
        games
            .run(&typed_rules()?, TypedGames, &typed[..])?
            .into_iter()
            .for_each(take);
    }
    Ok(())
}

enum Line {
    Record(Box<Record>),
    Typed(String),
}

struct TypedGames;

impl Task<&[Placed<String>]> for TypedGames {
    type Output = Vec<Placed<Record>>;

    /// Each line is a game, unless its numbers or its turns show that it goes on with the line
    /// before.
    fn run_on<G: Game>(self, game: &G, lines: &[Placed<String>]) -> Result<Vec<Placed<Record>>> {
        let by_numbers = parse_games(game, lines, has_a_later_number);
        let by_lines = || parse_games(game, lines, |_| false);
        let as_one = || parse_games(game, lines, |_| true);
        by_numbers.or_else(|error| by_lines().or_else(|_| as_one()).map_err(|_| error))
    }
}

fn parse_games<G: Game>(
    game: &G,
    lines: &[Placed<String>],
    goes_on: fn(&str) -> bool,
) -> Result<Vec<Placed<Record>>> {
    let mut records = Vec::new();
    for group in lines.chunk_by(|_, (line, _)| goes_on(line)) {
        let text: Vec<&str> = group.iter().map(|(line, _)| line.as_str()).collect();
        let place = &group[0].1;
        let history =
            History::parse_line(game, &text.join("\n")).map_err(|error| error.at(place))?;
        records.push((
            Record::new(&history, ["White", "Black"], history.ending()),
            place.clone(),
        ));
    }
    Ok(records)
}

/// Whether a line begins as `2. c3 d3` does.
fn has_a_later_number(line: &str) -> bool {
    line.split_once(['.', ')'])
        .is_some_and(|(number, _)| number.parse().is_ok_and(|number: u32| number > 1))
}
