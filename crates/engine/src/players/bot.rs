//! The player that searches with MCTS. This file manages the search's time and memory.

use std::time::Duration;

use super::checked::{Checked, Fault};
use super::last_game::{Continuation, LastGame};
use super::limit::TimePlan;
use super::margin::{Spare, preferred_edge};
use super::{Analysis, Candidate, Forfeit, Insight, Limit, Listener, Player, ReportTimer};
use crate::game::{Game, History, Mirrors, RuleTable};
use crate::network::{Architecture, Model, Native};
use crate::search::{AtOnce, Evaluator, Graph, MOST_THREADS, Tree, Tuning, at_once, math};
use crate::{Result, Stop, ensure, limits};

/// The default bound on the memory of a player's search.
pub const HASH_MEGABYTES: usize = 512;
/// The simulations between two checks of the clock, with a network that is quick to evaluate.
const QUICK_CHECK_INTERVAL: u64 = 32;
/// An upper bound on one thread's speed. It sizes the transposition table of a timed search.
const SIMULATIONS_A_SECOND: f64 = 2e6;
/// About what a node takes, with its edges.
const BYTES_PER_NODE: u64 = 512;
/// A transposition table is kept for searches of up to so many times the size that it was made for.
const MOST_TABLE_LOAD: u64 = 4;
/// How often a search on a clock asks whether it may end early, within a turn's usual time.
const TIME_CHECKS: u32 = 16;

/// A player that searches with MCTS, guided by a model or by any other [`Evaluator`].
///
/// It reuses its tree from turn to turn, as long as it is asked about the same game.
pub struct Bot<G: Game, E = Native<G>> {
    rules: RuleTable,
    /// One for each thread.
    evaluators: Vec<E>,
    tuning: Tuning,
    most_bytes: usize,
    /// The simulations between two checks of the clock and the memory.
    check_interval: u64,
    graph: Graph<G::Turn>,
    /// The number of nodes that the graph's transposition table was sized for.
    table_nodes: u64,
    last_game: LastGame<G>,
}

/// How many threads a search gets if so many are asked for. With more threads than cores, the one
/// that watches the clock would seldom run.
pub fn usable_threads(threads: usize) -> usize {
    if threads > 1 {
        threads.min(limits::cores()).min(MOST_THREADS)
    } else {
        1
    }
}

impl<G: Game> Bot<G> {
    /// A bot that searches with a model, on one thread. Fails unless the model is for this game.
    pub fn new(game: &G, model: &Model) -> Result<Bot<G>> {
        Bot::with(game, model, 1, HASH_MEGABYTES)
    }

    /// Like [`Bot::new`], with a number of threads and a bound on the tree's memory.
    pub fn with(game: &G, model: &Model, threads: usize, megabytes: usize) -> Result<Bot<G>> {
        let mut bot = Bot::with_evaluator(game, Native::new(game, model)?).within(megabytes);
        for _ in 1..usable_threads(threads) {
            bot.evaluators.push(Native::new(game, model)?);
        }
        if model.shape.kind == Architecture::Sparse {
            bot.check_interval = QUICK_CHECK_INTERVAL;
        }
        Ok(bot.tuned(Tuning::for_model(model)))
    }
}

impl<G: Game, E: Evaluator<G> + Send> Bot<G, E> {
    /// A bot that searches with an evaluator of your own, on one thread.
    pub fn with_evaluator(game: &G, evaluator: E) -> Bot<G, E> {
        Bot {
            rules: game.rules(),
            evaluators: vec![evaluator],
            tuning: Tuning::PLAY,
            most_bytes: HASH_MEGABYTES << 20,
            check_interval: 1,
            graph: Graph::default(),
            table_nodes: 0,
            last_game: LastGame::none(),
        }
    }

    /// The same bot with another bound on its tree's memory.
    #[doc(hidden)]
    pub fn within(self, megabytes: usize) -> Bot<G, E> {
        Bot {
            most_bytes: megabytes.max(1) << 20,
            ..self
        }
    }

    /// The same bot with other constants for its search.
    #[doc(hidden)]
    pub fn tuned(self, tuning: Tuning) -> Bot<G, E> {
        Bot { tuning, ..self }
    }

    /// Searches the current position. Fails if the game is over or has other rules than the bot,
    /// or if the evaluator gives an invalid answer.
    pub fn analyze(&mut self, history: &History<G>, limit: Limit) -> Result<Analysis<G::Turn>> {
        self.analyze_until(history, limit, &Stop::new())
    }

    /// Like [`Bot::analyze`], but ends early once `stop` is requested, and uses the clock of
    /// `stop`.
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

    /// Clears the graph, unless it can be reused for a search of `history` within `budget`.
    fn clear_outdated_graph(&mut self, history: &History<G>, budget: &Budget) {
        let game = history.game();
        let quiet = game.quiet_turns(history.position());
        // A foregone position is proven without a node, so the graph does not know of it.
        let may_be_on_a_winning_line = |position| {
            game.foregone(position).is_some()
                || self.graph.may_win_through(game.key(position), quiet)
        };
        let is_outdated = match &self.last_game.follow(history) {
            Continuation::OtherGame => true,
            Continuation::SameGame { drawing } => drawing.iter().any(may_be_on_a_winning_line),
        };
        let simulations = budget.expected_simulations(self.evaluators.len());
        let nodes = simulations.min(self.most_bytes as u64 / BYTES_PER_NODE);
        if is_outdated
            || simulations == 0
            || nodes > MOST_TABLE_LOAD * self.table_nodes
            || self.graph.is_crowded(self.most_bytes / 2)
        {
            self.graph.clear(nodes as usize);
            self.table_nodes = nodes;
        }
    }

    /// Searches until the budget is spent or the root is proven.
    fn search(
        &mut self,
        history: &History<G>,
        budget: &Budget,
        fault: &Fault,
        listener: Listener<G>,
    ) -> Analysis<G::Turn> {
        let stop = &budget.stop;
        let checked = |evaluator| Checked { evaluator, fault };
        let mut evaluators: Vec<_> = self.evaluators.iter_mut().map(checked).collect();
        let looks_ahead = budget.simulations > 0;
        let mut tree = at_once(Tree::new(
            &mut self.graph,
            history,
            // Without a search, the network's policy is played and shown as it is.
            Mirrors::if_merged(history, looks_ahead),
            self.tuning,
            looks_ahead,
            &mut AtOnce(&mut evaluators[0]),
        ));
        let priors = root_priors(&tree, history.position(), &mut evaluators[0]);

        let mut report_timer = ReportTimer::new(stop);
        let mut time_manager = budget.time_manager();
        let mut made = 0;
        while made < budget.simulations && !tree.is_proven() && !stop.is_requested() {
            if tree.is_full(self.most_bytes) {
                if budget.pruning_deadline.is_requested() {
                    break;
                }
                tree.shrink_to(self.most_bytes / 2);
            }
            // Reports are made from inside the search. Leaving it for them would reset its
            // cursors, and the result would depend on the machine's speed.
            let must_pause = |tree: &Tree<G>, more: u64| {
                if report_timer.is_due() && !stop.is_requested() {
                    listener(&analysis_of(
                        tree,
                        &tree.ranking(),
                        history,
                        made + more,
                        &priors,
                    ));
                }
                if let Some(manager) = &mut time_manager
                    && manager.has_had_enough(tree, stop.now())
                {
                    stop.request();
                }
                stop.is_requested() || tree.is_full(self.most_bytes)
            };
            let left = budget.simulations - made;
            made += match &mut evaluators[..] {
                [only] => tree.simulate(only, self.check_interval, left, must_pause),
                all => tree.simulate_in_parallel(all, self.check_interval, left, must_pause),
            };
        }

        if looks_ahead {
            tree.avoid_immediate_loss();
        }
        let mut ranking = tree.ranking();
        if looks_ahead {
            let spare = Spare {
                simulations: budget.simulations.saturating_sub(made),
                bytes: self.most_bytes,
                stop,
            };
            let (preferred, more) = preferred_edge(
                &mut tree,
                &mut evaluators[0],
                history.position(),
                ranking[0],
                &spare,
            );
            made += more;
            if more > 0 {
                ranking = tree.ranking();
            }
            ranking.sort_by_key(|&index| index != preferred);
        }
        let analysis = analysis_of(&tree, &ranking, history, made, &priors);
        self.graph = tree.into_graph();
        analysis
    }
}

impl<G: Game, E: Evaluator<G> + Send> Player<G> for Bot<G, E> {
    fn think(
        &mut self,
        history: &History<G>,
        limit: Limit,
        stop: &Stop,
        listener: Listener<G>,
    ) -> Result<Analysis<G::Turn>, Forfeit> {
        let budget = Budget::start(history, limit, stop);
        self.clear_outdated_graph(history, &budget);
        let fault = Fault::none(&budget.stop);
        let analysis = self.search(history, &budget, &fault, listener);
        let Some(detail) = fault.into_description() else {
            return Ok(analysis);
        };
        // The graph holds substitutes for the invalid answers, and must not be reused.
        self.last_game = LastGame::none();
        Err(Forfeit {
            reason: "crashed",
            detail,
        })
    }

    fn new_game(&mut self, _seed: u64, _stop: &Stop) -> Result<()> {
        self.last_game = LastGame::none();
        Ok(())
    }
}

/// The simulations and the time that one search may use.
struct Budget {
    simulations: u64,
    time: Option<Duration>,
    /// Present if the game is played on a clock.
    plan: Option<TimePlan>,
    started: Duration,
    /// Follows the caller's, and is also requested when the time is up.
    stop: Stop,
    /// Pruning takes a while, so it must not begin in the last fifth of the time.
    pruning_deadline: Stop,
}

impl Budget {
    fn start<G: Game>(history: &History<G>, limit: Limit, stop: &Stop) -> Budget {
        let plan = limit.time_plan(history);
        let time = plan.map(|plan| plan.most).or(limit.time);
        let started = stop.now();
        let stop = stop.inner(time);
        Budget {
            simulations: limit.most_simulations(),
            time,
            plan,
            started,
            pruning_deadline: stop.inner(time.map(|time| time * 4 / 5)),
            stop,
        }
    }

    fn expected_simulations(&self, threads: usize) -> u64 {
        let Some(time) = self.time else {
            return self.simulations;
        };
        let speed = SIMULATIONS_A_SECOND * threads as f64;
        let in_time = 1 + (speed * time.as_secs_f64()) as u64;
        self.simulations.min(in_time)
    }

    fn time_manager(&self) -> Option<TimeManager> {
        Some(TimeManager {
            usual: self.plan?.usual,
            started: self.started,
            next_check: Duration::ZERO,
        })
    }
}

/// Ends a search on a clock sooner in an easy position than in a hard one.
struct TimeManager {
    usual: Duration,
    started: Duration,
    /// Counted from the start.
    next_check: Duration,
}

impl TimeManager {
    fn has_had_enough<G: Game>(&mut self, tree: &Tree<G>, now: Duration) -> bool {
        let spent = now.saturating_sub(self.started);
        if spent < self.next_check {
            return false;
        }
        self.next_check = spent + self.usual / TIME_CHECKS;
        spent >= self.usual.mul_f32(tree.difficulty())
    }
}

/// The evaluator's policy, in the order of the root's edges, each with that of its mirror images.
/// The edges' own priors will not do, because the policy temperature has flattened them.
fn root_priors<G: Game>(
    tree: &Tree<G>,
    position: &G::Position,
    evaluator: &mut impl Evaluator<G>,
) -> Vec<f32> {
    let mut turns = Vec::new();
    let mut edge_of_turn = Vec::new();
    for (index, edge) in tree.root_edges().iter().enumerate() {
        turns.push(edge.turn);
        turns.extend(tree.images(edge.turn));
        edge_of_turn.resize(turns.len(), index);
    }
    let mut policy = Vec::new();
    evaluator.policy(position, 0, &turns, &mut policy);
    math::softmax(&mut policy, 1.0);
    let mut priors = vec![0.0; tree.root_edges().len()];
    for (index, probability) in edge_of_turn.into_iter().zip(policy) {
        priors[index] += probability;
    }
    priors
}

/// `ranking` has the indices of the root's edges, and `priors` are those of [`root_priors`].
fn analysis_of<G: Game>(
    tree: &Tree<G>,
    ranking: &[usize],
    history: &History<G>,
    simulations: u64,
    priors: &[f32],
) -> Analysis<G::Turn> {
    let edges = tree.root_edges();
    let mut candidates = Vec::with_capacity(ranking.len());
    for &index in ranking {
        let edge = &edges[index];
        let visits = edge.visits.get();
        let value = (visits > 0).then(|| edge.score().clamp(-1.0, 1.0));
        candidates.push(Candidate {
            prior: Some(priors[index]),
            proven: edge.reportable_proof(),
            ..Candidate::new(edge.turn, visits.into(), value)
        });
    }
    let best = &edges[ranking[0]];
    let value = if best.visits.get() > 0 {
        best.value().for_mover()
    } else {
        tree.root_value()
    };
    let proven = if tree.is_proven() {
        best.reportable_proof()
    } else {
        None
    };
    let analysis = Analysis {
        variation: tree.variation(best.turn),
        candidates,
        simulations,
        depth: tree.deepest(),
        ..Analysis::new(best.turn, value, Insight::Chances)
    };
    analysis.with_proof(history, proven)
}
