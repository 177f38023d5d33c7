//! How a set of rules plays. One player meets itself in many games, which are then counted.

pub mod findings;
pub mod judge;
pub mod modules;
mod openings;

use std::collections::HashSet;

use nutcracker_arena::Played;
use nutcracker_arena::matches::openings::Openings;
use nutcracker_arena::matches::referee::{self, Termination};
use nutcracker_arena::players::Entrant;
use nutcracker_engine::game::{Game, History, Mirrors, Side, mix};
use nutcracker_engine::players::{Limit, Player};
use nutcracker_engine::{Error, Result, Stop, limits, random};
use serde::Serialize;

/// A first turn is searched this many times as long as a turn of a game.
const FIRST_TURN_FACTOR: u32 = 100;

/// A player, and how it is to play.
#[derive(Clone, Copy)]
pub struct Study<'a, G: Game> {
    pub game: &'a G,
    pub entrant: &'a Entrant,
    pub seed: u64,
    pub threads: usize,
    pub stop: &'a Stop,
    /// Called after each of the games that were asked for.
    pub on_game: &'a (dyn Fn() + Sync),
    /// Called after each game that is played again without a module.
    pub on_rematch: &'a (dyn Fn() + Sync),
}

#[derive(Serialize)]
pub struct FirstTurn {
    pub turn: String,
    /// White's expected score after it, from 0 to 1.
    pub white_score: f64,
}

/// White and Black, of which each thread has its own.
type Players<G> = [Box<dyn Player<G>>; 2];

impl<G: Game> Study<'_, G> {
    /// Works on the items in parallel. After a stop, some results are missing.
    fn map<I: Sync, R: Send>(
        &self,
        items: &[I],
        work: impl Fn(&mut Players<G>, &I, &Stop) -> Result<Option<R>> + Sync,
    ) -> Result<Vec<R>> {
        let new_player = || self.entrant.new_player(self.game);
        let new_players = || Ok([new_player()?, new_player()?]);
        let work = |players: &mut Players<G>, item: &I, stop: &Stop| match work(players, item, stop)
        {
            // A stop cuts an external engine's answer short, which is no failure.
            Err(_) if self.stop.is_requested() => Ok(None),
            result => result,
        };
        let results =
            nutcracker_parallel::map_with(items, self.threads, self.stop, new_players, work)?;
        Ok(results.into_iter().flatten().collect())
    }

    /// Plays a game to its end. Gives `None` if it is stopped, and fails on a forfeit.
    fn play_out(
        &self,
        [white, black]: &mut Players<G>,
        opening: History<G>,
        number: u64,
        stop: &Stop,
    ) -> Result<Option<Played<G>>> {
        let players: [&mut dyn Player<G>; 2] = [&mut **white, &mut **black];
        let limits = [self.entrant.limit; 2];
        let adjudicates = false;
        let seed = random::seed("balance", &[self.seed, number]);
        let played = referee::play(opening, players, limits, adjudicates, seed, stop)?;
        if let Some(played) = &played
            && let Termination::Forfeit(detail) = &played.termination
        {
            return Err(Error::failure(format!("{} {detail}", self.entrant.name)));
        }
        Ok(played)
    }

    /// Plays up to `games` games, from the given openings or else from the player's own.
    pub fn play(&self, games: u64, openings: Option<&Openings<G>>) -> Result<Vec<Played<G>>> {
        // Each game's number, with its opening if that is given.
        let starts: Vec<(u64, Option<History<G>>)> = match openings {
            Some(openings) => {
                let repeats = !self.entrant.is_repeatable();
                let openings = openings.sequence(self.game, self.seed, repeats);
                (0..games).zip(openings.map(Some)).collect()
            }
            None => (0..games).map(|number| (number, None)).collect(),
        };
        self.map(&starts, |players, (number, given), stop| {
            let opening = match given {
                Some(opening) => opening.clone(),
                None => {
                    let random = &mut random::stream("balanced opening", &[self.seed, *number]);
                    openings::varied(
                        self.game,
                        &mut *players[0],
                        self.entrant.limit,
                        random,
                        stop,
                    )?
                }
            };
            let played = self.play_out(players, opening, *number, stop)?;
            (self.on_game)();
            Ok(played)
        })
    }

    /// Each first turn but for mirror images, the best first. A player without values gives none.
    pub fn first_turns(&self) -> Result<Vec<FirstTurn>> {
        let start = History::new(self.game);
        let mut after_one_turn = Vec::new();
        for turn in Mirrors::of(&start).distinct(self.game, start.legal_turns()) {
            let mut history = start.clone();
            history.play(turn);
            after_one_turn.push(history);
        }
        let mut first_turns = self.map(&after_one_turn, |[player, _], history, stop| {
            self.judge_first_turn(&mut **player, history, stop)
        })?;
        first_turns.sort_by(|left, right| right.white_score.total_cmp(&left.white_score));
        Ok(first_turns)
    }

    fn judge_first_turn(
        &self,
        player: &mut dyn Player<G>,
        history: &History<G>,
        stop: &Stop,
    ) -> Result<Option<FirstTurn>> {
        player.new_game(self.seed, stop)?;
        let value_for_white = match history.ending() {
            Some(ending) => ending.outcome.sign_for(Side::White) as f32,
            None => {
                let analysis = player.think(history, self.first_turn_limit(), stop, &mut |_| {})?;
                let Some(value) = analysis.known_value() else {
                    return Ok(None);
                };
                match history.mover() {
                    Side::White => value,
                    Side::Black => -value,
                }
            }
        };
        if stop.is_requested() {
            return Ok(None);
        }
        Ok(Some(FirstTurn {
            turn: history.turns_text(),
            white_score: f64::from(1.0 + value_for_white) / 2.0,
        }))
    }

    fn first_turn_limit(&self) -> Limit {
        let mut limit = self.entrant.limit;
        if let Some(simulations) = &mut limit.simulations {
            *simulations = (*simulations * u64::from(FIRST_TURN_FACTOR)).min(limits::SIMULATIONS);
        }
        if let Some(time) = &mut limit.time {
            *time *= FIRST_TURN_FACTOR;
        }
        limit
    }
}

/// Leaves out each game that is a copy or a mirror image of an earlier one.
pub fn distinct<G: Game, T>(mut games: Vec<T>, history: impl Fn(&T) -> &History<G>) -> Vec<T> {
    let mut seen = HashSet::new();
    games.retain(|played| seen.insert(symmetric_hash(history(played))));
    games
}

/// A hash of a game's positions that its mirror images share.
fn symmetric_hash<G: Game>(history: &History<G>) -> Option<u64> {
    let game = history.game();
    let hash = |symmetry| {
        let positions = history.positions().iter();
        let keys = positions.map(|position| game.key(&game.map_position(position, symmetry)));
        keys.fold(1, mix)
    };
    (0..game.symmetries()).map(hash).min()
}

#[cfg(test)]
mod tests {
    use nutcracker_games::Nutcrackers;

    use super::*;

    #[test]
    fn a_game_counts_once_in_each_of_its_four_mirror_images() {
        let game = Nutcrackers::preset("base").unwrap();
        // The last reaches the first one's position in another order, and so is another game.
        let lines = [
            "a1 c2 b3", "f1 d2 e3", "a5 c4 b3", "f5 d4 e3", "a1 c2 b3", "a1 d2 b3", "b3 c2 a1",
        ];
        let games = lines.map(|line| History::parse_line(&game, line).unwrap());
        let kept: Vec<String> = distinct(games.into(), |history| history)
            .iter()
            .map(History::turns_text)
            .collect();
        assert_eq!(kept, ["a1 c2 b3", "a1 d2 b3", "b3 c2 a1"]);
    }
}
