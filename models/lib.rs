//! The trained models that come with nutcracker, as the bytes of their files.

use nutcracker_engine::Games;
use nutcracker_games::{ConnectFour, Nutcrackers};

/// Makes two tables, so that a program which reads only the releases does not link the weights.
macro_rules! shipped {
    ($($name:literal: $releases:expr,)*) => {
        static FILES: &[(&str, &[u8])] = &[$(($name, include_bytes!(concat!($name, ".safetensors")))),*];

        /// For each preset, every model that was ever released for it, by the positions of its own
        /// training. The last is today's.
        pub const RELEASES: &[(&str, &[u64])] = &[$(($name, &$releases)),*];
    };
}

shipped! {
    "base": [32_291_848, 248_642_040],
    "generals": [5_620_707, 42_994_934],
    "fortress": [7_494_657, 48_892_030],
    "full": [3_709_854, 37_659_395],
    "dara": [5_909_362, 49_858_474],
    "connect-four": [5_678_148, 122_287_583],
}

/// The games that come with nutcracker, with these models as `builtin`.
pub fn games() -> Games<(Nutcrackers, ConnectFour)> {
    nutcracker_games::all().shipping(named)
}

/// The model for the preset of this name.
pub fn named(preset: &str) -> Option<&'static [u8]> {
    FILES
        .iter()
        .find(|file| file.0 == preset)
        .map(|file| file.1)
}
