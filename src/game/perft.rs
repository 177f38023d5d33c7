use rayon::prelude::*;

use super::{Game, list_turns};
use crate::simd::Level;

/// The number of sequences of `depth` turns, draw rules aside, on the current rayon pool.
pub fn perft<G: Game>(game: &G, position: &G::Position, depth: u32) -> u64 {
    let alone = |position: &G::Position, depth: u32| {
        count(game, position, depth, &mut vec![Vec::new(); depth as usize], Level::chosen())
    };
    if depth < 3 {
        return alone(position, depth);
    }
    list_turns(game, position).par_iter().map(|&turn| alone(&game.play(position, turn), depth - 1)).sum()
}

fn count<G: Game>(game: &G, position: &G::Position, depth: u32, lists: &mut [Vec<G::Turn>], level: Level) -> u64 {
    let Some((turns, deeper)) = lists.split_first_mut() else { return 1 };
    level.run(
        #[inline(always)]
        || {
            turns.clear();
            game.turns(position, turns);
            let mut total = 0;
            if let (2, [scratch, ..]) = (depth, &mut *deeper) {
                for &turn in turns.iter() {
                    total += game.count_turns(&game.play(position, turn), scratch) as u64;
                }
            } else {
                for &turn in turns.iter() {
                    total += count(game, &game.play(position, turn), depth - 1, deeper, level);
                }
            }
            total
        },
    )
}
