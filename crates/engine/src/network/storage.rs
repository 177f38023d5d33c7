//! How weights are stored. They are always computed with as `f32`.

use half::f16;
use safetensors::Dtype;

use super::weights::Weights;

/// The type in which a model file holds its weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    F32,
    F16,
    /// With one scale for each row of the large tensors.
    Int8,
    /// The same with a quarter of the steps.
    Int6,
}

/// A tensor as a file holds it.
pub struct Stored {
    pub name: String,
    pub dtype: Dtype,
    pub sizes: Vec<usize>,
    pub bytes: Vec<u8>,
}

fn f32_bytes(numbers: &[f32]) -> Vec<u8> {
    numbers
        .iter()
        .flat_map(|number| number.to_le_bytes())
        .collect()
}

impl Precision {
    pub const ALL: [Precision; 4] = [
        Precision::F32,
        Precision::F16,
        Precision::Int8,
        Precision::Int6,
    ];

    pub fn name(self) -> &'static str {
        ["f32", "f16", "int8", "int6"][self as usize]
    }

    /// The type of a tensor with these sizes. Only tables of rows are worth quantising.
    pub(super) fn dtype(self, sizes: &[usize]) -> Dtype {
        match self {
            Precision::F32 => Dtype::F32,
            Precision::Int8 | Precision::Int6 if sizes.len() == 2 || sizes.len() == 4 => Dtype::I8,
            _ => Dtype::F16,
        }
    }

    /// The tensor, and for whole numbers the scale of each row.
    pub fn store(self, name: &str, sizes: &[usize], weights: &[f32]) -> (Stored, Option<Stored>) {
        let dtype = self.dtype(sizes);
        let mut stored_scales = None;
        let bytes = match dtype {
            Dtype::F32 => f32_bytes(weights),
            Dtype::F16 => weights
                .iter()
                .flat_map(|&weight| f16::from_f32(weight.clamp(-65_504.0, 65_504.0)).to_le_bytes())
                .collect(),
            _ => {
                let rows = || weights.chunks(weights.len() / sizes[0]);
                let steps = if self == Precision::Int6 { 31.0 } else { 127.0 };
                let scale = |row: &[f32]| {
                    row.iter()
                        .fold(0.0f32, |most, weight| most.max(weight.abs()))
                        / steps
                };
                let scales: Vec<f32> = rows().map(scale).collect();
                stored_scales = Some(Stored {
                    name: scale_name(name),
                    dtype: Dtype::F32,
                    sizes: vec![sizes[0]],
                    bytes: f32_bytes(&scales),
                });
                let steps = rows()
                    .zip(&scales)
                    .flat_map(|(row, scale)| row.iter().map(move |weight| weight / scale));
                steps.map(|step| step.round() as i8 as u8).collect()
            }
        };
        (
            Stored {
                name: name.to_owned(),
                dtype,
                sizes: sizes.to_vec(),
                bytes,
            },
            stored_scales,
        )
    }
}

impl Stored {
    /// Four numbers of six bits in three bytes. The upper four bits of all come first, as only
    /// those can be compressed.
    pub(super) fn packed(self) -> Stored {
        let codes = Vec::from_iter(self.bytes.iter().map(|&step| step.wrapping_add(32)));
        let join = |codes: &[u8], shift: u8, bits: u8| {
            codes.iter().rev().fold(0, |byte, code| {
                byte << bits | code >> shift & ((1 << bits) - 1)
            })
        };
        let upper = codes.chunks(2).map(|pair| join(pair, 2, 4));
        let bytes = Vec::from_iter(upper.chain(codes.chunks(4).map(|four| join(four, 0, 2))));
        Stored {
            dtype: Dtype::U8,
            sizes: vec![bytes.len()],
            bytes,
            ..self
        }
    }
}

pub(super) fn packed_bytes(numbers: usize) -> usize {
    numbers.div_ceil(2) + numbers.div_ceil(4)
}

/// So many numbers of [`Stored::packed`], in a byte each.
pub(super) fn unpack(bytes: &[u8], numbers: usize) -> Vec<u8> {
    let (upper, lower) = bytes.split_at(numbers.div_ceil(2));
    let code = |index: usize| {
        (upper[index / 2] >> (index % 2 * 4) & 15) << 2 | lower[index / 4] >> (index % 4 * 2) & 3
    };
    (0..numbers)
        .map(|index| code(index).wrapping_sub(32))
        .collect()
}

pub(super) fn scale_name(name: &str) -> String {
    format!("{name}.scale")
}

pub(super) fn restore(dtype: Dtype, bytes: &[u8]) -> Weights {
    let mut weights = Weights::zeros(bytes.len() * 8 / dtype.bitsize());
    let numbers = weights.iter_mut();
    match dtype {
        Dtype::F32 => numbers
            .zip(bytes.as_chunks().0)
            .for_each(|(weight, &bytes)| *weight = f32::from_le_bytes(bytes)),
        Dtype::F16 => numbers
            .zip(bytes.as_chunks().0)
            .for_each(|(weight, &bytes)| *weight = f16::from_le_bytes(bytes).into()),
        _ => numbers
            .zip(bytes)
            .for_each(|(weight, &step)| *weight = (step as i8).into()),
    }
    weights
}
