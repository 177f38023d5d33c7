//! The public [`Model`]: the engine's model, which knows no files, with methods to load and save
//! it.

use std::ops::Deref;
use std::path::Path;

use nutcracker_engine::Result;
use nutcracker_engine::game::RuleTable;
use nutcracker_store::models;
use nutcracker_store::run_folder::Pick;

/// A policy and value network, with the rules that it plays. Clones share their weights.
///
/// It dereferences to the engine's own `Model`, so a reference to it can be passed to every
/// function that takes a `&Model`.
#[derive(Clone, Debug)]
pub struct Model(pub(crate) nutcracker_engine::Model);

impl Model {
    /// Reads a `.safetensors` model, the latest model of a run folder, or that of an exported bot's
    /// folder.
    pub fn load(path: impl AsRef<Path>) -> Result<Model> {
        models::load(path.as_ref(), Pick::Latest).map(Model)
    }

    /// The shipped model for the rules of a preset.
    pub fn builtin(rules: &RuleTable) -> Result<Model> {
        nutcracker_models::games().builtin(rules).map(Model)
    }

    /// Writes the model to a new file, or over another model.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        models::save(self, path.as_ref())
    }
}

impl Deref for Model {
    type Target = nutcracker_engine::Model;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
