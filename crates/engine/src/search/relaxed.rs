//! Numbers that threads read and write without a lock. Each access is atomic, and costs no more
//! than a plain one.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, Ordering};

#[derive(Debug)]
pub struct Relaxed<T>(AtomicU32, PhantomData<T>);

impl<T: bytemuck::Pod> Relaxed<T> {
    #[inline(always)]
    pub fn new(value: T) -> Relaxed<T> {
        Relaxed(AtomicU32::new(bytemuck::cast(value)), PhantomData)
    }

    #[inline(always)]
    pub fn get(&self) -> T {
        bytemuck::cast(self.0.load(Ordering::Relaxed))
    }

    #[inline(always)]
    pub fn set(&self, value: T) {
        self.0.store(bytemuck::cast(value), Ordering::Relaxed);
    }
}

impl Relaxed<u32> {
    /// With `SHARED`, no other thread's addition is lost, which costs more.
    #[inline(always)]
    pub fn add<const SHARED: bool>(&self, more: u32) {
        if SHARED {
            self.0.fetch_add(more, Ordering::Relaxed);
        } else {
            self.set(self.get() + more);
        }
    }

    #[inline(always)]
    pub fn raise_to<const SHARED: bool>(&self, least: u32) {
        if SHARED {
            self.0.fetch_max(least, Ordering::Relaxed);
        } else {
            self.set(self.get().max(least));
        }
    }
}
