//! The command line: each command parses, calls the library, and prints.

mod analyze;
mod arena;
mod config;
mod ladder;
mod options;
mod output;
mod perft;
mod selfplay;
mod train;
mod ugi;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};
use options::Home;

use crate::game::registry::AnyGame;
use crate::{ErrorKind, Model, Result};

/// Train, evaluate and export players of Nutcrackers, by self-play.
#[derive(Parser)]
#[command(
    name = "nutcracker",
    version,
    after_help = "Example:\n  nutcracker train --minutes 3 && nutcracker serve runs/base"
)]
enum Command {
    Train(train::Args),
    Config(config::Args),
    Selfplay(selfplay::Args),
    Arena(arena::Args),
    Ladder(ladder::Args),
    Ugi(ugi::Args),
    Analyze(analyze::Args),
    Perft(perft::Args),
    /// Print completions for a shell.
    #[command(
        after_help = "Example:\n  nutcracker completions bash > ~/.local/share/bash-completion/completions/nutcracker"
    )]
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

/// Parses the arguments, taking `-1` for a value that can be refused by name, not for a flag.
fn parse<C: CommandFactory + FromArgMatches>(arguments: impl IntoIterator<Item = std::ffi::OsString>) -> C {
    let matches =
        C::command().mut_subcommands(|command| command.allow_negative_numbers(true)).get_matches_from(arguments);
    C::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
}

fn finish(result: Result<()>) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    output::note(format!("error: {error}"));
    ExitCode::from(if error.kind() == ErrorKind::Failure { 1 } else { 2 })
}

/// The program `nutcracker`.
pub fn main() -> ExitCode {
    let command: Command = parse(std::env::args_os());
    finish(AnyGame::preset("base").and_then(|base| {
        let home = &Home { shelf: Model::builtin, rules: base.rules() };
        match command {
            Command::Train(args) => args.run(home),
            Command::Config(args) => args.run(home),
            Command::Selfplay(args) => args.run(home),
            Command::Arena(args) => args.run(home),
            Command::Ladder(args) => args.run(home),
            Command::Ugi(args) => args.run(home),
            Command::Analyze(args) => args.run(home),
            Command::Perft(args) => args.run(home),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Command::command(), "nutcracker", &mut script);
                output::write(String::from_utf8_lossy(&script));
                Ok(())
            }
        }
    }))
}
