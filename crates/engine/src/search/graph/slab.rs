//! Memory that several threads fill at once, each in a range that it has claimed.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

/// A slot is not touched before it is written, so spare capacity costs no physical memory.
pub struct Slab<T> {
    slots: Vec<UnsafeCell<MaybeUninit<T>>>,
    claimed: AtomicUsize,
}

// SAFETY: a slot is written only by the thread that has claimed it, and the callers of `get` read
// it only after that.
unsafe impl<T: Send + Sync> Sync for Slab<T> {}

impl<T> Slab<T> {
    pub fn new() -> Slab<T> {
        Slab {
            slots: Vec::new(),
            claimed: AtomicUsize::new(0),
        }
    }

    pub fn len(&self) -> usize {
        self.claimed.load(Ordering::Relaxed)
    }

    pub fn truncate(&mut self, length: usize) {
        *self.claimed.get_mut() = self.len().min(length);
    }

    /// Makes sure that `more` slots can be claimed.
    pub fn reserve(&mut self, more: usize) {
        self.slots
            .reserve((self.len() + more).saturating_sub(self.slots.len()));
        // SAFETY: the length is the capacity, and a `MaybeUninit` needs no value.
        unsafe { self.slots.set_len(self.slots.capacity()) }
    }

    /// Reserves `count` slots for the caller alone, if the capacity allows it.
    #[inline(always)]
    pub fn claim(&self, count: usize) -> Option<Range<usize>> {
        let end = |start: usize| Some(start + count).filter(|&end| end <= self.slots.len());
        let start = self
            .claimed
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, end)
            .ok()?;
        Some(start..start + count)
    }

    /// # Safety
    /// The caller has claimed the slot, and nobody else knows of it yet.
    #[inline(always)]
    pub unsafe fn write(&self, slot: usize, item: T) {
        // SAFETY: the caller guarantees that no other reference to the slot exists.
        unsafe { (*self.slots[slot].get()).write(item) };
    }

    /// Writes items from the first of the slots on, and gives their number.
    ///
    /// # Safety
    /// As for [`Slab::write`], for each slot.
    #[inline(always)]
    pub unsafe fn fill(&self, slots: Range<usize>, items: impl Iterator<Item = T>) -> usize {
        let mut count = 0;
        for (slot, item) in self.slots[slots].iter().zip(items) {
            // SAFETY: the caller guarantees that no other reference to the slot exists.
            unsafe { slot.get().write(MaybeUninit::new(item)) };
            count += 1;
        }
        count
    }

    /// # Safety
    /// The slots have been written, and this thread has seen that.
    #[inline(always)]
    pub unsafe fn get(&self, range: Range<usize>) -> &[T] {
        let slots = &self.slots[range];
        // SAFETY: both wrappers have the layout of a `T`, and a slot is written again only after
        // `truncate`.
        unsafe { std::slice::from_raw_parts(slots.as_ptr().cast(), slots.len()) }
    }

    /// Moves items towards the start.
    pub fn move_down(&mut self, from: Range<usize>, to: usize) {
        for (to, from) in (to..).zip(from) {
            self.slots.swap(to, from);
        }
    }
}
