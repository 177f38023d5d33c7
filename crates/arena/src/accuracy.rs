//! How often a player picks a turn with a worse result than the best.

use nutcracker_engine::game::Game;
use nutcracker_engine::players::Player;
use nutcracker_engine::{Result, Stop, random};
use nutcracker_solver::Solved;
use serde_json::{Value, json};

use crate::players::Entrant;
use crate::statistics::Z95;

#[derive(Clone, Copy, Debug, Default)]
pub struct Mistakes {
    pub positions: u64,
    pub mistakes: u64,
}

impl Mistakes {
    fn add(&mut self, is_mistake: bool) {
        self.positions += 1;
        self.mistakes += u64::from(is_mistake);
    }

    pub fn rate(self) -> f64 {
        self.mistakes as f64 / self.positions.max(1) as f64
    }

    /// Wilson's 95% interval, which holds for rare mistakes too.
    pub fn interval(self) -> [f64; 2] {
        let count = self.positions as f64;
        let margin = Z95 * (count * self.rate() * (1.0 - self.rate()) + Z95 * Z95 / 4.0).sqrt();
        let centre = self.mistakes as f64 + Z95 * Z95 / 2.0;
        let [low, high] = [centre - margin, centre + margin].map(|end| end / (count + Z95 * Z95));
        [low.clamp(0.0, self.rate()), high.clamp(self.rate(), 1.0)]
    }

    pub fn to_json(self) -> Value {
        let [low, high] = self.interval();
        json!({
            "positions": self.positions, "mistakes": self.mistakes,
            "mistake_rate": self.rate(), "mistake_rate_low": low, "mistake_rate_high": high,
        })
    }
}

#[derive(Default)]
pub struct Accuracy {
    pub all: Mistakes,
    /// By the name of a phase, or of a file's set.
    pub parts: Vec<(String, Mistakes)>,
}

/// Asks the player about each position, as about a game of its own. After a stop, some are missing.
pub fn measure<G: Game>(
    game: &G,
    entrant: &Entrant,
    positions: &[Solved<G>],
    seed: u64,
    threads: usize,
    stop: &Stop,
    advance: &(dyn Fn() + Sync),
) -> Result<Accuracy> {
    let ask = |player: &mut Box<dyn Player<G>>,
               &(index, solved): &(usize, &Solved<G>),
               own_stop: &Stop| {
        player.new_game(random::seed("accuracy", &[seed, index as u64]), own_stop)?;
        let answer = player.think(&solved.history, entrant.limit, own_stop, &mut |_| {});
        advance();
        // An answer that a stop has cut short says nothing.
        if own_stop.is_requested() {
            Ok(None)
        } else {
            Ok(Some((index, solved.is_mistake(answer?.best))))
        }
    };
    let numbered = Vec::from_iter(positions.iter().enumerate());
    let mut answers = Vec::from_iter(
        nutcracker_parallel::map_with(&numbered, threads, stop, || entrant.new_player(game), ask)?
            .into_iter()
            .flatten(),
    );
    let phase = |index: usize| {
        positions[index]
            .set
            .is_none()
            .then(|| game.phase(positions[index].history.position()))
    };
    answers.sort_by_key(|&(index, _)| phase(index));
    let mut accuracy = Accuracy::default();
    for (index, is_mistake) in answers {
        let name = positions[index]
            .set
            .clone()
            .unwrap_or_else(|| game.phase_name(phase(index).unwrap_or(0)));
        let place = accuracy
            .parts
            .iter()
            .position(|part| part.0 == name)
            .unwrap_or_else(|| {
                accuracy.parts.push((name, Mistakes::default()));
                accuracy.parts.len() - 1
            });
        accuracy.parts[place].1.add(is_mistake);
        accuracy.all.add(is_mistake);
    }
    Ok(accuracy)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_is_wilsons() {
        let interval = |mistakes, positions| {
            Mistakes {
                positions,
                mistakes,
            }
            .interval()
            .map(|end| (1e4 * end).round())
        };
        assert_eq!(
            [interval(81, 263), interval(0, 20), interval(29, 29)],
            [[2553.0, 3662.0], [0.0, 1611.0], [8830.0, 1e4]]
        );
    }
}
