//! One simulation after another: descend by PUCT, ask for an evaluation, back it up.
//!
//! An edge with many visits is given several simulations in a row, which begin below it and are backed up together.
//! That spares most of the way down and up in a long search.

use std::hint::select_unpredictable;
use std::sync::atomic::Ordering;
use std::task::{Poll, ready};

use super::graph::{Claim, NodeId};
use super::node::{Edge, Node};
use super::priors::Priors;
use super::value::Proof;
use super::{ActionValue, AtOnce, Evaluator, Oracle, Tree, Value, at_once};
use crate::game::Game;

/// Repeats that end in a draw all count at once, so without a bound the visits of a dead position grow exponentially.
const MOST_REPEATS: u32 = 256;

/// A path of so many turns may be going round in a game whose `quiet_turns` does not tell of its repetitions.
const SUSPECT_LENGTH: usize = 200;

/// What a simulation must know about its leaf before it can go on.
#[derive(Clone, Copy)]
enum Need {
    Value,
    Policy,
}

/// An edge that the simulation has passed.
struct Step<P> {
    node: NodeId,
    /// Its place among that node's edges.
    edge: u32,
    /// The simulations that have come back through it since it was chosen, and how many it was given.
    made: u32,
    granted: u32,
    /// Where it leads.
    position: P,
}

/// Where one simulation is. With `SHARED`, other cursors are under way in the same tree.
pub(super) struct Cursor<G: Game, const SHARED: bool> {
    path: Vec<Step<G::Position>>,
    /// The keys of the positions that could repeat: the game's up to the root, then the path's.
    keys: Vec<u64>,
    /// Where the path has got to.
    node: NodeId,
    leaf: G::Position,
    need: Option<Need>,
    /// In 65,536ths, which spares the descent two conversions a step.
    repeat_share: u64,
    priors: Priors<G::Turn>,
    claim: Claim,
}

/// A cursor between two simulations. Only [`Cursor::run`] gives one, so none is begun or finished in mid-descent.
pub(super) struct Idle<'a, G: Game, const SHARED: bool>(&'a mut Cursor<G, SHARED>);

impl<G: Game, const SHARED: bool> Idle<'_, G, SHARED> {
    /// Begins a simulation, by the root's edge of this index if one is given.
    #[inline(always)]
    pub fn begin(self, tree: &Tree<G>, first_edge: Option<usize>) {
        let Idle(cursor) = self;
        cursor.keys.truncate(tree.root.keys.len() + cursor.path.len());
        cursor.leaf = cursor.path.last().map_or(tree.root.position, |step| step.position);
        cursor.need = cursor.descend(tree, first_edge);
    }

    /// Backs up the simulations that have not reached the root yet.
    pub fn finish(self, tree: &Tree<G>) {
        let Idle(cursor) = self;
        let (value, proof) = tree.graph.node(cursor.node).for_parent();
        cursor.path.iter_mut().for_each(|step| step.granted = 0);
        cursor.pass_up(tree, value, proof, 0);
    }
}

impl<G: Game> Cursor<G, false> {
    /// Takes the simulation under way, if there is one, to its end.
    #[inline(always)]
    pub fn run(&mut self, tree: &mut Tree<G>, oracle: &mut impl Oracle<G>) -> Poll<Idle<'_, G, false>> {
        while ready!(self.advance(tree, oracle)).is_none() {
            tree.graph.reserve(0, self.edges_needed());
        }
        Poll::Ready(Idle(self))
    }
}

impl<G: Game> Cursor<G, true> {
    /// The same in a tree that it cannot make grow, so that it also pauses when that is full.
    #[inline(always)]
    pub fn run_shared(&mut self, tree: &Tree<G>, oracle: &mut impl Oracle<G>) -> Poll<Idle<'_, G, true>> {
        ready!(self.advance(tree, oracle)).map_or(Poll::Pending, |()| Poll::Ready(Idle(self)))
    }
}

impl<G: Game, const SHARED: bool> Cursor<G, SHARED> {
    pub fn new(tree: &Tree<G>) -> Self {
        // Enough that the lists seldom grow.
        const ROOM: usize = 64;
        let mut keys = Vec::with_capacity(tree.root.keys.len() + ROOM);
        keys.extend(&tree.root.keys);
        Cursor {
            path: Vec::with_capacity(ROOM),
            keys,
            node: tree.root.node,
            leaf: tree.root.position,
            need: None,
            repeat_share: (65_536.0 * tree.tuning.repeat_share) as u64,
            priors: Priors::new(),
            claim: Claim::default(),
        }
    }

    pub fn edges_needed(&self) -> usize {
        self.priors.turns.len()
    }

    /// None if the graph must grow first. Room is claimed before the oracle is asked, so that no answer is lost.
    #[inline(always)]
    fn advance(&mut self, tree: &Tree<G>, oracle: &mut impl Oracle<G>) -> Poll<Option<()>> {
        loop {
            self.need = match self.need {
                Some(Need::Policy) => {
                    let Priors { turns, logits, .. } = &mut self.priors;
                    let Some(()) = tree.graph.claim_edges(&mut self.claim, turns.len()) else {
                        return Poll::Ready(None);
                    };
                    logits.clear();
                    ready!(oracle.policy(&self.leaf, self.node.slot(), turns, logits));
                    self.expand(tree);
                    self.descend(tree, None)
                }
                Some(Need::Value) => {
                    let Some(slot) = tree.graph.claim_node(&mut self.claim) else { return Poll::Ready(None) };
                    let value = ready!(oracle.value(&self.leaf, slot));
                    self.add_leaf(tree, value)
                }
                None => return Poll::Ready(Some(())),
            };
        }
    }

    /// Goes down until something is needed, or the simulation ends.
    #[inline(never)]
    fn descend(&mut self, tree: &Tree<G>, first_edge: Option<usize>) -> Option<Need> {
        tree.level.narrow().run(
            #[inline(always)]
            || self.walk(tree, first_edge),
        )
    }

    #[inline(always)]
    fn walk(&mut self, tree: &Tree<G>, mut first_edge: Option<usize>) -> Option<Need> {
        let Tree { game, graph, .. } = tree;
        let mut node = graph.node(self.node);
        let mut allowed = self.path.last().map_or(MOST_REPEATS, |last| last.granted - last.made);
        if first_edge.is_some() {
            allowed = 1;
        }
        loop {
            let edges = graph.edges_of(node);
            if edges.is_empty() {
                self.priors.turns.clear();
                game.turns(&self.leaf, &mut self.priors.turns);
                return Some(Need::Policy);
            }
            let index = match first_edge.take() {
                Some(index) => index,
                None => self.select(tree, node, edges),
            };
            if index >= node.tried.get() as usize {
                node.tried.raise_to::<SHARED>(index as u32 + 1);
            }
            let edge = &edges[index];
            let visits = edge.visits.get();
            allowed = self.repeats(visits).min(allowed);
            if SHARED {
                edge.cursors.fetch_add(1, Ordering::Relaxed);
            }
            self.leaf = game.play(&self.leaf, edge.turn);
            self.path.push(Step {
                node: self.node,
                edge: index as u32,
                made: 0,
                granted: allowed,
                position: self.leaf,
            });
            let proof = edge.proof();
            if let Some(value) = proof.action_value() {
                return self.back_up(tree, value, proof, allowed);
            }
            let child = graph.child(edge);
            let key = match child {
                Some(child) => graph.node(child).key,
                None => game.key(&self.leaf),
            };
            let quiet = game.quiet_turns(&self.leaf);
            let reach = if self.path.len() < SUSPECT_LENGTH { quiet as usize } else { usize::MAX };
            if self.has_seen(key, reach) {
                // Another path to this edge may not repeat, so the draw is mixed in and proves nothing.
                let value = edge.value().towards_draw(allowed as f32 / (visits + allowed) as f32);
                return self.back_up(tree, value, Proof::Open, allowed);
            }
            self.keys.push(key);
            self.node = match child {
                Some(child) => child,
                None => {
                    let transposition = graph.find(key, quiet);
                    let proof = tree.plain_proof(&self.leaf).for_parent();
                    if let Some(value) = proof.action_value() {
                        return self.back_up(tree, value, proof, 1);
                    }
                    let Some(transposition) = transposition else { return Some(Need::Value) };
                    graph.link(edge, transposition);
                    transposition
                }
            };
            node = graph.node(self.node);
            // Lines of quiet turns are long, so there a child that other parents have searched further is only read.
            let lead = if quiet >= 2 { node.visits.get().saturating_sub(visits + 1) } else { 0 };
            if node.proof() != Proof::Open || lead > 0 {
                let (value, proof) = node.for_parent();
                return self.back_up(tree, value, proof, lead.clamp(1, allowed));
            }
        }
    }

    /// The simulations in a row that an edge has earned.
    #[inline(always)]
    fn repeats(&self, visits: u32) -> u32 {
        1 + ((u64::from(visits) * self.repeat_share) >> 16) as u32
    }

    #[inline(always)]
    fn has_seen(&self, key: u64, reach: usize) -> bool {
        let mut back = 2;
        while back <= reach.min(self.keys.len()) {
            if self.keys[self.keys.len() - back] == key {
                return true;
            }
            back += 2;
        }
        false
    }

    /// The edge with the highest PUCT score, `Q + c P √N / (1 + n)`. Of the untried edges only the one with the highest
    /// prior can win, so the others are not looked at.
    #[inline(always)]
    fn select(&self, tree: &Tree<G>, node: &Node, edges: &[Edge<G::Turn>]) -> usize {
        let tried = node.tried.get() as usize;
        if tried == 0 {
            return 0;
        }
        let tuning = &tree.tuning;
        let score = node.score();
        // In a decided position values lie closer together, so less exploration balances them.
        let exploration =
            tuning.exploration * (1.0 - tuning.damping * score * score) * (node.visits.get() as f32).sqrt();
        let first_play_urgency = score - tuning.first_play_reduction;
        let mut highest = 0;
        for (index, edge) in edges[..edges.len().min(tried + 1)].iter().enumerate() {
            let mut visits = edge.visits.get();
            // Other parents may have revised the child. After a quiet turn, only the edge knows of repetitions.
            if node.quiet == 0
                && edge.proof() == Proof::Open
                && let Some(child) = tree.graph.child(edge)
            {
                let child = tree.graph.node(child);
                if child.proof() != Proof::Open {
                    // Passing the edge takes the proof over.
                    return index;
                }
                edge.refresh::<SHARED>(child);
            }
            let mut value = select_unpredictable(visits == 0, first_play_urgency, edge.last_score());
            let cursors = if SHARED { edge.cursors.load(Ordering::Relaxed) } else { 0 };
            if cursors > 0 {
                visits += u32::from(cursors) * self.repeats(visits).min(MOST_REPEATS);
                value -= tuning.virtual_loss * f32::from(cursors) / visits as f32;
            }
            // Positive numbers are ordered as their bits are, which finds the highest and its index without a branch.
            let puct = value + 4.0 + exploration * edge.prior() / (visits + 1) as f32;
            let bits = select_unpredictable(edge.is_lost(), 0, puct.to_bits());
            highest = highest.max(u64::from(bits) << 32 | u64::from(!(index as u32)));
        }
        !(highest as u32) as usize
    }

    #[inline(never)]
    fn expand(&mut self, tree: &Tree<G>) {
        let edges = self.priors.rank(tree.tuning.policy_temperature, tree.level);
        tree.graph.expand(&mut self.claim, tree.graph.node(self.node), edges);
    }

    /// Ends the simulation with a new node, unless another cursor has added it meanwhile.
    #[inline(always)]
    fn add_leaf(&mut self, tree: &Tree<G>, value: Value) -> Option<Need> {
        let graph = &tree.graph;
        let last = &self.path[self.path.len() - 1];
        let edge = &graph.edges_of(graph.node(last.node))[last.edge as usize];
        if SHARED && let Some(child) = graph.child(edge) {
            let (value, proof) = graph.node(child).for_parent();
            return self.back_up(tree, value, proof, 1);
        }
        let node = Node::new(self.keys[self.keys.len() - 1], tree.game.quiet_turns(&self.leaf), value);
        graph.link(edge, graph.add(&mut self.claim, node));
        self.back_up(tree, ActionValue::leading_to(value), Proof::Open, 1)
    }

    /// Ends the simulation, whose last edge is worth `value`. Repeats that would find the same count at once.
    #[inline(always)]
    fn back_up(&mut self, tree: &Tree<G>, value: ActionValue, proof: Proof, visits: u32) -> Option<Need> {
        if self.path.len() > tree.root.deepest.get() as usize {
            tree.root.deepest.raise_to::<SHARED>(self.path.len() as u32);
        }
        self.pass_up(tree, value, proof, visits);
        None
    }

    /// Revises the edges of the path, up to one that has simulations left. The next one begins below that.
    #[inline(never)]
    fn pass_up(&mut self, tree: &Tree<G>, mut value: ActionValue, mut proof: Proof, mut visits: u32) {
        while let Some(Step { node, edge, made, .. }) = self.path.pop() {
            self.node = node;
            let node = tree.graph.node(node);
            let edges = tree.graph.edges_of(node);
            visits += made;
            edges[edge as usize].revise::<SHARED>(value, proof, visits);
            if SHARED {
                edges[edge as usize].cursors.fetch_sub(1, Ordering::Relaxed);
            }
            node.average(edges);
            if proof != Proof::Open {
                node.settle(edges);
            }
            (value, proof) = node.for_parent();
            if let Some(above) = self.path.last_mut()
                && above.made + visits < above.granted
                && proof == Proof::Open
            {
                above.made += visits;
                return;
            }
        }
    }
}

impl<G: Game> Tree<G> {
    /// Simulates until the root is proven, `most` are made, or `is_over` holds at a multiple of `stride`. Gives their
    /// number, which `is_over` is told too.
    pub fn simulate(
        &mut self,
        evaluator: &mut impl Evaluator<G>,
        stride: u64,
        most: u64,
        mut is_over: impl FnMut(&Tree<G>, u64) -> bool,
    ) -> u64 {
        let mut cursor = Cursor::<G, false>::new(self);
        let mut made = 0u64;
        loop {
            let idle = at_once(cursor.run(self, &mut AtOnce(evaluator)));
            if made == most || self.is_proven() || made > 0 && made.is_multiple_of(stride) && is_over(self, made) {
                idle.finish(self);
                return made;
            }
            idle.begin(self, None);
            made += 1;
        }
    }
}
