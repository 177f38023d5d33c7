//! The replay buffer: the newest positions with their targets, from which the learner draws its
//! batches.

use std::collections::VecDeque;
use std::ops::Range;

use nutcracker_engine::Result;
use nutcracker_engine::game::Game;
use nutcracker_engine::random::Random;
use nutcracker_engine::search::Value;
use nutcracker_store::Config;
use rand::Rng;

use super::siblings::Siblings;
use super::targets::{self, Lambda};
use super::{Experience, SearchResult};

/// A position is undecided if its score, and its probability of a draw, are smaller than this.
const UNDECIDED: f32 = 0.8;
/// The random draws that may be spent on finding one undecided position.
const TRIES_PER_UNDECIDED: usize = 8;
/// Only so many of the newest positions are restarted from for their regret. The network has since
/// learned from its older mistakes.
const MOST_REGRETS: usize = 100_000;
/// What a sibling counts for in `training.reuse`. It has no policy, and so takes about half the time.
const SIBLING_COST: f64 = 0.5;

struct Sample<Position> {
    position: Position,
    value_target: Value,
    /// Where its policy target begins, counted from the first entry that the buffer ever held.
    first_entry: u64,
    /// The length of its policy target.
    entries: u32,
    /// The probability that a draw of this position is accepted.
    importance: f32,
}

/// White's final margin in a game.
struct GameMargin {
    /// The game's samples, counted from the first that the buffer ever held.
    samples: Range<u64>,
    margin: f64,
}

pub struct ReplayBuffer<G: Game> {
    game: G,
    /// The oldest first.
    samples: VecDeque<Sample<G::Position>>,
    /// The policy targets of all samples, one after another.
    policy_entries: VecDeque<(G::Turn, f32)>,
    /// How many have been removed from the front of `policy_entries`.
    dropped_entries: u64,
    /// The same for `samples`.
    dropped_samples: u64,
    /// Those of each sample, with their value targets. It is empty if `sibling_share` is 0.
    siblings: VecDeque<Siblings<G::Turn>>,
    sibling_share: f64,
    /// For the auxiliary head, if there is one. A game that was resigned or repeated has no margin.
    margins: VecDeque<GameMargin>,
    keeps_margins: bool,
    /// The regret of each of the newest samples: how far its search's value was from its target.
    regrets: VecDeque<f32>,
    lambda: Lambda,
    settled_share: f64,
    most_bytes: u64,
}

impl<G: Game> ReplayBuffer<G> {
    pub fn new(game: &G, config: &Config) -> ReplayBuffer<G> {
        ReplayBuffer {
            game: game.clone(),
            samples: VecDeque::new(),
            policy_entries: VecDeque::new(),
            dropped_entries: 0,
            dropped_samples: 0,
            siblings: VecDeque::new(),
            sibling_share: config.replay.sibling_share,
            margins: VecDeque::new(),
            keeps_margins: config.network.auxiliary_heads,
            regrets: VecDeque::new(),
            lambda: Lambda::new(&config.training),
            settled_share: config.replay.settled_share,
            most_bytes: config.replay.megabytes << 20,
        }
    }

    pub fn positions(&self) -> usize {
        self.samples.len()
    }

    /// Makes the targets of the next games independent of all earlier ones, so that a resumed run
    /// gets the same from the shards that it still has.
    pub fn begin_shard(&mut self) {
        self.lambda.forget_games();
    }

    /// Adds games, and returns their number of positions, each weighted by its importance and its
    /// siblings. A game that breaks the rules is an error, and those before it stay.
    pub fn add(&mut self, games: &[Experience]) -> Result<f64> {
        let mut weighted_positions = 0.0;
        for experience in games {
            weighted_positions += self.add_game(experience)?;
        }
        Ok(weighted_positions)
    }

    fn add_game(&mut self, experience: &Experience) -> Result<f64> {
        let searches = &experience.searches;
        let new_entries = searches.iter().map(|search| search.policy.len()).sum();
        reserve(&mut self.samples, searches.len());
        reserve(&mut self.policy_entries, new_entries);

        let old_entries = self.policy_entries.len();
        let mut siblings = Vec::with_capacity(searches.len());
        let replayed = experience.replay_with_siblings(
            &self.game,
            |turn, probability| self.policy_entries.push_back((turn, probability)),
            |of_search| siblings.push(of_search),
        );
        let history = replayed.inspect_err(|_| self.policy_entries.truncate(old_entries))?;
        let positions = &history.positions()[experience.random_turns()..];
        let outcome = experience.outcome;
        let lambda = self.lambda.count_game(searches.len());
        let value_targets =
            targets::value_targets(&self.game, positions, searches, outcome, lambda);

        let mut first_entry = self.dropped_entries + old_entries as u64;
        let mut importance = 1.0;
        let mut weighted_positions = 0.0;
        for (index, search) in searches.iter().enumerate() {
            let entries = search.policy.len() as u32;
            self.samples.push_back(Sample {
                position: positions[index],
                value_target: value_targets[index],
                first_entry,
                entries,
                importance: importance as f32,
            });
            let regret = value_targets[index].score - search.value().score;
            self.regrets.push_back(regret.abs());
            first_entry += u64::from(entries);
            let sibling_share = match search.siblings.len() {
                0 => 0.0,
                _ => self.sibling_share,
            };
            weighted_positions += importance / (1.0 - sibling_share * (1.0 - SIBLING_COST));
            // A position's importance comes from the search before it. Choosing positions by their
            // own targets would bias what is learned.
            importance = search.value().importance(self.settled_share);
        }
        if self.sibling_share > 0.0 {
            self.add_siblings(siblings, searches, &value_targets);
        }
        if self.keeps_margins
            && let Some(margin) = history.margin()
        {
            let end = self.dropped_samples + self.samples.len() as u64;
            let samples = end - searches.len() as u64..end;
            self.margins.push_back(GameMargin { samples, margin });
        }
        let surplus = self.regrets.len().saturating_sub(MOST_REGRETS);
        self.regrets.drain(..surplus);
        Ok(weighted_positions)
    }

    fn add_siblings(
        &mut self,
        mut siblings: Vec<Siblings<G::Turn>>,
        searches: &[SearchResult],
        value_targets: &[Value],
    ) {
        for ((of_search, search), &target) in siblings.iter_mut().zip(searches).zip(value_targets) {
            for sibling in of_search.iter_mut().flatten() {
                *sibling = sibling.corrected(search.value(), target);
            }
        }
        reserve(&mut self.siblings, siblings.len());
        self.siblings.extend(siblings);
    }

    /// Drops the oldest positions until at most so many are left, and they fit `replay.megabytes`.
    pub fn keep_newest(&mut self, positions: u64) {
        while self.samples.len() as u64 > positions || self.bytes() > self.most_bytes {
            let Some(oldest) = self.samples.pop_front() else {
                break;
            };
            self.policy_entries.drain(..oldest.entries as usize);
            self.dropped_entries += u64::from(oldest.entries);
            self.dropped_samples += 1;
            self.siblings.pop_front();
            while let Some(oldest) = self.margins.front()
                && oldest.samples.end <= self.dropped_samples
            {
                self.margins.pop_front();
            }
        }
    }

    /// About how many of the positions that it holds fit into `replay.megabytes`.
    pub fn capacity(&self) -> u64 {
        let fraction = (self.most_bytes as f64 / self.bytes() as f64).min(1.0);
        (self.samples.len() as f64 * fraction) as u64
    }

    fn bytes(&self) -> u64 {
        let samples = self.samples.len() * size_of::<Sample<G::Position>>();
        let policies = self.policy_entries.len() * size_of::<(G::Turn, f32)>();
        let margins = self.margins.len() * size_of::<GameMargin>();
        let siblings = self.siblings.len() * size_of::<Siblings<G::Turn>>();
        (samples + policies + margins + siblings) as u64
    }

    /// Draws the indices of so many positions, in proportion to their importance. A batch draws all
    /// of its indices before it uses any, so that their cache misses overlap.
    pub fn draw(&self, count: usize, random: &mut Random) -> Vec<usize> {
        // This is rejection sampling: a rejected index is overwritten by the next.
        let mut indices = vec![0; count];
        let mut accepted = 0;
        while accepted < count {
            let index = random.random_range(0..self.samples.len());
            let is_accepted = random.random::<f32>() < self.samples[index].importance;
            indices[accepted] = index;
            accepted += usize::from(is_accepted);
        }
        indices
    }

    /// How often a position is drawn: 1 while its game's result is open, and less once it is
    /// settled.
    pub fn importance(&self, index: usize) -> f32 {
        self.samples[index].importance
    }

    /// Returns a position under a symmetry, with its value target. Appends its legal turns to
    /// `turns`, and the probability of each to `policy_target`.
    #[inline(always)]
    pub fn sample(
        &self,
        index: usize,
        symmetry: usize,
        turns: &mut Vec<G::Turn>,
        policy_target: &mut Vec<f32>,
    ) -> (G::Position, Value) {
        let sample = &self.samples[index];
        let position = self.game.map_position(&sample.position, symmetry);

        let first_turn = turns.len();
        self.game.turns(&position, turns);
        let legal = &turns[first_turn..];

        let first_target = policy_target.len();
        policy_target.resize(first_target + legal.len(), 0.0);
        let first_entry = (sample.first_entry - self.dropped_entries) as usize;
        let entries = first_entry..first_entry + sample.entries as usize;
        for &(turn, probability) in self.policy_entries.range(entries) {
            let mapped = self.game.map_turn(turn, symmetry);
            if let Some(place) = legal.iter().position(|&turn| turn == mapped) {
                policy_target[first_target + place] += probability;
            }
        }
        (position, sample.value_target)
    }

    /// With the chance `replay.sibling_share`, returns one of a position's siblings to learn in its
    /// place, with a value target.
    #[inline(always)]
    pub fn draw_sibling(&self, index: usize, random: &mut Random) -> Option<(G::Position, Value)> {
        let siblings = self.siblings.get(index)?;
        let count = siblings.iter().flatten().count();
        if count == 0 || !random.random_bool(self.sibling_share) {
            return None;
        }
        let sibling = siblings[random.random_range(0..count)]?;
        sibling.play(&self.game, &self.samples[index].position)
    }

    /// The final margin of a position's game, for the player who is to move in it. Without
    /// `network.auxiliary_heads`, that is not kept.
    #[inline(always)]
    pub fn margin(&self, index: usize) -> Option<f32> {
        let number = self.dropped_samples + index as u64;
        let earlier = self
            .margins
            .partition_point(|game| game.samples.end <= number);
        let game = self.margins.get(earlier)?;
        let mover = self.game.mover(&self.samples[index].position);
        game.samples
            .contains(&number)
            .then(|| mover.lead(game.margin) as f32)
    }

    /// Up to `count` positions whose result is open, for new games to start from. Each is the most
    /// misjudged of so many random `draws`.
    pub fn undecided(&self, count: usize, draws: usize, random: &mut Random) -> Vec<G::Position> {
        let mut positions = Vec::new();
        if self.samples.is_empty() {
            return positions;
        }
        for _ in 0..TRIES_PER_UNDECIDED * count {
            let sample = &self.samples[self.most_misjudged(draws, random)];
            let Value { score, draw } = sample.value_target;
            if score.abs() < UNDECIDED && draw < UNDECIDED {
                positions.push(sample.position);
            }
            if positions.len() == count {
                break;
            }
        }
        positions
    }

    /// The index of the sample with the highest regret among so many of the newest. A single one
    /// is drawn from the whole buffer.
    fn most_misjudged(&self, draws: usize, random: &mut Random) -> usize {
        if draws == 1 {
            return random.random_range(0..self.samples.len());
        }
        let newest = self.regrets.len().min(self.samples.len());
        let regret = |&age: &usize| self.regrets[self.regrets.len() - 1 - age];
        let ages = (0..draws).map(|_| random.random_range(0..newest));
        let age = ages.max_by(|left, right| regret(left).total_cmp(&regret(right)));
        self.samples.len() - 1 - age.unwrap_or(0)
    }
}

/// A ring buffer eventually writes to all of its capacity, so spare capacity costs real memory.
/// This grows one by a sixteenth, where the standard library would double it.
fn reserve<T>(ring: &mut VecDeque<T>, more: usize) {
    if ring.capacity() < ring.len() + more {
        ring.reserve_exact(more + ring.len() / 16);
    }
}
