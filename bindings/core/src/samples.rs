//! Stored games as batches for a network of one's own, with the trainer's targets. They are read a
//! part at a time.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use nutcracker_arena::players::spec::Spec;
use nutcracker_engine::game::Game;
use nutcracker_engine::network::{Layout, padded};
use nutcracker_engine::random::{self, Random};
use nutcracker_engine::{Catalog, Error, GameList, Games, Model, Result, Task, ensure};
use nutcracker_selfplay::replay::{Experience, ReplayBuffer, Shard};
use nutcracker_selfplay::stored::{GameReader, Spool, files_of, rules_in};
use nutcracker_store::config::Overrides;
use nutcracker_store::run_folder::{Pick, RunFolder};
use nutcracker_store::{Config, files};
use rand::Rng;
use rand::seq::SliceRandom;

use super::Tensor;

const MOST_BATCH_SIZE: usize = 65_536;
/// So many games are unpacked at a time.
const PART_GAMES: usize = 1024;

/// An iterator over batches. Each batch is a list of named tensors.
pub struct Samples {
    /// Each position's tensors.
    positions: Box<dyn Iterator<Item = Result<Vec<Tensor>>> + Send + Sync>,
    batch_size: usize,
    notes: Notes,
}

/// Messages about skipped input, kept until the caller takes them.
#[derive(Clone, Default)]
struct Notes(Arc<Mutex<Vec<String>>>);

impl Notes {
    fn add(&self, note: String) {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(note);
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

struct Source {
    path: PathBuf,
    files: Vec<PathBuf>,
    config: Config,
    model: Option<Model>,
    random: Option<Random>,
}

impl Samples {
    /// `path` is a run, a shard or a record file. The inputs are those of `model`, or else of the
    /// run's latest, or else of the default network. With a seed, the positions come shuffled and
    /// mirrored.
    pub fn open(
        games: &Games<impl GameList>,
        path: &Path,
        batch_size: usize,
        model: Option<&str>,
        seed: Option<u64>,
    ) -> Result<Samples> {
        ensure!(
            (1..=MOST_BATCH_SIZE).contains(&batch_size),
            "batch_size must be from 1 to {MOST_BATCH_SIZE}"
        );
        let files = files_of(&[path.to_owned()])?;
        let rules = rules_in(&files, games);
        let catalog = &games.with_default(rules.clone());
        let run = run_of(path);
        let config = match &run {
            Some(run) => Config::stored(catalog, Overrides::read(&run.config())?)?,
            None => Config::defaults(catalog),
        };
        let model = match model {
            Some(name) => Some(named_model(name, catalog)?),
            None => run.map(|run| run.model(Pick::Latest)).transpose()?,
        };
        let random = seed.map(|seed| random::stream("samples", &[seed]));
        games.run(
            &rules,
            Source {
                path: path.to_owned(),
                files,
                config,
                model,
                random,
            },
            batch_size,
        )
    }

    /// Names what has been left out since the last call: damaged shards and lines, and games
    /// without a result.
    pub fn take_notes(&self) -> Vec<String> {
        self.notes.take()
    }

    /// The last batch may be smaller than the others.
    fn next_batch(&mut self) -> Result<Option<Vec<Tensor>>> {
        let Some(first) = self.positions.next() else {
            return Ok(None);
        };
        let mut batch: Vec<Tensor> = first?.into_iter().map(Tensor::batched).collect();
        for position in self.positions.by_ref().take(self.batch_size - 1) {
            for (batched, tensor) in batch.iter_mut().zip(&position?) {
                batched.push(tensor);
            }
        }
        Ok(Some(batch))
    }
}

/// The run folder that `path` is, or that holds it as a shard.
fn run_of(path: &Path) -> Option<RunFolder> {
    let folder = if Shard::is_stored_at(path) {
        files::resolve(path).ancestors().nth(2)?.to_owned()
    } else {
        path.to_owned()
    };
    Some(RunFolder(folder)).filter(RunFolder::is_run)
}

fn named_model(name: &str, catalog: &Catalog) -> Result<Model> {
    let spec = Spec::parse(name, catalog)?;
    spec.expect_bare_model(&[])?;
    spec.model(None, &catalog.rules, catalog)
}

impl Iterator for Samples {
    type Item = Result<Vec<Tensor>>;

    fn next(&mut self) -> Option<Result<Vec<Tensor>>> {
        self.next_batch().transpose()
    }
}

impl Task<usize> for Source {
    type Output = Samples;

    fn run_on<G: Game>(mut self, game: &G, batch_size: usize) -> Result<Samples> {
        let model = match self.model.take() {
            Some(model) => model,
            None => Model::untrained(game, &self.config.network, 0)?,
        };
        let reader = GameReader::new(game, &self.config.catalog, std::mem::take(&mut self.files));
        let notes = Notes::default();
        let positions = Positions {
            game: game.clone(),
            layout: Layout::new(game, &model)?,
            model,
            reader,
            shuffled: None,
            has_games: false,
            notes: notes.clone(),
            buffer: ReplayBuffer::new(game, &self.config),
            order: Vec::new(),
            source: self,
        };
        Ok(Samples {
            positions: Box::new(positions),
            batch_size,
            notes,
        })
    }
}

/// An iterator over single positions, which passes one part of the games at a time through a replay
/// buffer.
struct Positions<G: Game> {
    game: G,
    source: Source,
    model: Model,
    layout: Layout,
    reader: GameReader<G>,
    /// With a seed, all games once they are read, and the blocks that are left of them.
    shuffled: Option<(Spool, Vec<usize>)>,
    has_games: bool,
    notes: Notes,
    buffer: ReplayBuffer<G>,
    /// The positions that are left of the buffer, the next one last.
    order: Vec<usize>,
}

impl<G: Game> Positions<G> {
    /// The next part of the games, which is empty at the end.
    fn next_games(&mut self) -> Result<Vec<Experience>> {
        let note = &mut |note| self.notes.add(note);
        let mut games = Vec::new();
        let Some(random) = &mut self.source.random else {
            while games.len() < PART_GAMES
                && let Some(game) = self.reader.next_game(note)?
            {
                games.push(game);
            }
            return Ok(games);
        };
        let (spool, blocks) = match &mut self.shuffled {
            Some(shuffled) => shuffled,
            unread => {
                let mut spool = Spool::new_in(&std::env::temp_dir())?;
                while let Some(game) = self.reader.next_game(note)? {
                    spool.push(game)?;
                }
                let mut blocks = Vec::from_iter(0..spool.blocks());
                blocks.shuffle(random);
                unread.insert((spool, blocks))
            }
        };
        while games.len() < PART_GAMES
            && let Some(block) = blocks.pop()
        {
            games.extend(spool.block(block)?);
        }
        Ok(games)
    }

    fn next_position(&mut self) -> Result<Option<Vec<Tensor>>> {
        loop {
            if let Some(index) = self.order.pop() {
                return Ok(Some(self.tensors(index)));
            }
            let games = self.next_games()?;
            self.has_games |= !games.is_empty();
            ensure!(
                self.has_games,
                "{} holds no game to learn from",
                self.source.path.display()
            );
            if games.is_empty() {
                return Ok(None);
            }
            self.buffer.keep_newest(0);
            self.buffer.add(&games).map_err(Error::damaged)?;
            self.order.extend((0..self.buffer.positions()).rev());
            if let Some(random) = &mut self.source.random {
                self.order.shuffle(random);
            }
        }
    }

    fn tensors(&mut self, index: usize) -> Vec<Tensor> {
        let game = &self.game;
        let symmetry = match &mut self.source.random {
            Some(random) => random.random_range(0..game.symmetries()),
            None => 0,
        };
        let mut policy_target = Vec::new();
        let (position, value) =
            self.buffer
                .sample(index, symmetry, &mut Vec::new(), &mut policy_target);
        policy_target.resize(game.most_turns(), 0.0);
        let inputs = padded::inputs_by(&self.layout, game, &self.model, &position);
        let inputs = inputs
            .into_iter()
            .filter(|input| input.name != "planes")
            .chain([padded::planes(game, &position)]);
        let targets = [
            Tensor::of_floats("wdl", &[3], value.wdl()),
            Tensor::of_floats("policy", &[policy_target.len()], policy_target),
            Tensor::of_floats("weight", &[], [self.buffer.importance(index)]),
        ];
        inputs.map(Tensor::from).chain(targets).collect()
    }
}

impl<G: Game> Iterator for Positions<G> {
    type Item = Result<Vec<Tensor>>;

    fn next(&mut self) -> Option<Result<Vec<Tensor>>> {
        self.next_position().transpose()
    }
}
