//! The constants of the search, which a player's suffixes and UGI options can change by name.

use serde_json::json;

use crate::settings::Allowed::Real;
use crate::settings::{self, SHARE};
use crate::{Error, Model, Result, settings_table, text};

settings_table! {
    /// The constants of the search.
    #[derive(Copy)]
    pub struct Tuning in "tuning" {
        /// PUCT: the weight of exploration, c_puct.
        exploration: f32 = 1.0, Real(0.0, 100.0);
        /// The share of exploration that is given up in a decided position.
        damping: f32 = 0.2, SHARE;
        /// FPU: how far below its parent an untried turn is valued.
        first_play_reduction: f32 = 0.15, Real(0.0, 2.0);
        /// Above 1, the priors are flatter than the network's policy.
        policy_temperature: f32 = 1.5, Real(1e-6, 100.0);
        /// Each turn at the root has a prior of at least this, divided by the number of turns.
        prior_floor: f32 = 0.3, SHARE;
        /// A selected edge gets this share of its visits as further simulations in a row.
        repeat_share: f32 = 0.09, SHARE;
        /// With threads: how much a simulation that is under way lowers its edge's value.
        virtual_loss: f32 = 0.3, Real(0.0, 2.0);
        /// A turn can be picked by its value if it has over this share of the most visits.
        trusted_share: f32 = 0.05, Real(0.0, 0.99);
        /// That value is first lowered by this, divided by the square root of its visits.
        caution: f32 = 1.25, Real(0.0, 100.0);
        /// Of turns within this of the best value, the largest margin is played; 0 is off.
        margin_tolerance: f32 = 0.004, Real(0.0, 2.0);
    }
}

impl Tuning {
    /// The constants for playing and analysing. Self-play takes some from its configuration.
    pub const PLAY: Tuning = Tuning::DEFAULT;

    /// Those for a network with cell vectors. It learns a game from the bare board, and its search
    /// gains from flatter priors and less exploration.
    const CELLS: Tuning = Tuning {
        exploration: 0.6,
        first_play_reduction: 0.2,
        policy_temperature: 2.0,
        ..Tuning::PLAY
    };

    /// The constants that a model plays with.
    pub fn for_model(model: &Model) -> Tuning {
        match model.shape.cell_shape {
            Some(_) => Tuning::CELLS,
            None => Tuning::PLAY,
        }
    }

    /// The value of a constant. Panics unless `name` is one of [`Tuning::NAMES`].
    pub fn get(&self, name: &str) -> f32 {
        json!(self)[name].as_f64().expect("it is a constant") as f32
    }

    /// Sets a constant. Panics unless `name` is one of [`Tuning::NAMES`].
    pub fn set(&mut self, name: &str, value: f32) {
        let mut constants = json!(self);
        constants[name] = json!(value);
        *self = serde_json::from_value(constants).expect("every constant is a number");
    }

    /// Reads a value for a constant, as a user wrote it. Panics unless `name` is one of
    /// [`Tuning::NAMES`].
    pub fn parse(name: &str, written: &str) -> Result<f32> {
        let setting = Tuning::setting(name);
        let Real(least, most) = setting.allowed else {
            unreachable!("every constant is a real number");
        };
        let value = text::number(written)?;
        // Only a number that is out of range is answered with the constant's meaning.
        settings::check_range(value, written, least, most)
            .map_err(|error| Error::input(format!("{error}. {}", setting.meaning)))?;
        Ok(value as f32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_has_each_line_of_the_table() {
        let manual = include_str!("../../../../docs/commands.md");
        for name in Tuning::NAMES {
            let setting = Tuning::setting(name);
            let Real(least, most) = setting.allowed else {
                panic!("{name} is not a real number");
            };
            let default = Tuning::PLAY.get(name);
            let meaning = setting.meaning;
            let row = format!("| `{name}` | {default} | {least} to {most} | {meaning} |");
            assert!(manual.contains(&row), "{row}");
            let with_cells = Tuning::CELLS.get(name);
            let suffix = format!("@{name}={with_cells}");
            assert!(
                with_cells == default || manual.contains(&suffix),
                "{suffix}"
            );
        }
    }

    #[test]
    fn setting_one_constant_leaves_the_others_as_they_are() {
        let mut tuning = Tuning::PLAY;
        tuning.set(
            "trusted_share",
            Tuning::parse("trusted_share", "0.99").unwrap(),
        );
        let expected = Tuning {
            trusted_share: 0.99,
            ..Tuning::PLAY
        };
        assert_eq!(tuning, expected);
        assert!(Tuning::parse("trusted_share", "1").is_err());
    }
}
