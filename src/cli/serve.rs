use std::net::{IpAddr, TcpListener};
use std::time::Duration;

use super::options::{Defaults, SoloFlags};
use super::output;
use crate::api::{Api, Seat};
use crate::error::ensure;
use crate::game::registry::{AnyGame, PRESETS};
use crate::game::{Game, Nutcrackers};
use crate::players::Entrant;
use crate::players::spec::{Source, Spec};
use crate::{Error, Result, Stop, limits, web};

const MOST_TIME: Duration = Duration::from_secs(10);

/// Play in the browser.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  nutcracker serve runs/base --port 8080")]
pub struct Args {
    /// A model file, a run folder, builtin, random, uct, alphabeta or ugi:COMMAND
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
    pub fn run(mut self, defaults: &Defaults) -> Result<()> {
        let (game, entrant) = self.flags.entrant(&self.player, limits::cores(), defaults)?;
        let AnyGame::Nutcrackers(game) = game else {
            return Err(Error::input("the page is for Nutcrackers alone; use `play` for this game"));
        };
        ensure!(entrant.level.is_none(), "the level is chosen on the page; leave @level out");
        entrant.introduced(&game, &Stop::new())?.seat(&game)?;
        let spec = Spec::parse(&self.player)?;
        let mut seats = vec![(game, entrant.clone())];
        // A player that carries no rules of its own offers every preset that it can play.
        if spec.adapts || !matches!(spec.source, Source::Stored(_) | Source::Preset(_)) {
            for other in PRESETS
                .iter()
                .filter_map(|preset| Nutcrackers::preset(preset).ok())
                .filter(|other| other.rules() != game.rules())
            {
                let seated = spec.entrant(None, &other.rules(), defaults.load_builtin, entrant.limit);
                seats.extend(seated.ok().map(|seated| (other, Entrant { threads: entrant.threads, ..seated })));
            }
        }
        let unavailable = |cause| {
            Error::input(format!("cannot listen on {} port {}: {cause}; try another --port", self.host, self.port))
        };
        let listener = TcpListener::bind((self.host, self.port)).map_err(unavailable)?;
        output::say(format!("http://{}/", listener.local_addr().map_err(unavailable)?));
        output::note("Open that address in a browser. Ctrl-C ends the server.");
        self.allow_host.extend((!self.host.is_loopback()).then(|| self.host.to_string()));
        let seats = seats.into_iter().map(|(game, entrant)| seat(game, entrant)).collect();
        web::serve(listener, Api::new(seats, self.flags.seed), self.allow_host)
    }
}

/// No request gets more time than the player was given.
fn seat(game: Nutcrackers, entrant: Entrant) -> Seat {
    let limit = entrant.limit;
    let most_time = Some(limit.time.map_or(MOST_TIME, |time| time.min(MOST_TIME)));
    let new_player = Box::new(move |is_repeatable| {
        let threads = if is_repeatable { 1 } else { entrant.threads };
        Entrant { threads, ..entrant.clone() }.seat_at_full_strength(&game)
    });
    Seat { game, limit, most_time, new_player }
}
