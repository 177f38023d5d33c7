//! Tables of rows as 16-bit integers, of which twice as many fit the cache.
//!
//! Two numbers share each 32-bit word, as `low + 65536 * high`, so one addition sums both. A row is
//! cut into *spans*. The low numbers are a span's first half, and the high ones its second half.

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};

use super::Architecture;
use super::cells::CellPart;
use super::kernels::{Block, LANES, mul_add};
use super::shape::Shape;
use crate::game::{FeatureKind, MIRRORS};
use crate::simd::{Level, max};

/// 1.5 × 2²³. Adding this to a small `f32` leaves the nearest integer in the low bits of the sum.
pub const ROUNDER: f32 = 12_582_912.0;
/// What a sum of pairs starts at. It keeps both halves positive, so neither borrows from the other.
pub const OFFSETS: u32 = 0x8000_8000;
/// The offset of each half.
const HALF_OFFSET: f32 = 32_768.0;
/// With more active rows than this, too little of the 16 bits would be left for each.
const MOST_ACTIVE: usize = 512;
/// The widths of the hidden vector that [`SumPackedRows`] is compiled for.
const PACKED_WIDTHS: [usize; 3] = [64, 128, 256];

#[derive(Debug)]
pub struct PackedRows {
    pub pairs: Vec<Block>,
    /// The weight that 1 stands for. It is large enough that no position's sum overflows.
    pub step: f32,
}

/// Consecutive rows of a table, such as those of one feature group.
struct Section {
    weights: usize,
    /// The most of these rows that one sum includes.
    most_active: usize,
}

impl PackedRows {
    /// Packs the accumulator's table, with a quarter of a row as a span. `None` for a network whose
    /// table stays in `f32`.
    pub fn of_trunk(shape: &Shape, trunk: &[f32]) -> Option<PackedRows> {
        if shape.kind != Architecture::Sparse || !PACKED_WIDTHS.contains(&shape.width) {
            return None;
        }
        let sections: Vec<Section> = shape
            .groups_of(FeatureKind::State)
            .map(|group| Section {
                weights: group.rows() * shape.width,
                most_active: group.most_active,
            })
            .collect();
        PackedRows::new(trunk, &sections, shape.width / MIRRORS)
    }

    /// Packs the windows' table, with a whole row as a span.
    pub fn of_windows(part: CellPart, table: &[f32]) -> Option<PackedRows> {
        let whole_table = Section {
            weights: table.len(),
            most_active: part.most_rows(),
        };
        PackedRows::new(table, &[whole_table], part.width)
    }

    fn new(table: &[f32], sections: &[Section], span: usize) -> Option<PackedRows> {
        let active: usize = sections.iter().map(|section| section.most_active).sum();
        if active > MOST_ACTIVE {
            return None;
        }
        // Rounding may add up to 1 for each row of a sum.
        let largest_integer = i16::MAX as usize - active.max(1);
        let mut pairs = vec![Block::ZERO; table.len() / LANES / 2];
        Level::chosen().run(
            #[inline(always)]
            || {
                let step = largest_sum(table, sections)? / largest_integer as f32;
                pack(table, span, step, cast_slice_mut(&mut pairs));
                step.is_finite().then_some(PackedRows { pairs, step })
            },
        )
    }
}

/// An upper bound on the size of any sum of active rows. It is never zero.
#[inline(always)]
fn largest_sum(mut table: &[f32], sections: &[Section]) -> Option<f32> {
    let mut bound = 1e-6;
    for section in sections {
        // Positive floats have the order of their bits, and a maximum of integers is vectorised.
        let mut largest = 0;
        for weight in table.split_off(..section.weights)? {
            largest = weight.abs().to_bits().max(largest);
        }
        bound += f32::from_bits(largest) * section.most_active as f32;
    }
    Some(bound)
}

#[inline(always)]
fn pack(table: &[f32], span: usize, step: f32, pairs: &mut [u32]) {
    let integer = |weight: f32| {
        let rounded = weight * (1.0 / step) + ROUNDER;
        rounded.to_bits().wrapping_sub(ROUNDER.to_bits())
    };
    let half = span / 2;
    for (pairs, weights) in pairs.chunks_mut(half).zip(table.chunks(span)) {
        for ((pair, &low), &high) in pairs.iter_mut().zip(weights).zip(&weights[half..]) {
            *pair = integer(low).wrapping_add(integer(high) << 16);
        }
    }
}

/// The low and the high halves, as floats, of sums of pairs that started at [`OFFSETS`].
#[inline(always)]
pub fn unpack<S: Simd>(simd: S, pairs: S::u32s) -> [S::f32s; 2] {
    let low = simd.and_u32s(pairs, simd.splat_u32s(0xFFFF));
    let high = simd.wrapping_dyn_shr_u32s(pairs, simd.splat_u32s(16));
    let rounder = simd.splat_u32s(ROUNDER.to_bits());
    let zero = simd.splat_f32s(ROUNDER + HALF_OFFSET);
    [
        simd.sub_f32s(simd.transmute_f32s_u32s(simd.or_u32s(low, rounder)), zero),
        simd.sub_f32s(simd.transmute_f32s_u32s(simd.or_u32s(high, rounder)), zero),
    ]
}

/// What [`super::kernels::SumRows`] computes with a ReLU, from packed rows.
pub struct SumPackedRows<'a> {
    pub out: &'a mut [Block],
    pub bias: &'a [Block],
    pub rows: &'a PackedRows,
    pub entries: &'a [u32],
}

impl SumPackedRows<'_> {
    #[inline(always)]
    pub fn run(self, level: Level) {
        // A vector must not reach across two quarters, so a narrow row needs narrow vectors.
        if self.out.len() / MIRRORS < 2 {
            level.narrow().kernel(self)
        } else {
            level.kernel(self)
        }
    }

    /// `N` is the number of vectors in a quarter of a packed row.
    #[inline(always)]
    fn sum<S: Simd, const N: usize>(self, simd: S) {
        let table = cast_slice::<_, S::u32s>(&self.rows.pairs)
            .as_chunks::<N>()
            .0;
        // Keep only whole rows, so that one bounds check of an entry covers all its quarters.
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
                    out[place] = max(
                        simd,
                        mul_add(simd, sum, step, bias[place]),
                        simd.splat_f32s(0.0),
                    );
                }
            }
        }
    }
}

impl WithSimd for SumPackedRows<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        // The guards are constants, so each level is compiled only for the sizes that it can meet.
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
