//! One simulation after another: descend, ask for an evaluation, back it up.
//!
//! A node's key includes the count of quiet turns, so the graph has no cycle. A node's value is recomputed from its
//! edges, never averaged over playouts, which keeps it right when several parents share a child.

use super::graph::{Edge, Graph, NO_NODE, Node, Proof};
use super::{Evaluator, Value, math};
use crate::game::{Foregone, Game, History, mix};
use crate::simd::Level;

/// The constants of PUCT.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    pub exploration: f32,
    pub first_play_reduction: f32,
    pub policy_temperature: f32,
}

/// What a simulation needs to know about [`Tree::leaf`] before it can go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Value,
    Policy,
}

pub struct Tree<G: Game> {
    pub(super) game: G,
    pub(super) graph: Graph<G::Turn>,
    pub(super) root: u32,
    pub(super) root_position: G::Position,
    tuning: Tuning,
    level: Level,
    /// The keys of the positions that could repeat: the game's up to the root, then this simulation's.
    line: Vec<u64>,
    game_length: usize,
    /// The nodes and edges that this simulation has passed.
    path: Vec<(u32, u32)>,
    node: u32,
    leaf: G::Position,
    leaf_key: u64,
    first_edge: Option<usize>,
    turns: Vec<G::Turn>,
    logits: Vec<f32>,
    deepest: usize,
}

impl<G: Game> Tree<G> {
    pub fn new(game: &G, tuning: Tuning) -> Tree<G> {
        Tree {
            game: game.clone(),
            graph: Graph::new(),
            root: NO_NODE,
            root_position: game.start(),
            tuning,
            level: Level::chosen(),
            line: Vec::new(),
            game_length: 0,
            path: Vec::new(),
            node: NO_NODE,
            leaf: game.start(),
            leaf_key: 0,
            first_edge: None,
            turns: Vec::new(),
            logits: Vec::new(),
            deepest: 0,
        }
    }

    pub fn clear(&mut self, expected_nodes: usize) {
        self.graph.clear(expected_nodes);
    }

    /// Forgets the nodes with the fewest visits, until the tree takes at most `bytes`.
    pub fn prune(&mut self, bytes: usize) {
        let mut least_visits = 16u32;
        while self.bytes() > bytes && self.graph.nodes.len() > 1 {
            (self.graph, self.root) = (self.graph.pruned(self.root, least_visits), 0);
            least_visits = least_visits.saturating_mul(4);
        }
    }

    pub fn bytes(&self) -> usize {
        self.graph.bytes()
    }

    /// Whether the tree takes more than `bytes`, or its counts of visits would have no room for another long search.
    pub fn is_crowded(&self, bytes: usize) -> bool {
        self.bytes() > bytes || self.graph.nodes.get(self.root as usize).is_some_and(|root| root.visits > u32::MAX / 2)
    }

    /// The length of the longest simulation from this root.
    pub fn deepest(&self) -> usize {
        self.deepest
    }

    /// Moves the root to an unfinished game's position, keeping what is known about it. [`Tree::prepare`] comes next.
    pub fn set_root(&mut self, history: &History<G>) {
        self.line.clear();
        self.line.extend(history.repeatable().iter().map(|position| self.game.key(position)));
        (self.game_length, self.root_position, self.deepest) = (self.line.len(), *history.position(), 0);
        self.leaf_key = mix(self.line[self.game_length - 1], self.game.quiet_turns(history.position()).into());
        // A proof may rest on a line that the game's repetitions have closed since, so it is made again.
        self.root = self.graph.find(self.leaf_key).unwrap_or(NO_NODE);
        if let Some(root) = self.graph.nodes.get_mut(self.root as usize) {
            root.proof = Proof::Open;
        }
        self.restart(None);
    }

    /// What the root still needs before simulations can begin.
    pub fn prepare(&mut self) -> Option<Need> {
        self.restart(None);
        if self.root == NO_NODE {
            return Some(Need::Value);
        }
        (self.graph.nodes[self.root as usize].edges == 0).then(|| self.ask_for_policy())
    }

    /// Proves each turn at the root whose result is plain at once, so that no limit can hide a win in one.
    pub fn prove_plain_turns(&mut self) {
        // The root's edges are visited out of order, so they must keep their places.
        let root = &mut self.graph.nodes[self.root as usize];
        root.tried = root.edges;
        self.level.run(
            #[inline(always)]
            || {
                let limit = self.game.repetitions() as usize;
                for index in self.graph.nodes[self.root as usize].edge_range() {
                    let next = self.game.play(&self.root_position, self.graph.edges[index].turn);
                    let mut proof = self.plain_proof(&next);
                    if limit > 0
                        && self.game.quiet_turns(&next) >= 4
                        && !matches!(proof, Proof::Loss(0) | Proof::Win(0))
                    {
                        let key = self.game.key(&next);
                        if self.line[..self.game_length].iter().filter(|&&earlier| earlier == key).count() + 1 >= limit
                        {
                            proof = Proof::Draw;
                        }
                    }
                    if proof != Proof::Open && proof.for_parent() != self.graph.edges[index].proof {
                        self.prove_root_edge(index, proof.for_parent());
                    }
                }
                self.graph.settle(self.root);
            },
        );
    }

    pub(super) fn prove_root_edge(&mut self, index: usize, proof: Proof) {
        let value = proof.value().unwrap_or_default();
        self.graph.nodes[self.root as usize].revise(&mut self.graph.edges[index], value, proof);
    }

    /// Whether more simulations would change nothing.
    #[inline(always)]
    pub fn is_proven(&self) -> bool {
        self.graph.nodes[self.root as usize].proof != Proof::Open
    }

    /// Begins a simulation, by the root's edge of this index if one is given.
    #[inline(always)]
    pub fn restart(&mut self, first_edge: Option<usize>) {
        self.line.truncate(self.game_length);
        self.path.clear();
        (self.node, self.leaf, self.first_edge) = (self.root, self.root_position, first_edge);
    }

    /// The position in question, and its slot.
    #[inline(always)]
    pub fn leaf(&self) -> (&G::Position, usize) {
        (&self.leaf, if self.node == NO_NODE { self.graph.nodes.len() } else { self.node as usize })
    }

    /// The turns whose logits are needed.
    pub fn leaf_turns(&self) -> &[G::Turn] {
        &self.turns
    }

    /// Goes on with the simulation until it needs something, or ends.
    #[inline(never)]
    pub fn gather(&mut self) -> Option<Need> {
        self.level.run(
            #[inline(always)]
            || self.descend(),
        )
    }

    #[inline(always)]
    fn descend(&mut self) -> Option<Need> {
        loop {
            if self.graph.nodes[self.node as usize].edges == 0 {
                return Some(self.ask_for_policy());
            }
            let index = match self.first_edge.take() {
                Some(offset) => self.graph.nodes[self.node as usize].first_edge as usize + offset,
                None => self.select(),
            };
            let edge = self.graph.edges[index];
            self.path.push((self.node, index as u32));
            if let Some(value) = edge.proof.value() {
                return self.back_up(value, edge.proof);
            }
            self.leaf = self.game.play(&self.leaf, edge.turn);
            let (key, quiet) = (self.game.key(&self.leaf), self.game.quiet_turns(&self.leaf));
            if self.repeats(key, quiet as usize) {
                // Another path to this edge may not repeat, so the draw is mixed in and proves nothing.
                return self.back_up(edge.value.towards(Value::DRAW, 1.0 / (edge.visits + 1) as f32), Proof::Open);
            }
            self.line.push(key);
            self.node = edge.child;
            if self.node == NO_NODE {
                self.leaf_key = mix(key, quiet.into());
                let proof = self.plain_proof(&self.leaf).for_parent();
                if let Some(value) = proof.value() {
                    return self.back_up(value, proof);
                }
                let Some(known) = self.graph.find(self.leaf_key) else { return Some(Need::Value) };
                (self.node, self.graph.edges[index].child) = (known, known);
            }
            let child = &self.graph.nodes[self.node as usize];
            // A child that other parents have searched further is worth reading before it is searched again.
            if child.proof != Proof::Open || child.visits > edge.visits {
                return self.back_up(child.value().flipped(), child.proof.for_parent());
            }
        }
    }

    #[inline(always)]
    fn ask_for_policy(&mut self) -> Need {
        self.turns.clear();
        self.game.turns(&self.leaf, &mut self.turns);
        Need::Policy
    }

    #[inline(always)]
    fn repeats(&self, key: u64, quiet: usize) -> bool {
        let mut back = 2;
        while back <= quiet.min(self.line.len()) {
            if self.line[self.line.len() - back] == key {
                return true;
            }
            back += 2;
        }
        false
    }

    #[inline(always)]
    fn plain_proof(&self, position: &G::Position) -> Proof {
        match self.game.ending(position) {
            Some(ending) => [Proof::Loss(0), Proof::Draw, Proof::Win(0)]
                [(ending.outcome.sign_for(self.game.mover(position)) + 1) as usize],
            None => match self.game.foregone(position) {
                Some(Foregone::Win) => Proof::Win(1),
                Some(Foregone::Loss) => Proof::Loss(2),
                None => Proof::Open,
            },
        }
    }

    /// PUCT. Of the untried edges only the one with the highest prior can win, so the others are not looked at.
    #[inline(always)]
    fn select(&mut self) -> usize {
        let node = &mut self.graph.nodes[self.node as usize];
        let edges = &mut self.graph.edges[node.edge_range()];
        let score = node.value().score;
        let reach = self.tuning.exploration * (1.0 - 0.8 * score * score) * (node.visits as f32).sqrt();
        let untried = score - self.tuning.first_play_reduction;
        let tried = node.tried as usize;
        let (mut best, mut highest) = (0, f32::MIN);
        for (index, edge) in edges[..edges.len().min(tried + 1)].iter().enumerate() {
            let value = if edge.visits == 0 { untried } else { edge.value.score };
            let urge = if edge.is_lost() { -9.0 } else { value + reach * edge.prior / (edge.visits + 1) as f32 };
            (best, highest) = if urge > highest { (index, urge) } else { (best, highest) };
        }
        if best == tried {
            node.tried += 1;
            bring_likeliest_forward(&mut edges[tried + 1..]);
        }
        node.first_edge as usize + best
    }

    /// Ends the simulation, whose last edge is worth `value`.
    #[inline(always)]
    fn back_up(&mut self, mut value: Value, mut proof: Proof) -> Option<Need> {
        self.deepest = self.deepest.max(self.path.len());
        while let Some((node, edge)) = self.path.pop() {
            self.graph.nodes[node as usize].revise(&mut self.graph.edges[edge as usize], value, proof);
            if proof != Proof::Open {
                self.graph.settle(node);
            }
            let node = &self.graph.nodes[node as usize];
            (value, proof) = (node.value().flipped(), node.proof.for_parent());
        }
        None
    }

    /// Answers [`Need::Value`], which ends the simulation.
    #[inline(always)]
    pub fn apply_value(&mut self, value: Value) {
        let node = self.graph.add(Node::new(self.leaf_key, value, Proof::Open));
        match self.path.last() {
            Some(&(_, edge)) => self.graph.edges[edge as usize].child = node,
            None => self.root = node,
        }
        self.back_up(value.flipped(), Proof::Open);
    }

    /// Answers [`Need::Policy`]. The simulation goes on.
    pub fn apply_policy(&mut self, logits: &[f32]) {
        self.logits.clear();
        self.logits.extend_from_slice(logits);
        self.expand();
    }

    #[inline(never)]
    fn expand(&mut self) {
        self.level.run(
            #[inline(always)]
            || {
                math::softmax(&mut self.logits, 1.0 / self.tuning.policy_temperature);
                let (node, first) = (&mut self.graph.nodes[self.node as usize], self.graph.edges.len());
                (node.first_edge, node.edges) = (first as u32, self.turns.len() as u32);
                self.graph.edges.extend(self.turns.iter().zip(&self.logits).map(|(&turn, &prior)| Edge {
                    turn,
                    proof: Proof::Open,
                    prior,
                    visits: 0,
                    value: Value::default(),
                    child: NO_NODE,
                }));
                bring_likeliest_forward(&mut self.graph.edges[first..]);
            },
        );
    }

    /// Answers a need with an evaluator that takes one position at a time.
    #[inline(always)]
    pub fn answer(&mut self, need: Need, evaluator: &mut impl Evaluator<G>) {
        let slot = self.leaf().1;
        if need == Need::Value {
            self.apply_value(evaluator.value(&self.leaf, slot));
        } else {
            self.logits.clear();
            evaluator.policy(&self.leaf, slot, &self.turns, &mut self.logits);
            self.expand();
        }
    }

    /// One whole simulation, with PUCT at the root.
    #[inline(always)]
    pub fn simulate(&mut self, evaluator: &mut impl Evaluator<G>) {
        self.restart(None);
        while let Some(need) = self.gather() {
            self.answer(need, evaluator);
            if need == Need::Value {
                break;
            }
        }
    }
}

#[inline(always)]
fn bring_likeliest_forward<T>(edges: &mut [Edge<T>]) {
    let (mut best, mut highest) = (0, f32::MIN);
    for (index, edge) in edges.iter().enumerate() {
        (best, highest) = if edge.prior > highest { (index, edge.prior) } else { (best, highest) };
    }
    if best > 0 {
        edges.swap(0, best);
    }
}
