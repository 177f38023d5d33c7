//! The numbers of one tensor, in memory.

use std::sync::{Arc, OnceLock};

use super::kernels::{Block, LANES};
use super::packed::PackedRows;

/// A list of `f32`, aligned for the kernels.
#[derive(Clone, Debug)]
pub struct Weights {
    blocks: Vec<Block>,
    length: usize,
    /// A copy in 16 bits. The first search that needs it makes it, and any change drops it.
    packed: OnceLock<Option<Arc<PackedRows>>>,
}

impl Weights {
    pub fn zeros(length: usize) -> Weights {
        Weights {
            blocks: vec![Block::ZERO; length.div_ceil(LANES)],
            length,
            packed: OnceLock::new(),
        }
    }

    #[inline(always)]
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    pub fn blocks_mut(&mut self) -> &mut [Block] {
        self.packed.take();
        &mut self.blocks
    }

    /// The table as 16-bit integers, unless `pack` declines to make those.
    pub(super) fn packed(
        &self,
        pack: impl FnOnce(&[f32]) -> Option<PackedRows>,
    ) -> Option<Arc<PackedRows>> {
        self.packed.get_or_init(|| pack(self).map(Arc::new)).clone()
    }
}

impl From<&[f32]> for Weights {
    fn from(numbers: &[f32]) -> Weights {
        let mut weights = Weights::zeros(numbers.len());
        weights.copy_from_slice(numbers);
        weights
    }
}

impl std::ops::Deref for Weights {
    type Target = [f32];

    #[inline(always)]
    fn deref(&self) -> &[f32] {
        &bytemuck::cast_slice(&self.blocks)[..self.length]
    }
}

impl std::ops::DerefMut for Weights {
    fn deref_mut(&mut self) -> &mut [f32] {
        let length = self.length;
        &mut bytemuck::cast_slice_mut(self.blocks_mut())[..length]
    }
}
