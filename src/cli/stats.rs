use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use nutcracker_arena::Pairs;
use nutcracker_arena::statistics::sprt::{self, EloModel, Hypothesis, Sprt};
use nutcracker_cli::options;
use nutcracker_cli::output::{self, say};
use nutcracker_engine::Result;
use serde_json::{Map, Value, json};

/// Compute a match's statistics from its pairs, as after adding up several matches.
#[derive(clap::Args)]
pub struct Args {
    /// How many pairs of games gave the first player 0, ½, 1, 1½ and 2 points
    #[arg(num_args = 5, required = true, action = clap::ArgAction::Set, value_name = "PAIRS", value_parser = options::whole::<u64>(0, 1 << 40))]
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
    #[arg(long, value_name = "MODEL", default_value = "logistic", ignore_case = true, value_parser = elo_model(), requires = "sprt")]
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
        let parse = |bounds: &String| {
            Sprt::parse(bounds, self.sprt_model)
                .map_err(|error| error.at(format!("--sprt {bounds}")))
        };
        self.sprt.as_ref().map(parse).transpose()
    }
}

impl Args {
    pub fn run(self) -> Result<()> {
        let pairs = Pairs(std::array::from_fn(|result| self.pairs[result]));
        let sprt = self.sprt.test()?;
        if self.json {
            say(Value::Object(fields(&pairs, sprt)));
        } else {
            output::write(table(&rows(&pairs, sprt)));
        }
        Ok(())
    }
}

pub fn fields(pairs: &Pairs, sprt: Option<Sprt>) -> Map<String, Value> {
    let elo = pairs.elo();
    let normalised = pairs.normalised_elo();
    let mut fields = json!({
        "pairs": pairs, "score": pairs.score(), "elo": elo.elo, "elo_low": elo.low, "elo_high": elo.high,
        "nelo": normalised.elo, "nelo_low": normalised.low, "nelo_high": normalised.high, "los": pairs.los(),
    });
    if let Some(sprt) = sprt {
        fields["sprt"] = json!({
            "llr": sprt.llr(pairs), "decision": sprt.decision(pairs),
            "elo0": sprt.elo0, "elo1": sprt.elo1, "model": sprt.model, "bound": sprt::BOUND,
        });
    }
    fields.as_object().cloned().unwrap_or_default()
}

pub fn rows(pairs: &Pairs, sprt: Option<Sprt>) -> Vec<(String, String)> {
    let mut rows = vec![
        ("pairs, 0 to 2 points", format!("{:?}", pairs.0)),
        ("Elo [95%]", pairs.elo().to_string()),
        ("normalised Elo [95%]", pairs.normalised_elo().to_string()),
        ("likelihood of superiority", percent(pairs.los())),
    ];
    if let Some(sprt) = sprt {
        let llr = sprt.llr(pairs);
        let decision = sprt.decision(pairs).map_or("undecided", Hypothesis::name);
        rows.push((
            "SPRT",
            format!("LLR {llr:.2} of ±{:.2}: {decision}", sprt::BOUND),
        ));
    }
    rows.into_iter()
        .map(|(name, figure)| (name.to_owned(), figure))
        .collect()
}

/// No number of games makes anything certain.
fn percent(chance: f64) -> String {
    match chance {
        ..0.001 => "under 0.1%".to_owned(),
        0.999.. => "over 99.9%".to_owned(),
        _ => format!("{:.1}%", 100.0 * chance),
    }
}

pub fn table(rows: &[(String, String)]) -> String {
    rows.iter()
        .map(|(name, figure)| format!("  {name:<27}{figure}\n"))
        .collect()
}
