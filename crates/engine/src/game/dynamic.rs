//! A game of any type, for code that needs none of its positions.

use std::sync::Arc;

use super::{Board, BoardView, FeatureGroup, Game, RuleTable, view};
use crate::Result;
use crate::settings::Setting;

/// The methods of [`Game`] that name no position or turn. A reference to a game converts to one by
/// itself.
pub type DynGame = dyn Outline;

pub trait Outline: Send + Sync {
    fn rules(&self) -> RuleTable;
    fn board(&self) -> Board;
    fn phases(&self) -> usize;
    fn feature_groups(&self) -> Vec<FeatureGroup>;
    fn presets(&self) -> Vec<(&'static str, RuleTable)>;
    fn rule_settings(&self) -> Vec<Setting>;
    fn training_settings(&self) -> &'static str;
    fn with_rules(&self, rules: &RuleTable) -> Result<Arc<DynGame>>;
    fn has_page(&self) -> bool;
    fn module_names(&self) -> Vec<&'static str>;
    fn view(&self) -> BoardView;
    fn has_heuristic(&self) -> bool;
    fn features_like(&self, rules: &RuleTable, group: &FeatureGroup) -> Option<Vec<Option<usize>>>;
}

macro_rules! forward {
    ($($method:ident -> $result:ty),*) => { $(fn $method(&self) -> $result { Game::$method(self) })* };
}

impl<G: Game> Outline for G {
    forward!(rules -> RuleTable, board -> Board, phases -> usize, feature_groups -> Vec<FeatureGroup>);
    forward!(presets -> Vec<(&'static str, RuleTable)>, rule_settings -> Vec<Setting>, training_settings -> &'static str);

    fn with_rules(&self, rules: &RuleTable) -> Result<Arc<DynGame>> {
        Ok(Arc::new(Game::with_rules(self, rules)?))
    }

    fn view(&self) -> BoardView {
        BoardView::of(self)
    }

    fn has_heuristic(&self) -> bool {
        view::has_heuristic(self)
    }

    fn features_like(&self, rules: &RuleTable, group: &FeatureGroup) -> Option<Vec<Option<usize>>> {
        Game::features_like(self, &Game::with_rules(self, rules).ok()?, group)
    }

    fn has_page(&self) -> bool {
        self.page().is_some()
    }

    fn module_names(&self) -> Vec<&'static str> {
        self.modules()
            .iter()
            .flat_map(|modules| modules.uses(&[]))
            .map(|module| module.name)
            .collect()
    }
}
