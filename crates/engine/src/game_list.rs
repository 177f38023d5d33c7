//! Dispatch from rules, which are known only at run time, to code that is compiled for their game.
//!
//! The search and the learner are generic over the game, so that its rules are inlined. A program
//! passes a tuple of its games to [`Games::new`], and [`Games::run`] calls a [`Task`] with the
//! right one.

use std::ops::Deref;
use std::sync::{Arc, Mutex, PoisonError};

use crate::game::{DynGame, Game, RuleTable, check_quickly};
use crate::{Catalog, Error, Model, Result};

/// Work that can be done with any game. It stands in for a closure, which cannot be generic.
pub trait Task<Input> {
    type Output;

    fn run_on<G: Game>(self, game: &G, input: Input) -> Result<Self::Output>;
}

/// A tuple of one to four games.
pub trait GameList: Clone + Send + Sync + 'static {
    /// The games, with their types erased.
    fn each(&self) -> Vec<Arc<DynGame>>;

    /// Runs a task with the game that has these rules, which must have every key.
    fn run<T: Task<I>, I>(&self, rules: &RuleTable, task: T, input: I) -> Result<T::Output>;
}

macro_rules! game_list {
    ($($Game:ident $index:tt),*) => {
        impl<$($Game: Game),*> GameList for ($($Game,)*) {
            fn each(&self) -> Vec<Arc<DynGame>> {
                vec![$(Arc::new(self.$index.clone())),*]
            }

            fn run<T, I>(&self, rules: &RuleTable, task: T, input: I) -> Result<T::Output>
            where
                T: Task<I>,
            {
                $(if self.$index.rules().preset() == rules.preset() {
                    return task.run_on(&self.$index.with_rules(rules)?, input);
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

/// The games of a program, which its `main` passes in. Code that needs only their names and rules
/// takes the [`Catalog`].
#[derive(Clone)]
pub struct Games<L> {
    list: L,
    pub catalog: Catalog,
    /// The rules that have passed the conformance check, or `None` if these games need no check.
    checked: Option<Arc<Mutex<Vec<RuleTable>>>>,
}

impl<L> Deref for Games<L> {
    type Target = Catalog;

    fn deref(&self) -> &Catalog {
        &self.catalog
    }
}

impl<L: GameList> Games<L> {
    /// The first game is the default.
    pub fn new(list: L) -> Games<L> {
        Games {
            catalog: Catalog::new(list.each()),
            list,
            checked: None,
        }
    }

    /// Marks the games as a user's own, which no test may have checked. Each set of rules then gets
    /// a quick conformance check before its first task.
    pub fn untested(mut self) -> Games<L> {
        self.checked = Some(Arc::default());
        self
    }

    /// Adds the models for `builtin`. `model_file` gives the bytes of one, by its preset's name.
    pub fn shipping(mut self, model_file: fn(&str) -> Option<&'static [u8]>) -> Games<L> {
        let missing = "`builtin` plays only the presets; write builtin@adapt for the nearest \
                       one's model, or train one for these rules with `nutcracker train`";
        self.catalog = self.catalog.with_builtin(move |catalog, rules| {
            match catalog.name_of(rules).and_then(model_file) {
                Some(bytes) => Model::from_bytes(bytes),
                None => Err(Error::input(missing)),
            }
        });
        self
    }

    /// Runs a task with the game that has these rules. They may lack keys, or name a preset.
    pub fn run<T: Task<I>, I>(&self, rules: &RuleTable, task: T, input: I) -> Result<T::Output> {
        let rules = self.catalog.fill_in(rules)?;
        self.expect_conformance(&rules)?;
        self.list.run(&rules, task, input)
    }

    /// Refuses an untested game that breaks the contract of [`Game`] under these rules, which must
    /// have every key.
    pub fn expect_conformance(&self, rules: &RuleTable) -> Result<()> {
        let Some(checked) = &self.checked else {
            return Ok(());
        };
        let mut checked = checked.lock().unwrap_or_else(PoisonError::into_inner);
        if !checked.contains(rules) {
            self.list.run(rules, CheckConformance, ())?;
            checked.push(rules.clone());
        }
        Ok(())
    }
}

struct CheckConformance;

impl Task<()> for CheckConformance {
    type Output = ();

    fn run_on<G: Game>(self, game: &G, (): ()) -> Result<()> {
        check_quickly(game)
    }
}
