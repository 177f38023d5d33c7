//! Each parser as a function of raw bytes, for the property tests here and the fuzzer in `fuzz/`. None may panic.

use crate::arena::record::Record;
use crate::cluster::{Assignment, GameBatch};
use crate::config::Layer;
use crate::game::registry::{AnyGame, PRESETS, with_game};
use crate::game::{Game, History};
use crate::io::text;
use crate::players::ugi::engine::Engine;
use crate::players::{Bot, Entrant, Limit};
use crate::replay::{ReplayBuffer, Shard};
use crate::{Config, Model, Result};

/// A parser, and whatever uses its result. An error is a fine outcome.
pub type Target = fn(&[u8]) -> Result<()>;

/// By name.
pub const TARGETS: [(&str, Target); 7] = [
    ("turns", turns),
    ("positions", position),
    ("records", record),
    ("ugi", ugi),
    ("config", config),
    ("shards", shard),
    ("models", model),
];

/// The first byte picks the game, and the rest is text.
fn game_and_text(bytes: &[u8]) -> Result<(AnyGame, String)> {
    let (first, rest) = bytes.split_first().unwrap_or((&0, &[]));
    Ok((AnyGame::preset(PRESETS[usize::from(*first) % PRESETS.len()])?, text::decode(rest)?))
}

/// Whatever was accepted can be written, read again, and played on.
fn exercise<G: Game>(history: &History<G>) {
    let game = history.game();
    let position = history.position();
    assert_eq!(game.parse_position(&game.format_position(position)).ok().as_ref(), Some(position));
    assert_eq!(history.ending().is_some(), history.legal_turns().is_empty());
    let groups = game.feature_groups();
    for next in history
        .legal_turns()
        .into_iter()
        .map(|turn| game.play(position, turn))
        .filter(|next| game.ending(next).is_none())
    {
        game.state_features(&next, |group, index| assert!(index < groups[group].size));
    }
}

fn turns(bytes: &[u8]) -> Result<()> {
    let (game, text) = game_and_text(bytes)?;
    with_game!(&game, game => History::parse(game, None, &text).map(|history| exercise(&history)))
}

fn position(bytes: &[u8]) -> Result<()> {
    let (game, text) = game_and_text(bytes)?;
    with_game!(&game, game => History::parse(game, Some(&text), "").map(|history| exercise(&history)))
}

fn record(bytes: &[u8]) -> Result<()> {
    let record = Record::parse(&text::decode(bytes)?)?;
    with_game!(&AnyGame::from_record(&record.rules)?, game => record.history(game).map(|history| exercise(&history)))
}

fn ugi(mut bytes: &[u8]) -> Result<()> {
    let engine = Engine {
        entrant: Entrant::random(),
        seed: 0,
        reseat: &|_| Ok(Entrant::random()),
        say: &|line| assert!(!line.contains('\n')),
    };
    engine.run(AnyGame::preset("base")?, &mut bytes);
    Ok(())
}

fn config(bytes: &[u8]) -> Result<()> {
    let base = AnyGame::preset("base")?.rules();
    let config = Config::resolve(&base, &[Layer::parse(&text::decode(bytes)?, "")?])?;
    assert_eq!(Config::resolve(&base, &[Layer::parse(&config.to_toml(), "")?])?, config);
    config.check()
}

/// The bytes as a file, and as the content of one with a good checksum, so that the decoder behind it is reached too.
fn shard(bytes: &[u8]) -> Result<()> {
    let sealed = |tag: &[u8; 8]| {
        let format: crate::io::sealed::Format = crate::io::sealed::Format { tag: *tag, version: 1, name: "" };
        format.wrap(&zstd::bulk::compress(bytes, 1).unwrap_or_default())
    };
    drop((
        Shard::from_bytes(bytes),
        GameBatch::from_bytes(&sealed(b"NUTBATCH")),
        Assignment::from_bytes(&sealed(b"NUTASSIG")),
    ));
    let shard = Shard::from_bytes(&sealed(b"NUTSHARD"))?;
    with_game!(&AnyGame::from_table(&shard.rules()?)?, game => {
        let mut replay_buffer = ReplayBuffer::new(game, &Config::new(game));
        replay_buffer.add(&shard.games).map(drop)
    })
}

fn model(bytes: &[u8]) -> Result<()> {
    let model = Model::from_bytes(bytes)?;
    with_game!(&AnyGame::from_table(&model.rules)?, game => Bot::new(game, &model)?.analyze(&History::new(game), Limit::simulations(4)).map(drop))
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::{Config, RngSeed, TestRunner};

    /// Each file under `tests/fixtures/fuzz/TARGET` is run as it is, and then with random damage.
    #[test]
    fn no_damage_to_an_input_makes_a_parser_panic() {
        for (name, target) in super::TARGETS {
            let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/fuzz").join(name);
            let seeds: Vec<Vec<u8>> =
                crate::io::files::names(&folder).iter().map(|file| std::fs::read(folder.join(file)).unwrap()).collect();
            assert!(seeds.iter().filter(|seed| target(seed).is_ok()).count() > 0, "{name} has no valid sample");
            let byte = prop_oneof![any::<u8>(), proptest::sample::select(&b"0123456789 \n-/@xeNnGF\"[]{}=.,"[..])];
            let edits = vec((any::<Index>(), 0..3usize, vec(byte, 0..3)), 1..4);
            let mut runner = TestRunner::new(Config {
                cases: 1500,
                rng_seed: RngSeed::Fixed(1),
                failure_persistence: None,
                ..Config::default()
            });
            let damaged = runner.run(&(proptest::sample::select(seeds), edits), |(mut bytes, edits)| {
                for (place, removed, inserted) in edits {
                    let at = place.index(bytes.len() + 1);
                    bytes.splice(at..bytes.len().min(at + removed), inserted);
                }
                drop(target(&bytes));
                Ok(())
            });
            assert!(damaged.is_ok(), "{name}: {damaged:?}");
        }
    }
}
