//! The command `serve`.

use std::net::{IpAddr, TcpListener};
use std::time::Duration;

use nutcracker_api::{Api, Offer};
use nutcracker_arena::players::Entrant;
use nutcracker_arena::players::spec::{Source, Spec};
use nutcracker_engine::game::Game;
use nutcracker_engine::{Catalog, Error, GameList, Games, Result, Stop, Task, ensure, limits};
use nutcracker_solver::Solver;

use crate::options::SoloFlags;
use crate::{output, server};

/// No request is searched for longer.
const MOST_TIME: Duration = Duration::from_secs(10);

/// Play in the browser.
#[derive(clap::Args)]
pub struct Args {
    /// A model file, a run folder, builtin, random, uct, alphabeta, perfect or {ugi,uci}:COMMAND
    #[arg(default_value = "builtin")]
    player: String,
    /// The port; 0 takes any free one
    #[arg(long, value_name = "N", default_value = "8080")]
    port: u16,
    /// The address to listen on; 0.0.0.0 lets the whole network play
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1")]
    host: IpAddr,
    /// A host name to answer to, beside localhost; may be repeated
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
    #[command(flatten)]
    flags: SoloFlags,
}

impl Args {
    pub fn run(mut self, games: &Games<impl GameList>) -> Result<()> {
        let (rules, entrant) = self.flags.entrant(&self.player, limits::cores(), games)?;
        ensure!(
            entrant.level.is_none(),
            "the level is chosen on the page; leave @level out"
        );
        let api = games.run(&rules, &self, (entrant, &games.catalog))?;
        let unavailable = |cause| {
            Error::input(format!(
                "cannot listen on {} port {}: {cause}; try another --port",
                self.host, self.port
            ))
        };
        let listener = TcpListener::bind((self.host, self.port)).map_err(unavailable)?;
        let address = listener.local_addr().map_err(unavailable)?;
        output::say(format!("http://{address}/"));
        output::note("Open that address in a browser. Ctrl-C ends the server.");
        if !self.host.is_loopback() {
            self.allow_host.push(self.host.to_string());
        }
        let page = nutcracker_web::page(&*games.game(&rules)?);
        server::serve(listener, page, api, self.allow_host)
    }
}

impl Task<(Entrant, &Catalog)> for &Args {
    type Output = server::Answerer;

    fn run_on<G: Game>(
        self,
        game: &G,
        (entrant, catalog): (Entrant, &Catalog),
    ) -> Result<server::Answerer> {
        // A player that cannot start is an error now, and not at the first request.
        entrant.prepared(game, &Stop::new())?.new_player(game)?;
        let spec = Spec::parse(&self.player, catalog)?;
        let mut api = Api::new(game, catalog, self.flags.seed, rand::random(), Stop::new());
        api.offers.push(offer(game.clone(), entrant.clone()));
        // A player that is not tied to its rules is offered for every preset that it can play.
        let has_own_rules = matches!(
            spec.source,
            Source::Stored(_) | Source::Preset(_) | Source::Perfect
        );
        if spec.adapts || !has_own_rules {
            let solver = Solver::default();
            for (_, rules) in game.presets() {
                if rules != game.rules()
                    && let Ok(mut other) =
                        spec.entrant(None, &rules, catalog, entrant.limit, &solver)
                {
                    other.threads = entrant.threads;
                    api.offers.push(offer(game.with_rules(&rules)?, other));
                }
            }
        }
        Ok(Box::new(move |method, request| {
            api.answer(method, request, &mut drop)
        }))
    }
}

/// No request gets more time than the player was given.
fn offer<G: Game>(game: G, entrant: Entrant) -> Offer<G> {
    let limit = entrant.limit;
    let most_time = Some(limit.time.map_or(MOST_TIME, |time| time.min(MOST_TIME)));
    let own_game = game.clone();
    let new_player = Box::new(move |is_repeatable| {
        let mut entrant = entrant.clone();
        if is_repeatable {
            entrant.threads = 1;
        }
        entrant.new_player_at_full_strength(&own_game)
    });
    let mut offer = Offer::new(game, new_player);
    offer.limit = limit;
    offer.most_time = most_time;
    offer
}
