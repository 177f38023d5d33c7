//! A training step on a CPU, shared by threads.
//!
//! First each slice of the batch gets its features and its gradients. LibTorch's autograd does the
//! layers, and native kernels the look-ups in tables. Then each part of the weights sums the
//! slices' gradients, in order, and moves.

mod cell_lookups;
mod lookups;

use std::cell::RefCell;

use bytemuck::cast_slice_mut;
use nutcracker_engine::game::{FeatureKind, Game, MIRRORS};
use nutcracker_engine::network::cells::WINDOW;
use nutcracker_engine::network::kernels::{Block, LANES};
use nutcracker_engine::network::layers::{self, Axis, Parameter, Tensors};
use nutcracker_engine::network::{Architecture, Weights};
use nutcracker_engine::{Model, Result};
use rayon::prelude::*;
use tch::{Device, Tensor};

use self::cell_lookups::{CellVectors, Upstream, WindowUse};
use super::adamw::AdamW;
use super::minibatch::Minibatch;
use crate::learn::Losses;
use crate::learn::OptimiserState;
use crate::libtorch::pass::Pass;
use crate::libtorch::{device, network};

/// The accumulator's rows move in bands of so many, whose gradients fit the cache.
const BAND_ROWS: usize = 256;
/// The same for the blocks of the windows' table.
const BAND_BLOCKS: usize = 256;

pub struct CpuTrainer {
    parameters: Tensors<Parameter>,
    /// Each tensor's weights and two moments.
    tensors: Tensors<[Weights; 3]>,
    slices: Vec<Slice>,
}

struct Slice {
    minibatch: Minibatch,
    /// Sums over the slice's positions.
    losses: Losses,
    /// For the sparse network's trunk and the windows' table, this holds the gradient of each
    /// position's accumulator and pooled cells instead.
    gradients: Tensors<Weights>,
    /// For each band, each use of one of its rows: the position, and the entry within the band.
    uses: Vec<Vec<(u32, u32)>>,
    cells: CellVectors,
    /// The same for the windows' table.
    window_uses: Vec<Vec<WindowUse>>,
}

/// Weights that one thread moves, with their moments.
enum Part<'a> {
    Tensor(usize, [&'a mut [f32]; 3]),
    /// A table that is small enough to be summed whole, though few positions use each row.
    Biases(usize, [&'a mut [f32]; 3]),
    Band(usize, [&'a mut [f32]; 3]),
    WindowBand(usize, [&'a mut [f32]; 3]),
}

impl CpuTrainer {
    pub fn new<G: Game>(
        game: &G,
        model: &Model,
        state: &OptimiserState,
        slices: usize,
    ) -> Result<CpuTrainer> {
        let parameters = layers::parameters(&model.shape);
        let is_sparse = model.shape.kind == Architecture::Sparse;
        let window_rows = Axis::WindowRows.size(&model.shape);
        let slice = |_| {
            Ok(Slice {
                minibatch: Minibatch::new(game, model)?,
                losses: Losses::default(),
                gradients: parameters.map(|_| Weights::zeros(0)),
                uses: vec![
                    Vec::new();
                    if is_sparse {
                        parameters.trunk.sizes[0].div_ceil(BAND_ROWS)
                    } else {
                        0
                    }
                ],
                cells: CellVectors::default(),
                window_uses: vec![Vec::new(); window_rows.div_ceil(BAND_BLOCKS * WINDOW)],
            })
        };
        let slices = (0..slices).map(slice).collect::<Result<_>>()?;
        let mut tensors = state
            .as_chunks::<3>()
            .0
            .iter()
            .map(|parts| parts.each_ref().map(|part| Weights::from(&part[..])));
        Ok(CpuTrainer {
            tensors: parameters.with(&mut tensors),
            parameters,
            slices,
        })
    }

    pub fn state(&self) -> impl Iterator<Item = &[f32]> {
        self.tensors.iter().flatten().map(|numbers| &numbers[..])
    }

    pub fn weights(&self, index: usize) -> &Weights {
        &self
            .tensors
            .iter()
            .nth(index)
            .expect("the model has the same tensors")[0]
    }

    /// `draw` fills the minibatch of the slice with that number.
    pub fn step(
        &mut self,
        draw: &(dyn Fn(usize, &mut Minibatch) + Sync),
        adamw: &AdamW,
        policy_weight: f64,
    ) -> Result<Losses> {
        let CpuTrainer {
            parameters,
            tensors,
            slices,
        } = self;
        let scale = 1.0 / adamw.batch_size as f64;
        slices
            .par_iter_mut()
            .enumerate()
            .with_max_len(1)
            .for_each(|(number, slice)| {
                slice.minibatch.clear();
                draw(number, &mut slice.minibatch);
                slice.differentiate(parameters, tensors, scale, policy_weight);
            });
        let width = parameters.hidden_bias.sizes[0];
        let block = parameters
            .cells
            .as_ref()
            .map_or(0, |cells| WINDOW * cells.windows.sizes[1]);
        parts(parameters, tensors)
            .into_par_iter()
            .with_max_len(1)
            .for_each(|part| match part {
                Part::Tensor(index, numbers) => adamw.apply(numbers, &gradient(slices, index)),
                Part::Biases(index, numbers) => {
                    adamw.apply_to_rows(numbers, &mut gradient(slices, index), &[true])
                }
                Part::Band(band, numbers) => {
                    move_band::<BAND_ROWS>(width, numbers, adamw, |sums, is_used| {
                        for slice in slices.iter() {
                            lookups::add_row_gradients(
                                cast_slice_mut(sums),
                                is_used,
                                &slice.uses[band],
                                &slice.gradients.trunk,
                            );
                        }
                    })
                }
                Part::WindowBand(band, numbers) => {
                    move_band::<BAND_BLOCKS>(block, numbers, adamw, |sums, is_used| {
                        slices.iter().for_each(|slice| {
                            slice
                                .cells
                                .add_block_gradients(sums, is_used, &slice.window_uses[band])
                        });
                    })
                }
            });
        let mean = |loss: fn(&Losses) -> f64| {
            slices.iter().map(|slice| loss(&slice.losses)).sum::<f64>() * scale
        };
        Ok(Losses {
            policy: mean(|losses| losses.policy),
            value: mean(|losses| losses.value),
        })
    }
}

impl Slice {
    /// Finds the gradients of `scale` times the sum of the losses.
    fn differentiate(
        &mut self,
        parameters: &Tensors<Parameter>,
        tensors: &Tensors<[Weights; 3]>,
        scale: f64,
        policy_weight: f64,
    ) {
        device::use_one_thread();
        let Minibatch {
            inputs,
            values,
            policy_target,
        } = &self.minibatch;
        let weights = tensors.with(&mut tensors.iter().map(|[weights, ..]| weights));
        let cells = inputs.cells.as_ref().zip(weights.cells.as_ref());
        // A table's leaf is what the look-ups have made of it.
        let leaf = |(parameter, weights): (&Parameter, &&Weights)| match (parameter.axes[0], cells)
        {
            (Axis::Features(FeatureKind::State), _) => {
                leaf(&lookups::accumulate(inputs, weights), inputs.positions())
            }
            (Axis::WindowRows, Some((cells, tables))) => {
                leaf(self.cells.forward(cells, tables), inputs.positions())
            }
            (Axis::Features(_) | Axis::BiasRows | Axis::Classes, _) => Tensor::new(),
            _ => network::shaped(weights, &parameter.sizes).set_requires_grad(true),
        };
        let leaves = parameters.with(&mut parameters.iter().zip(weights.iter()).map(leaf));
        let pass = Pass::new(inputs, Device::Cpu);
        let trunk = if leaves.convolutions.is_empty() {
            leaves.trunk.shallow_clone()
        } else {
            layers::trunk(&pass, &leaves)
        };
        let heads = layers::heads(
            &pass,
            &leaves,
            &trunk,
            leaves.cells.as_ref().map(|cells| &cells.windows),
        );
        let value_loss = network::cross_entropy(&heads.value, values);

        let queries = heads
            .queries
            .as_ref()
            .map_or(Weights::zeros(0), network::numbers);
        let mut logits = vec![0.0; policy_target.len()];
        inputs
            .cells
            .iter()
            .for_each(|cells| self.cells.add_logits(cells, &queries, &mut logits));
        let tables = [weights.policy_rows, weights.policy_scalars];
        let hidden = network::numbers(&heads.hidden);
        let policy = lookups::Policy::new(
            inputs,
            &hidden,
            tables,
            policy_target,
            logits,
            (scale * policy_weight) as f32,
        );
        self.losses = Losses {
            policy: policy.loss,
            value: value_loss.double_value(&[]),
        };

        // This has the policy loss's gradient at the hidden vectors and the asks, so autograd can
        // go on from there.
        let stand_in = |outputs: &Tensor, gradient: &[f32]| {
            outputs.reshape([-1]).dot(&Tensor::from_slice(gradient))
        };
        let mut loss = value_loss * scale + stand_in(&heads.hidden, &policy.hidden_gradient);
        if let Some((cells, queries)) = inputs.cells.as_ref().zip(heads.queries) {
            loss += stand_in(&queries, &self.cells.query_gradients(cells, &policy.slopes));
        }
        let wanted: Vec<&Tensor> = leaves.iter().filter(|leaf| leaf.defined()).collect();
        let gradients = Tensor::run_backward(&[loss], &wanted, false, false);
        let places = self
            .gradients
            .iter_mut()
            .zip(leaves.iter())
            .filter(|(_, leaf)| leaf.defined());
        places
            .zip(&gradients)
            .for_each(|((place, _), gradient)| *place = network::numbers(gradient));
        self.gradients.policy_rows = policy.row_gradients;
        self.gradients.policy_scalars = policy.scalar_gradients;
        if let Some(((cells, tables), gradients)) = cells.zip(self.gradients.cells.as_mut()) {
            let upstream = Upstream {
                pooled_gradient: &gradients.windows,
                queries: &queries,
                slopes: &policy.slopes,
            };
            [gradients.pool, gradients.biases] = self.cells.backward(cells, tables, upstream);
        }
        self.note_uses();
    }

    fn note_uses(&mut self) {
        const ENTRIES: u32 = (BAND_ROWS * MIRRORS) as u32;
        const ROWS: usize = BAND_BLOCKS * WINDOW;
        let inputs = &self.minibatch.inputs;
        self.uses.iter_mut().for_each(Vec::clear);
        for (position, entries) in (0..).zip(inputs.states()) {
            entries.iter().for_each(|entry| {
                self.uses[(entry / ENTRIES) as usize].push((position, entry % ENTRIES))
            });
        }
        self.window_uses.iter_mut().for_each(Vec::clear);
        let Some(inputs) = &inputs.cells else { return };
        for (position, (stage, rows)) in (0..).zip(inputs.positions()) {
            for (first, rows) in inputs.windows().layers(stage.first_row, rows) {
                for (&rows, window) in rows.iter().zip(&inputs.windows().list) {
                    let band = (first + usize::from(rows[0])) / ROWS;
                    let offset = first as i32 - (band * ROWS) as i32;
                    self.window_uses[band].push(WindowUse {
                        position,
                        offset,
                        rows,
                        cells: window.cells,
                    });
                }
            }
        }
    }
}

/// A matrix with a row for each position, whose gradient is wanted.
fn leaf(numbers: &[f32], positions: usize) -> Tensor {
    network::shaped(numbers, &[positions, numbers.len() / positions]).set_requires_grad(true)
}

/// The last tensors come first. They have the largest parts, which no thread should begin when the
/// others are done.
fn parts<'a>(
    parameters: &Tensors<Parameter>,
    tensors: &'a mut Tensors<[Weights; 3]>,
) -> Vec<Part<'a>> {
    let mut parts = Vec::new();
    for (index, (parameter, numbers)) in parameters.iter().zip(tensors.iter_mut()).enumerate() {
        let numbers = numbers.each_mut().map(|numbers| &mut numbers[..]);
        let bands = |numbers: [&'a mut [f32]; 3], rows: usize| {
            let [weights, firsts, seconds] =
                numbers.map(|numbers| numbers.chunks_mut(rows * parameter.sizes[1]));
            weights
                .zip(firsts)
                .zip(seconds)
                .map(|((weights, first), second)| [weights, first, second])
                .enumerate()
        };
        match parameter.axes[0] {
            Axis::Features(FeatureKind::State) => {
                parts.extend(
                    bands(numbers, BAND_ROWS).map(|(band, numbers)| Part::Band(band, numbers)),
                );
            }
            Axis::WindowRows => {
                parts.extend(
                    bands(numbers, BAND_BLOCKS * WINDOW)
                        .map(|(band, numbers)| Part::WindowBand(band, numbers)),
                );
            }
            Axis::BiasRows => parts.push(Part::Biases(index, numbers)),
            _ => parts.push(Part::Tensor(index, numbers)),
        }
    }
    parts.reverse();
    parts
}

/// The sum of the slices' gradients of a tensor.
fn gradient(slices: &[Slice], index: usize) -> Vec<f32> {
    let mut sum = Vec::new();
    for gradient in slices
        .iter()
        .filter_map(|slice| slice.gradients.iter().nth(index))
    {
        sum.resize(gradient.len(), 0.0);
        sum.iter_mut()
            .zip(gradient.iter())
            .for_each(|(sum, term)| *sum += term);
    }
    sum
}

/// `add` sums the gradients of the band's `ROWS` rows, and flags those that have one.
fn move_band<const ROWS: usize>(
    width: usize,
    numbers: [&mut [f32]; 3],
    adamw: &AdamW,
    add: impl FnOnce(&mut [Block], &mut [bool]),
) {
    thread_local! {
        /// All zeros between two uses.
        static SUMS: RefCell<Vec<Block>> = const { RefCell::new(Vec::new()) };
    }
    SUMS.with_borrow_mut(|sums| {
        let length = ROWS * width / LANES;
        sums.resize(length.max(sums.len()), Block::ZERO);
        let mut is_used = [false; ROWS];
        add(&mut sums[..length], &mut is_used);
        adamw.apply_to_rows(numbers, cast_slice_mut(&mut sums[..length]), &is_used);
    });
}
