//! What a search has found.

use super::node::Edge;
use super::tree::Tree;
use super::{Proven, Value};
use crate::game::{Game, Outcome, list_turns};

fn most_visits<T>(edges: &[Edge<T>]) -> u32 {
    edges
        .iter()
        .filter(|edge| !edge.is_lost())
        .map(|edge| edge.visits.get())
        .max()
        .unwrap_or(0)
}

impl<G: Game> Tree<G> {
    pub fn root_value(&self) -> Value {
        self.root_node().value()
    }

    /// The length of the longest simulation from this root.
    pub fn deepest(&self) -> u32 {
        self.root.deepest.get()
    }

    /// The indices of the root's edges, the best first.
    pub fn ranking(&self) -> Vec<usize> {
        self.rank(self.root_edges())
    }

    /// Visits measure trust, and values correct for a turn that has lately risen or fallen.
    fn rank(&self, edges: &[Edge<G::Turn>]) -> Vec<usize> {
        let most_visits = most_visits(edges);
        let trusted = (f64::from(most_visits) * f64::from(self.tuning.trusted_share)) as u32;
        let merit = |edge: &Edge<G::Turn>| match edge.visits.get() {
            _ if edge.proof().is_some() => edge.score(),
            visits if visits > trusted => {
                edge.score() - self.tuning.caution / (visits as f32).sqrt()
            }
            visits => {
                (visits as f32 + edge.prior()) / (most_visits + 1) as f32
                    - (3.0 + self.tuning.caution)
            }
        };
        // Read once, as other threads may be changing them.
        let merits: Vec<(i64, f32)> = edges
            .iter()
            .map(|edge| (edge.proof_rank(), merit(edge)))
            .collect();
        let mut order: Vec<usize> = (0..edges.len()).collect();
        order.sort_by(|&left, &right| {
            merits[right]
                .0
                .cmp(&merits[left].0)
                .then(merits[right].1.total_cmp(&merits[left].1))
        });
        order
    }

    /// The multiple of a turn's usual time that this position deserves: none with only one turn
    /// that may not lose, little where one turn gets nearly all visits, and most where another has
    /// begun to look better.
    pub fn difficulty(&self) -> f32 {
        let edges = self.root_edges();
        if edges.iter().filter(|edge| !edge.is_lost()).count() == 1 {
            return 0.0;
        }
        let share =
            edges[self.rank(edges)[0]].visits.get() as f32 / self.root_node().visits.get() as f32;
        2.2 - 2.0 * share.min(1.0)
    }

    /// Makes sure that the best turn does not lose at once, unless every turn does.
    pub fn check_best_turn(&self) {
        self.pick_safely(|tree| tree.rank(tree.root_edges())[0]);
    }

    /// Picks again for as long as the opponent could answer the pick by winning at once.
    pub(super) fn pick_safely(&self, mut pick: impl FnMut(&Tree<G>) -> usize) -> usize {
        loop {
            let index = pick(self);
            let edge = &self.root_edges()[index];
            let game = &self.game;
            let next = self.game.play(&self.root.position, edge.turn);
            let lost = Outcome::won_by(game.mover(&next));
            let wins = |turn| {
                game.ending(&game.play(&next, turn))
                    .is_some_and(|ending| ending.outcome == lost)
            };
            let may_be_worse = matches!(edge.proof(), None | Some(Proven::Loss(3..)));
            if !may_be_worse || !list_turns(game, &next).into_iter().any(wins) {
                return index;
            }
            self.prove_root_edge(index, Proven::Loss(2));
        }
    }

    /// The line of best play that begins with `first`. It ends with a turn that repeats a position,
    /// unless a proof goes on from there.
    pub fn variation(&self, first: G::Turn) -> Vec<G::Turn> {
        let most_turns = |edge: &Edge<G::Turn>| {
            if edge.proof().is_none() { 64 } else { 1024 }
        };
        let mut line = Vec::new();
        let mut keys = self.root.keys.clone();
        let mut edges = self.root_node().edges();
        let mut next = edges.iter().position(|edge| edge.turn == first);
        while let Some(index) = next.filter(|&index| line.len() < most_turns(&edges[index])) {
            line.push(edges[index].turn);
            let Some(child) = edges.child(index) else {
                break;
            };
            // A proof may come from another path, on which this position was new.
            let occurrences = 1 + keys.iter().filter(|&&key| key == child.key).count() as u32;
            if occurrences > 1
                && (child.proof().is_none() || occurrences == self.game.repetitions())
            {
                break;
            }
            keys.push(child.key);
            edges = child.edges();
            let best_tried = || {
                self.rank(&edges)
                    .first()
                    .copied()
                    .filter(|&best| edges[best].visits.get() > 0)
            };
            next = child.proving_edge(&edges).or_else(best_tried);
        }
        line
    }
}
