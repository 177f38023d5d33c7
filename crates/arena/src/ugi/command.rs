//! The lines that an engine reads.

use std::time::Duration;

use nutcracker_engine::game::RuleTable;
use nutcracker_engine::players::{Clock, Level, Limit};
use nutcracker_engine::search::tuning::{CONSTANTS, Constant};
use nutcracker_engine::{Catalog, Error, Result, ensure, limits};
use nutcracker_store::text;

const GO_KEYS: [&str; 9] =
    ["movetime", "nodes", "depth", "infinite", "p1time", "p2time", "p1inc", "p2inc", "searchmoves"];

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
    /// With its new value, as written.
    Constant(&'static Constant, String),
    Position {
        start: Option<String>,
        turns: String,
    },
    Go {
        limit: Limit,
        is_infinite: bool,
        /// The turns after `searchmoves`.
        only: String,
    },
    Stop,
    Query(&'static str),
    Quit,
}

impl Command {
    pub fn parse(line: &str, catalog: &Catalog) -> Result<Command> {
        let words: Vec<&str> = line.split_whitespace().collect();
        let (name, rest) = words.split_first().unwrap_or((&"", &[]));
        let commands = ["ugi", "isready", "uginewgame", "setoption", "position", "go", "stop", "query", "quit"];
        Ok(match text::choice(name, &commands)? {
            "ugi" => Command::Ugi,
            "isready" => Command::IsReady,
            "uginewgame" => Command::NewGame,
            "setoption" => option(rest, catalog)?,
            "position" => position(rest)?,
            "go" => go(rest)?,
            "stop" => Command::Stop,
            "query" => {
                Command::Query(text::choice(&rest.join(" "), &["p1turn", "gameover", "result", "moves", "fen"])?)
            }
            _ => Command::Quit,
        })
    }
}

fn option(words: &[&str], catalog: &Catalog) -> Result<Command> {
    let ["name", name, "value", value @ ..] = words else {
        return Err(Error::input("write `setoption name N value V`"));
    };
    let size = |most: usize| {
        text::whole(&value.join(" "), 1, most as u64).map(|size| size as usize).map_err(|error| error.at(name))
    };
    let names = ["Rules", "Threads", "Hash", "Level", "MultiPV"]
        .into_iter()
        .chain(CONSTANTS.iter().map(|constant| constant.name));
    let known = text::choice(name, &names.collect::<Vec<_>>())?;
    if let Some(constant) = Constant::named(known) {
        return Ok(Command::Constant(constant, value.join(" ")));
    }
    Ok(match known {
        "Rules" => Command::Rules(super::parse_rules(catalog, &value.join(" "))?),
        "Threads" => Command::Threads(size(limits::THREADS)?),
        "MultiPV" => Command::MultiPv(size(limits::LINES)?),
        "Level" if value == ["0"] => Command::Level(None),
        "Level" => Command::Level(Some(Level::parse(&value.join(" ")).map_err(|error| error.at(name))?)),
        _ => Command::Hash(size(limits::HASH_MEGABYTES)?),
    })
}

fn position(words: &[&str]) -> Result<Command> {
    let (head, turns) = words.split_at(words.iter().position(|&word| word == "moves").unwrap_or(words.len()));
    let start = match head {
        ["startpos"] | ["fen", "startpos"] => None,
        ["fen", position @ ..] => Some(position.join(" ")),
        _ => return Err(Error::input("write `position startpos [moves …]` or `position fen POSITION [moves …]`")),
    };
    Ok(Command::Position { start, turns: turns.get(1..).unwrap_or_default().join(" ") })
}

fn go(words: &[&str]) -> Result<Command> {
    let mut limit = Limit::NONE;
    let mut is_infinite = false;
    let mut only = Vec::new();
    let mut words = words.iter().peekable();
    let mut times = [None; 2];
    let mut increments = [Duration::ZERO; 2];
    while let Some(word) = words.next() {
        let key = text::choice(word, &GO_KEYS)?;
        if key == "searchmoves" {
            only.extend(std::iter::from_fn(|| words.next_if(|word| text::choice(word, &GO_KEYS).is_err()).copied()));
            ensure!(!only.is_empty(), "`searchmoves` needs turns");
            continue;
        }
        if key == "infinite" {
            is_infinite = true;
            continue;
        }
        let value = words.next().ok_or_else(|| Error::input(format!("`{key}` needs a number")))?;
        let whole = |least, most| text::whole(value, least, most).map_err(|error| error.at(key));
        let time = || whole(0, limits::MILLISECONDS).map(Duration::from_millis);
        let side = usize::from(key.starts_with("p2"));
        match key {
            "movetime" => limit.time = Some(time()?),
            "nodes" => limit.simulations = Some(whole(0, limits::SIMULATIONS)?),
            "depth" => limit.depth = Some(whole(1, limits::DEPTH.into())? as u32),
            "p1inc" | "p2inc" => increments[side] = time()?,
            // A referee may let a clock run a little below zero.
            _ => times[side] = Some(if text::number(value)? < 0.0 { Duration::ZERO } else { time()? }),
        }
    }
    let either = times[0].or(times[1]);
    limit.clocks = either
        .map(|either| [0, 1].map(|side| Clock { left: times[side].unwrap_or(either), increment: increments[side] }));
    ensure!(!is_infinite || limit == Limit::NONE, "`infinite` takes no other limit");
    Ok(Command::Go { limit, is_infinite, only: only.join(" ") })
}
