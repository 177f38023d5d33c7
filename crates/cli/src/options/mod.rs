//! The flags and value parsers that several commands share.

mod player;
mod rules;
mod values;

pub use player::{LimitFlags, SoloFlags, expect_limit_used};
pub use rules::RulesFlag;
pub use values::{minutes, one_of, output, seed, threads, whole};
