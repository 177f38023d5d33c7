//! Players: a model with tree search, the baselines, and your own.
//!
//! [`Bot`] searches with a model. An [`Entrant`] is any player with its [`Limit`], as it enters a
//! [`Match`](crate::arena::Match). There are two ways to plug in code of your own.
//!
//! # A player of your own
//!
//! Implement [`Player`] to pick turns in any way, and enter it with [`Entrant::custom`]. This one
//! captures whenever it can:
//!
//! ```
//! use nutcracker::Stop;
//! use nutcracker::arena::Match;
//! use nutcracker::game::{Game, History, Nutcrackers};
//! use nutcracker::players::{Analysis, Entrant, Forfeit, Limit, Listener, Player};
//!
//! struct Greedy;
//!
//! impl<G: Game> Player<G> for Greedy {
//!     fn think(
//!         &mut self,
//!         history: &History<G>,
//!         _limit: Limit,
//!         _stop: &Stop,
//!         _listener: Listener<G>,
//!     ) -> Result<Analysis<G::Turn>, Forfeit> {
//!         let turns = history.legal_turns();
//!         let capture = turns.iter().find(|&&turn| history.game().is_capture(turn));
//!         Ok(Analysis::of_turn(*capture.unwrap_or(&turns[0])))
//!     }
//! }
//!
//! let game = Nutcrackers::preset("base")?;
//! let greedy = Entrant::custom(Limit::NONE, |_: &Nutcrackers| Ok(Greedy));
//! let tally = Match::new(&game, greedy, Entrant::random()).games(20).play()?;
//! let [won, drawn, lost] = tally.results();
//! assert_eq!(won + drawn + lost, 20);
//! # Ok::<(), nutcracker::Error>(())
//! ```
//!
//! # An evaluator of your own
//!
//! Implement [`Evaluator`] to keep the search and replace the network, and give it to
//! [`Bot::with_evaluator`]. This one takes its value from the game's heuristic, and prefers
//! captures:
//!
//! ```
//! use nutcracker::arena::Match;
//! use nutcracker::game::{Game, History, Nutcrackers};
//! use nutcracker::players::{Bot, Entrant, Evaluator, Limit, Value};
//!
//! struct Heuristic<G>(G);
//!
//! impl<G: Game> Evaluator<G> for Heuristic<G> {
//!     fn value(&mut self, position: &G::Position, _slot: usize) -> Value {
//!         let score = (self.0.heuristic(position) as f32 / 300.0).tanh();
//!         Value { score, draw: 0.0 }
//!     }
//!
//!     fn policy(&mut self, _: &G::Position, _: usize, turns: &[G::Turn], logits: &mut Vec<f32>) {
//!         for &turn in turns {
//!             logits.push(if self.0.is_capture(turn) { 2.0 } else { 0.0 });
//!         }
//!     }
//! }
//!
//! let game = Nutcrackers::preset("base")?;
//! let new_bot = |game: &Nutcrackers| Ok(Bot::with_evaluator(game, Heuristic(game.clone())));
//!
//! // It analyses a position as a model does,
//! let analysis = new_bot(&game)?.analyze(&History::new(&game), Limit::simulations(200))?;
//! println!("{}", game.format_turn(analysis.best));
//!
//! // and a bot is a player, so it can enter a match.
//! let entrant = Entrant::custom(Limit::simulations(200), new_bot);
//! assert!(Match::new(&game, entrant, Entrant::random()).games(20).play()?.score() > 0.8);
//! # Ok::<(), nutcracker::Error>(())
//! ```
//!
//! [`Native`] is the evaluator of a model, which one of your own may wrap.

pub use nutcracker_arena::players::Entrant;
pub use nutcracker_engine::network::Native;
pub use nutcracker_engine::players::{
    Analysis, Bot, Candidate, Clock, Forfeit, Insight, Limit, Listener, Player, Proven,
};
pub use nutcracker_engine::search::{Evaluator, Value};
