//! A model's tensors as exported graphs use them.

use crate::Model;
use crate::config::Architecture;
use crate::game::MIRRORS;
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

/// A row for each state entry, which spares a graph the swapping of quarters.
fn mirror_images(rows: &[f32], width: usize) -> Vec<f32> {
    let quarters: Vec<&[f32]> = rows.chunks(width / MIRRORS).collect();
    let entry_quarters = (0..quarters.len()).flat_map(|entry| (0..MIRRORS).map(move |quarter| entry ^ quarter));
    entry_quarters.flat_map(|quarter| quarters[quarter]).copied().collect()
}

/// Tables that inputs index get a last row of zeros, for the padding -1. `phase_picker` is an identity matrix.
pub fn tables(model: &Model) -> Vec<Table> {
    let mut tables = Vec::new();
    for (index, ((name, mut sizes), weights)) in model.shape.tensors().into_iter().zip(model.tensors.iter()).enumerate()
    {
        let is_state = index == shape::TRUNK && model.shape.kind == Architecture::Sparse;
        let mut numbers = if is_state { mirror_images(weights, model.shape.width) } else { weights.to_vec() };
        sizes[0] *= if is_state { MIRRORS } else { 1 };
        sizes[0] += usize::from(is_state || index == shape::TURN_ROWS || index == shape::TURN_SCALARS);
        numbers.resize(sizes.iter().product(), 0.0);
        tables.push(Table { name: name.replace('.', "_"), sizes, numbers });
    }
    let phases = model.shape.phases;
    let numbers = (0..phases * phases).map(|index| f32::from(index / phases == index % phases)).collect();
    tables.push(Table { name: "phase_picker".to_owned(), sizes: vec![phases, phases], numbers });
    tables
}
