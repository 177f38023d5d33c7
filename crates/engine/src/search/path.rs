//! The edges that a simulation has passed, and the shortcuts that it takes on the way down and up.
//!
//! - An edge with many visits is given several simulations in a row, which begin below it and are
//!   backed up together. That spares most of the way down and up in a long search.
//! - A position that has a node already is not evaluated again.
//! - A result that is proven, or that the rules make plain, is not searched.

use std::sync::atomic::Ordering;

use super::graph::{Claim, Edges, NodeId, NodeRef};
use super::node::{Edge, Node};
use super::{ActionValue, Proven, Tree, Value};
use crate::game::Game;

/// Repeats that end in a draw all count at once, so without a bound the visits of a dead position
/// grow exponentially.
pub const MOST_REPEATS: u32 = 256;

/// A path of so many turns may be going round in a game whose `quiet_turns` does not tell of its
/// repetitions.
const SUSPECT_LENGTH: usize = 200;

/// [`Tuning::repeat_share`](super::Tuning) in 65,536ths, which spares the descent two conversions a
/// step.
#[derive(Clone, Copy)]
pub struct Repeats(u64);

impl Repeats {
    /// The simulations in a row that an edge has earned.
    #[inline(always)]
    pub fn after(self, visits: u32) -> u32 {
        1 + ((u64::from(visits) * self.0) >> 16) as u32
    }
}

/// What the last edge of a path is worth, and how many visits that counts as.
#[derive(Clone, Copy)]
pub struct Backup {
    value: ActionValue,
    proof: Option<Proven>,
    visits: u32,
}

impl Backup {
    #[inline(always)]
    fn of_proof(proven: Proven, visits: u32) -> Backup {
        Backup {
            value: ActionValue::of_mover(proven.value()),
            proof: Some(proven),
            visits,
        }
    }

    #[inline(always)]
    fn of_child<T>(child: NodeRef<T>, visits: u32) -> Backup {
        let (value, proof) = child.for_parent();
        Backup {
            value,
            proof,
            visits,
        }
    }
}

/// What lies at the end of an edge.
pub enum Arrival<'a, T> {
    /// A node to go on from.
    Node(NodeRef<'a, T>),
    NewPosition,
    /// There is nothing to learn below it.
    Known(Backup),
}

struct Step<P> {
    node: NodeId,
    /// Its place among that node's edges.
    edge: u32,
    /// The simulations that have come back through it since it was chosen, and how many it was
    /// given.
    made: u32,
    granted: u32,
    /// Where it leads.
    position: P,
}

pub struct Path<G: Game, const SHARED: bool> {
    steps: Vec<Step<G::Position>>,
    /// The keys of the positions that could repeat: the game's up to the root, then the path's.
    keys: Vec<u64>,
    /// The last node on the path, and where the path ends.
    pub node: NodeId,
    pub position: G::Position,
    pub repeats: Repeats,
}

impl<G: Game, const SHARED: bool> Path<G, SHARED> {
    pub fn new(tree: &Tree<G>) -> Self {
        // Enough that the lists seldom grow.
        const ROOM: usize = 64;
        let mut keys = Vec::with_capacity(tree.root.keys.len() + ROOM);
        keys.extend(&tree.root.keys);
        let repeats = Repeats((65_536.0 * tree.tuning.repeat_share) as u64);
        Path {
            steps: Vec::with_capacity(ROOM),
            keys,
            node: tree.root.node,
            position: tree.root.position,
            repeats,
        }
    }

    /// Readies it for a simulation that begins where the last one's backup ended.
    #[inline(always)]
    pub fn resume(&mut self, tree: &Tree<G>) {
        self.keys.truncate(tree.root.keys.len() + self.steps.len());
        self.position = self
            .steps
            .last()
            .map_or(tree.root.position, |step| step.position);
    }

    /// The simulations that may still begin at its end.
    #[inline(always)]
    pub fn visits_left(&self) -> u32 {
        self.steps
            .last()
            .map_or(MOST_REPEATS, |last| last.granted - last.made)
    }

    /// Passes an edge of the last node, for at most so many simulations in a row.
    #[inline(always)]
    pub fn follow<'a>(
        &mut self,
        tree: &'a Tree<G>,
        node: NodeRef<'a, G::Turn>,
        edges: Edges<'a, G::Turn>,
        index: usize,
        most_visits: u32,
    ) -> Arrival<'a, G::Turn> {
        let edge = &edges[index];
        if index >= node.tried.get() as usize {
            node.tried.raise_to::<SHARED>(index as u32 + 1);
        }
        if SHARED {
            edge.cursors.fetch_add(1, Ordering::Relaxed);
        }
        let visits = edge.visits.get();
        let granted = self.repeats.after(visits).min(most_visits);
        self.position = tree.game.play(&self.position, edge.turn);
        self.steps.push(Step {
            node: node.id(),
            edge: index as u32,
            made: 0,
            granted,
            position: self.position,
        });
        match edge.proof() {
            Some(proven) => Arrival::Known(Backup::of_proof(proven, granted)),
            None => self.arrive(tree, edges, index, visits, granted),
        }
    }

    /// Finds what is at the end of an open edge, which has had so many visits and is granted so
    /// many more.
    #[inline(always)]
    fn arrive<'a>(
        &mut self,
        tree: &'a Tree<G>,
        edges: Edges<'a, G::Turn>,
        index: usize,
        visits: u32,
        granted: u32,
    ) -> Arrival<'a, G::Turn> {
        let linked = edges.child(index);
        let key = match linked {
            Some(child) => child.key,
            None => tree.game.key(&self.position),
        };
        let quiet = tree.game.quiet_turns(&self.position);
        if self.is_repetition(key, quiet) {
            // Another path to this edge may not repeat, so the draw is mixed in and proves nothing.
            let value = edges[index]
                .value()
                .towards_draw(granted as f32 / (visits + granted) as f32);
            return Arrival::Known(Backup {
                value,
                proof: None,
                visits: granted,
            });
        }
        self.keys.push(key);
        let child = match linked {
            Some(child) => child,
            None => {
                let transposition = tree.graph.find(key, quiet);
                if let Some(proven) = tree.plain_proof(&self.position) {
                    return Arrival::Known(Backup::of_proof(proven.for_parent(), 1));
                }
                let Some(transposition) = transposition else {
                    return Arrival::NewPosition;
                };
                edges.link(index, transposition);
                transposition
            }
        };
        self.node = child.id();
        // Lines of quiet turns are long, so there a child that other parents have searched further
        // is only read.
        let lead = if quiet >= 2 {
            Self::lead_of(&child, &edges[index])
        } else {
            0
        };
        if child.proof().is_some() || lead > 0 {
            return Arrival::Known(Backup::of_child(child, lead.clamp(1, granted)));
        }
        Arrival::Node(child)
    }

    /// The visits that a child has had through other parents than this edge's.
    #[inline(always)]
    fn lead_of(child: &Node, edge: &Edge<G::Turn>) -> u32 {
        let visits = child.visits.get();
        // Another cursor's simulations reach the child before the edge, and it will count them
        // itself.
        if SHARED && edge.cursors.load(Ordering::Relaxed) > 1 {
            return 0;
        }
        visits.saturating_sub(edge.visits.get() + 1)
    }

    #[inline(always)]
    fn is_repetition(&self, key: u64, quiet: u32) -> bool {
        let reach = if self.steps.len() < SUSPECT_LENGTH {
            quiet as usize
        } else {
            usize::MAX
        };
        let mut back = 2;
        while back <= reach.min(self.keys.len()) {
            if self.keys[self.keys.len() - back] == key {
                return true;
            }
            back += 2;
        }
        false
    }

    /// Adds a node for the new position at its end, unless another cursor has done so meanwhile.
    #[inline(always)]
    pub fn add_leaf(&self, tree: &Tree<G>, claim: &mut Claim, value: Value) -> Backup {
        let last = &self.steps[self.steps.len() - 1];
        let edges = tree.graph.node(last.node).edges();
        if SHARED && let Some(child) = edges.child(last.edge as usize) {
            return Backup::of_child(child, 1);
        }
        let key = self.keys[self.keys.len() - 1];
        edges.link(
            last.edge as usize,
            tree.graph
                .add(claim, key, tree.game.quiet_turns(&self.position), value),
        );
        Backup {
            value: ActionValue::leading_to(value),
            proof: None,
            visits: 1,
        }
    }

    /// Revises its edges and nodes, up to an edge that has simulations left. The next one begins
    /// below that.
    #[inline(always)]
    pub fn back_up(
        &mut self,
        tree: &Tree<G>,
        Backup {
            value,
            proof,
            visits,
        }: Backup,
    ) {
        if self.steps.len() > tree.root.deepest.get() as usize {
            tree.root
                .deepest
                .raise_to::<SHARED>(self.steps.len() as u32);
        }
        self.revise(tree, value, proof, visits);
    }

    /// Apart, its arguments fit in registers.
    #[inline(never)]
    fn revise(
        &mut self,
        tree: &Tree<G>,
        mut value: ActionValue,
        mut proof: Option<Proven>,
        mut visits: u32,
    ) {
        while let Some(Step {
            node, edge, made, ..
        }) = self.steps.pop()
        {
            self.node = node;
            let node = tree.graph.node(node);
            let edges = node.edges().as_slice();
            visits += made;
            edges[edge as usize].revise::<SHARED>(value, proof, visits);
            if SHARED {
                edges[edge as usize].cursors.fetch_sub(1, Ordering::Relaxed);
            }
            node.average(edges);
            if proof.is_some() {
                node.settle(edges);
            }
            (value, proof) = node.for_parent();
            if let Some(above) = self.steps.last_mut()
                && above.made + visits < above.granted
                && proof.is_none()
            {
                above.made += visits;
                return;
            }
        }
    }

    /// Backs up to the root the simulations that have stopped short of it.
    pub fn unwind(&mut self, tree: &Tree<G>) {
        self.steps.iter_mut().for_each(|step| step.granted = 0);
        self.back_up(tree, Backup::of_child(tree.graph.node(self.node), 0));
    }
}
