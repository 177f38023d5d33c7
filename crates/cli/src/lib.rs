//! The commands that play, and what all commands share. Each command parses, calls the library, and
//! prints.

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

/// Parses the arguments, taking `-1` for a value that can be refused by name, not for a flag. Then
/// readies the process for any command.
pub fn parse<C: FromArgMatches>(
    command: clap::Command,
    catalog: &Catalog,
    arguments: impl IntoIterator<Item = OsString>,
) -> C {
    let matches = command
        .mut_subcommands(|command| fitted(command, catalog).allow_negative_numbers(true))
        .get_matches_from(arguments);
    if let Err(cause) = signals::watch() {
        output::note(format!(
            "warning: Ctrl-C will end the program at once: {cause}"
        ));
    }
    let threads = matches
        .subcommand()
        .and_then(|(_, flags)| flags.try_get_one::<usize>("threads").ok()?);
    let most = nutcracker_parallel::most_threads();
    if let Some(threads) = threads.filter(|&&threads| threads > most) {
        output::note(format!(
            "warning: {threads} threads are too many for {} cores, so {most} run at once",
            limits::cores()
        ));
    }
    C::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
}

/// With the help for this program's games.
fn fitted(command: clap::Command, catalog: &Catalog) -> clap::Command {
    let is_idle = command.get_name() == "serve" && !catalog.games().any(|game| game.has_page());
    let rules = format!(
        "A preset ({}), or a TOML file with a [rules] table",
        catalog.preset_names().join(", ")
    );
    command.hide(is_idle).mut_args(|flag| {
        if flag.get_long() == Some("rules") {
            flag.help(&rules)
        } else {
            flag
        }
    })
}

pub fn finish(result: Result<()>) -> ExitCode {
    let Err(error) = result else {
        return ExitCode::SUCCESS;
    };
    output::note(format!("error: {error}"));
    ExitCode::from(if error.kind() == ErrorKind::Failure {
        1
    } else {
        2
    })
}
