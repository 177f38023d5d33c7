//! A training step on a CPU, shared by threads.
//!
//! First each slice of the batch gets its features and its gradients. LibTorch's autograd does the layers, and native
//! kernels the look-ups in tables. Then each part of the weights sums the slices' gradients, in order, and moves.

use std::cell::RefCell;

use nutcracker_arena::pool::Pool;
use nutcracker_engine::game::{FeatureKind, Game, MIRRORS};
use nutcracker_engine::network::layers::{self, Axis, Parameter, Tensors};
use nutcracker_engine::network::{Architecture, Weights};
use nutcracker_engine::{Model, Result};
use tch::{Device, Tensor};

use super::adamw::AdamW;
use super::minibatch::Minibatch;
use super::pass::Pass;
use super::{device, lookups, network};
use crate::training::learner::Losses;
use crate::training::state::OptimiserState;

/// The accumulator's rows move in bands of so many, whose gradients fit the cache.
const BAND_ROWS: usize = 256;

pub struct CpuTrainer {
    parameters: Tensors<Parameter>,
    /// Each tensor's weights and two moments.
    tensors: Tensors<[Weights; 3]>,
    slices: Vec<Slice>,
    helpers: Pool,
}

struct Slice {
    minibatch: Minibatch,
    is_sparse: bool,
    /// Sums over the slice's positions.
    losses: Losses,
    /// For the sparse network's trunk, this holds the gradient of each position's accumulator instead.
    gradients: Tensors<Weights>,
    /// For each band, each use of one of its rows: the position, and the entry within the band.
    uses: Vec<Vec<(u32, u32)>>,
}

/// Weights that one thread moves, with their moments.
enum Part<'a> {
    Tensor(usize, [&'a mut [f32]; 3]),
    Band(usize, [&'a mut [f32]; 3]),
}

impl CpuTrainer {
    pub fn new<G: Game>(game: &G, model: &Model, state: &OptimiserState, slices: usize) -> Result<CpuTrainer> {
        let parameters = layers::parameters(&model.shape);
        let is_sparse = model.shape.kind == Architecture::Sparse;
        let slice = |_| {
            Ok(Slice {
                minibatch: Minibatch::new(game, model)?,
                is_sparse,
                losses: Losses::default(),
                gradients: parameters.iter().map(|_| Weights::zeros(0)).collect(),
                uses: vec![Vec::new(); if is_sparse { parameters.trunk.sizes[0].div_ceil(BAND_ROWS) } else { 0 }],
            })
        };
        let slices = (0..slices).map(slice).collect::<Result<_>>()?;
        let tensors =
            state.as_chunks::<3>().0.iter().map(|parts| parts.each_ref().map(|part| Weights::from(&part[..])));
        Ok(CpuTrainer { parameters, tensors: tensors.collect(), slices, helpers: Pool::default() })
    }

    pub fn state(&self) -> OptimiserState {
        self.tensors.iter().flatten().map(|numbers| numbers.to_vec()).collect()
    }

    pub fn weights(&self, index: usize) -> &Weights {
        &self.tensors.iter().nth(index).expect("the model has the same tensors")[0]
    }

    /// `draw` fills the minibatch of the slice with that number.
    pub fn step(
        &mut self,
        draw: &(dyn Fn(usize, &mut Minibatch) + Sync),
        adamw: &AdamW,
        policy_weight: f64,
        threads: usize,
    ) -> Result<Losses> {
        let CpuTrainer { parameters, tensors, slices, helpers } = self;
        let threads = threads.min(slices.len());
        let scale = 1.0 / adamw.batch_size as f64;
        helpers.share_out(threads, slices.iter_mut().enumerate(), |(number, slice)| {
            slice.minibatch.clear();
            draw(number, &mut slice.minibatch);
            slice.differentiate(parameters, tensors, scale, policy_weight);
        })?;
        let width = parameters.hidden_bias.sizes[0];
        helpers.share_out(threads, parts(parameters, tensors, width).into_iter(), |part| match part {
            Part::Tensor(index, numbers) => move_tensor(slices, index, numbers, adamw),
            Part::Band(band, numbers) => move_band(slices, band, width, numbers, adamw),
        })?;
        let mean = |loss: fn(&Losses) -> f64| slices.iter().map(|slice| loss(&slice.losses)).sum::<f64>() * scale;
        Ok(Losses { policy: mean(|losses| losses.policy), value: mean(|losses| losses.value) })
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
        let Minibatch { inputs, values, shares } = &self.minibatch;
        let leaf = |(parameter, [weights, ..]): (&Parameter, &[Weights; 3])| match parameter.axes[0] {
            Axis::Features(FeatureKind::State) => {
                let sums = lookups::accumulate(inputs, weights);
                network::shaped(&sums, &[inputs.positions(), parameter.sizes[1]]).set_requires_grad(true)
            }
            Axis::Features(_) => Tensor::new(),
            _ => network::shaped(weights, &parameter.sizes).set_requires_grad(true),
        };
        let leaves: Tensors<Tensor> = parameters.iter().zip(tensors.iter()).map(leaf).collect();
        let outputs = layers::forward(&Pass::new(inputs, Device::Cpu).without_lookups(), &leaves);
        let value_loss = network::cross_entropy(&outputs.value, values);
        let hidden = outputs.policy;
        let tables = [&tensors.policy_rows[0], &tensors.policy_scalars[0]];
        let policy =
            lookups::Policy::new(inputs, &network::numbers(&hidden), tables, shares, (scale * policy_weight) as f32);
        self.losses = Losses { policy: policy.loss, value: value_loss.double_value(&[]) };

        // This has the policy loss's gradient at the hidden vectors, so autograd can go on from there.
        let stand_in = hidden.view([-1]).dot(&Tensor::from_slice(&policy.hidden_gradient));
        let wanted: Vec<&Tensor> = leaves.iter().filter(|leaf| leaf.defined()).collect();
        let gradients = Tensor::run_backward(&[value_loss * scale + stand_in], &wanted, false, false);
        let places = self.gradients.iter_mut().zip(leaves.iter()).filter(|(_, leaf)| leaf.defined());
        places.zip(&gradients).for_each(|((place, _), gradient)| *place = network::numbers(gradient));
        self.gradients.policy_rows = policy.row_gradients;
        self.gradients.policy_scalars = policy.scalar_gradients;
        if self.is_sparse {
            self.note_uses();
        }
    }

    fn note_uses(&mut self) {
        const ENTRIES: u32 = (BAND_ROWS * MIRRORS) as u32;
        self.uses.iter_mut().for_each(Vec::clear);
        for (position, entries) in (0..).zip(self.minibatch.inputs.states()) {
            entries.iter().for_each(|entry| self.uses[(entry / ENTRIES) as usize].push((position, entry % ENTRIES)));
        }
    }
}

fn parts<'a>(parameters: &Tensors<Parameter>, tensors: &'a mut Tensors<[Weights; 3]>, width: usize) -> Vec<Part<'a>> {
    let mut parts = Vec::new();
    for (index, (parameter, numbers)) in parameters.iter().zip(tensors.iter_mut()).enumerate() {
        let numbers = numbers.each_mut().map(|numbers| &mut numbers[..]);
        if parameter.axes[0] == Axis::Features(FeatureKind::State) {
            let [weights, firsts, seconds] = numbers.map(|numbers| numbers.chunks_mut(BAND_ROWS * width));
            let bands = weights.zip(firsts).zip(seconds).enumerate();
            parts.extend(bands.map(|(band, ((weights, first), second))| Part::Band(band, [weights, first, second])));
        } else {
            parts.push(Part::Tensor(index, numbers));
        }
    }
    parts
}

fn move_tensor(slices: &[Slice], index: usize, numbers: [&mut [f32]; 3], adamw: &AdamW) {
    let mut sum = vec![0.0; numbers[0].len()];
    for gradient in slices.iter().filter_map(|slice| slice.gradients.iter().nth(index)) {
        sum.iter_mut().zip(gradient.iter()).for_each(|(sum, term)| *sum += term);
    }
    adamw.apply(numbers, &sum);
}

fn move_band(slices: &[Slice], band: usize, width: usize, numbers: [&mut [f32]; 3], adamw: &AdamW) {
    thread_local! {
        /// All zeros between two uses.
        static SUMS: RefCell<Weights> = RefCell::new(Weights::zeros(0));
    }
    SUMS.with_borrow_mut(|sums| {
        if sums.len() != BAND_ROWS * width {
            *sums = Weights::zeros(BAND_ROWS * width);
        }
        let mut is_used = [false; BAND_ROWS];
        for slice in slices {
            lookups::add_row_gradients(sums, &mut is_used, &slice.uses[band], &slice.gradients.trunk);
        }
        adamw.apply_to_rows(numbers, sums, &is_used);
    });
}
