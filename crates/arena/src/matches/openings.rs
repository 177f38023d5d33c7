//! The positions from which the pairs of a match begin.

use std::collections::HashSet;
use std::path::Path;

use nutcracker_engine::game::{Game, History};
use nutcracker_engine::random::{self, Random};
use nutcracker_engine::{Result, ensure};
use nutcracker_store::text;
use xxhash_rust::xxh3::xxh3_64;

/// After this many known openings in a row, nearly all have been used.
const TRIES: u32 = 200;

#[derive(Clone, Debug)]
pub enum Openings<G: Game> {
    /// So many uniformly random turns.
    Random(u32),
    /// Taken in order, and again from the first when they run out.
    Listed(Vec<History<G>>),
}

impl<G: Game> Openings<G> {
    /// One position, or one list of turns, a line.
    pub fn read(game: &G, path: &Path) -> Result<Openings<G>> {
        let listed = text::read_lines(path, |line| {
            let history = History::parse_line(game, line)?;
            history.expect_unfinished().map(|()| history)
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
        (0..).map_while(move |pair: usize| match self {
            Openings::Listed(listed) => listed
                .get(if repeats { pair % listed.len() } else { pair })
                .cloned(),
            Openings::Random(turns) => unseen(game, *turns, &mut random, &mut seen).or_else(|| {
                seen.clear();
                unseen(game, *turns, &mut random, &mut seen).filter(|_| repeats)
            }),
        })
    }

    /// Text that differs between different openings.
    pub fn identity(&self) -> String {
        match self {
            Openings::Random(turns) => format!("{turns} random turns"),
            Openings::Listed(listed) => {
                let line = |line: &History<G>| {
                    format!(
                        "{} {};",
                        line.start_text().unwrap_or_default(),
                        line.turns_text()
                    )
                };
                format!(
                    "the list {:016x}",
                    xxh3_64(listed.iter().map(line).collect::<String>().as_bytes())
                )
            }
        }
    }
}

fn unseen<G: Game>(
    game: &G,
    turns: u32,
    random: &mut Random,
    seen: &mut HashSet<u64>,
) -> Option<History<G>> {
    (0..TRIES).find_map(|_| {
        let mut history = History::new(game);
        history.play_random(turns, random);
        seen.insert(game.key(history.position())).then_some(history)
    })
}
