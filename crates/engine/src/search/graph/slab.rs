//! Memory that several threads fill at once, each in a range that it has claimed.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Room is not touched before it is written, so the system lends only what is used.
pub struct Slab<T> {
    places: Vec<UnsafeCell<MaybeUninit<T>>>,
    claimed: AtomicUsize,
}

// SAFETY: a place is written only by the thread that has claimed it, and the callers of `get` read
// it only after that.
unsafe impl<T: Send + Sync> Sync for Slab<T> {}

impl<T> Slab<T> {
    pub fn new() -> Slab<T> {
        Slab {
            places: Vec::new(),
            claimed: AtomicUsize::new(0),
        }
    }

    pub fn len(&self) -> usize {
        self.claimed.load(Ordering::Relaxed)
    }

    pub fn truncate(&mut self, length: usize) {
        *self.claimed.get_mut() = self.len().min(length);
    }

    /// Makes room for so many more.
    pub fn reserve(&mut self, more: usize) {
        self.places
            .reserve((self.len() + more).saturating_sub(self.places.len()));
        // SAFETY: the length is the capacity, and a `MaybeUninit` needs no value.
        unsafe { self.places.set_len(self.places.capacity()) }
    }

    /// Places for the caller alone, if there is room.
    #[inline(always)]
    pub fn claim(&self, count: usize) -> Option<Range<usize>> {
        let end = |start: usize| Some(start + count).filter(|&end| end <= self.places.len());
        let start = self
            .claimed
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, end)
            .ok()?;
        Some(start..start + count)
    }

    /// # Safety
    /// The caller has claimed the place, and nobody else knows of it yet.
    #[inline(always)]
    pub unsafe fn write(&self, place: usize, item: T) {
        // SAFETY: so no other reference to it exists.
        unsafe { (*self.places[place].get()).write(item) };
    }

    /// Writes items from the first of the places on, and gives their number.
    ///
    /// # Safety
    /// As for [`Slab::write`], for each place.
    #[inline(always)]
    pub unsafe fn fill(&self, places: Range<usize>, items: impl Iterator<Item = T>) -> usize {
        // SAFETY: so no other reference to any of them exists.
        self.places[places]
            .iter()
            .zip(items)
            .map(|(place, item)| unsafe { place.get().write(MaybeUninit::new(item)) })
            .fold(0, |count, ()| count + 1)
    }

    /// # Safety
    /// The places have been written, and this thread has seen that.
    #[inline(always)]
    pub unsafe fn get(&self, range: Range<usize>) -> &[T] {
        let places = &self.places[range];
        // SAFETY: both wrappers have the layout of a `T`, and a place is written again only after
        // `truncate`.
        unsafe { std::slice::from_raw_parts(places.as_ptr().cast(), places.len()) }
    }

    /// Moves items towards the start.
    pub fn move_down(&mut self, from: Range<usize>, to: usize) {
        (to..)
            .zip(from)
            .for_each(|(to, from)| self.places.swap(to, from));
    }
}
