//! The command `config`.

use nutcracker_cli::output;
use nutcracker_engine::{GameList, Games, Result};
use nutcracker_store::Config;

use super::config_flags::ConfigFlags;

/// Print the whole default configuration, commented, as a file that --config reads.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: ConfigFlags,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, games: &Games<impl GameList>) -> Result<()> {
        let config = Config::resolve(games, &self.config.sources(games)?)?;
        config.check()?;
        output::write(if self.json {
            format!("{}\n", serde_json::json!(config))
        } else {
            config.to_toml()
        });
        Ok(())
    }
}
