//! The residual tower without LibTorch, so that any model can be rated, played and exported.

use super::Model;
use super::shape::CONVOLUTIONS;
use crate::game::Game;

#[derive(Default)]
pub struct Tower {
    planes: Vec<f32>,
    inner: Vec<f32>,
    next: Vec<f32>,
    /// For each input plane and each of the nine offsets, the plane shifted by that offset.
    shifted: Vec<f32>,
}

impl Tower {
    /// The last planes, channel by channel.
    #[inline(always)]
    pub fn run<G: Game>(&mut self, game: &G, model: &Model, position: &G::Position) -> &[f32] {
        let cells = model.shape.cells();
        self.inner.clear();
        self.inner.resize(model.shape.planes * cells, 0.0);
        game.cells(position, |plane, cell| self.inner[plane * cells + cell] = 1.0);
        for layer in 0..=2 * model.shape.blocks {
            let is_first_of_block = layer % 2 == 1;
            shift(model, if is_first_of_block { &self.planes } else { &self.inner }, &mut self.shifted);
            convolve(model, layer, &self.shifted, &mut self.next);
            if layer > 0 && !is_first_of_block {
                self.next.iter_mut().zip(&self.planes).for_each(|(sum, skipped)| *sum += skipped);
            }
            self.next.iter_mut().for_each(|sum| *sum = sum.max(0.0));
            std::mem::swap(&mut self.next, if is_first_of_block { &mut self.inner } else { &mut self.planes });
        }
        &self.planes
    }
}

const LANES: usize = 32;

#[inline(always)]
fn shift(model: &Model, planes: &[f32], shifted: &mut Vec<f32>) {
    let (rows, columns, stride) = (model.shape.rows, model.shape.columns, model.shape.cells().next_multiple_of(LANES));
    shifted.clear();
    shifted.resize(planes.len() / (rows * columns) * 9 * stride, 0.0);
    for (index, out) in shifted.chunks_exact_mut(stride).enumerate() {
        let (plane, up, right) = (&planes[index / 9 * rows * columns..], index % 9 / 3, index % 3);
        let (first, length) = (usize::from(right == 0), columns - usize::from(right != 1));
        for row in usize::from(up == 0)..rows - usize::from(up == 2) {
            let from = (row + up - 1) * columns + first + right - 1;
            out[row * columns + first..][..length].copy_from_slice(&plane[from..][..length]);
        }
    }
}

#[inline(always)]
fn convolve(model: &Model, layer: usize, shifted: &[f32], out: &mut Vec<f32>) {
    let (weights, biases) = (&model.tensors[CONVOLUTIONS + 2 * layer], &model.tensors[CONVOLUTIONS + 2 * layer + 1]);
    let (cells, stride) = (model.shape.cells(), model.shape.cells().next_multiple_of(LANES));
    out.clear();
    for (kernel, &bias) in weights.chunks_exact(weights.len() / biases.len()).zip(biases.iter()) {
        for first in (0..cells).step_by(LANES) {
            let mut sums = [bias; LANES];
            for (weight, plane) in kernel.iter().zip(shifted.chunks_exact(stride)) {
                sums.iter_mut().zip(&plane[first..first + LANES]).for_each(|(sum, input)| *sum += weight * input);
            }
            out.extend_from_slice(&sums[..LANES.min(cells - first)]);
        }
    }
}
