//! The arms of a comparison: every combination of the values to try.

use nutcracker_engine::{Error, Result, ensure, limits};
use nutcracker_store::config::Overrides;
use nutcracker_store::{Config, text};

#[derive(Clone, Debug)]
pub struct Arm {
    /// Its settings, as in `network.width=128`.
    pub name: String,
    /// The same, as keys and values.
    pub choices: Vec<(String, String)>,
    pub config: Config,
}

/// Splits at the commas that are outside brackets, as a value may be a list.
fn values(written: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |letter: char| {
        depth += i32::from(letter == '[') - i32::from(letter == ']');
        letter == ',' && depth == 0
    };
    written.split(is_separator).map(str::trim).collect()
}

/// The arms for arguments of `--vary`, on top of `start` and its `sources`. The last key changes
/// fastest.
pub fn combine(
    start: &Config,
    sources: &[Overrides],
    variations: &[String],
    seeds: usize,
) -> Result<Vec<Arm>> {
    let mut arms = vec![Arm {
        name: String::new(),
        choices: Vec::new(),
        config: start.clone(),
    }];
    let mut keys = Vec::new();
    for variation in variations {
        let (key, written) = variation.split_once('=').ok_or_else(|| {
            Error::input(format!(
                "--vary {}: write KEY=A,B, as in network.width=64,128",
                text::quoted(variation)
            ))
        })?;
        let key = key.trim().to_lowercase().replace('-', "_");
        let values = values(written);
        ensure!(
            !key.starts_with("rules."),
            "--vary {key}: players of different rules cannot meet; `balance` compares rules"
        );
        ensure!(
            key != "training.seed",
            "--vary {key}: each run gets its own seed; --seeds says how many there are"
        );
        ensure!(
            !keys.contains(&key),
            "--vary {key} is given twice; list all its values in one"
        );
        ensure!(
            !values.contains(&""),
            "--vary {key} has an empty value; write an empty list as []"
        );
        ensure!(
            !values
                .iter()
                .any(|value| matches!(value.as_bytes(), [b'0', b'0'..=b'9', ..])),
            "--vary {key}: a comma seems to stand inside a number; write a decimal point, and no separator of thousands"
        );
        ensure!(
            arms.len() * values.len() * seeds <= limits::LADDER_PLAYERS,
            "a comparison has at most {} runs; vary less, or lower --seeds",
            limits::LADDER_PLAYERS
        );
        let vary = |(arm, value): (&Arm, &&str)| {
            let name = format!("{} {key}={value}", arm.name)
                .trim_start()
                .to_owned();
            let choices = [&arm.choices[..], &[(key.clone(), (*value).to_owned())]].concat();
            let chosen = choices
                .iter()
                .map(|(key, value)| Overrides::setting(key, value, "--vary"));
            let config = start.with(&Vec::from_iter(sources.iter().cloned().chain(chosen)))?;
            Ok(Arm {
                name,
                choices,
                config,
            })
        };
        arms = arms
            .iter()
            .flat_map(|arm| values.iter().map(move |value| (arm, value)))
            .map(vary)
            .collect::<Result<_>>()?;
        keys.push(key);
    }
    ensure!(
        arms.len() >= 2,
        "there is nothing to compare; give --vary two values or more, as in network.width=64,128"
    );
    // Copies of an arm are a fair test of the method, and need names of their own.
    for index in (0..arms.len()).rev() {
        let earlier = arms[..index]
            .iter()
            .filter(|arm| arm.name == arms[index].name)
            .count();
        if earlier > 0 {
            arms[index].name += &format!(" #{}", earlier + 1);
        }
    }
    Ok(arms)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_combination_is_an_arm_and_a_list_is_one_value() {
        let variations = [
            "network.width=64, 128",
            "network.features_off=[],[ring,gaps]",
        ]
        .map(str::to_owned);
        let arms = combine(&nutcracker_testing::setup("").1, &[], &variations, 3).unwrap();
        let shapes: Vec<_> = arms
            .iter()
            .map(|arm| {
                (
                    arm.config.network.width,
                    arm.config.network.features_off.len(),
                )
            })
            .collect();
        assert_eq!(shapes, [(64, 0), (64, 2), (128, 0), (128, 2)]);
        assert_eq!(
            arms[3].name,
            "network.width=128 network.features_off=[ring,gaps]"
        );
    }
}
