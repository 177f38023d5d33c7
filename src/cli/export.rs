//! The command `export`.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use nutcracker_arena::players::spec::{Source, Spec};
use nutcracker_cli::options::{self, RulesFlag};
use nutcracker_cli::output::{self, say};
use nutcracker_cli::signals;
use nutcracker_engine::game::Game;
use nutcracker_engine::network::Precision;
use nutcracker_engine::{Catalog, GameList, Games, Model, Result, Task, ensure};
use nutcracker_store::run_folder::RunFolder;
use nutcracker_store::{models, text};

use crate::export::{self, FolderExport, Format, Origin};
use crate::train::{Metrics, words};

/// Export a model, in a form that works without this program.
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
    /// For python and c: the checkout to compile [default: the one that this program was built
    /// from]
    #[arg(long, value_name = "PATH")]
    nutcracker: Option<PathBuf>,
    #[command(flatten)]
    rules: RulesFlag,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// Leaves out of the command's help what this program cannot do.
pub fn fit_help(command: clap::Command, origin: Origin) -> clap::Command {
    let command = command.mut_arg("nutcracker", |flag| flag.hide(origin.has_own_game()));
    if !matches!(origin, Origin::Program) {
        return command;
    }
    let values = Format::value_variants()
        .iter()
        .filter_map(|format| Some(format.to_possible_value()?.hide(format.holds_engine())));
    let parser = PossibleValuesParser::new(values).try_map(|name| Format::from_str(&name, true));
    let about_precision = "How the weights are stored [default: as they are]";
    command
        .mut_arg("format", |flag| flag.value_parser(parser))
        .mut_arg("precision", |flag| flag.help(about_precision))
}

/// The parser of `--precision`.
fn precision() -> impl TypedValueParser<Value = Precision> {
    let values = Precision::ALL.map(|precision| {
        let value = PossibleValue::new(precision.name());
        match precision {
            Precision::F32 | Precision::F16 => value,
            Precision::Int8 | Precision::Int6 => {
                value.help("With one scale for each row of the large tensors")
            }
        }
    });
    PossibleValuesParser::new(values)
        .map(|name| Precision::named(&name.to_ascii_lowercase()).expect("it is a possible value"))
}

impl Args {
    pub fn run(self, games: &Games<impl GameList>, origin: Origin) -> Result<()> {
        self.check_flags(origin)?;
        let origin = match &self.nutcracker {
            Some(checkout) => Origin::Nutcracker { checkout },
            None => origin,
        };
        let spec = Spec::parse(&self.model, games)?;
        let model = self.rules.model(&spec, games)?;
        let (_, training) = model.last_training();
        ensure!(
            training.steps > 0 || spec.names_one_model(),
            "{} has finished no iteration, so its weights are random; train it, or ask for those \
             as RUN@iteration=0",
            self.model
        );
        if spec.pick.is_none()
            && let Some(path) = spec.path()
        {
            note_a_better_model(path);
        }
        let is_for_web = matches!(self.format, Format::Web | Format::Js);
        let precision = self
            .precision
            .or(is_for_web.then_some(export::WEB_PRECISION));
        let hint = self.write(games, origin, &spec, &model, precision)?;
        let precision = precision.unwrap_or(model.precision);
        let out = self.out.display().to_string();
        if self.json {
            say(serde_json::json!({ "out": out, "precision": precision.name() }));
        } else if let Some(hint) = hint {
            say(format!("Wrote {}. {hint}", text::printable(&out)));
        } else {
            say(format!("Wrote {}.", text::printable(&out)));
        }
        Ok(())
    }

    fn check_flags(&self, origin: Origin) -> Result<()> {
        ensure!(
            !self.format.holds_engine() || !matches!(origin, Origin::Program),
            "this format is compiled from the game's rules; move them into a package from \
             `nutcracker new`, or use --format bot"
        );
        let is_library = matches!(self.format, Format::Python | Format::C);
        ensure!(
            self.nutcracker.is_none() || is_library && !origin.has_own_game(),
            "--nutcracker is for --format python and c of the shipped games alone"
        );
        ensure!(
            self.executable.is_none() || self.format == Format::Bot,
            "--executable is for --format bot alone"
        );
        let names_folder = self
            .out
            .to_string_lossy()
            .ends_with(std::path::is_separator);
        ensure!(
            self.format.is_folder() || !names_folder,
            "this format is one file, and --out {} names a folder; add the file's name",
            self.out.display()
        );
        Ok(())
    }

    /// Writes the export. For a folder, returns a hint on how to use it.
    fn write(
        &self,
        games: &Games<impl GameList>,
        origin: Origin,
        spec: &Spec,
        model: &Model,
        precision: Option<Precision>,
    ) -> Result<Option<String>> {
        let folder = FolderExport {
            catalog: games,
            origin,
            precision,
            out: &self.out,
            source: spec.path().map(models::model_file),
            // A signal must not end the program between the renames of a folder's files.
            stop: &signals::interruption(),
        };
        let precision = precision.unwrap_or(model.precision);
        match self.format {
            Format::Bot => {
                export::write_bot(&folder, model, self.executable.as_deref())?;
                Ok(Some(match self.executable {
                    Some(_) => "Its README says where it runs.".to_owned(),
                    None => format!(
                        "Try: {} play",
                        output::shell_word(self.out.join("bot").display())
                    ),
                }))
            }
            Format::Web => {
                export::write_site(&folder, &self.models_to_hold(games, spec, model)?)?;
                Ok(Some(format!(
                    "Any file server can serve it; \
                     try: python3 -m http.server --bind 127.0.0.1 -d {}",
                    output::shell_word(self.out.display())
                )))
            }
            Format::Js => {
                let name = export::write_package(&folder, model)?;
                Ok(Some(format!(
                    "Once npm has installed it: import {{ load }} from \"{name}\";"
                )))
            }
            Format::Python => {
                let wheel =
                    export::write_wheel(&folder, &self.models_to_hold(games, spec, model)?)?;
                let wheel = output::shell_word(self.out.join(wheel).display());
                Ok(Some(format!("Try: pip install {wheel}")))
            }
            Format::C => {
                export::write_c_library(&folder, &self.models_to_hold(games, spec, model)?)?;
                Ok(Some("Its README says how to link it.".to_owned()))
            }
            Format::Model => {
                export::write_model(model, precision, &self.out)?;
                Ok(None)
            }
            Format::Onnx | Format::Torchscript => {
                games.run(&model.rules, self, (model, precision))?;
                Ok(None)
            }
        }
    }

    /// Plain `builtin` stands for the shipped model of each of the game's presets.
    fn models_to_hold(&self, catalog: &Catalog, spec: &Spec, model: &Model) -> Result<Vec<Model>> {
        if self.rules.rules.is_some() || !matches!(spec.source, Source::Builtin) {
            return Ok(vec![model.clone()]);
        }
        let presets = catalog.game(&model.rules)?.presets();
        presets
            .iter()
            .map(|(_, rules)| catalog.builtin(rules))
            .collect()
    }
}

/// If a path stands for a run's latest model, and that is known to be weaker than the run's best,
/// this prints a note.
fn note_a_better_model(path: &Path) {
    let parent = RunFolder(path.with_file_name(""));
    let folder = if path == parent.latest() {
        parent
    } else {
        RunFolder(path.to_owned())
    };
    let history = Metrics::read(&folder.metrics()).unwrap_or_default();
    let Some(last) = history.into_iter().last() else {
        return;
    };
    if let Some(lead) = last.rating_summary.behind_best.and_then(words::figure) {
        let best = format!("{}@best", folder.0.display());
        output::note(format!(
            "note: when last rated, the run's latest model was weaker than its best, of \
             iteration {}: {lead}. To export that, name {}",
            last.best_iteration,
            output::shell_word(&best)
        ));
    }
}

/// ONNX and TorchScript need the game itself, for the sizes of their inputs.
impl Task<(&Model, Precision)> for &Args {
    type Output = ();

    fn run_on<G: Game>(self, game: &G, (model, precision): (&Model, Precision)) -> Result<()> {
        export::write_graph(game, model, self.format, precision, &self.out)
    }
}
