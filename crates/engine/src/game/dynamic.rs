//! A game behind a trait object, for code that handles none of its positions or turns.

use std::sync::Arc;

use super::inputs::{self, FactShape};
use super::{Board, BoardView, FeatureGroup, Game, RuleTable, view};
use crate::Result;
use crate::settings::Setting;

/// The methods of [`Game`] that involve no position or turn. A reference to any game coerces to a
/// reference to this.
pub type DynGame = dyn ErasedGame;

pub trait ErasedGame: Send + Sync {
    fn rules(&self) -> RuleTable;
    fn board(&self) -> Board;
    fn phases(&self) -> usize;
    fn fact_shapes(&self) -> Vec<FactShape>;
    /// Includes the groups of the counts and the facts.
    fn feature_groups(&self) -> Vec<FeatureGroup>;
    fn presets(&self) -> Vec<(&'static str, RuleTable)>;
    fn rule_settings(&self) -> Vec<Setting>;
    fn training_settings(&self) -> &'static str;
    fn with_rules(&self, rules: &RuleTable) -> Result<Arc<DynGame>>;
    fn has_own_look(&self) -> bool;
    fn module_names(&self) -> Vec<&'static str>;
    fn view(&self) -> BoardView;
    fn has_heuristic(&self) -> bool;
    fn typical_margin(&self) -> Option<f32>;
    fn features_like(&self, rules: &RuleTable, group: &FeatureGroup) -> Option<Vec<Option<usize>>>;
}

impl<G: Game> ErasedGame for G {
    fn rules(&self) -> RuleTable {
        Game::rules(self)
    }

    fn board(&self) -> Board {
        Game::board(self)
    }

    fn phases(&self) -> usize {
        Game::phases(self)
    }

    fn fact_shapes(&self) -> Vec<FactShape> {
        inputs::fact_shapes(self)
    }

    fn feature_groups(&self) -> Vec<FeatureGroup> {
        inputs::all_groups(self)
    }

    fn presets(&self) -> Vec<(&'static str, RuleTable)> {
        Game::presets(self)
    }

    fn rule_settings(&self) -> Vec<Setting> {
        Game::rule_settings(self)
    }

    fn training_settings(&self) -> &'static str {
        Game::training_settings(self)
    }

    fn with_rules(&self, rules: &RuleTable) -> Result<Arc<DynGame>> {
        Ok(Arc::new(Game::with_rules(self, rules)?))
    }

    fn view(&self) -> BoardView {
        BoardView::of(self)
    }

    fn has_heuristic(&self) -> bool {
        view::has_heuristic(self)
    }

    fn typical_margin(&self) -> Option<f32> {
        view::typical_margin(self)
    }

    fn features_like(&self, rules: &RuleTable, group: &FeatureGroup) -> Option<Vec<Option<usize>>> {
        let other = Game::with_rules(self, rules).ok()?;
        Game::features_like(self, &other, group)
    }

    fn has_own_look(&self) -> bool {
        self.page().is_some()
    }

    fn module_names(&self) -> Vec<&'static str> {
        let Some(modules) = self.modules() else {
            return Vec::new();
        };
        modules.uses(&[]).iter().map(|module| module.name).collect()
    }
}
