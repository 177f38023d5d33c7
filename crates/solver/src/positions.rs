//! Which positions count as one: mirror images, and those that differ only in their quiet turns.

use nutcracker_engine::game::{Game, list_turns, mix};
use nutcracker_engine::random;
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};

/// A game that lasts for so many quiet turns is taken to have no limit on them.
const ENDLESS: u32 = 20_000;
const PROBES: u64 = 64;

/// What the count of quiet turns does in a game.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Clock {
    /// It draws the game at this limit, and does nothing else.
    Limit(u32),
    Nothing,
    /// The game does not say, so each count makes another position.
    Unknown,
}

pub struct Positions<'a, G: Game> {
    pub game: &'a G,
    pub clock: Clock,
}

impl<'a, G: Game> Positions<'a, G> {
    pub fn of(game: &'a G, root: &G::Position) -> Positions<'a, G> {
        let clock = match game.without_quiet_turns(root) {
            Some((_, limit)) => Clock::Limit(limit),
            None if (0..PROBES).any(|probe| stays_quiet(game, *root, probe)) => Clock::Nothing,
            None => Clock::Unknown,
        };
        Positions { game, clock }
    }

    pub fn quiet_limit(&self) -> Option<u32> {
        if let Clock::Limit(limit) = self.clock {
            Some(limit)
        } else {
            None
        }
    }

    /// The position that is solved in this one's place.
    #[inline(always)]
    pub fn plain(&self, position: &G::Position) -> G::Position {
        self.game
            .without_quiet_turns(position)
            .map_or(*position, |(plain, _)| plain)
    }

    /// Of a plain position, and well mixed.
    #[inline(always)]
    pub fn key(&self, position: &G::Position) -> u64 {
        let game = self.game;
        let keys =
            (0..game.symmetries()).map(|symmetry| game.key(&game.map_position(position, symmetry)));
        let quiet = if self.clock == Clock::Unknown {
            game.quiet_turns(position)
        } else {
            0
        };
        mix(
            mix(0, keys.min().unwrap_or(0)),
            2 * u64::from(quiet) + game.mover(position) as u64,
        )
    }

    /// For the player to move, if the game is over.
    #[inline(always)]
    pub fn result(&self, position: &G::Position) -> Option<i32> {
        self.game
            .ending(position)
            .map(|ending| ending.outcome.sign_for(self.game.mover(position)))
    }
}

/// Whether a random game that takes a quiet turn whenever it can goes on for ever.
fn stays_quiet<G: Game>(game: &G, mut position: G::Position, probe: u64) -> bool {
    let mut random = random::stream("quiet probe", &[probe]);
    for _ in 0..2 * ENDLESS {
        let after = list_turns(game, &position)
            .into_iter()
            .map(|turn| game.play(&position, turn));
        let mut open: Vec<G::Position> = after.filter(|next| game.ending(next).is_none()).collect();
        if open.iter().any(|next| game.quiet_turns(next) > 0) {
            open.retain(|next| game.quiet_turns(next) > 0);
        }
        let Some(&next) = open.choose(&mut random) else {
            return false;
        };
        position = next;
    }
    game.quiet_turns(&position) >= ENDLESS
}
