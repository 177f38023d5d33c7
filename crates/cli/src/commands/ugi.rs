//! The command `ugi`.

use nutcracker_arena::players::spec::Spec;
use nutcracker_arena::ugi_engine::Engine;
use nutcracker_engine::game::RuleTable;
use nutcracker_engine::{GameList, Games, Result, Stop};
use nutcracker_solver::Solver;
use nutcracker_store::text;

use crate::options::SoloFlags;
use crate::output;

/// Speak the Universal Game Interface on standard input and output.
#[derive(clap::Args)]
pub struct Args {
    /// A model file, a run folder, builtin, random, uct, alphabeta or perfect
    #[arg(default_value = "builtin")]
    player: String,
    #[command(flatten)]
    flags: SoloFlags,
}

impl Args {
    pub fn run(self, games: &Games<impl GameList>) -> Result<()> {
        let (rules, entrant) = self.flags.entrant(&self.player, 1, games)?;
        // A player that cannot start is an error now, and not at the first `go`.
        games.run(&rules, &entrant, &Stop::new())?;

        let spec = Spec::parse(&self.player, games)?;
        let limit = entrant.limit;
        let solver = Solver::default();
        let entrant_for = |rules: &RuleTable| spec.entrant(None, rules, games, limit, &solver);
        let say = |line: &str| output::say(text::printable(line));
        let seed = self.flags.seed_or_new();
        let shows_seed = self.flags.seed.is_none();
        let engine = Engine::new(entrant, seed, shows_seed, &entrant_for, &say);
        engine.run(games, rules, &mut std::io::stdin().lock())
    }
}
