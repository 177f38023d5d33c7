use std::path::PathBuf;
use std::time::{Duration, Instant};

use nutcracker_arena::matches::conclusion::{conclusion, unfairness};
use nutcracker_arena::matches::referee::{Termination, Thinking};
use nutcracker_arena::matches::resume::{self, Terms};
use nutcracker_arena::players::Entrant;
use nutcracker_arena::players::spec::Spec;
use nutcracker_arena::statistics::sprt::Sprt;
use nutcracker_arena::{Match, Played, Tally};
use nutcracker_cli::options;
use nutcracker_cli::output::{self, Progress, say};
use nutcracker_engine::game::{Game, Outcome};
use nutcracker_engine::{GameList, Games, Result, Task, limits};
use nutcracker_store::records::RecordFile;
use nutcracker_store::text;
use serde_json::{Value, json};

use super::match_flags::MatchFlags;
use super::stats::{self, SprtFlags};

/// Records are written at most this often, as each write waits for the disk.
const WRITE_EVERY: Duration = Duration::from_millis(200);

/// Play a match between two players, from paired openings.
#[derive(clap::Args)]
pub struct Args {
    /// A model file, a run folder, builtin, random, uct, alphabeta, perfect or ugi:COMMAND; @sims=N
    /// and the like limit it
    a: String,
    /// Its opponent
    b: String,
    /// Games to play, or the most with --sprt [default: 200; 100000 with --sprt]
    #[arg(long, value_name = "N", value_parser = options::whole::<u64>(1, limits::GAMES))]
    games: Option<u64>,
    #[command(flatten)]
    sprt: SprtFlags,
    /// Add the games to this file
    #[arg(long, value_name = "FILE", value_parser = options::output())]
    records: Option<PathBuf>,
    /// Count this match's games in the --records file, and play only the missing ones
    #[arg(long, requires = "records")]
    resume: bool,
    #[command(flatten)]
    flags: MatchFlags,
}

impl Args {
    pub fn run(self, games: &Games<impl GameList>) -> Result<()> {
        let sprt = self.sprt.test()?;
        let (rules, entrants) = self.flags.entrants(
            &[Spec::parse(&self.a, games)?, Spec::parse(&self.b, games)?],
            games,
        )?;
        games.run(&rules, &self, (&entrants[..], sprt))
    }

    fn play_on<G: Game>(
        &self,
        plan: &Match<G>,
        tally: &mut Tally,
        mut file: Option<&mut RecordFile>,
    ) -> Result<()> {
        let progress = Progress::new(2 * plan.pairs, "games");
        let terms = Terms::of(plan);
        let mut unwritten = Vec::new();
        let mut last_write = Instant::now();
        let outcome = plan.play_on(tally, |pair: &[Played<G>; 2], tally| {
            let seatings = [[&self.a[..], &self.b], [&self.b, &self.a]];
            let games = pair.iter().zip(seatings).zip(tally.games() - 2..);
            for ((played, names), number) in
                games.filter(|(_, number)| !plan.known.contains_key(number))
            {
                if let Termination::Forfeit(detail) = &played.termination {
                    let loser = names[usize::from(played.ending.outcome == Outcome::WhiteWins)];
                    progress.note(format!(
                        "{loser} forfeits ({}): it {detail}",
                        played.ending.reason
                    ));
                }
                unwritten.extend(file.is_some().then(|| terms.record(played, names, number)));
            }
            let llr = plan.sprt.map_or(String::new(), |sprt| {
                format!(", LLR {:.2}", sprt.llr(&tally.pairs))
            });
            progress.advance(2, format!("Elo {}{llr}", tally.elo()));
            if let Some(file) = file
                .as_mut()
                .filter(|_| last_write.elapsed() >= WRITE_EVERY)
            {
                last_write = Instant::now();
                file.add(&std::mem::take(&mut unwritten))?;
            }
            Ok(())
        });
        outcome.and(file.map_or(Ok(()), |file| file.add(&unwritten)))
    }

    fn fields<G: Game>(&self, plan: &Match<G>, tally: &Tally) -> Value {
        let sprt = plan.sprt;
        let results = |[wins, draws, losses]: [u64; 3]| json!({ "wins": wins, "draws": draws, "losses": losses });
        let [wins, draws, losses] = tally.results();
        let mut fields = json!({
            "a": self.a, "b": self.b, "games": tally.games(), "wins": wins, "draws": draws, "losses": losses,
            "distinct_games": tally.distinct_games(), "forfeits": tally.forfeits, "adjudicated": tally.adjudicated(),
            "as_white": results(tally.by_colour[0]), "as_black": results(tally.by_colour[1]),
            "endings": tally.by_ending.iter().map(|(reason, counts)| (*reason, results(*counts))).collect::<Value>(),
            "turns": tally.turns, "simulations": tally.simulations,
            "milliseconds_per_turn": tally.thinking.map(Thinking::milliseconds_per_turn),
            "conclusion": conclusion([&self.a, &self.b], plan, tally),
        });
        fields
            .as_object_mut()
            .into_iter()
            .for_each(|fields| fields.extend(stats::fields(&tally.pairs, sprt)));
        fields["score"] = tally.score().into();
        if sprt.is_some() && unfairness([&self.a, &self.b], plan, tally).is_some() {
            fields["sprt"]["decision"] = Value::Null;
        }
        fields
    }

    fn report<G: Game>(&self, plan: &Match<G>, tally: &Tally) -> String {
        let sprt = plan
            .sprt
            .filter(|_| unfairness([&self.a, &self.b], plan, tally).is_none());
        let results =
            |[wins, draws, losses]: [u64; 3]| format!("{wins} won, {draws} drawn, {losses} lost");
        let mut rows = vec![
            (
                "games".to_owned(),
                format!("{} ({} distinct)", tally.games(), tally.distinct_games()),
            ),
            (
                "result".to_owned(),
                format!(
                    "{}: {:.1}%",
                    results(tally.results()),
                    100.0 * tally.score()
                ),
            ),
        ];
        rows.extend(stats::rows(&tally.pairs, sprt));
        rows.extend(
            ["as White", "as Black"]
                .map(str::to_owned)
                .into_iter()
                .zip(tally.by_colour.map(results)),
        );
        rows.extend(
            tally
                .by_ending
                .iter()
                .map(|(reason, counts)| (format!("ending: {reason}"), results(*counts))),
        );
        rows.extend((tally.forfeits != [0, 0]).then(|| {
            (
                "forfeits".to_owned(),
                format!("{} to {}", tally.forfeits[0], tally.forfeits[1]),
            )
        }));
        // The text of a match by simulations follows from its seed.
        let is_timed = plan.entrants.iter().any(Entrant::is_timed);
        if let ([Some(first), Some(second)], true) = (
            tally.thinking.map(Thinking::milliseconds_per_turn),
            is_timed,
        ) {
            rows.push((
                "milliseconds a turn".to_owned(),
                format!("{first:.2} to {second:.2}"),
            ));
        }
        let [a, b] = [&self.a, &self.b].map(text::printable);
        format!(
            "{a} against {b}\n{}{}",
            stats::table(&rows),
            conclusion([&a, &b], plan, tally)
        )
    }
}

impl Task<(&[Entrant], Option<Sprt>)> for &Args {
    type Output = ();

    fn run_on<G: Game>(self, game: &G, (entrants, sprt): (&[Entrant], Option<Sprt>)) -> Result<()> {
        let games = self
            .games
            .unwrap_or(if sprt.is_some() { 100_000 } else { 200 });
        let mut plan = Match {
            sprt,
            ..self.flags.plan(game, entrants, games)?
        };
        let mut file = self.records.as_deref().map(RecordFile::open).transpose()?;
        if let Some(path) = self.records.as_deref().filter(|_| self.resume) {
            plan.known = resume::known_games(&plan, path)?.into();
            file = file.map(RecordFile::taking_all);
        }
        if !plan.known.is_empty() {
            output::note(format!(
                "resuming the match after {} games",
                plan.known.range(..2 * plan.pairs).count()
            ));
        }
        let mut tally = Tally::default();
        let outcome = self.play_on(&plan, &mut tally, file.as_mut());
        file.iter().for_each(output::note_repeats);
        // Games that could not be saved were still played.
        if outcome.is_ok() || tally.games() > 0 {
            say(if self.flags.json {
                self.fields(&plan, &tally).to_string()
            } else {
                self.report(&plan, &tally)
            });
        }
        outcome
    }
}
