//! The command `perft`.

use nutcracker_cli::options::{self, RulesFlag};
use nutcracker_cli::output::say;
use nutcracker_engine::game::{Game, History};
use nutcracker_engine::{GameList, Games, Result, Task, limits};

use crate::perft::perft;

/// Count the sequences of so many turns, draw rules aside.
#[derive(clap::Args)]
pub struct Args {
    /// The number of turns
    #[arg(value_parser = options::whole::<u32>(0, limits::DEPTH.into()))]
    depth: u32,
    /// The position to count from [default: the start]
    #[arg(long, value_name = "P")]
    position: Option<String>,
    #[command(flatten)]
    rules: RulesFlag,
    /// Threads to count on
    #[arg(long, value_name = "N", default_value = "1", value_parser = options::threads)]
    threads: usize,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, games: &Games<impl GameList>) -> Result<()> {
        games.run(&self.rules.table(games)?, &self, ())
    }
}

impl Task<()> for &Args {
    type Output = ();

    fn run_on<G: Game>(self, game: &G, (): ()) -> Result<()> {
        let history = History::parse(game, self.position.as_deref(), "")?;
        let count = perft(game, history.position(), self.depth, self.threads)?;
        if self.json {
            say(serde_json::json!({ "depth": self.depth, "count": count }));
        } else {
            say(count);
        }
        Ok(())
    }
}
