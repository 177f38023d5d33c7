//! The trained models that come with nutcracker, as the bytes of their files.

macro_rules! shipped {
    ($($name:literal),*) => { [$(($name, include_bytes!(concat!($name, ".safetensors")))),*] };
}

static SHIPPED: [(&str, &[u8]); 6] = shipped!("base", "generals", "fortress", "full", "dara", "connect-four");

/// The model for the preset of this name.
pub fn named(preset: &str) -> Option<&'static [u8]> {
    SHIPPED.iter().find(|shipped| shipped.0 == preset).map(|shipped| shipped.1)
}
