//! One game of self-play, which pauses whenever its search must wait for the network.

use std::task::{Poll, ready};

use nutcracker_engine::game::{Game, History, Outcome};
use nutcracker_engine::random::{self, Random};
use nutcracker_engine::search::{BatchedEvaluator, Decision, RootSearch};
use rand::Rng;
use rand::seq::IndexedRandom;

use super::round::Round;
use crate::replay::{Experience, SearchResult};

pub struct Episode<G: Game> {
    search: RootSearch<G>,
    pub number: u64,
    history: History<G>,
    random: Random,
    searches: Vec<SearchResult>,
    /// Infinite in a game that is played out.
    resign_threshold: f32,
    has_resigned: bool,
    iteration: u64,
    simulations: u64,
}

impl<G: Game> Episode<G> {
    pub fn new(round: &Round<G>) -> Episode<G> {
        Episode {
            search: RootSearch::new(&round.config.search),
            number: 0,
            history: History::new(round.game),
            random: random::stream("game", &[]),
            searches: Vec::new(),
            resign_threshold: f32::INFINITY,
            has_resigned: false,
            iteration: round.model.progress.iteration,
            simulations: 0,
        }
    }

    pub fn begin(&mut self, round: &Round<G>, number: u64) {
        let config = &round.config.self_play;
        let mut random = random::stream("game", &[round.seed, number]);
        let restarts = random.random_bool(config.restart_share);
        let start = round.starts.choose(&mut random).filter(|_| restarts);
        self.history = History::from_position(
            round.game,
            start.copied().unwrap_or_else(|| round.game.start()),
        );
        // A restart opens with a random turn half the time, to show what follows turns that the
        // search shuns.
        let most_random_turns = if start.is_some() {
            config.opening_turns.min(1)
        } else {
            config.opening_turns
        };
        self.history
            .play_random(random.random_range(0..=most_random_turns), &mut random);
        let may_resign =
            !random.random_bool(config.play_out_share) && config.resign_threshold < 1.0;
        self.resign_threshold = if may_resign {
            config.resign_threshold as f32
        } else {
            f32::INFINITY
        };
        self.search.follow(None);
        self.number = number;
        self.random = random;
        self.has_resigned = false;
        self.simulations = 0;
    }

    /// Plays on until the game is over, or the oracle puts a question off.
    #[inline(always)]
    pub fn play(&mut self, evaluator: &mut impl BatchedEvaluator<G>) -> Poll<Experience> {
        while self.history.ending().is_none() && !self.has_resigned {
            let decision = ready!(self.search.run(&self.history, &mut self.random, evaluator));
            self.follow(decision);
        }
        Poll::Ready(self.finish())
    }

    #[inline(never)]
    fn follow(
        &mut self,
        Decision {
            turn,
            value,
            policy,
            simulations,
        }: Decision<G::Turn>,
    ) {
        self.simulations += simulations;
        let game = self.history.game();
        let searched = SearchResult::new(
            value,
            policy
                .iter()
                .map(|&(turn, probability)| (game.encode_turn(turn), probability)),
        );
        let opponent_agrees = self
            .searches
            .last()
            .is_some_and(|last| last.value().score > self.resign_threshold);
        self.has_resigned = opponent_agrees && value.score < -self.resign_threshold;
        if !self.has_resigned {
            self.search.follow(Some(searched.value()));
            self.searches.push(searched);
            self.history.play(turn);
        }
    }

    pub fn simulations(&self) -> u64 {
        self.simulations + self.search.simulations()
    }

    fn finish(&mut self) -> Experience {
        let (outcome, reason) = match self.history.ending() {
            Some(ending) => (ending.outcome, ending.reason),
            None => (
                Outcome::won_by(self.history.mover().other()),
                Experience::RESIGNED,
            ),
        };
        Experience {
            start: self.history.start_text(),
            turns: self
                .history
                .turns()
                .iter()
                .map(|&turn| self.history.game().encode_turn(turn))
                .collect(),
            searches: std::mem::take(&mut self.searches),
            outcome,
            reason: reason.to_owned(),
            iteration: self.iteration,
            simulations: self.simulations,
        }
    }
}
