//! From a game's feature indices to the rows of one model.

use super::Model;
use crate::error::ensure;
use crate::game::{FeatureGroup, Game, TurnFeatures};
use crate::io::text;
use crate::{Error, Result, limits};

const OFF: u32 = u32::MAX;

/// Where each of a game's feature groups begins in its table.
#[derive(Clone, Debug)]
pub struct Layout {
    firsts: [u32; limits::FEATURE_GROUPS],
}

impl Layout {
    /// Fails unless the model is for these rules, and the game knows each of its groups.
    pub fn new<G: Game>(game: &G, model: &Model) -> Result<Layout> {
        model.rules.expect_same("the model", &game.rules(), "the game")?;
        let (shape, board, known) = (&model.shape, game.board(), game.feature_groups());
        let fits = (shape.phases, shape.planes, shape.rows, shape.columns)
            == (game.phases(), board.planes, board.rows, board.columns);
        ensure!(fits, "the model's board or phases are not those of its game");
        ensure!(
            known.len() <= limits::FEATURE_GROUPS,
            "a game may have at most {} feature groups",
            limits::FEATURE_GROUPS
        );
        let (mut firsts, mut filled) = ([OFF; limits::FEATURE_GROUPS], [0; 3]);
        for group in &shape.groups {
            let is_same =
                |other: &FeatureGroup| *other == FeatureGroup { starts_at_zero: other.starts_at_zero, ..group.clone() };
            let place = known.iter().position(is_same).ok_or_else(|| {
                let (name, version) = (text::quoted(&group.name), group.version);
                Error::input(format!(
                    "the model's feature group {name}, version {version}, is unknown here; upgrade nutcracker"
                ))
            })?;
            firsts[place] = filled[group.kind as usize];
            filled[group.kind as usize] += group.size as u32;
        }
        Ok(Layout { firsts })
    }

    #[inline(always)]
    pub fn entry(&self, group: usize, index: usize) -> Option<u32> {
        let first = self.firsts[group];
        if first == OFF { None } else { Some(first + index as u32) }
    }

    #[inline(always)]
    pub fn state<G: Game>(&self, game: &G, position: &G::Position, mut add: impl FnMut(u32)) {
        game.state_features(
            position,
            #[inline(always)]
            |group, index| {
                if let Some(row) = self.entry(group, index) {
                    add(row);
                }
            },
        );
    }

    #[inline(always)]
    pub fn turns<G: Game>(&self, game: &G, position: &G::Position, turns: &[G::Turn], entries: &mut impl TurnEntries) {
        game.turn_features(position, turns, &mut Placed { layout: self, entries });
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
        if let Some(row) = self.layout.entry(group, index) {
            self.entries.row(row);
        }
    }

    #[inline(always)]
    fn scalar(&mut self, group: usize, index: usize) {
        if let Some(scalar) = self.layout.entry(group, index) {
            self.entries.scalar(scalar);
        }
    }

    #[inline(always)]
    fn end_turn(&mut self) {
        self.entries.end_turn();
    }
}
