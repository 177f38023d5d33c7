//! The loop's step of self-play: one round of games, on this machine's threads and on any remote
//! workers. The games themselves are in the crate `selfplay`.

use nutcracker_engine::game::Game;
use nutcracker_engine::{Result, random};
use nutcracker_selfplay::replay::Experience;
use nutcracker_selfplay::{Round, RoundPlan, SelfPlay};
use rayon::Scope;

use super::Run;

/// A round offers its games at least so many positions to restart from.
const LEAST_STARTS: usize = 256;

pub struct RoundInProgress<'s, 'plan, G: Game> {
    round: Round<'plan, G>,
    /// The games that remote workers had sent when it began.
    remote_games: Vec<Experience>,
    /// The rest, which this machine plays.
    local: SelfPlay<'s, 'plan, G>,
}

impl<G: Game> Run<'_, G> {
    /// The rounds in an iteration. Each has at least one game.
    pub(super) fn rounds(&self) -> u64 {
        let self_play = &self.setup.config.self_play;
        self_play.rounds.min(self_play.games)
    }

    /// The plan has copies, as learning changes the run while the round is played.
    pub(super) fn plan_round(&self, round: u64) -> RoundPlan<G> {
        let config = self.setup.config;
        let first_game = config.self_play.games * round / self.rounds();
        let end = config.self_play.games * (round + 1) / self.rounds();

        let iteration = self.state.progress.iteration + 1;
        let seed = random::seed("iteration", &[config.training.seed, iteration]);
        let mut random = random::stream("starts", &[seed, round]);
        let starts = LEAST_STARTS.max((end - first_game) as usize);
        let player = self.champion.as_ref().unwrap_or(&self.learner.model);
        RoundPlan {
            game: self.setup.game.clone(),
            config: self.setup.schedule.config_after(self.learner.age().games),
            model: player.clone(),
            starts: self.replay_buffer.undecided(
                starts,
                config.self_play.restart_draws,
                &mut random,
            ),
            seed,
            numbers: first_game..end,
            stop: self.stop.clone(),
        }
    }

    /// Starts the round on all threads except the few that learn, and returns at once.
    pub(super) fn start_self_play<'s, 'plan>(
        &mut self,
        scope: &'s Scope<'plan>,
        plan: &'plan RoundPlan<G>,
    ) -> Result<RoundInProgress<'s, 'plan, G>> {
        let round = plan.round();
        let iterations = self.state.progress.iteration;
        let mut remote_games = Vec::new();
        let local_round = Round {
            numbers: self
                .workers
                .begin_round(&round, iterations, &mut remote_games)?,
            ..round
        };
        let local = self.setup.pool.start(scope, local_round, &self.backend);
        Ok(RoundInProgress {
            round,
            remote_games,
            local,
        })
    }

    /// Lets the threads that were learning join in, and waits for all of the round's games.
    pub(super) fn finish_self_play(
        &mut self,
        self_play: RoundInProgress<G>,
    ) -> Result<Vec<Experience>> {
        let mut games = self_play.remote_games;
        games.extend(self_play.local.finish()?.games_in_order());
        let iterations = self.state.progress.iteration;
        self.workers
            .finish_round(&self_play.round, iterations, &mut games)?;
        Ok(games)
    }
}
