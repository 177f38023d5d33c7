use std::time::Duration;

use super::last_game::{Continuation, LastGame};
use super::{Analysis, Candidate, Forfeit, Insight, Limit, Listener, Player, Proven, ReportTimer};
use crate::game::{Game, History, RuleTable};
use crate::network::{Architecture, Model, Native};
use crate::search::{AtOnce, Evaluator, Graph, MOST_THREADS, Tree, Tuning, at_once, math};
use crate::{Result, Stop, ensure, limits};

/// The memory that a player's search may take, unless it is told otherwise.
pub const HASH_MEGABYTES: usize = 512;
/// With a quick network: the simulations between two looks at the clock.
const STRIDE: u64 = 32;
/// More than a thread makes. The table of a timed search is sized by it.
const SIMULATIONS_A_SECOND: f64 = 2e6;

/// A model with MCTS. It keeps its tree for as long as it is asked about one game as that goes on.
pub struct Bot<G: Game> {
    rules: RuleTable,
    graph: Graph<G::Turn>,
    tuning: Tuning,
    /// One for each thread.
    natives: Vec<Native<G>>,
    most_bytes: usize,
    /// Whether an evaluation takes so little time that several are made between two looks at the
    /// clock.
    is_quick: bool,
    /// The size of search that the tree was cleared for.
    sized_for: u64,
    last_game: LastGame<G>,
}

impl<G: Game> Bot<G> {
    /// A player on one thread. Fails unless the model is for this game.
    pub fn new(game: &G, model: &Model) -> Result<Bot<G>> {
        Bot::with(game, model, 1, HASH_MEGABYTES)
    }

    pub fn with(game: &G, model: &Model, threads: usize, megabytes: usize) -> Result<Bot<G>> {
        // With more threads than cores, the one that watches the clock would seldom run.
        let threads = if threads > 1 {
            threads.min(limits::cores()).min(MOST_THREADS)
        } else {
            1
        };
        Ok(Bot {
            rules: game.rules(),
            graph: Graph::default(),
            tuning: Tuning::PLAY,
            natives: (0..threads)
                .map(|_| Native::new(game, model))
                .collect::<Result<_>>()?,
            most_bytes: megabytes.max(1) << 20,
            is_quick: model.shape.kind == Architecture::Sparse,
            sized_for: 0,
            last_game: LastGame::none(),
        })
    }

    pub fn tuned(self, tuning: Tuning) -> Bot<G> {
        Bot { tuning, ..self }
    }

    /// Searches the current position of a game that is not over, and that has the bot's rules.
    pub fn analyze(&mut self, history: &History<G>, limit: Limit) -> Result<Analysis<G::Turn>> {
        self.analyze_until(history, limit, &Stop::new())
    }

    /// The same, but ends early once `stop` is requested, and tells the time by its clock.
    pub fn analyze_until(
        &mut self,
        history: &History<G>,
        limit: Limit,
        stop: &Stop,
    ) -> Result<Analysis<G::Turn>> {
        self.rules
            .expect_same("the bot", &history.game().rules(), "the game")?;
        history.expect_unfinished()?;
        ensure!(
            stop.has_clock() || limit.budget(history.mover()).is_none(),
            "this system has no clock; for a limit by time, give one with Stop::with_clock"
        );
        Ok(self.think(history, limit, stop, &mut |_| {})?)
    }
}

impl<G: Game> Player<G> for Bot<G> {
    fn new_game(&mut self, _: u64, _: &Stop) -> Result<()> {
        self.last_game = LastGame::none();
        Ok(())
    }

    fn think(
        &mut self,
        history: &History<G>,
        limit: Limit,
        stop: &Stop,
        listener: Listener<G>,
    ) -> Result<Analysis<G::Turn>, Forfeit> {
        let pace = limit.pace(history);
        let budget = pace.map(|pace| pace.most).or(limit.time);
        let started = stop.now();
        let most = limit.most_simulations();
        let stop = stop.inner(budget);
        // Making room takes a while, and must not run past the deadline.
        let late = stop.inner(budget.map(|budget| budget * 4 / 5));
        let speed = SIMULATIONS_A_SECOND * self.natives.len() as f64;
        let expected = budget.map_or(most, |time| {
            most.min(1 + (speed * time.as_secs_f64()) as u64)
        });
        self.forget_what_is_outdated(history, expected);
        let evaluator = &mut AtOnce(&mut self.natives[0]);
        let mut tree = at_once(Tree::new(
            &mut self.graph,
            history,
            self.tuning,
            most > 0,
            evaluator,
        ));
        let priors = self.priors(history.position(), &tree);
        let mut made = 0;
        let mut timer = ReportTimer::new(&stop);
        let mut next_look = Duration::ZERO;
        while made < most && !tree.is_proven() && !stop.is_requested() {
            if tree.is_full(self.most_bytes) {
                if late.is_requested() {
                    break;
                }
                tree.grow_or_prune(self.most_bytes / 2);
            }
            // A report leaves the cursors where they are, or the result would depend on the
            // machine's speed.
            let is_over = |tree: &Tree<G>, more: u64| {
                if timer.is_due() && !stop.is_requested() {
                    listener(&analysis_of(tree, history, made + more, &priors));
                }
                if let Some(pace) = pace
                    && let Some(spent) = stop
                        .now()
                        .checked_sub(started)
                        .filter(|&spent| spent >= next_look)
                {
                    next_look = spent + pace.usual / 16;
                    if spent >= pace.usual.mul_f32(tree.difficulty()) {
                        stop.request();
                    }
                }
                stop.is_requested() || tree.is_full(self.most_bytes)
            };
            let stride = if self.is_quick { STRIDE } else { 1 };
            made += match &mut self.natives[..] {
                [native] => tree.simulate(native, stride, most - made, is_over),
                all => tree.simulate_in_parallel(all, stride, most - made, is_over),
            };
        }
        if most > 0 {
            tree.check_best_turn();
        }
        let analysis = analysis_of(&tree, history, made, &priors);
        self.graph = tree.into_graph();
        Ok(analysis)
    }
}

impl<G: Game> Bot<G> {
    /// Clears the graph unless it suits a search of `history` with about so many simulations.
    fn forget_what_is_outdated(&mut self, history: &History<G>, simulations: u64) {
        let game = history.game();
        let quiet = game.quiet_turns(history.position());
        // A foregone position is proven without a node.
        let may_be_on_a_winning_line = |position| {
            game.foregone(position).is_some()
                || self.graph.may_win_through(game.key(position), quiet)
        };
        let is_outdated = match &self.last_game.follow(history) {
            Continuation::OtherGame => true,
            Continuation::SameGame { drawing } => drawing.iter().any(may_be_on_a_winning_line),
        };
        let nodes = simulations.min(self.most_bytes as u64 / 512);
        if is_outdated
            || simulations == 0
            || nodes > 4 * self.sized_for
            || self.graph.is_crowded(self.most_bytes / 2)
        {
            self.graph.clear(nodes as usize);
            self.sized_for = nodes;
        }
    }

    /// The network's own, which the temperature has not flattened.
    fn priors(&mut self, position: &G::Position, tree: &Tree<G>) -> Vec<(G::Turn, f32)> {
        let turns: Vec<G::Turn> = tree.root_edges().iter().map(|edge| edge.turn).collect();
        let mut priors = Vec::new();
        self.natives[0].policy(position, 0, &turns, &mut priors);
        math::softmax(&mut priors, 1.0);
        turns.into_iter().zip(priors).collect()
    }
}

fn analysis_of<G: Game>(
    tree: &Tree<G>,
    history: &History<G>,
    simulations: u64,
    priors: &[(G::Turn, f32)],
) -> Analysis<G::Turn> {
    let edges = tree.ranking();
    let candidates = edges.iter().map(|edge| {
        let value = (edge.visits.get() > 0).then_some(edge.score().clamp(-1.0, 1.0));
        Candidate {
            prior: priors
                .iter()
                .find(|prior| prior.0 == edge.turn)
                .map(|prior| prior.1),
            proven: Proven::of_search(edge.proof()),
            ..Candidate::new(edge.turn, edge.visits.get().into(), value)
        }
    });
    let best = edges[0];
    let analysis = Analysis {
        variation: tree.variation(best.turn),
        candidates: candidates.collect(),
        simulations,
        depth: tree.deepest(),
        ..Analysis::new(
            best.turn,
            if best.visits.get() > 0 {
                best.value().for_mover()
            } else {
                tree.root_value()
            },
            Insight::Chances,
        )
    };
    analysis.with_proof(
        history,
        Proven::of_search(best.proof()).filter(|_| tree.is_proven()),
    )
}
