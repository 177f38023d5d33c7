use std::time::Duration;

use crate::Stop;
use crate::game::{Game, History, Side};

/// Kept back from a clock for the way to the referee and for a busy machine.
const RESERVE: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Clock {
    pub left: Duration,
    pub increment: Duration,
    /// The player's turns until the clock is filled again, if it ever is.
    pub turns_to_go: Option<u32>,
}

impl Clock {
    /// The time for a turn, if the rest is to last for so many of them or until the clock is
    /// filled.
    fn usual(self, turns: u32) -> Duration {
        let turns = self.turns_to_go.map_or(turns, |to_go| turns.min(to_go + 1));
        self.usable() / turns + self.increment * 3 / 4
    }

    fn usable(self) -> Duration {
        self.left.saturating_sub(RESERVE)
    }
}

/// What a search takes from its clock for one turn.
#[derive(Clone, Copy, Debug)]
pub struct TimePlan {
    /// For a position of usual difficulty.
    pub usual: Duration,
    pub most: Duration,
}

/// How long a player may think about one turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit {
    pub simulations: Option<u64>,
    pub time: Option<Duration>,
    pub depth: Option<u32>,
    /// White's and Black's.
    pub clocks: Option<[Clock; 2]>,
}

impl Limit {
    pub const NONE: Limit = Limit {
        simulations: None,
        time: None,
        depth: None,
        clocks: None,
    };

    /// So many simulations, or nodes for a player that has none. With 0, a model plays its first
    /// choice.
    pub fn simulations(simulations: u64) -> Limit {
        Limit {
            simulations: Some(simulations),
            ..Limit::NONE
        }
    }

    /// So much time.
    pub fn time(time: Duration) -> Limit {
        Limit {
            time: Some(time),
            ..Limit::NONE
        }
    }

    pub fn or(self, fallback: Limit) -> Limit {
        if self == Limit::NONE { fallback } else { self }
    }

    /// For a limit that a command has set.
    pub fn describe(&self) -> String {
        match (self.time, self.depth, self.clocks) {
            (Some(time), ..) => format!("{} ms", time.as_millis()),
            (_, Some(depth), _) => format!("depth {depth}"),
            (.., Some(_)) => "a share of its clock".to_owned(),
            _ => format!("{} simulations", self.most_simulations()),
        }
    }

    /// The time to spend on this turn, for a player that spends alike on all.
    pub fn budget(&self, mover: Side) -> Option<Duration> {
        let from_clock = self.clocks.map(|clocks| {
            let clock = clocks[mover as usize];
            clock.usual(20).min(clock.usable() / 3)
        });
        self.time.into_iter().chain(from_clock).min()
    }

    /// One of so many equal parts. For a tree search, a step of depth is a half.
    pub(super) fn part(&self, parts: u32, mover: Side) -> Limit {
        Limit {
            simulations: self
                .simulations
                .map(|simulations| simulations.div_ceil(parts.into())),
            time: self.budget(mover).map(|time| time / parts),
            depth: self.depth.map(|depth| {
                depth
                    .saturating_sub(parts.next_power_of_two().ilog2())
                    .max(1)
            }),
            clocks: None,
        }
    }

    /// The same, for one of several searches that share a deadline.
    pub(super) fn until(self, deadline: &Stop) -> Limit {
        Limit {
            time: self.time.into_iter().chain(deadline.time_left()).min(),
            ..self
        }
    }

    /// On a clock: most of the time goes to the turns that decide the game.
    pub fn time_plan<G: Game>(&self, history: &History<G>) -> Option<TimePlan> {
        let clock = self.clocks?[history.mover() as usize];
        let parts = match history.game().crucial_turns(history.position()) {
            0 => 20,
            turns => (turns - 1).max(3),
        };
        let usual = clock.usual(parts);
        let most = (usual * 2)
            .min(clock.usable() / 2)
            .min(self.time.unwrap_or(Duration::MAX));
        Some(TimePlan {
            usual: usual.min(most),
            most,
        })
    }

    /// The simulations of a tree search. It has no depth to go by, so each step of depth doubles
    /// them.
    pub fn most_simulations(&self) -> u64 {
        let from_depth = self.depth.map(|depth| 8 << depth.min(20));
        self.simulations
            .into_iter()
            .chain(from_depth)
            .min()
            .unwrap_or(crate::limits::SIMULATIONS)
    }
}
