//! Turns that are mirror images of each other, and so are exactly as good.

use rand::seq::IndexedRandom;

use super::{Game, History};
use crate::random::Random;

/// A [`Game::key`] that a position shares with its mirror images.
#[inline(always)]
pub fn symmetric_key<G: Game>(game: &G, position: &G::Position) -> u64 {
    let key_of_image = |symmetry| game.key(&game.map_position(position, symmetry));
    (0..game.symmetries()).map(key_of_image).min().unwrap_or(0)
}

/// The symmetries that leave a position as it is, apart from the identity. Most positions have
/// none.
#[derive(Clone, Debug, Default)]
pub struct Mirrors(Vec<usize>);

impl Mirrors {
    /// Those of a game's position. They must also keep every position that could repeat, or a turn
    /// might draw where its image does not.
    pub fn of<G: Game>(history: &History<G>) -> Mirrors {
        let game = history.game();
        let keeps_all = |&symmetry: &usize| {
            let mut newest_first = history.repeatable().iter().rev();
            newest_first.all(|position| game.map_position(position, symmetry) == *position)
        };
        Mirrors((1..game.symmetries()).filter(keeps_all).collect())
    }

    /// Those of a game's position if they are to be merged, and otherwise none.
    pub(crate) fn if_merged<G: Game>(history: &History<G>, is_merged: bool) -> Mirrors {
        if is_merged {
            Mirrors::of(history)
        } else {
            Mirrors::default()
        }
    }

    /// Those of them that also leave another position as it is.
    pub(crate) fn keeping<G: Game>(&self, game: &G, position: &G::Position) -> Mirrors {
        let keeps = |&symmetry: &usize| game.map_position(position, symmetry) == *position;
        Mirrors(self.0.iter().copied().filter(keeps).collect())
    }

    /// Whether no turn has an image.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The other turns that are images of `turn`.
    pub fn images<G: Game>(&self, game: &G, turn: G::Turn) -> Vec<G::Turn> {
        // A game need not list every product of two symmetries, so the images are mapped too.
        let mut images = Vec::new();
        let mut source = Some(turn);
        let mut mapped = 0;
        while let Some(original) = source {
            for &symmetry in &self.0 {
                let image = game.map_turn(original, symmetry);
                if image != turn && !images.contains(&image) {
                    images.push(image);
                }
            }
            source = images.get(mapped).copied();
            mapped += 1;
        }
        images
    }

    /// Whether two turns are the same, or images of each other.
    pub fn are_equivalent<G: Game>(&self, game: &G, left: G::Turn, right: G::Turn) -> bool {
        left == right || self.images(game, left).contains(&right)
    }

    /// The turns without those that mirror an earlier one.
    pub fn distinct<G: Game>(&self, game: &G, mut turns: Vec<G::Turn>) -> Vec<G::Turn> {
        self.merge(game, &mut turns, |&turn| turn, |_, _| {});
        turns
    }

    /// Removes each item whose turn mirrors that of an earlier one, and passes both to `absorb`.
    pub(crate) fn merge<G: Game, T>(
        &self,
        game: &G,
        items: &mut Vec<T>,
        turn_of: impl Fn(&T) -> G::Turn,
        mut absorb: impl FnMut(&mut T, T),
    ) {
        let mut kept = 0;
        while kept < items.len() {
            for image in self.images(game, turn_of(&items[kept])) {
                if let Some(index) = items.iter().position(|item| turn_of(item) == image) {
                    let removed = items.remove(index);
                    absorb(&mut items[kept], removed);
                }
            }
            kept += 1;
        }
    }

    /// One of them or the identity, at random. The same random numbers take `turn` and each of its
    /// images to the same turn.
    pub(crate) fn draw<G: Game>(
        &self,
        game: &G,
        position: &G::Position,
        turn: G::Turn,
        random: &mut Random,
    ) -> usize {
        let mut with_identity = [&[0], &self.0[..]].concat();
        with_identity
            .sort_by_key(|&symmetry| game.key(&game.play(position, game.map_turn(turn, symmetry))));
        *with_identity.choose(random).expect("it is not empty")
    }
}
