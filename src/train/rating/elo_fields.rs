//! An [`Estimate`] in a run's JSON, where its fields are `elo`, `elo_low` and `elo_high`.

use nutcracker_arena::Estimate;
use serde::{Deserialize, Serialize};

/// For `#[serde(with = "EloFields")]`.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Estimate")]
pub struct EloFields {
    elo: Option<f64>,
    #[serde(rename = "elo_low")]
    low: Option<f64>,
    #[serde(rename = "elo_high")]
    high: Option<f64>,
}

/// The same for an `Option<Estimate>`.
pub mod optional {
    use serde::{Deserializer, Serializer};

    use super::{Deserialize, EloFields, Estimate, Serialize};

    #[derive(Serialize, Deserialize)]
    struct Present(#[serde(with = "EloFields")] Estimate);

    pub fn serialize<S: Serializer>(estimate: &Option<Estimate>, to: S) -> Result<S::Ok, S::Error> {
        estimate.map(Present).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Estimate>, D::Error> {
        let present = Option::<Present>::deserialize(from)?;
        Ok(present.map(|Present(estimate)| estimate))
    }
}
