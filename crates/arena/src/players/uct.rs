//! The textbook Monte Carlo tree search: UCB1 in the tree, and a uniformly random playout from each
//! new leaf.

use nutcracker_engine::Stop;
use nutcracker_engine::game::{Game, History, Outcome};
use nutcracker_engine::players::{
    Analysis, Candidate, Forfeit, Insight, Limit, Listener, Player, ReportTimer,
};
use nutcracker_engine::random::{self, Random};
use nutcracker_engine::search::Value;
use nutcracker_engine::simd::Level;
use rand::Rng;
use rand::seq::SliceRandom;

/// For results from -1 to 1.
const EXPLORATION: f32 = 2.0;
/// Playouts ignore repetition, so one this long counts as a draw.
const LONGEST_PLAYOUT: usize = 2000;

struct Node<T> {
    turn: Option<T>,
    children: std::ops::Range<u32>,
    visits: u32,
    /// The sum of results for the player who made `turn`.
    total: i32,
}

pub struct Uct<G: Game> {
    nodes: Vec<Node<G::Turn>>,
    most_nodes: usize,
    path: Vec<usize>,
    turns: Vec<G::Turn>,
    random: Random,
}

impl<G: Game> Uct<G> {
    pub fn new(megabytes: usize) -> Uct<G> {
        let most_nodes = (megabytes << 20) / size_of::<Node<G::Turn>>();
        Uct {
            nodes: Vec::new(),
            most_nodes,
            path: Vec::new(),
            turns: Vec::new(),
            random: random::stream("uct", &[0]),
        }
    }

    #[inline(always)]
    fn expand(&mut self, game: &G, position: &G::Position, node: usize) {
        self.turns.clear();
        game.turns(position, &mut self.turns);
        self.turns.shuffle(&mut self.random);
        self.nodes[node].children =
            self.nodes.len() as u32..(self.nodes.len() + self.turns.len()) as u32;
        self.nodes.extend(self.turns.iter().map(|&turn| Node {
            turn: Some(turn),
            children: 0..0,
            visits: 0,
            total: 0,
        }));
    }

    #[inline(always)]
    fn select(&self, parent: usize) -> usize {
        let exploration = EXPLORATION * (self.nodes[parent].visits as f32).ln().sqrt();
        let mut best = 0;
        let mut highest = f32::MIN;
        for index in self.nodes[parent].children.clone() {
            let child = &self.nodes[index as usize];
            if child.visits == 0 {
                return index as usize;
            }
            let share = 1.0 / child.visits as f32;
            let bound = child.total as f32 * share + exploration * share.sqrt();
            (best, highest) = if bound > highest {
                (index, bound)
            } else {
                (best, highest)
            };
        }
        best as usize
    }

    #[inline(always)]
    fn play_out(&mut self, game: &G, mut position: G::Position) -> Outcome {
        for _ in 0..LONGEST_PLAYOUT {
            if let Some(ending) = game.ending(&position) {
                return ending.outcome;
            }
            self.turns.clear();
            game.turns(&position, &mut self.turns);
            position = game.play(
                &position,
                self.turns[self.random.random_range(0..self.turns.len() as u32) as usize],
            );
        }
        Outcome::Draw
    }

    #[inline(always)]
    fn simulate(&mut self, game: &G, root: &G::Position) {
        let mut node = 0;
        let mut position = *root;
        self.path.clear();
        loop {
            self.path.push(node);
            if self.nodes[node].children.is_empty() {
                if self.nodes[node].visits == 0
                    || self.nodes.len() >= self.most_nodes
                    || game.ending(&position).is_some()
                {
                    break;
                }
                self.expand(game, &position, node);
            }
            node = self.select(node);
            position = self.nodes[node]
                .turn
                .map_or(position, |turn| game.play(&position, turn));
        }
        let mut result = self
            .play_out(game, position)
            .sign_for(game.mover(root).other());
        for &node in &self.path {
            self.nodes[node].visits += 1;
            self.nodes[node].total += result;
            result = -result;
        }
    }

    fn analysis(&self, simulations: u64, depth: u32) -> Analysis<G::Turn> {
        let candidate = |node: &Node<G::Turn>| {
            let value = (node.visits > 0).then(|| node.total as f32 / node.visits as f32);
            Some(Candidate::new(node.turn?, node.visits.into(), value))
        };
        let mut candidates: Vec<_> = self.nodes[1..self.nodes[0].children.end as usize]
            .iter()
            .filter_map(candidate)
            .collect();
        let score = |candidate: &Candidate<G::Turn>| candidate.value.unwrap_or(0.0);
        candidates.sort_by(|left, right| {
            right
                .visits
                .cmp(&left.visits)
                .then(score(right).total_cmp(&score(left)))
        });
        let verdict = Analysis::new(
            candidates[0].turn,
            Value {
                score: score(&candidates[0]),
                draw: 0.0,
            },
            Insight::Value,
        );
        Analysis {
            candidates,
            simulations,
            depth,
            ..verdict
        }
    }
}

impl<G: Game> Player<G> for Uct<G> {
    fn new_game(&mut self, seed: u64, _: &Stop) -> nutcracker_engine::Result<()> {
        self.random = random::stream("uct", &[seed]);
        Ok(())
    }

    fn think(
        &mut self,
        history: &History<G>,
        limit: Limit,
        stop: &Stop,
        listener: Listener<G>,
    ) -> Result<Analysis<G::Turn>, Forfeit> {
        let stop = stop.inner(limit.budget(history.mover()));
        let most = limit.most_simulations();
        let game = history.game();
        self.nodes.clear();
        self.nodes.push(Node {
            turn: None,
            children: 0..0,
            visits: 0,
            total: 0,
        });
        self.expand(game, history.position(), 0);
        let mut simulations = 0;
        let mut depth = 0;
        let mut timer = ReportTimer::new(&stop);
        Level::chosen().run(
            #[inline(always)]
            || {
                while simulations < most && !(simulations.is_multiple_of(16) && stop.is_requested())
                {
                    self.simulate(game, history.position());
                    simulations += 1;
                    depth = depth.max(self.path.len() as u32 - 1);
                    if simulations.is_multiple_of(256) && timer.is_due() {
                        listener(&self.analysis(simulations, depth));
                    }
                }
            },
        );
        Ok(self.analysis(simulations, depth))
    }
}
