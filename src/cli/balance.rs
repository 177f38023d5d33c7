use std::path::PathBuf;
use std::time::Duration;

use nutcracker_arena::Played;
use nutcracker_arena::matches::openings::Openings;
use nutcracker_arena::players::spec::{Source, Spec};
use nutcracker_arena::players::{self, Entrant};
use nutcracker_cli::options::{self, LimitFlags, RulesFlag};
use nutcracker_cli::output::{self, Progress, say};
use nutcracker_cli::signals;
use nutcracker_engine::game::{Game, History, RuleTable};
use nutcracker_engine::players::Limit;
use nutcracker_engine::{Catalog, Error, GameList, Games, Result, Task, ensure, limits};
use nutcracker_solver::Solver;
use nutcracker_store::output::Kind;
use nutcracker_store::{files, text};
use serde_json::json;

use super::match_flags;
use super::solve::SolverFlags;
use crate::balance::findings::Findings;
use crate::balance::judge::{self, Judge};
use crate::balance::{self, Study};
use crate::libtorch;
use crate::report::balance::{FirstTurn, Variant};
use crate::report::{self, BALANCE_PAGE};
use crate::train::{Metrics, Observer};

const LIMIT: Limit = Limit {
    simulations: Some(400),
    ..Limit::NONE
};
/// Solving is a side issue here, so without `--memory` it gets only so much.
const SOLVING_MEGABYTES: usize = 256;
const SOLVING_TIME: Duration = Duration::from_secs(20);
const OPENINGS: Kind = Kind {
    name: "list of openings",
};

/// Find out how rules play: how fair they are, how often they draw, and what their modules are
/// worth.
#[derive(clap::Args)]
pub struct Args {
    /// Presets, and TOML files with a [rules] table
    #[arg(required = true, value_name = "RULES")]
    rules: Vec<String>,
    /// Who plays both sides [default: the shipped model, or else one that is trained on the rules
    /// for up to a minute]
    #[arg(long, value_name = "PLAYER")]
    player: Option<String>,
    /// Games for each set of rules
    #[arg(long, value_name = "N", default_value = "1000", value_parser = options::whole::<u64>(1, 1_000_000))]
    games: u64,
    #[command(flatten)]
    limit: LimitFlags,
    /// Open with so many random turns, as arena does [default: turns that the player finds about
    /// equally good]
    #[arg(long, value_name = "N", value_parser = options::whole::<u32>(0, limits::OPENING_TURNS.into()))]
    opening_turns: Option<u32>,
    /// Your own openings: one position, or one list of turns, a line
    #[arg(long, value_name = "FILE", conflicts_with = "opening_turns")]
    openings: Option<PathBuf>,
    /// Write the player's openings to this file, for arena --openings
    #[arg(long, value_name = "FILE", conflicts_with_all = ["opening_turns", "openings"], value_parser = options::output())]
    save_openings: Option<PathBuf>,
    /// The page to write
    #[arg(long, value_name = "FILE", default_value = "balance.html", value_parser = options::output())]
    out: PathBuf,
    /// The most memory for solving the rules, which then may take any time [default: 256, and 20
    /// seconds]
    #[arg(long, value_name = "MB", value_parser = options::whole::<usize>(1, limits::SOLVER_MEGABYTES))]
    memory: Option<usize>,
    /// Games at once [default: all cores]
    #[arg(long, value_name = "N", value_parser = options::threads)]
    threads: Option<usize>,
    /// The seed of the openings and of players that use chance
    #[arg(long, value_name = "N", default_value = "0", value_parser = options::seed)]
    seed: u64,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// A set of rules that is ready to be played.
struct Subject<'a> {
    name: &'a str,
    rules: RuleTable,
    /// `None` until one is trained.
    entrant: Option<Entrant>,
    warning: Option<String>,
}

/// Shows how far the training of a player has come.
struct Training(Progress);

impl Observer for Training {
    fn committed(&mut self, metrics: &Metrics) -> Result<()> {
        self.0.bar.set_position(metrics.iteration);
        self.0.advance(0, "");
        Ok(())
    }
}

impl Args {
    pub fn run(self, games: &Games<impl GameList>) -> Result<()> {
        let stop = signals::interruption();
        BALANCE_PAGE.expect_replaceable(&self.out)?;
        if let Some(path) = &self.save_openings {
            ensure!(
                self.rules.len() == 1,
                "--save-openings takes one set of rules, as openings belong to theirs"
            );
            ensure!(
                files::resolve(path) != files::resolve(&self.out),
                "--save-openings and --out are the same file"
            );
            OPENINGS.expect_replaceable(path)?;
        }
        let mut subjects = self
            .rules
            .iter()
            .map(|name| self.prepare(name, games))
            .collect::<Result<Vec<_>>>()?;
        let mut remarks: Vec<String> = subjects
            .iter()
            .filter_map(|subject| subject.warning.clone())
            .collect();
        remarks
            .iter()
            .for_each(|warning| output::note(format!("warning: {warning}")));
        for subject in subjects
            .iter_mut()
            .filter(|subject| subject.entrant.is_none() && !stop.is_requested())
        {
            subject.entrant = Some(
                self.train(subject, games)
                    .map_err(|error| error.at(subject.name))?,
            );
        }
        let progress = Progress::new(self.games * subjects.len() as u64, "games");
        let mut variants = Vec::new();
        for subject in subjects.iter().take_while(|_| !stop.is_requested()) {
            variants.extend(games.run(&subject.rules, &self, (subject, &progress))?);
        }
        drop(progress);
        let table = report::balance::table(&variants);
        let conclusions: Vec<String> = variants.iter().map(Variant::conclusion).collect();
        remarks.push(format!(
            "Each player met itself at {} a turn. A first turn is shown with White's expected score. A module's worth is \
             how many points of 100 its side loses when the game is played again without it.",
            subjects[0].entrant.as_ref().map_or(self.limit(), |entrant| entrant.limit).describe()
        ));
        let body = [
            report::paragraphs(&conclusions),
            table.to_html(),
            report::paragraphs(&remarks),
        ]
        .concat();
        // Part of a study does not replace a whole one.
        let is_finished = !stop.is_requested();
        let write =
            || report::write_page(BALANCE_PAGE, &self.out, "How do these rules play?", &body);
        let written = if is_finished { write() } else { Ok(()) };
        let page = (is_finished && written.is_ok()).then(|| self.out.display().to_string());
        let last_line = match &page {
            Some(page) => format!("The page is {}.", text::printable(page)),
            None if is_finished => String::new(),
            None => "The study is not finished, so no file is written.".to_owned(),
        };
        let module_names: Vec<&str> = games.games().flat_map(|game| game.module_names()).collect();
        let fields: Vec<_> = variants
            .iter()
            .map(|variant| variant.to_json(&module_names))
            .collect();
        say(match self.json {
            true => json!({ "is_finished": is_finished, "variants": fields, "report": page })
                .to_string(),
            false => format!("{table}\n{}\n{last_line}", conclusions.join("\n")),
        });
        written
    }

    fn limit(&self) -> Limit {
        self.limit.limit().or(LIMIT)
    }

    /// A model that has learned these rules, from a run in the cache folder.
    fn train(
        &self,
        Subject { name, rules, .. }: &Subject,
        games: &Games<impl GameList>,
    ) -> Result<Entrant> {
        let cache = files::cache_folder()
            .ok_or_else(|| Error::input("there is no cache folder to train in; give --player"))?;
        // A label is short, and two sets of rules must not share a folder.
        let folder = cache.join("balance").join(format!(
            "{:016x}",
            xxhash_rust::xxh3::xxh3_64(rules.to_json().as_bytes())
        ));
        output::note(format!(
            "No shipped model knows {name}, so it is played by one that learns it in {}.",
            folder.display()
        ));
        let parent = games.nearest_builtin(rules).ok();
        let threads = self.threads.unwrap_or(limits::cores());
        let stop = &signals::interruption();
        let progress = &mut Training(Progress::new(judge::ITERATIONS, "iterations"));
        let model = games.run(
            rules,
            Judge {
                parent: parent.as_ref(),
                folder: &folder,
                threads,
                stop,
            },
            progress as &mut dyn Observer,
        )?;
        Ok(Entrant {
            name: format!("trained on {} games", model.progress.games),
            ..Entrant::model(&model, self.limit())
        })
    }

    /// Refuses whatever can be refused before a game is played.
    fn prepare<'a>(&self, name: &'a str, games: &Games<impl GameList>) -> Result<Subject<'a>> {
        let rules = RulesFlag {
            rules: Some(name.to_owned()),
        }
        .table(games)?;
        let (entrant, warning) = self
            .player_for(name, &rules, games)
            .map_err(|error| error.at(name))?;
        games
            .run(&rules, self, Check)
            .map_err(|error| error.at(name))?;
        Ok(Subject {
            name,
            rules,
            entrant,
            warning,
        })
    }

    /// The player, unless one must be trained, and a warning if the one that was asked for is not
    /// at home in the rules.
    fn player_for(
        &self,
        name: &str,
        rules: &RuleTable,
        catalog: &Catalog,
    ) -> Result<(Option<Entrant>, Option<String>)> {
        if self.player.is_none() && catalog.builtin(rules).is_err() {
            let advice = "no shipped model knows these rules, and without LibTorch none can be trained; give --player";
            ensure!(libtorch::IS_PRESENT, "{advice}");
            return Ok((None, None));
        }
        let mut spec = Spec::parse(self.player.as_deref().unwrap_or("builtin"), catalog)?;
        options::expect_limit_used(self.limit.limit(), std::slice::from_ref(&spec))?;
        let own = match spec.source {
            Source::Builtin => Some(catalog.nearest_builtin(rules)?),
            _ => spec.own_model(catalog)?,
        };
        if let (Source::Builtin, Some(model)) = (&spec.source, &own) {
            spec.text.insert_str(
                "builtin".len(),
                &format!(":{}", catalog.label(&model.rules)),
            );
        }
        let asked = spec.text.replace("@adapt", "");
        if !spec.adapts && own.as_ref().is_some_and(|model| model.rules != *rules) {
            spec.adapts = true;
            spec.text += "@adapt";
        }
        let entrant = Entrant {
            is_refereed: true,
            ..spec.entrant(own, rules, catalog, self.limit(), &Solver::default())?
        };
        let is_at_home = match &entrant.kind {
            players::Kind::Model(model) => {
                matches!(model.last_training(), (own, training) if own == rules && training.steps > 0)
            }
            kind => matches!(kind, players::Kind::External(_) | players::Kind::Perfect(_)),
        };
        let warning = format!(
            "{asked} was not trained on {name}, and may misjudge it. Without --player, one is trained"
        );
        Ok((Some(entrant), (!is_at_home).then_some(warning)))
    }

    /// White's result with perfect play, or else why it is not known.
    fn solve<G: Game>(&self, game: &G, entrant: &Entrant) -> Result<i32, String> {
        let megabytes = self.memory.unwrap_or(SOLVING_MEGABYTES);
        let stop = signals::interruption().inner(self.memory.is_none().then_some(SOLVING_TIME));
        let flags = SolverFlags {
            memory: Some(megabytes),
            threads: self.threads,
        };
        // `perfect` has solved the game already.
        let own_solver = flags.solver(&stop);
        let solver = entrant.solver().unwrap_or(&own_solver);
        let solution = solver.solve(game, &game.start()).map_err(|_| {
            let cause = if signals::cause().is_some() {
                "it was stopped".to_owned()
            } else if stop.is_requested() {
                format!(
                    "it takes over {} seconds; --memory MB lifts that limit",
                    SOLVING_TIME.as_secs()
                )
            } else {
                format!("the game is too large for {megabytes} MB; --memory MB allows more")
            };
            format!("Solving gave up, as {cause}.")
        })?;
        let outcomes = solution
            .outcomes(&History::new(game))
            .into_iter()
            .map(|(_, outcome)| outcome);
        Ok(outcomes
            .max()
            .expect("the game is not over before it begins"))
    }

    fn given_openings<G: Game>(&self, game: &G) -> Result<Option<Openings<G>>> {
        let listed = self
            .openings
            .as_ref()
            .map(|path| Openings::read(game, path))
            .transpose()?;
        Ok(listed.or(self.opening_turns.map(Openings::Random)))
    }
}

impl Task<(&Subject<'_>, &Progress)> for &Args {
    type Output = Option<Variant>;

    /// Gives `None` if it is stopped before a game has ended.
    fn run_on<G: Game>(
        self,
        game: &G,
        (subject, progress): (&Subject, &Progress),
    ) -> Result<Option<Variant>> {
        let Subject {
            name,
            entrant,
            warning,
            ..
        } = subject;
        let entrant = entrant
            .as_ref()
            .expect("only a stop leaves a subject without its player");
        let threads = match_flags::games_at_once(std::slice::from_ref(entrant), self.threads);
        let advance = &|is_counted: bool| match is_counted {
            true => progress.advance(1, format!("({name})")),
            false => progress.advance(0, format!("({name}, again without a module)")),
        };
        let study = Study {
            game,
            entrant,
            seed: self.seed,
            threads,
            stop: &signals::interruption(),
            advance,
        };
        let games = study.play(self.games, self.given_openings(game)?.as_ref())?;
        let played = games.len();
        let games = balance::distinct(games, |played| &played.history);
        if games.is_empty() {
            return Ok(None);
        }
        let solved = progress.bar.suspend(|| self.solve(game, entrant));
        let variant = Variant {
            name: (*name).to_owned(),
            player: entrant.name.clone(),
            warning: warning.clone(),
            findings: Findings::of(played, &games),
            first_turns: study
                .first_turns()?
                .into_iter()
                .map(|(turn, white_score)| FirstTurn { turn, white_score })
                .collect(),
            modules: study.modules(&games)?,
            solved: solved.clone().ok(),
            unsolved: solved.err(),
        };
        if let Some(path) = self
            .save_openings
            .as_ref()
            .filter(|_| !study.stop.is_requested())
        {
            let line = |played: &Played<G>| {
                nutcracker_engine::game::notation::format_turns(
                    game,
                    &played.history.turns()[..played.opening_turns],
                ) + "\n"
            };
            let lines: String = games.iter().map(line).collect();
            OPENINGS.write(
                path,
                format!("# {}\n{lines}", OPENINGS.blank_stamp()).into(),
            )?;
        }
        Ok(Some(variant))
    }
}

struct Check;

impl Task<Check> for &Args {
    type Output = ();

    fn run_on<G: Game>(self, game: &G, _: Check) -> Result<()> {
        ensure!(
            game.ending(&game.start()).is_none(),
            "under these rules the game is over before it begins"
        );
        self.given_openings(game).map(drop)
    }
}
