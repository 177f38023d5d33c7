//! The examples at the end of each command's help, written for the program that shows them.

/// What an example needs to know of the program and its game.
pub struct Examples {
    /// The program's name, as the user types it.
    pub program: String,
    /// The name of the default rules.
    pub rules: String,
    /// A trained player that exists, at the latest after `train`.
    pub player: String,
    /// A player that the user has trained.
    pub trained: String,
    /// Whether the examples may use the presets and the notation of Nutcrackers.
    pub is_nutcrackers: bool,
}

impl Examples {
    /// For the program `nutcracker`.
    pub fn of_nutcracker() -> Examples {
        Examples {
            player: "builtin".to_owned(),
            is_nutcrackers: true,
            ..Examples::of_own_game("nutcracker", "base")
        }
    }

    /// For a user's program, which ships no model.
    pub fn of_own_game(program: &str, rules: &str) -> Examples {
        Examples {
            program: program.to_owned(),
            rules: rules.to_owned(),
            player: format!("runs/{rules}"),
            trained: format!("runs/{rules}"),
            is_nutcrackers: false,
        }
    }

    /// For an exported bot, which has one model and plays its rules alone.
    pub fn of_bot() -> Examples {
        Examples {
            player: "builtin".to_owned(),
            trained: "builtin".to_owned(),
            ..Examples::of_own_game("./bot", "")
        }
    }

    /// These words for Nutcrackers, and nothing for another game.
    pub fn if_nutcrackers(&self, words: &'static str) -> &'static str {
        if self.is_nutcrackers { words } else { "" }
    }

    /// The example of one of this crate's commands, by its name.
    pub fn of_shared_command(&self, name: &str) -> Option<String> {
        let Examples {
            program,
            player,
            trained,
            ..
        } = self;
        let full_rules = self.if_nutcrackers(" --rules full");
        let turns = self.if_nutcrackers(" --turns \"c3 d3 c2\"");
        let moves = self.if_nutcrackers(" moves c3");
        Some(match name {
            "ugi" => format!(
                "printf 'position startpos{moves}\\ngo movetime 100\\n' | {program} ugi {player}"
            ),
            "gtp" => format!("echo 'genmove black' | {program} gtp {player} --movetime 100"),
            "play" => format!("{program} play {player}{full_rules} --colour black --level 2"),
            "serve" => format!("{program} serve {trained} --port 8080"),
            "analyze" => format!("{program} analyze {player}{turns} --movetime 500"),
            "review" => format!("{program} review {player} games.jsonl --movetime 100"),
            "worker" => format!(
                "{program} worker --broker redis://HOST\n\n\
                 A password may be given in NUTCRACKER_BROKER_PASSWORD."
            ),
            _ => return None,
        })
    }
}

/// Ends the help of a program with `overall`, and that of each command with its own example.
pub fn add_to_help(
    program: clap::Command,
    overall: &str,
    example_of: impl Fn(&str) -> Option<String>,
) -> clap::Command {
    let section = |example: &str| format!("Example:\n  {example}");
    program
        .after_help(section(overall))
        .mut_subcommands(|command| match example_of(command.get_name()) {
            Some(example) => command.after_help(section(&example)),
            None => command,
        })
}
