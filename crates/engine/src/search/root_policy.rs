//! Gumbel's sequential halving, or PUCT with Dirichlet noise: which turns to try, which to play,
//! and the targets.

use rand::Rng;
use rand_distr::{Distribution, Gamma};

use super::node::Edge;
use super::{Root, SearchConfig, Tree, Value, math};
use crate::game::Game;
use crate::random::Random;

/// The Dirichlet parameters of all turns add up to this.
const NOISE_CONCENTRATION: f32 = 10.0;

/// How the root's edges are sampled.
pub struct RootPolicy {
    pub config: SearchConfig,
    /// The simulations made, and those to make.
    pub simulations: u64,
    pub most: u64,
    /// The network's logit and a Gumbel draw for each edge.
    logits: Vec<f32>,
    gumbels: Vec<f32>,
    /// Sequential halving: the edges still in the race, and what is left of it and of its round.
    candidates: Vec<usize>,
    halvings_left: u64,
    visits_left: u64,
}

impl RootPolicy {
    pub fn new(config: &SearchConfig) -> RootPolicy {
        RootPolicy {
            config: *config,
            simulations: 0,
            most: config.simulations,
            logits: Vec::new(),
            gumbels: Vec::new(),
            candidates: Vec::new(),
            halvings_left: 0,
            visits_left: 0,
        }
    }

    pub fn open<T>(&mut self, edges: &[Edge<T>], random: &mut Random) {
        self.simulations = 0;
        self.logits.clear();
        self.logits.extend(
            edges
                .iter()
                .map(|edge| edge.prior().ln() * self.config.policy_temperature as f32),
        );
        self.gumbels.clear();
        self.gumbels.extend(
            edges
                .iter()
                .map(|_| -(-random.random_range(1e-9..0.999_999f32).ln()).ln()),
        );
        if self.config.root == Root::Puct {
            let gamma = Gamma::new(NOISE_CONCENTRATION / edges.len() as f32, 1.0)
                .expect("the shape is positive");
            let noise: Vec<f32> = edges.iter().map(|_| gamma.sample(random) + 1e-20).collect();
            let total: f32 = noise.iter().sum();
            for (edge, probability) in edges.iter().zip(noise) {
                edge.set_prior(
                    edge.prior() + (probability / total - edge.prior()) * self.config.noise as f32,
                );
            }
            return;
        }
        self.candidates.clear();
        self.candidates.extend(0..edges.len());
        // Two visits each at the least, or the first halving would judge by the bare network.
        let affordable = (self.most as usize / 2).max(2);
        self.keep_best(edges, self.config.candidates.min(affordable));
        self.halvings_left = u64::from(self.candidates.len().next_power_of_two().ilog2().max(1));
        self.plan_visits();
    }

    fn plan_visits(&mut self) {
        let left = self.most - self.simulations;
        let candidates = self.candidates.len() as u64;
        self.visits_left = (left / self.halvings_left / candidates).max(1) * candidates;
    }

    /// Counts a simulation, and gives its first edge unless PUCT is to pick that.
    #[inline(always)]
    pub fn next_edge<T>(&mut self, edges: &[Edge<T>]) -> Option<usize> {
        let edge = (self.config.root == Root::Gumbel).then(|| self.next_candidate(edges));
        self.simulations += 1;
        edge
    }

    #[inline(always)]
    fn next_candidate<T>(&mut self, edges: &[Edge<T>]) -> usize {
        if self.visits_left == 0 {
            self.keep_best(edges, self.candidates.len().div_ceil(2).max(2));
            self.halvings_left = (self.halvings_left - 1).max(1);
            self.plan_visits();
        }
        self.visits_left -= 1;
        self.candidates
            [self.candidates.len() - 1 - self.visits_left as usize % self.candidates.len()]
    }

    /// Each edge's logit plus its weighted value. An untried edge takes the value of the tried ones
    /// ("completed Q").
    fn improved_logits<T>(&self, edges: &[Edge<T>]) -> Vec<f32> {
        let most_visits = edges
            .iter()
            .map(|edge| edge.visits.get())
            .max()
            .unwrap_or(0);
        let weight = self.config.value_scale as f32 * (50 + most_visits) as f32;
        let tried = || edges.iter().filter(|edge| edge.visits.get() > 0);
        let mass: f32 = tried().map(|edge| edge.prior()).sum();
        let mean = tried().map(|edge| edge.prior() * edge.score()).sum::<f32>()
            / mass.max(f32::MIN_POSITIVE);
        let completed = |edge: &Edge<T>| {
            if edge.visits.get() == 0 {
                mean
            } else {
                edge.score()
            }
        };
        edges
            .iter()
            .zip(&self.logits)
            .map(|(edge, logit)| logit + weight * completed(edge))
            .collect()
    }

    /// The logits of the policy that the search has arrived at.
    fn searched_logits<T>(&self, edges: &[Edge<T>]) -> Vec<f32> {
        match self.config.root {
            Root::Gumbel => self.improved_logits(edges),
            Root::Puct => edges
                .iter()
                .map(|edge| (edge.visits.get() as f32 + 1e-3 * edge.prior()).ln())
                .collect(),
        }
    }

    fn keep_best<T>(&mut self, edges: &[Edge<T>], count: usize) {
        let mut scores = self.improved_logits(edges);
        for ((score, edge), gumbel) in scores.iter_mut().zip(edges).zip(&self.gumbels) {
            *score = if edge.is_lost() {
                f32::MIN
            } else {
                *score + gumbel
            };
        }
        self.candidates
            .sort_by(|&left, &right| scores[right].total_cmp(&scores[left]));
        self.candidates.truncate(count);
    }

    pub fn choose<G: Game>(&self, tree: &Tree<G>) -> G::Turn {
        let mut scores = self.searched_logits(tree.root_edges());
        for (index, (score, gumbel)) in scores.iter_mut().zip(&self.gumbels).enumerate() {
            *score = match self.config.root {
                Root::Gumbel => {
                    *score + gumbel
                        - if self.candidates.contains(&index) {
                            0.0
                        } else {
                            1e4
                        }
                }
                Root::Puct => *score + gumbel * self.config.temperature as f32,
            };
        }
        let pick = |tree: &Tree<G>| {
            let rank = |at: usize| tree.root_edges()[at].proof_rank();
            let order = |&left: &usize, &right: &usize| {
                rank(left)
                    .cmp(&rank(right))
                    .then(scores[left].total_cmp(&scores[right]))
            };
            (0..scores.len()).max_by(order).unwrap_or(0)
        };
        let index = if self.most == 0 {
            pick(tree)
        } else {
            tree.pick_safely(pick)
        };
        tree.root_edges()[index].turn
    }

    pub fn targets<G: Game>(&self, tree: &Tree<G>) -> (Value, Vec<(G::Turn, f32)>) {
        let edges = tree.root_edges();
        let best_rank = edges
            .iter()
            .map(|edge| edge.proof_rank())
            .max()
            .unwrap_or(0);
        let mut probabilities = self.searched_logits(edges);
        for (_, logit) in edges
            .iter()
            .zip(&mut probabilities)
            .filter(|(edge, _)| edge.proof_rank() < best_rank)
        {
            *logit = f32::MIN;
        }
        math::softmax(&mut probabilities, 1.0);
        let mut value = tree.root_value();
        let mut mass = 1e-6;
        for (edge, &probability) in edges
            .iter()
            .zip(&probabilities)
            .filter(|(edge, _)| edge.visits.get() > 0 && !tree.is_proven())
        {
            mass += probability;
            value = value.towards(edge.value().for_mover(), probability / mass);
        }
        (
            value,
            edges
                .iter()
                .map(|edge| edge.turn)
                .zip(probabilities)
                .collect(),
        )
    }
}
