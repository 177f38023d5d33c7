//! The study of one set of rules: its games, its exact result, and what is found in them.

use std::time::Duration;

use nutcracker_arena::matches::openings::write_openings;
use nutcracker_arena::players::Entrant;
use nutcracker_cli::output::Progress;
use nutcracker_cli::signals;
use nutcracker_engine::game::{Game, History};
use nutcracker_engine::{Result, Task};

use super::{Args, Subject};
use crate::balance::findings::Findings;
use crate::balance::{self, Study};
use crate::cli::match_flags;
use crate::cli::solve::SolverFlags;
use crate::report::balance::Variant;

/// Solving is a side issue here, so without `--memory` it gets only so much.
const SOLVING_MEGABYTES: usize = 256;
const SOLVING_TIME: Duration = Duration::from_secs(20);

impl Task<(&Subject<'_>, &Progress)> for &Args {
    type Output = Option<Variant>;

    /// Gives `None` if it is stopped before a game has ended.
    fn run_on<G: Game>(
        self,
        game: &G,
        (subject, progress): (&Subject, &Progress),
    ) -> Result<Option<Variant>> {
        let name = subject.name;
        let entrant = subject.entrant.as_ref();
        let entrant = entrant.expect("only a stop leaves a subject without its player");
        let study = Study {
            game,
            entrant,
            seed: self.seed,
            threads: match_flags::games_at_once(std::slice::from_ref(entrant), self.threads),
            stop: &signals::interruption(),
            on_game: &|| progress.advance(1, format!("({name})")),
            on_rematch: &|| progress.advance(0, format!("({name}, again without a module)")),
        };
        let games = study.play(self.games, self.given_openings(game)?.as_ref())?;
        let played = games.len();
        let games = balance::distinct(games, |played| &played.history);
        if games.is_empty() {
            return Ok(None);
        }

        let solved = progress.bar.suspend(|| self.solve(game, entrant));
        let variant = Variant {
            name: name.to_owned(),
            player: entrant.name.clone(),
            warning: subject.warning.clone(),
            findings: Findings::of(played, &games),
            first_turns: study.first_turns()?,
            modules: study.modules(&games)?,
            solved: solved.clone().ok(),
            unsolved: solved.err(),
        };
        if let Some(path) = &self.save_openings
            && !study.stop.is_requested()
        {
            let openings = games
                .iter()
                .map(|played| &played.history.turns()[..played.opening_turns]);
            write_openings(game, path, openings)?;
        }
        Ok(Some(variant))
    }
}

impl Args {
    /// White's result with perfect play, or else a sentence that says why it is not known.
    fn solve<G: Game>(&self, game: &G, entrant: &Entrant) -> Result<i32, String> {
        let (megabytes, time) = match self.memory {
            Some(megabytes) => (megabytes, None),
            None => (SOLVING_MEGABYTES, Some(SOLVING_TIME)),
        };
        let stop = signals::interruption().inner(time);
        let flags = SolverFlags {
            memory: Some(megabytes),
            threads: self.threads,
        };
        let own_solver = flags.solver(&stop);
        // If the player is `perfect`, its solver has the solution already.
        let solver = entrant.solver().unwrap_or(&own_solver);
        let Ok(solution) = solver.solve(game, &game.start()) else {
            let cause = if signals::cause().is_some() {
                "it was stopped".to_owned()
            } else if stop.is_requested() {
                let seconds = SOLVING_TIME.as_secs();
                format!("it takes over {seconds} seconds; --memory MB lifts that limit")
            } else {
                format!("the game is too large for {megabytes} MB; --memory MB allows more")
            };
            return Err(format!("Solving gave up, as {cause}."));
        };
        let outcomes = solution.outcomes(&History::new(game));
        let best = outcomes.into_iter().map(|(_, outcome)| outcome).max();
        Ok(best.expect("the game is not over before it begins"))
    }
}
