//! An array that a binding can pass to NumPy.

use nutcracker_engine::network::padded::Input;

/// Numbers in row-major order, in native byte order.
pub struct Tensor {
    pub name: &'static str,
    /// NumPy's name for the element type.
    pub kind: &'static str,
    pub shape: Vec<usize>,
    pub bytes: Vec<u8>,
}

impl Tensor {
    pub fn of_floats(
        name: &'static str,
        shape: &[usize],
        numbers: impl IntoIterator<Item = f32>,
    ) -> Tensor {
        let bytes = Vec::from_iter(numbers.into_iter().map(f32::to_ne_bytes)).into_flattened();
        Tensor {
            name,
            kind: "float32",
            shape: shape.to_vec(),
            bytes,
        }
    }

    /// Adds a batch axis of length one.
    pub fn batched(mut self) -> Tensor {
        self.shape.insert(0, 1);
        self
    }

    /// Appends a tensor to a batch.
    pub fn push(&mut self, other: &Tensor) {
        self.shape[0] += 1;
        self.bytes.extend(&other.bytes);
    }
}

impl From<Input> for Tensor {
    fn from(input: Input) -> Tensor {
        if input.is_float {
            let numbers = input.numbers.iter().map(|&number| number as f32);
            return Tensor::of_floats(input.name, &input.sizes, numbers);
        }
        Tensor {
            name: input.name,
            kind: "int64",
            shape: input.sizes,
            bytes: bytemuck::cast_slice(&input.numbers).to_vec(),
        }
    }
}
