//! Optional traits for a game: [`Page`] for the browser page, and [`Modules`] for `balance`.

use serde_json::Value;

use super::{Game, History, Side};

/// What the page needs of a game that it shows as Nutcrackers.
pub trait Page<G: Game> {
    /// The number of pieces in hand and the number lost, for White and for Black.
    fn reserves(&self, position: &G::Position) -> [(u32, u32); 2];

    /// The reason that [`Game::why_illegal`] gives, as a JSON object with a `code` and its
    /// `values`, so that the page can say it in another language.
    fn refusal(&self, position: &G::Position, text: &str) -> Value;
}

/// A game whose rules have optional parts, called modules.
pub trait Modules<G: Game> {
    /// How `games` have used each module. Modules that are turned off are listed too.
    fn uses(&self, games: &[Studied<G>]) -> Vec<ModuleUse<G>>;
}

/// A finished game, as [`Modules::uses`] receives it.
pub struct Studied<'a, G: Game> {
    /// The whole game.
    pub history: &'a History<G>,
    /// The number of turns at its start that no search chose.
    pub opening_turns: usize,
}

/// The statistics of one module over some games.
///
/// The games in which a module was used are a biased sample: for example, only the side that is
/// behind may be allowed to use it. So its worth is measured by playing those games again without
/// it, from the same position.
pub struct ModuleUse<G: Game> {
    /// Its key in JSON output.
    pub name: &'static str,
    /// Whether the rules turn it on.
    pub is_on: bool,
    /// Its statistics.
    pub shares: Vec<Share>,
    /// The label of the table row that shows its worth.
    pub worth_label: &'static str,
    /// The rules for the rematches. The same network must fit them.
    pub without: G,
    /// The games to play again.
    pub rematches: Vec<Rematch<G>>,
}

/// A statistic from 0 to 1.
pub struct Share {
    /// Its key in JSON output.
    pub name: &'static str,
    /// The label of its table row.
    pub label: &'static str,
    /// The observations, whose mean is the statistic.
    pub cases: Vec<f64>,
}

/// A game to play again without a module.
pub struct Rematch<G: Game> {
    /// The position from which it is played again.
    pub position: G::Position,
    /// The side that must do without the module.
    pub side: Side,
    /// That side's score in the original game, with the module.
    pub score: f64,
}
