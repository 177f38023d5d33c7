//! The trained models that come with nutcracker, as the bytes of their files, and the games that
//! they play. An exported bot does not depend on this crate, and so carries no model but its own.

use nutcracker_engine::Games;
use nutcracker_games::{ConnectFour, Nutcrackers};

/// Pairs each name with the bytes of `NAME.safetensors`.
macro_rules! files {
    ($($name:literal),*) => {
        &[$(($name, include_bytes!(concat!($name, ".safetensors")))),*]
    };
}

/// The name of each preset that has a model, with the model's file.
pub static FILES: &[(&str, &[u8])] = files![
    "base",
    "generals",
    "fortress",
    "full",
    "dara",
    "connect-four"
];

/// The games that come with nutcracker, with these models as `builtin`.
pub fn games() -> Games<(Nutcrackers, ConnectFour)> {
    nutcracker_games::all().shipping(named)
}

/// The model for the preset of this name.
pub fn named(preset: &str) -> Option<&'static [u8]> {
    let (_, bytes) = FILES.iter().find(|(name, _)| *name == preset)?;
    Some(bytes)
}
