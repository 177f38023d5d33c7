//! The lines that an engine reads.

use nutcracker_engine::game::RuleTable;
use nutcracker_engine::players::Level;
use nutcracker_engine::search::Tuning;
use nutcracker_engine::{Catalog, Error, Result, limits};
use nutcracker_store::text;

use super::go::Go;

#[derive(Debug)]
pub enum Command {
    Ugi,
    IsReady,
    NewGame,
    Rules(RuleTable),
    Threads(usize),
    Hash(usize),
    Level(Option<Level>),
    MultiPv(usize),
    /// The name of a constant of the search, and its new value as written.
    Constant(&'static str, String),
    Position {
        start: Option<String>,
        turns: String,
    },
    Go(Go),
    Stop,
    Query(&'static str),
    Quit,
}

impl Command {
    pub fn parse(line: &str, catalog: &Catalog) -> Result<Command> {
        let words: Vec<&str> = line.split_whitespace().collect();
        let (name, rest) = words.split_first().unwrap_or((&"", &[]));
        let commands = [
            "ugi",
            "isready",
            "uginewgame",
            "setoption",
            "position",
            "go",
            "stop",
            "query",
            "quit",
        ];
        Ok(match text::choice(name, &commands)? {
            "ugi" => Command::Ugi,
            "isready" => Command::IsReady,
            "uginewgame" => Command::NewGame,
            "setoption" => option(rest, catalog)?,
            "position" => position(rest)?,
            "go" => Command::Go(Go::parse(rest)),
            "stop" => Command::Stop,
            "query" => Command::Query(text::choice(
                &rest.join(" "),
                &["p1turn", "gameover", "result", "moves", "fen"],
            )?),
            _ => Command::Quit,
        })
    }
}

fn option(words: &[&str], catalog: &Catalog) -> Result<Command> {
    let ["name", name, "value", value @ ..] = words else {
        return Err(Error::input("write `setoption name N value V`"));
    };
    let size = |most: usize| {
        text::whole(&value.join(" "), 1, most as u64)
            .map(|size| size as usize)
            .map_err(|error| error.at(name))
    };
    let names = ["Rules", "Threads", "Hash", "Level", "MultiPV"]
        .into_iter()
        .chain(Tuning::NAMES.iter().copied());
    let known = text::choice(name, &names.collect::<Vec<_>>())?;
    if Tuning::NAMES.contains(&known) {
        return Ok(Command::Constant(known, value.join(" ")));
    }
    Ok(match known {
        "Rules" => Command::Rules(super::parse_rules(catalog, &value.join(" "))?),
        "Threads" => Command::Threads(size(limits::THREADS)?),
        "MultiPV" => Command::MultiPv(size(limits::LINES)?),
        "Level" if value == ["0"] => Command::Level(None),
        "Level" => Command::Level(Some(
            Level::parse(&value.join(" ")).map_err(|error| error.at(name))?,
        )),
        _ => Command::Hash(size(limits::HASH_MEGABYTES)?),
    })
}

fn position(words: &[&str]) -> Result<Command> {
    let (head, turns) = words.split_at(
        words
            .iter()
            .position(|&word| word == "moves")
            .unwrap_or(words.len()),
    );
    let start = match head {
        ["startpos"] | ["fen", "startpos"] => None,
        ["fen", position @ ..] => Some(position.join(" ")),
        _ => {
            return Err(Error::input(
                "write `position startpos [moves …]` or `position fen POSITION [moves …]`",
            ));
        }
    };
    Ok(Command::Position {
        start,
        turns: turns.get(1..).unwrap_or_default().join(" "),
    })
}
