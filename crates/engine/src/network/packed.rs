//! The sparse network's rows as 16-bit integers, of which twice as many fit the cache.

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};

use super::Architecture;
use super::kernels::{Block, LANES, mul_add};
use super::shape::Shape;
use crate::game::{FeatureKind, MIRRORS};
use crate::simd::Level;

/// Added to a small number, this leaves the nearest integer in the low bits.
const ROUNDER: f32 = 12_582_912.0;
/// Makes both sums of a pair positive, so that neither borrows from the other.
const OFFSETS: u32 = 0x8000_8000;
/// With more active rows than this, too little of the 16 bits would be left for each.
const MOST_ACTIVE: usize = 512;

/// Each quarter of a row holds its numbers in pairs, `low + 65536 * high`, from its first and its second half.
#[derive(Debug)]
pub struct PackedRows {
    lines: Vec<Block>,
    /// The weight that 1 stands for. No sum that a position can have overflows.
    step: f32,
}

impl PackedRows {
    /// None unless the model is sparse, and a quarter of its row is one, two or four blocks.
    pub fn new(shape: &Shape, trunk: &[Block]) -> Option<PackedRows> {
        let active = shape.most_active(FeatureKind::State);
        if shape.kind != Architecture::Sparse || ![64, 128, 256].contains(&shape.width) || active > MOST_ACTIVE {
            return None;
        }
        let mut lines = vec![Block::ZERO; trunk.len() / 2];
        Level::chosen().run(
            #[inline(always)]
            || {
                let mut bound = 1e-6;
                let mut rest: &[f32] = cast_slice(trunk);
                for group in shape.groups_of(FeatureKind::State) {
                    let rows = rest.split_off(..group.rows() * shape.width)?;
                    let mut largest = 0;
                    for weight in rows {
                        largest = weight.abs().to_bits().max(largest);
                    }
                    bound += f32::from_bits(largest) * group.most_active as f32;
                }
                let step = bound / (i16::MAX as usize - active) as f32;
                let whole = |weight: f32| (weight * (1.0 / step) + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits());
                let half = shape.width / MIRRORS / 2;
                let quarters = cast_slice::<_, f32>(trunk).chunks(2 * half);
                for (pairs, quarter) in cast_slice_mut::<_, u32>(&mut lines).chunks_mut(half).zip(quarters) {
                    for ((pair, &low), &high) in pairs.iter_mut().zip(quarter).zip(&quarter[half..]) {
                        *pair = whole(low).wrapping_add(whole(high) << 16);
                    }
                }
                step.is_finite().then_some(PackedRows { lines, step })
            },
        )
    }
}

/// What [`super::kernels::SumRows`] computes, from packed rows.
pub struct SumPackedRows<'a> {
    pub out: &'a mut [Block],
    pub bias: &'a [Block],
    pub rows: &'a PackedRows,
    pub entries: &'a [u32],
}

impl SumPackedRows<'_> {
    #[inline(always)]
    pub fn run(self, level: Level) {
        // A vector holds pairs from one quarter only.
        if self.out.len() / MIRRORS < 2 { level.narrow().kernel(self) } else { level.kernel(self) }
    }

    /// `N` is the vectors in a quarter.
    #[inline(always)]
    fn sum<S: Simd, const N: usize>(self, simd: S) {
        let table = cast_slice::<_, S::u32s>(&self.rows.lines).as_chunks::<N>().0;
        // Whole rows, so that one check of an entry holds for all its quarters.
        let table = table.as_chunks::<MIRRORS>().0.as_flattened();
        let mut sums = [[simd.splat_u32s(OFFSETS); N]; MIRRORS];
        for &entry in self.entries {
            assert!((entry as usize) < table.len());
            for (quarter, sums) in sums.iter_mut().enumerate() {
                // SAFETY: the entry is in the table, which holds whole rows, and `^ quarter` stays within its row.
                let terms = unsafe { table.get_unchecked(entry as usize ^ quarter) };
                for index in 0..N {
                    sums[index] = simd.add_u32s(sums[index], terms[index]);
                }
            }
        }
        let step = simd.splat_f32s(self.rows.step);
        let bias = &cast_slice::<_, S::f32s>(self.bias)[..2 * N * MIRRORS];
        let out = &mut cast_slice_mut::<_, S::f32s>(self.out)[..2 * N * MIRRORS];
        for (quarter, sums) in sums.into_iter().enumerate() {
            for (index, pairs) in sums.into_iter().enumerate() {
                let low = simd.and_u32s(pairs, simd.splat_u32s(0xFFFF));
                let high = simd.wrapping_dyn_shr_u32s(pairs, simd.splat_u32s(16));
                for (half, sum) in [low, high].into_iter().enumerate() {
                    let place = (2 * quarter + half) * N + index;
                    let sum = simd.transmute_f32s_u32s(simd.or_u32s(sum, simd.splat_u32s(ROUNDER.to_bits())));
                    let sum = simd.sub_f32s(sum, simd.splat_f32s(ROUNDER + 32_768.0));
                    out[place] = simd.max_f32s(mul_add(simd, sum, step, bias[place]), simd.splat_f32s(0.0));
                }
            }
        }
    }
}

impl WithSimd for SumPackedRows<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        // The guards are constants, which leaves each level only the sizes that it can meet.
        match self.out.len() * LANES / MIRRORS / 2 / S::U32_LANES {
            1 if S::U32_LANES >= 8 => self.sum::<S, 1>(simd),
            2 if S::U32_LANES >= 4 => self.sum::<S, 2>(simd),
            4 if S::U32_LANES <= 8 => self.sum::<S, 4>(simd),
            8 if S::U32_LANES <= 4 => self.sum::<S, 8>(simd),
            16 if S::U32_LANES == 1 => self.sum::<S, 16>(simd),
            32 if S::U32_LANES == 1 => self.sum::<S, 32>(simd),
            _ => unreachable!("rows are packed only at these widths"),
        }
    }
}
