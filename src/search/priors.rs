//! From a node's logits to its edges, in the order of their priors.

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};

use super::math;
use super::node::Edge;
use crate::simd::Level;

/// The lists are filled up to a multiple of this, so that no loop has a slow remainder.
const LANES: usize = 16;

/// A node's turns, and what is needed to judge them.
pub struct Priors<T> {
    pub turns: Vec<T>,
    pub logits: Vec<f32>,
    /// The bits of each prior, whose lowest are replaced so that no two are equal.
    keys: Vec<u32>,
    /// For each turn, the number of likelier ones.
    ranks: Vec<u32>,
}

/// Edges, each with another place from 0 to their number.
pub struct Ranked<'a, T>(&'a Priors<T>);

impl<T: Copy> Priors<T> {
    pub fn new() -> Priors<T> {
        Priors { turns: Vec::new(), logits: Vec::new(), keys: Vec::new(), ranks: Vec::new() }
    }

    /// Takes the softmax of the logits, and sorts by counting, which has no branch to guess wrong.
    #[inline(always)]
    pub fn rank(&mut self, temperature: f32, level: Level) -> Ranked<'_, T> {
        let count = self.turns.len();
        assert_eq!(self.logits.len(), count);
        let length = count.next_multiple_of(LANES);
        self.logits.extend([f32::MIN; LANES]);
        self.logits.truncate(length);
        self.keys.resize(length.max(self.keys.len()), 0);
        self.ranks.resize(self.keys.len(), 0);
        let shares = &mut self.logits;
        let keys = &mut self.keys[..length];
        level.kernel(Rank { shares, count, sharpness: 1.0 / temperature, keys, ranks: &mut self.ranks[..length] });
        Ranked(self)
    }
}

impl<T: Copy> Ranked<'_, T> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.0.turns.len()
    }

    #[inline(always)]
    pub fn for_each(self, mut take: impl FnMut(usize, Edge<T>)) {
        let Priors { turns, logits: shares, ranks, .. } = self.0;
        for ((&turn, &share), &rank) in turns.iter().zip(shares).zip(ranks) {
            take(rank as usize, Edge::new(turn, share));
        }
    }
}

struct Rank<'a> {
    /// Logits, until the kernel has run.
    shares: &'a mut [f32],
    count: usize,
    sharpness: f32,
    keys: &'a mut [u32],
    ranks: &'a mut [u32],
}

impl WithSimd for Rank<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        math::softmax_of_vectors(simd, S::as_mut_simd_f32s(self.shares).0, self.sharpness);
        let low_bits = self.shares.len().next_power_of_two() as u32 - 1;
        let chunks = self.keys.as_chunks_mut::<LANES>().0.iter_mut().zip(self.shares.as_chunks::<LANES>().0);
        for (first, (keys, shares)) in (0..).step_by(LANES).zip(chunks) {
            *keys = std::array::from_fn(|lane| (shares[lane].to_bits() | low_bits) - (first + lane as u32));
        }
        let vectors = cast_slice::<_, S::u32s>(self.keys).iter().zip(cast_slice_mut::<_, S::u32s>(self.ranks));
        for (&own, ranks) in vectors {
            let mut likelier = simd.splat_u32s(0);
            for &key in &self.keys[..self.count] {
                let is_likelier = simd.greater_than_u32s(simd.splat_u32s(key), own);
                likelier = simd.select_u32s(is_likelier, simd.add_u32s(likelier, simd.splat_u32s(1)), likelier);
            }
            *ranks = likelier;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_logits_give_each_turn_its_own_place_and_the_likeliest_the_first() {
        for level in Level::available() {
            let mut priors = Priors::new();
            for count in [1, 300, 2, 15, 16, 17] {
                for logit in
                    [|turn: usize| (turn * 7 % 5) as f32, |_| f32::NAN, |_| f32::MIN, |turn| turn as f32 * 1e37]
                {
                    priors.turns = (0..count).collect();
                    priors.logits = (0..count).map(logit as fn(usize) -> f32).collect();
                    let mut shares = vec![-1.0; count];
                    priors.rank(1.2, level).for_each(|rank, edge| shares[rank] = edge.prior());
                    assert!(shares.is_sorted_by(|left, right| left >= right) && shares[count - 1] > 0.0, "{shares:?}");
                    assert!(shares.iter().sum::<f32>() <= 1.0001, "{shares:?} at {}", level.name);
                }
            }
        }
    }
}
