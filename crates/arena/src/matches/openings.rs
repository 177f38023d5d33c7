//! The positions from which the pairs of a match begin.

use std::collections::HashSet;
use std::path::Path;

use nutcracker_engine::game::{Game, History, notation};
use nutcracker_engine::random::{self, Random};
use nutcracker_engine::{Result, ensure};
use nutcracker_store::output::Kind;
use nutcracker_store::text;
use xxhash_rust::xxh3::xxh3_64;

/// A file of openings that a command has written.
pub const OPENINGS_FILE: Kind = Kind {
    name: "list of openings",
};
/// If so many random openings in a row have all been used before, hardly any new ones are left.
const TRIES: u32 = 200;

#[derive(Clone, Debug)]
pub enum Openings<G: Game> {
    /// So many uniformly random turns.
    Random(u32),
    /// Taken in order, and again from the first when they run out.
    Listed(Vec<History<G>>),
}

impl<G: Game> Openings<G> {
    /// Reads a file in which each line is a position or a list of turns.
    pub fn read(game: &G, path: &Path) -> Result<Openings<G>> {
        let listed = text::read_lines(path, |line| {
            let history = History::parse_line(game, line)?;
            history.expect_unfinished()?;
            Ok(history)
        })?;
        ensure!(!listed.is_empty(), "{} holds no opening", path.display());
        Ok(Openings::Listed(listed))
    }

    /// The opening of each pair in turn. Once all are used, they come again if `repeats`.
    pub fn sequence<'a>(
        &'a self,
        game: &'a G,
        seed: u64,
        repeats: bool,
    ) -> impl Iterator<Item = History<G>> + Send + 'a {
        let mut random = random::stream("openings", &[seed]);
        let mut seen = HashSet::new();
        let openings = (0..).map_while(move |pair: usize| match self {
            Openings::Listed(listed) => {
                let index = if repeats { pair % listed.len() } else { pair };
                listed.get(index).cloned()
            }
            Openings::Random(turns) => {
                let opening = unseen_opening(game, *turns, &mut random, &mut seen);
                if opening.is_some() || !repeats {
                    return opening;
                }
                seen.clear();
                unseen_opening(game, *turns, &mut random, &mut seen)
            }
        });
        openings.fuse()
    }

    /// Text that differs between different openings.
    pub fn identity(&self) -> String {
        match self {
            Openings::Random(turns) => format!("{turns} random turns"),
            Openings::Listed(listed) => {
                let mut all = String::new();
                for opening in listed {
                    let start = opening.start_text().unwrap_or_default();
                    all += &format!("{start} {};", opening.turns_text());
                }
                format!("the list {:016x}", xxh3_64(all.as_bytes()))
            }
        }
    }
}

/// Writes a file for [`Openings::read`], with a line for each list of turns.
pub fn write_openings<'a, G: Game>(
    game: &G,
    path: &Path,
    openings: impl Iterator<Item = &'a [G::Turn]>,
) -> Result<()> {
    let mut content = format!("# {}\n", OPENINGS_FILE.blank_stamp());
    for turns in openings {
        content += &notation::format_turns(game, turns);
        content += "\n";
    }
    OPENINGS_FILE.write(path, content.into())
}

/// A random opening whose position is not among `seen`, to which it is added.
fn unseen_opening<G: Game>(
    game: &G,
    turns: u32,
    random: &mut Random,
    seen: &mut HashSet<u64>,
) -> Option<History<G>> {
    for _ in 0..TRIES {
        let mut history = History::new(game);
        history.play_random(turns, random);
        if seen.insert(game.key(history.position())) {
            return Some(history);
        }
    }
    None
}
