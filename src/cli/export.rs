use std::path::{Path, PathBuf};

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use nutcracker_arena::players::spec::{Source, Spec};
use nutcracker_cli::options::{self, RulesFlag};
use nutcracker_cli::output::{self, say};
use nutcracker_engine::game::Game;
use nutcracker_engine::network::Precision;
use nutcracker_engine::{GameList, Games, Model, Result, Task, ensure};
use nutcracker_store::run_folder::RunFolder;
use nutcracker_store::{models, text};

use crate::export::{self, BotProgram, Format, package, web};
use crate::train::{Metrics, words};

/// Export a model: as a bot that runs by itself, as a web site or an npm package, as a file to
/// share, or for ONNX or TorchScript.
#[derive(clap::Args)]
pub struct Args {
    /// A model file, a run folder or builtin
    model: String,
    /// What to make
    #[arg(long, ignore_case = true)]
    format: Format,
    /// The folder or file to write
    #[arg(long, value_name = "PATH", value_parser = options::output())]
    out: PathBuf,
    /// How the weights are stored [default: int6 for web and js; else as they are]
    #[arg(long, ignore_case = true, value_parser = precision())]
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

fn precision() -> impl TypedValueParser<Value = Precision> {
    let value = |precision: Precision| {
        let help = matches!(precision, Precision::Int8 | Precision::Int6)
            .then_some("With one scale for each row of the large tensors");
        help.into_iter()
            .fold(PossibleValue::new(precision.name()), PossibleValue::help)
    };
    let named = |name: String| {
        Precision::ALL
            .into_iter()
            .find(|precision| precision.name().eq_ignore_ascii_case(&name))
    };
    PossibleValuesParser::new(Precision::ALL.map(value))
        .map(move |name| named(name).expect("it is a possible value"))
}

impl Args {
    pub fn run(self, games: &Games<impl GameList>, bot: BotProgram) -> Result<()> {
        ensure!(
            self.executable.is_none() || self.format == Format::Bot,
            "--executable is for --format bot alone"
        );
        ensure!(
            self.format.is_folder()
                || !self
                    .out
                    .to_string_lossy()
                    .ends_with(std::path::is_separator),
            "this format is one file, and --out {} names a folder; add the file's name",
            self.out.display()
        );
        let spec = Spec::parse(&self.model, games)?;
        let model = self.rules.model(&spec, games)?;
        ensure!(
            model.last_training().1.steps > 0 || spec.names_one_model(),
            "{} has finished no iteration, so its weights are random; train it, or ask for those as RUN@iteration=0",
            self.model
        );
        if spec.pick.is_none() {
            spec.path().into_iter().for_each(note_a_better_model);
        }
        let is_for_the_web = [Format::Web, Format::Js].contains(&self.format);
        let precision = self.precision.unwrap_or(if is_for_the_web {
            web::PRECISION
        } else {
            model.precision
        });
        let mut package_name = String::new();
        let source = spec.path().map(models::model_file);
        match self.format {
            Format::Bot => export::write_bot(
                &model,
                games,
                precision,
                bot,
                self.executable.as_deref(),
                &self.out,
                source,
            )?,
            Format::Web if self.rules.rules.is_none() && matches!(spec.source, Source::Builtin) => {
                let presets = games.game(&model.rules)?.presets();
                let models = presets
                    .iter()
                    .map(|preset| games.builtin(&preset.1))
                    .collect::<Result<Vec<_>>>()?;
                web::write_site(&models, games, precision, &self.out, source)?;
            }
            Format::Web => web::write_site(&[model], games, precision, &self.out, source)?,
            Format::Js => {
                package_name = package::write_package(&model, games, precision, &self.out, source)?
            }
            Format::Model => export::write_model(&model, precision, &self.out)?,
            _ => games.run(&model.rules, &self, (&model, precision))?,
        }
        let out = self.out.display().to_string();
        let shown = text::printable(&out);
        say(match self.format {
            _ if self.json => {
                serde_json::json!({ "out": out, "precision": precision.name() }).to_string()
            }
            Format::Bot if self.executable.is_some() => {
                format!("Wrote {shown}. Its README says where it runs.")
            }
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
            Format::Js => {
                format!(
                    "Wrote {shown}. Once npm has installed it: import {{ load }} from \"{package_name}\";"
                )
            }
            _ => format!("Wrote {shown}."),
        });
        Ok(())
    }
}

/// Speaks up where a path stands for a run's latest model, and that is known to be weaker than its
/// best.
fn note_a_better_model(path: &Path) {
    let beside = RunFolder(path.with_file_name(""));
    let folder = if path == beside.latest() {
        beside
    } else {
        RunFolder(path.to_owned())
    };
    let Some(last) = Metrics::read(&folder.metrics())
        .ok()
        .and_then(|mut lines| lines.pop())
    else {
        return;
    };
    if let Some(lead) = last.rating_summary.behind_best.and_then(words::figure) {
        let best = format!("{}@best", folder.0.display());
        output::note(format!(
            "note: when last rated, the run's latest model was weaker than its best, of iteration {}: {lead}. To export that, name {}",
            last.best_iteration,
            shell_words::quote(&best)
        ));
    }
}

impl Task<(&Model, Precision)> for &Args {
    type Output = ();

    fn run_on<G: Game>(self, game: &G, (model, precision): (&Model, Precision)) -> Result<()> {
        export::write_graph(game, model, self.format, precision, &self.out)
    }
}
