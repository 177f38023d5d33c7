//! What lies around a cell, as a class that is the same under every rotation and mirroring.

use std::sync::LazyLock;

use crate::nutcrackers::bitboard::Bitboard;
use crate::nutcrackers::cell::Cell;
use crate::nutcrackers::{Nutcrackers, Position};

/// The ways to fill the eight cells around one with nothing, either side or the edge, up to
/// symmetry.
pub const RINGS: usize = 1107;
const ARMS: usize = 90;
/// The same for the two cells on each of its four sides.
pub const CROSSES: usize = ARMS * (ARMS + 1) / 2;

struct Tables {
    /// Each bit of a byte moved to twice its place.
    spread: [u16; 256],
    ring: Box<[u16; 1 << 16]>,
    arm: [u16; 256],
}

/// Numbers the patterns of two-bit cells so that those which `orders` turn into each other share a
/// number. Only those whose cells beyond the edge are one of `edges` get one, which keeps their
/// scalars close together.
fn classes<const CELLS: usize>(orders: &[[usize; CELLS]], edges: &[usize]) -> Vec<u16> {
    let mut classes = vec![u16::MAX; 1 << (2 * CELLS)];
    let mut next = 0;
    for pattern in 0..classes.len() {
        let beyond_edge: usize = (0..CELLS)
            .map(|cell| usize::from(pattern >> (2 * cell) & 3 == 3) << cell)
            .sum();
        if classes[pattern] == u16::MAX && edges.contains(&beyond_edge) {
            for order in orders {
                classes[(0..CELLS)
                    .map(|cell| (pattern >> (2 * order[cell]) & 3) << (2 * cell))
                    .sum::<usize>()] = next;
            }
            next += 1;
        }
    }
    classes
}

static TABLES: LazyLock<Tables> = LazyLock::new(|| {
    const QUARTER_TURN: [usize; 8] = [2, 4, 7, 1, 6, 0, 3, 5];
    let mut orders = vec![[0, 1, 2, 3, 4, 5, 6, 7], [2, 1, 0, 4, 3, 7, 6, 5]];
    for index in 0..6 {
        orders.push(orders[index].map(|cell| QUARTER_TURN[cell]));
    }
    Tables {
        spread: std::array::from_fn(|byte| {
            (0..8)
                .map(|bit| (byte as u16 >> bit & 1) << (2 * bit))
                .sum()
        }),
        ring: classes(&orders, &[0, 0b111, 0b10_1111])
            .try_into()
            .expect("eight cells have 16 bits"),
        arm: classes(
            &[[0, 1, 2, 3], [3, 2, 1, 0]],
            &[0, 0b1, 0b11, 0b1001, 0b1011],
        )
        .try_into()
        .expect("four cells have 8 bits"),
    }
});

/// The board at two bits a cell, inside a border two cells wide, by rows and by columns.
pub struct Surroundings {
    tables: &'static Tables,
    rows: [u32; 10],
    columns: [u32; 8],
}

impl Surroundings {
    #[inline(always)]
    pub fn of(game: &Nutcrackers, position: &Position) -> Surroundings {
        let tables = &*TABLES;
        // The edge has both sides' bits.
        let own = position.own | !game.cells;
        let other = position.other | !game.cells;
        let line = |own: Bitboard, other: Bitboard, index: usize| {
            let spread =
                |cells: Bitboard| u32::from(tables.spread[(cells.0 >> (8 * index)) as u8 as usize]);
            (spread(own) | spread(other) << 1) << 4 | 0xFFF0_000F
        };
        let mut rows = [u32::MAX; 10];
        let mut columns = [u32::MAX; 8];
        let own_across = own.transpose();
        let other_across = other.transpose();
        for index in 0..8 {
            rows[index + 1] = line(own, other, index);
            columns[index] = line(own_across, other_across, index);
        }
        Surroundings {
            tables,
            rows,
            columns,
        }
    }

    /// The class of the ring around a cell, and that of its cross.
    #[inline(always)]
    pub fn around(&self, cell: Cell) -> (usize, usize) {
        self.classes(cell, [0; 3], 0)
    }

    /// The same once the mover's piece has left `from`.
    #[inline(always)]
    pub fn after_leaving(&self, from: Cell, cell: Cell) -> (usize, usize) {
        let row = from.row();
        let column = from.column();
        let in_row = |above: usize| u32::from(row + 1 == cell.row() + above) << (2 * column + 4);
        self.classes(
            cell,
            [in_row(0), in_row(1), in_row(2)],
            u32::from(column == cell.column()) << (2 * row + 4),
        )
    }

    /// The last two arguments are bits to take out of the three rows and the column around the
    /// cell.
    #[inline(always)]
    fn classes(&self, cell: Cell, rows_lack: [u32; 3], column_lacks: u32) -> (usize, usize) {
        let row = cell.row();
        let column = cell.column();
        let line = |above: usize| self.rows[row + above] ^ rows_lack[above];
        let three = |above: usize| (line(above) >> (2 * column + 2) & 63) as usize;
        let ring = three(0) | (three(1) & 3) << 6 | (three(1) >> 4) << 8 | three(2) << 10;
        let arm = |five: u32| usize::from(self.tables.arm[(five & 15 | five >> 2 & 240) as usize]);
        let along = arm(line(1) >> (2 * column));
        let across = arm((self.columns[column] ^ column_lacks) >> (2 * row));
        let high = along.max(across);
        let low = along.min(across);
        (self.tables.ring[ring].into(), high * (high + 1) / 2 + low)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_classes_are_as_many_as_burnsides_lemma_counts() {
        let count = |classes: &[u16]| {
            usize::from(
                *classes
                    .iter()
                    .filter(|&&class| class < u16::MAX)
                    .max()
                    .unwrap(),
            ) + 1
        };
        assert_eq!((count(&TABLES.ring[..]), count(&TABLES.arm)), (RINGS, ARMS));
    }
}
