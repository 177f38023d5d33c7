//! The groups of features that the network sees, and their sizes.

mod other_board;
mod outlook;
mod patterns;
mod state;
mod surroundings;
mod turns;

use nutcracker_engine::game::FeatureKind::{State, TurnRow, TurnScalar};
use nutcracker_engine::game::{FeatureGroup, Game};

use super::Nutcrackers;
use outlook::{MODULE_STATES, OUTLOOKS};
use patterns::{Patterns, Windows};
use surroundings::{CROSSES, RINGS};

/// The feature groups, in the order of their list.
#[derive(Clone, Copy)]
pub enum Group {
    Cells,
    Lines,
    WidePatches,
    TallPatches,
    Gaps,
    Movers,
    Specials,
    Counts,
    Mobility,
    ThreatCounts,
    Mills,
    Modules,
    Protection,
    Clock,
    Arrivals,
    Victims,
    Ring,
    Cross,
    Outlook,
    ModuleOutlook,
}

pub const MOST_MOBILITY: usize = 23;
pub const CLOCK_STEPS: usize = 8;
pub const GAP_STATES: usize = 8;
pub const MOVER_STATES: usize = 6;
pub const MILL_STATES: usize = 9 * 9 + 4 * 4;
/// What a cell can be to a turn.
const ROLES: usize = 6;
/// The three phases, and captures.
pub const TURN_KINDS: usize = 4;
/// Without modules, and with them.
const ARRIVAL_KINDS: [usize; 2] = [6, 13];

impl Nutcrackers {
    #[inline(always)]
    pub(super) fn has_modules(&self) -> bool {
        self.settings.generals || self.settings.fortress
    }

    pub(super) fn groups(&self) -> Vec<FeatureGroup> {
        let patterns = Patterns::of(self);
        let pieces = self.settings.pieces as usize;
        let cells = self.board().cells();
        let modules = usize::from(self.has_modules());
        let state = |name, size: usize, active| {
            FeatureGroup::new(name, 1, State, self.phases() * size, active)
        };
        let by_cell = |name, sets: usize, active| {
            state(name, sets * patterns.cell_indices, active).mirrored()
        };
        let windows = |name, parts: &[&Windows]| {
            let (size, active) = parts.iter().fold((0, 0), |sum, part| {
                (sum.0 + part.size, sum.1 + part.count())
            });
            FeatureGroup::new(name, 1, State, 2 * size, active)
                .mirrored()
                .starting_at_zero()
        };
        let scalars = |name, size, active| FeatureGroup::new(name, 1, TurnScalar, size, active);
        vec![
            by_cell("cells", 2, 2 * pieces + 2).standing_in_for("lines"),
            windows("lines", &[&patterns.rows, &patterns.columns]).replacing_cells(),
            windows("wide_patches", &[&patterns.wide_patches]),
            windows("tall_patches", &[&patterns.tall_patches]),
            by_cell("gaps", GAP_STATES * GAP_STATES, cells),
            by_cell("movers", 2 * MOVER_STATES, 2 * pieces),
            by_cell("specials", modules * 2 * 3, 4),
            state("counts", (pieces + 1) * (pieces + 1), 1).sized_by_rules(self.phases(), 2),
            state("mobility", 2 * (MOST_MOBILITY + 1), 2),
            state("threat_counts", 32, 2),
            state("mills", MILL_STATES, 2),
            state("modules", modules * 2 * MODULE_STATES, 2),
            state(
                "protection",
                usize::from(self.settings.protect_lines) * 2 * (pieces + 1),
                2,
            )
            .sized_by_rules(2 * self.phases(), 1),
            FeatureGroup::new("clock", 1, State, CLOCK_STEPS, 1).starting_at_zero(),
            FeatureGroup::new("arrivals", 1, TurnRow, ARRIVAL_KINDS[modules] * cells, 1)
                .sized_by_rules(1, 1),
            FeatureGroup::new("victims", 1, TurnRow, cells, 1),
            scalars("ring", ROLES * RINGS, 3),
            scalars("cross", ROLES * CROSSES, 3),
            scalars("outlook", TURN_KINDS * OUTLOOKS, 1),
            scalars(
                "module_outlook",
                modules * TURN_KINDS * MODULE_STATES * MODULE_STATES,
                1,
            ),
        ]
    }
}
