//! What a game may offer beyond its rules, or leave out.

use serde_json::Value;

use super::{Game, History, Side};

/// A game that the page of `serve` and of an exported site can show.
pub trait Page<G: Game> {
    /// For White and for Black, the pieces in hand and those lost.
    fn reserves(&self, position: &G::Position) -> [(u32, u32); 2];

    /// The reason that [`Game::why_illegal`] gives, as a JSON object with a `code` and its
    /// `values`, so that the page can say it in another language.
    fn refusal(&self, position: &G::Position, text: &str) -> Value;
}

/// A game whose rules have optional parts.
pub trait Modules<G: Game> {
    /// How these games have used each module, even one that is off.
    fn uses(&self, games: &[Studied<G>]) -> Vec<ModuleUse<G>>;
}

/// A game that was played to its end.
pub struct Studied<'a, G: Game> {
    /// All of it.
    pub history: &'a History<G>,
    /// The first turns, which no search has chosen.
    pub opening_turns: usize,
}

/// What some games show of one module.
///
/// Who uses a module is no fair sample, as when only a side that is behind may. So its worth is
/// measured by playing games again without it, from the same position.
pub struct ModuleUse<G: Game> {
    /// Its field in JSON.
    pub name: &'static str,
    /// Whether the rules have it.
    pub is_on: bool,
    /// Its figures.
    pub shares: Vec<Share>,
    /// The row of its worth in a table.
    pub worth_label: &'static str,
    /// The rules of the games that are played again. They must have the same network.
    pub without: G,
    /// Those games.
    pub rematches: Vec<Rematch<G>>,
}

/// A figure from 0 to 1.
pub struct Share {
    /// Its field in JSON.
    pub name: &'static str,
    /// Its row in a table.
    pub label: &'static str,
    /// It is the mean of these.
    pub cases: Vec<f64>,
}

/// A game to play again without a module.
pub struct Rematch<G: Game> {
    /// Where it begins.
    pub position: G::Position,
    /// Who loses the module.
    pub side: Side,
    /// What that side scored with it.
    pub score: f64,
}
