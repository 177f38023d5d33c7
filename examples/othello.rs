//! Othello, with the whole command line:
//! `cargo run --release --example othello -- train --minutes 5`
//!
//! The toolkit calls the first player White, so here White has the dark discs, `X`.

use nutcracker::Result;
use nutcracker::game::{Bits, Board, Ending, Game, Look, RuleTable, Side, mix, notation};

#[derive(Clone)]
pub struct Othello;

/// Bit `8 * row + column` of `own` is a disc of the player to move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Discs {
    own: u64,
    other: u64,
    mover: Side,
}

/// A turn is a cell or a pass. A player who cannot place a disc passes.
const PASS: usize = 64;

/// For each direction, how far the bits rotate, and the cells where a step can end without having
/// crossed an edge.
const STEPS: [(u32, u64); 8] = {
    let [not_a, not_h, not_1, not_8] = [
        0xFEFE_FEFE_FEFE_FEFE,
        0x7F7F_7F7F_7F7F_7F7F,
        u64::MAX << 8,
        u64::MAX >> 8,
    ];
    let [up_right, up_left, down_right, down_left] =
        [not_1 & not_a, not_1 & not_h, not_8 & not_a, not_8 & not_h];
    [
        (1, not_a),
        (63, not_h),
        (8, not_1),
        (56, not_8),
        (9, up_right),
        (7, up_left),
        (57, down_right),
        (55, down_left),
    ]
};

/// The unbroken runs of `other` that begin next to `from`, and the cells one step beyond any of
/// their discs.
#[inline(always)]
fn runs(from: u64, other: u64, (bits, ends): (u32, u64)) -> (u64, u64) {
    let step = |cells: u64| cells.rotate_left(bits) & ends;
    let run = (0..6).fold(0, |run, _| run | step(run | from) & other);
    (run, step(run))
}

#[inline(always)]
fn placements(own: u64, other: u64) -> u64 {
    let mut cells = 0;
    for step in STEPS {
        let (_, beyond) = runs(own, other, step);
        cells |= beyond;
    }
    cells & !(own | other)
}

/// Bit 0 of a symmetry mirrors the columns, bit 1 the rows, and bit 2 swaps them.
fn map_cell(cell: usize, symmetry: usize) -> usize {
    let mirrored = cell ^ [0, 7, 56, 63][symmetry % 4];
    if symmetry < 4 {
        mirrored
    } else {
        mirrored % 8 * 8 + mirrored / 8
    }
}

impl Game for Othello {
    type Position = Discs;
    type Turn = usize;

    const ALTERNATES: bool = true;

    fn rules(&self) -> RuleTable {
        RuleTable::named("othello")
    }

    fn start(&self) -> Discs {
        Discs {
            own: 1 << 28 | 1 << 35,
            other: 1 << 27 | 1 << 36,
            mover: Side::White,
        }
    }

    fn mover(&self, discs: &Discs) -> Side {
        discs.mover
    }

    #[inline(always)]
    fn turns(&self, discs: &Discs, turns: &mut Vec<usize>) {
        match placements(discs.own, discs.other) {
            0 => turns.extend((placements(discs.other, discs.own) != 0).then_some(PASS)),
            cells => turns.extend(Bits(cells)),
        }
    }

    #[inline(always)]
    fn play(&self, &Discs { own, other, mover }: &Discs, turn: usize) -> Discs {
        let placed = if turn == PASS { 0 } else { 1 << turn };
        let mut flipped = 0;
        for step in STEPS {
            let (run, beyond) = runs(placed, other, step);
            flipped |= if beyond & own == 0 { 0 } else { run };
        }
        Discs {
            own: other ^ flipped,
            other: own | flipped | placed,
            mover: mover.other(),
        }
    }

    #[inline(always)]
    fn ending(&self, &Discs { own, other, mover }: &Discs) -> Option<Ending> {
        let is_over = placements(own, other) == 0 && placements(other, own) == 0;
        is_over.then(|| match own.count_ones().cmp(&other.count_ones()) {
            std::cmp::Ordering::Greater => Ending::win(mover, "discs"),
            std::cmp::Ordering::Equal => Ending::draw("discs"),
            std::cmp::Ordering::Less => Ending::win(mover.other(), "discs"),
        })
    }

    fn margin(&self, discs: &Discs) -> Option<f64> {
        let lead = f64::from(discs.own.count_ones()) - f64::from(discs.other.count_ones());
        Some(if discs.mover == Side::White {
            lead
        } else {
            -lead
        })
    }

    fn format_position(&self, discs: &Discs) -> String {
        let letters = self.letters(discs).unwrap_or_default();
        notation::format_board(&letters, discs.mover, self.board(), "Xo")
    }

    fn parse_position(&self, text: &str) -> Result<Discs> {
        let (letters, mover) = notation::parse_board(text, self.board(), "Xo")?;
        let discs_of = |side: Side| {
            (0..64)
                .filter(|&cell| letters[cell] == ['X', 'o'][side as usize])
                .map(|cell| 1 << cell)
                .sum()
        };
        Ok(Discs {
            own: discs_of(mover),
            other: discs_of(mover.other()),
            mover,
        })
    }

    fn board(&self) -> Board {
        Board::new(8, 8, 2)
    }

    #[inline(always)]
    fn cells(&self, discs: &Discs, mut mark: impl FnMut(usize, usize)) {
        Bits(discs.own).for_each(|cell| mark(0, cell));
        Bits(discs.other).for_each(|cell| mark(1, cell));
    }

    // The rest is optional: a faster key than the default, what a person sees, and symmetries, with
    // which each game teaches eight times as much.

    fn key(&self, discs: &Discs) -> u64 {
        mix(mix(mix(1, discs.mover as u64), discs.own), discs.other)
    }

    fn letters(&self, &Discs { own, other, mover }: &Discs) -> Option<Vec<char>> {
        let [first, second] = if mover == Side::White {
            [own, other]
        } else {
            [other, own]
        };
        let mut letters = vec!['.'; 64];
        Bits(first).for_each(|cell| letters[cell] = 'X');
        Bits(second).for_each(|cell| letters[cell] = 'o');
        Some(letters)
    }

    fn scores(&self, discs: &Discs) -> Option<[f64; 2]> {
        let mut scores = [discs.own, discs.other].map(|cells| cells.count_ones().into());
        if discs.mover == Side::Black {
            scores.reverse();
        }
        Some(scores)
    }

    fn look(&self) -> Look {
        Look::squares()
            .with_rule("Enclose a line of enemy discs between two of yours to flip them.")
            .with_rule("Pass if you cannot. When neither side can, the one with more discs wins.")
    }

    fn symmetries(&self) -> usize {
        8
    }

    fn map_position(&self, discs: &Discs, symmetry: usize) -> Discs {
        let map = |cells: u64| Bits(cells).map(|cell| 1 << map_cell(cell, symmetry)).sum();
        Discs {
            own: map(discs.own),
            other: map(discs.other),
            ..*discs
        }
    }

    fn map_turn(&self, turn: usize, symmetry: usize) -> usize {
        if turn == PASS {
            PASS
        } else {
            map_cell(turn, symmetry)
        }
    }
}

fn main() -> std::process::ExitCode {
    nutcracker::cli::main_for(Othello)
}

#[test]
fn the_methods_fit_together() {
    nutcracker::game::check_conformance(&Othello, 20).unwrap();
}

/// The counts are Aart Bik's, from aartbik.com/MISC/reversi.html. The first passes come at the
/// ninth turn.
#[test]
fn perft_gives_the_published_counts() {
    fn perft(discs: &Discs, depth: usize) -> usize {
        let turns = nutcracker::game::list_turns(&Othello, discs);
        if depth == 1 {
            turns.len()
        } else {
            turns
                .iter()
                .map(|&turn| perft(&Othello.play(discs, turn), depth - 1))
                .sum()
        }
    }
    let counts = Vec::from_iter((1..=9).map(|depth| perft(&Othello.start(), depth)));
    assert_eq!(
        counts,
        [4, 12, 56, 244, 1396, 8200, 55_092, 390_216, 3_005_288]
    );
}
