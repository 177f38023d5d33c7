use std::time::{Duration, Instant};

use super::{Analysis, Candidate, Forfeit, Limit, Listener, Player};
use crate::config::Architecture;
use crate::game::{Game, History};
use crate::network::{Model, Native};
use crate::search::{Evaluator, Line, Tree, Tuning, math};
use crate::{Result, Stop};

const TUNING: Tuning = Tuning { exploration: 1.0, first_play_reduction: 0.2, policy_temperature: 1.2 };
const REPORT_EVERY: Duration = Duration::from_millis(500);

/// A model with tree search. It keeps its tree from one turn to the next.
///
/// ```
/// use nutcracker::game::{Game, History, Nutcrackers};
/// use nutcracker::players::{Bot, Limit};
///
/// let game = Nutcrackers::preset("base")?;
/// let mut bot = Bot::new(&game, &nutcracker::Model::builtin(&game.rules())?)?;
/// let mut history = History::new(&game);
/// let analysis = bot.analyze(&history, Limit::simulations(800))?;
/// history.try_play(analysis.best)?;
/// # Ok::<(), nutcracker::Error>(())
/// ```
pub struct Bot<G: Game> {
    /// One for each thread. They share nothing, and each sees the board under another symmetry, so their errors differ.
    searchers: Vec<Searcher<G>>,
}

struct Searcher<G: Game> {
    tree: Tree<G>,
    native: Native<G>,
    symmetry: usize,
    most_bytes: usize,
    /// How many simulations pass between two looks at the clock.
    stride: u64,
    /// The size of search that the tree was cleared for.
    sized_for: Option<u64>,
    simulations: u64,
}

impl<G: Game> Bot<G> {
    /// A player on one thread. Fails unless the model is for this game.
    pub fn new(game: &G, model: &Model) -> Result<Bot<G>> {
        Bot::with(game, model, 1, super::entrant::HASH_MEGABYTES)
    }

    pub(crate) fn with(game: &G, model: &Model, threads: usize, megabytes: usize) -> Result<Bot<G>> {
        let searcher = |thread: usize| {
            let exploration = TUNING.exploration * (1.0 + 0.1 * (thread / game.symmetries()) as f32);
            Ok(Searcher {
                tree: Tree::new(game, Tuning { exploration, ..TUNING }),
                native: Native::new(game, model)?,
                symmetry: thread % game.symmetries(),
                most_bytes: ((megabytes << 20) / threads).max(1 << 20),
                stride: if model.shape.kind == Architecture::Sparse { 32 } else { 1 },
                sized_for: None,
                simulations: 0,
            })
        };
        Ok(Bot { searchers: (0..threads).map(searcher).collect::<Result<_>>()? })
    }

    /// Searches the current position of a game that is not over.
    pub fn analyze(&mut self, history: &History<G>, limit: Limit) -> Result<Analysis<G::Turn>> {
        history.expect_unfinished()?;
        Ok(self.think(history, limit, &Stop::new(), &mut |_| {})?)
    }
}

impl<G: Game> Player<G> for Bot<G> {
    fn new_game(&mut self, _: u64, _: &Stop) -> Result<(), Forfeit> {
        self.searchers.iter_mut().for_each(|searcher| searcher.sized_for = None);
        Ok(())
    }

    fn think(
        &mut self,
        history: &History<G>,
        limit: Limit,
        stop: &Stop,
        listener: Listener<G>,
    ) -> Result<Analysis<G::Turn>, Forfeit> {
        let (budget, total) = (limit.budget(history.mover()), limit.most_simulations());
        let stop = stop.inner(budget);
        let threads = (self.searchers.len() as u64).min(total.max(1));
        let (main, helpers) = self.searchers[..threads as usize].split_first_mut().expect("there is a thread");
        let others_stop = stop.inner(None);
        std::thread::scope(|scope| {
            for helper in helpers.iter_mut() {
                scope.spawn(|| {
                    helper.search(&history.mapped(helper.symmetry), total / threads, budget, &others_stop, |_| {})
                });
            }
            let own_share = total / threads + total % threads;
            main.search(history, own_share, budget, &stop, |main| listener(&main.analysis(history, &[])));
            if main.tree.is_proven() && budget.is_some() {
                others_stop.request();
            }
        });
        Ok(main.analysis(history, helpers))
    }
}

impl<G: Game> Searcher<G> {
    fn search(
        &mut self,
        history: &History<G>,
        simulations: u64,
        budget: Option<Duration>,
        stop: &Stop,
        mut report: impl FnMut(&mut Self),
    ) {
        let started = Instant::now();
        let expected = budget
            .map_or(simulations, |time| simulations.min(time.as_micros() as u64))
            .min(self.most_bytes as u64 / 512);
        if self.sized_for.is_none_or(|size| expected > 4 * size)
            || self.tree.is_crowded(self.most_bytes / 2)
            || simulations == 0
        {
            self.tree.clear(expected as usize);
            self.sized_for = Some(expected);
        }
        self.tree.set_root(history);
        while let Some(need) = self.tree.prepare() {
            self.tree.answer(need, &mut self.native);
        }
        self.simulations = 0;
        if simulations == 0 {
            return;
        }
        self.tree.prove_plain_turns();
        let mut next_report = REPORT_EVERY;
        while self.simulations < simulations && !self.tree.is_proven() {
            if self.simulations.is_multiple_of(self.stride) {
                if stop.is_requested() {
                    break;
                }
                if self.tree.bytes() > self.most_bytes {
                    // Pruning takes a while, and must not run past the deadline.
                    if budget.is_some_and(|budget| started.elapsed() > budget * 4 / 5) {
                        break;
                    }
                    self.tree.prune(self.most_bytes / 2);
                }
                if self.simulations.is_multiple_of(64 * self.stride) && started.elapsed() > next_report {
                    next_report += REPORT_EVERY;
                    self.tree.finish();
                    report(self);
                }
            }
            self.tree.simulate(&mut self.native);
            self.simulations += 1;
        }
        self.tree.finish();
        self.tree.check_best_turn();
    }

    fn analysis(&mut self, history: &History<G>, helpers: &[Searcher<G>]) -> Analysis<G::Turn> {
        let mut lines = self.tree.lines();
        for helper in helpers {
            let theirs = helper.tree.lines();
            for line in &mut lines {
                let mapped = history.game().map_turn(line.turn, helper.symmetry);
                theirs.iter().filter(|other| other.turn == mapped).for_each(|&other| line.merge(other));
            }
        }
        Line::sort(&mut lines);
        let (turns, mut priors): (Vec<G::Turn>, _) = (lines.iter().map(|line| line.turn).collect(), Vec::new());
        self.native.policy(history.position(), 0, &turns, &mut priors);
        math::softmax(&mut priors, 1.0);
        let candidate = |(line, prior): (&Line<G::Turn>, f32)| Candidate {
            turn: line.turn,
            prior: Some(prior),
            visits: line.visits,
            value: (line.visits > 0).then_some(line.value.score.clamp(-1.0, 1.0)),
        };
        let best = lines[0];
        Analysis {
            variation: self.tree.variation(best.turn),
            candidates: lines.iter().zip(priors).map(candidate).collect(),
            simulations: self.simulations + helpers.iter().map(|helper| helper.simulations).sum::<u64>(),
            depth: self.tree.deepest() as u32,
            ..Analysis::new(best.turn, if best.visits > 0 { best.value } else { self.tree.root_value() })
        }
    }
}
