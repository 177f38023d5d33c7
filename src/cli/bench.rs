use std::process::{Command, Stdio};
use std::time::Duration;

use nutcracker_arena::players::spec::Spec;
use nutcracker_arena::process_group::ProcessGroup;
use nutcracker_cli::options::{self, RulesFlag};
use nutcracker_cli::output::{self, say};
use nutcracker_engine::game::Game;
use nutcracker_engine::simd::Level;
use nutcracker_engine::{Error, GameList, Games, Model, Result, Task, ensure, limits};
use nutcracker_store::{Config, text};
use serde_json::{Value, json};

use crate::bench::Bench;

/// Measure this machine.
#[derive(clap::Args)]
pub struct Args {
    /// A model file, a run folder or builtin [default: builtin, or an untrained network where there
    /// is none]
    model: Option<String>,
    #[command(flatten)]
    rules: RulesFlag,
    /// What "all threads" is [default: all cores]
    #[arg(long, value_name = "N", value_parser = options::threads)]
    threads: Option<usize>,
    /// Seconds for each measurement
    #[arg(long, value_name = "S", default_value = "1.5", value_parser = seconds)]
    seconds: Duration,
    /// The seed of the games
    #[arg(long, value_name = "N", default_value = "0", value_parser = options::seed)]
    seed: u64,
    /// Measure nothing, but test whether this device computes what the CPU does
    #[arg(long, value_name = "D", value_parser = ["cpu", "cuda", "mps"])]
    check_device: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Print only the rate of native self-play on one thread, as each of several processes does
    #[arg(long, hide = true)]
    one_process: bool,
}

fn seconds(written: &str) -> Result<Duration> {
    let seconds = text::number(written)?;
    ensure!(
        (0.01..=3600.0).contains(&seconds),
        "seconds must be from 0.01 to 3600"
    );
    Ok(Duration::from_secs_f64(seconds))
}

impl Args {
    pub fn run(self, games: &Games<impl GameList>) -> Result<()> {
        let shipped = games.catalog.clone();
        let catalog = &games.with_builtin(move |_, rules| {
            shipped.builtin(rules).or_else(|_| {
                let network = Config::defaults(&shipped.with_default(rules.clone())).network;
                Model::untrained(&*shipped.game(rules)?, &network, 0)
            })
        });
        let model = self.rules.model(
            &Spec::parse(self.model.as_deref().unwrap_or("builtin"), catalog)?,
            catalog,
        )?;
        games.run(&model.rules, &self, &model)
    }

    fn check<G: Game>(&self, game: &G, model: &Model, device: &str) -> Result<()> {
        let checks = Bench::new(game, model, self.seconds, self.seed)?.check_device(device)?;
        let lines = checks.iter().map(|check| {
            let verdict = if check.passed { "passed" } else { "FAILED" };
            format!(
                "{}: {verdict}, with a relative difference of {:.1e}",
                check.name, check.difference
            )
        });
        say(if self.json {
            json!({ "checks": checks }).to_string()
        } else {
            Vec::from_iter(lines).join("\n")
        });
        let passed = checks.iter().all(|check| check.passed);
        passed
            .then_some(())
            .ok_or_else(|| Error::failure(format!("{device} does not compute what the CPU does")))
    }

    fn measure<G: Game>(&self, game: &G, model: &Model) -> Result<Value> {
        let bench = Bench::new(game, model, self.seconds, self.seed)?;
        let threads = self.threads.unwrap_or(limits::cores());
        if self.one_process {
            return Ok(bench.native(1)?.sims_per_second.into());
        }
        output::note("Measuring; the machine should be otherwise idle.");
        let counts: std::collections::BTreeSet<usize> = [1, threads].into();
        let mut rows = counts
            .iter()
            .map(|&threads| bench.native(threads))
            .collect::<Result<Vec<_>>>()?;
        let processes = (threads > 1)
            .then(|| separate_processes(threads))
            .transpose()?;
        rows.extend(bench.libtorch(&counts)?);
        let mut fields = json!({
            "simd": Level::chosen().name, "network": model.shape.describe(), "perft_per_second": bench.perft()?, "self_play": rows,
            "processes_sims_per_second": processes, "time_shares": bench.time_shares()?,
            "intake_games_per_second": bench.intake()?,
        });
        let training = bench.training(threads)?;
        let parts = bench.parts(&training)?;
        fields["train_samples_per_second"] =
            json!(training.first().map(|rate| rate.samples_per_second));
        fields["training"] = json!(training);
        fields["predicted_speedup"] = json!(
            parts
                .as_ref()
                .map_or(Vec::new(), |parts| bench.speedups(parts))
        );
        fields["iteration_parts"] = json!(parts);
        Ok(fields)
    }
}

impl Task<&Model> for &Args {
    type Output = ();

    fn run_on<G: Game>(self, game: &G, model: &Model) -> Result<()> {
        if let Some(device) = &self.check_device {
            return self.check(game, model, device);
        }
        let fields = self.measure(game, model)?;
        say(if self.json || self.one_process {
            fields.to_string()
        } else {
            report(&fields)
        });
        Ok(())
    }
}

/// What so many copies of this program reach together, which is the most that as many threads
/// could.
fn separate_processes(count: usize) -> Result<f64> {
    let mut copies = Vec::new();
    for _ in 0..count {
        let mut command = Command::new(std::env::current_exe().map_err(Error::failure)?);
        command
            .args(std::env::args_os().skip(1))
            .arg("--one-process")
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        copies.push(ProcessGroup::spawn(&mut command).map_err(Error::failure)?);
    }
    let mut total = 0.0;
    for copy in &mut copies {
        let output = copy.stdout.take().expect("it is a pipe");
        let rate = std::io::read_to_string(output).map_err(Error::failure)?;
        total += text::number(&rate).map_err(Error::failure)?;
    }
    Ok(total)
}

fn report(fields: &Value) -> String {
    let figure = |value: &Value| {
        value
            .as_f64()
            .map_or("not measured".to_owned(), |figure| format!("{figure:.0}"))
    };
    let word = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let mut lines = vec![
        format!(
            "network                         {}; {} kernels",
            word(&fields["network"]),
            word(&fields["simd"])
        ),
        format!(
            "perft leaves a second           {}",
            figure(&fields["perft_per_second"])
        ),
        format!(
            "training samples a second       {}",
            figure(&fields["train_samples_per_second"])
        ),
        format!(
            "workers' games read a second    {}",
            figure(&fields["intake_games_per_second"])
        ),
        "self-play   threads   batch   simulations/s   games/s".to_owned(),
    ];
    for row in fields["self_play"].as_array().into_iter().flatten() {
        let [threads, batch, simulations, games] = [
            "threads",
            "batch_size",
            "sims_per_second",
            "games_per_second",
        ]
        .map(|key| figure(&row[key]));
        lines.push(format!(
            "  {:<10}{threads:>7}{batch:>8}{simulations:>16}{games:>10}",
            word(&row["backend"])
        ));
    }
    lines.extend(
        fields["processes_sims_per_second"]
            .as_f64()
            .map(|rate| format!("  native, as separate processes{rate:>12.0}")),
    );
    let shares = fields["time_shares"].as_object().into_iter().flatten();
    let shares: Vec<String> = shares
        .map(|(part, share)| format!("{part} {:.0}%", 100.0 * share.as_f64().unwrap_or(0.0)))
        .collect();
    lines.push(format!(
        "where native self-play's time goes: {}",
        shares.join(", ")
    ));
    for row in fields["training"].as_array().into_iter().flatten().skip(1) {
        lines.push(format!(
            "training samples a second on {} threads: {}",
            row["threads"],
            figure(&row["samples_per_second"])
        ));
    }
    if let Some(parts) = fields["iteration_parts"].as_object() {
        let milliseconds =
            |key: &str| format!("{:.2} ms", 1e3 * parts[key].as_f64().unwrap_or(0.0));
        let [play, learn, game, round] = [
            "play_a_game",
            "learn_a_game",
            "serial_a_game",
            "serial_a_round",
        ]
        .map(milliseconds);
        let [pack, save] = ["save_a_game", "save_an_iteration"].map(milliseconds);
        lines.push("a default run near its 150,000th game".to_owned());
        lines.push(format!(
            "  parallel: {play} to play a game, {learn} to learn from it"
        ));
        lines.push(format!(
            "  saving, on one thread beside the games: {pack} a game, {save} an iteration"
        ));
        lines.push(format!("  serial: {game} a game, {round} a round"));
        lines.push(
            "  its speed against one core, a prediction from these times and no measurement:"
                .to_owned(),
        );
        for row in fields["predicted_speedup"].as_array().into_iter().flatten() {
            lines.push(format!(
                "  {:>4} cores {:>6.1}",
                figure(&row["cores"]),
                row["speedup"].as_f64().unwrap_or(0.0)
            ));
        }
    }
    lines.join("\n")
}
