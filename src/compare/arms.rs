//! The arms of a comparison: every combination of the values to try.

use nutcracker_engine::{Error, Result, ensure, limits};
use nutcracker_store::config::Overrides;
use nutcracker_store::{Config, text};

/// Each varied key, with the value that is chosen for it.
pub type Choices = Vec<(String, String)>;

#[derive(Clone, Debug)]
pub struct Arm {
    /// Its settings, as in `network.width=128`.
    pub name: String,
    pub choices: Choices,
    pub config: Config,
}

impl Arm {
    fn new(start: &Config, sources: &[Overrides], choices: Choices) -> Result<Arm> {
        let mut sources = sources.to_vec();
        let mut settings = Vec::new();
        for (key, value) in &choices {
            sources.push(Overrides::setting(key, value, "--vary"));
            settings.push(format!("{key}={value}"));
        }
        Ok(Arm {
            name: settings.join(" "),
            choices,
            config: start.with(&sources)?,
        })
    }
}

/// One argument of `--vary`.
struct Variation<'a> {
    key: String,
    values: Vec<&'a str>,
}

impl Variation<'_> {
    fn parse(written: &str) -> Result<Variation<'_>> {
        let Some((key, values)) = written.split_once('=') else {
            return Err(Error::input(format!(
                "--vary {}: write KEY=A,B, as in network.width=64,128",
                text::quoted(written)
            )));
        };
        let key = key.trim().to_lowercase().replace('-', "_");
        let values = split_values(values);
        ensure!(
            !key.starts_with("rules."),
            "--vary {key}: players of different rules cannot meet; `balance` compares rules"
        );
        ensure!(
            key != "training.seed",
            "--vary {key}: each run gets its own seed; --seeds says how many there are"
        );
        ensure!(
            !values.contains(&""),
            "--vary {key} has an empty value; write an empty list as []"
        );
        // `10,000` would be read as the two values `10` and `000`.
        let has_leading_zero = |value: &&str| matches!(value.as_bytes(), [b'0', b'0'..=b'9', ..]);
        ensure!(
            !values.iter().any(has_leading_zero),
            "--vary {key}: a comma seems to stand inside a number; write a decimal point, \
             and no separator of thousands"
        );
        Ok(Variation { key, values })
    }
}

/// Splits at the commas that are outside brackets, as a value may be a list.
fn split_values(written: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |letter: char| {
        match letter {
            '[' => depth += 1,
            ']' => depth -= 1,
            _ => {}
        }
        letter == ',' && depth == 0
    };
    written.split(is_separator).map(str::trim).collect()
}

/// The arms for the arguments of `--vary`, on top of `start` and its `sources`. The last key
/// changes fastest.
pub fn combine(
    start: &Config,
    sources: &[Overrides],
    variations: &[String],
    seeds: usize,
) -> Result<Vec<Arm>> {
    let mut combinations: Vec<Choices> = vec![Vec::new()];
    for variation in variations {
        let Variation { key, values } = Variation::parse(variation)?;
        ensure!(
            combinations[0].iter().all(|(earlier, _)| *earlier != key),
            "--vary {key} is given twice; list all its values in one"
        );
        ensure!(
            combinations.len() * values.len() * seeds <= limits::LADDER_PLAYERS,
            "a comparison has at most {} runs; vary less, or lower --seeds",
            limits::LADDER_PLAYERS
        );
        for earlier in std::mem::take(&mut combinations) {
            for &value in &values {
                let mut choices = earlier.clone();
                choices.push((key.clone(), value.to_owned()));
                combinations.push(choices);
            }
        }
    }
    let mut arms: Vec<Arm> = Vec::new();
    for choices in combinations {
        let mut arm = Arm::new(start, sources, choices)?;
        // Copies of an arm are a fair test of the method, and need names of their own.
        let copies = arms
            .iter()
            .filter(|earlier| earlier.choices == arm.choices)
            .count();
        if copies > 0 {
            arm.name += &format!(" #{}", copies + 1);
        }
        arms.push(arm);
    }
    ensure!(
        arms.len() >= 2,
        "there is nothing to compare; give --vary two values or more, as in network.width=64,128"
    );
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
        let (_, config) = nutcracker_testing::setup("");
        let arms = combine(&config, &[], &variations, 3).unwrap();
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
