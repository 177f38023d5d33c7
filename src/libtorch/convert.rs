//! Copies numbers into LibTorch's tensors and back.

use ndarray::{Array2, AsArray, Dimension};
use nutcracker_engine::network::Weights;
use tch::kind::Element;
use tch::{Device, Kind, Tensor};

fn to_i64(sizes: &[usize]) -> Vec<i64> {
    sizes.iter().map(|&size| size as i64).collect()
}

/// A tensor on the CPU, from numbers in row-major order.
pub fn shaped_tensor(numbers: &[f32], sizes: &[usize]) -> Tensor {
    Tensor::from_data_size(bytemuck::cast_slice(numbers), &to_i64(sizes), Kind::Float)
}

/// A tensor with the shape of an array or a list.
pub fn tensor<'a, T: Element + 'a, D: Dimension>(
    array: impl AsArray<'a, T, D>,
    device: Device,
) -> Tensor {
    let array = array.into();
    let numbers = array.as_slice().expect("batches are contiguous");
    Tensor::from_slice(numbers)
        .view(&to_i64(array.shape())[..])
        .to(device)
}

/// A tensor's numbers in row-major order, aligned for our kernels.
pub fn to_weights(tensor: &Tensor) -> Weights {
    let mut weights = Weights::zeros(tensor.numel());
    copy_out(tensor, &mut weights);
    weights
}

pub fn to_vec(tensor: &Tensor) -> Vec<f32> {
    let mut numbers = vec![0.0; tensor.numel()];
    copy_out(tensor, &mut numbers);
    numbers
}

pub fn to_matrix(tensor: &Tensor) -> Array2<f32> {
    let (rows, columns) = tensor.size2().expect("the tensor has two axes");
    Array2::from_shape_vec((rows as usize, columns as usize), to_vec(tensor))
        .expect("the sizes are the tensor's")
}

fn copy_out(tensor: &Tensor, out: &mut [f32]) {
    let on_cpu = tensor.detach().to(Device::Cpu).contiguous();
    on_cpu.copy_data(out, tensor.numel());
}
