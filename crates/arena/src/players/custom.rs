//! A library user's own [`Player`], as an entrant of a match.

use std::any::{Any, type_name};
use std::sync::Arc;

use nutcracker_engine::game::{Game, History};
use nutcracker_engine::players::{Analysis, Forfeit, Limit, Listener, Player};
use nutcracker_engine::{Error, Result, Stop};

use super::{Entrant, Kind};

type NewPlayer<G> = Box<dyn Fn(&G) -> Result<Box<dyn Player<G>>> + Send + Sync>;

/// Makes a user's players. An [`Entrant`] is not generic in the game, so the game's type is erased
/// here, and checked when a player is made.
#[derive(Clone, Debug)]
pub struct PlayerFactory {
    /// A [`NewPlayer`].
    new_player: Arc<dyn Any + Send + Sync>,
    game_type: &'static str,
}

impl PlayerFactory {
    pub(super) fn make<G: Game>(&self, game: &G) -> Result<Box<dyn Player<G>>> {
        let Some(new_player) = self.new_player.downcast_ref::<NewPlayer<G>>() else {
            return Err(Error::input(format!(
                "the custom player is for `{}`, and cannot play `{}`",
                self.game_type,
                type_name::<G>()
            )));
        };
        new_player(game)
    }
}

impl Entrant {
    /// A [`Player`] of your own, which is given `limit` for each turn.
    ///
    /// A match plays several games at once, so it calls `new_player` once for each thread. A
    /// player that picks an illegal turn forfeits that game.
    pub fn custom<G: Game, P: Player<G> + 'static>(
        limit: Limit,
        new_player: impl Fn(&G) -> Result<P> + Send + Sync + 'static,
    ) -> Entrant {
        let new_player: NewPlayer<G> =
            Box::new(move |game| Ok(Box::new(LegalOnly(new_player(game)?))));
        let factory = PlayerFactory {
            new_player: Arc::new(new_player),
            game_type: type_name::<G>(),
        };
        Entrant::new("custom", Kind::Custom(factory), limit)
    }
}

/// Turns an illegal turn into a forfeit. The referee plays turns without checking them.
struct LegalOnly<P>(P);

impl<G: Game, P: Player<G>> Player<G> for LegalOnly<P> {
    fn think(
        &mut self,
        history: &History<G>,
        limit: Limit,
        stop: &Stop,
        listener: Listener<G>,
    ) -> Result<Analysis<G::Turn>, Forfeit> {
        let analysis = self.0.think(history, limit, stop, listener)?;
        if history.legal_turns().contains(&analysis.best) {
            return Ok(analysis);
        }
        // A game need not be able to format a turn that is never legal.
        Err(Forfeit {
            reason: "illegal",
            detail: format!("picked the illegal turn {:?}", analysis.best),
        })
    }

    fn new_game(&mut self, seed: u64, stop: &Stop) -> Result<()> {
        self.0.new_game(seed, stop)
    }
}
