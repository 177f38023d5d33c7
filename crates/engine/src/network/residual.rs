//! The residual tower without LibTorch, so that any model can be rated, played and exported.

use bytemuck::{cast_slice, cast_slice_mut};

use super::kernels::{Block, Dense, LANES};
use super::layers::Convolution;
use super::model::Model;
use crate::game::Game;
use crate::simd::Level;

#[derive(Default)]
pub struct Tower {
    planes: Vec<f32>,
    inner: Vec<f32>,
    next: Vec<f32>,
    /// For each input plane and each of the nine offsets, the plane shifted by that offset.
    shifted: Vec<Block>,
    /// One channel's bias on every cell, and its sums.
    channel: Vec<Block>,
}

impl Tower {
    /// The last planes, channel by channel.
    pub fn run<G: Game>(
        &mut self,
        game: &G,
        model: &Model,
        position: &G::Position,
        level: Level,
    ) -> &[f32] {
        let cells = model.shape.cells();
        self.inner.clear();
        self.inner.resize(model.shape.planes * cells, 0.0);
        game.cells(position, |plane, cell| {
            self.inner[plane * cells + cell] = 1.0
        });
        for layer in 0..=2 * model.shape.blocks {
            let is_first_of_block = layer % 2 == 1;
            shift(
                model,
                if is_first_of_block {
                    &self.planes
                } else {
                    &self.inner
                },
                &mut self.shifted,
            );
            self.convolve(model, layer, level);
            if layer > 0 && !is_first_of_block {
                self.next
                    .iter_mut()
                    .zip(&self.planes)
                    .for_each(|(sum, skipped)| *sum += skipped);
            }
            self.next.iter_mut().for_each(|sum| *sum = sum.max(0.0));
            std::mem::swap(
                &mut self.next,
                if is_first_of_block {
                    &mut self.inner
                } else {
                    &mut self.planes
                },
            );
        }
        &self.planes
    }

    fn convolve(&mut self, model: &Model, layer: usize, level: Level) {
        let Convolution {
            weight: kernels,
            bias: biases,
        } = &model.tensors.convolutions[layer];
        let blocks = model.shape.cells().div_ceil(LANES);
        self.channel.resize(2 * blocks, Block::ZERO);
        let (bias, out) = self.channel.split_at_mut(blocks);
        self.next.clear();
        for (kernel, &own_bias) in kernels
            .chunks_exact(kernels.len() / biases.len())
            .zip(biases.iter())
        {
            bias.fill(Block([own_bias; LANES]));
            level.kernel(Dense {
                out,
                bias,
                weights: &self.shifted,
                inputs: kernel,
                floor: f32::MIN,
            });
            self.next
                .extend_from_slice(&cast_slice(out)[..model.shape.cells()]);
        }
    }
}

fn shift(model: &Model, planes: &[f32], shifted: &mut Vec<Block>) {
    let rows = model.shape.rows;
    let columns = model.shape.columns;
    let blocks = model.shape.cells().div_ceil(LANES);
    shifted.clear();
    shifted.resize(planes.len() / (rows * columns) * 9 * blocks, Block::ZERO);
    for (index, out) in cast_slice_mut::<Block, f32>(shifted)
        .chunks_exact_mut(blocks * LANES)
        .enumerate()
    {
        let plane = &planes[index / 9 * rows * columns..];
        let up = index % 9 / 3;
        let right = index % 3;
        let first = usize::from(right == 0);
        let length = columns - usize::from(right != 1);
        for row in usize::from(up == 0)..rows - usize::from(up == 2) {
            let from = (row + up - 1) * columns + first + right - 1;
            out[row * columns + first..][..length].copy_from_slice(&plane[from..][..length]);
        }
    }
}
