//! Each parser as a function of raw bytes, for the fuzzer and for the property tests of the suite.
//! None may panic.

use nutcracker_arena::players::Entrant;
use nutcracker_arena::ugi_engine::Engine;
use nutcracker_cluster::{Assignment, GameBatch};
use nutcracker_engine::game::record::Record;
use nutcracker_engine::game::{Game, History, RuleTable};
use nutcracker_engine::players::{Bot, Limit};
use nutcracker_engine::{GameList, Games, Model, Result, Task};
use nutcracker_selfplay::replay::{ReplayBuffer, Shard};
use nutcracker_store::config::Overrides;
use nutcracker_store::{Config, text};

/// A parser, and whatever uses its result. An error is a fine outcome.
pub type Target = fn(&[u8]) -> Result<()>;

/// Each target after its name.
pub const TARGETS: [(&str, Target); 7] = [
    ("turns", turns),
    ("positions", position),
    ("records", record),
    ("ugi", ugi),
    ("config", config),
    ("shards", shard),
    ("models", model),
];

fn games() -> Games<impl GameList> {
    nutcracker_games::all()
}

/// The first byte picks the game, and the rest is text.
fn rules_and_text(bytes: &[u8]) -> Result<(RuleTable, String)> {
    let (first, rest) = bytes.split_first().unwrap_or((&0, &[]));
    let games = games();
    let names = games.preset_names();
    Ok((
        games.preset(names[usize::from(*first) % names.len()])?,
        text::decode(rest)?,
    ))
}

/// What was read, to be put to use in its game.
enum Input<'a> {
    Turns(&'a str),
    Position(&'a str),
    Record(&'a Record),
    Shard(&'a Shard),
    Model(&'a Model),
}

impl Task<()> for Input<'_> {
    type Output = ();

    fn run_on<G: Game>(self, game: &G, (): ()) -> Result<()> {
        match self {
            Input::Turns(text) => {
                History::parse(game, None, text).map(|history| exercise(&history))
            }
            Input::Position(text) => {
                History::parse(game, Some(text), "").map(|history| exercise(&history))
            }
            Input::Record(record) => record.history(game).map(|history| exercise(&history)),
            Input::Shard(shard) => ReplayBuffer::new(game, &Config::new(game))
                .add(&shard.games)
                .map(drop),
            Input::Model(model) => Bot::new(game, model)?
                .analyze(&History::new(game), Limit::simulations(4))
                .map(drop),
        }
    }
}

/// Asserts that a game which was accepted can be written, read again, and played on.
fn exercise<G: Game>(history: &History<G>) {
    let game = history.game();
    let position = history.position();
    assert_eq!(
        game.parse_position(&game.format_position(position))
            .ok()
            .as_ref(),
        Some(position)
    );
    assert_eq!(history.ending().is_some(), history.legal_turns().is_empty());
    let groups = game.feature_groups();
    for turn in history.legal_turns() {
        let next = game.play(position, turn);
        if game.ending(&next).is_none() {
            game.state_features(&next, |group, index| assert!(index < groups[group].size));
        }
    }
}

fn turns(bytes: &[u8]) -> Result<()> {
    let (rules, text) = rules_and_text(bytes)?;
    games().run(&rules, Input::Turns(&text), ())
}

fn position(bytes: &[u8]) -> Result<()> {
    let (rules, text) = rules_and_text(bytes)?;
    games().run(&rules, Input::Position(&text), ())
}

fn record(bytes: &[u8]) -> Result<()> {
    let record = Record::parse(&text::decode(bytes)?, &games())?;
    games().run(
        &games().of_record(&record.rules)?,
        Input::Record(&record),
        (),
    )
}

fn ugi(mut bytes: &[u8]) -> Result<()> {
    let entrant_for = |_: &RuleTable| Ok(Entrant::random());
    let say = |line: &str| assert!(!line.contains('\n'));
    let engine = Engine::new(Entrant::random(), 0, false, &entrant_for, &say);
    engine.run(&games(), games().catalog.rules, &mut bytes)
}

fn config(bytes: &[u8]) -> Result<()> {
    let base = games();
    let config = Config::resolve(&base, &[Overrides::parse(&text::decode(bytes)?, "")?])?;
    assert_eq!(
        Config::resolve(&base, &[Overrides::parse(&config.to_toml(), "")?])?,
        config
    );
    config.check()
}

/// The bytes as a file, and as the content of one with a good checksum, so that the decoder behind
/// it is reached too.
fn shard(bytes: &[u8]) -> Result<()> {
    let sealed = |tag: &[u8; 8], version: u32| {
        let format: nutcracker_store::sealed::Format = nutcracker_store::sealed::Format {
            tag: *tag,
            version,
            name: "",
        };
        format.wrap(&zstd::bulk::compress(bytes, 1).unwrap_or_default())
    };
    drop((
        Shard::from_bytes(bytes),
        GameBatch::from_bytes(&sealed(b"NUTBATCH", 1)),
        GameBatch::from_bytes(&sealed(b"NUTBATCH", 2)),
        Assignment::from_bytes(&sealed(b"NUTASSIG", 1)),
    ));
    let shard = Shard::from_bytes(&sealed(b"NUTSHARD", 2))
        .or_else(|_| Shard::from_bytes(&sealed(b"NUTSHARD", 1)))?;
    games().run(&shard.rules()?, Input::Shard(&shard), ())
}

fn model(bytes: &[u8]) -> Result<()> {
    let model = Model::from_bytes(bytes)?;
    games().run(&model.rules, Input::Model(&model), ())
}
