//! Stored games in the place of self-play, and the loss on those that are held out.

use nutcracker_engine::game::Game;
use nutcracker_engine::network::Native;
use nutcracker_engine::search::{Evaluator, math};
use nutcracker_engine::{Model, Result, random};
use nutcracker_selfplay::replay::{Experience, GameId, ReplayBuffer, Role, StoredGames};
use nutcracker_store::Config;
use serde::{Deserialize, Serialize};

use crate::learn::learner::Losses;

/// The most held-out positions that a model is tested on.
const TESTED: usize = 20_000;

/// Where a run stands in its data.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bookmark {
    /// The hash of all the games.
    pub data: u64,
    /// The number of the first game that the next iteration looks at.
    next: usize,
}

/// An iteration's games.
pub struct Portion {
    pub games: Vec<Experience>,
    /// Those that the run has not learned from before.
    pub new_games: Vec<GameId>,
    /// Whether the data begins again after them.
    pub has_last_game: bool,
    pub bookmark: Bookmark,
}

/// Gives the games that are new to the run, and then goes round all that are not held out.
pub struct Data<G: Game> {
    game: G,
    games: StoredGames,
    /// The role of the games that this round gives.
    wanted: Role,
    next: usize,
    left: u64,
    held_out: ReplayBuffer<G>,
    /// The same for every model, and drawn as training draws them.
    tested: Vec<usize>,
}

impl<G: Game> Data<G> {
    pub fn new(
        game: &G,
        config: &Config,
        mut games: StoredGames,
        bookmark: Option<Bookmark>,
    ) -> Result<Data<G>> {
        let mut held_out = ReplayBuffer::new(game, config);
        held_out.add(&std::mem::take(&mut games.tested))?;
        let tested = held_out.draw(
            TESTED.min(4 * held_out.positions()),
            &mut random::stream("held out", &[]),
        );
        let next = bookmark
            .filter(|bookmark| bookmark.data == games.hash)
            .map_or(0, |bookmark| bookmark.next);
        let mut data = Data {
            game: game.clone(),
            games,
            wanted: Role::New,
            next: 0,
            left: 0,
            held_out,
            tested,
        };
        data.go_on_from(Role::New, 0);
        if data.left == 0 {
            data.go_on_from(Role::Known, next);
        }
        Ok(data)
    }

    fn go_on_from(&mut self, wanted: Role, next: usize) {
        self.wanted = wanted;
        self.next = next;
        self.left = self
            .games
            .roles
            .iter()
            .skip(next)
            .filter(|&&role| role == wanted)
            .count() as u64;
    }

    /// The games that no iteration has taken yet.
    pub fn new_games(&self) -> u64 {
        self.games.count(Role::New)
    }

    /// So many games, or fewer where the data ends.
    pub fn take(&mut self, most: u64) -> Result<Portion> {
        if self.left == 0 {
            self.go_on_from(Role::Known, 0);
        }
        let mut games = Vec::new();
        let mut new_games = Vec::new();
        while self.left > 0 && (games.len() as u64) < most {
            if self.games.roles[self.next] == self.wanted {
                let experience = self.games.game(self.next)?;
                if self.wanted == Role::New {
                    new_games.push(GameId::of(&self.game, &experience)?);
                    self.games.roles[self.next] = Role::Known;
                }
                games.push(experience);
                self.left -= 1;
            }
            self.next += 1;
        }
        let bookmark = Bookmark {
            data: self.games.hash,
            next: if self.left == 0 { 0 } else { self.next },
        };
        Ok(Portion {
            games,
            new_games,
            has_last_game: self.left == 0,
            bookmark,
        })
    }

    /// `None` where no game is held out.
    pub fn held_out_losses(&self, model: &Model) -> Result<Option<Losses>> {
        if self.tested.is_empty() {
            return Ok(None);
        }
        let mut native = Native::new(&self.game, model)?;
        let mut losses = Losses::default();
        let cross_entropy = |targets: &[f32], chances: &[f32]| {
            let terms = targets
                .iter()
                .zip(chances)
                .map(|(target, chance)| -target * chance.max(1e-9).ln());
            f64::from(terms.sum::<f32>()) / self.tested.len() as f64
        };
        for &index in &self.tested {
            let mut turns = Vec::new();
            let mut policy_target = Vec::new();
            let (position, value) = self
                .held_out
                .sample(index, 0, &mut turns, &mut policy_target);
            losses.value += cross_entropy(&value.wdl(), &native.value(&position, 0).wdl());
            let mut logits = Vec::new();
            native.policy(&position, 0, &turns, &mut logits);
            math::softmax(&mut logits, 1.0);
            losses.policy += cross_entropy(&policy_target, &logits);
        }
        Ok(Some(losses))
    }
}
