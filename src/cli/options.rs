//! Flags that several commands share.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use clap::builder::{PathBufValueParser, TypedValueParser};

use crate::arena::Match;
use crate::arena::openings::Openings;
use crate::arena::record::Record;
use crate::config::Layer;
use crate::error::ensure;
use crate::game::registry::{AnyGame, with_game};
use crate::game::{Game, RuleTable};
use crate::io::text;
use crate::players::spec::{self, ModelLoader, Spec};
use crate::players::{Clock, Entrant, Limit};
use crate::training::folder::RunFolder;
use crate::{Config, Model, Result, limits};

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

/// A path to write to.
pub fn output() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(|path| RunFolder::expect_unclaimed(&path).map(|()| path))
}

pub fn minutes(written: &str) -> Result<Duration> {
    let minutes = text::number(written)?;
    ensure!(minutes > 0.0 && minutes <= 1e7, "minutes must be above 0, and at most 10000000");
    Ok(Duration::from_secs_f64(60.0 * minutes))
}

/// Where results that can be made again are kept.
pub fn cache_folder() -> Option<PathBuf> {
    let variable = |name: &str| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let caches = variable("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
    variable("NUTCRACKER_CACHE").or_else(|| Some(caches?.join("nutcracker")))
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

    /// The model of a player that has no suffix but those that pick it.
    pub fn model(&self, spec: &Spec, defaults: &Defaults) -> Result<(AnyGame, Model)> {
        self.model_with(spec, &[], defaults)
    }

    /// The same, for a command that heeds the suffixes in `also`.
    pub fn model_with(&self, spec: &Spec, also: &[&str], defaults: &Defaults) -> Result<(AnyGame, Model)> {
        spec.expect_bare_model(also)?;
        let (game, entrants) = self.entrants(std::slice::from_ref(spec), Limit::NONE, defaults)?;
        Ok((game, entrants[0].as_model().expect("it is no other kind of player").clone()))
    }
}

/// Refuses a limit of the command's that every player replaces by another of its own.
pub fn expect_heeded(limit: Limit, specs: &[Spec]) -> Result<()> {
    let is_heeded = limit == Limit::NONE || specs.iter().any(|spec| spec.limit.or(limit) == limit);
    ensure!(
        is_heeded,
        "the limit of {} would apply to no player, as each has its own; give one or the other",
        limit.describe()
    );
    Ok(())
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
        expect_heeded(self.limit.limit(), std::slice::from_ref(&spec))?;
        ensure!(
            spec.threads.zip(self.threads).is_none_or(|(own, flag)| own == flag),
            "give --threads or @threads, not both"
        );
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
    pub fn entrants(&self, specs: &[Spec], defaults: &Defaults) -> Result<(AnyGame, Vec<Entrant>)> {
        let limit = Limit { clocks: self.clock.map(|clock| [clock; 2]), ..self.limit.limit() };
        expect_heeded(limit, specs)?;
        let (game, entrants) = self.rules.entrants(specs, limit.or(MATCH_LIMIT), defaults)?;
        let stop = super::signals::interruption();
        let entrants = with_game!(&game, game => entrants.iter().map(|entrant| entrant.introduced(game, &stop)).collect::<Result<_>>())?;
        Ok((game, entrants))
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
        let threads = games_at_once(entrants, self.threads);
        let plan =
            Match::new(game, entrants[0].clone(), entrants[1].clone()).games(games).seed(self.seed).threads(threads);
        Ok(Match { openings, ..plan.stop(&super::signals::interruption()) })
    }
}

/// As [`Entrant::games_at_once`], but says so if that is fewer than `--threads`.
pub fn games_at_once(entrants: &[Entrant], threads: Option<usize>) -> usize {
    let games = Entrant::games_at_once(entrants, threads);
    if threads.is_some_and(|threads| threads > games) {
        super::output::note(format!("note: games by time need a core for each thread, so {games} are played at once"));
    }
    games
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
        let assignments = self.assignments()?;
        let mut layers = vec![file, self.rules.layer()?, assignments.clone()];
        for (key, value, flag) in
            [("training.seed", &self.seed, "--seed"), ("training.device", &self.device, "--device")]
        {
            ensure!(value.is_none() || !assignments.sets(key), "give {flag} or --set {key}, not both");
            layers.extend(value.iter().map(|value| Layer::setting(key, value, flag)));
        }
        Ok(layers)
    }

    /// What `--set` asks for. Unlike a file, it has no keys that are merely there.
    pub fn assignments(&self) -> Result<Layer> {
        Layer::assignments(&self.set)
    }

    /// Tells of each key of `--set` that has no effect in any of these configurations. It is kept, for a script may set
    /// the keys of both architectures.
    pub fn note_idle_keys(&self, configs: &[&Config]) -> Result<()> {
        for key in self.assignments()?.keys() {
            let reasons: Option<Vec<&str>> = configs.iter().map(|config| config.why_idle(key)).collect();
            if let Some(reason) = reasons.as_ref().and_then(|reasons| reasons.first()) {
                super::output::note(format!("note: {key} has no effect while {reason}"));
            }
        }
        Ok(())
    }

    /// The model that `--init` names. `builtin` is the one for the rules that these flags give.
    pub fn parent(&self, init: &Spec, defaults: &Defaults) -> Result<Model> {
        let defaults = Defaults { rules: Layer::rules(&defaults.rules, &self.layers()?)?, ..defaults.clone() };
        Ok(RulesFlag { rules: None }.model(init, &defaults)?.1)
    }

    /// What a new run has before these flags apply: the defaults for its rules, with the network of its parent.
    pub fn starting_point(&self, parent: Option<&Model>, defaults: &Defaults) -> Result<Config> {
        let rules = parent.map_or(&defaults.rules, Model::rules);
        let mut config = Config::defaults(&Layer::rules(rules, &self.layers()?)?);
        if let Some(parent) = parent {
            config.network = with_game!(&AnyGame::from_table(rules)?, game => parent.shape.config(game));
        }
        Ok(config)
    }
}
