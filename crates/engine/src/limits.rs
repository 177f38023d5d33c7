//! Upper bounds on what a user or a file can ask for. The bounds of a configuration's keys are
//! declared with those keys.

// Options of commands and players.
pub const THREADS: usize = 1024;
pub const SIMULATIONS: u64 = 1_000_000_000;
/// One day.
pub const MILLISECONDS: u64 = 86_400_000;
pub const DEPTH: u32 = 100;
/// The best lines that an analysis reports.
pub const LINES: usize = 500;
pub const GAMES: u64 = 10_000_000;
pub const OPENINGS: u64 = 100_000;
pub const OPENING_TURNS: u32 = 200;
pub const LADDER_PLAYERS: usize = 200;
pub const HASH_MEGABYTES: usize = 65_536;
pub const SOLVER_MEGABYTES: u64 = 1 << 20;
/// The positions in a sample of a solved game.
pub const SOLVED_POSITIONS: u64 = 1_000_000;

// Sizes of files.
pub const LINE_BYTES: usize = 4 << 20;
pub const CONFIG_FILE_BYTES: u64 = 1 << 20;
pub const TEXT_FILE_BYTES: u64 = 1 << 30;
pub const MODEL_FILE_BYTES: u64 = 1 << 30;
pub const EXECUTABLE_BYTES: u64 = 1 << 30;
/// The content of a compressed file, such as a shard, once it is unpacked.
pub const STORED_BYTES: usize = 1 << 31;

// Sizes of networks.
pub const WEIGHTS: usize = 100_000_000;
/// The cells of the board, for a network that has a vector for each.
pub const CELLS: usize = 4096;
pub const FEATURE_GROUPS: usize = 64;
/// The values that a count or a fact can have.
pub const SCALE_VALUES: usize = 1024;

/// The number of threads that is used unless another is asked for.
pub fn cores() -> usize {
    std::thread::available_parallelism()
        .map_or(1, usize::from)
        .min(THREADS)
}

/// Refuses a file in a newer format than this program reads. `name` says what kind of file it is.
pub fn check_version(name: &str, found: u64, supported: u32) -> crate::Result<()> {
    crate::ensure!(
        found <= u64::from(supported),
        "this {name} has format version {found}, and this program reads up to {supported}; \
         upgrade nutcracker"
    );
    Ok(())
}
