//! What a search has found.

use super::graph::{Edge, NO_NODE, Proof};
use super::{Tree, Value};
use crate::game::{Game, Outcome, list_turns};

/// One turn at the root.
#[derive(Clone, Copy, Debug)]
pub struct Line<T> {
    pub turn: T,
    pub visits: u32,
    pub value: Value,
    /// Above 0 for a proven win and below for a proven loss; higher is better.
    pub rank: i32,
    pub is_proven: bool,
}

/// Orders edges for play. Visits measure trust, and the value corrects for a turn that has lately risen or fallen.
fn merit<T>(edge: &Edge<T>, most_visits: u32) -> (i32, bool, f32) {
    let trusted = edge.visits > 0 && (edge.visits >= most_visits / 4 || edge.proof == Proof::Draw);
    let doubt = if edge.proof == Proof::Draw { 0.0 } else { 1.0 / (edge.visits as f32).sqrt() };
    (edge.proof.rank(), trusted, if trusted { edge.value.score - doubt } else { edge.visits as f32 + edge.prior })
}

impl<G: Game> Tree<G> {
    pub(super) fn root_edges(&self) -> &[Edge<G::Turn>] {
        self.graph.edges_of(self.root)
    }

    pub fn root_value(&self) -> Value {
        self.graph.nodes[self.root as usize].value()
    }

    pub fn lines(&self) -> impl Iterator<Item = Line<G::Turn>> {
        self.root_edges().iter().map(|edge| Line {
            turn: edge.turn,
            visits: edge.visits,
            value: edge.value,
            rank: edge.proof.rank(),
            is_proven: edge.proof != Proof::Open,
        })
    }

    fn best_of(edges: &[Edge<G::Turn>]) -> Option<usize> {
        let most_visits = edges.iter().filter(|edge| !edge.is_lost()).map(|edge| edge.visits).max().unwrap_or(0);
        let order = |&left: &usize, &right: &usize| {
            merit(&edges[left], most_visits)
                .partial_cmp(&merit(&edges[right], most_visits))
                .unwrap_or(std::cmp::Ordering::Equal)
        };
        (0..edges.len()).rev().max_by(order)
    }

    /// The turn to play in a match.
    pub fn best_turn(&mut self) -> G::Turn {
        let index = self.pick_safely(|tree| Tree::<G>::best_of(tree.root_edges()).unwrap_or(0));
        self.root_edges()[index].turn
    }

    /// Picks again for as long as the opponent could answer the pick by winning at once.
    pub(super) fn pick_safely(&mut self, mut pick: impl FnMut(&Tree<G>) -> usize) -> usize {
        loop {
            let index = pick(self);
            let edge = self.root_edges()[index];
            let (game, next) = (&self.game, self.game.play(&self.root_position, edge.turn));
            let lost = Outcome::won_by(game.mover(&next));
            let wins = |turn| game.ending(&game.play(&next, turn)).is_some_and(|ending| ending.outcome == lost);
            if edge.proof != Proof::Open || !list_turns(game, &next).into_iter().any(wins) {
                return index;
            }
            self.prove_root_edge(self.graph.nodes[self.root as usize].first_edge as usize + index, Proof::Loss(2));
            self.graph.settle(self.root);
        }
    }

    /// The line of best play that begins with `first`.
    pub fn variation(&self, first: G::Turn) -> Vec<G::Turn> {
        let (mut line, mut next) = (Vec::new(), self.root_edges().iter().find(|edge| edge.turn == first));
        while let Some(edge) = next.filter(|_| line.len() < 64) {
            line.push(edge.turn);
            let edges = if edge.child == NO_NODE { &[] } else { self.graph.edges_of(edge.child) };
            next = Tree::<G>::best_of(edges).map(|best| &edges[best]).filter(|edge| edge.visits > 0);
        }
        line
    }
}
