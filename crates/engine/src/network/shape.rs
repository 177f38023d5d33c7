//! The sizes of a network, and the feature groups that it reads.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Architecture, NetworkConfig};
use crate::game::{DynGame, FeatureGroup, FeatureKind};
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
    #[serde(skip)]
    pub groups: Vec<FeatureGroup>,
}

impl Shape {
    pub fn new(game: &DynGame, config: &NetworkConfig) -> Result<Shape> {
        let mut groups = game.feature_groups();
        let board = game.board();
        for name in &config.features_off {
            let hint = text::suggestion(name, groups.iter().map(|group| &group.name));
            let known = groups.iter().any(|group| group.name == *name);
            ensure!(known, "network.features_off: there is no feature group {}{hint}", text::quoted(name));
        }
        let is_sparse = config.architecture == Architecture::Sparse;
        groups.retain(|group| {
            group.size > 0
                && !config.features_off.contains(&group.name)
                && group.stands_in_for.as_ref().is_none_or(|other| config.features_off.contains(other))
                && (is_sparse || group.kind != FeatureKind::State)
        });
        let shape = Shape {
            kind: config.architecture,
            width: config.width,
            head_width: config.head_width,
            blocks: config.blocks,
            channels: config.channels,
            phases: game.phases(),
            planes: board.planes,
            rows: board.rows,
            columns: board.columns,
            groups,
        };
        let sees_the_board = !is_sparse || shape.groups.iter().any(|group| group.kind == FeatureKind::State);
        ensure!(sees_the_board, "network.features_off leaves no feature of the position");
        shape.check()?;
        Ok(shape)
    }

    /// The settings that give this shape.
    pub fn config(&self, game: &DynGame) -> NetworkConfig {
        let lacks = |name: &String| self.groups.iter().all(|own| own.name != *name);
        let is_off = |group: &FeatureGroup| {
            let applies = group.size > 0 && (self.kind == Architecture::Sparse || group.kind != FeatureKind::State);
            applies && lacks(&group.name) && group.stands_in_for.as_ref().is_none_or(lacks)
        };
        let mut features_off: Vec<String> =
            game.feature_groups().into_iter().filter(is_off).map(|group| group.name).collect();
        features_off.sort();
        NetworkConfig { features_off, ..self.sizes() }
    }

    fn sizes(&self) -> NetworkConfig {
        let Shape { kind, width, head_width, blocks, channels, .. } = *self;
        NetworkConfig { architecture: kind, width, head_width, blocks, channels, features_off: Vec::new() }
    }

    pub fn check(&self) -> Result<()> {
        self.sizes().check()?;
        let is_sane = [self.phases, self.planes, self.rows, self.columns].iter().all(|size| (1..=1024).contains(size))
            && self.groups.len() <= limits::FEATURE_GROUPS
            && self.groups.iter().all(|group| group.size.max(group.most_active) <= limits::WEIGHTS)
            && self.groups.iter().all(|group| !group.is_mirrored || group.kind == FeatureKind::State);
        ensure!(is_sane, "the network's board or feature groups are out of bounds");
        Ok(())
    }

    pub fn groups_of(&self, kind: FeatureKind) -> impl Iterator<Item = &FeatureGroup> {
        self.groups.iter().filter(move |group| group.kind == kind)
    }

    /// Each group of a kind, with the rows of its table that it takes.
    pub fn rows_of(&self, kind: FeatureKind) -> impl Iterator<Item = (&FeatureGroup, Range<usize>)> {
        self.groups_of(kind).scan(0, |end, group| {
            *end += group.rows();
            Some((group, *end - group.rows()..*end))
        })
    }

    /// A bound on the features of one kind that a position or a turn has.
    pub fn most_active(&self, kind: FeatureKind) -> usize {
        self.groups_of(kind).map(|group| group.most_active).sum::<usize>().max(1)
    }

    pub fn cells(&self) -> usize {
        self.rows * self.columns
    }

    pub fn describe(&self) -> String {
        match self.kind {
            Architecture::Sparse => format!("sparse, width {}", self.width),
            Architecture::Residual => format!("residual, {} blocks of {} channels", self.blocks, self.channels),
        }
    }
}
