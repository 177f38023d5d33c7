//! From rules that are known only at run time to code that is compiled for their game.

use std::ops::Deref;
use std::sync::{Arc, Mutex, PoisonError};

use crate::game::{DynGame, Game, RuleTable, check_quickly};
use crate::{Catalog, Error, Model, Result};

/// Work that any game will do for: a closure that is generic over the game.
pub trait Task<Input> {
    type Output;

    fn run_on<G: Game>(self, game: &G, input: Input) -> Result<Self::Output>;
}

/// A tuple of games.
pub trait GameList: Clone + Send + Sync + 'static {
    fn each(&self) -> Vec<Arc<DynGame>>;

    /// `rules` are complete, and of one of the games.
    fn run<T: Task<I>, I>(&self, rules: &RuleTable, task: T, input: I) -> Result<T::Output>;
}

macro_rules! game_list {
    ($($Game:ident $place:tt),*) => {
        impl<$($Game: Game),*> GameList for ($($Game,)*) {
            fn each(&self) -> Vec<Arc<DynGame>> {
                vec![$(Arc::new(self.$place.clone())),*]
            }

            fn run<T: Task<I>, I>(&self, rules: &RuleTable, task: T, input: I) -> Result<T::Output> {
                $(if self.$place.rules().preset() == rules.preset() {
                    return task.run_on(&self.$place.with_rules(rules)?, input);
                })*
                Err(Error::input(format!("this program does not play {}", rules.game_name())))
            }
        }
    };
}

game_list!(A 0);
game_list!(A 0, B 1);
game_list!(A 0, B 1, C 2);
game_list!(A 0, B 1, C 2, D 3);

/// The games of a program, which its `main` passes in. Code that needs only their names takes the
/// [`Catalog`].
#[derive(Clone)]
pub struct Games<L> {
    list: L,
    pub catalog: Catalog,
    /// For games that must be checked before use: the rules that have passed.
    checked: Option<Arc<Mutex<Vec<RuleTable>>>>,
}

struct Conformance;

impl Task<()> for Conformance {
    type Output = ();

    fn run_on<G: Game>(self, game: &G, (): ()) -> Result<()> {
        check_quickly(game)
    }
}

impl<L> Deref for Games<L> {
    type Target = Catalog;

    fn deref(&self) -> &Catalog {
        &self.catalog
    }
}

impl<L: GameList> Games<L> {
    /// The first is the default.
    pub fn new(list: L) -> Games<L> {
        Games {
            catalog: Catalog::new(list.each()),
            list,
            checked: None,
        }
    }

    /// The same, for games that no test has vouched for. Each set of rules is checked before its
    /// first task.
    pub fn untested(self) -> Games<L> {
        Games {
            checked: Some(Arc::default()),
            ..self
        }
    }

    /// Refuses an untested game that breaks the contract of [`Game`] under these rules, which are
    /// complete.
    pub fn expect_conformance(&self, rules: &RuleTable) -> Result<()> {
        let Some(checked) = &self.checked else {
            return Ok(());
        };
        let mut checked = checked.lock().unwrap_or_else(PoisonError::into_inner);
        if !checked.contains(rules) {
            self.list.run(rules, Conformance, ())?;
            checked.push(rules.clone());
        }
        Ok(())
    }

    /// The same, with the file of a model for some presets, by their names.
    pub fn shipping(mut self, models: fn(&str) -> Option<&'static [u8]>) -> Games<L> {
        let missing = "`builtin` plays only the presets; write builtin@adapt for the nearest one's model, or train one \
                       for these rules with `nutcracker train`";
        self.catalog = self.catalog.with_builtin(move |catalog, rules| {
            Model::from_bytes(
                catalog
                    .name_of(rules)
                    .and_then(models)
                    .ok_or_else(|| Error::input(missing))?,
            )
        });
        self
    }

    /// Does a task with the game that has these rules.
    pub fn run<T: Task<I>, I>(&self, rules: &RuleTable, task: T, input: I) -> Result<T::Output> {
        let rules = self.complete(rules)?;
        self.expect_conformance(&rules)?;
        self.list.run(&rules, task, input)
    }
}
