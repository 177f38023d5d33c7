//! Copies the tensors of one network into those of a larger one.

use super::sources::{self, Sources};
use crate::Result;
use crate::game::{DynGame, MIRRORS};
use crate::network::layers::{self, Parameter, Tensors};
use crate::network::shape::Shape;
use crate::network::{Model, Weights};

/// Writes `old_tensors`, which have the shape of `old`, into `tensors`, which have `shape`. On
/// entry, `tensors` hold what the weights into a new unit are to start as.
pub fn carry<'a>(
    game: &DynGame,
    old: &Model,
    old_tensors: impl Iterator<Item = &'a [f32]>,
    shape: &Shape,
    tensors: &mut Tensors<Weights>,
) -> Result<()> {
    let old_parameters = layers::parameters(&old.shape);
    let old_tensors: Vec<OldTensor> = old_parameters
        .iter()
        .zip(old_tensors)
        .map(|(parameter, weights)| OldTensor { parameter, weights })
        .collect();
    for (parameter, weights) in layers::parameters(shape).iter().zip(tensors.iter_mut()) {
        let old_tensor = old_tensors
            .iter()
            .find(|old| old.parameter.name == parameter.name);
        if old_tensor.is_none() && parameter.keeps_start {
            continue;
        }
        let mut axes = Vec::new();
        for &axis in &parameter.axes {
            axes.push(sources::of_axis(axis, game, old, shape)?);
        }
        let mirrors = parameter
            .is_state_table()
            .then(|| split_entries(&mut axes[0]));
        for (mut index, weight) in weights.iter_mut().enumerate() {
            if let Some(mirrors) = &mirrors {
                index = mirrored(index, mirrors[index / shape.width], shape.width);
            }
            if let Some(carried) = carried_weight(parameter, &axes, old_tensor, index) {
                *weight = carried;
            }
        }
    }
    Ok(())
}

struct OldTensor<'a> {
    parameter: &'a Parameter,
    weights: &'a [f32],
}

/// What the weight at a flat index of a new tensor becomes: the old weight that means the same, or
/// else zero. `None` if it leads into a new unit, and so keeps its start.
fn carried_weight(
    parameter: &Parameter,
    axes: &[Sources],
    old: Option<&OldTensor>,
    index: usize,
) -> Option<f32> {
    let old_sizes = &old.map_or(parameter, |old| old.parameter).sizes;
    let mut is_new = false;
    let mut old_index = 0;
    let mut old_stride = 1;
    let mut outer_index = index;
    for (axis, sources) in axes.iter().enumerate().rev() {
        match sources[outer_index % sources.len()] {
            Some(source) => old_index += source * old_stride,
            None if parameter.feeds == Some(axis) => return None,
            None => is_new = true,
        }
        outer_index /= sources.len();
        old_stride *= old_sizes[axis];
    }
    match old {
        Some(old) if !is_new => Some(old.weights[old_index]),
        _ => Some(0.0),
    }
}

/// Replaces each entry of the state's table by its row, and returns the entries' mirrors.
fn split_entries(sources: &mut Sources) -> Vec<usize> {
    let mut mirrors = vec![0; sources.len()];
    for (source, mirror) in sources.iter_mut().zip(&mut mirrors) {
        if let Some(entry) = source {
            *mirror = *entry % MIRRORS;
            *entry /= MIRRORS;
        }
    }
    mirrors
}

/// Where a weight of the state's table goes within its row, when a mirror swaps the row's quarters.
fn mirrored(index: usize, mirror: usize, width: usize) -> usize {
    let quarter = width / MIRRORS;
    ((index / quarter) ^ mirror) * quarter + index % quarter
}
