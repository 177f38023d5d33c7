//! Carries a model over to other rules or to a larger network, with the same outputs (Net2Net's
//! aim).
//!
//! What both networks have is copied. A new unit gets random weights in, so that it can learn, and
//! zeros out, so that it changes nothing until it has. On another board, a row begins as the one
//! that is most like it.

use std::sync::Arc;

use super::layers::{self, Axis, Tensors};
use super::model::{Ancestor, Model, Progress};
use super::shape::Shape;
use super::weights::Weights;
use super::{Architecture, NetworkConfig, cells};
use crate::game::{DynGame, FeatureGroup, FeatureKind, MIRRORS, RuleTable};
use crate::{Catalog, Result, ensure, text};

impl Model {
    /// The same network under other rules, with no training.
    pub fn adapted(&self, rules: &RuleTable, catalog: &Catalog) -> Result<Model> {
        if self.rules == *rules {
            return Ok(self.clone());
        }
        let game = catalog.game(rules)?;
        // Under other rules, a group that the model's own had no use for would seem to be turned
        // off.
        let own = catalog.game(&self.rules).unwrap_or_else(|_| game.clone());
        let child = self.child(&*game, &self.shape.config(&*own), 0)?;
        let Shape { columns, rows, .. } = self.shape;
        ensure!(
            (columns, rows) == (child.shape.columns, child.shape.rows),
            "the model knows a board of {columns} by {rows}, and needs training for another: train --init MODEL --rules RULES"
        );
        Ok(child)
    }

    /// The same as [`Model::carried`], for a model whose own training is still to begin.
    pub fn child(&self, game: &DynGame, config: &NetworkConfig, seed: u64) -> Result<Model> {
        let mut model = self.carried(game, config, seed)?;
        model.parents[0].began_a_run = true;
        Ok(Model {
            progress: Progress::default(),
            ..model
        })
    }

    /// Whether this model holds the weights of `parent`, with nothing learned since.
    pub fn is_child_of(&self, game: &DynGame, parent: &Model) -> bool {
        let carried_again = || -> Result<Model> {
            let config = self.shape.config(game);
            parent.expect_carriable(game, &config)?;
            // Only the game's own feature groups know which rows mean the same as another's.
            let mut child = Model {
                shape: self.shape.resized(game, &config)?,
                ..self.clone()
            };
            ensure!(
                child.shape.groups.iter().map(|group| group.size).eq(self
                    .shape
                    .groups
                    .iter()
                    .map(|group| group.size)),
                "the groups differ"
            );
            let weights = parent.tensors.iter().map(|weights| &weights[..]);
            carry(
                game,
                parent,
                weights,
                &child.shape,
                Arc::make_mut(&mut child.tensors),
            )?;
            Ok(child)
        };
        self.parents
            .first()
            .is_some_and(|own| own.rules == parent.rules)
            && carried_again().is_ok_and(|child| child.fingerprint() == self.fingerprint())
    }

    /// This model's knowledge in a network for `game`, with this model as its parent.
    pub fn carried(&self, game: &DynGame, config: &NetworkConfig, seed: u64) -> Result<Model> {
        if self.rules.preset() != game.rules().preset() {
            self.rules
                .expect_same("the model", &game.rules(), "this call")?;
        }
        self.expect_carriable(game, config)?;
        let shape = if self.rules == game.rules() {
            self.shape.resized(game, config)
        } else {
            Shape::new(game, config)
        };
        let mut child = Model::of_shape(game.rules(), shape?, seed)?;
        carry(
            game,
            self,
            self.tensors.iter().map(|weights| &weights[..]),
            &child.shape,
            Arc::make_mut(&mut child.tensors),
        )?;
        let parent = Ancestor {
            rules: self.rules.clone(),
            architecture: self.shape.clone(),
            training: self.progress,
            began_a_run: false,
        };
        let parents = [parent]
            .into_iter()
            .chain(self.parents.iter().cloned())
            .collect();
        Ok(Model {
            progress: self.progress,
            parents,
            ..child
        })
    }

    /// Refuses a network that could not compute what this one does.
    fn expect_carriable(&self, game: &DynGame, config: &NetworkConfig) -> Result<()> {
        let old = &self.shape;
        let board = game.board();
        ensure!(
            (old.planes, old.phases) == (board.planes, game.phases()),
            "the game's planes or phases cannot change"
        );
        ensure!(
            old.kind == config.architecture,
            "network.architecture cannot change, as the two share no first layer"
        );
        ensure!(
            config.squares || !old.squares,
            "network.squares cannot be turned off, as that would lose weights"
        );
        let mut sizes = vec![
            ("width", old.width, config.width),
            ("head_width", old.head_width, config.head_width),
        ];
        if old.kind == Architecture::Residual {
            sizes.extend([
                ("blocks", old.blocks, config.blocks),
                ("channels", old.channels, config.channels),
            ]);
        }
        if let Some(cells) = &old.cell_shape {
            ensure!(
                config.has_cells(&game.feature_groups()),
                "network.cells must be on, or the cells' weights would be lost"
            );
            sizes.push(("cell_width", cells.width, config.cell_width));
            ensure!(
                config.diagonals || !cells.diagonals,
                "network.diagonals cannot be turned off, as that would lose weights"
            );
        }
        for (key, old, new) in sizes {
            ensure!(
                old <= new,
                "network.{key} cannot go from {old} to {new}, as a smaller network would lose weights"
            );
        }
        for group in &old.groups {
            let name = text::quoted(&group.name);
            ensure!(
                !config.features_off.contains(&group.name),
                "network.features_off would lose the weights of {name}"
            );
        }
        for group in old.groups.iter().filter_map(|old| {
            game.feature_groups()
                .into_iter()
                .find(|new| new.name == old.name)
        }) {
            let replaced = group
                .stands_in_for
                .filter(|other| !config.features_off.contains(other));
            ensure!(
                replaced.is_none(),
                "network.features_off must keep the group that `{}` stands in for",
                group.name
            );
        }
        Ok(())
    }
}

/// Writes tensors of the shape of `old` into those of a larger network for `game`, which hold what
/// a new unit is to start with.
pub fn carry<'a>(
    game: &DynGame,
    old: &Model,
    old_tensors: impl Iterator<Item = &'a [f32]>,
    shape: &Shape,
    tensors: &mut Tensors<Weights>,
) -> Result<()> {
    let old_parameters = layers::parameters(&old.shape);
    let olds: Vec<_> = old_parameters.iter().zip(old_tensors).collect();
    for (parameter, weights) in layers::parameters(shape).iter().zip(tensors.iter_mut()) {
        let own_old = olds.iter().find(|old| old.0.name == parameter.name);
        // A new residual block starts as the identity.
        if own_old.is_none() && parameter.name.starts_with("convolution") {
            continue;
        }
        let (old_sizes, old_weights) =
            own_old.map_or((&parameter.sizes, &[][..]), |old| (&old.0.sizes, old.1));
        let mut sources: Vec<_> = parameter
            .axes
            .iter()
            .map(|&axis| sources(axis, game, old, shape))
            .collect::<Result<_>>()?;
        let mirrors = (parameter.axes[0] == Axis::Features(FeatureKind::State))
            .then(|| split_entries(&mut sources[0]));
        for (place, weight) in weights.iter_mut().enumerate() {
            let mut rest = match &mirrors {
                Some(mirrors) => mirrored(place, mirrors[place / shape.width], shape.width),
                None => place,
            };
            let mut source = own_old.map(|_| 0);
            let mut stride = 1;
            let mut feeds_new_unit = false;
            for (axis, sources) in sources.iter().enumerate().rev() {
                let index = sources[rest % sources.len()];
                source = source
                    .zip(index)
                    .map(|(source, index)| source + index * stride);
                feeds_new_unit |= index.is_none() && parameter.feeds == Some(axis);
                rest /= sources.len();
                stride *= old_sizes[axis];
            }
            if !feeds_new_unit {
                *weight = source.map_or(0.0, |source| old_weights[source]);
            }
        }
    }
    Ok(())
}

/// Turns entries into rows, and gives their mirrors.
fn split_entries(entries: &mut [Option<usize>]) -> Vec<usize> {
    let mirrors = entries
        .iter()
        .map(|entry| entry.unwrap_or(0) % MIRRORS)
        .collect();
    entries
        .iter_mut()
        .flatten()
        .for_each(|entry| *entry /= MIRRORS);
    mirrors
}

/// The place in the same row whose quarter a mirror swaps with this one's.
fn mirrored(place: usize, mirror: usize, width: usize) -> usize {
    let quarter = width / MIRRORS;
    ((place / quarter) ^ mirror) * quarter + place % quarter
}

/// For each index of an axis, the one that means the same in the old network. For a row of the
/// state, that is an entry.
fn sources(axis: Axis, game: &DynGame, old: &Model, new: &Shape) -> Result<Vec<Option<usize>>> {
    let parts = match (axis, old.shape.cell_part().zip(new.cell_part())) {
        (Axis::Features(kind), _) => return feature_sources(kind, game, old, new),
        (Axis::WindowRows, Some((old, new))) => return Ok(cells::window_sources(old, new)),
        (Axis::BiasRows, Some((old, new))) => return Ok(cells::bias_sources(old, new)),
        (Axis::Classes, Some((old, new))) => return Ok(cells::class_sources(old, new)),
        (Axis::CellsOfChannels, _) => {
            let like = |cell: usize| new.board().like_cell(cell, old.shape.board());
            let source =
                |index: usize| index / new.cells() * old.shape.cells() + like(index % new.cells());
            let is_old = |index: usize| index / new.cells() < old.shape.channels;
            return Ok((0..axis.size(new))
                .map(|index| is_old(index).then(|| source(index)))
                .collect());
        }
        // Each quarter of the hidden vector grows by itself, since mirroring swaps the quarters.
        (Axis::Hidden, _) => MIRRORS,
        (Axis::Pooled, _) => 2,
        _ => 1,
    };
    let old_part = axis.size(&old.shape) / parts;
    let part = axis.size(new) / parts;
    Ok((0..parts * part)
        .map(|index| (index % part < old_part).then(|| index / part * old_part + index % part))
        .collect())
}

fn feature_sources(
    kind: FeatureKind,
    game: &DynGame,
    old: &Model,
    new: &Shape,
) -> Result<Vec<Option<usize>>> {
    let entries_a_row = if kind == FeatureKind::State {
        MIRRORS
    } else {
        1
    };
    let is_same_board = old.shape.board() == new.board();
    let mut sources = vec![None; Axis::Features(kind).size(new)];
    for (group, rows) in new.rows_of(kind) {
        let Some((old_group, old_rows)) =
            old.shape.rows_of(kind).find(|old| old.0.name == group.name)
        else {
            continue;
        };
        let by_game = (!is_same_board)
            .then(|| like_entries(game, &old.rules, group, old_group, entries_a_row))
            .flatten();
        let by_size = || {
            group
                .rows_in(old_group)
                .map(|rows| rows.iter().map(|&row| Some(row? * entries_a_row)).collect())
        };
        let entries = by_game.or_else(by_size);
        ensure!(
            entries.is_some() || !is_same_board,
            "the feature group {} means something else here",
            text::quoted(&group.name)
        );
        for (source, own) in sources[rows].iter_mut().zip(entries.into_iter().flatten()) {
            *source = own.map(|own| old_rows.start * entries_a_row + own);
        }
    }
    Ok(sources)
}

/// For each row of a group, the entry within the old group that the game finds most like it.
fn like_entries(
    game: &DynGame,
    old_rules: &RuleTable,
    group: &FeatureGroup,
    old: &FeatureGroup,
    entries_a_row: usize,
) -> Option<Vec<Option<usize>>> {
    let is_alike = (group.version, group.is_mirrored) == (old.version, old.is_mirrored);
    let indices = game.features_like(old_rules, group).filter(|_| is_alike)?;
    let indices_a_row = if group.is_mirrored { MIRRORS } else { 1 };
    let entry = |index: Option<usize>| {
        Some(index.filter(|&index| index < old.size)? * entries_a_row / indices_a_row)
    };
    Some(
        indices
            .into_iter()
            .step_by(indices_a_row)
            .map(entry)
            .collect(),
    )
}
