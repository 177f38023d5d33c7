//! Streams of random numbers that are derived from a name and a few numbers.
//!
//! A stream can be made again at any time, so a run need not save the state of any generator, and
//! its results do not depend on which thread does what.

use rand::SeedableRng;
use xxhash_rust::xxh3::Xxh3;

/// The generator behind every stream.
pub type Random = rand_pcg::Pcg64Mcg;

/// The seed of the stream for `purpose`. The `numbers` tell it from others of that purpose: they
/// might be the run's seed, an iteration and a game.
pub fn seed(purpose: &str, numbers: &[u64]) -> u64 {
    let mut hasher = Xxh3::new();
    hasher.update(purpose.as_bytes());
    for number in numbers {
        hasher.update(&number.to_le_bytes());
    }
    hasher.digest()
}

/// A generator that starts from [`seed`].
pub fn stream(purpose: &str, numbers: &[u64]) -> Random {
    Random::seed_from_u64(seed(purpose, numbers))
}
