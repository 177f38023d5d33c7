//! Tells one build of a program from another, by a hash of its executable.

use std::fs::File;
use std::path::Path;
use std::sync::LazyLock;

use xxhash_rust::xxh3::Xxh3;

/// A hash of the running program. Games that another build played say nothing about this one, as
/// the search or the rules may have changed. A program that cannot read its own file gets a
/// random value, and so counts as a new build.
pub static BUILD_HASH: LazyLock<String> = LazyLock::new(|| {
    let hash = std::env::current_exe()
        .ok()
        .and_then(|program| hash_of_file(&program));
    format!("{:016x}", hash.unwrap_or_else(rand::random))
});

/// `None` unless the path is a plain file that can be read.
pub fn hash_of_file(path: &Path) -> Option<u64> {
    if !path.is_file() {
        return None;
    }
    let mut file = File::open(path).ok()?;
    let mut hasher = Xxh3::new();
    std::io::copy(&mut file, &mut hasher).ok()?;
    Some(hasher.digest())
}
