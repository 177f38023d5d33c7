//! Kalah, with the whole command line: `cargo run --release --example kalah -- train --minutes 2`
//!
//! A player empties one of their pits, and sows its seeds one by one into the following pits and
//! their own store. If the last seed falls into the store, the player moves again. If it falls into
//! an empty pit of their own, it goes to the store with any seeds in the pit opposite. Once one
//! side's pits are empty, the other side stores the seeds that it has left, and the fuller store
//! wins.

use nutcracker::game::{
    Allowed, Board, Ending, Fact, Game, Look, RuleTable, Setting, Side, notation,
};
use nutcracker::{Error, Result};

const MOST_PITS: usize = 7;
const MOST_SEEDS: usize = 6;

#[derive(Clone)]
pub struct Kalah {
    /// On each side.
    pub pits: usize,
    /// In each pit, at the start.
    pub seeds: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seeds {
    /// White's row and Black's: the pits in the order of sowing, and then the store.
    rows: [[u8; MOST_PITS + 1]; 2],
    mover: Side,
}

impl Kalah {
    fn all_seeds(&self) -> usize {
        2 * self.pits * self.seeds
    }

    fn in_pits(&self, row: &[u8]) -> u8 {
        row[..self.pits].iter().sum()
    }
}

impl Game for Kalah {
    type Position = Seeds;
    /// One of the mover's pits, counted from 0 in the order of sowing.
    type Turn = usize;

    fn rules(&self) -> RuleTable {
        RuleTable::named("kalah")
            .with("pits", self.pits as i64)
            .with("seeds", self.seeds as i64)
    }

    fn start(&self) -> Seeds {
        let mut row = [0; MOST_PITS + 1];
        row[..self.pits].fill(self.seeds as u8);
        Seeds {
            rows: [row, row],
            mover: Side::White,
        }
    }

    fn mover(&self, seeds: &Seeds) -> Side {
        seeds.mover
    }

    fn turns(&self, seeds: &Seeds, turns: &mut Vec<usize>) {
        if self.ending(seeds).is_none() {
            let own = &seeds.rows[seeds.mover as usize];
            turns.extend((0..self.pits).filter(|&pit| own[pit] > 0));
        }
    }

    fn play(&self, &Seeds { mut rows, mover }: &Seeds, pit: usize) -> Seeds {
        let store = self.pits;
        let (own, other) = (mover as usize, mover.other() as usize);
        let (mut row, mut hole) = (own, pit);
        for _ in 0..std::mem::take(&mut rows[own][pit]) {
            hole += 1;
            // The opponent's store is skipped.
            if hole > store || hole == store && row == other {
                (row, hole) = (1 - row, 0);
            }
            rows[row][hole] += 1;
        }
        if row == own && hole != store && rows[own][hole] == 1 {
            let opposite = self.pits - 1 - hole;
            rows[own][store] += 1 + rows[other][opposite];
            rows[own][hole] = 0;
            rows[other][opposite] = 0;
        }
        if rows.iter().any(|row| self.in_pits(row) == 0) {
            for row in &mut rows {
                row[store] += self.in_pits(row);
                row[..store].fill(0);
            }
        }
        let mover = if hole == store { mover } else { mover.other() };
        Seeds { rows, mover }
    }

    fn ending(&self, seeds: &Seeds) -> Option<Ending> {
        let is_over = seeds.rows.iter().any(|row| self.in_pits(row) == 0);
        is_over.then(|| Ending::by_margin(self.margin(seeds).unwrap_or(0.0), "seeds"))
    }

    fn margin(&self, seeds: &Seeds) -> Option<f64> {
        let [white, black] = seeds.rows.map(|row| row.iter().sum::<u8>());
        Some(f64::from(white) - f64::from(black))
    }

    fn turn_codes(&self) -> usize {
        self.pits
    }

    /// White's pits and store, Black's, and the mover: `4,4,4,0/4,4,4,0 w`.
    fn format_position(&self, Seeds { rows, mover }: &Seeds) -> String {
        notation::format_numbers(&rows.each_ref().map(|row| &row[..=self.pits]), *mover)
    }

    fn parse_position(&self, text: &str) -> Result<Seeds> {
        let all = self.all_seeds();
        let (counts, mover) = notation::parse_numbers(text, self.pits + 1, 2, all as u8)?;
        if counts.concat().into_iter().map(usize::from).sum::<usize>() != all {
            return Err(Error::input(format!("the seeds must add up to {all}")));
        }
        let mut rows = [[0; MOST_PITS + 1]; 2];
        for (row, counts) in rows.iter_mut().zip(&counts) {
            row[..=self.pits].copy_from_slice(counts);
        }
        Ok(Seeds { rows, mover })
    }

    /// The pits have no marks, only counts.
    fn board(&self) -> Board {
        Board::new(self.pits, 2, 0).with_counts(self.all_seeds())
    }

    /// The board as the mover sees it: their own pits below, and the opponent's opposite.
    #[inline(always)]
    fn counts(&self, Seeds { rows, mover }: &Seeds, mut count: impl FnMut(usize, usize)) {
        let [own, other] = [*mover, mover.other()].map(|side| rows[side as usize]);
        for pit in 0..self.pits {
            count(pit, own[pit].into());
            count(2 * self.pits - 1 - pit, other[pit].into());
        }
    }

    #[inline(always)]
    fn facts(&self, Seeds { rows, mover }: &Seeds, mut fact: impl FnMut(Fact)) {
        let all = self.all_seeds() as i32;
        let [own, other] =
            [*mover, mover.other()].map(|side| rows[side as usize][self.pits] as i32);
        fact(Fact::number("own_store", own, 0..=all));
        fact(Fact::number("other_store", other, 0..=all));
        fact(Fact::number("lead", own - other, -all..=all));
    }

    // The rest is optional: what a person sees, rules that a user can set, and a smaller game for
    // `solve` to suggest.

    fn scores(&self, seeds: &Seeds) -> Option<[f64; 2]> {
        Some(seeds.rows.map(|row| row[self.pits].into()))
    }

    fn look(&self) -> Look {
        Look::squares()
            .with_rule("Sow the seeds of one of your pits anticlockwise. White has the lower row.")
            .with_rule("Your store follows your last pit. End in it to move again.")
            .with_rule("End in an empty pit of yours to store that seed and those opposite.")
            .with_rule("Once a row is empty, the side with more seeds wins.")
    }

    fn rule_settings(&self) -> Vec<Setting> {
        let up_to = |most: usize| Allowed::Whole(1, most as _);
        vec![
            Setting::rule("pits", up_to(MOST_PITS), "The pits on each side."),
            Setting::rule("seeds", up_to(MOST_SEEDS), "The seeds in each pit."),
        ]
    }

    fn with_rules(&self, rules: &RuleTable) -> Result<Kalah> {
        let number = |key: &str, most: usize| match rules.number(key) {
            Some(number) if (1..=most as i64).contains(&number) => Ok(number as usize),
            _ => Err(Error::input(format!(
                "rules.{key} must be from 1 to {most}"
            ))),
        };
        Ok(Kalah {
            pits: number("pits", MOST_PITS)?,
            seeds: number("seeds", MOST_SEEDS)?,
        })
    }

    fn presets(&self) -> Vec<(&'static str, RuleTable)> {
        vec![("kalah", Kalah { pits: 6, seeds: 4 }.rules())]
    }

    fn smaller(&self) -> Option<Kalah> {
        (self.pits > 3 || self.seeds > 3).then(|| Kalah {
            pits: self.pits.min(3),
            seeds: self.seeds.min(3),
        })
    }
}

fn main() -> std::process::ExitCode {
    nutcracker::cli::main_for(Kalah { pits: 6, seeds: 4 })
}

#[test]
fn the_methods_fit_together() {
    nutcracker::game::check_conformance(&Kalah { pits: 6, seeds: 4 }, 20).unwrap();
}

/// The margins are those of Irving, Donkers and Uiterwijk, "Solving Kalah" (2000).
#[test]
fn perfect_play_gives_the_published_margins() {
    /// Whether White can end the game at least `margin` seeds ahead.
    fn can_lead_by(game: &Kalah, seeds: &Seeds, margin: i32) -> bool {
        // A stored seed never leaves its store.
        let [white, black] = seeds.rows.map(|row| i32::from(row[game.pits]));
        let in_play = game.all_seeds() as i32 - white - black;
        if white - black - in_play >= margin || white - black + in_play < margin {
            return white - black >= margin;
        }
        let mut turns = nutcracker::game::list_turns(game, seeds).into_iter().rev();
        let leads = |pit| can_lead_by(game, &game.play(seeds, pit), margin);
        match seeds.mover {
            Side::White => turns.any(leads),
            Side::Black => turns.all(leads),
        }
    }
    for (seeds, margin) in [(1, 2), (2, 10)] {
        let game = Kalah { pits: 6, seeds };
        assert!(can_lead_by(&game, &game.start(), margin));
        assert!(!can_lead_by(&game, &game.start(), margin + 1));
    }
}
