//! AlphaZero's search, written plainly. The engine's gives the same visits where it takes no
//! shortcut.

use nutcracker_engine::game::{Game, History, NextMover, list_turns, mix};
use nutcracker_engine::search::{Evaluator, NodeRef, Tuning, Value};

use crate::support::{Endless, Line, new_tree};

struct Node<G: Game> {
    position: G::Position,
    /// The number of values that have been backed up through it, its own included, and their sum
    /// for the player to move.
    visits: u32,
    total: f32,
    edges: Vec<Edge<G>>,
}

struct Edge<G: Game> {
    turn: G::Turn,
    prior: f32,
    /// A child's value changes its sign unless the same player moves again.
    next_mover: NextMover,
    child: Option<Node<G>>,
}

impl<G: Game> Node<G> {
    /// Evaluates and expands a position.
    fn new(game: &G, position: G::Position, network: &mut impl Evaluator<G>) -> Node<G> {
        let turns = list_turns(game, &position);
        let mut logits = Vec::new();
        network.policy(&position, 0, &turns, &mut logits);
        let sum: f32 = logits.iter().map(|logit| logit.exp()).sum();
        let edge = |(turn, logit): (G::Turn, f32)| Edge {
            turn,
            prior: as_stored(logit.exp() / sum),
            next_mover: NextMover::between(game, &position, &game.play(&position, turn)),
            child: None,
        };
        let edges = turns.into_iter().zip(logits).map(edge).collect();
        Node {
            position,
            visits: 1,
            total: network.value(&position, 0).score,
            edges,
        }
    }

    fn value(&self) -> f32 {
        self.total / self.visits as f32
    }

    /// `Q + c P √N / (1 + n)`. An untried turn is valued a little below its parent.
    fn puct(&self, edge: &Edge<G>, tuning: &Tuning) -> f32 {
        let (q, n) = match &edge.child {
            Some(child) => (edge.next_mover.convert(child.value()), child.visits),
            None => (self.value() - tuning.first_play_reduction, 0),
        };
        q + tuning.exploration * edge.prior * (self.visits as f32).sqrt() / (1 + n) as f32
    }

    /// One simulation. Gives the value that it has found, for the player to move here.
    fn simulate(&mut self, game: &G, network: &mut impl Evaluator<G>, tuning: &Tuning) -> f32 {
        let score = |&index: &usize| self.puct(&self.edges[index], tuning);
        let best = (0..self.edges.len())
            .max_by(|left, right| score(left).total_cmp(&score(right)))
            .unwrap();
        let edge = &mut self.edges[best];
        let childs_value = match &mut edge.child {
            Some(child) => child.simulate(game, network, tuning),
            None => {
                let leaf = Node::new(game, game.play(&self.position, edge.turn), network);
                edge.child.insert(leaf).value()
            }
        };
        let value = edge.next_mover.convert(childs_value);
        self.visits += 1;
        self.total += value;
        value
    }
}

/// The engine keeps the upper 16 bits of a prior.
fn as_stored(prior: f32) -> f32 {
    f32::from_bits(prior.to_bits() & 0xFFFF_0000)
}

/// Has an arbitrary opinion of each position, and never gives two turns the same prior.
struct Arbitrary(u64);

impl Evaluator<Endless> for Arbitrary {
    fn value(&mut self, line: &Line, _: usize) -> Value {
        Value {
            score: (mix(line.hash, self.0) % 100_003) as f32 / 100_003.0 - 0.5,
            draw: 0.0,
        }
    }

    fn policy(&mut self, line: &Line, _: usize, turns: &[u32], logits: &mut Vec<f32>) {
        let weight =
            |&turn: &u32| 1 + 2 * ((u64::from(turn) + line.hash % 1009) % turns.len() as u64);
        logits.extend(turns.iter().map(|turn| (weight(turn) as f32).ln()));
    }
}

fn assert_same(plain: &Node<Endless>, tuned: NodeRef<u32>) {
    assert_eq!(tuned.visits.get(), plain.visits, "{:?}", plain.position);
    assert!((tuned.score() - plain.value()).abs() < 1e-5);
    for (index, edge) in tuned.edges().iter().enumerate() {
        let child = plain.edges[edge.turn as usize].child.as_ref();
        assert_eq!(edge.visits.get(), child.map_or(0, |child| child.visits));
        if let Some(child) = child {
            assert_same(child, tuned.edges().child(index).unwrap());
        }
    }
}

fn assert_searches_agree(game: &Endless, network: &mut Arbitrary, exploration: f32) {
    let tuning = Tuning {
        exploration,
        damping: 0.0,
        policy_temperature: 1.0,
        prior_floor: 0.0,
        repeat_share: 0.0,
        ..Tuning::PLAY
    };
    let mut plain = Node::new(game, game.start(), network);
    let mut tuned = new_tree(&History::new(game), tuning, 0, network);
    for simulations in [1, 9, 90, 900] {
        for _ in 0..simulations {
            plain.simulate(game, network, &tuning);
        }
        tuned.simulate(network, 1, simulations, |_, _| false);
        assert_same(&plain, tuned.root_node());
    }
}

#[test]
fn without_its_shortcuts_the_search_gives_every_node_the_visits_of_the_plain_one() {
    for (seed, turns, exploration) in [
        (1, 3, 0.5),
        (2, 7, 1.0),
        (3, 7, 3.0),
        (4, 21, 1.5),
        (5, 33, 1.0),
    ] {
        for (is_quiet, has_extra_turns) in
            [(false, false), (true, false), (false, true), (true, true)]
        {
            assert_searches_agree(
                &Endless {
                    turns,
                    is_quiet,
                    has_extra_turns,
                },
                &mut Arbitrary(seed),
                exploration,
            );
        }
    }
}
