//! A model's tensors as exported graphs use them.

use crate::Model;
use crate::config::Architecture;
use crate::network::shape;

pub struct Table {
    /// The tensor's name, with `_` for each `.`.
    pub name: String,
    pub sizes: Vec<usize>,
    pub numbers: Vec<f32>,
}

impl Table {
    pub fn bytes(&self) -> Vec<u8> {
        self.numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
    }
}

/// Tables that inputs index get a last row of zeros, for the padding -1. `phase_picker` is an identity matrix.
pub fn tables(model: &Model) -> Vec<Table> {
    let mut tables = Vec::new();
    for (index, ((name, mut sizes), weights)) in model.shape.tensors().into_iter().zip(model.tensors.iter()).enumerate()
    {
        let is_state = index == shape::TRUNK && model.shape.kind == Architecture::Sparse;
        sizes[0] += usize::from(is_state || index == shape::TURN_ROWS || index == shape::TURN_SCALARS);
        let mut numbers = weights.to_vec();
        numbers.resize(sizes.iter().product(), 0.0);
        tables.push(Table { name: name.replace('.', "_"), sizes, numbers });
    }
    let phases = model.shape.phases;
    let numbers = (0..phases * phases).map(|index| f32::from(index / phases == index % phases)).collect();
    tables.push(Table { name: "phase_picker".to_owned(), sizes: vec![phases, phases], numbers });
    tables
}
