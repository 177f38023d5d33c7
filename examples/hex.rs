//! Hex, with the whole command line: `cargo run --release --example hex -- train --minutes 1`
//!
//! White joins the lowest row to the highest, and Black the first column to the last.

use nutcracker::game::{
    Allowed, Bits, Board, Ending, Game, RuleTable, Setting, Side, mix, notation,
};
use nutcracker::{Error, Result};

#[derive(Clone)]
struct Hex {
    size: usize,
}

/// White's stones and Black's. A row takes eight bits, of which the last is never set.
type Stones = [u64; 2];

impl Hex {
    /// The bit of each cell, in the order of the cells.
    fn bits(&self) -> impl Iterator<Item = usize> {
        (0..self.size * self.size).map(|cell| cell / self.size * 8 + cell % self.size)
    }

    /// Flood-fills a side's stones from its first edge, and tests whether they reach the opposite
    /// one.
    fn has_joined(&self, stones: &Stones, side: Side) -> bool {
        let (edge, width) = if side == Side::White {
            (0xFF, 8)
        } else {
            (0x0101_0101_0101_0101, 1)
        };
        let own = stones[side as usize];
        let mut reached = own & edge;
        loop {
            let grown = [1, 7, 8]
                .iter()
                .fold(reached, |all, step| all | reached << step | reached >> step)
                & own;
            if grown == reached {
                return reached & edge << (width * (self.size - 1)) != 0;
            }
            reached = grown;
        }
    }
}

impl Game for Hex {
    type Position = Stones;
    type Turn = usize;

    fn rules(&self) -> RuleTable {
        RuleTable::named("hex").with("size", self.size as i64)
    }

    fn start(&self) -> Stones {
        [0, 0]
    }

    fn mover(&self, [white, black]: &Stones) -> Side {
        if white.count_ones() == black.count_ones() {
            Side::White
        } else {
            Side::Black
        }
    }

    fn turns(&self, stones: &Stones, turns: &mut Vec<usize>) {
        if self.ending(stones).is_none() {
            turns.extend(
                self.bits()
                    .filter(|bit| (stones[0] | stones[1]) >> bit & 1 == 0),
            );
        }
    }

    fn play(&self, stones: &Stones, bit: usize) -> Stones {
        let mut after = *stones;
        after[self.mover(stones) as usize] |= 1 << bit;
        after
    }

    fn ending(&self, stones: &Stones) -> Option<Ending> {
        let last_mover = self.mover(stones).other();
        self.has_joined(stones, last_mover)
            .then(|| Ending::win(last_mover, "joined"))
    }

    fn key(&self, [white, black]: &Stones) -> u64 {
        mix(mix(1, *white), *black)
    }

    fn encode_turn(&self, bit: usize) -> u32 {
        bit as u32
    }

    fn turn_codes(&self) -> usize {
        64
    }

    fn format_turn(&self, bit: usize) -> String {
        format!("{}{}", self.column_label(bit % 8), bit / 8 + 1)
    }

    fn format_position(&self, stones: &Stones) -> String {
        notation::format_rows(&self.letters(stones).unwrap_or_default(), self.size)
    }

    fn parse_position(&self, text: &str) -> Result<Stones> {
        let letters = notation::parse_rows(text.trim(), self.size, self.size, "Xo")?;
        let mut stones: Stones = [0, 0];
        for (bit, letter) in self.bits().zip(letters) {
            match letter {
                'X' => stones[0] |= 1 << bit,
                'o' => stones[1] |= 1 << bit,
                _ => {}
            }
        }
        let [white, black] = stones.map(u64::count_ones);
        let have_alternated = white == black || white == black + 1;
        if !have_alternated || self.has_joined(&stones, self.mover(&stones)) {
            return Err(Error::input("no game reaches this position"));
        }
        Ok(stones)
    }

    fn board(&self) -> Board {
        Board::new(self.size, self.size, 4)
    }

    /// The colours go different ways, so each has its own planes for its own turn.
    fn cells(&self, stones: &Stones, mut mark: impl FnMut(usize, usize)) {
        let first_plane = 2 * self.mover(stones) as usize;
        for (side, &bits) in stones.iter().enumerate() {
            Bits(bits).for_each(|bit| mark(first_plane + side, bit / 8 * self.size + bit % 8));
        }
    }

    // The rest is optional: a board for `play`, and a rule that a user can set.

    fn letters(&self, [white, black]: &Stones) -> Option<Vec<char>> {
        let letter = |bit: usize| match (white >> bit & 1, black >> bit & 1) {
            (1, _) => 'X',
            (_, 1) => 'o',
            _ => '.',
        };
        Some(self.bits().map(letter).collect())
    }

    fn rule_settings(&self) -> Vec<Setting> {
        vec![Setting::rule(
            "size",
            Allowed::Whole(3, 7),
            "The cells along each side.",
        )]
    }

    fn with_rules(&self, rules: &RuleTable) -> Result<Hex> {
        match rules.number("size") {
            Some(size @ 3..=7) => Ok(Hex {
                size: size as usize,
            }),
            _ => Err(Error::input("rules.size must be from 3 to 7")),
        }
    }

    fn presets(&self) -> Vec<(&'static str, RuleTable)> {
        vec![
            ("hex5", Hex { size: 5 }.rules()),
            ("hex7", Hex { size: 7 }.rules()),
        ]
    }
}

fn main() -> std::process::ExitCode {
    nutcracker::cli::main_for(Hex { size: 5 })
}
