//! How often a player picks a turn with a worse result than the best.

use nutcracker_engine::game::Game;
use nutcracker_engine::players::Player;
use nutcracker_engine::{Result, Stop, random};
use nutcracker_solver::Solved;
use serde_json::{Value, json};

use crate::players::Entrant;
use crate::statistics::Z95;

/// In how many of so many positions a player has erred.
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

    /// The Wilson score interval of the rate, at 95%. It holds for rare mistakes too.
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
            "positions": self.positions,
            "mistakes": self.mistakes,
            "mistake_rate": self.rate(),
            "mistake_rate_low": low,
            "mistake_rate_high": high,
        })
    }
}

#[derive(Default)]
pub struct Accuracy {
    pub all: Mistakes,
    /// By the name of the game's phase, or of the set that a file puts a position in.
    pub parts: Vec<(String, Mistakes)>,
}

impl Accuracy {
    fn add(&mut self, part: String, is_mistake: bool) {
        self.all.add(is_mistake);
        if let Some((_, mistakes)) = self.parts.iter_mut().find(|(name, _)| *name == part) {
            mistakes.add(is_mistake);
        } else {
            let mut mistakes = Mistakes::default();
            mistakes.add(is_mistake);
            self.parts.push((part, mistakes));
        }
    }
}

/// Asks the player for its turn in each position, each time in a new game. After a stop, some
/// positions are missing.
pub fn measure<G: Game>(
    game: &G,
    entrant: &Entrant,
    positions: &[Solved<G>],
    seed: u64,
    threads: usize,
    stop: &Stop,
    advance: &(dyn Fn() + Sync),
) -> Result<Accuracy> {
    let new_player = || entrant.new_player(game);
    let ask = |player: &mut Box<dyn Player<G>>, &index: &usize, stop: &Stop| {
        let solved = &positions[index];
        player.new_game(random::seed("accuracy", &[seed, index as u64]), stop)?;
        let analysis = player.think(&solved.history, entrant.limit, stop, &mut |_| {});
        advance();
        // An answer that a stop has cut short says nothing.
        if stop.is_requested() {
            return Ok(None);
        }
        Ok(Some((solved, solved.is_mistake(analysis?.best))))
    };
    let indices: Vec<usize> = (0..positions.len()).collect();
    let answers = nutcracker_parallel::map_with(&indices, threads, stop, new_player, ask)?;
    let mut answers: Vec<_> = answers.into_iter().flatten().collect();

    // The sets come first, in the order of the file, and then the phases in the order of a game.
    let phase = |solved: &Solved<G>| game.phase(solved.history.position());
    answers.sort_by_key(|(solved, _)| solved.set.is_none().then(|| phase(solved)));
    let mut accuracy = Accuracy::default();
    for (solved, is_mistake) in answers {
        let part = match &solved.set {
            Some(set) => set.clone(),
            None => game.phase_name(phase(solved)),
        };
        accuracy.add(part, is_mistake);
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
