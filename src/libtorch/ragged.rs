//! Lists of different lengths, one for each position of a batch, in one allocation.

pub struct Ragged<T> {
    /// The items of all lists. New ones belong to the list that the next `end_list` closes.
    pub items: Vec<T>,
    ends: Vec<usize>,
}

impl<T> Default for Ragged<T> {
    fn default() -> Ragged<T> {
        Ragged {
            items: Vec::new(),
            ends: Vec::new(),
        }
    }
}

impl<T> Ragged<T> {
    pub fn clear(&mut self) {
        self.items.clear();
        self.ends.clear();
    }

    #[inline(always)]
    pub fn end_list(&mut self) {
        self.ends.push(self.items.len());
    }

    pub fn list(&self, index: usize) -> &[T] {
        let start = if index == 0 { 0 } else { self.ends[index - 1] };
        &self.items[start..self.ends[index]]
    }

    pub fn lists(&self) -> impl Iterator<Item = &[T]> {
        (0..self.ends.len()).map(|index| self.list(index))
    }
}
