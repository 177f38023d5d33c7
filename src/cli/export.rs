use std::path::PathBuf;

use clap::builder::PossibleValue;

use super::options::{Defaults, RulesFlag};
use super::output::say;
use crate::Result;
use crate::error::ensure;
use crate::export::{self, Format};
use crate::game::registry::{PRESETS, with_game};
use crate::game::{Game, Nutcrackers};
use crate::io::text;
use crate::network::Precision;
use crate::players::spec::{Source, Spec};
use crate::training::locate;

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
    #[arg(long, value_name = "PATH", value_parser = super::options::output())]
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
        let spec = Spec::parse(&self.model)?;
        let (game, model) = self.rules.model(&spec, defaults)?;
        ensure!(
            model.last_training().1.steps > 0 || spec.names_one_model(),
            "{} has finished no iteration, so its weights are random; train it, or ask for those as RUN@iteration=0",
            self.model
        );
        let precision = self.precision.unwrap_or(model.precision);
        let source = spec.path().map(locate::model_file);
        match self.format {
            Format::Bot => export::write_bot(&model, precision, self.executable.as_deref(), &self.out, source)?,
            Format::Web if self.rules.rules.is_none() && matches!(spec.source, Source::Builtin) => {
                let games = PRESETS.iter().filter_map(|preset| Nutcrackers::preset(preset).ok());
                let models = games.map(|game| (defaults.load_builtin)(&game.rules())).collect::<Result<Vec<_>>>()?;
                export::write_site(&models, self.precision, &self.out, source)?;
            }
            Format::Web => export::write_site(&[model], self.precision, &self.out, source)?,
            Format::Model => export::write_model(&model, precision, &self.out)?,
            format => with_game!(&game, game => export::write_graph(game, &model, format, precision, &self.out))?,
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
