//! What a search knows of a position, and of a turn.
//!
//! Threads change both without locks. A node's value is always computed afresh from its edges, so a
//! write that overtakes another is put right by the next visit. That also keeps it right when
//! several parents share a child.

use std::sync::atomic::{AtomicU8, AtomicU16, Ordering};

use super::graph::{ChildLink, EdgeSpan};
use super::proven::{PackedProof, Proven};
use super::relaxed::Relaxed;
use super::value::{ActionValue, Value};

#[derive(Debug)]
pub struct Edge<T> {
    pub turn: T,
    /// In a shared graph, the simulations that are passing it.
    pub cursors: AtomicU8,
    /// The upper half of an `f32`.
    prior: AtomicU16,
    proof: PackedProof,
    pub visits: Relaxed<u32>,
    /// As of its last visit.
    score: Relaxed<f32>,
    draw: Relaxed<f32>,
    pub(super) link: ChildLink,
}

impl<T> Edge<T> {
    #[inline(always)]
    pub fn new(turn: T, prior: f32) -> Edge<T> {
        Edge {
            turn,
            cursors: 0.into(),
            prior: ((prior.to_bits() >> 16) as u16).into(),
            proof: PackedProof::default(),
            visits: Relaxed::new(0),
            score: Relaxed::new(0.0),
            draw: Relaxed::new(0.0),
            link: ChildLink::none(),
        }
    }

    #[inline(always)]
    pub fn prior(&self) -> f32 {
        f32::from_bits(u32::from(self.prior.load(Ordering::Relaxed)) << 16)
    }

    pub fn set_prior(&self, prior: f32) {
        self.prior
            .store((prior.to_bits() >> 16) as u16, Ordering::Relaxed);
    }

    #[inline(always)]
    pub fn proof(&self) -> Option<Proven> {
        self.proof.get()
    }

    #[inline(always)]
    pub fn is_lost(&self) -> bool {
        matches!(self.proof(), Some(Proven::Loss(_)))
    }

    /// The [`Proven::rank`] of its proof. Without a proof it ranks as a draw does.
    pub fn proof_rank(&self) -> i64 {
        self.proof().map_or(0, Proven::rank)
    }

    /// Its proof, unless that is so long that its count of turns has been cut off.
    pub fn reportable_proof(&self) -> Option<Proven> {
        self.proof()
            .filter(|proven| proven.turns() != Some(PackedProof::MOST_TURNS))
    }

    /// For picking an edge, where speed matters and a proof may be overlooked once.
    #[inline(always)]
    pub(super) fn last_score(&self) -> f32 {
        self.score.get()
    }

    pub fn score(&self) -> f32 {
        self.value().score()
    }

    /// A proof stands, whatever a slower thread has written since.
    #[inline(always)]
    pub fn value(&self) -> ActionValue {
        let last = Value {
            score: self.score.get(),
            draw: self.draw.get(),
        };
        ActionValue::of_mover(self.proof().map_or(last, Proven::value))
    }

    /// Counts visits, after which it is worth `value`, unless another thread has proven it.
    #[inline(always)]
    pub fn revise<const SHARED: bool>(
        &self,
        value: ActionValue,
        proof: Option<Proven>,
        visits: u32,
    ) {
        if let Some(proven) = proof {
            self.proof.set(proven);
        }
        let value = if SHARED && let Some(proven) = self.proof() {
            ActionValue::of_mover(proven.value())
        } else {
            value
        };
        self.score.set(value.score());
        self.draw.set(value.for_mover().draw);
        self.visits.add::<SHARED>(visits);
    }

    /// Takes the value of its child, which is not proven.
    #[inline(always)]
    pub fn refresh<const SHARED: bool>(&self, child: &Node) {
        let score = -child.score();
        // A write would take the cache line from every other thread.
        if !SHARED || score != self.score.get() {
            self.score.set(score);
            self.draw.set(child.draw.get());
        }
    }
}

#[derive(Debug)]
pub struct Node {
    /// The position's key, and with the quiet turns the node's.
    pub key: u64,
    pub quiet: u32,
    /// The evaluator's value, which counts as the first visit.
    own: Value,
    score: Relaxed<f32>,
    draw: Relaxed<f32>,
    pub visits: Relaxed<u32>,
    /// Its edges are in the order of their priors, and so many have been tried.
    pub tried: Relaxed<u32>,
    proof: PackedProof,
    pub(super) span: EdgeSpan,
}

impl Node {
    #[inline(always)]
    pub fn new(key: u64, quiet: u32, own: Value) -> Node {
        Node {
            key,
            quiet,
            own,
            score: Relaxed::new(own.score),
            draw: Relaxed::new(own.draw),
            visits: Relaxed::new(1),
            tried: Relaxed::new(0),
            proof: PackedProof::default(),
            span: EdgeSpan::default(),
        }
    }

    #[inline(always)]
    pub fn is(&self, key: u64, quiet: u32) -> bool {
        (self.key, self.quiet) == (key, quiet)
    }

    #[inline(always)]
    pub fn proof(&self) -> Option<Proven> {
        self.proof.get()
    }

    /// Of a node that is not proven.
    #[inline(always)]
    pub fn score(&self) -> f32 {
        self.score.get()
    }

    #[inline(always)]
    pub fn value(&self) -> Value {
        self.proof().map_or(self.mean_value(), Proven::value)
    }

    #[inline(always)]
    fn mean_value(&self) -> Value {
        Value {
            score: self.score.get(),
            draw: self.draw.get(),
        }
    }

    /// The value and the proof of an edge that leads here.
    #[inline(always)]
    pub fn for_parent(&self) -> (ActionValue, Option<Proven>) {
        match self.proof() {
            Some(proven) => (
                ActionValue::leading_to(proven.value()),
                Some(proven.for_parent()),
            ),
            None => (ActionValue::leading_to(self.mean_value()), None),
        }
    }

    /// Takes the mean of its own value and its edges', by their visits.
    #[inline(always)]
    pub fn average<T>(&self, edges: &[Edge<T>]) {
        let Value {
            mut score,
            mut draw,
        } = self.own;
        let mut visits = 1;
        let mut weight = 1;
        for edge in edges.iter().take(self.tried.get() as usize) {
            let own_visits = edge.visits.get();
            // Nobody would play a turn that is known to lose, so its visits say nothing about this
            // node.
            let own_weight = own_visits * u32::from(!edge.is_lost());
            score += own_weight as f32 * edge.score.get();
            draw += own_weight as f32 * edge.draw.get();
            weight += own_weight;
            visits += own_visits;
        }
        let scale = 1.0 / weight as f32;
        self.score.set(score * scale);
        self.draw.set(draw * scale);
        self.visits.set(visits);
    }

    /// The place of the edge that its proof rests on, if it has a proof.
    pub fn proving_edge<T>(&self, edges: &[Edge<T>]) -> Option<usize> {
        let proven = self.proof()?;
        edges.iter().position(|edge| edge.proof() == Some(proven))
    }

    /// Proves it if one edge wins, or if none is open.
    pub fn settle<T>(&self, edges: &[Edge<T>]) {
        let mut best = Proven::Loss(0);
        let mut all_are_proven = true;
        for edge in edges {
            match edge.proof() {
                Some(proven) if proven.rank() > best.rank() => best = proven,
                Some(_) => {}
                None => all_are_proven = false,
            }
        }
        if all_are_proven || matches!(best, Proven::Win(_)) {
            self.proof.set(best);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proven_edge_keeps_its_value_whatever_comes_late() {
        let edge = Edge::new((), 1.0);
        let proof = Some(Proven::Win(3));
        edge.revise::<true>(ActionValue::of_mover(Value::of_sign(1)), proof, 1);
        edge.revise::<true>(ActionValue::default(), None, 1);
        edge.refresh::<true>(&Node::new(
            0,
            0,
            Value {
                score: 0.4,
                draw: 0.5,
            },
        ));
        assert_eq!(
            (edge.proof(), edge.score(), edge.value().for_mover().draw),
            (proof, 1.0, 0.0)
        );
    }

    #[test]
    fn a_proof_too_long_to_count_keeps_its_result_but_is_not_reported() {
        for (turns, is_reported) in [(254, true), (255, false), (256, false)] {
            let edge = Edge::new((), 1.0);
            let proof = Some(Proven::Loss(turns));
            edge.revise::<false>(ActionValue::default(), proof, 1);
            assert!(edge.is_lost());
            assert_eq!(edge.reportable_proof(), proof.filter(|_| is_reported));
        }
    }
}
