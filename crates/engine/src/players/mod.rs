//! Whatever picks a turn, and the one that matters: a model with tree search.

mod bot;
pub mod last_game;
mod level;
mod limit;
mod lines;
mod proof_line;
mod proven;
mod report_timer;

pub use bot::{Bot, HASH_MEGABYTES};
pub use level::Level;
pub use limit::{Clock, Limit};
pub use lines::Lines;
pub use proven::Proven;
pub use report_timer::ReportTimer;

use crate::game::{Game, History};
use crate::search::Value;
use crate::{Error, Stop};

/// One legal turn, as a search saw it.
#[derive(Clone, Debug)]
pub struct Candidate<T> {
    /// The turn.
    pub turn: T,
    /// The network's own share for it, where there is a network.
    pub prior: Option<f32>,
    /// The simulations that began with it.
    pub visits: u64,
    /// From -1 to 1 for the player who makes it, where it was tried.
    pub value: Option<f32>,
    /// Its result for that player, where it is certain.
    pub proven: Option<Proven>,
    /// The line that begins with it, where it was searched by itself.
    pub variation: Vec<T>,
}

impl<T> Candidate<T> {
    pub fn new(turn: T, visits: u64, value: Option<f32>) -> Candidate<T> {
        Candidate {
            turn,
            prior: None,
            visits,
            value,
            proven: None,
            variation: Vec::new(),
        }
    }
}

/// A player's verdict on a position.
#[derive(Clone, Debug)]
pub struct Analysis<T> {
    /// The turn to play.
    pub best: T,
    /// From -1 to 1, for the player to move.
    pub value: f32,
    /// The chances of a win, a draw and a loss for the player to move.
    pub chances: [f32; 3],
    /// The result for the player to move, where it is certain.
    pub proven: Option<Proven>,
    /// The expected line of play, which begins with `best`.
    pub variation: Vec<T>,
    /// The turns considered, the best first.
    pub candidates: Vec<Candidate<T>>,
    /// The simulations or nodes searched.
    pub simulations: u64,
    /// The length of the longest line searched.
    pub depth: u32,
    /// How much of this the player knows.
    pub insight: Insight,
}

/// How much of an [`Analysis`] the player knows. The rest is only filled in, and is never shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd)]
pub enum Insight {
    Turn,
    Value,
    Chances,
}

impl<T: Copy> Analysis<T> {
    pub fn new(best: T, value: Value, insight: Insight) -> Analysis<T> {
        let chances = value.wdl();
        let value = value.score.clamp(-1.0, 1.0);
        let candidates = vec![Candidate::new(
            best,
            0,
            (insight >= Insight::Value).then_some(value),
        )];
        Analysis {
            best,
            value,
            chances,
            proven: None,
            variation: vec![best],
            candidates,
            simulations: 0,
            depth: 0,
            insight,
        }
    }

    pub fn known_value(&self) -> Option<f32> {
        (self.insight >= Insight::Value).then_some(self.value)
    }

    pub fn known_chances(&self) -> Option<[f32; 3]> {
        (self.insight == Insight::Chances).then_some(self.chances)
    }
}

/// Why a player loses a game without finishing it.
#[derive(Clone, Debug)]
pub struct Forfeit {
    /// `time`, `illegal` or `crashed`.
    pub reason: &'static str,
    pub detail: String,
}

impl From<Forfeit> for Error {
    fn from(forfeit: Forfeit) -> Error {
        Error::failure(format!("the engine {}", forfeit.detail))
    }
}

/// Receives a search's results so far, now and then.
pub type Listener<'a, G> = &'a mut dyn FnMut(&Analysis<<G as Game>::Turn>);

pub trait Player<G: Game>: Send {
    /// Forgets everything, so that the next game follows from `seed` alone. A player answers only
    /// for what it does in a game, so a failure here is the set-up's, and no forfeit.
    fn new_game(&mut self, seed: u64, stop: &Stop) -> crate::Result<()>;

    /// Picks a turn in a game that is not over.
    fn think(
        &mut self,
        history: &History<G>,
        limit: Limit,
        stop: &Stop,
        listener: Listener<G>,
    ) -> Result<Analysis<G::Turn>, Forfeit>;

    /// The same for chosen turns or several lines, each of which gets a search of its own.
    /// [`Lines::think`] calls it.
    fn think_about_lines(
        &mut self,
        history: &History<G>,
        lines: &Lines<G::Turn>,
        limit: Limit,
        stop: &Stop,
        listener: Listener<G>,
    ) -> Result<Analysis<G::Turn>, Forfeit> {
        Ok(lines::race(self, history, lines, limit, stop, listener)?.summary())
    }
}
