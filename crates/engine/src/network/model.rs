use std::sync::Arc;

use rand::Rng;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::NetworkConfig;
use super::layers::{self, Axis, Parameter, Tensors};
use super::shape::Shape;
use super::storage::Precision;
use super::weights::Weights;
use crate::game::{DynGame, FeatureKind, RuleTable};
use crate::{Result, ensure, limits, random};

/// The training that a model has had. It holds no clock time, so that equal runs write equal files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub iteration: u64,
    pub games: u64,
    pub positions: u64,
    pub steps: u64,
    /// Those of the games that were read from files, and not played by the run itself.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub stored_games: u64,
}

pub fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// A model that another was made from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ancestor {
    pub rules: RuleTable,
    pub architecture: Shape,
    pub training: Progress,
    /// Whether a new run began from it. If not, the next model's training includes this one's.
    #[serde(default)]
    pub began_a_run: bool,
}

/// A policy and value network with the rules that it plays. Clones share their weights.
#[derive(Clone)]
pub struct Model {
    pub rules: RuleTable,
    pub shape: Shape,
    pub tensors: Arc<Tensors<Weights>>,
    pub progress: Progress,
    pub precision: Precision,
    /// The nearest first.
    pub parents: Vec<Ancestor>,
}

impl std::fmt::Debug for Model {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            f,
            "Model({}, iteration {})",
            self.shape.describe(),
            self.progress.iteration
        )
    }
}

impl Model {
    /// The rules that the model plays.
    pub fn rules(&self) -> &RuleTable {
        &self.rules
    }

    /// Random weights that give an even value and a flat policy.
    pub fn untrained(game: &DynGame, config: &NetworkConfig, seed: u64) -> Result<Model> {
        Model::of_shape(game.rules(), Shape::new(game, config)?, seed)
    }

    pub(super) fn of_shape(rules: RuleTable, shape: Shape, seed: u64) -> Result<Model> {
        let parameters = layers::parameters(&shape);
        let count: usize = parameters
            .iter()
            .map(|parameter| parameter.sizes.iter().product::<usize>())
            .sum();
        ensure!(
            count <= limits::WEIGHTS,
            "the network would have {count} weights, and the limit is {}; lower network.width, network.cell_width or network.channels",
            limits::WEIGHTS
        );
        let mut random = random::stream("weights", &[seed]);
        let tensors = parameters.map(|parameter| initial_weights(parameter, &shape, &mut random));
        let progress = Progress::default();
        let precision = Precision::F32;
        Ok(Model {
            rules,
            shape,
            tensors: Arc::new(tensors),
            progress,
            precision,
            parents: Vec::new(),
        })
    }

    /// The rules and the extent of the training that last changed the weights.
    pub fn last_training(&self) -> (&RuleTable, Progress) {
        let ancestors = self
            .parents
            .iter()
            .map(|parent| (&parent.rules, parent.training));
        let stages: Vec<_> = [(&self.rules, self.progress)]
            .into_iter()
            .chain(ancestors)
            .collect();
        let last = stages
            .iter()
            .find(|stage| stage.1.steps > 0)
            .unwrap_or(&stages[0]);
        // A model that was only adapted may repeat the training of its parent.
        *stages
            .iter()
            .rfind(|stage| stage.1 == last.1 && last.1.steps > 0)
            .unwrap_or(last)
    }

    /// The training that counts for the EMA, the ramp of simulations and the replay buffer's size.
    /// Other rules leave a parent much to learn, so its training under those counts little, and
    /// that on another board not at all.
    pub fn age(&self) -> Progress {
        self.sum_of_runs(24, |parent| {
            parent.architecture.board() == self.shape.board()
        })
    }

    /// The training of this model and of all its ancestors, with that under other rules divided by
    /// `discount`.
    pub fn lifetime(&self, discount: u64) -> Progress {
        self.sum_of_runs(discount, |_| true)
    }

    fn sum_of_runs(&self, discount: u64, counts: impl Fn(&Ancestor) -> bool) -> Progress {
        // An ancestor that was only adapted repeats the training of one with other rules.
        let is_foreign = |training: Progress| {
            self.parents
                .iter()
                .any(|old| old.training == training && old.rules != self.rules)
        };
        let runs = || {
            self.parents
                .iter()
                .filter(|parent| parent.began_a_run && counts(parent))
                .map(|parent| parent.training)
        };
        let sum = |count: fn(Progress) -> u64| {
            let counts = runs()
                .map(|training| count(training) / if is_foreign(training) { discount } else { 1 });
            counts.fold(count(self.progress), u64::saturating_add)
        };
        Progress {
            iteration: sum(|stage| stage.iteration),
            games: sum(|stage| stage.games),
            positions: sum(|stage| stage.positions),
            steps: sum(|stage| stage.steps),
            stored_games: sum(|stage| stage.stored_games),
        }
    }

    pub fn weight_count(&self) -> usize {
        self.tensors.iter().map(|weights| weights.len()).sum()
    }

    /// A hash of the weights, the same wherever they are stored.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = Xxh3::new();
        self.tensors
            .iter()
            .for_each(|weights| hasher.update(bytemuck::cast_slice(weights)));
        hasher.digest()
    }

    /// The name of a tensor that holds a NaN or an infinity.
    pub fn non_finite_tensor(&self) -> Option<String> {
        let is_finite = |weights: &Weights| {
            weights
                .iter()
                .fold(true, |all, weight| all & weight.is_finite())
        };
        let place = self
            .tensors
            .iter()
            .position(|weights| !is_finite(weights))?;
        layers::parameters(&self.shape)
            .iter()
            .nth(place)
            .map(|parameter| parameter.name.clone())
    }
}

fn initial_weights(parameter: &Parameter, shape: &Shape, random: &mut impl Rng) -> Weights {
    let spread = parameter.spread;
    let mut weights = Weights::zeros(parameter.sizes.iter().product());
    let mut fill = |numbers: &mut [f32]| numbers.fill_with(|| random.random_range(-spread..spread));
    if parameter.axes[0] == Axis::Features(FeatureKind::State) {
        for (group, rows) in shape.rows_of(FeatureKind::State) {
            if !group.starts_at_zero {
                fill(&mut weights[rows.start * shape.width..rows.end * shape.width]);
            }
        }
    } else if spread > 0.0 {
        fill(&mut weights);
    }
    if parameter.centre != 0.0 {
        weights
            .iter_mut()
            .for_each(|weight| *weight += parameter.centre);
    }
    weights
}
