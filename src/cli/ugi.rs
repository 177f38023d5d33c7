use super::options::{Defaults, SoloFlags};
use super::output;
use crate::game::RuleTable;
use crate::game::registry::with_game;
use crate::players::spec::Spec;
use crate::players::ugi::engine::Engine;
use crate::{Result, Stop};

/// Speak the Universal Game Interface on standard input and output.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  printf 'position startpos moves c3\\ngo movetime 100\\n' | nutcracker ugi builtin")]
pub struct Args {
    /// A model file, a run folder, builtin, random, uct or alphabeta
    #[arg(default_value = "builtin")]
    player: String,
    #[command(flatten)]
    flags: SoloFlags,
}

impl Args {
    pub fn run(self, defaults: &Defaults) -> Result<()> {
        let (game, entrant) = self.flags.entrant(&self.player, 1, defaults)?;
        with_game!(&game, game => entrant.introduced(game, &Stop::new()))?;
        let spec = Spec::parse(&self.player)?;
        let limit = entrant.limit;
        let reseat = |rules: &RuleTable| spec.entrant(None, rules, defaults.load_builtin, limit);
        Engine {
            entrant,
            seed: self.flags.seed.unwrap_or(0),
            reseat: &reseat,
            say: &|line| output::say(crate::io::text::printable(line)),
        }
        .run(game, &mut std::io::stdin().lock());
        Ok(())
    }
}
