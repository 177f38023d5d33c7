//! The network in LibTorch, for learning and for evaluating many positions at once.

use ndarray::{AsArray, Dimension};
use tch::kind::Element;
use tch::{Device, Kind, Tensor};

use super::batch::{HeadGroups, InputBatch};
use super::layers::{self, Operations, Tensors};
use super::model::Model;
use super::padded::NO_TURN;
use super::weights::Weights;
use crate::config::Architecture;
use crate::error::ensure;
use crate::game::MIRRORS;
use crate::{Error, Result, affinity};

/// The device that a setting names. `auto` takes a GPU only for the residual network: the sparse one is faster without.
pub fn device(name: &str, architecture: Architecture) -> Result<Device> {
    let has_mps = || Tensor::f_zeros([1], (Kind::Float, Device::Mps)).is_ok();
    let has_mps = || cfg!(target_os = "macos") && has_mps();
    match name {
        "cuda" => ensure!(
            tch::Cuda::is_available(),
            "device cuda is absent, {}; or use --device cpu",
            why_no_cuda(is_cuda_build())
        ),
        "mps" => ensure!(has_mps(), "device mps is absent: LibTorch finds no Apple GPU here; use --device cpu"),
        _ => {}
    }
    let wants_gpu = name == "auto" && architecture == Architecture::Residual;
    Ok(if name == "cuda" || wants_gpu && tch::Cuda::is_available() {
        Device::Cuda(0)
    } else if name == "mps" || wants_gpu && has_mps() {
        Device::Mps
    } else {
        Device::Cpu
    })
}

/// `has_cuda` would not tell, as it is also false where the driver does not work.
fn is_cuda_build() -> bool {
    tch::utils::has_cudart()
}

fn why_no_cuda(is_cuda_build: bool) -> &'static str {
    match is_cuda_build {
        true => "as LibTorch has CUDA, but the NVIDIA driver is too old for it or shows no GPU; nvidia-smi tells which",
        false => "as this LibTorch was built without CUDA; NUTCRACKER_TORCH=cuda sets up one with it",
    }
}

/// Which device that is, and why.
pub fn describe_device(name: &str, architecture: Architecture) -> Result<String> {
    let chosen = match device(name, architecture)? {
        Device::Cuda(_) => "cuda",
        Device::Mps => "mps",
        _ => "cpu",
    };
    let reason = match (name, architecture, chosen) {
        ("auto", Architecture::Sparse, _) => "as the sparse network is too small to gain from a GPU",
        ("auto", _, "cpu") => why_no_cuda(is_cuda_build()),
        ("auto", ..) => "as the residual network gains from a GPU",
        _ => "as training.device says",
    };
    Ok(format!("learning on {chosen}, {reason}"))
}

/// Keeps LibTorch on the calling thread. The other cores have their own work, and sums then have one order.
pub fn use_one_thread() {
    thread_local! {
        // OpenMP binds a thread to one core at its first call, if a variable such as OMP_PROC_BIND asks for that.
        static ONCE: () = affinity::unchanged_by(|| {
            tch::set_num_threads(1);
            tch::get_num_threads();
        });
    }
    ONCE.with(|()| {});
}

pub fn shaped(numbers: &[f32], sizes: &[usize]) -> Tensor {
    let sizes: Vec<i64> = sizes.iter().map(|&size| size as i64).collect();
    Tensor::from_data_size(bytemuck::cast_slice(numbers), &sizes, Kind::Float)
}

pub fn tensor<'a, T: Element + 'a, D: Dimension>(array: impl AsArray<'a, T, D>, device: Device) -> Tensor {
    let array = array.into();
    let sizes: Vec<i64> = array.shape().iter().map(|&size| size as i64).collect();
    Tensor::from_slice(array.as_slice().expect("batches are contiguous")).view(&sizes[..]).to(device)
}

pub fn numbers(tensor: &Tensor) -> Weights {
    let mut weights = Weights::zeros(tensor.numel());
    tensor.detach().to(Device::Cpu).contiguous().copy_data(&mut weights, tensor.numel());
    weights
}

/// Summed over the rows of the logits. Rows past the end of the targets count for nothing.
pub fn cross_entropy(logits: &Tensor, targets: &[f32]) -> Tensor {
    let logs = logits.log_softmax(1, Kind::Float).view([-1]).narrow(0, 0, targets.len() as i64);
    -logs.dot(&tensor(targets, logits.device()))
}

/// Runs work that uses LibTorch, whose failures, such as a GPU out of memory, arrive as panics.
pub fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    use_one_thread();
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        Err(Error::failure(cause_of(message.unwrap_or("a panic with no message"))))
    })
}

fn cause_of(panic: &str) -> String {
    // `tch` unwraps its error, so the panic holds that as `Debug` writes it, with a C++ backtrace after the first line.
    let Some((_, error)) = panic.split_once("Torch(\"") else {
        return format!("internal error, which is a bug worth reporting: {panic}");
    };
    let cause = error.split("\\n").next().unwrap_or(error).trim_end_matches("\")");
    let advice = if cause.contains("memory") { "; lower training.batch_size or self_play.batch_size" } else { "" };
    format!("LibTorch failed: {cause}{advice}")
}

pub struct Network {
    pub tensors: Tensors<Tensor>,
    pub device: Device,
}

impl Network {
    pub fn new(model: &Model, device: Device) -> Network {
        let parameters = layers::parameters(&model.shape);
        let tensors = parameters.iter().zip(model.tensors.iter());
        let tensors = tensors.map(|(parameter, weights)| shaped(weights, &parameter.sizes).to(device));
        Network { tensors: tensors.collect(), device }
    }

    /// The logits of the values and of the policies, row by row. A row of the policies has [`InputBatch::most_turns`].
    pub fn evaluate(&self, batch: &InputBatch) -> (Weights, Weights) {
        let logits = layers::forward(&Pass::new(batch, self.device), &self.tensors);
        let policies = logits.policy.to(Device::Cpu).narrow(1, 0, batch.most_turns() as i64);
        (numbers(&logits.value), numbers(&policies))
    }
}

/// One batch's way through the network.
pub struct Pass<'a> {
    batch: &'a InputBatch,
    groups: HeadGroups,
    device: Device,
    /// MPS and cuDNN keep a plan for each shape that they meet, so on a GPU every size is a power of two.
    pub(super) has_few_shapes: bool,
    has_lookups: bool,
}

impl<'a> Pass<'a> {
    pub fn new(batch: &InputBatch, device: Device) -> Pass<'_> {
        Pass { batch, groups: batch.head_groups(), device, has_few_shapes: device != Device::Cpu, has_lookups: true }
    }

    /// Leaves the tables to the caller, who gives the accumulators for the trunk, and gets the hidden vectors for the
    /// policy.
    pub fn without_lookups(self) -> Pass<'a> {
        Pass { has_lookups: false, ..self }
    }

    fn size(&self, least: usize) -> usize {
        if self.has_few_shapes { least.next_power_of_two() } else { least }
    }

    fn list<T: Element>(&self, mut items: Vec<T>, padding: T) -> Tensor {
        items.resize(self.size(items.len()), padding);
        tensor(&items, self.device)
    }

    /// Where each turn's logit is among those of the policies.
    pub fn turn_places(&self) -> impl Iterator<Item = i64> {
        let columns = self.size(self.batch.most_turns()) as i64;
        (0..).zip(&self.batch.turn_counts).flat_map(move |(row, &turns)| row * columns..row * columns + turns as i64)
    }
}

impl Operations for Pass<'_> {
    type Tensor = Tensor;

    fn accumulate(&self, rows: &Tensor) -> Tensor {
        if !self.has_lookups {
            return rows.shallow_clone();
        }
        let mut quarters = Vec::new();
        let mut offsets = Vec::new();
        for entries in self.batch.states() {
            for quarter in 0..MIRRORS as i32 {
                offsets.push(quarters.len() as i32);
                quarters.extend(entries.iter().map(|&entry| entry as i32 ^ quarter));
            }
        }
        // One more bag takes the padding.
        let bags = self.size(offsets.len());
        offsets.resize(bags + 1, quarters.len() as i32);
        let width = rows.size()[1];
        let table = rows.view([-1, width / MIRRORS as i64]);
        let quarters = self.list(quarters, 0);
        let offsets = tensor(&offsets, self.device);
        let sums = Tensor::embedding_bag(&table, &quarters, &offsets, false, 0, false, None::<Tensor>, false).0;
        sums.narrow(0, 0, bags as i64).view([-1, width])
    }

    fn planes(&self) -> Tensor {
        let padding = self.size(self.batch.positions()) - self.batch.positions();
        tensor(self.batch.planes(), Device::Cpu).constant_pad_nd([0, 0, 0, 0, 0, 0, 0, padding as i64]).to(self.device)
    }

    fn convolve(&self, planes: &Tensor, [weight, bias]: &[Tensor; 2]) -> Tensor {
        planes.conv2d(weight, Some(bias), [1, 1], [1, 1], [1, 1], 1)
    }

    fn flatten(&self, planes: &Tensor) -> Tensor {
        planes.flatten(1, -1)
    }

    fn add(&self, left: &Tensor, right: &Tensor) -> Tensor {
        left + right
    }

    fn relu(&self, input: &Tensor) -> Tensor {
        input.relu()
    }

    fn matmul(&self, left: &Tensor, right: &Tensor) -> Tensor {
        left.matmul(right)
    }

    fn transpose(&self, matrices: &Tensor) -> Tensor {
        matrices.transpose(1, 2)
    }

    fn group_by_head(&self, hidden: &Tensor) -> Tensor {
        let HeadGroups { size, heads, places } = &self.groups;
        // What fills a group up is never read, so it may be any position.
        let mut members = vec![0; self.size(heads.len()) * size];
        (0..).zip(places).for_each(|(position, &place)| members[place as usize] = position);
        hidden.index_select(0, &tensor::<i64, _>(&members, self.device)).view([-1, *size as i64, hidden.size()[1]])
    }

    fn heads_of_groups(&self, weights: &Tensor) -> Tensor {
        weights.index_select(0, &self.list(self.groups.heads.clone(), 0))
    }

    fn ungroup(&self, logits: &Tensor) -> Tensor {
        logits.view([-1, 3]).index_select(0, &self.list(self.groups.places.clone(), 0))
    }

    /// A row of logits for each position, filled up with [`NO_TURN`].
    fn turn_logits(&self, hidden: &Tensor, rows: &Tensor, scalars: &Tensor) -> Tensor {
        if !self.has_lookups {
            return hidden.shallow_clone();
        }
        let batch = self.batch;
        let columns = self.size(batch.most_turns());
        let count = self.size(batch.positions()) * columns;
        let turn_places: Vec<i64> = self.turn_places().collect();
        // One more logit takes the padding.
        let mut start = vec![NO_TURN; count + 1];
        turn_places.iter().for_each(|&place| start[place as usize] = 0.0);
        // One product of every position with every row in use costs less than gathering a row for each turn.
        let mut used = Vec::new();
        let mut row_places = vec![-1; rows.size()[0] as usize];
        for &(_, row) in &batch.turn_rows {
            if row_places[row as usize] < 0 {
                row_places[row as usize] = used.len() as i64;
                used.push(i64::from(row));
            }
        }
        let products = hidden.matmul(&rows.index_select(0, &self.list(used, 0)).tr());
        let stride = products.size()[1];
        let picked =
            |&(turn, row): &(u32, u32)| turn_places[turn as usize] / columns as i64 * stride + row_places[row as usize];
        let parts = [
            (&products.view([-1]), batch.turn_rows.iter().map(picked).collect(), &batch.turn_rows),
            (scalars, batch.turn_scalars.iter().map(|term| term.1.into()).collect(), &batch.turn_scalars),
        ];
        let mut logits = tensor(&start, self.device);
        for (table, entries, terms) in parts {
            let targets = terms.iter().map(|term| turn_places[term.0 as usize]).collect();
            let terms = table.gather(0, &self.list::<i64>(entries, 0), false);
            logits = logits.scatter_add(0, &self.list(targets, count as i64), &terms);
        }
        logits.narrow(0, 0, count as i64).view([-1, columns as i64])
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::game::Game;
    use crate::testing::{RESIDUAL, noisy_model, setup};

    #[test]
    fn a_gpu_meets_few_shapes() {
        let (game, config) = setup(RESIDUAL);
        let mut batch = InputBatch::new(&game, &noisy_model(&game, &config)).unwrap();
        let mut shapes = BTreeSet::new();
        for _ in 0..256 {
            batch.push(&game, &game.start(), &[]);
            for device in [Device::Cuda(0), Device::Mps] {
                shapes.insert(Pass { device: Device::Cpu, ..Pass::new(&batch, device) }.planes().size());
            }
        }
        assert_eq!(shapes.len(), 9);
    }

    #[test]
    fn a_build_with_cuda_blames_the_driver() {
        assert!(why_no_cuda(true).contains("driver") && !why_no_cuda(true).contains("built without"));
        if let Err(error) = device("cuda", Architecture::Residual) {
            let has_library =
                std::fs::read_to_string("/proc/self/maps").is_ok_and(|maps| maps.contains("libtorch_cuda"));
            assert_eq!(error.to_string().contains("driver"), has_library, "{error}");
        }
    }
}
