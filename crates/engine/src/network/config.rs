//! The table `[network]`.

use serde::{Deserialize, Serialize};

use crate::settings::Allowed::{Names, OneOf, Whole};
use crate::settings::Setting;
use crate::{Result, ensure, tables};

tables! {
    network: NetworkConfig {
        architecture: Architecture = "sparse", OneOf(&["sparse", "residual"]), "NNUE for a CPU, or ResNet for a GPU.";
        width: usize = 64, Whole(16, 2048), "The size of the hidden vector, a multiple of 16.";
        head_width: usize = 32, Whole(16, 512), "The size of the value head's inner layer, a multiple of 16.";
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

impl NetworkConfig {
    /// Sizes also come from model files, which no reading of a setting has checked.
    pub fn check(&self) -> Result<()> {
        let settings = NetworkConfig::settings();
        for (key, size, unit) in [
            ("network.width", self.width, 16),
            ("network.head_width", self.head_width, 16),
            ("network.blocks", self.blocks, 1),
            ("network.channels", self.channels, 1),
        ] {
            if let Some(&Setting { allowed: Whole(least, most), .. }) =
                settings.iter().find(|setting| setting.key == key)
            {
                ensure!((least..=most).contains(&(size as u64)), "{key} is {size}; it must be from {least} to {most}");
            }
            ensure!(size.is_multiple_of(unit), "{key} is {size}; it must be a multiple of {unit}");
        }
        Ok(())
    }
}
