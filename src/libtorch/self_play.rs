//! Self-play through LibTorch. Each thread plays many games at once, and a batch has one leaf from
//! each of them.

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

/// The network's outputs for one game.
struct Answers {
    /// The last batch's value, until the search takes it.
    value: Option<Value>,
    /// The last batch's logits.
    logits: Vec<f32>,
    /// The logits that came with the value of each node, by slot. They are kept only for a residual
    /// network, where that costs less than a second forward pass.
    kept: Option<Vec<Vec<f32>>>,
}

/// The evaluator of one game's search. It has the last batch's outputs for that game, and puts the
/// next position that the search wants into the next batch.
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
        if let Some(kept) = &self.answers.kept {
            logits.extend(&kept[slot]);
        } else if self.answers.value.take().is_some() {
            logits.extend(&self.answers.logits);
        } else {
            self.batch.push(self.game, position, turns);
            return Poll::Pending;
        }
        Poll::Ready(())
    }
}

/// The back end `libtorch` of self-play.
pub struct LibTorch;

impl BatchedSelfPlay for LibTorch {
    fn backend<G: Game>(config: &Config) -> Result<Option<Backend<G>>> {
        if !config.plays_with_libtorch() {
            return Ok(None);
        }
        // A missing device is reported now, before any game.
        device::device(&config.training.device, config.network.architecture)?;
        Ok(Some(|round, share| {
            device::guarded(|| play_share(round, share))
        }))
    }
}

/// A game in progress.
struct Seat<G: Game> {
    episode: Episode<G>,
    answers: Answers,
}

impl<G: Game> Seat<G> {
    fn new(round: &Round<G>, number: u64) -> Seat<G> {
        let mut episode = Episode::new(round);
        episode.begin(round, number);
        let keeps_logits = round.model.shape.kind == Architecture::Residual;
        let answers = Answers {
            value: None,
            logits: Vec::new(),
            kept: keeps_logits.then(Vec::new),
        };
        Seat { episode, answers }
    }
}

/// Plays one thread's share of a round's games.
fn play_share<G: Game>(round: &Round<G>, share: Share) -> Result<Played> {
    let device = device::device(&round.config.training.device, round.model.shape.kind)?;
    let network = Network::new(round.model, device);
    // The last bits of an output depend on the rest of its batch. So each thread's games are fixed
    // beforehand, which keeps a run repeatable.
    let mut numbers = round
        .numbers
        .clone()
        .skip(share.index as usize)
        .step_by(share.stride as usize);
    let mut seats: Vec<_> = numbers
        .by_ref()
        .take(round.config.self_play.batch_size)
        .map(|number| Seat::new(round, number))
        .collect();
    let mut batch = InputBatch::new(round.game, round.model)?;
    let mut turns = Vec::new();
    let mut games = Vec::new();
    while !round.stop.is_requested() {
        batch.clear();
        // Each game goes on until it needs the network. When a game ends, its seat takes the next
        // one, or is removed if there is none.
        seats.retain_mut(|Seat { episode, answers }| {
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
        for (index, Seat { answers, .. }) in seats.iter_mut().enumerate() {
            answers.value = Some(outputs.value(index));
            outputs.policy(index)[..batch.turn_counts[index]].clone_into(&mut answers.logits);
        }
    }
    Ok(Played {
        games,
        unfinished: seats.iter().map(|seat| seat.episode.simulations()).sum(),
    })
}
