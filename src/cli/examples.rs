//! The examples in the help of the commands that a bot does not have.

use nutcracker_cli::examples::{self, Examples};

/// Ends the help of the program, and of each of its commands, with an example.
pub fn add_to_help(command: clap::Command, names: &Examples) -> clap::Command {
    let Examples {
        program, trained, ..
    } = names;
    let overall = format!("{program} train --minutes 3 && {program} serve {trained}");
    examples::add_to_help(command, &overall, |name| example_of(name, names))
}

fn example_of(command: &str, names: &Examples) -> Option<String> {
    let Examples {
        program,
        rules,
        trained: run,
        ..
    } = names;
    let full_rules = names.if_nutcrackers(" --rules full");
    let small_rules = names.if_nutcrackers(" --rules small.toml");
    let more_rules = names.if_nutcrackers(" full house.toml");
    let arguments = match command {
        "train" => format!("{full_rules} --minutes 3"),
        "config" => format!("{full_rules} > my.toml"),
        "selfplay" => format!(" {run} --games 100 --records games.jsonl"),
        "arena" => format!(" {run} alphabeta --movetime 10 --games 400"),
        "ladder" => format!(" {run} alphabeta --anchor alphabeta --games 100"),
        "openings" => format!(" {run} --count 600 --out openings.txt"),
        "stats" => " 4 18 57 36 25 --sprt 0,20".to_owned(),
        "solve" => format!("{small_rules} --sample 1000 --out solved.jsonl"),
        "accuracy" => format!(" {run} --positions solved.jsonl --sims 200"),
        "compare" => " --vary network.width=64,128 --minutes 2 --out runs/width".to_owned(),
        "balance" => format!(" {rules}{more_rules} --games 2000"),
        "export" => format!(" {run} --format bot --out my-bot"),
        "report" => format!(" {run}\n  {program} report runs/a runs/b --by games --out both.html"),
        "inspect" => {
            format!(" {run}\n  {program} inspect {run}/replay/000001.shard --records games.jsonl")
        }
        "perft" => format!(" 5{full_rules}"),
        "bench" => format!(" {run}"),
        "new" => " my-game --nutcracker path/to/nutcracker".to_owned(),
        "completions" => format!(" bash > ~/.local/share/bash-completion/completions/{program}"),
        _ => return names.of_shared_command(command),
    };
    Some(format!("{program} {command}{arguments}"))
}
