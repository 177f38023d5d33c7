//! Arithmetic that vectorises, and stays finite.

use pulp::Simd;

use crate::simd::max;

/// `e` to the power of `x <= 0`, to about one part in a million. Anything below -60, and NaN,
/// counts as -60.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    // Adding this rounds to a whole number, which lands in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    let x = if x > -60.0 { x } else { -60.0 };
    let shifted = x * std::f32::consts::LOG2_E + ROUNDER;
    let rest = x - (shifted - ROUNDER) * std::f32::consts::LN_2;
    let series = 1.0
        + rest
            * (1.0
                + rest * (0.5 + rest * (0.166_665_3 + rest * (0.041_917_5 + rest * 0.008_369_15))));
    // Moving the whole number into the exponent gives 2 to its power.
    let power_of_two = f32::from_bits((shifted.to_bits() << 23).wrapping_add(1.0f32.to_bits()));
    series * power_of_two
}

#[inline(always)]
pub fn sigmoid(logit: f32) -> f32 {
    let of_size = 1.0 / (1.0 + exp(-logit.abs()));
    if logit < 0.0 { 1.0 - of_size } else { of_size }
}

/// The logit whose probability is the sum of those of two logits.
pub fn log_sum_exp(left: f32, right: f32) -> f32 {
    left.max(right) + exp(-(left - right).abs()).ln_1p()
}

/// Replaces logits by the softmax of `sharpness` times each. The results are finite and sum to one,
/// whatever the logits are.
#[inline(always)]
pub fn softmax(logits: &mut [f32], sharpness: f32) {
    let mut highest = f32::MIN;
    for &logit in logits.iter() {
        highest = if logit > highest { logit } else { highest };
    }
    for logit in logits.iter_mut() {
        *logit = exp((*logit - highest) * sharpness);
    }
    let scale = 1.0 / logits.iter().sum::<f32>();
    for probability in logits.iter_mut() {
        *probability *= scale;
    }
}

/// [`softmax`] for SIMD vectors. The last one must be padded with logits of `f32::MIN`.
#[inline(always)]
pub fn softmax_of_vectors<S: Simd>(simd: S, vectors: &mut [S::f32s], sharpness: f32) {
    let mut highest = simd.splat_f32s(f32::MIN);
    for &vector in vectors.iter() {
        highest = max(simd, vector, highest);
    }
    let highest = simd.reduce_max_f32s(highest);
    let mut total = simd.splat_f32s(0.0);
    for vector in vectors.iter_mut() {
        for logit in bytemuck::cast_slice_mut::<_, f32>(std::slice::from_mut(vector)) {
            *logit = exp((*logit - highest) * sharpness);
        }
        total = simd.add_f32s(total, *vector);
    }
    let scale = simd.splat_f32s(1.0 / simd.reduce_sum_f32s(total));
    for vector in vectors {
        *vector = simd.mul_f32s(*vector, scale);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_is_close_to_the_standard_one() {
        for step in 0..6000 {
            let x = step as f32 * -0.01;
            assert!((exp(x) / x.exp() - 1.0).abs() < 1e-5, "{x}");
        }
    }

    #[test]
    fn softmax_of_anything_sums_to_one() {
        for mut logits in [
            [-1e30; 3],
            [f32::NAN; 3],
            [f32::INFINITY, 0.0, f32::NEG_INFINITY],
            [3e38, -3e38, 0.0],
        ] {
            softmax(&mut logits, 1e6);
            assert!(
                (logits.iter().sum::<f32>() - 1.0).abs() < 1e-6,
                "{logits:?}"
            );
        }
    }
}
