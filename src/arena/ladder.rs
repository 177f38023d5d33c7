//! A round robin whose results are kept, so that a longer list of players costs only the games that are new.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::ratings::Meeting;
use super::tally::half_points;
use super::{Match, Pairs};
use crate::game::Game;
use crate::io::{lines, sealed, text};
use crate::players::Entrant;
use crate::{Result, limits};

const VERSION: u32 = 1;

/// One line of a results file.
#[derive(Serialize, Deserialize)]
struct Kept {
    version: u64,
    /// A hash of the rules, the openings, and both players' weights and limits.
    meeting: String,
    /// The first player's half points in each pair, one digit each.
    half_points: String,
}

pub struct Results {
    path: PathBuf,
    known: HashMap<String, Vec<u8>>,
}

impl Results {
    pub fn open(path: &Path) -> Result<Results> {
        lines::prepare::<Kept>(path, "ladder results")?;
        let mut known: HashMap<String, Vec<u8>> = HashMap::new();
        // A line that a crash cut short only costs its games again.
        for kept in text::read(path, limits::TEXT_FILE_BYTES)?
            .lines()
            .filter_map(|line| serde_json::from_str::<Kept>(line).ok())
        {
            sealed::check_version("results file", kept.version, VERSION).map_err(|error| error.at(path.display()))?;
            if kept.half_points.bytes().all(|digit| matches!(digit, b'0'..=b'4')) {
                known.insert(kept.meeting, kept.half_points.bytes().map(|digit| digit - b'0').collect());
            }
        }
        Ok(Results { path: path.to_owned(), known })
    }

    fn keep(&mut self, meeting: &str, pairs: &[u8]) -> Result<()> {
        let half_points = pairs.iter().map(|&points| char::from(b'0' + points)).collect();
        self.known.insert(meeting.to_owned(), pairs.to_vec());
        lines::append(&self.path, &[Kept { version: VERSION.into(), meeting: meeting.to_owned(), half_points }])
    }
}

#[derive(Default)]
pub struct Ladder {
    pub meetings: Vec<Meeting>,
    pub new_games: u64,
    pub forfeits: u64,
}

/// Plays `plan` between every two entrants. `advance` hears of each number of games that is done with.
pub fn play<G: Game>(
    plan: &Match<G>,
    entrants: &[Entrant],
    results: &mut Results,
    advance: impl Fn(u64),
) -> Result<Ladder> {
    let identities: Vec<String> = entrants.iter().map(Entrant::identity).collect();
    let setting = format!("{} {} {}", plan.game.rules().to_json(), plan.seed, plan.openings.identity());
    let mut ladder = Ladder::default();
    for mut players in (0..entrants.len()).flat_map(|second| (0..second).map(move |first| [first, second])) {
        players.sort_by_key(|&player| &identities[player]);
        let described = format!("{setting} {} {}", identities[players[0]], identities[players[1]]);
        let key = format!("{:032x}", xxh3_128(described.as_bytes()));
        let mut points = results.known.get(&key).cloned().unwrap_or_default();
        points.truncate(plan.pairs.end as usize);
        advance(2 * points.len() as u64);
        let missing = points.len() as u64..plan.pairs.end;
        if !missing.is_empty() && !plan.stop.is_requested() {
            let contest =
                Match { entrants: players.map(|player| entrants[player].clone()), pairs: missing, ..plan.clone() };
            let tally = contest.play_watched(|pair, _| {
                points.push(half_points(pair) as u8);
                advance(2);
                Ok(())
            })?;
            ladder.new_games += tally.games();
            ladder.forfeits += tally.forfeits.iter().sum::<u64>();
            // A forfeit may be the machine's fault, and is not held against a player for ever.
            if tally.forfeits == [0, 0] {
                results.keep(&key, &points)?;
            }
        }
        let mut pairs = Pairs::default();
        points.iter().for_each(|&points| pairs.0[usize::from(points)] += 1);
        ladder.meetings.push(Meeting { players, pairs });
    }
    Ok(ladder)
}
