//! One game of a match.

use std::time::{Duration, Instant};

use nutcracker_engine::game::{Ending, Game, History, Side, mix};
use nutcracker_engine::players::{Forfeit, Limit, Player};
use nutcracker_engine::{Result, Stop, random};

use crate::matches::adjudication::Agreement;

#[derive(Clone)]
pub struct Played<G: Game> {
    pub history: History<G>,
    /// The turns of the history that the players were given.
    pub opening_turns: usize,
    pub ending: Ending,
    /// What the loser did, if it forfeited.
    pub forfeit: Option<String>,
    /// White's and Black's.
    pub simulations: [u64; 2],
    pub thinking: [Thinking; 2],
}

/// The time that a player has taken, and the turns that it was measured over.
#[derive(Clone, Copy, Debug, Default)]
pub struct Thinking {
    pub time: Duration,
    pub turns: u64,
}

impl Thinking {
    pub fn add(&mut self, more: Thinking) {
        self.time += more.time;
        self.turns += more.turns;
    }

    pub fn milliseconds_per_turn(self) -> Option<f64> {
        (self.turns > 0).then(|| 1e3 * self.time.as_secs_f64() / self.turns as f64)
    }
}

impl<G: Game> Played<G> {
    /// A hash of the positions from the one after so many turns.
    pub fn hash_from(&self, turns: usize) -> u64 {
        self.history.positions()[turns..]
            .iter()
            .map(|position| self.history.game().key(position))
            .fold(1, mix)
    }
}

/// Plays a game from `history`, with White's player and limit first. Gives `None` if it is stopped.
pub fn play<G: Game>(
    mut history: History<G>,
    mut players: [&mut dyn Player<G>; 2],
    limits: [Limit; 2],
    adjudicates: bool,
    seed: u64,
    stop: &Stop,
) -> Result<Option<Played<G>>> {
    let opening_turns = history.turns().len();
    let mut simulations = [0; 2];
    let mut clocks = limits.map(|limit| limit.clocks.map(|clocks| clocks[0]));
    let mut thinking = [Thinking::default(); 2];
    for (side, player) in (0..).zip(&mut players) {
        player.new_game(random::seed("player", &[seed, side]), stop)?;
    }
    let mut run = || -> Result<Option<Ending>, (Side, Forfeit)> {
        let mut agreement = Agreement::default();
        while history.ending().or(agreement.ending()).is_none() && !stop.is_requested() {
            let mover = history.mover();
            let started = Instant::now();
            let side = mover as usize;
            let limit = Limit {
                clocks: clocks[side].map(|own| clocks.map(|clock| clock.unwrap_or(own))),
                ..limits[side]
            };
            let analysis = players[side]
                .think(&history, limit, stop, &mut |_| {})
                .map_err(|forfeit| (mover, forfeit))?;
            let time = started.elapsed();
            thinking[side].add(Thinking { time, turns: 1 });
            if let Some(clock) = &mut clocks[side] {
                let late = || {
                    (
                        mover,
                        Forfeit {
                            reason: "time",
                            detail: "let its clock run out".to_owned(),
                        },
                    )
                };
                clock.left = clock.left.checked_sub(time).ok_or_else(late)? + clock.increment;
            }
            simulations[side] += analysis.simulations;
            if adjudicates {
                agreement.hear(&history, &analysis);
            }
            history.play(analysis.best);
        }
        Ok(history.ending().or(agreement.ending()))
    };
    let (ending, forfeit) = match run() {
        Ok(None) => return Ok(None),
        Ok(Some(ending)) => (ending, None),
        Err((loser, forfeit)) => (
            Ending::win(loser.other(), forfeit.reason),
            Some(forfeit.detail),
        ),
    };
    Ok((!stop.is_requested()).then_some(Played {
        history,
        opening_turns,
        ending,
        forfeit,
        simulations,
        thinking,
    }))
}
