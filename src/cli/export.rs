use std::path::PathBuf;

use clap::builder::PossibleValue;

use super::options::{Defaults, RulesFlag};
use super::output::say;
use crate::Result;
use crate::error::ensure;
use crate::export::{Format, export, write_bot, write_site};
use crate::game::registry::{PRESETS, with_game};
use crate::game::{Game, Nutcrackers};
use crate::io::text;
use crate::network::Precision;
use crate::players::spec::{Source, Spec};

/// Export a model: as a bot that runs by itself, as a web site, as a file to share, or for ONNX or TorchScript.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  nutcracker export runs/base --format bot --out my-bot")]
pub struct Args {
    /// A model file, a run folder or builtin
    model: String,
    /// What to make
    #[arg(long, ignore_case = true)]
    format: Format,
    /// The folder or file to write
    #[arg(long, value_name = "PATH")]
    out: PathBuf,
    /// How the weights are stored [default: as they are]
    #[arg(long, ignore_case = true)]
    precision: Option<Precision>,
    /// For a bot for another system: a nutcracker-bot that was built for it
    #[arg(long, value_name = "FILE")]
    executable: Option<PathBuf>,
    #[command(flatten)]
    rules: RulesFlag,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl clap::ValueEnum for Precision {
    fn value_variants<'a>() -> &'a [Precision] {
        &Precision::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        let value = PossibleValue::new(self.name());
        Some(if *self == Precision::Int8 {
            value.help("With one scale for each row of the large tensors")
        } else {
            value
        })
    }
}

impl Args {
    pub fn run(self, defaults: &Defaults) -> Result<()> {
        ensure!(self.executable.is_none() || self.format == Format::Bot, "--executable is for --format bot alone");
        let (game, model) = self.rules.model(&self.model, defaults)?;
        let precision = self.precision.unwrap_or(model.precision);
        let has_no_rules = self.rules.rules.is_none() && matches!(Spec::parse(&self.model)?.source, Source::Builtin);
        if self.format == Format::Web && has_no_rules {
            let games = PRESETS.iter().filter_map(|preset| Nutcrackers::preset(preset).ok());
            let models = games.map(|game| (defaults.load_builtin)(&game.rules())).collect::<Result<Vec<_>>>()?;
            write_site(&models, self.precision, &self.out)?;
        } else if let Some(executable) = &self.executable {
            write_bot(&model, precision, Some(executable), &self.out)?;
        } else {
            with_game!(&game, game => export(game, &model, self.format, precision, &self.out))?;
        }
        let out = self.out.display().to_string();
        let shown = text::printable(&out);
        say(match self.format {
            _ if self.json => serde_json::json!({ "out": out, "precision": precision.name() }).to_string(),
            Format::Bot if self.executable.is_some() => format!("Wrote {shown}. Its README says where it runs."),
            Format::Bot => {
                format!(
                    "Wrote {shown}. Try: {} play",
                    text::printable(shell_words::quote(&self.out.join("bot").to_string_lossy()))
                )
            }
            Format::Web => format!(
                "Wrote {shown}. Any file server can serve it; try: python3 -m http.server --bind 127.0.0.1 -d {}",
                text::printable(shell_words::quote(&out))
            ),
            _ => format!("Wrote {shown}."),
        });
        Ok(())
    }
}
