use std::path::PathBuf;

use nutcracker_arena::players::Entrant;
use nutcracker_arena::review::{Mistake, review};
use nutcracker_engine::game::record::Record;
use nutcracker_engine::game::{Game, RuleTable};
use nutcracker_engine::{GameList, Games, Result, Stop, Task, limits};
use nutcracker_store::records::CountTurns;
use nutcracker_store::text;
use serde_json::json;

use super::game_file;
use crate::options::SoloFlags;
use crate::output::{Progress, say};
use crate::signals;

/// Go through recorded games, and mark the turns that threw a result away.
#[derive(clap::Args)]
pub struct Args {
    /// The judge: a model file, a run folder, builtin, uct, alphabeta, perfect or ugi:COMMAND
    player: String,
    /// A file of game records, or of lists of turns
    records: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: SoloFlags,
}

/// Judges one game after another, under one set of rules.
type Judge = Box<dyn FnMut(&Record) -> Result<Option<Vec<Mistake>>>>;

impl Args {
    pub fn run(self, games: &Games<impl GameList>) -> Result<()> {
        let mut records = Vec::new();
        game_file::read(
            &self.records,
            games,
            || self.flags.rules_of(&self.player, games),
            |game| records.push(game),
        )?;
        let stop = signals::interruption();
        // Every game is checked, and has its judge, before the first is searched.
        let mut judges: Vec<(RuleTable, Judge)> = Vec::new();
        let mut assigned = Vec::new();
        for (record, place) in &records {
            assigned.push(
                self.assign(record, &mut judges, games, &stop)
                    .map_err(|error| error.at(place))?,
            );
        }
        let progress = Progress::new(records.len() as u64, "games");
        let mut reviews = Vec::new();
        let mut outcome = Ok(());
        for (number, ((record, _), judge)) in (1..).zip(records.iter().zip(assigned)) {
            let mistakes = match judges[judge].1(record) {
                _ if stop.is_requested() => break,
                Ok(mistakes) => mistakes,
                Err(error) => {
                    outcome = Err(error);
                    break;
                }
            };
            progress.advance(1, "");
            if self.json {
                let mistakes =
                    mistakes.map(|mistakes| Vec::from_iter(mistakes.iter().map(Mistake::to_json)));
                reviews.push(json!({ "game": number, "white": record.white, "black": record.black, "result": record.result, "mistakes": mistakes }));
                continue;
            }
            let lines = match mistakes.as_deref() {
                None => "\n  This player gives no scores, so it cannot judge a turn.".to_owned(),
                Some([]) => "\n  No turn threw a result away.".to_owned(),
                Some(mistakes) => mistakes.iter().map(describe).collect(),
            };
            let [white, black, result] =
                [&record.white, &record.black, &record.result].map(text::printable);
            progress.bar.suspend(|| {
                say(format!(
                    "Game {number}: {white} against {black}, {result}{lines}"
                ))
            });
        }
        if self.json && (outcome.is_ok() || !reviews.is_empty()) {
            say(json!({ "games": reviews }));
        }
        outcome
    }

    /// Checks a record, and gives the place of the judge for its rules.
    fn assign(
        &self,
        record: &Record,
        judges: &mut Vec<(RuleTable, Judge)>,
        games: &Games<impl GameList>,
        stop: &Stop,
    ) -> Result<usize> {
        let rules = games.of_record(&record.rules)?;
        games.run(&rules, CountTurns, record)?;
        if let Some(place) = judges.iter().position(|judge| judge.0 == rules) {
            return Ok(place);
        }
        let (own, entrant) = self.flags.entrant(
            &self.player,
            limits::cores(),
            &games.with_default(rules.clone()),
        )?;
        rules.expect_same("the record", &own, "the player")?;
        judges.push((own, games.run(&rules, self, (entrant, stop.clone()))?));
        Ok(judges.len() - 1)
    }
}

impl Task<(Entrant, Stop)> for &Args {
    type Output = Judge;

    fn run_on<G: Game>(self, game: &G, (entrant, stop): (Entrant, Stop)) -> Result<Judge> {
        let game = game.clone();
        // A judge must name the best turn that it sees, so of a level it takes only the limit.
        let mut player = entrant.new_player_at_full_strength(&game)?;
        let limit = entrant
            .level
            .map_or(entrant.limit, |level| level.limit(entrant.limit));
        let seed = self.flags.seed.unwrap_or(0);
        Ok(Box::new(move |record| {
            review(
                record.history(&game)?,
                record.opening_turns(),
                &mut *player,
                limit,
                seed,
                &stop,
            )
        }))
    }
}

fn describe(mistake: &Mistake) -> String {
    let Mistake {
        number,
        side,
        turn,
        better,
        value_before,
        value_after,
        before,
        after,
        proven,
    } = mistake;
    let [before, after] = [
        (before, value_before, proven[0]),
        (after, value_after, proven[1]),
    ]
    .map(|state| match state {
        (.., Some(proven)) => format!("{proven} (proven)"),
        (verdict, value, None) => format!("{verdict} ({value:+.2})"),
    });
    format!("\n  turn {number}, {side}: {turn}? From {before} to {after}. Better: {better}")
}
