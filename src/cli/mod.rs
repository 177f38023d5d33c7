//! The command line. Each command parses its arguments, calls the library, and prints.
//!
//! [`main_for`] gives a game of your own all the commands of `nutcracker`.

mod accuracy;
mod arena;
mod balance;
mod bench;
mod compare;
mod config;
mod config_flags;
mod examples;
mod export;
mod init;
mod inspect;
mod ladder;
mod match_flags;
mod new;
mod openings;
mod perft;
mod report;
mod selfplay;
mod solve;
mod stats;
mod train;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use nutcracker_cli::commands::{analyze, gtp, play, review, serve, ugi, worker};
use nutcracker_cli::examples::Examples;
use nutcracker_cli::output;
use nutcracker_engine::game::Game;
use nutcracker_engine::{GameList, Games};
use nutcracker_store::text;

use crate::export::{Origin, is_copied_bot};
#[doc(hidden)]
pub use crate::libtorch::remember_cores;
use crate::libtorch::{self, LibTorch};

/// Train, evaluate and export players of Nutcrackers, by self-play.
#[derive(Parser)]
#[command(name = "nutcracker", version)]
enum NutcrackerCommand {
    #[command(flatten)]
    Shared(Box<Command>),
    New(new::Args),
}

// The commands that a program with a game of its own has too.
#[derive(Parser)]
#[command(version)]
enum Command {
    Train(train::Args),
    Config(config::Args),
    Selfplay(selfplay::Args),
    Arena(arena::Args),
    Ladder(ladder::Args),
    Openings(openings::Args),
    Stats(stats::Args),
    Solve(solve::Args),
    Accuracy(accuracy::Args),
    Compare(compare::Args),
    Balance(balance::Args),
    Export(export::Args),
    Ugi(ugi::Args),
    Gtp(gtp::Args),
    Play(play::Args),
    Serve(serve::Args),
    Analyze(analyze::Args),
    Review(review::Args),
    Report(report::Args),
    Inspect(inspect::Args),
    Perft(perft::Args),
    Bench(bench::Args),
    Worker(worker::Args),

    /// Print completions for a shell.
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

/// The commands and flags of `nutcracker`, for a game of your own.
///
/// ```no_run
/// # use nutcracker::game::ConnectFour as MyGame;
/// fn main() -> std::process::ExitCode {
///     nutcracker::cli::main_for(MyGame)
/// }
/// ```
pub fn main_for<G: Game>(game: G) -> ExitCode {
    main_for_own_game(game, Origin::Program)
}

/// Like [`main_for`], in a package that `nutcracker new` has written. `manifest` is the path of its
/// `Cargo.toml`, with which `export` can compile the rules for the web, Python and C.
pub fn main_for_package<G: Game>(game: G, manifest: &str) -> ExitCode {
    main_for_own_game(game, Origin::Package { manifest })
}

fn main_for_own_game<G: Game>(game: G, origin: Origin) -> ExitCode {
    let games = Games::new((game,)).untested();
    if is_copied_bot() {
        return nutcracker_cli::bot::main(games);
    }
    let program = program_name();
    let names = Examples::of_own_game(&program, &games.label(&games.rules));
    let about = format!(
        "Train, evaluate and export players of {}, by self-play",
        games.rules.game_name()
    );
    let command_line = || {
        let command = Command::command().name(&program).about(&about);
        let command = command.mut_subcommand("export", |export| export::fit_help(export, origin));
        examples::add_to_help(command, &names)
    };
    run(parse(command_line(), &games), command_line, &games, origin)
}

/// The program `nutcracker`, which was built from this checkout.
#[doc(hidden)]
pub fn main_with(games: Games<impl GameList>, checkout: &Path) -> ExitCode {
    let command_line = || {
        // GTP cannot express the turns of this program's games.
        let command = NutcrackerCommand::command().mut_subcommand("gtp", |gtp| gtp.hide(true));
        examples::add_to_help(command, &Examples::of_nutcracker())
    };
    match parse(command_line(), &games) {
        NutcrackerCommand::Shared(command) => run(
            *command,
            command_line,
            &games,
            Origin::Nutcracker { checkout },
        ),
        NutcrackerCommand::New(args) => nutcracker_cli::finish(args.run()),
    }
}

/// The program's name, as the user has called it.
fn program_name() -> String {
    let program = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    text::printable(program.file_stem().unwrap_or_default().to_string_lossy())
}

fn parse<C: Parser>(command_line: clap::Command, games: &Games<impl GameList>) -> C {
    libtorch::restore_cores();
    libtorch::silence_guarded_panics();
    nutcracker_cli::parse(command_line, games, std::env::args_os())
}

/// `command_line` builds the description of the commands, for `completions`.
fn run(
    command: Command,
    command_line: impl Fn() -> clap::Command,
    games: &Games<impl GameList>,
    origin: Origin,
) -> ExitCode {
    // Every command asks the default game for its presets, settings and board, even if it then
    // plays other rules. So that game is checked first.
    if let Err(error) = games.expect_conformance(&games.rules) {
        return nutcracker_cli::finish(Err(error));
    }
    nutcracker_cli::finish(match command {
        Command::Train(args) => args.run(games),
        Command::Config(args) => args.run(games),
        Command::Selfplay(args) => args.run(games),
        Command::Arena(args) => args.run(games),
        Command::Ladder(args) => args.run(games),
        Command::Openings(args) => args.run(games),
        Command::Solve(args) => args.run(games),
        Command::Accuracy(args) => args.run(games),
        Command::Compare(args) => args.run(games),
        Command::Balance(args) => args.run(games),
        Command::Ugi(args) => args.run(games),
        Command::Gtp(args) => args.run(games),
        Command::Play(args) => args.run(games),
        Command::Serve(args) => args.run(games),
        Command::Analyze(args) => args.run(games),
        Command::Review(args) => args.run(games),
        Command::Report(args) => args.run(games),
        Command::Inspect(args) => args.run(games),
        Command::Perft(args) => args.run(games),
        Command::Bench(args) => args.run(games),
        Command::Export(args) => args.run(games, origin),
        Command::Stats(args) => args.run(),
        Command::Worker(args) => args.run::<LibTorch>(games),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            let mut command = command_line();
            let name = command.get_name().to_owned();
            clap_complete::generate(shell, &mut command, name, &mut script);
            output::write_raw(String::from_utf8_lossy(&script));
            Ok(())
        }
    })
}
