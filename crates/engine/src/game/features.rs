//! How a game describes positions and turns to a network: as indices, whose meaning the network
//! never learns of.

use serde::{Deserialize, Serialize};

/// The board as planes of cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Board {
    /// The width.
    pub columns: usize,
    /// The height.
    pub rows: usize,
    /// The number of different marks that a cell can bear.
    pub planes: usize,
}

impl Board {
    /// A board of this size.
    #[inline(always)]
    pub fn new(columns: usize, rows: usize, planes: usize) -> Board {
        Board {
            columns,
            rows,
            planes,
        }
    }

    /// The number of cells in one plane.
    #[inline(always)]
    pub fn cells(&self) -> usize {
        self.columns * self.rows
    }

    /// The column and the row of a cell.
    pub fn point(&self, cell: usize) -> [usize; 2] {
        [cell % self.columns, cell / self.columns]
    }

    /// The cell of another board that lies as far from the nearest edges, or else in its middle.
    pub fn like_cell(&self, cell: usize, other: Board) -> usize {
        let like = |place: usize, length: usize, other_length: usize| {
            let distance = place.min(length - 1 - place).min((other_length - 1) / 2);
            if 2 * place < length {
                distance
            } else {
                other_length - 1 - distance
            }
        };
        let [column, row] = self.point(cell);
        like(row, self.rows, other.rows) * other.columns + like(column, self.columns, other.columns)
    }
}

/// The cells of a turn, numbered as for [`Game::cells`](super::Game::cells). A pass has none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TurnCells {
    /// The one that a piece leaves.
    pub from: Option<usize>,
    /// The one where a piece arrives.
    pub to: Option<usize>,
    /// The one whose piece is captured.
    pub victim: Option<usize>,
}

/// What an index of a [`FeatureGroup`] selects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FeatureKind {
    /// A row that is added into the position's hidden vector.
    State,
    /// A row whose product with the hidden vector is added to a turn's logit.
    TurnRow,
    /// A number that is added to a turn's logit.
    TurnScalar,
}

/// How many indices of a [mirrored](FeatureGroup::mirrored) group share a row.
pub const MIRRORS: usize = 4;

/// A named range of indices. Once models exist, a change in what they mean needs a new `version`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FeatureGroup {
    /// The name by which a configuration turns the group off.
    pub name: String,
    /// The version of the layout.
    pub version: u32,
    /// What an index selects.
    pub kind: FeatureKind,
    /// One more than the highest index; 0 where the rules have no use for the group.
    pub size: usize,
    /// A bound on the indices of one position, or of one turn.
    pub most_active: usize,
    /// Whether training starts from zeros, not from random weights. That suits large tables of rare
    /// patterns.
    #[serde(skip)]
    pub starts_at_zero: bool,
    /// See [`FeatureGroup::mirrored`].
    #[serde(
        default,
        rename = "mirrored",
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub is_mirrored: bool,
    /// See [`FeatureGroup::standing_in_for`].
    #[serde(skip)]
    pub stands_in_for: Option<String>,
    /// See [`FeatureGroup::replacing_cells`].
    #[serde(skip)]
    pub replaces_cells: bool,
    /// Where the size depends on the rules: the indices are so many tables, each with so many axes
    /// of one length.
    #[serde(skip)]
    tables_and_axes: Option<(usize, u32)>,
}

impl FeatureGroup {
    /// A group that starts from random weights.
    pub fn new(
        name: &str,
        version: u32,
        kind: FeatureKind,
        size: usize,
        most_active: usize,
    ) -> FeatureGroup {
        FeatureGroup {
            name: name.to_owned(),
            version,
            kind,
            size,
            most_active,
            starts_at_zero: false,
            is_mirrored: false,
            stands_in_for: None,
            replaces_cells: false,
            tables_and_axes: None,
        }
    }

    /// The same group, starting from zeros.
    pub fn starting_at_zero(self) -> FeatureGroup {
        FeatureGroup {
            starts_at_zero: true,
            ..self
        }
    }

    /// The same group of [`FeatureKind::State`], with mirror images sharing their weights. Index
    /// `4 * row + symmetry` is the image of index `4 * row` under that symmetry. Symmetries 1 and 2
    /// must be two mirrorings, and 3 both.
    pub fn mirrored(self) -> FeatureGroup {
        FeatureGroup {
            is_mirrored: true,
            ..self
        }
    }

    /// The same group, used only where the configuration turns off the one that makes it needless.
    pub fn standing_in_for(self, other: &str) -> FeatureGroup {
        FeatureGroup {
            stands_in_for: Some(other.to_owned()),
            ..self
        }
    }

    /// The same group, beside which a vector for each cell costs more time than it gains.
    /// `network.cells = "auto"` then leaves that out.
    pub fn replacing_cells(self) -> FeatureGroup {
        FeatureGroup {
            replaces_cells: true,
            ..self
        }
    }

    /// The same group, whose indices are `tables` tables with `axes` axes, all of a length that the
    /// rules decide.
    pub fn sized_by_rules(self, tables: usize, axes: u32) -> FeatureGroup {
        FeatureGroup {
            tables_and_axes: Some((tables, axes)),
            ..self
        }
    }

    /// For each row, the one that means the same in this group as it is under other rules. None if
    /// that is unknown.
    pub fn rows_in(&self, other: &FeatureGroup) -> Option<Vec<Option<usize>>> {
        if (self.version, self.is_mirrored) != (other.version, other.is_mirrored) {
            return None;
        }
        let (tables, axes) = self
            .tables_and_axes
            .or((self.size == other.size).then_some((1, 1)))?;
        let length_of = |group: &FeatureGroup| {
            (1..=group.rows()).find(|length| tables * length.pow(axes) == group.rows())
        };
        let length = length_of(self)?;
        let other_length = length_of(other)?;
        let source = |row: usize| {
            (0..axes)
                .rev()
                .try_fold(row / length.pow(axes), |source, axis| {
                    let index = row / length.pow(axis) % length;
                    // A count past the other's highest is most like that one; a new kind of turn is
                    // like none.
                    let is_known = index < other_length || self.kind == FeatureKind::State;
                    is_known.then(|| source * other_length + index.min(other_length - 1))
                })
        };
        Some((0..self.rows()).map(source).collect())
    }

    /// The rows, or the scalars, that the group takes in its table.
    pub fn rows(&self) -> usize {
        if self.is_mirrored {
            self.size.div_ceil(MIRRORS)
        } else {
            self.size
        }
    }

    /// Whether the indices of both mean the same.
    pub fn has_layout_of(&self, other: &FeatureGroup) -> bool {
        let layout = |group: &FeatureGroup| {
            (
                group.version,
                group.kind,
                group.size,
                group.most_active,
                group.is_mirrored,
            )
        };
        self.name == other.name && layout(self) == layout(other)
    }
}

/// Receives the features of one turn after another.
pub trait TurnFeatures {
    /// Adds an index of a [`FeatureKind::TurnRow`] group to the current turn.
    fn row(&mut self, group: usize, index: usize);

    /// Adds an index of a [`FeatureKind::TurnScalar`] group to the current turn.
    fn scalar(&mut self, group: usize, index: usize);

    /// False for a group that is off, whose indices need not be worked out.
    #[inline(always)]
    fn wants(&self, _group: usize) -> bool {
        true
    }

    /// Goes on to the next turn.
    fn end_turn(&mut self);
}
