//! The command `stats`, and the statistics of a match as `arena` shows them too.

use std::fmt::Display;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use nutcracker_arena::Pairs;
use nutcracker_arena::statistics::sprt::{self, EloModel, Hypothesis, Sprt};
use nutcracker_cli::options;
use nutcracker_cli::output::{self, say};
use nutcracker_engine::Result;
use serde_json::{Value, json};

/// Compute a match's statistics from its pairs, as after adding up several matches.
#[derive(clap::Args)]
pub struct Args {
    /// How many pairs of games gave the first player 0, ½, 1, 1½ and 2 points
    #[arg(
        num_args = 5,
        required = true,
        action = clap::ArgAction::Set,
        value_name = "PAIRS",
        value_parser = options::whole::<u64>(0, 1 << 40)
    )]
    pairs: Vec<u64>,
    #[command(flatten)]
    sprt: SprtFlags,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct SprtFlags {
    /// Test whether the first player's lead is nearer ELO0 (H0) or ELO1 (H1); a match stops as soon
    /// as that is known
    #[arg(long, value_name = "ELO0,ELO1", allow_hyphen_values = true)]
    sprt: Option<String>,
    /// The unit of --sprt
    #[arg(
        long,
        value_name = "MODEL",
        default_value = "logistic",
        ignore_case = true,
        value_parser = elo_model(),
        requires = "sprt"
    )]
    sprt_model: EloModel,
}

fn elo_model() -> impl TypedValueParser<Value = EloModel> {
    let names = [
        PossibleValue::new("logistic"),
        PossibleValue::new("normalized").alias("normalised"),
    ];
    let named = |name: String| {
        if name.eq_ignore_ascii_case("logistic") {
            EloModel::Logistic
        } else {
            EloModel::Normalized
        }
    };
    PossibleValuesParser::new(names).map(named)
}

impl SprtFlags {
    pub fn test(&self) -> Result<Option<Sprt>> {
        let Some(bounds) = &self.sprt else {
            return Ok(None);
        };
        let sprt = Sprt::parse(bounds, self.sprt_model);
        Ok(Some(
            sprt.map_err(|error| error.at(format!("--sprt {bounds}")))?,
        ))
    }
}

impl Args {
    pub fn run(self) -> Result<()> {
        let pairs = Pairs(std::array::from_fn(|result| self.pairs[result]));
        let sprt = self.sprt.test()?;
        if self.json {
            say(to_json(&pairs, sprt));
        } else {
            output::write(rows(&pairs, sprt));
        }
        Ok(())
    }
}

/// The statistics as a JSON object.
pub fn to_json(pairs: &Pairs, sprt: Option<Sprt>) -> Value {
    let elo = pairs.elo();
    let normalised = pairs.normalised_elo();
    let mut fields = json!({
        "pairs": pairs,
        "score": pairs.score(),
        "elo": elo.elo,
        "elo_low": elo.low,
        "elo_high": elo.high,
        "nelo": normalised.elo,
        "nelo_low": normalised.low,
        "nelo_high": normalised.high,
        "los": pairs.los(),
    });
    if let Some(sprt) = sprt {
        fields["sprt"] = json!({
            "llr": sprt.llr(pairs),
            "decision": sprt.decision(pairs),
            "elo0": sprt.elo0,
            "elo1": sprt.elo1,
            "model": sprt.model,
            "bound": sprt::BOUND,
        });
    }
    fields
}

/// The statistics as lines of text.
pub fn rows(pairs: &Pairs, sprt: Option<Sprt>) -> String {
    let mut rows = row("pairs, 0 to 2 points", format!("{:?}", pairs.0));
    rows += &row("Elo [95%]", pairs.elo());
    rows += &row("normalised Elo [95%]", pairs.normalised_elo());
    rows += &row("likelihood of superiority", percent(pairs.los()));
    if let Some(sprt) = sprt {
        let llr = sprt.llr(pairs);
        let decision = sprt.decision(pairs).map_or("undecided", Hypothesis::name);
        rows += &row(
            "SPRT",
            format!("LLR {llr:.2} of ±{:.2}: {decision}", sprt::BOUND),
        );
    }
    rows
}

/// One such line.
pub fn row(name: &str, figure: impl Display) -> String {
    format!("  {name:<27}{figure}\n")
}

/// It never shows 0% or 100%, as no number of games makes anything certain.
fn percent(probability: f64) -> String {
    match probability {
        ..0.001 => "under 0.1%".to_owned(),
        0.999.. => "over 99.9%".to_owned(),
        _ => format!("{:.1}%", 100.0 * probability),
    }
}
