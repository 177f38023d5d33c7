//! A tournament whose results are kept, so that a longer list of players costs only the games that
//! are new.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use nutcracker_engine::game::Game;
use nutcracker_engine::simd::Level;
use nutcracker_engine::{Error, Result, limits};
use nutcracker_store::lines;
use nutcracker_store::program::ENGINE;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use crate::matches::conclusion::unfairness;
use crate::matches::tally::PairResult;
use crate::players::Entrant;
use crate::ratings::Meeting;
use crate::{Match, Tally};

const VERSION: u32 = 2;

/// One line of a results file.
#[derive(Serialize, Deserialize)]
struct Kept {
    version: u64,
    /// A hash of the program, the rules, the openings, and both players' weights and limits.
    meeting: String,
    /// The first player's half points in each pair, one digit each.
    half_points: String,
    /// For each pair, what tells copies. Version 1 lacks them.
    #[serde(default)]
    hashes: Vec<String>,
}

impl Kept {
    fn pairs(&self) -> Option<Vec<PairResult>> {
        let pair = |(digit, hash): (char, &String)| {
            Some(PairResult {
                half_points: digit.to_digit(5)? as u8,
                hash: u64::from_str_radix(hash, 16).ok()?,
            })
        };
        self.half_points
            .chars()
            .zip(&self.hashes)
            .map(pair)
            .collect()
    }
}

pub struct Results {
    path: PathBuf,
    known: HashMap<String, Vec<PairResult>>,
}

impl Results {
    pub fn open(path: &Path) -> Result<Results> {
        lines::prepare::<Kept>(path, "ladder results")?;
        let mut known = HashMap::new();
        // A damaged line only costs its games again.
        for kept in lines::sound::<Kept>(path)? {
            limits::check_version("results file", kept.version, VERSION)
                .map_err(|error| error.at(path.display()))?;
            known.extend(kept.pairs().map(|pairs| (kept.meeting, pairs)));
        }
        Ok(Results {
            path: path.to_owned(),
            known,
        })
    }

    /// The number of meetings in a file, or `None` if it holds something else.
    pub fn count_in(path: &Path) -> Option<usize> {
        lines::sound::<Kept>(path)
            .ok()
            .map(Iterator::count)
            .filter(|&meetings| meetings > 0)
    }

    fn keep(&mut self, meeting: String, pairs: Vec<PairResult>) -> Result<()> {
        let kept = Kept {
            version: VERSION.into(),
            meeting: meeting.clone(),
            half_points: pairs
                .iter()
                .map(|pair| char::from(b'0' + pair.half_points))
                .collect(),
            hashes: pairs
                .iter()
                .map(|pair| format!("{:016x}", pair.hash))
                .collect(),
        };
        self.known.insert(meeting, pairs);
        lines::append(&self.path, &[kept])
    }
}

#[derive(Default)]
pub struct Ladder {
    pub meetings: Vec<Meeting>,
    pub new_games: u64,
    pub forfeits: u64,
    /// The meetings that say nothing of strength, and so are left out: each with its players and
    /// the reason.
    pub left_out: Vec<String>,
    /// The pairs that were copies of others, or were not played as they would have been.
    pub copies: u64,
    /// What ended it early. The meetings so far still stand.
    pub failure: Option<Error>,
}

/// Games by time hold for one machine, and several may share a cache folder.
fn this_machine() -> String {
    format!(" {:?} {}", gethostname::gethostname(), Level::chosen().name)
}

/// Every two of so many players.
pub fn round_robin(players: usize) -> Vec<[usize; 2]> {
    (0..players)
        .flat_map(|second| (0..second).map(move |first| [first, second]))
        .collect()
}

/// Plays `plan` between the entrants of each pairing. `advance` hears of each number of games that
/// is done with.
pub fn play<G: Game>(
    plan: &Match<G>,
    entrants: &[Entrant],
    pairings: &[[usize; 2]],
    results: &mut Results,
    advance: impl Fn(u64),
) -> Ladder {
    let identities: Vec<String> = entrants.iter().map(Entrant::identity).collect();
    let Match {
        seed, adjudicates, ..
    } = plan;
    let setting = format!(
        "{} {} {seed} {} {adjudicates}",
        *ENGINE,
        plan.game.rules().to_json(),
        plan.openings.identity()
    );
    let mut ladder = Ladder::default();
    for mut players in pairings.iter().copied() {
        players.sort_by_key(|&player| &identities[player]);
        let meeting = Match {
            entrants: players.map(|player| entrants[player].clone()),
            ..plan.clone()
        };
        let machine = if meeting.entrants.iter().any(Entrant::is_timed) {
            this_machine()
        } else {
            String::new()
        };
        let described = format!(
            "{setting} {} {}{machine}",
            identities[players[0]], identities[players[1]]
        );
        let key = format!("{:032x}", xxh3_128(described.as_bytes()));
        let is_identified = meeting.entrants.iter().all(Entrant::is_identified);
        let mut pairs = results
            .known
            .get(&key)
            .filter(|_| is_identified)
            .cloned()
            .unwrap_or_default();
        pairs.truncate(plan.pairs as usize);
        advance(2 * pairs.len() as u64);
        let mut tally = Tally::default();
        pairs.iter().for_each(|&pair| tally.count(pair));
        let known_games = tally.games();
        if ladder.failure.is_none() {
            let outcome = meeting.play_on(&mut tally, |pair, _| {
                pairs.push(PairResult::of(pair));
                advance(2);
                Ok(())
            });
            ladder.failure = outcome.err();
        }
        ladder.new_games += tally.games() - known_games;
        let [a, b] = meeting
            .entrants
            .each_ref()
            .map(|entrant| entrant.name.as_str());
        if let Some(reason) = unfairness([a, b], &meeting, &tally) {
            ladder.left_out.push(format!(
                "the games of {a} against {b} do not count, as {reason}"
            ));
            continue;
        }
        // A forfeit may be the machine's fault, and is not held against a player for ever.
        if tally.games() > known_games && tally.forfeits == [0, 0] && is_identified {
            ladder.failure = results.keep(key, pairs).err().or(ladder.failure);
        }
        ladder.forfeits += tally.forfeits.iter().sum::<u64>();
        ladder.copies += if tally.is_exhausted {
            plan.pairs
        } else {
            tally.played.count()
        } - tally.pairs.count();
        ladder.meetings.push(Meeting {
            players,
            pairs: tally.pairs,
        });
    }
    ladder
}
