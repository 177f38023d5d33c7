//! A match's games as records, from which it can go on.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use nutcracker_engine::game::record::Record;
use nutcracker_engine::game::{Ending, Game};
use nutcracker_engine::players::Limit;
use nutcracker_engine::{Error, Result, ensure};
use nutcracker_store::program::ENGINE;
use nutcracker_store::{files, lines};
use serde::{Deserialize, Serialize};
use serde_json::json;
use xxhash_rust::xxh3::xxh3_64;

use crate::matches::adjudication;
use crate::matches::referee::{Termination, Thinking};
use crate::players::Entrant;
use crate::{Match, Played};

/// The reasons that a record gives for a forfeit.
const FORFEITS: [&str; 3] = ["time", "illegal", "crashed"];

/// All that decides a match's games, beside the rules.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    /// For the first and the second player, a hash of its weights or command, and its settings.
    players: [String; 2],
    limits: [String; 2],
    openings: String,
    seed: u64,
    engine: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    adjudicates: bool,
    #[serde(skip)]
    is_timed: bool,
}

/// The field `match` of a record.
#[derive(Serialize, Deserialize)]
struct Place {
    #[serde(flatten)]
    terms: Terms,
    /// Counted from 0. The first player is White in the even ones.
    game: u64,
    opening_turns: usize,
    simulations: [u64; 2],
    /// White's and Black's. A match by simulations has none, so that its records follow from its
    /// seed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    microseconds: Option<[u64; 2]>,
}

impl Terms {
    pub fn of<G: Game>(plan: &Match<G>) -> Terms {
        Terms {
            players: plan
                .entrants
                .each_ref()
                .map(|entrant| format!("{:016x}", xxh3_64(entrant.identity().as_bytes()))),
            limits: plan
                .entrants
                .each_ref()
                .map(|entrant| describe(entrant.limit)),
            openings: plan.openings.identity(),
            seed: plan.seed,
            engine: ENGINE.clone(),
            adjudicates: plan.adjudicates,
            is_timed: plan.entrants.iter().any(Entrant::is_timed),
        }
    }

    pub fn record<G: Game>(&self, played: &Played<G>, names: [&str; 2], game: u64) -> Record {
        let Played {
            opening_turns,
            simulations,
            ..
        } = *played;
        let microseconds = self.is_timed.then(|| {
            played
                .thinking
                .map(|thinking| thinking.time.as_micros() as u64)
        });
        let place = Place {
            terms: self.clone(),
            game,
            opening_turns,
            simulations,
            microseconds,
        };
        Record::new(&played.history, names, Some(played.ending)).in_match(json!(place))
    }

    /// How a recorded match differs from this one.
    fn differences(&self, recorded: &Terms) -> Vec<String> {
        // A player's hash means something only to the engine that made it.
        if recorded.engine != self.engine {
            return vec!["another version of the engine played it".to_owned()];
        }
        let mut differences = Vec::new();
        for (player, ordinal) in ["first", "second"].into_iter().enumerate() {
            let [then, now] = [recorded, self].map(|terms| &terms.limits[player]);
            if then != now {
                differences.push(format!(
                    "the {ordinal} player's limit was {then}, not {now}"
                ));
            } else if recorded.players[player] != self.players[player] {
                differences.push(format!(
                    "the {ordinal} player was another, or had other settings"
                ));
            }
        }
        if recorded.openings != self.openings {
            differences.push(format!(
                "the openings were {}, not {}",
                recorded.openings, self.openings
            ));
        }
        if recorded.seed != self.seed {
            differences.push(format!("the seed was {}, not {}", recorded.seed, self.seed));
        }
        if recorded.adjudicates != self.adjudicates {
            differences.push(format!(
                "it was played {} --adjudicate",
                if recorded.adjudicates {
                    "with"
                } else {
                    "without"
                }
            ));
        }
        differences
    }
}

/// As a player's suffixes give it.
fn describe(limit: Limit) -> String {
    let mut suffixes = String::new();
    suffixes.extend(
        limit
            .simulations
            .map(|simulations| format!("@sims={simulations}")),
    );
    suffixes.extend(
        limit
            .time
            .map(|time| format!("@movetime={}", time.as_millis())),
    );
    suffixes.extend(limit.depth.map(|depth| format!("@depth={depth}")));
    suffixes.extend(limit.clocks.map(|[clock, _]| {
        format!(
            "@clock={}+{}",
            clock.left.as_secs_f64(),
            clock.increment.as_secs_f64()
        )
    }));
    suffixes
}

/// The games that a file has of this match, by number. Fails, with what differs, if it holds only
/// others.
pub fn known_games<G: Game>(plan: &Match<G>, path: &Path) -> Result<BTreeMap<u64, Played<G>>> {
    let terms = Terms::of(plan);
    let mut games = BTreeMap::new();
    let mut others: Vec<Vec<String>> = Vec::new();
    let mut is_unplaced = false;
    for record in files::reach_file(path)?
        .then(|| lines::sound::<Record>(path))
        .transpose()?
        .into_iter()
        .flatten()
    {
        record
            .check_version()
            .map_err(|error| error.at(path.display()))?;
        let Some(place) = record
            .place
            .clone()
            .and_then(|place| serde_json::from_value::<Place>(place).ok())
        else {
            is_unplaced = true;
            continue;
        };
        let mut differences = terms.differences(&place.terms);
        differences.extend(
            record
                .expect_rules("the file", &plan.game, "this call")
                .err()
                .map(|error| error.to_string()),
        );
        if differences.is_empty() {
            let played = replay(&plan.game, &record, &place);
            games.insert(
                place.game,
                played.map_err(|error| {
                    error.at(format!("{}: game {}", path.display(), place.game))
                })?,
            );
        } else if others.last() != Some(&differences) {
            others.push(differences);
        }
    }
    let nearest = others
        .iter()
        .min_by_key(|differences| differences.len())
        .map(|differences| differences.join("; "));
    let reason =
        nearest.or(is_unplaced.then(|| "its games do not say which match they are of".to_owned()));
    ensure!(
        !games.is_empty() || reason.is_none(),
        "{} holds no game of this match: {}. Give --records another file",
        path.display(),
        reason.unwrap_or_default()
    );
    Ok(games)
}

/// The game of a record, as the referee gave it.
fn replay<G: Game>(game: &G, record: &Record, place: &Place) -> Result<Played<G>> {
    let history = record.history(game)?;
    ensure!(
        place.opening_turns <= history.turns().len(),
        "it is shorter than its opening"
    );
    let (ending, termination) = match history.ending() {
        Some(ending) => (ending, Termination::Normal),
        None => ruling(record).ok_or_else(|| Error::input("it is not finished"))?,
    };
    let mut thinking = [Thinking::default(); 2];
    if let Some(microseconds) = place.microseconds {
        for (thinking, microseconds) in thinking.iter_mut().zip(microseconds) {
            thinking.time = Duration::from_micros(microseconds);
        }
        for position in &history.positions()[place.opening_turns..history.turns().len()] {
            thinking[game.mover(position) as usize].turns += 1;
        }
    }
    Ok(Played {
        history,
        opening_turns: place.opening_turns,
        ending,
        termination,
        simulations: place.simulations,
        thinking,
    })
}

/// How the referee ended a game that the rules had not ended. A record stores only the reason.
fn ruling(record: &Record) -> Option<(Ending, Termination)> {
    let outcome = record.outcome()?;
    let (reason, termination) = match record.reason.as_deref()? {
        adjudication::REASON => (adjudication::REASON, Termination::Adjudication),
        stored => {
            let reason = FORFEITS.into_iter().find(|&reason| reason == stored)?;
            (reason, Termination::Forfeit(String::new()))
        }
    };
    Some((Ending { outcome, reason }, termination))
}
