//! From a game's feature indices to the rows of one model.
//!
//! A state feature's entry is `4 * row + mirror`. Quarter `q` of the hidden vector gets quarter
//! `q ^ mirror` of the row, so mirroring a position swaps the quarters, and what is learned in one
//! corner holds in all four.

use super::model::Model;
use crate::game::{DynGame, FeatureKind, Game, MIRRORS, TurnFeatures};
use crate::{Error, Result, ensure, limits, text};

const OFF: u32 = u32::MAX;

/// Where each of a game's feature groups begins in its table.
#[derive(Clone, Debug)]
pub struct Layout {
    firsts: [u32; limits::FEATURE_GROUPS],
    /// The entries from one index of a state group to the next.
    strides: [u32; limits::FEATURE_GROUPS],
}

impl Layout {
    /// Fails unless the model is for these rules, and the game knows each of its groups.
    pub fn new(game: &DynGame, model: &Model) -> Result<Layout> {
        model
            .rules
            .expect_same("the model", &game.rules(), "the game")?;
        let shape = &model.shape;
        let board = game.board();
        let known = game.feature_groups();
        let fits = (shape.phases, shape.planes, shape.rows, shape.columns)
            == (game.phases(), board.planes, board.rows, board.columns);
        ensure!(
            fits,
            "the model's board or phases are not those of its game"
        );
        ensure!(
            known.len() <= limits::FEATURE_GROUPS,
            "a game may have at most {} feature groups",
            limits::FEATURE_GROUPS
        );
        let mut firsts = [OFF; limits::FEATURE_GROUPS];
        let mut filled = [0; 3];
        let mut strides = [0; limits::FEATURE_GROUPS];
        for group in &shape.groups {
            let place = known.iter().position(|other| other.has_layout_of(group)).ok_or_else(|| {
                let name = text::quoted(&group.name);
                let version = group.version;
                Error::input(format!(
                    "the model's feature group {name}, version {version}, is unknown here; upgrade nutcracker"
                ))
            })?;
            let entries_a_row = if group.kind == FeatureKind::State {
                MIRRORS as u32
            } else {
                1
            };
            firsts[place] = filled[group.kind as usize];
            strides[place] = if group.is_mirrored { 1 } else { entries_a_row };
            filled[group.kind as usize] += group.rows() as u32 * entries_a_row;
        }
        Ok(Layout { firsts, strides })
    }

    #[inline(always)]
    fn turn_entry(&self, group: usize, index: usize) -> Option<u32> {
        let first = self.firsts[group];
        if first == OFF {
            None
        } else {
            Some(first + index as u32)
        }
    }

    /// Writes the position's entries to the start of a list that has room for them, and gives
    /// those.
    #[inline(always)]
    pub fn state<'a, G: Game>(
        &self,
        game: &G,
        position: &G::Position,
        entries: &'a mut [u32],
    ) -> &'a [u32] {
        // Copies, which the compiler knows that the entries do not overwrite.
        let mut active = 0;
        let firsts = self.firsts;
        let strides = self.strides;
        game.state_features(
            position,
            #[inline(always)]
            |group, index| {
                if firsts[group] != OFF {
                    entries[active] = firsts[group] + index as u32 * strides[group];
                    active += 1;
                }
            },
        );
        &entries[..active]
    }

    #[inline(always)]
    pub fn turns<G: Game>(
        &self,
        game: &G,
        position: &G::Position,
        turns: &[G::Turn],
        entries: &mut impl TurnEntries,
    ) {
        game.turn_features(
            position,
            turns,
            &mut Placed {
                layout: self,
                entries,
            },
        );
    }
}

/// Receives the features of one turn after another, as places in the model's tables.
pub trait TurnEntries {
    fn row(&mut self, row: u32);
    fn scalar(&mut self, scalar: u32);
    fn end_turn(&mut self);
}

struct Placed<'a, E> {
    layout: &'a Layout,
    entries: &'a mut E,
}

impl<E: TurnEntries> TurnFeatures for Placed<'_, E> {
    #[inline(always)]
    fn row(&mut self, group: usize, index: usize) {
        if let Some(row) = self.layout.turn_entry(group, index) {
            self.entries.row(row);
        }
    }

    #[inline(always)]
    fn scalar(&mut self, group: usize, index: usize) {
        if let Some(scalar) = self.layout.turn_entry(group, index) {
            self.entries.scalar(scalar);
        }
    }

    #[inline(always)]
    fn wants(&self, group: usize) -> bool {
        self.layout.firsts[group] != OFF
    }

    #[inline(always)]
    fn end_turn(&mut self) {
        self.entries.end_turn();
    }
}
