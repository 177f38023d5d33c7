//! The command line: each command parses, calls the library, and prints.

mod analyze;
mod arena;
mod balance;
mod bench;
mod bot;
mod compare;
mod config;
mod export;
mod inspect;
mod ladder;
mod options;
mod output;
mod perft;
mod play;
mod report;
mod review;
mod selfplay;
mod serve;
mod signals;
mod stats;
mod train;
mod ugi;
mod worker;

use std::process::ExitCode;

pub use bot::bot_main;
use clap::{CommandFactory, FromArgMatches, Parser};
use options::Defaults;

pub use crate::affinity::remember as remember_cores;
use crate::{ErrorKind, Model, Result, limits};

/// More than this gets a warning.
const THREADS_A_CORE: usize = 4;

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
    Stats(stats::Args),
    Compare(compare::Args),
    Balance(balance::Args),
    Export(export::Args),
    Ugi(ugi::Args),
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
    #[command(
        after_help = "Example:\n  nutcracker completions bash > ~/.local/share/bash-completion/completions/nutcracker"
    )]
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

/// Parses the arguments, taking `-1` for a value that can be refused by name, not for a flag. Then readies the
/// process for any command.
fn parse<C: CommandFactory + FromArgMatches>(arguments: impl IntoIterator<Item = std::ffi::OsString>) -> C {
    let matches =
        C::command().mut_subcommands(|command| command.allow_negative_numbers(true)).get_matches_from(arguments);
    if let Err(cause) = signals::watch() {
        output::note(format!("warning: Ctrl-C will end the program at once: {cause}"));
    }
    let threads = matches.subcommand().and_then(|(_, flags)| flags.try_get_one::<usize>("threads").ok()?);
    if let Some(threads) = threads.filter(|&&threads| threads > THREADS_A_CORE * limits::cores()) {
        output::note(format!("warning: {threads} threads on {} cores only slow each other down", limits::cores()));
    }
    C::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
}

fn finish(result: Result<()>) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    output::note(format!("error: {error}"));
    ExitCode::from(if error.kind() == ErrorKind::Failure { 1 } else { 2 })
}

/// The program `nutcracker`.
pub fn main() -> ExitCode {
    crate::affinity::restore();
    let defaults = &Defaults { load_builtin: Model::builtin, rules: Defaults::base_rules() };
    finish(match parse(std::env::args_os()) {
        Command::Train(args) => args.run(defaults),
        Command::Config(args) => args.run(defaults),
        Command::Selfplay(args) => args.run(defaults),
        Command::Arena(args) => args.run(defaults),
        Command::Ladder(args) => args.run(defaults),
        Command::Compare(args) => args.run(defaults),
        Command::Balance(args) => args.run(defaults),
        Command::Export(args) => args.run(defaults),
        Command::Ugi(args) => args.run(defaults),
        Command::Play(args) => args.run(defaults),
        Command::Serve(args) => args.run(defaults),
        Command::Analyze(args) => args.run(defaults),
        Command::Review(args) => args.run(defaults),
        Command::Inspect(args) => args.run(defaults),
        Command::Perft(args) => args.run(defaults),
        Command::Bench(args) => args.run(defaults),
        Command::Stats(args) => args.run(),
        Command::Report(args) => args.run(),
        Command::Worker(args) => args.run::<true>(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "nutcracker", &mut script);
            output::write_raw(String::from_utf8_lossy(&script));
            Ok(())
        }
    })
}
