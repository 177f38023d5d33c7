//! The table `[network]`.

use serde::{Deserialize, Serialize};

use crate::game::FeatureGroup;
use crate::settings::Allowed::{Flag, Names, OneOf, Whole};
use crate::settings::Setting;
use crate::{Result, ensure, tables};

tables! {
    network: NetworkConfig {
        architecture: Architecture = "sparse", OneOf(&["sparse", "residual"]), "NNUE for a CPU, or ResNet for a GPU.";
        width: usize = 64, Whole(16, 2048), "The size of the hidden vector, a multiple of 16.";
        head_width: usize = 32, Whole(16, 512), "The size of the value head's inner layer, a multiple of 16.";
        squares: bool = true, Flag, "Whether each hidden unit adds a learned multiple of its own square.";
        cells: Switch = "auto", OneOf(&["auto", "on", "off"]), "A vector for each cell; auto is on unless features do as well.";
        cell_width: usize = 32, Whole(16, 256), "The size of each cell's vector, a multiple of 16.";
        diagonals: bool = true, Flag, "Whether a cell sees its diagonals, beside its row, column and surroundings.";
        blocks: usize = 4, Whole(1, 40), "The residual network's blocks.";
        channels: usize = 32, Whole(1, 512), "The residual network's channels.";
        features_off: Vec<String> = [""; 0], Names, "Feature groups to leave out; `inspect MODEL` lists them.";
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Architecture {
    Sparse,
    Residual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Switch {
    Auto,
    On,
    Off,
}

impl NetworkConfig {
    /// Whether the network has the cells' part, for a game with these feature groups.
    pub fn has_cells(&self, groups: &[FeatureGroup]) -> bool {
        let does_as_well =
            |group: &FeatureGroup| group.replaces_cells && !self.features_off.contains(&group.name);
        self.architecture == Architecture::Sparse
            && (self.cells == Switch::On
                || self.cells == Switch::Auto && !groups.iter().any(does_as_well))
    }

    /// This network, and the optional parts that it lacks as `other` has them.
    pub fn with_parts_of(self, other: &NetworkConfig) -> NetworkConfig {
        let NetworkConfig {
            cells,
            cell_width,
            diagonals,
            ..
        } = *if self.cells == Switch::Off {
            other
        } else {
            &self
        };
        NetworkConfig {
            squares: self.squares || other.squares,
            cells,
            cell_width,
            diagonals,
            ..self
        }
    }

    /// Sizes also come from model files, which no reading of a setting has checked.
    pub fn check(&self) -> Result<()> {
        let settings = NetworkConfig::settings();
        for (key, size, unit) in [
            ("network.width", self.width, 16),
            ("network.head_width", self.head_width, 16),
            ("network.cell_width", self.cell_width, 16),
            ("network.blocks", self.blocks, 1),
            ("network.channels", self.channels, 1),
        ] {
            if let Some(&Setting {
                allowed: Whole(least, most),
                ..
            }) = settings.iter().find(|setting| setting.key == key)
            {
                ensure!(
                    (least..=most).contains(&(size as u64)),
                    "{key} is {size}; it must be from {least} to {most}"
                );
            }
            ensure!(
                size.is_multiple_of(unit),
                "{key} is {size}; it must be a multiple of {unit}"
            );
        }
        Ok(())
    }
}
