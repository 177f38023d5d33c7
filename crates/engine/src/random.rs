//! Random streams that follow from a seed and a place, so that no generator's state needs saving.

use rand::SeedableRng;
use xxhash_rust::xxh3::Xxh3;

pub type Random = rand_pcg::Pcg64Mcg;

pub fn seed(purpose: &str, place: &[u64]) -> u64 {
    let mut hasher = Xxh3::new();
    hasher.update(purpose.as_bytes());
    place
        .iter()
        .for_each(|number| hasher.update(&number.to_le_bytes()));
    hasher.digest()
}

pub fn stream(purpose: &str, place: &[u64]) -> Random {
    Random::seed_from_u64(seed(purpose, place))
}
