//! A graph with a root.

use std::task::{Poll, ready};

use super::graph::{Graph, MOST_VISITS, NodeId, NodeRef};
use super::node::Edge;
use super::priors::Priors;
use super::relaxed::Relaxed;
use super::{ActionValue, BatchedEvaluator, Proven, Tuning};
use crate::game::{Foregone, Game, History, Mirrors, NextMover, Side, foregone};
use crate::simd::Level;

/// Where a search begins.
pub(super) struct Root<G: Game> {
    pub node: NodeId,
    pub position: G::Position,
    /// Turns that are images of each other under these share one edge.
    pub mirrors: Mirrors,
    /// The keys of the game's positions that could repeat, the root's last.
    pub keys: Vec<u64>,
    /// The player to move in each of those positions.
    pub movers: Vec<Side>,
    /// The length of the longest simulation from here.
    pub deepest: Relaxed<u32>,
}

impl<G: Game> Root<G> {
    /// The key and the mover of each position that could repeat.
    pub fn repeatable(&self) -> impl Iterator<Item = (u64, Side)> {
        self.keys.iter().copied().zip(self.movers.iter().copied())
    }
}

/// Follows the turns that were played since the last root, to the node of the game's position.
fn find_along_game<G: Game>(graph: &Graph<G::Turn>, history: &History<G>) -> Option<NodeId> {
    let game = history.game();
    let mut node = graph.node(graph.last_root?);
    let is_last_root = |position| node.is(game.key(position), game.quiet_turns(position));
    let first = history.positions().iter().rposition(is_last_root)?;
    for &turn in &history.turns()[first..] {
        let edges = node.edges();
        node = edges.child(edges.iter().position(|edge| edge.turn == turn)?)?;
    }
    Some(node.id())
}

/// Whether some of a node's edges are images of each other.
fn has_images<G: Game>(game: &G, node: NodeRef<G::Turn>, mirrors: &Mirrors) -> bool {
    if mirrors.is_empty() {
        return false;
    }
    let turns = node.edges().iter().map(|edge| edge.turn).collect();
    mirrors.distinct(game, turns).len() < node.edges().len()
}

/// A graph with a root. The root has always been evaluated and expanded.
pub struct Tree<G: Game> {
    pub(super) game: G,
    pub(super) tuning: Tuning,
    pub(super) level: Level,
    pub(super) graph: Graph<G::Turn>,
    pub(super) root: Root<G>,
}

impl<G: Game> Tree<G> {
    /// Takes over `graph`, and roots it in the position of an unfinished game. With `looks_ahead`,
    /// every turn whose result needs no search is proven at once, so that even the shortest search
    /// finds a win in one.
    pub fn new(
        graph: &mut Graph<G::Turn>,
        history: &History<G>,
        mirrors: Mirrors,
        tuning: Tuning,
        looks_ahead: bool,
        evaluator: &mut impl BatchedEvaluator<G>,
    ) -> Poll<Tree<G>> {
        let game = history.game();
        let position = *history.position();
        let key = game.key(&position);
        let quiet = game.quiet_turns(&position);
        let level = Level::chosen();
        let mut claim = graph.empty_claim();
        // If the opponent has moved several times, the root lies deeper than the graph looks.
        let known = graph.find_root(key, quiet);
        let node = match known.or_else(|| find_along_game(graph, history)) {
            // An earlier search may have expanded it without looking for mirror images.
            Some(node) if !has_images(game, graph.node(node), &mirrors) => node,
            _ => {
                let value = ready!(evaluator.value(&position, graph.node_count()));
                graph.reserve(0, 0);
                graph.claim_node(&mut claim);
                graph.add(&mut claim, key, quiet, value).id()
            }
        };
        if graph.node(node).edges().is_empty() {
            let mut priors = Priors::new();
            priors.list_turns(game, &position);
            ready!(evaluator.policy(&position, node.slot(), &priors.turns, &mut priors.logits));
            priors.merge_images(game, &mirrors);
            graph.reserve(0, priors.turns.len());
            graph.claim_edges(&mut claim, priors.turns.len());
            priors.expand(graph.node(node), &mut claim, &tuning, level);
        }
        // A turn whose prior is nearly zero would never be tried, however good it is.
        let edges = graph.node(node).edges();
        let floor = tuning.prior_floor / edges.len() as f32;
        for edge in edges.iter() {
            edge.set_prior(edge.prior().max(floor));
        }
        let (keys, movers) = history
            .repeatable()
            .iter()
            .map(|position| (game.key(position), game.mover(position)))
            .unzip();
        let root = Root {
            node,
            position,
            mirrors,
            keys,
            movers,
            deepest: Relaxed::new(0),
        };
        let graph = std::mem::take(graph);
        let tree = Tree {
            game: game.clone(),
            tuning,
            level,
            graph,
            root,
        };
        if looks_ahead {
            tree.prove_immediate_results();
        }
        Poll::Ready(tree)
    }

    pub fn game(&self) -> &G {
        &self.game
    }

    pub fn tuning(&self) -> &Tuning {
        &self.tuning
    }

    /// The turns that share an edge of the root with its own `turn`.
    pub fn images(&self, turn: G::Turn) -> Vec<G::Turn> {
        self.root.mirrors.images(&self.game, turn)
    }

    pub fn graph(&self) -> &Graph<G::Turn> {
        &self.graph
    }

    /// Returns the graph, for the next search to reuse.
    pub fn into_graph(mut self) -> Graph<G::Turn> {
        self.graph.last_root = Some(self.root.node);
        self.graph
    }

    #[inline(always)]
    pub fn root_node(&self) -> NodeRef<'_, G::Turn> {
        self.graph.node(self.root.node)
    }

    #[inline(always)]
    pub fn root_edges(&self) -> &[Edge<G::Turn>] {
        self.root_node().edges().as_slice()
    }

    /// Whether more simulations would change nothing.
    #[inline(always)]
    pub fn is_proven(&self) -> bool {
        self.root_node().proof().is_some()
    }

    /// Whether the search must pause for [`Tree::shrink_to`], because it takes more than `bytes` or
    /// a visit count may overflow. No count is higher than the root's.
    pub fn is_full(&self, bytes: usize) -> bool {
        self.graph.bytes() > bytes || self.root_node().visits.get() > MOST_VISITS
    }

    /// Drops the nodes with the fewest visits until the tree takes at most `bytes`. Halves all
    /// visit counts if they are near overflow.
    pub fn shrink_to(&mut self, bytes: usize) {
        let mut least_visits = 16u32;
        while self.graph.bytes() > bytes && self.graph.node_count() > 1 {
            self.root.node = self.graph.prune(self.root.node, least_visits);
            least_visits = least_visits.saturating_mul(4);
        }
        if self.root_node().visits.get() > MOST_VISITS {
            self.graph.halve_visits();
        }
    }

    fn prove_immediate_results(&self) {
        self.level.narrow().run(
            #[inline(always)]
            || {
                for (index, edge) in self.root_edges().iter().enumerate() {
                    let next = self.game.play(&self.root.position, edge.turn);
                    let proof = if self.is_drawn_by_repetition(&next) {
                        Some(Proven::Draw)
                    } else {
                        self.immediate_proof(&next)
                    };
                    let next_mover = NextMover::between(&self.game, &self.root.position, &next);
                    if let Some(proven) = proof.map(|proven| proven.for_parent(next_mover))
                        && edge.proof() != Some(proven)
                    {
                        self.prove_root_edge(index, proven);
                    }
                }
            },
        );
    }

    #[inline(always)]
    fn is_drawn_by_repetition(&self, next: &G::Position) -> bool {
        let limit = self.game.repetitions() as usize;
        if limit == 0 || self.game.quiet_turns(next) < 2 {
            return false;
        }
        let state = (self.game.key(next), self.game.mover(next));
        let earlier = self.root.repeatable().filter(|&old| old == state).count();
        earlier + 1 >= limit
    }

    pub(super) fn prove_root_edge(&self, index: usize, proven: Proven) {
        let root = self.root_node();
        let edges = self.root_edges();
        edges[index].update::<false>(ActionValue::of_mover(proven.value()), Some(proven), 1);
        root.tried.raise_to::<false>(index as u32 + 1);
        root.recompute_value(edges);
        root.try_to_prove(edges);
    }

    /// The result of a position that is over or foregone, which needs no search.
    #[inline(always)]
    pub(super) fn immediate_proof(&self, position: &G::Position) -> Option<Proven> {
        if let Some(ending) = self.game.ending(position) {
            let sign = ending.outcome.sign_for(self.game.mover(position));
            return Some(Proven::new(sign, 0));
        }
        match foregone(&self.game, position)? {
            Foregone::Win => Some(Proven::Win(1)),
            Foregone::Loss => Some(Proven::Loss(2)),
        }
    }
}
