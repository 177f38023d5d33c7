//! Exploration at the root in self-play, by Gumbel's sequential halving or by PUCT with Dirichlet
//! noise. It decides which turns to try and which to play, and computes the training targets.

use rand::Rng;
use rand_distr::{Distribution, Gamma};

use super::node::Edge;
use super::{Root, SearchConfig, Tree, Value, math};
use crate::game::Game;
use crate::random::Random;

/// The Dirichlet parameters of all turns add up to this.
const NOISE_CONCENTRATION: f32 = 10.0;
/// `c_visit` of Gumbel MuZero: values are weighted by this plus the highest visit count.
const VISIT_OFFSET: u32 = 50;
/// Lowers the score of a turn that sequential halving has dropped below that of every candidate.
const DROPPED_PENALTY: f32 = 1e4;
/// With PUCT, a turn's prior counts as this many visits, so that an untried turn has a logit.
const PRIOR_VISITS: f32 = 1e-3;
/// The weight of the root's mean value in the value target. It matters only if no turn was tried.
const ROOT_VALUE_WEIGHT: f32 = 1e-6;

/// The state of the exploration at one root.
pub struct RootPolicy {
    pub config: SearchConfig,
    /// The simulations made so far.
    pub simulations: u64,
    /// The simulations to make in all.
    pub budget: u64,
    /// The network's logit and a Gumbel draw for each edge.
    logits: Vec<f32>,
    gumbels: Vec<f32>,
    /// The edges that sequential halving has kept so far, the best first.
    candidates: Vec<usize>,
    halvings_left: u64,
    /// The visits until the next halving.
    visits_left: u64,
}

impl RootPolicy {
    pub fn new(config: &SearchConfig) -> RootPolicy {
        RootPolicy {
            config: *config,
            simulations: 0,
            budget: config.simulations,
            logits: Vec::new(),
            gumbels: Vec::new(),
            candidates: Vec::new(),
            halvings_left: 0,
            visits_left: 0,
        }
    }

    /// Starts a search of a root with these edges, and draws its noise.
    pub fn begin<T>(&mut self, edges: &[Edge<T>], random: &mut Random) {
        self.simulations = 0;
        self.logits.clear();
        self.gumbels.clear();
        for edge in edges {
            // The product undoes the policy temperature.
            self.logits
                .push(edge.prior().ln() * self.config.policy_temperature as f32);
            self.gumbels.push(draw_gumbel(random));
        }
        match self.config.root {
            Root::Gumbel => self.begin_halving(edges),
            Root::Puct => add_dirichlet_noise(edges, self.config.noise as f32, random),
        }
    }

    fn begin_halving<T>(&mut self, edges: &[Edge<T>]) {
        self.candidates.clear();
        self.candidates.extend(0..edges.len());
        // Each candidate needs two visits, or the first halving would rest on the network alone.
        let affordable = (self.budget as usize / 2).max(2);
        self.keep_best(edges, self.config.candidates.min(affordable));
        self.halvings_left = u64::from(self.candidates.len().next_power_of_two().ilog2().max(1));
        self.plan_visits();
    }

    /// Gives the next round an equal share of the remaining simulations.
    fn plan_visits(&mut self) {
        let left = self.budget - self.simulations;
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
        // The candidates take turns, the best first.
        let count = self.candidates.len();
        self.candidates[count - 1 - self.visits_left as usize % count]
    }

    /// Each edge's logit plus its weighted value. An untried edge takes the value of the tried ones
    /// ("completed Q").
    fn improved_logits<T>(&self, edges: &[Edge<T>]) -> Vec<f32> {
        let most_visits = edges
            .iter()
            .map(|edge| edge.visits.get())
            .max()
            .unwrap_or(0);
        let weight = self.config.value_scale as f32 * (VISIT_OFFSET + most_visits) as f32;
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
                .map(|edge| (edge.visits.get() as f32 + PRIOR_VISITS * edge.prior()).ln())
                .collect(),
        }
    }

    /// Keeps the `count` candidates with the highest sum of improved logit and Gumbel draw.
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

    /// The turn to play. Adding Gumbel noise to logits and taking the maximum samples from them.
    pub fn choose<G: Game>(&self, tree: &Tree<G>) -> G::Turn {
        let edges = tree.root_edges();
        let mut scores = self.searched_logits(edges);
        for (index, score) in scores.iter_mut().enumerate() {
            let gumbel = self.gumbels[index];
            *score = match self.config.root {
                Root::Gumbel if self.candidates.contains(&index) => *score + gumbel,
                Root::Gumbel => *score + gumbel - DROPPED_PENALTY,
                Root::Puct => *score + gumbel * self.config.temperature as f32,
            };
        }
        let compare = |&left: &usize, &right: &usize| {
            let by_proof = edges[left].proof_rank().cmp(&edges[right].proof_rank());
            by_proof.then(scores[left].total_cmp(&scores[right]))
        };
        let best = || (0..edges.len()).max_by(compare).unwrap_or(0);
        let index = if self.budget == 0 {
            best()
        } else {
            tree.pick_without_immediate_loss(best)
        };
        edges[index].turn
    }

    /// The search's value and the policy target.
    pub fn targets<G: Game>(&self, tree: &Tree<G>) -> (Value, Vec<(G::Turn, f32)>) {
        let edges = tree.root_edges();
        // A turn that is proven to be worse than another gets no probability.
        let best_rank = edges.iter().map(Edge::proof_rank).max().unwrap_or(0);
        let mut policy = self.searched_logits(edges);
        for (edge, logit) in edges.iter().zip(&mut policy) {
            if edge.proof_rank() < best_rank {
                *logit = f32::MIN;
            }
        }
        math::softmax(&mut policy, 1.0);

        // The value is the tried turns' mean under that policy, which leaves exploration out.
        let mut value = tree.root_value();
        let mut mass = ROOT_VALUE_WEIGHT;
        for (edge, &probability) in edges.iter().zip(&policy) {
            if edge.visits.get() > 0 && !tree.is_proven() {
                mass += probability;
                value = value.towards(edge.value().for_mover(), probability / mass);
            }
        }
        let turns = edges.iter().map(|edge| edge.turn);
        (value, turns.zip(policy).collect())
    }
}

/// A draw from the standard Gumbel distribution. The range keeps both logarithms finite.
fn draw_gumbel(random: &mut Random) -> f32 {
    let uniform = random.random_range(1e-9..0.999_999f32);
    -(-uniform.ln()).ln()
}

/// Replaces `share` of each prior with Dirichlet noise, which is a normalised set of Gamma draws.
fn add_dirichlet_noise<T>(edges: &[Edge<T>], share: f32, random: &mut Random) {
    let alpha = NOISE_CONCENTRATION / edges.len() as f32;
    let gamma = Gamma::new(alpha, 1.0).expect("the shape is positive");
    // The addition keeps the total above zero.
    let draws: Vec<f32> = edges.iter().map(|_| gamma.sample(random) + 1e-20).collect();
    let total: f32 = draws.iter().sum();
    for (edge, draw) in edges.iter().zip(draws) {
        edge.set_prior(edge.prior() + (draw / total - edge.prior()) * share);
    }
}
