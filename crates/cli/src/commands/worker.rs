//! The command `worker`.

use std::time::{Duration, Instant};

use nutcracker_cluster::{MOST_NAME_BYTES, Worker};
use nutcracker_engine::{GameList, Games, Result, ensure, limits};
use nutcracker_selfplay::BatchedSelfPlay;

use crate::output::{Progress, say};
use crate::{options, signals};

/// Play games for a trainer on another machine.
#[derive(clap::Args)]
pub struct Args {
    /// The Valkey or Redis server, as in redis://HOST or rediss://HOST:PORT
    #[arg(long, value_name = "URL")]
    broker: String,
    /// The run's name, where the server has several
    #[arg(long)]
    name: Option<String>,
    /// What the trainer calls this worker [default: the host's name and the process id]
    #[arg(long)]
    label: Option<String>,
    /// Games at once [default: all cores]
    #[arg(long, value_name = "N", value_parser = options::threads)]
    threads: Option<usize>,
    /// For the LibTorch back end: auto, cpu, cuda or mps
    #[arg(long, value_name = "D", value_parser = options::one_of(&["auto", "cpu", "cuda", "mps"]))]
    device: Option<String>,
    /// Leave after so many minutes [default: on Ctrl-C]
    #[arg(long, value_name = "M", value_parser = options::minutes)]
    minutes: Option<Duration>,
    /// Print the summary as one JSON object
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run<B: BatchedSelfPlay>(self, games: &Games<impl GameList>) -> Result<()> {
        let stop = signals::interruption().inner(self.minutes);
        let progress = Progress::open_ended();
        let started = Instant::now();
        let mut worker = Worker::new(&self.broker, &stop, progress.notifier())?;
        worker.name = self.name;
        worker.device = self.device;
        worker.threads = self.threads.unwrap_or(limits::cores());
        worker.label = self.label.unwrap_or(worker.label);
        ensure!(
            worker.label.len() <= MOST_NAME_BYTES,
            "--label may have at most {MOST_NAME_BYTES} bytes"
        );
        let rate = |games: u64| games as f64 / started.elapsed().as_secs_f64();
        worker.run::<B>(games, |games, iteration| {
            let line = format!(
                "{games} games sent, {:.0} a second; the run is at iteration {iteration}",
                rate(games)
            );
            progress.now_and_then(&line);
            progress.bar.set_message(line);
        })?;
        drop(progress);
        let games = worker.games_sent;
        let games_per_second = rate(games);
        if self.json {
            say(serde_json::json!({ "games": games, "games_per_second": games_per_second }));
        } else {
            say(format!(
                "Sent {games} games, {games_per_second:.0} a second."
            ));
        }
        Ok(())
    }
}
