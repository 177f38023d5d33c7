//! The part of the command line that the program `nutcracker` and an exported bot share.
//!
//! | module | holds |
//! |---|---|
//! | [`options`] | the flags and value parsers that several commands have |
//! | [`output`] | results on standard output, and progress bars and notes on standard error |
//! | [`commands`] | `ugi`, `gtp`, `play`, `serve`, `analyze`, `review` and `worker` |
//! | [`examples`] | the example at the end of each command's help |
//! | [`signals`] | how Ctrl-C and the like stop a command |
//! | [`solving`] | the solver's progress bar |
//! | `server` | the HTTP server behind `serve` |
//! | [`bot`] | the `main` of an exported bot |
//!
//! A bot is built from this crate, so it must not depend on training, LibTorch or any one game.

pub mod bot;
pub mod commands;
pub mod examples;
pub mod options;
pub mod output;
mod server;
pub mod signals;
pub mod solving;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::FromArgMatches;
use nutcracker_engine::{Catalog, ErrorKind, Result, limits};

/// The exit status when the program has failed, and when it was given something wrong.
const FAILURE: u8 = 1;
const BAD_INPUT: u8 = 2;

/// Parses the arguments, or exits with clap's message. It also installs the signal handlers.
pub fn parse<C: FromArgMatches>(
    program: clap::Command,
    catalog: &Catalog,
    arguments: impl IntoIterator<Item = OsString>,
) -> C {
    // `-1` is taken for a value, so that the error names its flag and the allowed range.
    let matches = program
        .mut_subcommands(|command| for_games(command, catalog).allow_negative_numbers(true))
        .get_matches_from(arguments);
    if let Err(cause) = signals::watch() {
        output::warn(format!("Ctrl-C will end the program at once: {cause}"));
    }
    if let Some((_, flags)) = matches.subcommand()
        && let Ok(Some(&threads)) = flags.try_get_one::<usize>("threads")
    {
        warn_of_too_many(threads);
    }
    C::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
}

fn warn_of_too_many(threads: usize) {
    let most = nutcracker_parallel::most_threads();
    if threads > most {
        let cores = limits::cores();
        output::warn(format!(
            "{threads} threads are too many for {cores} cores, so {most} run at once"
        ));
    }
}

/// Fits a command's help to this program's games: `--rules` lists their presets.
fn for_games(command: clap::Command, catalog: &Catalog) -> clap::Command {
    let help_for_rules = format!(
        "A preset ({}), or a TOML file with a [rules] table",
        catalog.preset_names().join(", ")
    );
    command.mut_args(|flag| {
        if flag.get_long() == Some("rules") {
            flag.help(&help_for_rules)
        } else {
            flag
        }
    })
}

/// Prints a command's error, if it has one, and gives the exit status.
pub fn finish(result: Result<()>) -> ExitCode {
    let Err(error) = result else {
        return ExitCode::SUCCESS;
    };
    output::note(format!("error: {error}"));
    match error.kind() {
        ErrorKind::Failure => ExitCode::from(FAILURE),
        _ => ExitCode::from(BAD_INPUT),
    }
}
