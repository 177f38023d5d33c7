//! AdamW (Loshchilov and Hutter) with a state that can be saved, and a step that costs only the
//! rows that it touches.

use nutcracker_engine::simd::Level;
use tch::Tensor;

const FIRST_DECAY: f64 = 0.9;
const SECOND_DECAY: f64 = 0.99;
const EPSILON: f64 = 1e-8;
/// Keeps the moments of idle weights out of the denormal range, where arithmetic is very slow.
const FLOOR: f64 = 1e-25;

/// One step's factors. It moves weights and their two moments, given as an array of three.
pub struct AdamW {
    pub batch_size: usize,
    /// The rate over the first moment's bias.
    pace: f64,
    /// One over the second moment's bias.
    second_scale: f64,
    shrink: f64,
    /// For the tables' rows.
    row_shrink: f64,
}

impl AdamW {
    /// `number` counts from 1.
    pub fn new(
        number: u64,
        learning_rate: f64,
        [weight_decay, table_decay]: [f64; 2],
        batch_size: usize,
    ) -> AdamW {
        let bias = |decay: f64| 1.0 - decay.powf(number as f64);
        AdamW {
            batch_size,
            pace: learning_rate / bias(FIRST_DECAY),
            second_scale: 1.0 / bias(SECOND_DECAY),
            shrink: 1.0 - learning_rate * weight_decay,
            row_shrink: 1.0 - learning_rate * (weight_decay + table_decay),
        }
    }

    /// Adam would move a row that one position used as far as a row that all of them used, and so
    /// fill the rare rows with noise. An epsilon near one position's gradient prevents that.
    fn row_epsilon(&self) -> f64 {
        0.5 / self.batch_size as f64
    }

    pub fn apply(&self, numbers: [&mut [f32]; 3], gradient: &[f32]) {
        Level::chosen().run(
            #[inline(always)]
            || self.fused(numbers, gradient, EPSILON, self.shrink),
        );
    }

    /// Moves only the rows that were used, and sets their gradients back to zero.
    pub fn apply_to_rows(
        &self,
        [weights, first, second]: [&mut [f32]; 3],
        gradients: &mut [f32],
        is_used: &[bool],
    ) {
        let width = gradients.len() / is_used.len();
        Level::chosen().run(
            #[inline(always)]
            || {
                for row in (0..is_used.len()).filter(|&row| is_used[row]) {
                    let span = || row * width..(row + 1) * width;
                    let numbers = [
                        &mut weights[span()],
                        &mut first[span()],
                        &mut second[span()],
                    ];
                    self.fused(
                        numbers,
                        &gradients[span()],
                        self.row_epsilon(),
                        self.row_shrink,
                    );
                    gradients[span()].fill(0.0);
                }
            },
        );
    }

    /// One pass over the memory, where LibTorch's unfused operations would make a dozen.
    #[inline(always)]
    fn fused(
        &self,
        [weights, first, second]: [&mut [f32]; 3],
        gradient: &[f32],
        epsilon: f64,
        shrink: f64,
    ) {
        let pace = self.pace as f32;
        let second_scale = self.second_scale as f32;
        let shrink = shrink as f32;
        for ((weight, (first, second)), &slope) in weights
            .iter_mut()
            .zip(first.iter_mut().zip(second))
            .zip(gradient)
        {
            *first =
                *first * FIRST_DECAY as f32 + slope * (1.0 - FIRST_DECAY) as f32 + FLOOR as f32;
            *second = *second * SECOND_DECAY as f32
                + slope * slope * (1.0 - SECOND_DECAY) as f32
                + FLOOR as f32;
            *weight = *weight * shrink
                - pace * *first / ((*second * second_scale).sqrt() + epsilon as f32);
        }
    }

    /// `used_rows` is a column of flags, for a table of which only those rows move.
    pub fn apply_on_device(
        &self,
        tensors: &mut [Tensor; 3],
        gradient: &Tensor,
        used_rows: Option<&Tensor>,
    ) {
        let [weights, first, second] = &*tensors;
        let (epsilon, shrink) = if used_rows.is_some() {
            (self.row_epsilon(), self.row_shrink)
        } else {
            (EPSILON, self.shrink)
        };
        let first = first * FIRST_DECAY + gradient * (1.0 - FIRST_DECAY);
        let second = second * SECOND_DECAY + gradient.square() * (1.0 - SECOND_DECAY);
        let weights = weights * shrink
            - &first * self.pace / ((&second * self.second_scale).sqrt() + epsilon);
        for (old, new) in tensors.iter_mut().zip([weights, first, second]) {
            *old = used_rows.map_or_else(|| new.shallow_clone(), |used| new.where_self(used, old));
        }
    }
}

#[cfg(test)]
mod tests {
    use tch::nn::OptimizerConfig;

    use super::*;

    fn wavy(phase: f32) -> Vec<f32> {
        (0..32)
            .map(|index| (index as f32 * 0.7 + phase).sin())
            .collect()
    }

    fn fresh() -> [Vec<f32>; 3] {
        [wavy(0.0), vec![0.0; 32], vec![0.0; 32]]
    }

    #[test]
    fn a_step_is_that_of_libtorchs_adamw() {
        let store = tch::nn::VarStore::new(tch::Device::Cpu);
        let mut numbers = fresh();
        let reference = store
            .root()
            .var_copy("weights", &Tensor::from_slice(&numbers[0]));
        let mut adamw = tch::nn::adamw(FIRST_DECAY, SECOND_DECAY, 0.1)
            .build(&store, 0.01)
            .unwrap();
        for number in 1..6 {
            let gradient = wavy(number as f32);
            adamw.backward_step(&reference.dot(&Tensor::from_slice(&gradient)));
            AdamW::new(number, 0.01, [0.1, 0.5], 1)
                .apply(numbers.each_mut().map(Vec::as_mut_slice), &gradient);
        }
        assert!(Tensor::from_slice(&numbers[0]).allclose(&reference, 1e-5, 1e-6, false));
    }

    #[test]
    fn a_row_that_few_positions_used_moves_less_and_an_unused_one_not_at_all() {
        let distance = |users: f32| {
            let mut numbers = fresh();
            let gradients = &mut [users * 0.05 / 1024.0; 32];
            AdamW::new(1, 0.01, [0.0; 2], 1024).apply_to_rows(
                numbers.each_mut().map(Vec::as_mut_slice),
                gradients,
                &[true, false],
            );
            assert_eq!(numbers[0][16..], wavy(0.0)[16..]);
            numbers[0][0].abs()
        };
        assert!((0.0005..0.001).contains(&distance(1.0)) && distance(1024.0) > 0.009);
    }
}
