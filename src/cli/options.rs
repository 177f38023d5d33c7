//! Flags that several commands share.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use crate::arena::Match;
use crate::arena::openings::Openings;
use crate::arena::record::Record;
use crate::config::Layer;
use crate::error::ensure;
use crate::game::registry::AnyGame;
use crate::game::{Game, RuleTable};
use crate::io::text;
use crate::players::spec::{self, ModelLoader, Spec};
use crate::players::{Clock, Entrant, Limit};
use crate::{Model, Result, limits};

pub const ONE_SECOND: Limit = Limit { time: Some(Duration::from_secs(1)), ..Limit::NONE };
pub const MATCH_LIMIT: Limit = Limit { simulations: Some(800), ..Limit::NONE };

/// Reads a whole number within bounds.
pub fn whole<T: TryFrom<u64> + Default>(least: u64, most: u64) -> impl Fn(&str) -> Result<T> + Clone {
    move |written| Ok(text::whole(written, least, most)?.try_into().unwrap_or_default())
}

pub fn threads(written: &str) -> Result<usize> {
    whole(1, limits::THREADS as u64)(written)
}

pub fn seed(written: &str) -> Result<u64> {
    text::whole(written, 0, u64::MAX)
}

pub fn minutes(written: &str) -> Result<Duration> {
    let minutes = text::number(written)?;
    ensure!(minutes > 0.0 && minutes <= 1e7, "minutes must be above 0, and at most 10000000");
    Ok(Duration::from_secs_f64(60.0 * minutes))
}

/// What `builtin` and the default rules are in this executable.
#[derive(Clone)]
pub struct Defaults {
    pub load_builtin: ModelLoader,
    pub rules: RuleTable,
}

impl Defaults {
    pub fn base_rules() -> RuleTable {
        AnyGame::preset("base").expect("base is a preset").rules()
    }

    /// The same, with a record's rules as the default.
    pub fn for_record(&self, record: Option<&Record>) -> Result<Defaults> {
        let game = record.map(|record| AnyGame::from_record(&record.rules)).transpose()?;
        Ok(Defaults { rules: game.map_or(self.rules.clone(), |game| game.rules()), ..*self })
    }
}

#[derive(Args, Clone, Debug)]
pub struct RulesFlag {
    /// A preset (base, generals, fortress, full, dara), connect-four, or a TOML file with a [rules] table
    #[arg(long, value_name = "RULES")]
    pub rules: Option<String>,
}

impl RulesFlag {
    pub fn layer(&self) -> Result<Layer> {
        self.rules.as_deref().map_or(Ok(Layer::default()), |rules| Layer::of_rules(rules, "--rules"))
    }

    pub fn table(&self, defaults: &Defaults) -> Result<RuleTable> {
        Layer::rules(&defaults.rules, &[self.layer()?])
    }

    /// Loads the players, and finds the one game that they and `--rules` agree on.
    pub fn entrants(&self, specs: &[Spec], limit: Limit, defaults: &Defaults) -> Result<(AnyGame, Vec<Entrant>)> {
        let models = specs.iter().map(|spec| spec.own_model(defaults.load_builtin)).collect::<Result<Vec<_>>>()?;
        let owners = || specs.iter().zip(&models).filter_map(|(spec, model)| Some((spec, model.as_ref()?)));
        // A model that adapts decides the rules only if nothing else does.
        let (first, rules) = match owners().min_by_key(|(spec, _)| spec.adapts).filter(|_| self.rules.is_none()) {
            Some((spec, model)) => (spec.text.as_str(), model.rules.clone()),
            None => ("--rules", self.table(defaults)?),
        };
        owners().try_for_each(|(spec, model)| spec.expect_rules(model, &rules, first))?;
        let entrants =
            specs.iter().zip(models).map(|(spec, model)| spec.entrant(model, &rules, defaults.load_builtin, limit));
        Ok((AnyGame::from_table(&rules)?, entrants.collect::<Result<_>>()?))
    }

    /// A player that is a model.
    pub fn model(&self, player: &str, defaults: &Defaults) -> Result<(AnyGame, Model)> {
        let (game, entrants) = self.entrants(&[Spec::parse(player)?], Limit::NONE, defaults)?;
        let model = entrants[0].as_model().cloned();
        Ok((
            game,
            model.ok_or_else(|| {
                crate::Error::input(format!("`{player}` is no model; give a model file, a run folder or `builtin`"))
            })?,
        ))
    }
}

#[derive(Args, Clone, Debug)]
pub struct LimitFlags {
    /// Simulations for each turn; nodes for a player without simulations; 0 plays a network's first choice
    #[arg(long, value_name = "N", value_parser = whole::<u64>(0, limits::SIMULATIONS), conflicts_with = "movetime")]
    pub sims: Option<u64>,
    /// Milliseconds for each turn
    #[arg(long, value_name = "MS", value_parser = spec::milliseconds)]
    pub movetime: Option<Duration>,
}

impl LimitFlags {
    pub fn limit(&self) -> Limit {
        Limit { simulations: self.sims, time: self.movetime, ..Limit::NONE }
    }
}

/// The flags of a command with one player.
#[derive(Args, Clone, Debug)]
pub struct SoloFlags {
    #[command(flatten)]
    pub rules: RulesFlag,
    #[command(flatten)]
    pub limit: LimitFlags,
    /// Threads of the search [default: all cores; one for ugi, and with a limit by simulations]
    #[arg(long, value_name = "N", value_parser = threads)]
    pub threads: Option<usize>,
    /// The seed of a player that uses chance [default: 0; a new one each time for play and serve]
    #[arg(long, value_name = "N", value_parser = seed)]
    pub seed: Option<u64>,
}

impl SoloFlags {
    /// `timed_threads` is the default for a search by time. One by simulations takes one, and so gives the same
    /// answer on any number of cores.
    pub fn entrant(&self, player: &str, timed_threads: usize, defaults: &Defaults) -> Result<(AnyGame, Entrant)> {
        let spec = Spec::parse(player)?;
        let (game, mut entrants) =
            self.rules.entrants(std::slice::from_ref(&spec), self.limit.limit().or(ONE_SECOND), defaults)?;
        let entrant = entrants.remove(0);
        let threads =
            spec.threads.or(self.threads).unwrap_or(if entrant.limit.time.is_some() { timed_threads } else { 1 });
        Ok((game, Entrant { threads, ..entrant }))
    }
}

/// The flags of `arena` and `ladder`.
#[derive(Args, Clone, Debug)]
pub struct MatchFlags {
    #[command(flatten)]
    pub rules: RulesFlag,
    #[command(flatten)]
    limit: LimitFlags,
    /// A clock for each player, in seconds, as in 1+0.01
    #[arg(long, value_name = "TIME+INCREMENT", value_parser = spec::clock, conflicts_with_all = ["sims", "movetime"])]
    clock: Option<Clock>,
    /// Uniformly random turns that open each pair of games
    #[arg(long, value_name = "N", default_value = "4", value_parser = whole::<u32>(0, limits::OPENING_TURNS.into()))]
    opening_turns: u32,
    /// Your own openings: one position, or one list of turns, a line
    #[arg(long, value_name = "FILE", conflicts_with = "opening_turns")]
    openings: Option<PathBuf>,
    /// Games at once [default: all cores]
    #[arg(long, value_name = "N", value_parser = threads)]
    threads: Option<usize>,
    /// The seed of the openings and of players that use chance
    #[arg(long, value_name = "N", default_value = "0", value_parser = seed)]
    seed: u64,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
}

impl MatchFlags {
    pub fn limit(&self) -> Limit {
        Limit { clocks: self.clock.map(|clock| [clock; 2]), ..self.limit.limit() }.or(MATCH_LIMIT)
    }

    pub fn plan<G: Game>(&self, game: &G, entrants: &[Entrant], games: u64) -> Result<Match<G>> {
        ensure!(entrants.len() >= 2, "a match needs two players");
        if games % 2 == 1 {
            super::output::note(format!("note: games come in pairs, so there will be {}", games + 1));
        }
        let openings = self
            .openings
            .as_ref()
            .map_or(Ok(Openings::Random(self.opening_turns)), |path| Openings::read(game, path))?;
        let widest = entrants.iter().map(|entrant| entrant.threads).max().unwrap_or(1);
        let threads = self.threads.unwrap_or((limits::cores() / widest).max(1));
        let plan =
            Match::new(game, entrants[0].clone(), entrants[1].clone()).games(games).seed(self.seed).threads(threads);
        Ok(Match { openings, ..plan.stop(&super::signals::interruption()) })
    }
}

/// The flags that change a configuration.
#[derive(Args, Clone, Debug)]
pub struct ConfigFlags {
    #[command(flatten)]
    pub rules: RulesFlag,
    /// A TOML file of settings; `nutcracker config` prints them all
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// One setting, as in search.simulations=64; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Short for --set training.seed=N
    #[arg(long, value_name = "N")]
    seed: Option<String>,
    /// Short for --set training.device=D: auto, cpu, cuda or mps
    #[arg(long, value_name = "D")]
    device: Option<String>,
}

impl ConfigFlags {
    /// In the order in which they apply.
    pub fn layers(&self) -> Result<Vec<Layer>> {
        let file = self.config.as_deref().map_or(Ok(Layer::default()), Layer::read)?;
        let mut layers = vec![file, self.rules.layer()?, Layer::assignments(&self.set)?];
        layers.extend(self.seed.iter().map(|seed| Layer::setting("training.seed", seed, "--seed")));
        layers.extend(self.device.iter().map(|device| Layer::setting("training.device", device, "--device")));
        Ok(layers)
    }
}
