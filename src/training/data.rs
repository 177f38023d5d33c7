//! Stored games in the place of self-play, and the loss on those that are held out.

use nutcracker_bot::self_play::{Round, ThreadPool};
use nutcracker_engine::game::Game;
use nutcracker_engine::network::Native;
use nutcracker_engine::search::{Evaluator, math};
use nutcracker_engine::{Model, Result, random};
use nutcracker_store::Config;
use nutcracker_store::replay::{Experience, ReplayBuffer, StoredGames};

use super::learner::Losses;
use super::source::GameSource;

/// The most held-out positions that a model is tested on.
const TESTED: usize = 20_000;

pub struct Data<G: Game> {
    game: G,
    games: StoredGames,
    held_out: ReplayBuffer<G>,
    /// The same for every model, and drawn as training draws them.
    tested: Vec<usize>,
    pool: ThreadPool,
}

impl<G: Game> Data<G> {
    pub fn new(game: &G, config: &Config, mut games: StoredGames, threads: usize) -> Result<Data<G>> {
        let mut held_out = ReplayBuffer::new(game, config);
        held_out.add(&std::mem::take(&mut games.held_out))?;
        let tested = held_out.draw(TESTED.min(4 * held_out.positions()), &mut random::stream("held out", &[]));
        Ok(Data { game: game.clone(), games, held_out, tested, pool: ThreadPool::new(threads)? })
    }
}

impl<G: Game> GameSource<G> for Data<G> {
    fn pool(&self) -> &ThreadPool {
        &self.pool
    }

    fn gather(
        &mut self,
        round: &Round<G>,
        _: u64,
        meanwhile: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Vec<Experience>> {
        meanwhile()?;
        let taken = round.model.progress.stored_games;
        (taken..taken + round.numbers.end - round.numbers.start).map(|number| self.games.game(number)).collect()
    }

    fn is_stored(&self) -> bool {
        true
    }

    fn held_out_losses(&self, model: &Model) -> Result<Option<Losses>> {
        let mut native = Native::new(&self.game, model)?;
        let mut losses = Losses::default();
        let mean_surprise = |targets: &[f32], chances: &[f32]| {
            let terms = targets.iter().zip(chances).map(|(target, chance)| -target * chance.max(1e-9).ln());
            f64::from(terms.sum::<f32>()) / self.tested.len() as f64
        };
        for &index in &self.tested {
            let mut turns = Vec::new();
            let mut shares = Vec::new();
            let (position, value) = self.held_out.sample(index, 0, &mut turns, &mut shares);
            losses.value += mean_surprise(&value.chances(), &native.value(&position, 0).chances());
            let mut logits = Vec::new();
            native.policy(&position, 0, &turns, &mut logits);
            math::softmax(&mut logits, 1.0);
            losses.policy += mean_surprise(&shares, &logits);
        }
        Ok(Some(losses))
    }
}
