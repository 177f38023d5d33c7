//! The hand-made inputs of the network for Nutcrackers: the groups of features, and their sizes.
//!
//! A feature is an index into a group, and the network learns its weights for each index. Features
//! state facts of the rules, and never whether a fact is good. `state.rs` finds the features of a
//! position, and `turns.rs` those of each turn.
//!
//! Stored models depend on every index, so a released group never changes.

mod other_board;
mod outlook;
mod patterns;
mod state;
mod surroundings;
mod turns;

use nutcracker_engine::game::FeatureKind::{State, TurnRow, TurnScalar};
use nutcracker_engine::game::{FeatureGroup, Game};

use super::Nutcrackers;
use outlook::{GENERAL_STATES, MODULE_STATES, OUTLOOKS};
use patterns::{Patterns, Windows};
use state::{CLOCK_STEPS, GAP_STATES, MILL_STATES, MOST_MOBILITY, MOVER_STATES, THREAT_STATES};
use surroundings::{CROSSES, RINGS};
use turns::{ARRIVAL_KINDS, ARRIVAL_KINDS_WITH_MODULES, ROLES, TURN_KINDS};

const SIDES: usize = 2;
const VERSION: u32 = 1;

/// The feature groups, in the order of their list.
#[derive(Clone, Copy)]
pub enum Group {
    // Of a position.
    /// The cell of each piece. It is used only if `Lines`, which implies it, is off.
    Cells,
    /// The contents of each row and column.
    Lines,
    /// The contents of each block of 3 by 2 cells.
    WidePatches,
    /// The contents of each block of 2 by 3 cells.
    TallPatches,
    /// What each side could do on an empty cell, such as complete a line.
    Gaps,
    /// The pieces that can capture, or step out of a line.
    Movers,
    /// The cells of the Generals and the Fortresses.
    Specials,
    /// Both sides' numbers of pieces.
    Counts,
    /// Each side's number of moves.
    Mobility,
    /// Both sides' numbers of threats.
    ThreatCounts,
    /// Both sides' numbers of lines that can be opened and closed again.
    Mills,
    /// Whether a side's General is exposed, and whether its Fortress is at hand.
    Modules,
    /// Each side's number of pieces that can be captured, where lines are protected.
    Protection,
    /// How near the game is to a draw by `quiet_limit`.
    Clock,

    // Of a turn.
    /// Where and how the piece arrives.
    Arrivals,
    /// The cell of the captured piece.
    Victims,
    /// The eight cells around each cell that the turn touches.
    Ring,
    /// The two cells on each side of each such cell.
    Cross,
    /// Both sides' threats after the turn.
    Outlook,
    /// The state of both sides' modules after the turn.
    ModuleOutlook,
}

impl Nutcrackers {
    #[inline(always)]
    fn has_modules(&self) -> bool {
        self.settings.generals || self.settings.fortress
    }

    /// The different numbers of pieces that a side can have, with 0.
    #[inline(always)]
    fn piece_counts(&self) -> usize {
        self.settings.pieces as usize + 1
    }

    /// A group that the rules have no use for has the size 0.
    pub(super) fn groups(&self) -> Vec<FeatureGroup> {
        let patterns = Patterns::of(self);
        let phases = self.phases();
        let cells = self.board().cells();
        let pieces = self.settings.pieces as usize;
        let piece_counts = self.piece_counts();
        let if_modules = |size| if self.has_modules() { size } else { 0 };
        let protection_states = if self.settings.protect_lines {
            piece_counts
        } else {
            0
        };
        let arrival_kinds = if self.has_modules() {
            ARRIVAL_KINDS_WITH_MODULES
        } else {
            ARRIVAL_KINDS
        };

        // Each of these takes a name, a size, and the most features that are active at once.
        let by_phase = |name, size: usize, most_active| {
            FeatureGroup::new(name, VERSION, State, phases * size, most_active)
        };
        let by_cell = |name, states: usize, most_active| {
            by_phase(name, states * patterns.cell_indices, most_active).mirrored()
        };
        let turn_rows = |name, size| FeatureGroup::new(name, VERSION, TurnRow, size, 1);
        let turn_scalars = |name, size, most_active| {
            FeatureGroup::new(name, VERSION, TurnScalar, size, most_active)
        };

        vec![
            by_cell("cells", SIDES, SIDES * (pieces + 1)).standing_in_for("lines"),
            window_group("lines", &[&patterns.rows, &patterns.columns]).replacing_cells(),
            window_group("wide_patches", &[&patterns.wide_patches]),
            window_group("tall_patches", &[&patterns.tall_patches]),
            by_cell("gaps", GAP_STATES * GAP_STATES, cells),
            by_cell("movers", SIDES * MOVER_STATES, SIDES * pieces),
            by_cell("specials", if_modules(SIDES * GENERAL_STATES), SIDES * 2),
            by_phase("counts", piece_counts * piece_counts, 1).sized_by_rules(phases, 2),
            by_phase("mobility", SIDES * (MOST_MOBILITY + 1), SIDES),
            by_phase("threat_counts", THREAT_STATES, 2),
            by_phase("mills", MILL_STATES, 2),
            by_phase("modules", if_modules(SIDES * MODULE_STATES), SIDES),
            by_phase("protection", SIDES * protection_states, SIDES)
                .sized_by_rules(SIDES * phases, 1),
            FeatureGroup::new("clock", VERSION, State, CLOCK_STEPS, 1).starting_at_zero(),
            turn_rows("arrivals", arrival_kinds * cells).sized_by_rules(1, 1),
            turn_rows("victims", cells),
            turn_scalars("ring", ROLES * RINGS, 3),
            turn_scalars("cross", ROLES * CROSSES, 3),
            turn_scalars("outlook", TURN_KINDS * OUTLOOKS, 1),
            turn_scalars(
                "module_outlook",
                if_modules(TURN_KINDS * MODULE_STATES.pow(2)),
                1,
            ),
        ]
    }
}

/// Each shape of window has one table for placement, and then one for movement.
fn window_group(name: &str, shapes: &[&Windows]) -> FeatureGroup {
    let size: usize = shapes.iter().map(|windows| 2 * windows.size).sum();
    let most_active = shapes.iter().map(|windows| windows.count()).sum();
    FeatureGroup::new(name, VERSION, State, size, most_active)
        .mirrored()
        .starting_at_zero()
}
