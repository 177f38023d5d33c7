//! The constants of the search, each on one line: its name, its default in play, its range and its
//! meaning.

use std::ops::RangeInclusive;

use crate::{Result, ensure, text};

/// One line of the table.
#[derive(Debug)]
pub struct Constant {
    pub name: &'static str,
    range: RangeInclusive<f32>,
    meaning: &'static str,
    field: fn(&mut Tuning) -> &mut f32,
}

impl Constant {
    pub fn named(name: &str) -> Option<&'static Constant> {
        CONSTANTS.iter().find(|constant| constant.name == name)
    }

    pub fn get(&self, mut tuning: Tuning) -> f32 {
        *(self.field)(&mut tuning)
    }

    pub fn set(&self, tuning: &mut Tuning, written: &str) -> Result<()> {
        let Constant { range, meaning, .. } = self;
        let value = text::number(written)? as f32;
        ensure!(
            range.contains(&value),
            "{} is not from {} to {}. {meaning}",
            text::quoted(written),
            range.start(),
            range.end()
        );
        *(self.field)(tuning) = value;
        Ok(())
    }
}

macro_rules! constants {
    ($($name:ident = $default:literal, $range:expr, $meaning:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub struct Tuning { $(#[doc = $meaning] pub $name: f32,)* }

        impl Tuning {
            /// Self-play takes some from its configuration instead.
            pub const PLAY: Tuning = Tuning { $($name: $default,)* };
        }

        pub const CONSTANTS: &[Constant] =
            &[$(Constant { name: stringify!($name), range: $range, meaning: $meaning, field: |all| &mut all.$name },)*];
    };
}

constants! {
    exploration = 1.0, 0.0..=100.0, "PUCT: the weight of exploration, c_puct.";
    damping = 0.2, 0.0..=1.0, "The share of exploration that is given up in a decided position.";
    first_play_reduction = 0.15, 0.0..=2.0, "FPU: how far below its parent an untried turn is valued.";
    policy_temperature = 1.5, 0.01..=100.0, "Above 1, the priors are flatter than the network's policy.";
    repeat_share = 0.09, 0.0..=1.0, "The further simulations in a row that an edge earns for each of its visits.";
    virtual_loss = 0.3, 0.0..=2.0, "With threads: how much worse than its value a simulation under way counts.";
    trusted_share = 0.05, 0.0..=0.99, "A turn is picked by its value if it has over this share of the most visits.";
    caution = 1.25, 0.0..=100.0, "What that value is then lowered by, over the root of the turn's visits.";
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_has_each_line_of_the_table() {
        for constant @ Constant {
            name,
            range,
            meaning,
            ..
        } in CONSTANTS
        {
            let row = format!(
                "| `{name}` | {} | {} to {} | {meaning} |",
                constant.get(Tuning::PLAY),
                range.start(),
                range.end()
            );
            assert!(
                include_str!("../../../../docs/commands.md").contains(&row),
                "{row}"
            );
        }
    }
}
