//! An [`Api`] for whichever of several games is asked for.

use nutcracker_engine::game::{Game, RuleTable};
use nutcracker_engine::{Catalog, GameList, Games, Model, Result, Stop, Task};
use serde_json::Value;

use crate::Api;

/// [`Api::call`], without the type of its game.
pub type Call = Box<dyn FnMut(&str, &[u8], &[u8], &mut dyn FnMut(Value)) -> String>;

/// The first request decides the game: by its rules, or else by the model that it brings.
pub fn for_any_game(games: Games<impl GameList>, clock: Stop) -> Call {
    let mut chosen: Option<Call> = None;
    Box::new(move |method, request, attachment, report| {
        let call = match &mut chosen {
            Some(call) => call,
            None => {
                // If the request names no rules that can be used, the default game will say why.
                let rules = rules_of(request, attachment, &games).unwrap_or(games.rules.clone());
                match games.run(&rules, NewApi, (&games.catalog, clock.clone())) {
                    Ok(call) => chosen.insert(call),
                    Err(error) => return error.to_json().to_string(),
                }
            }
        };
        call(method, request, attachment, report)
    })
}

fn rules_of(request: &[u8], attachment: &[u8], catalog: &Catalog) -> Option<RuleTable> {
    let fields: Value = serde_json::from_slice(request).ok()?;
    match &fields["rules"] {
        Value::Null => catalog.complete(&Model::from_bytes(attachment).ok()?.rules),
        rules => catalog.of_record(rules),
    }
    .ok()
}

struct NewApi;

impl Task<(&Catalog, Stop)> for NewApi {
    type Output = Call;

    fn run_on<G: Game>(self, game: &G, (catalog, clock): (&Catalog, Stop)) -> Result<Call> {
        let mut api = Api::new(game, catalog, None, 0, clock);
        Ok(Box::new(move |method, request, attachment, report| {
            api.call(method, request, attachment, report)
        }))
    }
}
