//! One game of self-play. It pauses whenever its search must wait for the network, so that one
//! thread can play many games and evaluate their leaves in a batch.

use std::task::{Poll, ready};

use nutcracker_engine::game::{Game, History};
use nutcracker_engine::random::{self, Random};
use nutcracker_engine::search::{BatchedEvaluator, Decision, RootSearch, Value};
use rand::Rng;
use rand::seq::IndexedRandom;

use crate::replay::{Experience, SearchResult, Sibling};
use crate::round::Round;

/// A game in progress. It is used again for the next game, so that the search keeps its memory.
pub struct Episode<G: Game> {
    search: RootSearch<G>,
    /// The game's number in its round.
    pub number: u64,
    history: History<G>,
    random: Random,
    searches: Vec<SearchResult>,
    /// Infinite in a game that is played to its end.
    resign_threshold: f32,
    has_resigned: bool,
    keeps_siblings: bool,
    /// The iteration of the model that plays.
    iteration: u64,
    /// The simulations of the finished searches.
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
            keeps_siblings: round.config.replay.sibling_share > 0.0,
            iteration: round.model.progress.iteration,
            simulations: 0,
        }
    }

    /// Sets up the round's game with this number.
    pub fn begin(&mut self, round: &Round<G>, number: u64) {
        let config = &round.config.self_play;
        self.number = number;
        self.random = random::stream("game", &[round.seed, number]);
        self.history = opening(round, &mut self.random);

        // Some games are played out, so that the network also sees how lost positions end.
        let is_played_out = self.random.random_bool(config.play_out_share);
        self.resign_threshold = if is_played_out || config.resign_threshold >= 1.0 {
            f32::INFINITY
        } else {
            config.resign_threshold as f32
        };
        self.has_resigned = false;
        self.simulations = 0;
        self.search.follow(None);
    }

    /// Plays on until the game is over, or until the evaluator makes the search wait.
    #[inline(always)]
    pub fn play(&mut self, evaluator: &mut impl BatchedEvaluator<G>) -> Poll<Experience> {
        while self.history.ending().is_none() && !self.has_resigned {
            let decision = ready!(self.search.run(&self.history, &mut self.random, evaluator));
            self.play_or_resign(decision);
        }
        Poll::Ready(self.finish())
    }

    /// The simulations so far, with those of a search in progress.
    pub fn simulations(&self) -> u64 {
        self.simulations + self.search.simulations()
    }

    #[inline(never)]
    fn play_or_resign(&mut self, decision: Decision<G::Turn>) {
        self.simulations += decision.simulations;
        self.has_resigned = self.should_resign(decision.value);
        if self.has_resigned {
            return;
        }
        let game = self.history.game();
        let policy = decision
            .policy
            .iter()
            .map(|&(turn, probability)| (game.encode_turn(turn), probability));
        let mut result = SearchResult::new(decision.value, policy);
        if self.keeps_siblings {
            let encoded = |&(turn, value)| Sibling::new(game.encode_turn(turn), value);
            result.siblings = decision.siblings.iter().map(encoded).collect();
        }
        self.search.follow(Some(result.value()));
        self.searches.push(result);
        self.history.play(decision.turn);
    }

    /// A player resigns only if the opponent's last search agrees that the game is decided.
    fn should_resign(&self, value: Value) -> bool {
        let opponent = self.history.mover().other();
        let mut latest_first = self.history.movers().rev().zip(self.searches.iter().rev());
        let Some((_, opponents)) = latest_first.find(|&(mover, _)| mover == opponent) else {
            return false;
        };
        value.score < -self.resign_threshold && opponents.value().score > self.resign_threshold
    }

    fn finish(&mut self) -> Experience {
        let game = self.history.game();
        let ending = Experience::ending_of(&self.history);
        let turns = self.history.turns().iter();
        Experience {
            start: self.history.start_text(),
            turns: turns.map(|&turn| game.encode_turn(turn)).collect(),
            searches: std::mem::take(&mut self.searches),
            outcome: ending.outcome,
            reason: ending.reason.to_owned(),
            iteration: self.iteration,
            simulations: self.simulations,
        }
    }
}

/// How a game begins: at the start or at a position from the replay buffer, and then with a few
/// random turns.
fn opening<G: Game>(round: &Round<G>, random: &mut Random) -> History<G> {
    let config = &round.config.self_play;
    let restarts = random.random_bool(config.restart_share);
    let (start, most_random_turns) = match round.starts.choose(random) {
        // Half of these open with one random turn, to show what follows a turn that the search
        // would not have chosen.
        Some(&position) if restarts => (position, config.opening_turns.min(1)),
        _ => (round.game.start(), config.opening_turns),
    };
    let mut history = History::from_position(round.game, start);
    let random_turns = random.random_range(0..=most_random_turns);
    history.play_random(random_turns, random);
    history
}
