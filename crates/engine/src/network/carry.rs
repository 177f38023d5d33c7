//! Carries a model over to other rules or to a larger network, with the same outputs (Net2Net's aim).
//!
//! What both networks have is copied. A new unit gets random weights in, so that it can learn, and zeros out, so that
//! it changes nothing until it has.

use std::sync::Arc;

use super::layers::{self, Axis, Tensors};
use super::model::{Ancestor, Model, Progress};
use super::shape::Shape;
use super::weights::Weights;
use super::{Architecture, NetworkConfig};
use crate::game::{DynGame, FeatureKind, MIRRORS, RuleTable};
use crate::{Catalog, Error, Result, ensure, text};

impl Model {
    /// The same network under other rules, with no training.
    pub fn adapted(&self, rules: &RuleTable, catalog: &Catalog) -> Result<Model> {
        if self.rules == *rules {
            return Ok(self.clone());
        }
        let game = catalog.game(rules)?;
        // Under other rules, a group that the model's own had no use for would seem to be turned off.
        let own = catalog.game(&self.rules).unwrap_or_else(|_| game.clone());
        self.heir(&*game, &self.shape.config(&*own), 0)
    }

    /// The same as [`Model::carried`], for a model whose own training is still to begin.
    pub fn heir(&self, game: &DynGame, config: &NetworkConfig, seed: u64) -> Result<Model> {
        let mut model = self.carried(game, config, seed)?;
        model.parents[0].began_a_run = true;
        Ok(Model { progress: Progress::default(), ..model })
    }

    /// Whether this model holds the weights of `parent`, with nothing learned since.
    pub fn is_heir_of(&self, game: &DynGame, parent: &Model) -> bool {
        let carried_again = || -> Result<Model> {
            let config = self.shape.config(game);
            parent.expect_room(game, &config)?;
            // Only the game's own feature groups know which rows mean the same as another's.
            let mut heir = Model { shape: Shape::new(game, &config)?, ..self.clone() };
            ensure!(
                heir.shape.groups.iter().map(|group| group.size).eq(self.shape.groups.iter().map(|group| group.size)),
                "the groups differ"
            );
            let weights = parent.tensors.iter().map(|weights| &weights[..]);
            carry(&parent.shape, weights, &heir.shape, Arc::make_mut(&mut heir.tensors))?;
            Ok(heir)
        };
        self.parents.first().is_some_and(|own| own.rules == parent.rules)
            && carried_again().is_ok_and(|heir| heir.fingerprint() == self.fingerprint())
    }

    /// This model's knowledge in a network for `game`, with this model as its parent.
    pub fn carried(&self, game: &DynGame, config: &NetworkConfig, seed: u64) -> Result<Model> {
        if self.rules.preset() != game.rules().preset() {
            self.rules.expect_same("the model", &game.rules(), "this call")?;
        }
        self.expect_room(game, config)?;
        let mut child = Model::untrained(game, config, seed)?;
        carry(
            &self.shape,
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
        let parents = [parent].into_iter().chain(self.parents.iter().cloned()).collect();
        Ok(Model { progress: self.progress, parents, ..child })
    }

    /// Refuses a network that could not compute what this one does.
    fn expect_room(&self, game: &DynGame, config: &NetworkConfig) -> Result<()> {
        let old = &self.shape;
        let board = game.board();
        ensure!(
            (old.columns, old.rows) == (board.columns, board.rows),
            "the model knows a board of {} by {}, and its weights belong to those cells; rules.columns and rules.rows \
             cannot change",
            old.columns,
            old.rows
        );
        ensure!((old.planes, old.phases) == (board.planes, game.phases()), "the game's planes or phases cannot change");
        ensure!(old.kind == config.architecture, "network.architecture cannot change, as the two share no first layer");
        let mut sizes = vec![("width", old.width, config.width), ("head_width", old.head_width, config.head_width)];
        if old.kind == Architecture::Residual {
            sizes.extend([("blocks", old.blocks, config.blocks), ("channels", old.channels, config.channels)]);
        }
        for (key, old, new) in sizes {
            ensure!(old <= new, "network.{key} cannot go from {old} to {new}, as a smaller network would lose weights");
        }
        for group in &old.groups {
            let name = text::quoted(&group.name);
            ensure!(
                !config.features_off.contains(&group.name),
                "network.features_off would lose the weights of {name}"
            );
        }
        for group in
            old.groups.iter().filter_map(|old| game.feature_groups().into_iter().find(|new| new.name == old.name))
        {
            let replaced = group.stands_in_for.filter(|other| !config.features_off.contains(other));
            ensure!(replaced.is_none(), "network.features_off must keep the group that `{}` stands in for", group.name);
        }
        Ok(())
    }
}

/// Writes the tensors of a network into those of a larger one, which hold what a new unit is to start with.
pub fn carry<'a>(
    old_shape: &Shape,
    old_tensors: impl Iterator<Item = &'a [f32]>,
    shape: &Shape,
    tensors: &mut Tensors<Weights>,
) -> Result<()> {
    let old_parameters = layers::parameters(old_shape);
    let parameters = layers::parameters(shape);
    let olds = old_parameters.iter().zip(old_tensors);
    // The lists differ at their ends, where a new residual block starts as the identity.
    for ((parameter, weights), (old_parameter, old_weights)) in parameters.iter().zip(tensors.iter_mut()).zip(olds) {
        let sources = parameter.axes.iter().map(|&axis| sources(axis, old_shape, shape)).collect::<Result<Vec<_>>>()?;
        for (place, weight) in weights.iter_mut().enumerate() {
            let mut rest = place;
            let mut source = Some(0);
            let mut stride = 1;
            let mut feeds_new_unit = false;
            for (axis, sources) in sources.iter().enumerate().rev() {
                let index = sources[rest % sources.len()];
                source = source.zip(index).map(|(source, index)| source + index * stride);
                feeds_new_unit |= index.is_none() && parameter.feeds == Some(axis);
                rest /= sources.len();
                stride *= old_parameter.sizes[axis];
            }
            if !feeds_new_unit {
                *weight = source.map_or(0.0, |source| old_weights[source]);
            }
        }
    }
    Ok(())
}

/// For each index of an axis, the one that means the same in the old network.
fn sources(axis: Axis, old: &Shape, new: &Shape) -> Result<Vec<Option<usize>>> {
    if let Axis::Features(kind) = axis {
        return feature_sources(kind, old, new);
    }
    // Each quarter of the hidden vector grows by itself, since mirroring swaps the quarters.
    let parts = if axis == Axis::Hidden { MIRRORS } else { 1 };
    let old_part = axis.size(old) / parts;
    let part = axis.size(new) / parts;
    Ok((0..parts * part)
        .map(|index| (index % part < old_part).then(|| index / part * old_part + index % part))
        .collect())
}

fn feature_sources(kind: FeatureKind, old: &Shape, new: &Shape) -> Result<Vec<Option<usize>>> {
    let mut sources = vec![None; Axis::Features(kind).size(new)];
    for (group, rows) in new.rows_of(kind) {
        let Some((old_group, old_rows)) = old.rows_of(kind).find(|old| old.0.name == group.name) else { continue };
        let own_sources = group.rows_in(old_group).ok_or_else(|| {
            Error::input(format!("the feature group {} means something else here", text::quoted(&group.name)))
        })?;
        for (source, own) in sources[rows].iter_mut().zip(own_sources) {
            *source = own.map(|own| old_rows.start + own);
        }
    }
    Ok(sources)
}
