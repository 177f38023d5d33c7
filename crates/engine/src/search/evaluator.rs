//! How a search asks for evaluations.

use std::task::Poll;

use super::value::Value;
use crate::game::Game;

/// Judges one position at a time. `slot` is the same in both calls for a position, so that work can
/// be kept for the second, which may come much later or never.
pub trait Evaluator<G: Game> {
    fn value(&mut self, position: &G::Position, slot: usize) -> Value;

    /// Appends a logit for each turn.
    fn policy(
        &mut self,
        position: &G::Position,
        slot: usize,
        turns: &[G::Turn],
        logits: &mut Vec<f32>,
    );
}

/// An [`Evaluator`] that may put a question off, to answer it in a batch. The search then pauses,
/// and when it is run again it asks the same question.
pub trait BatchedEvaluator<G: Game> {
    fn value(&mut self, position: &G::Position, slot: usize) -> Poll<Value>;

    fn policy(
        &mut self,
        position: &G::Position,
        slot: usize,
        turns: &[G::Turn],
        logits: &mut Vec<f32>,
    ) -> Poll<()>;
}

/// An oracle that puts nothing off.
pub struct AtOnce<'a, E>(pub &'a mut E);

impl<G: Game, E: Evaluator<G>> BatchedEvaluator<G> for AtOnce<'_, E> {
    #[inline(always)]
    fn value(&mut self, position: &G::Position, slot: usize) -> Poll<Value> {
        Poll::Ready(self.0.value(position, slot))
    }

    #[inline(always)]
    fn policy(
        &mut self,
        position: &G::Position,
        slot: usize,
        turns: &[G::Turn],
        logits: &mut Vec<f32>,
    ) -> Poll<()> {
        self.0.policy(position, slot, turns, logits);
        Poll::Ready(())
    }
}

/// The result of work whose oracle was [`AtOnce`].
#[inline(always)]
pub fn at_once<T>(work: Poll<T>) -> T {
    let Poll::Ready(result) = work else {
        unreachable!("no question was put off")
    };
    result
}
