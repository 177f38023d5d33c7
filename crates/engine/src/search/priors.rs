//! Expansion: turns a node's logits into its edges, sorted by prior.

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};

use super::graph::{Claim, NodeRef};
use super::{Tuning, math};
use crate::game::{Game, Mirrors};
use crate::simd::Level;

/// The lists are padded to a multiple of this, so that no vectorised loop has a scalar remainder.
const LANES: usize = 16;

/// The buffers for expanding one node. They are reused, so that an expansion allocates nothing.
pub struct Priors<T> {
    pub turns: Vec<T>,
    pub logits: Vec<f32>,
    /// The sort key of each turn: the bits of its prior, with the lowest ones replaced so that no
    /// two keys are equal. After ranking, it is reused for the turns' indices in sorted order.
    keys: Vec<u32>,
    /// For each turn, the number of likelier ones.
    ranks: Vec<u32>,
}

impl<T: Copy> Priors<T> {
    pub fn new() -> Priors<T> {
        // Enough that the lists seldom grow.
        const CAPACITY: usize = 64;
        let logits = Vec::with_capacity(CAPACITY + LANES);
        Priors {
            turns: Vec::with_capacity(CAPACITY),
            logits,
            keys: vec![0; CAPACITY],
            ranks: vec![0; CAPACITY],
        }
    }

    /// Lists the turns of a position, and empties the logits for the evaluator to fill.
    #[inline(always)]
    pub fn list_turns<G: Game<Turn = T>>(&mut self, game: &G, position: &G::Position) {
        self.turns.clear();
        self.logits.clear();
        game.turns(position, &mut self.turns);
    }

    /// Keeps the first of each set of mirror images, and gives it the probability of them all.
    #[cold]
    pub fn merge_images<G: Game<Turn = T>>(&mut self, game: &G, mirrors: &Mirrors) {
        if mirrors.is_empty() {
            return;
        }
        let mut pairs = Vec::from_iter(self.turns.drain(..).zip(self.logits.drain(..)));
        mirrors.merge(
            game,
            &mut pairs,
            |&(turn, _)| turn,
            |(_, logit), (_, of_image)| *logit = math::log_sum_exp(*logit, of_image),
        );
        for (turn, logit) in pairs {
            self.turns.push(turn);
            self.logits.push(logit);
        }
    }

    #[inline(never)]
    pub fn expand(&mut self, node: NodeRef<T>, claim: &mut Claim, tuning: &Tuning, level: Level) {
        node.expand(claim, self.rank(tuning.policy_temperature, level));
    }

    /// Returns the turns with the softmax of their logits, the likeliest first. It sorts by
    /// counting each turn's likelier ones, which has no branches to mispredict.
    #[inline(always)]
    fn rank(&mut self, temperature: f32, level: Level) -> impl ExactSizeIterator<Item = (T, f32)> {
        let count = self.turns.len();
        assert_eq!(self.logits.len(), count);
        let length = count.next_multiple_of(LANES);
        self.logits.extend([f32::MIN; LANES]);
        self.logits.truncate(length);
        self.keys.resize(length.max(self.keys.len()), 0);
        self.ranks.resize(self.keys.len(), 0);
        let probabilities = &mut self.logits;
        let keys = &mut self.keys[..length];
        level.kernel(Rank {
            probabilities,
            count,
            sharpness: 1.0 / temperature,
            keys,
            ranks: &mut self.ranks[..length],
        });
        let order = &mut self.keys[..count];
        for (index, &rank) in (0..).zip(&self.ranks[..count]) {
            order[rank as usize] = index;
        }
        let turns = &self.turns[..count];
        let probabilities = &self.logits[..count];
        order
            .iter()
            .map(|&index| (turns[index as usize], probabilities[index as usize]))
    }
}

/// The kernel of [`Priors::rank`]: the softmax, then the keys, then the ranks.
struct Rank<'a> {
    /// Logits, until the kernel has run.
    probabilities: &'a mut [f32],
    count: usize,
    sharpness: f32,
    keys: &'a mut [u32],
    ranks: &'a mut [u32],
}

impl WithSimd for Rank<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        math::softmax_of_vectors(
            simd,
            S::as_mut_simd_f32s(self.probabilities).0,
            self.sharpness,
        );
        let low_bits = self.probabilities.len().next_power_of_two() as u32 - 1;
        let (key_chunks, _) = self.keys.as_chunks_mut::<LANES>();
        let (probability_chunks, _) = self.probabilities.as_chunks::<LANES>();
        let chunks = key_chunks.iter_mut().zip(probability_chunks);
        for (first, (keys, probabilities)) in (0..).step_by(LANES).zip(chunks) {
            *keys = std::array::from_fn(|lane| {
                (probabilities[lane].to_bits() | low_bits) - (first + lane as u32)
            });
        }
        // No key has its top bit set, and only a signed comparison is one instruction everywhere.
        let vectors = cast_slice::<_, S::i32s>(self.keys)
            .iter()
            .zip(cast_slice_mut::<_, S::u32s>(self.ranks));
        for (&own, ranks) in vectors {
            let mut likelier = simd.splat_u32s(0);
            for &key in &self.keys[..self.count] {
                let is_likelier = simd.greater_than_i32s(simd.splat_i32s(key as i32), own);
                // This way only the addition has to wait for the last key.
                let one_or_zero =
                    simd.select_u32s(is_likelier, simd.splat_u32s(1), simd.splat_u32s(0));
                likelier = simd.add_u32s(likelier, one_or_zero);
            }
            *ranks = likelier;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::node::Edge;

    #[test]
    fn any_logits_give_each_turn_its_own_place_and_the_likeliest_the_first() {
        for level in Level::available() {
            let mut priors = Priors::new();
            for count in [1, 300, 2, 15, 16, 17] {
                for logit in [
                    |turn: usize| (turn * 7 % 5) as f32,
                    |_| f32::NAN,
                    |_| f32::MIN,
                    |turn| turn as f32 * 1e37,
                ] {
                    priors.turns = (0..count).collect();
                    priors.logits = (0..count).map(logit as fn(usize) -> f32).collect();
                    let (mut turns, probabilities): (Vec<usize>, Vec<f32>) =
                        priors.rank(1.2, level).unzip();
                    turns.sort_unstable();
                    assert_eq!(turns, priors.turns);
                    // The lowest bits of a prior do not count in its rank, and an edge does not
                    // keep them.
                    let probabilities: Vec<f32> = probabilities
                        .iter()
                        .map(|&probability| Edge::new((), probability).prior())
                        .collect();
                    assert!(
                        probabilities.is_sorted_by(|left, right| left >= right)
                            && probabilities[count - 1] > 0.0,
                        "{probabilities:?}"
                    );
                    assert!(
                        probabilities.iter().sum::<f32>() <= 1.0001,
                        "{probabilities:?} at {}",
                        level.name
                    );
                }
            }
        }
    }
}
