//! Carries a model over to other rules or to a larger network, with the same outputs (Net2Net's aim).
//!
//! What both networks have is copied. A new unit gets random weights in, so that it can learn, and zeros out, so that
//! it changes nothing until it has.

use std::sync::Arc;

use super::layers::{self, Axis, Tensors};
use super::model::{Ancestor, Model, Progress};
use super::shape::Shape;
use super::weights::Weights;
use crate::config::{Architecture, NetworkConfig};
use crate::error::ensure;
use crate::game::registry::{AnyGame, with_game};
use crate::game::{FeatureKind, Game, MIRRORS, RuleTable};
use crate::io::text;
use crate::{Error, Result};

impl Model {
    /// The settings of this model's network.
    pub(crate) fn network_config<G: Game>(&self, game: &G) -> NetworkConfig {
        // Under other rules, a group that the model's own had no use for would seem to be turned off.
        match AnyGame::from_table(&self.rules) {
            Ok(own) => with_game!(&own, own => self.shape.config(own)),
            Err(_) => self.shape.config(game),
        }
    }

    /// The same network under other rules, with no training.
    pub(crate) fn adapted(&self, rules: &RuleTable) -> Result<Model> {
        if self.rules == *rules {
            return Ok(self.clone());
        }
        with_game!(&AnyGame::from_table(rules)?, game => self.heir(game, &self.network_config(game), 0))
    }

    /// The same as [`Model::carried`], for a model whose own training is still to begin.
    pub(crate) fn heir<G: Game>(&self, game: &G, config: &NetworkConfig, seed: u64) -> Result<Model> {
        let mut model = self.carried(game, config, seed)?;
        model.parents[0].began_a_run = true;
        Ok(Model { progress: Progress::default(), ..model })
    }

    /// Whether this model holds the weights of `parent`, with nothing learned since.
    pub(crate) fn is_heir_of<G: Game>(&self, game: &G, parent: &Model) -> bool {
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
    pub(crate) fn carried<G: Game>(&self, game: &G, config: &NetworkConfig, seed: u64) -> Result<Model> {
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
    fn expect_room<G: Game>(&self, game: &G, config: &NetworkConfig) -> Result<()> {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::game::History;
    use crate::network::{Native, Precision};
    use crate::search::Evaluator;
    use crate::testing::{RESIDUAL, histories, noisy_model, setup};

    fn outputs<G: Game>(game: &G, model: &Model, history: &History<G>, turns: &[G::Turn]) -> Vec<f32> {
        let mut native = Native::exact(game, model).unwrap();
        let mut outputs = native.value(history.position(), 0).chances().to_vec();
        native.policy(history.position(), 0, turns, &mut outputs);
        outputs
    }

    #[test]
    fn a_carried_model_gives_the_same_outputs_and_has_live_new_units() {
        let larger_tower = format!("{RESIDUAL} network.blocks=2 network.channels=11 network.width=80");
        for (before, after) in [
            ("rules.preset=full", "rules.preset=full network.width=112 network.head_width=48"),
            ("network.features_off=ring,gaps,counts", "network.width=128"),
            (RESIDUAL, &larger_tower),
        ] {
            let (game, config) = setup(before);
            let parent = noisy_model(&game, &config);
            let child = parent.carried(&game, &setup(after).1.network, 0).unwrap();
            for history in histories(&game, 20) {
                let [old, new] = [&parent, &child].map(|model| outputs(&game, model, &history, &history.legal_turns()));
                assert!(old.iter().zip(&new).all(|(old, new)| (old - new).abs() < 1e-5), "{after}: {old:?} {new:?}");
            }
            let last_unit = child.tensors.trunk.iter().skip(child.shape.width - 1).step_by(child.shape.width);
            assert!(last_unit.filter(|&&weight| weight != 0.0).count() > 100, "{after}");
        }
    }

    #[test]
    fn under_other_rules_a_position_that_means_the_same_gets_the_same_outputs() {
        let (game, config) = setup("");
        let parent = noisy_model(&game, &config);
        for rules in ["rules.preset=full", "rules.pieces=14", "rules.pieces=10", "rules.protect_lines=true"] {
            let other = setup(rules).0;
            let child = parent.adapted(&other.rules()).unwrap();
            let [old, new] = [(&game, &parent), (&other, &child)].map(|(game, model)| {
                let history = History::parse(game, None, "a1 f5 c3 e1").unwrap();
                let mut turns = history.legal_turns();
                turns.retain(|&turn| game.format_turn(turn).len() == 2);
                outputs(game, model, &history, &turns)
            });
            assert!(old.len() == new.len() && old.len() > 20);
            assert!(old.iter().zip(&new).all(|(old, new)| (old - new).abs() < 1e-5), "{rules}: {old:?} {new:?}");
        }
    }

    #[test]
    fn a_network_that_cannot_hold_the_model_is_refused_with_the_reason() {
        let (game, config) = setup("network.features_off=lines");
        let parent = noisy_model(&game, &config);
        for (settings, reason) in [
            ("rules.columns=7", "board of 6 by 5"),
            ("network.width=48", "network.width cannot go from 64 to 48"),
            (RESIDUAL, "network.architecture"),
            ("network.features_off=lines,ring", "`ring`"),
            ("", "`cells` stands in"),
        ] {
            let (game, config) = setup(settings);
            let error = parent.carried(&game, &config.network, 0).unwrap_err().to_string();
            assert!(error.contains(reason), "{error}");
        }
    }

    #[test]
    fn ancestors_are_stored_nearest_first() {
        let [base, full, dara] = ["base", "full", "dara"].map(|name| AnyGame::preset(name).unwrap().rules());
        let first = Model { parents: Vec::new(), ..Model::builtin(&base).unwrap() };
        let model = first.adapted(&full).unwrap().adapted(&dara).unwrap();
        let parents = Model::from_bytes(&model.to_bytes(Precision::Int8).unwrap()).unwrap().parents;
        assert_eq!(Vec::from_iter(parents.into_iter().map(|parent| parent.rules)), [full, base]);
    }
}
