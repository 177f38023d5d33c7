//! The command `balance`.

mod player;
mod variant;

use std::path::PathBuf;

use nutcracker_arena::matches::openings::OPENINGS_FILE;
use nutcracker_arena::matches::openings::Openings;
use nutcracker_arena::players::Entrant;
use nutcracker_cli::options::{self, LimitFlags, RulesFlag};
use nutcracker_cli::output::{self, Progress, say};
use nutcracker_cli::signals;
use nutcracker_engine::game::{Game, RuleTable};
use nutcracker_engine::players::Limit;
use nutcracker_engine::{GameList, Games, Result, Task, ensure, limits};
use nutcracker_store::{files, text};
use serde_json::{Value, json};

use crate::report::balance::Variant;
use crate::report::{self, BALANCE_PAGE};

const DEFAULT_LIMIT: Limit = Limit {
    simulations: Some(400),
    ..Limit::NONE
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
    #[arg(
        long,
        value_name = "N",
        default_value = "1000",
        value_parser = options::whole::<u64>(1, 1_000_000)
    )]
    games: u64,
    #[command(flatten)]
    limit: LimitFlags,
    /// Open with so many random turns, as arena does [default: turns that the player finds about
    /// equally good]
    #[arg(
        long,
        value_name = "N",
        value_parser = options::whole::<u32>(0, limits::OPENING_TURNS.into())
    )]
    opening_turns: Option<u32>,
    /// Your own openings: one position, or one list of turns, a line
    #[arg(long, value_name = "FILE", conflicts_with = "opening_turns")]
    openings: Option<PathBuf>,
    /// Write the player's openings to this file, for arena --openings
    #[arg(
        long,
        value_name = "FILE",
        conflicts_with_all = ["opening_turns", "openings"],
        value_parser = options::output()
    )]
    save_openings: Option<PathBuf>,
    /// The page to write
    #[arg(
        long,
        value_name = "FILE",
        default_value = "balance.html",
        value_parser = options::output()
    )]
    out: PathBuf,
    /// The most memory for solving the rules, which then may take any time [default: 256, and 20
    /// seconds]
    #[arg(
        long,
        value_name = "MB",
        value_parser = options::whole::<usize>(1, limits::SOLVER_MEGABYTES)
    )]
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

/// A set of rules to be studied, with its player.
struct Subject<'a> {
    name: &'a str,
    rules: RuleTable,
    /// `None` until one is trained.
    entrant: Option<Entrant>,
    /// If the player was not trained on these rules.
    warning: Option<String>,
}

impl Args {
    pub fn run(self, games: &Games<impl GameList>) -> Result<()> {
        let stop = signals::interruption();
        self.check_outputs()?;
        let mut subjects = Vec::new();
        for name in &self.rules {
            subjects.push(self.prepare(name, games)?);
        }
        for warning in subjects
            .iter()
            .filter_map(|subject| subject.warning.clone())
        {
            output::warn(warning);
        }
        for subject in &mut subjects {
            if subject.entrant.is_none() && !stop.is_requested() {
                let trained = self.train_player(subject, games);
                subject.entrant = Some(trained.map_err(|error| error.at(subject.name))?);
            }
        }

        let progress = Progress::new(self.games * subjects.len() as u64, "games");
        let mut variants = Vec::new();
        for subject in &subjects {
            if stop.is_requested() {
                break;
            }
            variants.extend(games.run(&subject.rules, &self, (subject, &progress))?);
        }
        drop(progress);

        // Part of a study must not replace the page of a whole one.
        let is_finished = !stop.is_requested();
        let mut written = Ok(());
        let mut page = None;
        if is_finished {
            written = self.write_page(&subjects, &variants);
            if written.is_ok() {
                page = Some(self.out.display().to_string());
            }
        }
        if self.json {
            let variants = to_json(&variants, games);
            say(json!({ "is_finished": is_finished, "variants": variants, "report": page }));
        } else {
            say(to_text(&variants, is_finished, page));
        }
        written
    }

    fn check_outputs(&self) -> Result<()> {
        BALANCE_PAGE.expect_replaceable(&self.out)?;
        let Some(path) = &self.save_openings else {
            return Ok(());
        };
        ensure!(
            self.rules.len() == 1,
            "--save-openings takes one set of rules, as openings belong to theirs"
        );
        ensure!(
            files::resolve(path) != files::resolve(&self.out),
            "--save-openings and --out are the same file"
        );
        OPENINGS_FILE.expect_replaceable(path)
    }

    /// Finds the rules and their player, and refuses what can be refused before a game is played.
    fn prepare<'a>(&self, name: &'a str, games: &Games<impl GameList>) -> Result<Subject<'a>> {
        let flag = RulesFlag {
            rules: Some(name.to_owned()),
        };
        let mut subject = Subject {
            name,
            rules: flag.table(games)?,
            entrant: None,
            warning: None,
        };
        self.choose_player(&mut subject, games)
            .map_err(|error| error.at(name))?;
        games
            .run(&subject.rules, self, CheckPlayable)
            .map_err(|error| error.at(name))?;
        Ok(subject)
    }

    fn limit(&self) -> Limit {
        self.limit.limit().or(DEFAULT_LIMIT)
    }

    /// The openings that a flag gives. Without one, the player makes its own.
    fn given_openings<G: Game>(&self, game: &G) -> Result<Option<Openings<G>>> {
        match &self.openings {
            Some(path) => Ok(Some(Openings::read(game, path)?)),
            None => Ok(self.opening_turns.map(Openings::Random)),
        }
    }

    fn write_page(&self, subjects: &[Subject], variants: &[Variant]) -> Result<()> {
        let limit = match &subjects[0].entrant {
            Some(entrant) => entrant.limit,
            None => self.limit(),
        };
        let mut remarks: Vec<String> = subjects
            .iter()
            .filter_map(|subject| subject.warning.clone())
            .collect();
        remarks.push(format!(
            "Each player met itself at {} a turn. A first turn is shown with White's expected \
             score. A module's worth is how many points of 100 its side loses when the game is \
             played again without it.",
            limit.describe()
        ));
        let body = [
            report::paragraphs(&conclusions(variants)),
            report::balance::table(variants).to_html(),
            report::paragraphs(&remarks),
        ];
        report::write_page(
            BALANCE_PAGE,
            &self.out,
            "How do these rules play?",
            &body.concat(),
        )
    }
}

fn conclusions(variants: &[Variant]) -> Vec<String> {
    variants.iter().map(Variant::conclusion).collect()
}

fn to_json(variants: &[Variant], games: &Games<impl GameList>) -> Vec<Value> {
    let module_names: Vec<&str> = games.games().flat_map(|game| game.module_names()).collect();
    variants
        .iter()
        .map(|variant| variant.to_json(&module_names))
        .collect()
}

/// `page` is the path of the page, if it was written.
fn to_text(variants: &[Variant], is_finished: bool, page: Option<String>) -> String {
    let last_line = match page {
        Some(page) => format!("The page is {}.", text::printable(page)),
        None if is_finished => String::new(),
        None => "The study is not finished, so no file is written.".to_owned(),
    };
    let table = report::balance::table(variants);
    format!("{table}\n{}\n{last_line}", conclusions(variants).join("\n"))
}

struct CheckPlayable;

impl Task<CheckPlayable> for &Args {
    type Output = ();

    fn run_on<G: Game>(self, game: &G, _: CheckPlayable) -> Result<()> {
        ensure!(
            game.ending(&game.start()).is_none(),
            "under these rules the game is over before it begins"
        );
        self.given_openings(game)?;
        Ok(())
    }
}
