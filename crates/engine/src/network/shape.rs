//! The sizes of a network, and the feature groups that it reads.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::cells::{CellShape, Cells};
use super::{Architecture, NetworkConfig, Switch};
use crate::game::{Board, BoardView, DynGame, FeatureGroup, FeatureKind};
use crate::{Result, ensure, limits, text};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    pub kind: Architecture,
    pub width: usize,
    pub head_width: usize,
    pub blocks: usize,
    pub channels: usize,
    pub phases: usize,
    pub planes: usize,
    pub rows: usize,
    pub columns: usize,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub squares: bool,
    #[serde(default, rename = "cells", skip_serializing_if = "Option::is_none")]
    pub cell_shape: Option<Box<CellShape>>,
    #[serde(skip)]
    pub groups: Vec<FeatureGroup>,
}

impl Shape {
    pub fn new(game: &DynGame, config: &NetworkConfig) -> Result<Shape> {
        Shape::with_view(game, config, None)
    }

    /// The shape that a network of this one has with other settings, under the same rules.
    pub fn resized(&self, game: &DynGame, config: &NetworkConfig) -> Result<Shape> {
        Shape::with_view(
            game,
            config,
            self.cell_shape.as_ref().map(|cells| &cells.view),
        )
    }

    fn with_view(
        game: &DynGame,
        config: &NetworkConfig,
        view: Option<&BoardView>,
    ) -> Result<Shape> {
        let mut groups = game.feature_groups();
        let board = game.board();
        for name in &config.features_off {
            let hint = text::suggestion(name, groups.iter().map(|group| &group.name));
            let known = groups.iter().any(|group| group.name == *name);
            ensure!(
                known,
                "network.features_off: there is no feature group {}{hint}",
                text::quoted(name)
            );
        }
        let is_sparse = config.architecture == Architecture::Sparse;
        groups.retain(|group| {
            group.size > 0
                && !config.features_off.contains(&group.name)
                && group
                    .stands_in_for
                    .as_ref()
                    .is_none_or(|other| config.features_off.contains(other))
                && (is_sparse || group.kind != FeatureKind::State)
        });
        let has_cells = config.has_cells(&groups);
        ensure!(
            !has_cells || board.cells() <= limits::CELLS,
            "a board of more than {} cells needs network.cells = \"off\"",
            limits::CELLS
        );
        let view = || view.cloned().unwrap_or_else(|| game.view());
        let shape = Shape {
            cell_shape: has_cells
                .then(|| CellShape::new(config.cell_width, config.diagonals, view()).into()),
            kind: config.architecture,
            width: config.width,
            head_width: config.head_width,
            squares: is_sparse && config.squares,
            blocks: config.blocks,
            channels: config.channels,
            phases: game.phases(),
            planes: board.planes,
            rows: board.rows,
            columns: board.columns,
            groups,
        };
        let sees_the_board = !is_sparse
            || has_cells
            || shape
                .groups
                .iter()
                .any(|group| group.kind == FeatureKind::State);
        ensure!(
            sees_the_board,
            "network.features_off leaves no feature of the position"
        );
        shape.check()?;
        Ok(shape)
    }

    /// The settings that give this shape.
    pub fn config(&self, game: &DynGame) -> NetworkConfig {
        let lacks = |name: &String| self.groups.iter().all(|own| own.name != *name);
        let is_off = |group: &FeatureGroup| {
            let applies = group.size > 0
                && (self.kind == Architecture::Sparse || group.kind != FeatureKind::State);
            applies && lacks(&group.name) && group.stands_in_for.as_ref().is_none_or(lacks)
        };
        let mut features_off: Vec<String> = game
            .feature_groups()
            .into_iter()
            .filter(is_off)
            .map(|group| group.name)
            .collect();
        features_off.sort();
        NetworkConfig {
            features_off,
            ..self.sizes()
        }
    }

    fn sizes(&self) -> NetworkConfig {
        let Shape {
            kind,
            width,
            head_width,
            blocks,
            channels,
            squares,
            ..
        } = *self;
        let usual = NetworkConfig::default();
        let sizes = NetworkConfig {
            architecture: kind,
            width,
            head_width,
            squares,
            blocks,
            channels,
            ..usual
        };
        match &self.cell_shape {
            Some(cells) => NetworkConfig {
                cells: Switch::On,
                cell_width: cells.width,
                diagonals: cells.diagonals,
                ..sizes
            },
            None => NetworkConfig {
                cells: Switch::Off,
                ..sizes
            },
        }
    }

    pub fn check(&self) -> Result<()> {
        self.sizes().check()?;
        let is_sane = [self.phases, self.planes, self.rows, self.columns]
            .iter()
            .all(|size| (1..=1024).contains(size))
            && self.groups.len() <= limits::FEATURE_GROUPS
            && self
                .groups
                .iter()
                .all(|group| group.size.max(group.most_active) <= limits::WEIGHTS)
            && self
                .groups
                .iter()
                .all(|group| !group.is_mirrored || group.kind == FeatureKind::State)
            && self.cell_shape.as_ref().is_none_or(|cells| {
                let has_room = self.kind == Architecture::Sparse && self.cells() <= limits::CELLS;
                has_room && cells.view.fits(self.board())
            });
        ensure!(
            is_sane,
            "the network's board or feature groups are out of bounds"
        );
        ensure!(
            !self.squares || self.kind == Architecture::Sparse,
            "only a sparse network can have squares"
        );
        Ok(())
    }

    pub fn groups_of(&self, kind: FeatureKind) -> impl Iterator<Item = &FeatureGroup> {
        self.groups.iter().filter(move |group| group.kind == kind)
    }

    /// Each group of a kind, with the rows of its table that it takes.
    pub fn rows_of(
        &self,
        kind: FeatureKind,
    ) -> impl Iterator<Item = (&FeatureGroup, Range<usize>)> {
        self.groups_of(kind).scan(0, |end, group| {
            *end += group.rows();
            Some((group, *end - group.rows()..*end))
        })
    }

    /// A bound on the features of one kind that a position or a turn has.
    pub fn most_active(&self, kind: FeatureKind) -> usize {
        self.groups_of(kind)
            .map(|group| group.most_active)
            .sum::<usize>()
            .max(1)
    }

    pub fn cells(&self) -> usize {
        self.rows * self.columns
    }

    pub fn board(&self) -> Board {
        Board::new(self.columns, self.rows, self.planes)
    }

    pub fn cell_part(&self) -> Option<Cells<'_>> {
        self.cell_shape
            .as_ref()
            .map(|cells| cells.on(self.board(), self.phases))
    }

    pub fn describe(&self) -> String {
        match (self.kind, &self.cell_shape) {
            (Architecture::Sparse, None) => format!("sparse, width {}", self.width),
            (Architecture::Sparse, Some(cells)) => {
                format!(
                    "sparse, width {} and {} for each cell",
                    self.width, cells.width
                )
            }
            (Architecture::Residual, _) => format!(
                "residual, {} blocks of {} channels",
                self.blocks, self.channels
            ),
        }
    }
}
