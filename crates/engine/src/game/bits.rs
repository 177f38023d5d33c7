//! Helpers for games that keep their positions in bitboards.

/// Folds a word into a hash.
#[inline(always)]
pub fn mix(hash: u64, word: u64) -> u64 {
    let mut mixed = (hash ^ word).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    mixed ^= mixed >> 31;
    mixed = mixed.wrapping_mul(0x94D0_49BB_1331_11EB);
    mixed ^ mixed >> 29
}

/// The indices of the set bits, lowest first.
#[derive(Clone, Copy)]
pub struct Bits(
    /// The bits that have not been returned yet.
    pub u64,
);

impl Iterator for Bits {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        if self.0 == 0 {
            return None;
        }
        let lowest = self.0.trailing_zeros() as usize;
        self.0 &= self.0 - 1;
        Some(lowest)
    }
}
