//! What tells one build of a program from another.

use std::fs::File;
use std::path::Path;
use std::sync::LazyLock;

use xxhash_rust::xxh3::Xxh3;

/// A hash of the running program. Games that another build played say nothing about this one, as
/// the search or the rules may have changed. A program that cannot read itself is taken for a new
/// one.
pub static ENGINE: LazyLock<String> = LazyLock::new(|| {
    let hash = std::env::current_exe()
        .ok()
        .and_then(|program| hash_of_file(&program));
    format!("{:016x}", hash.unwrap_or_else(rand::random))
});

pub fn hash_of_file(path: &Path) -> Option<u64> {
    let mut hasher = Xxh3::new();
    std::io::copy(
        &mut path.is_file().then(|| File::open(path))?.ok()?,
        &mut hasher,
    )
    .ok()?;
    Some(hasher.digest())
}
