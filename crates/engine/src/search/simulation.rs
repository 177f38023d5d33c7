//! One simulation: select a leaf by PUCT, expand it or evaluate it, and back the value up.
//!
//! It is written as stages, so that it can pause where the network's answer is to come in a batch.

use std::task::{Poll, ready};

use super::graph::Claim;
use super::path::{Arrival, Path};
use super::priors::Priors;
use super::{AtOnce, BatchedEvaluator, Evaluator, Tree, at_once, puct};
use crate::game::Game;

/// What a simulation does next.
#[derive(Clone, Copy)]
enum Stage {
    /// Descends, taking this edge first if one is given.
    Select(Option<usize>),
    /// Gives a node its edges. Most nodes are visited only once, so that waits for the second
    /// visit.
    Expand,
    /// Adds a node for a new position, and backs its value up.
    Evaluate,
    Done,
}

/// The simulation has paused because the graph must grow.
struct GraphIsFull;

/// Runs one simulation after another. With `SHARED`, other threads search the same tree.
pub(super) struct Cursor<G: Game, const SHARED: bool> {
    stage: Stage,
    path: Path<G, SHARED>,
    priors: Priors<G::Turn>,
    claim: Claim,
}

impl<G: Game, const SHARED: bool> Cursor<G, SHARED> {
    /// Runs the simulation to its end. Memory is claimed before the evaluator is asked, so that a
    /// full graph never loses an answer.
    #[inline(always)]
    fn simulate(
        &mut self,
        tree: &Tree<G>,
        evaluator: &mut impl BatchedEvaluator<G>,
    ) -> Poll<Result<(), GraphIsFull>> {
        let Cursor {
            stage,
            path,
            priors,
            claim,
        } = self;
        loop {
            *stage = match *stage {
                Stage::Select(first_edge) => select_leaf(tree, path, priors, first_edge),
                Stage::Expand => {
                    tree.graph
                        .claim_edges(claim, priors.turns.len())
                        .ok_or(GraphIsFull)?;
                    ready!(evaluator.policy(
                        &path.position,
                        path.node.slot(),
                        &priors.turns,
                        &mut priors.logits
                    ));
                    let node = tree.graph.node(path.node);
                    // Mirror images are common only below a root that has some. After a quiet turn
                    // they depend on the path, which other parents do not share.
                    if !tree.root.mirrors.is_empty() && node.quiet == 0 {
                        let mirrors = tree.root.mirrors.keeping(&tree.game, &path.position);
                        priors.merge_images(&tree.game, &mirrors);
                    }
                    priors.expand(node, claim, &tree.tuning, tree.level);
                    Stage::Select(None)
                }
                Stage::Evaluate => {
                    let slot = tree.graph.claim_node(claim).ok_or(GraphIsFull)?;
                    let value = ready!(evaluator.value(&path.position, slot));
                    let leaf = path.add_leaf(tree, claim, value);
                    path.back_up(tree, leaf);
                    Stage::Done
                }
                Stage::Done => return Poll::Ready(Ok(())),
            };
        }
    }

    pub fn new(tree: &Tree<G>) -> Self {
        Cursor {
            stage: Stage::Done,
            path: Path::new(tree),
            priors: Priors::new(),
            claim: tree.graph.empty_claim(),
        }
    }

    pub fn edges_needed(&self) -> usize {
        self.priors.turns.len()
    }
}

/// Descends until the evaluator is needed. A result that is known without it is backed up at once.
#[inline(always)]
fn descend<G: Game, const SHARED: bool>(
    tree: &Tree<G>,
    path: &mut Path<G, SHARED>,
    priors: &mut Priors<G::Turn>,
    mut first: Option<usize>,
) -> Stage {
    let mut node = tree.graph.node(path.node);
    loop {
        let edges = node.edges();
        if edges.is_empty() {
            priors.list_turns(&tree.game, &path.position);
            return Stage::Expand;
        }
        let (index, most_visits) = match first.take() {
            Some(index) => (index, 1),
            None => (
                puct::best_edge::<G, SHARED>(node, edges, &tree.tuning, path.repeats),
                path.visits_left(),
            ),
        };
        node = match path.follow(tree, node, edges, index, most_visits) {
            Arrival::Node(child) => child,
            Arrival::NewPosition => return Stage::Evaluate,
            Arrival::Known(result) => {
                path.back_up(tree, result);
                return Stage::Done;
            }
        };
    }
}

/// [`descend`], compiled for the machine's instructions.
#[inline(never)]
fn select_leaf<G: Game, const SHARED: bool>(
    tree: &Tree<G>,
    path: &mut Path<G, SHARED>,
    priors: &mut Priors<G::Turn>,
    first: Option<usize>,
) -> Stage {
    tree.level.narrow().run(
        #[inline(always)]
        || descend(tree, path, priors, first),
    )
}

/// A cursor between two simulations. Only [`Cursor::run`] returns one, so a simulation cannot be
/// begun or finished in the middle of another.
pub(super) struct Idle<'a, G: Game, const SHARED: bool>(&'a mut Cursor<G, SHARED>);

impl<G: Game, const SHARED: bool> Idle<'_, G, SHARED> {
    /// Begins a simulation, by the root's edge of this index if one is given.
    #[inline(always)]
    pub fn begin(self, tree: &Tree<G>, first_edge: Option<usize>) {
        self.0.path.resume(tree);
        self.0.stage = Stage::Select(first_edge);
    }

    /// Backs up the simulations that have not reached the root yet.
    pub fn finish(self, tree: &Tree<G>) {
        self.0.path.unwind(tree);
    }
}

impl<G: Game> Cursor<G, false> {
    /// Completes the current simulation, if there is one.
    #[inline(always)]
    pub fn run(
        &mut self,
        tree: &mut Tree<G>,
        evaluator: &mut impl BatchedEvaluator<G>,
    ) -> Poll<Idle<'_, G, false>> {
        while let Err(GraphIsFull) = ready!(self.simulate(tree, evaluator)) {
            tree.graph.reserve(0, self.edges_needed());
        }
        Poll::Ready(Idle(self))
    }
}

impl<G: Game> Cursor<G, true> {
    /// Like [`Cursor::run`], but a shared graph cannot grow, so this also pauses when it is full.
    #[inline(always)]
    pub fn run_shared(
        &mut self,
        tree: &Tree<G>,
        evaluator: &mut impl BatchedEvaluator<G>,
    ) -> Poll<Idle<'_, G, true>> {
        match ready!(self.simulate(tree, evaluator)) {
            Ok(()) => Poll::Ready(Idle(self)),
            Err(GraphIsFull) => Poll::Pending,
        }
    }
}

impl<G: Game> Tree<G> {
    /// Runs simulations until the root is proven, `most` have been made, or `must_stop` returns
    /// true. That is called with the count so far, once every `check_interval` simulations. Returns
    /// the number made.
    pub fn simulate(
        &mut self,
        evaluator: &mut impl Evaluator<G>,
        check_interval: u64,
        most: u64,
        mut must_stop: impl FnMut(&Tree<G>, u64) -> bool,
    ) -> u64 {
        self.run_simulations(None, evaluator, check_interval, most, &mut must_stop)
    }

    /// The same for one edge of the root, until that is proven. It checks after every simulation.
    pub fn simulate_edge(
        &mut self,
        index: usize,
        evaluator: &mut impl Evaluator<G>,
        most: u64,
        mut must_stop: impl FnMut(&Tree<G>, u64) -> bool,
    ) -> u64 {
        self.run_simulations(Some(index), evaluator, 1, most, &mut must_stop)
    }

    #[inline(never)]
    fn run_simulations(
        &mut self,
        first_edge: Option<usize>,
        evaluator: &mut impl Evaluator<G>,
        check_interval: u64,
        most: u64,
        must_stop: &mut dyn FnMut(&Tree<G>, u64) -> bool,
    ) -> u64 {
        let mut cursor = Cursor::<G, false>::new(self);
        let mut made = 0u64;
        loop {
            let idle = at_once(cursor.run(self, &mut AtOnce(evaluator)));
            let is_proven = match first_edge {
                Some(index) => self.root_edges()[index].proof().is_some(),
                None => self.is_proven(),
            };
            if made == most
                || is_proven
                || made > 0 && made.is_multiple_of(check_interval) && must_stop(self, made)
            {
                idle.finish(self);
                return made;
            }
            idle.begin(self, first_edge);
            made += 1;
        }
    }
}
