//! The sparse network's rows as 16-bit integers, of which twice as many fit the cache.

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};

use super::Architecture;
use super::cells::Cells;
use super::kernels::{Block, LANES, mul_add};
use super::shape::Shape;
use crate::game::{FeatureKind, MIRRORS};
use crate::simd::Level;

/// Added to a small number, this leaves the nearest integer in the low bits.
const ROUNDER: f32 = 12_582_912.0;
/// Makes both sums of a pair positive, so that neither borrows from the other.
pub const OFFSETS: u32 = 0x8000_8000;
/// With more active rows than this, too little of the 16 bits would be left for each.
const MOST_ACTIVE: usize = 512;

/// Each span of a row holds its numbers in pairs, `low + 65536 * high`, from its first and its
/// second half.
#[derive(Debug)]
pub struct PackedRows {
    pub lines: Vec<Block>,
    /// The weight that 1 stands for. No sum that a position can have overflows.
    pub step: f32,
}

impl PackedRows {
    /// A span is a quarter of a row. None unless the model is sparse, and that is one, two or four
    /// blocks.
    pub fn of_trunk(shape: &Shape, trunk: &[f32]) -> Option<PackedRows> {
        if shape.kind != Architecture::Sparse || ![64, 128, 256].contains(&shape.width) {
            return None;
        }
        let groups = shape
            .groups_of(FeatureKind::State)
            .map(|group| (group.rows() * shape.width, group.most_active));
        PackedRows::new(trunk, &Vec::from_iter(groups), shape.width / MIRRORS)
    }

    /// A span is a whole row.
    pub fn of_windows(cells: Cells, table: &[f32]) -> Option<PackedRows> {
        PackedRows::new(table, &[(table.len(), cells.most_rows())], cells.width)
    }

    /// Each part of the table has so many weights, and so many of its rows in one sum.
    fn new(table: &[f32], parts: &[(usize, usize)], span: usize) -> Option<PackedRows> {
        let active = parts.iter().map(|part| part.1).sum::<usize>().max(1);
        if active > MOST_ACTIVE {
            return None;
        }
        let mut lines = vec![Block::ZERO; table.len() / LANES / 2];
        Level::chosen().run(
            #[inline(always)]
            || {
                let mut bound = 1e-6;
                let mut rest = table;
                for &(length, most_active) in parts {
                    let mut largest = 0;
                    for weight in rest.split_off(..length)? {
                        largest = weight.abs().to_bits().max(largest);
                    }
                    bound += f32::from_bits(largest) * most_active as f32;
                }
                let step = bound / (i16::MAX as usize - active) as f32;
                let whole = |weight: f32| {
                    (weight * (1.0 / step) + ROUNDER)
                        .to_bits()
                        .wrapping_sub(ROUNDER.to_bits())
                };
                let half = span / 2;
                for (pairs, weights) in cast_slice_mut::<_, u32>(&mut lines)
                    .chunks_mut(half)
                    .zip(table.chunks(span))
                {
                    for ((pair, &low), &high) in pairs.iter_mut().zip(weights).zip(&weights[half..])
                    {
                        *pair = whole(low).wrapping_add(whole(high) << 16);
                    }
                }
                step.is_finite().then_some(PackedRows { lines, step })
            },
        )
    }
}

/// The low and the high sums of pairs that began at [`OFFSETS`].
#[inline(always)]
pub fn unpack<S: Simd>(simd: S, pairs: S::u32s) -> [S::f32s; 2] {
    let low = simd.and_u32s(pairs, simd.splat_u32s(0xFFFF));
    let high = simd.wrapping_dyn_shr_u32s(pairs, simd.splat_u32s(16));
    let rounder = simd.splat_u32s(ROUNDER.to_bits());
    let zero = simd.splat_f32s(ROUNDER + 32_768.0);
    [
        simd.sub_f32s(simd.transmute_f32s_u32s(simd.or_u32s(low, rounder)), zero),
        simd.sub_f32s(simd.transmute_f32s_u32s(simd.or_u32s(high, rounder)), zero),
    ]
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
        if self.out.len() / MIRRORS < 2 {
            level.narrow().kernel(self)
        } else {
            level.kernel(self)
        }
    }

    /// `N` is the vectors in a quarter.
    #[inline(always)]
    fn sum<S: Simd, const N: usize>(self, simd: S) {
        let table = cast_slice::<_, S::u32s>(&self.rows.lines)
            .as_chunks::<N>()
            .0;
        // Whole rows, so that one check of an entry holds for all its quarters.
        let table = table.as_chunks::<MIRRORS>().0.as_flattened();
        let mut sums = [[simd.splat_u32s(OFFSETS); N]; MIRRORS];
        for &entry in self.entries {
            assert!((entry as usize) < table.len());
            for (quarter, sums) in sums.iter_mut().enumerate() {
                // SAFETY: the entry is in the table, which holds whole rows, and `^ quarter` stays
                // within its row.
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
                for (half, sum) in unpack(simd, pairs).into_iter().enumerate() {
                    let place = (2 * quarter + half) * N + index;
                    out[place] =
                        simd.max_f32s(mul_add(simd, sum, step, bias[place]), simd.splat_f32s(0.0));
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
