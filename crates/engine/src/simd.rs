//! Picks the SIMD instruction set at run time.
//!
//! The program is compiled for the baseline processor. Code gets a better instruction set only if
//! it is inlined into [`Level::run`] or [`Level::kernel`], which are compiled once for each set.
//! That is why the hot paths are marked `#[inline(always)]`.

use std::sync::LazyLock;

use pulp::{Arch, Simd, WithSimd};

/// An instruction set that this machine has.
#[derive(Clone, Copy, Debug)]
pub struct Level {
    arch: Arch,
    pub name: &'static str,
}

impl Level {
    /// Every level that this machine has, the best last.
    pub fn available() -> Vec<Level> {
        let mut levels = vec![Level {
            arch: Arch::Scalar,
            name: "portable",
        }];
        #[cfg(target_arch = "x86_64")]
        {
            if let Some(simd) = pulp::x86::V3::try_new() {
                levels.push(Level {
                    arch: Arch::V3(simd),
                    name: "avx2",
                });
            }
            if let Some(simd) = pulp::x86::V4::try_new() {
                levels.push(Level {
                    arch: Arch::V4(simd),
                    name: "avx512",
                });
            }
        }
        #[cfg(not(target_arch = "x86_64"))]
        if !matches!(Arch::new(), Arch::Scalar) {
            levels.push(Level {
                arch: Arch::new(),
                name: if cfg!(target_arch = "aarch64") {
                    "neon"
                } else {
                    "simd128"
                },
            });
        }
        levels
    }

    /// The best level, or the one that `NUTCRACKER_SIMD` names if the machine has it.
    pub fn chosen() -> Level {
        static CHOSEN: LazyLock<Level> = LazyLock::new(|| {
            let levels = Level::available();
            let wanted = std::env::var("NUTCRACKER_SIMD").unwrap_or_default();
            let best = levels[levels.len() - 1];
            let named = levels.into_iter().find(|level| level.name == wanted);
            named.unwrap_or(best)
        });
        *CHOSEN
    }

    /// The same level, with vectors of at most 256 bits.
    #[inline(always)]
    pub fn narrow(self) -> Level {
        match self.arch {
            #[cfg(target_arch = "x86_64")]
            Arch::V4(simd) => Level {
                arch: Arch::V3(*simd),
                ..self
            },
            _ => self,
        }
    }

    /// This level, or a narrower one if its vectors do not divide half of so many cache lines.
    #[inline(always)]
    pub fn for_halves_of(self, blocks: usize) -> Level {
        if blocks.is_multiple_of(2) {
            self
        } else {
            self.narrow()
        }
    }

    /// Runs a kernel that is written for any vector width.
    #[inline(always)]
    pub fn kernel<K: WithSimd>(self, kernel: K) -> K::Output {
        self.arch.dispatch(kernel)
    }

    /// Runs scalar code with this level's instructions, such as `popcnt`, and lets the compiler
    /// vectorise it.
    #[inline(always)]
    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        struct Plain<F>(F);
        impl<T, F: FnOnce() -> T> WithSimd for Plain<F> {
            type Output = T;
            #[inline(always)]
            fn with_simd<S: Simd>(self, _: S) -> T {
                (self.0)()
            }
        }
        self.kernel(Plain(work))
    }
}

/// The larger number of each lane. WebAssembly's usual instruction for this takes about eight of
/// the processor's, because of how it treats NaN and -0.
#[inline(always)]
pub fn max<S: Simd>(simd: S, left: S::f32s, right: S::f32s) -> S::f32s {
    #[cfg(target_arch = "wasm32")]
    if let Some(pulp::wasm::Simd128 { simd128 }) = (&simd as &dyn std::any::Any).downcast_ref() {
        return bytemuck::cast(simd128.f32x4_pmax(bytemuck::cast(right), bytemuck::cast(left)));
    }
    simd.max_f32s(left, right)
}
