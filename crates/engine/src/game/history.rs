use rand::seq::IndexedRandom;

use super::{Ending, Game, Side, list_turns, notation};
use crate::random::Random;
use crate::refusal::Refusal;
use crate::{Result, text};

/// A game in progress: its positions so far, with every rule applied, repetition included.
#[derive(Clone, Debug)]
pub struct History<G: Game> {
    game: G,
    positions: Vec<G::Position>,
    turns: Vec<G::Turn>,
    ending: Option<Ending>,
}

impl<G: Game> History<G> {
    /// A game at its start.
    pub fn new(game: &G) -> History<G> {
        History::from_position(game, game.start())
    }

    /// A game that begins at `position`.
    pub fn from_position(game: &G, position: G::Position) -> History<G> {
        History {
            game: game.clone(),
            positions: vec![position],
            turns: Vec::new(),
            ending: game.ending(&position),
        }
    }

    /// A game from a written position, or else the start, and a written list of turns.
    pub fn parse(game: &G, position: Option<&str>, turns: &str) -> Result<History<G>> {
        position
            .into_iter()
            .try_for_each(|text| game.expect_reachable(&game.parse_position(text)?))?;
        History::restore(game, position, turns)
    }

    /// The same for a game that was stored, which may begin in a position that play cannot reach.
    pub fn restore(game: &G, position: Option<&str>, turns: &str) -> Result<History<G>> {
        let start = position.map_or_else(|| Ok(game.start()), |text| game.parse_position(text))?;
        let mut history = History::from_position(game, start);
        history.play_text(&text::without_comments(turns))?;
        Ok(history)
    }

    /// A game from a line that is either a position or a list of turns.
    pub fn parse_line(game: &G, line: &str) -> Result<History<G>> {
        let line = text::without_comments(line);
        let line = line.trim_matches('"');
        let looks_like_position = line
            .split_whitespace()
            .next()
            .is_some_and(|word| word.contains('/'));
        match game.parse_position(line) {
            Ok(position) => game
                .expect_reachable(&position)
                .map(|()| History::from_position(game, position)),
            Err(error) if looks_like_position => Err(error),
            Err(_) => History::parse(game, None, line),
        }
    }

    /// The rules.
    pub fn game(&self) -> &G {
        &self.game
    }

    /// The current position.
    pub fn position(&self) -> &G::Position {
        &self.positions[self.turns.len()]
    }

    /// Every position, from the first to the current one.
    pub fn positions(&self) -> &[G::Position] {
        &self.positions
    }

    /// The turns played so far.
    pub fn turns(&self) -> &[G::Turn] {
        &self.turns
    }

    /// The player to move.
    pub fn mover(&self) -> Side {
        self.game.mover(self.position())
    }

    /// How the game ended, if it has.
    pub fn ending(&self) -> Option<Ending> {
        self.ending
    }

    /// Every legal turn; none once the game is over.
    pub fn legal_turns(&self) -> Vec<G::Turn> {
        if self.ending.is_some() {
            Vec::new()
        } else {
            list_turns(&self.game, self.position())
        }
    }

    /// Plays a turn if it is legal.
    pub fn try_play(&mut self, turn: G::Turn) -> Result<()> {
        self.expect_unfinished()?;
        crate::ensure!(
            self.legal_turns().contains(&turn),
            "`{}` is not a legal turn",
            self.game.format_turn(turn)
        );
        self.play(turn);
        Ok(())
    }

    /// Plays a turn that is known to be legal.
    pub fn play(&mut self, turn: G::Turn) {
        let next = self.game.play(self.position(), turn);
        self.turns.push(turn);
        self.positions.push(next);
        self.ending = self
            .game
            .ending(&next)
            .or_else(|| self.is_repeated().then(|| Ending::draw("repetition")));
    }

    /// Plays a written list of turns, up to the first that is not legal.
    pub fn play_text(&mut self, turns: &str) -> Result<()> {
        for (index, word) in self.game.split_turns(turns).iter().enumerate() {
            let turn = self
                .parse_turn(word)
                .map_err(|error| error.at_turn(index + 1, word))?;
            self.play(turn);
        }
        Ok(())
    }

    /// The legal turn that `text` names, in either letter case. An error says why there is none.
    pub fn parse_turn(&self, text: &str) -> Result<G::Turn> {
        self.expect_unfinished()?;
        notation::parse_turn(&self.game, self.position(), text)
    }

    /// Takes the last turn back.
    pub fn undo(&mut self) -> Option<G::Turn> {
        let turn = self.turns.pop()?;
        self.positions.pop();
        self.ending = None;
        Some(turn)
    }

    /// Each turn, with the position in which it was made.
    pub fn steps(&self) -> impl Iterator<Item = (&G::Position, G::Turn)> {
        self.positions.iter().zip(self.turns.iter().copied())
    }

    /// Fails, with the result, once the game is over.
    pub fn expect_unfinished(&self) -> Result<()> {
        match self.ending {
            Some(Ending { outcome, reason }) => Err(Refusal::GameOver {
                result: outcome.text(),
                reason,
            }
            .into()),
            None => Ok(()),
        }
    }

    /// Plays up to `count` uniformly random turns, but none that ends the game.
    pub fn play_random(&mut self, count: u32, random: &mut Random) {
        for _ in 0..count {
            let Some(&turn) = self.legal_turns().choose(random) else {
                return;
            };
            self.play(turn);
            if self.ending.is_some() {
                self.undo();
                return;
            }
        }
    }

    /// The earlier positions that could still repeat, and the current one last.
    pub fn repeatable(&self) -> &[G::Position] {
        &self.positions[self
            .turns
            .len()
            .saturating_sub(self.game.quiet_turns(self.position()) as usize)..]
    }

    /// The first position as text, unless it is the game's start.
    pub fn start_text(&self) -> Option<String> {
        (self.positions[0] != self.game.start())
            .then(|| self.game.format_position(&self.positions[0]))
    }

    /// The turns as one string.
    pub fn turns_text(&self) -> String {
        notation::format_turns(&self.game, &self.turns)
    }

    /// Whether `position` would draw the game by coming up now or later.
    pub fn would_draw(&self, position: &G::Position) -> bool {
        self.game.repetitions() > 0 && self.occurrences(position) + 1 >= self.game.repetitions()
    }

    fn is_repeated(&self) -> bool {
        self.game.repetitions() > 0 && self.occurrences(self.position()) >= self.game.repetitions()
    }

    fn occurrences(&self, position: &G::Position) -> u32 {
        let key = self.game.key(position);
        let mover = self.game.mover(position);
        let same_mover = self
            .repeatable()
            .iter()
            .filter(|earlier| self.game.mover(earlier) == mover);
        same_mover
            .filter(|earlier| self.game.key(earlier) == key)
            .count() as u32
    }
}
