//! The classical baseline: iterative deepening, a hash table, move ordering and the game's
//! hand-written evaluation.

use nutcracker_engine::game::{Foregone, Game, History, foregone, list_turns, mix};
use nutcracker_engine::players::last_game::{Continuation, LastGame};
use nutcracker_engine::players::{Analysis, Forfeit, Insight, Limit, Listener, Player, Proven};
use nutcracker_engine::search::Value;
use nutcracker_engine::simd::Level;
use nutcracker_engine::{Stop, limits};

const WIN: i32 = 30_000;
/// Scores beyond this are wins, less the turns that they take.
const WON: i32 = WIN - 1000;
/// How far past the horizon captures are followed.
const CAPTURE_DEPTH: i32 = 2;
const TABLE_ENTRIES: usize = 1 << 18;
const HISTORY_ENTRIES: usize = 1 << 12;

#[derive(Clone, Copy, PartialEq)]
enum Bound {
    Lower,
    Exact,
    Upper,
}

#[derive(Clone, Copy)]
struct Entry<T> {
    key: u64,
    best: T,
    score: i16,
    depth: i8,
    bound: Bound,
    /// The position's quiet turns when it was searched.
    quiet: u16,
}

/// The win or the loss that a score stands for.
#[inline(always)]
fn proven_by(score: i32) -> Option<Proven> {
    (score.abs() > WON).then(|| Proven::new(score, (WIN - score.abs()) as u32))
}

pub struct AlphaBeta<G: Game> {
    game: G,
    level: Level,
    /// Every entry is replaced at once and salted by its game, so a new game needs no clearing.
    table: Vec<Option<Entry<G::Turn>>>,
    salt: u64,
    last_game: LastGame<G>,
    cutoffs: Vec<u32>,
    line: Vec<u64>,
    turns: Vec<G::Turn>,
    orders: Vec<u32>,
    root_best: Option<(G::Turn, i32)>,
    nodes: u64,
    most_nodes: u64,
    stop: Stop,
}

impl<G: Game> AlphaBeta<G> {
    pub fn new(game: &G) -> AlphaBeta<G> {
        AlphaBeta {
            game: game.clone(),
            level: Level::chosen(),
            table: vec![None; TABLE_ENTRIES],
            salt: 0,
            last_game: LastGame::none(),
            cutoffs: vec![0; HISTORY_ENTRIES],
            line: Vec::new(),
            turns: Vec::new(),
            orders: Vec::new(),
            root_best: None,
            nodes: 0,
            most_nodes: 0,
            stop: Stop::new(),
        }
    }

    fn forget_what_is_outdated(&mut self, history: &History<G>) {
        let Continuation::SameGame { drawing } = self.last_game.follow(history) else {
            self.salt = mix(self.salt, 1);
            return self.cutoffs.fill(0);
        };
        self.cutoffs.iter_mut().for_each(|count| *count /= 4);
        if !drawing.is_empty() {
            for entry in &mut self.table {
                entry.take_if(|entry| i32::from(entry.score).abs() > WON);
            }
        }
    }

    #[inline(always)]
    fn probe(&self, key: u64) -> Option<Entry<G::Turn>> {
        self.table[key as usize % TABLE_ENTRIES].filter(|entry| entry.key == key ^ self.salt)
    }

    /// Whether an entry's score holds for a position that may have had more quiet turns, so that a
    /// win would come too late.
    #[inline(always)]
    fn still_holds(&self, entry: &Entry<G::Turn>, position: &G::Position) -> bool {
        let Some(turns) = proven_by(entry.score.into()).and_then(Proven::turns) else {
            return true;
        };
        let quiet = self.game.quiet_turns(position);
        match self.game.without_quiet_turns(position) {
            Some((_, limit)) => quiet <= u32::from(entry.quiet) || quiet + turns <= limit,
            None => quiet == u32::from(entry.quiet),
        }
    }

    #[inline(always)]
    fn cutoff_slot(&self, turn: G::Turn, ply: i32) -> usize {
        (self.game.encode_turn(turn).wrapping_mul(0x9E37_79B1) >> 21) as usize * 2
            + ply as usize % 2
    }

    /// The score for the player to move, or `None` once the limit is reached.
    fn search(
        &mut self,
        position: &G::Position,
        depth: i32,
        ply: i32,
        alpha: i32,
        beta: i32,
    ) -> Option<i32> {
        self.nodes += 1;
        let is_spent = self.nodes > self.most_nodes
            || self.nodes.is_multiple_of(256) && self.stop.is_requested();
        if is_spent && self.root_best.is_some() {
            return None;
        }
        self.level.run(
            #[inline(always)]
            || {
                if let Some(ending) = self.game.ending(position) {
                    return Some(ending.outcome.sign_for(self.game.mover(position)) * (WIN - ply));
                }
                let key = mix(0, self.game.key(position));
                if ply > 0 {
                    let mut earlier = self
                        .line
                        .iter()
                        .rev()
                        .take(self.game.quiet_turns(position) as usize);
                    match foregone(&self.game, position) {
                        _ if earlier.any(|&seen| seen == key) => return Some(0),
                        Some(Foregone::Win) => return Some(WIN - ply - 1),
                        Some(Foregone::Loss) => return Some(ply + 2 - WIN),
                        None => {}
                    }
                }
                let first = self.turns.len();
                self.line.push(key);
                let score = self.search_turns(position, key, depth, ply, alpha, beta);
                self.line.pop();
                self.turns.truncate(first);
                self.orders.truncate(first);
                score
            },
        )
    }

    #[inline(always)]
    fn search_turns(
        &mut self,
        position: &G::Position,
        key: u64,
        depth: i32,
        ply: i32,
        alpha: i32,
        beta: i32,
    ) -> Option<i32> {
        let mut best = if depth <= 0 {
            self.game.heuristic(position)
        } else {
            -WIN
        };
        if best >= beta || depth <= -CAPTURE_DEPTH {
            return Some(best);
        }
        // The table holds wins by their distance from the entry, not from the root.
        let shift = |score: i32| {
            if score.abs() > WON {
                score.signum() * ply
            } else {
                0
            }
        };
        let known = if depth > 0 { self.probe(key) } else { None };
        if let Some(entry) = known.filter(|entry| {
            ply > 0 && i32::from(entry.depth) >= depth && self.still_holds(entry, position)
        }) {
            let score = i32::from(entry.score) - shift(entry.score.into());
            if (entry.bound != Bound::Upper || score <= alpha)
                && (entry.bound != Bound::Lower || score >= beta)
            {
                return Some(score);
            }
        }
        let first = self.turns.len();
        let mut best_turn = None;
        self.list_in_order(position, known.map(|entry| entry.best), ply);
        for index in first..self.turns.len() {
            let likeliest = (index..self.turns.len())
                .rev()
                .max_by_key(|&at| self.orders[at])
                .unwrap_or(index);
            self.turns.swap(index, likeliest);
            self.orders.swap(index, likeliest);
            let turn = self.turns[index];
            let floor = alpha.max(best);
            if depth <= 0 && !self.game.is_capture(turn) {
                break;
            }
            let next = self.game.play(position, turn);
            let is_scout = index > first && beta > floor + 1;
            let mut score = -self.search(
                &next,
                depth - 1,
                ply + 1,
                if is_scout { -floor - 1 } else { -beta },
                -floor,
            )?;
            if is_scout && score > floor {
                score = -self.search(&next, depth - 1, ply + 1, -beta, -floor)?;
            }
            if score > best {
                best = score;
                best_turn = Some(turn);
                self.root_best = if ply == 0 {
                    Some((turn, score))
                } else {
                    self.root_best
                };
            }
            if best >= beta {
                let slot = self.cutoff_slot(turn, ply);
                self.cutoffs[slot] =
                    (self.cutoffs[slot] + (depth.max(1) * depth.max(1)) as u32).min(1 << 29);
                break;
            }
        }
        if let Some(turn) = best_turn.filter(|_| depth > 0) {
            let bound = if best >= beta {
                Bound::Lower
            } else if best > alpha {
                Bound::Exact
            } else {
                Bound::Upper
            };
            let entry = Entry {
                key: key ^ self.salt,
                best: turn,
                score: (best + shift(best)) as i16,
                depth: depth as i8,
                bound,
                quiet: self.game.quiet_turns(position).min(u16::MAX.into()) as u16,
            };
            self.table[key as usize % TABLE_ENTRIES] = Some(entry);
        }
        Some(best)
    }

    /// The table's turn, then captures, then the turns that have cut the most searches short.
    #[inline(always)]
    fn list_in_order(&mut self, position: &G::Position, known: Option<G::Turn>, ply: i32) {
        self.game.turns(position, &mut self.turns);
        for index in self.orders.len()..self.turns.len() {
            let turn = self.turns[index];
            let class =
                u32::from(Some(turn) == known) << 31 | u32::from(self.game.is_capture(turn)) << 30;
            self.orders
                .push(class | self.cutoffs[self.cutoff_slot(turn, ply)]);
        }
    }

    /// `score` is the position's, which may be better than that of the best turn so far.
    fn analysis(&self, history: &History<G>, score: i32, depth: u32) -> Analysis<G::Turn> {
        let (best, _) = self.root_best.expect("the first turn is always searched");
        let value = if score.abs() > WON {
            score.signum() as f32
        } else {
            (score as f32 / 300.0).tanh()
        };
        let proven = proven_by(score);
        let variation = match proven {
            Some(proven) => self.proven_line(history, best, proven),
            None => self.expected_line(history, best, depth),
        };
        let mut analysis = Analysis::new(
            best,
            Value {
                score: value,
                draw: 0.0,
            },
            Insight::Value,
        );
        analysis.candidates[0].proven = proven;
        Analysis {
            simulations: self.nodes,
            depth,
            variation,
            ..analysis
        }
        .with_proof(history, proven)
    }

    /// The table's turns, up to one that repeats a position.
    fn expected_line(&self, history: &History<G>, first: G::Turn, depth: u32) -> Vec<G::Turn> {
        let game = &self.game;
        let mut line = vec![first];
        let mut keys: Vec<u64> = history
            .repeatable()
            .iter()
            .map(|position| game.key(position))
            .collect();
        let mut position = game.play(history.position(), first);
        while line.len() < depth as usize
            && game.ending(&position).is_none()
            && !keys.contains(&game.key(&position))
        {
            keys.push(game.key(&position));
            let Some(entry) = self.probe(mix(0, game.key(&position))) else {
                break;
            };
            if !list_turns(game, &position).contains(&entry.best) {
                break;
            }
            line.push(entry.best);
            position = game.play(&position, entry.best);
        }
        line
    }

    /// The turns after which the table has the same result, one turn nearer.
    fn proven_line(
        &self,
        history: &History<G>,
        first: G::Turn,
        mut proven: Proven,
    ) -> Vec<G::Turn> {
        let game = &self.game;
        let mut line = vec![first];
        let mut position = game.play(history.position(), first);
        while let Some(turns @ 2..) = proven.turns() {
            proven = Proven::new(-proven.sign(), turns - 1);
            let keeps_result = |&turn: &G::Turn| {
                self.proven_in(&game.play(&position, turn))
                    .is_some_and(|next| next.for_parent() == proven)
            };
            let Some(turn) = list_turns(game, &position).into_iter().find(keeps_result) else {
                break;
            };
            line.push(turn);
            position = game.play(&position, turn);
        }
        line
    }

    /// What the table or the rules prove of an unfinished position.
    fn proven_in(&self, position: &G::Position) -> Option<Proven> {
        if self.game.ending(position).is_some() {
            return None;
        }
        if foregone(&self.game, position) == Some(Foregone::Loss) {
            return Some(Proven::Loss(2));
        }
        let entry = self
            .probe(mix(0, self.game.key(position)))
            .filter(|entry| self.still_holds(entry, position))?;
        let wrong_bound = if entry.score > 0 {
            Bound::Upper
        } else {
            Bound::Lower
        };
        proven_by(entry.score.into()).filter(|_| entry.bound != wrong_bound)
    }
}

impl<G: Game> Player<G> for AlphaBeta<G> {
    fn new_game(&mut self, _: u64, _: &Stop) -> nutcracker_engine::Result<()> {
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
        self.stop = stop.inner(limit.budget(history.mover()));
        self.nodes = 0;
        self.most_nodes = limit.simulations.unwrap_or(u64::MAX);
        self.root_best = None;
        self.forget_what_is_outdated(history);
        self.line = history
            .repeatable()
            .iter()
            .map(|position| mix(0, self.game.key(position)))
            .collect();
        self.line.pop();
        let mut finished = 0;
        let mut last_score = 0;
        while finished < limit.depth.unwrap_or(limits::DEPTH).max(1) {
            let Some(score) = self.search(history.position(), finished as i32 + 1, 0, -WIN, WIN)
            else {
                break;
            };
            finished += 1;
            last_score = score;
            let analysis = self.analysis(history, score, finished);
            listener(&analysis);
            if score.abs() > WON {
                return Ok(analysis);
            }
        }
        // In an iteration that was cut short, a turn that was not reached may avoid the loss.
        let score = self
            .root_best
            .map(|(_, score)| score)
            .filter(|&score| score >= -WON)
            .unwrap_or(last_score);
        Ok(self.analysis(history, score, finished))
    }
}
