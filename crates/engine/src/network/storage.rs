//! The precisions in which a file holds weights. In memory, weights are always `f32`.

use half::f16;
use safetensors::{Dtype, SafeTensors};

use super::layers::Parameter;
use super::weights::Weights;
use crate::{Error, Result};

/// Added to a signed number of six bits, this makes it unsigned.
const INT6_OFFSET: u8 = 32;

/// The type in which a model file holds its weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// 32-bit floats, which are exact.
    F32,
    /// 16-bit floats.
    F16,
    /// 8-bit integers with one scale for each row, for the large tensors. The others are `F16`.
    Int8,
    /// The same with 6-bit integers.
    Int6,
}

/// A tensor as a file holds it.
pub struct Stored {
    pub name: String,
    pub dtype: Dtype,
    pub sizes: Vec<usize>,
    pub bytes: Vec<u8>,
}

impl Stored {
    pub fn floats(name: String, sizes: &[usize], numbers: &[f32]) -> Stored {
        Stored {
            name,
            dtype: Dtype::F32,
            sizes: sizes.to_vec(),
            bytes: numbers
                .iter()
                .flat_map(|number| number.to_le_bytes())
                .collect(),
        }
    }
}

impl Precision {
    pub const ALL: [Precision; 4] = [
        Precision::F32,
        Precision::F16,
        Precision::Int8,
        Precision::Int6,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Precision::F32 => "f32",
            Precision::F16 => "f16",
            Precision::Int8 => "int8",
            Precision::Int6 => "int6",
        }
    }

    pub fn named(name: &str) -> Option<Precision> {
        Precision::ALL
            .into_iter()
            .find(|precision| precision.name() == name)
    }

    /// The type of a tensor with these sizes. Only matrices and convolutions are worth quantising.
    fn dtype(self, sizes: &[usize]) -> Dtype {
        match self {
            Precision::F32 => Dtype::F32,
            Precision::Int8 | Precision::Int6 if matches!(sizes.len(), 2 | 4) => Dtype::I8,
            _ => Dtype::F16,
        }
    }

    /// Whether a model file holds a tensor with these sizes as a flat list of 6-bit numbers.
    pub(super) fn packs(self, sizes: &[usize]) -> bool {
        self == Precision::Int6 && self.dtype(sizes) == Dtype::I8
    }

    /// Rounds a tensor to this precision. If it becomes integers, each takes one byte, and a second
    /// tensor has the scale of each row.
    pub fn round(self, name: &str, sizes: &[usize], weights: &[f32]) -> (Stored, Option<Stored>) {
        let dtype = self.dtype(sizes);
        let tensor = |bytes: Vec<u8>| Stored {
            name: name.to_owned(),
            dtype,
            sizes: sizes.to_vec(),
            bytes,
        };
        match dtype {
            Dtype::F32 => (Stored::floats(name.to_owned(), sizes, weights), None),
            Dtype::F16 => (tensor(half_floats(weights)), None),
            _ => {
                let largest_integer = if self == Precision::Int6 { 31.0 } else { 127.0 };
                let (integers, scales) = quantise(weights, sizes[0], largest_integer);
                let scales = Stored::floats(scale_name(name), &sizes[..1], &scales);
                (tensor(integers), Some(scales))
            }
        }
    }

    /// What a model file holds for one of the network's tensors.
    pub(super) fn store(self, parameter: &Parameter, weights: &[f32]) -> Vec<Stored> {
        let (mut tensor, scales) = self.round(&parameter.name, &parameter.sizes, weights);
        if self.packs(&parameter.sizes) {
            tensor.bytes = pack(&tensor.bytes);
            tensor.dtype = Dtype::U8;
            tensor.sizes = vec![tensor.bytes.len()];
        }
        scales.into_iter().chain([tensor]).collect()
    }

    /// Reads what [`Precision::store`] wrote.
    pub(super) fn restore(self, parameter: &Parameter, file: &SafeTensors) -> Result<Weights> {
        let Parameter { name, sizes, .. } = parameter;
        let dtype = self.dtype(sizes);
        let count = parameter.weight_count();
        let mut weights = if self.packs(sizes) {
            let packed = tensor_bytes(file, name, &[packed_length(count)], Dtype::U8)?;
            to_floats(dtype, &unpack(packed, count))
        } else {
            to_floats(dtype, tensor_bytes(file, name, sizes, dtype)?)
        };
        if dtype == Dtype::I8 {
            let scales = tensor_bytes(file, &scale_name(name), &sizes[..1], Dtype::F32)?;
            let scales = to_floats(Dtype::F32, scales);
            let row_length = sizes[1..].iter().product();
            for (row, scale) in weights.chunks_mut(row_length).zip(scales.iter()) {
                for weight in row {
                    *weight *= scale;
                }
            }
        }
        Ok(weights)
    }
}

fn scale_name(name: &str) -> String {
    format!("{name}.scale")
}

fn tensor_bytes<'a>(
    file: &SafeTensors<'a>,
    name: &str,
    sizes: &[usize],
    dtype: Dtype,
) -> Result<&'a [u8]> {
    match file.tensor(name) {
        Ok(view) if view.shape() == sizes && view.dtype() == dtype => Ok(view.data()),
        _ => Err(Error::damaged(format!(
            "it has no {dtype} tensor `{name}` of shape {sizes:?}"
        ))),
    }
}

/// A weight that is too large becomes the largest finite number.
fn half_floats(weights: &[f32]) -> Vec<u8> {
    let largest = f16::MAX.to_f32();
    weights
        .iter()
        .flat_map(|weight| f16::from_f32(weight.clamp(-largest, largest)).to_le_bytes())
        .collect()
}

/// Signed bytes, and for each row the weight that 1 stands for.
fn quantise(weights: &[f32], rows: usize, largest_integer: f32) -> (Vec<u8>, Vec<f32>) {
    let mut integers = Vec::with_capacity(weights.len());
    let mut scales = Vec::with_capacity(rows);
    for row in weights.chunks(weights.len() / rows) {
        let largest_weight = row.iter().map(|weight| weight.abs()).fold(0.0, f32::max);
        let scale = largest_weight / largest_integer;
        integers.extend(
            row.iter()
                .map(|weight| (weight / scale).round() as i8 as u8),
        );
        scales.push(scale);
    }
    (integers, scales)
}

fn to_floats(dtype: Dtype, bytes: &[u8]) -> Weights {
    let mut weights = Weights::zeros(bytes.len() * 8 / dtype.bitsize());
    match dtype {
        Dtype::F32 => {
            for (weight, &bytes) in weights.iter_mut().zip(bytes.as_chunks().0) {
                *weight = f32::from_le_bytes(bytes);
            }
        }
        Dtype::F16 => {
            for (weight, &bytes) in weights.iter_mut().zip(bytes.as_chunks().0) {
                *weight = f16::from_le_bytes(bytes).into();
            }
        }
        _ => {
            for (weight, &byte) in weights.iter_mut().zip(bytes) {
                *weight = (byte as i8).into();
            }
        }
    }
    weights
}

fn packed_length(count: usize) -> usize {
    count.div_ceil(2) + count.div_ceil(4)
}

/// Packs four numbers of six bits into three bytes. First come the upper four bits of all numbers,
/// two to a byte, and then their lower two bits, four to a byte. They are kept apart because only
/// the upper bits compress.
fn pack(integers: &[u8]) -> Vec<u8> {
    let mut bytes = vec![0; packed_length(integers.len())];
    let (upper, lower) = bytes.split_at_mut(integers.len().div_ceil(2));
    for (index, integer) in integers.iter().enumerate() {
        let code = integer.wrapping_add(INT6_OFFSET);
        upper[index / 2] |= ((code >> 2) & 0b1111) << (index % 2 * 4);
        lower[index / 4] |= (code & 0b11) << (index % 4 * 2);
    }
    bytes
}

/// Undoes [`pack`].
fn unpack(bytes: &[u8], count: usize) -> Vec<u8> {
    let (upper, lower) = bytes.split_at(count.div_ceil(2));
    let mut integers = Vec::with_capacity(count);
    for index in 0..count {
        let high = (upper[index / 2] >> (index % 2 * 4)) & 0b1111;
        let low = (lower[index / 4] >> (index % 4 * 2)) & 0b11;
        integers.push(((high << 2) | low).wrapping_sub(INT6_OFFSET));
    }
    integers
}
