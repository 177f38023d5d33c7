//! Self-play through LibTorch, with one leaf of each of many games in a batch.

use std::task::Poll;

use nutcracker_engine::Result;
use nutcracker_engine::game::Game;
use nutcracker_engine::network::Architecture;
use nutcracker_engine::search::{BatchedEvaluator, Value};
use nutcracker_selfplay::{Backend, BatchedSelfPlay, Episode, Played, Round, Share};
use nutcracker_store::Config;

use super::batch::InputBatch;
use super::device;
use super::network::Network;

/// What the network said of one game's leaf.
#[derive(Default)]
struct Answers {
    /// The last batch's, until the search asks again.
    value: Option<Value>,
    logits: Vec<f32>,
    /// The logits that came with the value of each node, where a second pass would cost more than
    /// keeping them.
    kept: Option<Vec<Vec<f32>>>,
}

/// Gives a game the last batch's answer, and puts its next question into the next batch.
struct Batcher<'a, G: Game> {
    game: &'a G,
    batch: &'a mut InputBatch,
    turns: &'a mut Vec<G::Turn>,
    answers: &'a mut Answers,
}

impl<G: Game> BatchedEvaluator<G> for Batcher<'_, G> {
    fn value(&mut self, position: &G::Position, slot: usize) -> Poll<Value> {
        let Some(value) = self.answers.value.take() else {
            self.turns.clear();
            if self.answers.kept.is_some() {
                self.game.turns(position, self.turns);
            }
            self.batch.push(self.game, position, self.turns);
            return Poll::Pending;
        };
        if let Some(kept) = &mut self.answers.kept {
            kept.resize_with(kept.len().max(slot + 1), Vec::new);
            std::mem::swap(&mut kept[slot], &mut self.answers.logits);
        }
        Poll::Ready(value)
    }

    fn policy(
        &mut self,
        position: &G::Position,
        slot: usize,
        turns: &[G::Turn],
        logits: &mut Vec<f32>,
    ) -> Poll<()> {
        match &self.answers.kept {
            Some(kept) => logits.extend(&kept[slot]),
            None if self.answers.value.take().is_some() => logits.extend(&self.answers.logits),
            None => {
                self.batch.push(self.game, position, turns);
                return Poll::Pending;
            }
        }
        Poll::Ready(())
    }
}

pub struct LibTorch;

impl BatchedSelfPlay for LibTorch {
    fn backend<G: Game>(config: &Config) -> Result<Option<Backend<G>>> {
        if !config.plays_with_libtorch() {
            return Ok(None);
        }
        device::device(&config.training.device, config.network.architecture)?;
        Ok(Some(|round, share| {
            device::guarded(|| play_share(round, share))
        }))
    }
}

fn play_share<G: Game>(round: &Round<G>, share: Share) -> Result<Played> {
    let network = Network::new(
        round.model,
        device::device(&round.config.training.device, round.model.shape.kind)?,
    );
    let keeps_logits = round.model.shape.kind == Architecture::Residual;
    // A result depends on the rest of its batch in the last bits, so each thread's games are fixed
    // beforehand.
    let mut numbers = round
        .numbers
        .clone()
        .skip(share.index as usize)
        .step_by(share.stride as usize);
    let seat = |number: u64| {
        let mut episode = Episode::new(round);
        episode.begin(round, number);
        (
            episode,
            Answers {
                kept: keeps_logits.then(Vec::new),
                ..Answers::default()
            },
        )
    };
    let mut seats: Vec<_> = numbers
        .by_ref()
        .take(round.config.self_play.batch_size)
        .map(seat)
        .collect();
    let mut batch = InputBatch::new(round.game, round.model)?;
    let mut turns = Vec::new();
    let mut games = Vec::new();
    while !round.stop.is_requested() {
        batch.clear();
        seats.retain_mut(|(episode, answers)| {
            let mut batcher = Batcher {
                game: round.game,
                batch: &mut batch,
                turns: &mut turns,
                answers,
            };
            while let Poll::Ready(experience) = episode.play(&mut batcher) {
                games.push((episode.number, experience));
                let Some(number) = numbers.next() else {
                    return false;
                };
                episode.begin(round, number);
            }
            true
        });
        if seats.is_empty() {
            break;
        }
        let outputs = network.evaluate(&batch);
        for (index, (_, answers)) in seats.iter_mut().enumerate() {
            answers.value = Some(outputs.value(index));
            outputs.policy(index)[..batch.turn_counts[index]].clone_into(&mut answers.logits);
        }
    }
    Ok(Played {
        games,
        unfinished: seats.iter().map(|(episode, _)| episode.simulations()).sum(),
    })
}
