//! Games from runs, shards and record files, for training without self-play.

use std::path::{Path, PathBuf};

use nutcracker_engine::game::record::{Record, Search};
use nutcracker_engine::game::{Game, RuleTable, mix};
use nutcracker_engine::{Catalog, Error, Result, ensure, limits};

use super::{Experience, Shard};
use crate::run_folder::{RunFolder, SHARDS};
use crate::{files, text};

/// One game in so many is held out.
const HELD_OUT: u64 = 20;
const MOST_HELD_OUT: usize = 20_000;
const CHUNK_GAMES: usize = 1024;

pub struct StoredGames {
    rules: RuleTable,
    /// The games to learn from, packed as shards of [`CHUNK_GAMES`], which takes a tenth of the memory.
    chunks: Vec<Vec<u8>>,
    /// The last that was unpacked, with its number.
    open: (usize, Vec<Experience>),
    pub count: u64,
    pub held_out: Vec<Experience>,
    /// Records that are unfinished, or were not decided on the board.
    pub skipped: u64,
}

/// The field of a record that no other reader minds.
#[derive(serde::Deserialize)]
struct Searches {
    #[serde(default)]
    searches: Vec<Option<Search>>,
}

/// A file itself, or the shards of a run, the oldest first.
pub fn files_of(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let run = RunFolder::existing(path)?;
    let shards: Vec<PathBuf> = run.iterations(SHARDS).into_iter().map(|iteration| run.shard(iteration)).collect();
    ensure!(!shards.is_empty(), "{} has no games in replay/", path.display());
    Ok(shards)
}

/// The game of one line of a record file, unless it has no result on the board.
pub fn game_of_line<G: Game>(game: &G, line: &str, catalog: &Catalog) -> Result<Option<Experience>> {
    let record = Record::parse(line, catalog)?;
    record.expect_rules("the record", game, "the run")?;
    let Searches { searches } =
        serde_json::from_str(line).map_err(|cause| Error::input(format!("its `searches` cannot be read: {cause}")))?;
    Experience::of_record(game, &record, &searches)
}

impl StoredGames {
    /// Those of the first game at a path.
    pub fn rules_at(path: &Path, catalog: &Catalog) -> Result<RuleTable> {
        let file = &files_of(path)?[0];
        if Shard::is_stored_at(file) {
            return Shard::read(file)?.rules();
        }
        files::reach_file(file)?;
        let start = text::from_bytes(&files::head(file, limits::LINE_BYTES as u64));
        let first = start.lines().find_map(|line| Record::parse(line, catalog).ok());
        // Without one, reading the games tells what is wrong.
        first.map_or(Ok(catalog.rules.clone()), |record| catalog.of_record(&record.rules))
    }

    /// Checks every game against the rules.
    pub fn read<G: Game>(game: &G, paths: &[PathBuf], catalog: &Catalog) -> Result<StoredGames> {
        let mut stored = StoredGames {
            rules: game.rules(),
            chunks: Vec::new(),
            open: (0, Vec::new()),
            count: 0,
            held_out: Vec::new(),
            skipped: 0,
        };
        for path in paths {
            files_of(path)?.iter().try_for_each(|file| stored.add_file(game, file, catalog))?;
        }
        if stored.held_out.is_empty() {
            stored.held_out.extend(stored.open.1.pop());
            stored.count = stored.count.saturating_sub(1);
        }
        ensure!(
            stored.count > 0,
            "there are too few finished games that differ, to learn from some and hold others out; {} were found",
            stored.held_out.len()
        );
        stored.pack()?;
        stored.open.0 = usize::MAX;
        Ok(stored)
    }

    fn add_file<G: Game>(&mut self, game: &G, path: &Path, catalog: &Catalog) -> Result<()> {
        if !Shard::is_stored_at(path) {
            let add = |line: &str| {
                let experience = game_of_line(game, line, catalog)?;
                self.skipped += u64::from(experience.is_none());
                experience.map_or(Ok(()), |experience| self.add(game, experience))
            };
            return text::read_lines(path, add).map(drop);
        }
        let shard = Shard::read(path)?;
        shard.rules()?.expect_same(&path.display().to_string(), &self.rules, "the run")?;
        let added = shard.games.into_iter().try_for_each(|experience| self.add(game, experience));
        added.map_err(|error| Error::damaged(error).at(path.display()))
    }

    fn add<G: Game>(&mut self, game: &G, experience: Experience) -> Result<()> {
        experience.replay(game, |_, _| {})?;
        // By its turns, so that no copy of a game that is held out is learned from.
        let hash = experience.turns.iter().fold(1, |hash, &turn| mix(hash, turn.into()));
        if hash.is_multiple_of(HELD_OUT) {
            self.held_out.extend((self.held_out.len() < MOST_HELD_OUT).then_some(experience));
            return Ok(());
        }
        if self.open.1.len() == CHUNK_GAMES {
            self.pack()?;
        }
        // The run has made no simulation for it.
        self.open.1.push(Experience { simulations: 0, ..experience });
        self.count += 1;
        Ok(())
    }

    fn pack(&mut self) -> Result<()> {
        self.chunks.push(Shard::new(&self.rules, std::mem::take(&mut self.open.1)).to_bytes()?);
        Ok(())
    }

    /// After the last game comes the first again.
    pub fn game(&mut self, number: u64) -> Result<Experience> {
        let number = (number % self.count) as usize;
        if self.open.0 != number / CHUNK_GAMES {
            self.open = (number / CHUNK_GAMES, Shard::from_bytes(&self.chunks[number / CHUNK_GAMES])?.games);
        }
        Ok(self.open.1[number % CHUNK_GAMES].clone())
    }
}
