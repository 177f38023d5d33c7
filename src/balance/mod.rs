//! How a set of rules plays: one player meets itself in many games, which are then counted.

pub mod findings;
pub mod judge;
pub mod modules;
mod openings;

use std::collections::HashSet;

use nutcracker_arena::Played;
use nutcracker_arena::matches::openings::Openings;
use nutcracker_arena::matches::referee::{self, Termination};
use nutcracker_arena::players::Entrant;
use nutcracker_engine::game::{Game, History, Side, mix};
use nutcracker_engine::players::{Limit, Player};
use nutcracker_engine::{Error, Result, Stop, random};

/// A first turn is searched so many times as long as a turn of a game.
const FIRST_TURN_FACTOR: u32 = 100;

/// A player, and how it is to play.
#[derive(Clone, Copy)]
pub struct Study<'a, G: Game> {
    pub game: &'a G,
    pub entrant: &'a Entrant,
    pub seed: u64,
    pub threads: usize,
    pub stop: &'a Stop,
    /// Hears of each game that is played, and whether it is one of those that were asked for.
    pub advance: &'a (dyn Fn(bool) + Sync),
}

type Players<G> = [Box<dyn Player<G>>; 2];

impl<G: Game> Study<'_, G> {
    /// After a stop, some results are missing.
    fn map<I: Sync, R: Send>(
        &self,
        items: &[I],
        work: impl Fn(&mut Players<G>, &I, &Stop) -> Result<Option<R>> + Sync,
    ) -> Result<Vec<R>> {
        let seat = || {
            Ok([
                self.entrant.new_player(self.game)?,
                self.entrant.new_player(self.game)?,
            ])
        };
        // A stop cuts an outside engine's answer short, which is no failure.
        let work = |players: &mut Players<G>, item: &I, stop: &Stop| {
            work(players, item, stop).or_else(|error| {
                if self.stop.is_requested() {
                    Ok(None)
                } else {
                    Err(error)
                }
            })
        };
        Ok(
            nutcracker_parallel::map_with(items, self.threads, self.stop, seat, work)?
                .into_iter()
                .flatten()
                .collect(),
        )
    }

    /// Gives `None` if it is stopped.
    fn play_out(
        &self,
        players: &mut Players<G>,
        opening: History<G>,
        number: u64,
        stop: &Stop,
    ) -> Result<Option<Played<G>>> {
        let [white, black] = players;
        let seed = random::seed("balance", &[self.seed, number]);
        let played = referee::play(
            opening,
            [&mut **white, &mut **black],
            [self.entrant.limit; 2],
            false,
            seed,
            stop,
        )?;
        if let Some(played) = &played
            && let Termination::Forfeit(detail) = &played.termination
        {
            return Err(Error::failure(format!("{} {detail}", self.entrant.name)));
        }
        Ok(played)
    }

    /// Plays up to so many games, from the given openings or else from the player's own.
    pub fn play(&self, games: u64, openings: Option<&Openings<G>>) -> Result<Vec<Played<G>>> {
        let starts: Vec<(u64, Option<History<G>>)> = match openings {
            Some(openings) => (0..games)
                .zip(
                    openings
                        .sequence(self.game, self.seed, !self.entrant.is_repeatable())
                        .map(Some),
                )
                .collect(),
            None => (0..games).map(|number| (number, None)).collect(),
        };
        self.map(&starts, |players, (number, given), stop| {
            let mut random = random::stream("balanced opening", &[self.seed, *number]);
            let own = || {
                openings::varied(
                    self.game,
                    &mut *players[0],
                    self.entrant.limit,
                    &mut random,
                    stop,
                )
            };
            let opening = given.clone().map_or_else(own, Ok)?;
            self.play_out(players, opening, *number, stop)
                .inspect(|_| (self.advance)(true))
        })
    }

    /// Each first turn but for mirror images, with White's expected score after it. The best comes
    /// first. A player without values gives none.
    pub fn first_turns(&self) -> Result<Vec<(String, f64)>> {
        let start = History::new(self.game);
        let after = |turn: G::Turn| {
            let mut history = start.clone();
            history.play(turn);
            history
        };
        let firsts: Vec<History<G>> = start.legal_turns().into_iter().map(after).collect();
        let Limit {
            simulations, time, ..
        } = self.entrant.limit;
        let limit = Limit {
            simulations: simulations.map(|count| {
                (count * u64::from(FIRST_TURN_FACTOR)).min(nutcracker_engine::limits::SIMULATIONS)
            }),
            time: time.map(|time| time * FIRST_TURN_FACTOR),
            ..self.entrant.limit
        };
        let mut scores = self.map(
            &distinct(firsts, |history| history),
            |[player, _], history, stop| {
                player.new_game(self.seed, stop)?;
                let value = match history.ending() {
                    Some(ending) => ending.outcome.sign_for(Side::White) as f32,
                    None => match player
                        .think(history, limit, stop, &mut |_| {})?
                        .known_value()
                    {
                        Some(value) => -value,
                        None => return Ok(None),
                    },
                };
                Ok((!stop.is_requested())
                    .then(|| (history.turns_text(), f64::from(1.0 + value) / 2.0)))
            },
        )?;
        scores.sort_by(|left, right| right.1.total_cmp(&left.1));
        Ok(scores)
    }
}

/// Leaves out each game that is a copy or a mirror image of an earlier one.
pub fn distinct<G: Game, T>(mut games: Vec<T>, history: impl Fn(&T) -> &History<G>) -> Vec<T> {
    let mut seen = HashSet::new();
    games.retain(|played| {
        let game = history(played).game();
        let positions = history(played).positions();
        let hash = |symmetry| {
            positions
                .iter()
                .map(|position| game.key(&game.map_position(position, symmetry)))
                .fold(1, mix)
        };
        seen.insert((0..game.symmetries()).map(hash).min())
    });
    games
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
