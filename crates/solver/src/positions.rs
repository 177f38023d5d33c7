//! Which positions the solver treats as one: mirror images, and those that differ only in their
//! count of quiet turns.

use nutcracker_engine::game::{Game, list_turns, mix, symmetric_key};
use nutcracker_engine::random;
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};

/// A game that lasts for so many quiet turns is taken to have no limit on them.
const ENDLESS: u32 = 20_000;
/// The random games that are played to find that out.
const PROBES: u64 = 64;

/// What the count of quiet turns does in a game.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum QuietRule {
    /// It draws the game at this limit, and does nothing else.
    Limit(u32),
    NoEffect,
    /// The game does not say, so each count makes another position.
    Unknown,
}

pub struct Positions<'a, G: Game> {
    pub game: &'a G,
    pub quiet_rule: QuietRule,
}

impl<'a, G: Game> Positions<'a, G> {
    /// Asks the game for its quiet rule, or else probes it with random games from `root`.
    pub fn of(game: &'a G, root: &G::Position) -> Positions<'a, G> {
        let quiet_rule = match game.without_quiet_turns(root) {
            Some((_, limit)) => QuietRule::Limit(limit),
            None if (0..PROBES).any(|probe| stays_quiet(game, *root, probe)) => QuietRule::NoEffect,
            None => QuietRule::Unknown,
        };
        Positions { game, quiet_rule }
    }

    pub fn quiet_limit(&self) -> Option<u32> {
        match self.quiet_rule {
            QuietRule::Limit(limit) => Some(limit),
            QuietRule::NoEffect | QuietRule::Unknown => None,
        }
    }

    /// The position that is solved in this one's place: the same without its quiet turns, if the
    /// game can give that.
    #[inline(always)]
    pub fn canonical(&self, position: &G::Position) -> G::Position {
        match self.game.without_quiet_turns(position) {
            Some((canonical, _)) => canonical,
            None => *position,
        }
    }

    /// A well mixed key of a canonical position, which its mirror images share.
    #[inline(always)]
    pub fn key(&self, position: &G::Position) -> u64 {
        let game = self.game;
        let least_key = symmetric_key(game, position);
        let quiet_turns = if self.quiet_rule == QuietRule::Unknown {
            u64::from(game.quiet_turns(position))
        } else {
            0
        };
        let mover = game.mover(position) as u64;
        mix(mix(0, least_key), 2 * quiet_turns + mover)
    }

    /// 1, 0 or -1 for the player to move, if the game is over.
    #[inline(always)]
    pub fn outcome(&self, position: &G::Position) -> Option<i32> {
        let ending = self.game.ending(position)?;
        Some(ending.outcome.sign_for(self.game.mover(position)))
    }
}

/// Whether a random game that takes a quiet turn whenever it can goes on for ever.
fn stays_quiet<G: Game>(game: &G, mut position: G::Position, probe: u64) -> bool {
    let mut random = random::stream("quiet probe", &[probe]);
    let is_quiet = |position: &G::Position| game.quiet_turns(position) > 0;
    for _ in 0..2 * ENDLESS {
        let mut choices: Vec<G::Position> = list_turns(game, &position)
            .into_iter()
            .map(|turn| game.play(&position, turn))
            .filter(|next| game.ending(next).is_none())
            .collect();
        if choices.iter().any(is_quiet) {
            choices.retain(is_quiet);
        }
        let Some(&next) = choices.choose(&mut random) else {
            return false;
        };
        position = next;
    }
    game.quiet_turns(&position) >= ENDLESS
}
