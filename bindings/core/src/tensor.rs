use nutcracker_engine::network::padded::Input;

/// Numbers in row-major order, in the machine's own bytes.
pub struct Tensor {
    pub name: &'static str,
    /// As NumPy calls it.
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

    /// As a batch of one.
    pub fn batched(mut self) -> Tensor {
        self.shape.insert(0, 1);
        self
    }

    /// Adds one more to a batch.
    pub fn push(&mut self, other: &Tensor) {
        self.shape[0] += 1;
        self.bytes.extend(&other.bytes);
    }
}

impl From<Input> for Tensor {
    fn from(
        Input {
            name,
            is_float,
            sizes,
            numbers,
        }: Input,
    ) -> Tensor {
        match is_float {
            true => Tensor::of_floats(
                name,
                &sizes,
                numbers.into_iter().map(|number| number as f32),
            ),
            false => Tensor {
                name,
                kind: "int64",
                shape: sizes,
                bytes: bytemuck::cast_slice(&numbers).to_vec(),
            },
        }
    }
}
