//! The search of self-play, which explores at the root and gives the targets to learn from.

use std::cmp::Reverse;
use std::task::{Poll, ready};

use super::root_policy::RootPolicy;
use super::simulation::Cursor;
use super::{BatchedEvaluator, Edge, Graph, SearchConfig, Tree, Tuning, Value};
use crate::game::{Game, History, Mirrors};
use crate::random::Random;

/// [`Tuning::damping`] in self-play.
const DAMPING: f32 = 0.8;

/// Self-play looks for mirror images only in so many first turns. Later ones seldom have any, and
/// the check would cost more than it saves.
const MIRRORED_TURNS: usize = 12;

/// The most turns in [`Decision::siblings`].
pub const MOST_SIBLINGS: usize = 5;
/// With fewer visits, a turn's value is only the network's own.
const LEAST_SIBLING_VISITS: u32 = 2;

/// The turn to play, and what the network should learn of the position.
pub struct Decision<T> {
    pub turn: T,
    /// The search's value of the position, from which the value target is made.
    pub value: Value,
    /// The policy target: each legal turn with its probability.
    pub policy: Vec<(T, f32)>,
    /// The most visited of the other turns, each with its value for the player who would make it.
    pub siblings: Vec<(T, Value)>,
    pub simulations: u64,
}

/// A search that explores, by Gumbel's sequential halving or by PUCT with Dirichlet noise.
pub struct RootSearch<G: Game> {
    tuning: Tuning,
    /// Empty between two searches, and kept for its memory.
    graph: Graph<G::Turn>,
    under_way: Option<(Tree<G>, Cursor<G, false>)>,
    policy: RootPolicy,
}

impl<G: Game> RootSearch<G> {
    pub fn new(config: &SearchConfig) -> RootSearch<G> {
        let tuning = Tuning {
            exploration: config.exploration as f32,
            damping: DAMPING,
            first_play_reduction: config.first_play_reduction as f32,
            policy_temperature: config.policy_temperature as f32,
            prior_floor: config.prior_floor as f32,
            ..Tuning::PLAY
        };
        let mut graph = Graph::default();
        graph.clear(config.simulations as usize);
        RootSearch {
            tuning,
            graph,
            under_way: None,
            policy: RootPolicy::new(config),
        }
    }

    /// Sets the next search's budget from the value of the previous turn, if that was searched. A
    /// game whose result seems settled gets fewer simulations.
    pub fn follow(&mut self, last: Option<Value>) {
        let config = &self.policy.config;
        let share = last.map_or(1.0, |value| value.importance(config.settled_share));
        self.policy.budget = (config.simulations as f64 * share).ceil() as u64;
    }

    /// The simulations that the current search has made so far.
    pub fn simulations(&self) -> u64 {
        self.under_way
            .as_ref()
            .map_or(0, |_| self.policy.simulations)
    }

    /// Searches the position of an unfinished game. If the evaluator is pending, so is the search,
    /// and the next call continues it.
    #[inline(always)]
    pub fn run(
        &mut self,
        history: &History<G>,
        random: &mut Random,
        evaluator: &mut impl BatchedEvaluator<G>,
    ) -> Poll<Decision<G::Turn>> {
        let budget = self.policy.budget;
        let (tree, cursor) = match &mut self.under_way {
            Some(under_way) => under_way,
            None => {
                let may_merge =
                    self.policy.config.merge_mirrors && history.turns().len() < MIRRORED_TURNS;
                let tree = ready!(Tree::new(
                    &mut self.graph,
                    history,
                    Mirrors::if_merged(history, may_merge),
                    self.tuning,
                    budget > 0,
                    evaluator
                ));
                // Noise changes the order of the priors, so every edge is looked at.
                tree.root_node().tried.set(tree.root_edges().len() as u32);
                self.policy.begin(tree.root_edges(), random);
                let cursor = Cursor::new(&tree);
                self.under_way.insert((tree, cursor))
            }
        };
        loop {
            let idle = ready!(cursor.run(tree, evaluator));
            if self.policy.simulations >= budget || tree.is_proven() {
                idle.finish(tree);
                return Poll::Ready(self.decide(random));
            }
            let first_edge = self.policy.next_edge(tree.root_edges());
            idle.begin(tree, first_edge);
        }
    }

    #[inline(never)]
    fn decide(&mut self, random: &mut Random) -> Decision<G::Turn> {
        let (tree, _) = self.under_way.take().expect("a search is under way");
        let mut turn = self.policy.choose(&tree);
        let (value, mut policy) = self.policy.targets(&tree);
        let siblings = siblings_of(turn, tree.root_edges());
        if !tree.root.mirrors.is_empty() {
            let (game, root) = (&tree.game, &tree.root);
            turn = game.map_turn(turn, root.mirrors.draw(game, &root.position, turn, random));
            policy = share_among_images(&tree, &policy);
        }
        self.graph = tree.into_graph();
        self.graph.clear(self.policy.config.simulations as usize);
        Decision {
            turn,
            value,
            policy,
            siblings,
            simulations: self.policy.simulations,
        }
    }
}

fn siblings_of<T: Copy + PartialEq>(played: T, edges: &[Edge<T>]) -> Vec<(T, Value)> {
    let is_sibling =
        |edge: &&Edge<T>| edge.turn != played && edge.visits.get() >= LEAST_SIBLING_VISITS;
    let mut siblings = Vec::from_iter(edges.iter().filter(is_sibling));
    siblings.sort_by_key(|edge| Reverse(edge.visits.get()));
    siblings.truncate(MOST_SIBLINGS);
    let with_value = |edge: &Edge<T>| (edge.turn, edge.value().for_mover());
    siblings.into_iter().map(with_value).collect()
}

/// Divides the probability of each edge of the root evenly among the turns that it stands for.
fn share_among_images<G: Game>(tree: &Tree<G>, policy: &[(G::Turn, f32)]) -> Vec<(G::Turn, f32)> {
    let mut shared = Vec::new();
    for &(turn, probability) in policy {
        let images = tree.images(turn);
        let share = probability / (1 + images.len()) as f32;
        shared.push((turn, share));
        shared.extend(images.into_iter().map(|image| (image, share)));
    }
    shared
}
