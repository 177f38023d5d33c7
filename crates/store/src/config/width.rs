//! A user who sets `network.width` gets a network that stays at that width, unless they have also
//! chosen a `growth.width`.

use serde_json::Value;

use super::flat::Flat;
use super::settings::GrowthConfig;

const WIDTH: &str = "network.width";
const GROWTH_WIDTH: &str = "growth.width";

/// A source with all of these keys is taken for a file that `nutcracker config` printed. They are
/// the keys of `[network]` that every such file has.
const KEYS_OF_A_PRINTED_FILE: [&str; 6] = [
    "network.architecture",
    WIDTH,
    "network.head_width",
    "network.blocks",
    "network.channels",
    "network.features_off",
];

/// Follows the sources of a configuration, in the order in which they apply.
#[derive(Default)]
pub struct WidthRule {
    /// Whether an earlier source set `growth.width` on purpose. A printed file does not count,
    /// since it lists every key.
    growth_was_requested: bool,
}

impl WidthRule {
    /// The key and value of `growth.width` that a source implies, if any. `before` is the
    /// configuration so far, and `changes` is what the source sets.
    pub fn implied_growth(&mut self, before: &Flat, changes: &Flat) -> Option<(String, Value)> {
        if changes.contains_key(GROWTH_WIDTH) {
            let mut keys = KEYS_OF_A_PRINTED_FILE.iter();
            let is_printed_file = keys.all(|&key| changes.contains_key(key));
            self.growth_was_requested = !is_printed_file;
            return None;
        }
        if self.growth_was_requested || has_custom_growth(before) {
            return None;
        }
        let width = changes.get(WIDTH)?;
        Some((GROWTH_WIDTH.to_owned(), width.clone()))
    }
}

/// Whether the network grows to a width other than the default, which somebody must have chosen.
fn has_custom_growth(flat: &Flat) -> bool {
    let grows = flat[GROWTH_WIDTH].as_u64() > flat[WIDTH].as_u64();
    grows && flat[GROWTH_WIDTH] != GrowthConfig::DEFAULT.width
}
