use nutcracker_engine::Result;
use nutcracker_engine::game::{Game, list_turns};
use nutcracker_engine::simd::Level;
use rayon::prelude::*;

/// The number of sequences of `depth` turns, draw rules aside, on up to so many threads.
pub fn perft<G: Game>(game: &G, position: &G::Position, depth: u32, threads: usize) -> Result<u64> {
    let alone = |position: &G::Position, depth: u32| {
        count(
            game,
            position,
            depth,
            &mut vec![Vec::new(); depth as usize],
            Level::chosen(),
        )
    };
    if depth < 3 {
        return Ok(alone(position, depth));
    }
    let turns = list_turns(game, position);
    let after = |&turn: &G::Turn| alone(&game.play(position, turn), depth - 1);
    let pool = nutcracker_parallel::pool(threads)?;
    Ok(pool.install(|| turns.par_iter().with_max_len(1).map(after).sum()))
}

fn count<G: Game>(
    game: &G,
    position: &G::Position,
    depth: u32,
    lists: &mut [Vec<G::Turn>],
    level: Level,
) -> u64 {
    let Some((turns, deeper)) = lists.split_first_mut() else {
        return 1;
    };
    level.run(
        #[inline(always)]
        || {
            turns.clear();
            game.turns(position, turns);
            let mut total = 0;
            if let (2, [scratch, ..]) = (depth, &mut *deeper) {
                game.specialised(
                    #[inline(always)]
                    |game| {
                        for &turn in turns.iter() {
                            total += game.count_turns(&game.play(position, turn), scratch) as u64;
                        }
                    },
                );
            } else {
                for &turn in turns.iter() {
                    total += count(game, &game.play(position, turn), depth - 1, deeper, level);
                }
            }
            total
        },
    )
}
