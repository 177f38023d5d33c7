//! Vector arithmetic on blocks of a fixed size, which compile to the registers of whichever SIMD level they are
//! inlined into. Sums have a fixed order and no fused operations, so every level gives the same bits.

pub const LANES: usize = 16;

/// One cache line of numbers.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Block(pub [f32; LANES]);

impl Block {
    pub const ZERO: Block = Block([0.0; LANES]);

    #[inline(always)]
    fn add(&mut self, other: &Block) {
        for lane in 0..LANES {
            self.0[lane] += other.0[lane];
        }
    }

    #[inline(always)]
    fn add_scaled(&mut self, other: &Block, scale: f32) {
        for lane in 0..LANES {
            self.0[lane] += other.0[lane] * scale;
        }
    }

    #[inline(always)]
    fn rectified(mut self) -> Block {
        for lane in &mut self.0 {
            *lane = if *lane > 0.0 { *lane } else { 0.0 };
        }
        self
    }

    /// Adds the products of two vectors, lane by lane.
    #[inline(always)]
    pub fn add_products(&mut self, left: &[Block], right: &[Block]) {
        let mut sum = *self;
        for (left, right) in left.iter().zip(right) {
            for lane in 0..LANES {
                sum.0[lane] += left.0[lane] * right.0[lane];
            }
        }
        *self = sum;
    }

    #[inline(always)]
    pub fn total(&self) -> f32 {
        // Seeing the sum, the compiler would narrow the loop that filled the block to two lanes.
        let lanes = &std::hint::black_box(self).0;
        let eight: [f32; 8] = std::array::from_fn(|lane| lanes[lane] + lanes[lane + 8]);
        let four: [f32; 4] = std::array::from_fn(|lane| eight[lane] + eight[lane + 4]);
        (four[0] + four[2]) + (four[1] + four[3])
    }
}

#[inline(always)]
fn span<const N: usize>(blocks: &[Block], first: usize) -> &[Block; N] {
    blocks[first..first + N].try_into().expect("the slice has N blocks")
}

/// `out = relu(bias + the sum of the table's rows)`.
#[inline(always)]
pub fn sum_rows(out: &mut [Block], bias: &[Block], table: &[Block], rows: &[u32]) {
    #[inline(always)]
    fn part<const N: usize>(out: &mut [Block], at: &mut usize, bias: &[Block], table: &[Block], rows: &[u32]) {
        while *at + N <= out.len() {
            let mut sums = *span::<N>(bias, *at);
            for &row in rows {
                let row = span::<N>(table, row as usize * out.len() + *at);
                for block in 0..N {
                    sums[block].add(&row[block]);
                }
            }
            for block in 0..N {
                out[*at + block] = sums[block].rectified();
            }
            *at += N;
        }
    }
    let mut at = 0;
    part::<4>(out, &mut at, bias, table, rows);
    part::<2>(out, &mut at, bias, table, rows);
    part::<1>(out, &mut at, bias, table, rows);
}

/// `out = relu(bias + inputs × weights)`, with one row of weights for each input.
#[inline(always)]
pub fn dense(out: &mut [Block], bias: &[Block], weights: &[Block], inputs: &[f32]) {
    #[inline(always)]
    fn part<const N: usize>(out: &mut [Block], at: &mut usize, bias: &[Block], weights: &[Block], inputs: &[f32]) {
        while *at + N <= out.len() {
            // Two sums, so that one addition need not wait for the last.
            let (mut even, mut odd, width) = (*span::<N>(bias, *at), [Block::ZERO; N], out.len());
            let (pairs, last) = inputs.as_chunks::<2>();
            for (pair, rows) in pairs.iter().zip(weights.chunks_exact(2 * width)) {
                let (first, second) = (span::<N>(rows, *at), span::<N>(rows, width + *at));
                for block in 0..N {
                    even[block].add_scaled(&first[block], pair[0]);
                    odd[block].add_scaled(&second[block], pair[1]);
                }
            }
            for block in 0..N {
                if let [input] = last {
                    even[block].add_scaled(&weights[2 * pairs.len() * width + *at + block], *input);
                }
                even[block].add(&odd[block]);
                out[*at + block] = even[block].rectified();
            }
            *at += N;
        }
    }
    let mut at = 0;
    part::<2>(out, &mut at, bias, weights, inputs);
    part::<1>(out, &mut at, bias, weights, inputs);
}
