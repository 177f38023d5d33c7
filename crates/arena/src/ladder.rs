//! A tournament whose results are cached in a file, so that adding a player costs only its own
//! games.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use nutcracker_engine::game::Game;
use nutcracker_engine::simd::Level;
use nutcracker_engine::{Error, Result, limits};
use nutcracker_store::lines;
use nutcracker_store::program::BUILD_HASH;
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
struct StoredMeeting {
    version: u64,
    /// A hash of the program, the rules, the openings, and both players' weights and limits.
    meeting: String,
    /// The first player's half points in each pair, one digit each.
    half_points: String,
    /// The hash of each pair, by which copies are found. Version 1 lacks them.
    #[serde(default)]
    hashes: Vec<String>,
}

impl StoredMeeting {
    /// `None` if the line is damaged.
    fn pairs(&self) -> Option<Vec<PairResult>> {
        let mut pairs = Vec::new();
        for (digit, hash) in self.half_points.chars().zip(&self.hashes) {
            pairs.push(PairResult {
                half_points: digit.to_digit(5)? as u8,
                hash: u64::from_str_radix(hash, 16).ok()?,
            });
        }
        Some(pairs)
    }
}

/// A results file.
pub struct Results {
    path: PathBuf,
    /// By the key of a meeting.
    known: HashMap<String, Vec<PairResult>>,
}

impl Results {
    pub fn open(path: &Path) -> Result<Results> {
        lines::prepare::<StoredMeeting>(path, "ladder results")?;
        let mut known = HashMap::new();
        // A damaged line only costs its games again.
        for stored in lines::read_valid::<StoredMeeting>(path)? {
            limits::check_version("results file", stored.version, VERSION)
                .map_err(|error| error.at(path.display()))?;
            if let Some(pairs) = stored.pairs() {
                known.insert(stored.meeting, pairs);
            }
        }
        Ok(Results {
            path: path.to_owned(),
            known,
        })
    }

    /// The number of meetings in a file, or `None` if it holds something else.
    pub fn count_in(path: &Path) -> Option<usize> {
        let meetings = lines::read_valid::<StoredMeeting>(path).ok()?.count();
        (meetings > 0).then_some(meetings)
    }

    fn store(&mut self, meeting: String, pairs: Vec<PairResult>) -> Result<()> {
        let stored = StoredMeeting {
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
        lines::append(&self.path, &[stored])
    }
}

/// The outcome of a tournament.
#[derive(Default)]
pub struct Ladder {
    pub meetings: Vec<Meeting>,
    pub new_games: u64,
    pub forfeits: u64,
    /// A sentence for each meeting that is left out because it does not measure strength.
    pub left_out: Vec<String>,
    /// The pairs that were copies of others, or were skipped because they would have been.
    pub copies: u64,
    /// What ended it early. The meetings so far still stand.
    pub failure: Option<Error>,
}

/// Every pairing of so many players.
pub fn round_robin(players: usize) -> Vec<[usize; 2]> {
    let mut pairings = Vec::new();
    for second in 0..players {
        for first in 0..second {
            pairings.push([first, second]);
        }
    }
    pairings
}

/// Plays `plan` between the entrants of each pairing. `advance` is called with each number of games
/// that has been played, or found in `results`.
pub fn play<G: Game>(
    plan: &Match<G>,
    entrants: &[Entrant],
    pairings: &[[usize; 2]],
    results: &mut Results,
    advance: impl Fn(u64),
) -> Ladder {
    let identities: Vec<String> = entrants.iter().map(Entrant::identity).collect();
    let conditions = format!(
        "{} {} {} {} {}",
        *BUILD_HASH,
        plan.game.rules().to_json(),
        plan.seed,
        plan.openings.identity(),
        plan.adjudicates
    );
    let mut ladder = Ladder::default();
    for mut players in pairings.iter().copied() {
        // So a meeting is found again in whatever order the players are listed.
        players.sort_by_key(|&player| &identities[player]);
        let meeting = Match {
            entrants: players.map(|player| entrants[player].clone()),
            ..plan.clone()
        };
        let [first, second] = players.map(|player| &identities[player]);
        let mut description = format!("{conditions} {first} {second}");
        // Games by time hold only for one machine, and several machines may share a cache folder.
        if meeting.entrants.iter().any(Entrant::is_timed) {
            description += &format!(" {:?} {}", gethostname::gethostname(), Level::chosen().name);
        }
        let key = format!("{:032x}", xxh3_128(description.as_bytes()));
        ladder.add_meeting(&meeting, players, key, results, &advance);
    }
    ladder
}

impl Ladder {
    /// Takes the pairs that `results` has under `key`, plays the rest, and stores them.
    fn add_meeting<G: Game>(
        &mut self,
        meeting: &Match<G>,
        players: [usize; 2],
        key: String,
        results: &mut Results,
        advance: &impl Fn(u64),
    ) {
        let is_cacheable = meeting.entrants.iter().all(Entrant::is_identified);
        let mut pairs = match results.known.get(&key) {
            Some(known) if is_cacheable => known.clone(),
            _ => Vec::new(),
        };
        pairs.truncate(meeting.pairs as usize);
        let mut tally = Tally::default();
        for &pair in &pairs {
            tally.count(pair);
        }
        let known_games = tally.games();
        advance(known_games);

        if self.failure.is_none() {
            let outcome = meeting.play_on(&mut tally, |pair, _| {
                pairs.push(PairResult::of(pair));
                advance(2);
                Ok(())
            });
            self.failure = outcome.err();
        }
        let new_games = tally.games() - known_games;
        self.new_games += new_games;

        let [a, b] = meeting
            .entrants
            .each_ref()
            .map(|entrant| entrant.name.as_str());
        if let Some(reason) = unfairness([a, b], meeting, &tally) {
            self.left_out.push(format!(
                "the games of {a} against {b} do not count, as {reason}"
            ));
            return;
        }
        // A forfeit may be the machine's fault, so a meeting with one is played again next time.
        let forfeits: u64 = tally.forfeits.iter().sum();
        let is_worth_storing = is_cacheable && new_games > 0 && forfeits == 0;
        if is_worth_storing && let Err(error) = results.store(key, pairs) {
            self.failure = Some(error);
        }

        self.forfeits += forfeits;
        let pairs_with_copies = if tally.is_exhausted {
            meeting.pairs
        } else {
            tally.played.count()
        };
        self.copies += pairs_with_copies - tally.pairs.count();
        self.meetings.push(Meeting {
            players,
            pairs: tally.pairs,
        });
    }
}
