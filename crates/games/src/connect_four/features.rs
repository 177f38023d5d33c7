//! The hand-made inputs of the network for Connect Four.
//!
//! A feature is an index into a group, and the network learns its weights for each index. Features
//! state facts of the rules, and never whether a fact is good. They tell the discs apart by colour,
//! and not by who is to move, because which threats decide the game depends on who began it.

use nutcracker_engine::game::FeatureKind::{State, TurnRow, TurnScalar};
use nutcracker_engine::game::{Bits, FeatureGroup, TurnFeatures};

use super::position::{
    BITS_PER_COLUMN, BOARD, COLUMNS, Column, Position, ROWS, SIDEWAYS, column_bits, fours_along,
    winning_cells,
};

// The number of each group, which is its place in the list of `groups`.
const DISC_COUNT: usize = 0;
const COLUMN_CONTENTS: usize = 1;
const OPEN_FOURS: usize = 2;
const THREATS: usize = 3;
const COLUMN_THREATS: usize = 4;
const SAFE_COLUMNS: usize = 5;
const DROPS: usize = 6;
const TACTICS: usize = 7;

const COLOURS: usize = 2;
const CELLS: usize = COLUMNS * ROWS;
const BITS: usize = COLUMNS * BITS_PER_COLUMN;
const COLUMN_PATTERNS: usize = 1 << BITS_PER_COLUMN;
/// The places for a four in a row, and on each of the two diagonals.
const FOUR_PLACES: usize = 24 + 12 + 12;
/// The ways for one side to have at least one disc in such a place.
const FOUR_PATTERNS: usize = 15;
/// A row of the board, or none.
const HEIGHTS: usize = ROWS + 1;
/// Three flags, and two counts from 0 to 3.
const TACTIC_STATES: usize = 8 * 4 * 4;

/// Each group's name, version, kind and size, and the most features that are active at once.
pub fn groups() -> Vec<FeatureGroup> {
    let of_state = |name, size, most_active| FeatureGroup::new(name, 1, State, size, most_active);
    let open_fours = COLOURS * FOUR_PLACES * FOUR_PATTERNS;
    vec![
        of_state("discs", CELLS + 1, 1),
        of_state("columns", COLUMNS * COLUMN_PATTERNS, COLUMNS),
        of_state("open_fours", open_fours, FOUR_PLACES).replacing_cells(),
        of_state("threats", COLOURS * BITS, COLOURS * CELLS),
        of_state("column_threats", HEIGHTS.pow(3), COLUMNS),
        of_state("safe_columns", COLOURS * (COLUMNS + 1), 1),
        FeatureGroup::new("drops", 1, TurnRow, COLOURS * BITS, 1),
        FeatureGroup::new("tactics", 1, TurnScalar, COLOURS * TACTIC_STATES, 1),
    ]
}

/// Calls `add(group, index)` for each feature of the position.
#[inline(always)]
pub fn describe_position(position: &Position, mut add: impl FnMut(usize, usize)) {
    let [white, black] = position.by_colour();
    let empty = position.empty();
    let white_threats = winning_cells(white, empty);
    let black_threats = winning_cells(black, empty);
    let tops = position.tops();

    add(DISC_COUNT, position.disc_count());
    for column in 0..COLUMNS {
        // The bit above the top disc gives the height. Below it, each disc is 1 for White.
        let pattern = column_bits(tops | white, column);
        add(COLUMN_CONTENTS, column * COLUMN_PATTERNS + pattern);
        if column_bits(white_threats | black_threats, column) != 0 {
            let height = lowest_row(tops, column);
            let white_row = lowest_row(white_threats, column);
            let black_row = lowest_row(black_threats, column);
            add(
                COLUMN_THREATS,
                (height * HEIGHTS + white_row) * HEIGHTS + black_row,
            );
        }
    }
    for colour in 0..COLOURS {
        add_open_fours(colour, [white, black][colour], empty, &mut add);
        for bit in Bits([white_threats, black_threats][colour]) {
            add(THREATS, colour * BITS + bit);
        }
    }
    let safe_columns = position.safe_cells().count_ones() as usize;
    add(
        SAFE_COLUMNS,
        position.mover_colour() * (COLUMNS + 1) + safe_columns,
    );
}

/// The row of the lowest of `cells` in a column, or `ROWS` if it has none.
#[inline(always)]
fn lowest_row(cells: u64, column: usize) -> usize {
    (column_bits(cells, column) | 1 << ROWS).trailing_zeros() as usize
}

/// Adds a feature for each place for a four in which one side has discs and the other has none.
/// Upright fours are left out, since the columns' contents show them.
#[inline(always)]
fn add_open_fours(colour: usize, discs: u64, empty: u64, add: &mut impl FnMut(usize, usize)) {
    let mut first_place = colour * FOUR_PLACES;
    for direction in SIDEWAYS {
        let all_starts = fours_along(BOARD, direction);
        let open_starts = fours_along(discs | empty, direction) & !fours_along(empty, direction);
        for start in Bits(open_starts) {
            let earlier_starts = all_starts & ((1 << start) - 1);
            let place = first_place + earlier_starts.count_ones() as usize;
            let disc = |step: usize| (discs >> (start + step * direction) & 1) as usize;
            let pattern = disc(0) | disc(1) << 1 | disc(2) << 2 | disc(3) << 3;
            add(OPEN_FOURS, place * FOUR_PATTERNS + pattern - 1);
        }
        first_place += all_starts.count_ones() as usize;
    }
}

/// Describes each turn by the cell on which its disc lands, and by what it does to the threats.
#[inline(always)]
pub fn describe_turns(position: &Position, turns: &[Column], features: &mut impl TurnFeatures) {
    let colour = position.mover_colour();
    let empty = position.empty();
    let safe_cells = position.safe_cells();
    let threats_before = winning_cells(position.own, empty);
    for &turn in turns {
        let cell = position.landing(turn);
        features.row(DROPS, colour * BITS + cell.trailing_zeros() as usize);

        let wins = threats_before & cell != 0;
        let is_safe = safe_cells & cell != 0;
        let is_below_own_threat = threats_before & (cell << 1) != 0;
        let flags =
            4 * usize::from(wins) + 2 * usize::from(is_safe) + usize::from(is_below_own_threat);
        let threats_after = winning_cells(position.own | cell, empty ^ cell);
        let playable_threats = count_up_to_three(threats_after & position.after(turn).playable());
        let new_threats = count_up_to_three(threats_after & !threats_before);
        let state = (flags * 4 + playable_threats) * 4 + new_threats;
        features.scalar(TACTICS, colour * TACTIC_STATES + state);
        features.end_turn();
    }
}

#[inline(always)]
fn count_up_to_three(cells: u64) -> usize {
    cells.count_ones().min(3) as usize
}
