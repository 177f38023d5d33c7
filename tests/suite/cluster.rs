//! A trainer and its workers on a real server, which listens on loopback only.

use std::net::TcpListener;

use redis::{Commands, FromRedisValue};
use serde_json::Value;

use crate::export::provided;
use crate::support::{BOT, Running, Sandbox, quoted, wait_until};

struct Site {
    sandbox: Sandbox,
    port: u16,
    server: Option<Running>,
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}

impl Site {
    fn new() -> Site {
        let mut site = Site {
            sandbox: Sandbox::new(),
            port: free_port(),
            server: None,
        };
        site.start_server("");
        site
    }

    /// Kills the server if there is one, and starts an empty one.
    fn start_server(&mut self, settings: &str) {
        self.server = None;
        let arguments = format!("--bind 127.0.0.1 --port {} --save '' {settings}", self.port);
        self.server = Some(Running::start(
            self.sandbox
                .command_of(provided("NUTCRACKER_TEST_SERVER"), &arguments),
        ));
        wait_until("the server listens", || {
            std::net::TcpStream::connect(("127.0.0.1", self.port)).is_ok()
        });
    }

    fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    fn connect(&self) -> redis::Connection {
        redis::Client::open(self.url())
            .unwrap()
            .get_connection()
            .unwrap()
    }

    fn query<T: FromRedisValue>(&self, command: &str) -> T {
        let words: Vec<&str> = command.split(' ').collect();
        redis::cmd(words[0])
            .arg(&words[1..])
            .query(&mut self.connect())
            .unwrap()
    }

    fn train(&self, arguments: &str) -> String {
        format!(
            "train --config tiny.toml --threads 1 --set self_play.trainer_plays=false \
             --broker {} {arguments}",
            self.url()
        )
    }

    fn worker(&self, arguments: &str) -> Running {
        self.sandbox.start(&format!(
            "worker --threads 1 --broker {} {arguments}",
            self.url()
        ))
    }

    fn metrics(&self, run: &str) -> Vec<Value> {
        self.sandbox
            .text(&format!("{run}/metrics.jsonl"))
            .lines()
            .filter_map(|line| serde_json::from_str(line).ok())
            .collect()
    }

    fn wait_for_more(&self, run: &str, iterations: usize) {
        let goal = self.metrics(run).len() + iterations;
        wait_until("the run goes on", || self.metrics(run).len() >= goal);
    }

    fn total(&self, run: &str, pointer: &str) -> u64 {
        self.metrics(run)
            .iter()
            .filter_map(|line| line.pointer(pointer)?.as_u64())
            .sum()
    }

    /// The batches that a worker has left in a run's stream, once that is full.
    fn waiting_batches(&self, run: &str) -> Vec<Vec<u8>> {
        let key = format!("nutcracker:{run}:games");
        let _worker = self.worker(&format!("--name {run} --label early"));
        wait_until("the stream is full", || {
            self.query::<usize>(&format!("XLEN {key}")) >= 16
        });
        std::thread::sleep(std::time::Duration::from_millis(300));
        let entries: redis::streams::StreamRangeReply = self.connect().xrange_all(key).unwrap();
        entries
            .ids
            .iter()
            .map(|entry| entry.get("batch").unwrap())
            .collect()
    }

    /// Starts a run and stops it, so that its assignment is on the server and no trainer reads. A
    /// round is 16 batches.
    fn publish(&self, arguments: &str, run: &str) {
        let round = "--set self_play.games=256 --set self_play.rounds=1";
        let mut trainer = self
            .sandbox
            .start(&self.train(&format!("--run {run} {round} {arguments}")));
        wait_until("it is published", || {
            self.query(&format!("SISMEMBER nutcracker:runs {run}"))
        });
        trainer.signal("INT");
        assert_eq!(trainer.exit_code(), Some(0));
    }

    fn add(&self, run: &str, field: &[u8], bytes: &[u8]) {
        let _: String = self
            .connect()
            .xadd(format!("nutcracker:{run}:games"), "*", &[(field, bytes)])
            .unwrap();
    }
}

#[test]
fn a_run_survives_the_death_of_a_worker_the_trainer_and_the_server() {
    let mut site = Site::new();
    site.sandbox
        .ok("train --config tiny.toml --run run --iterations 1");
    let first = site.worker("--label first");
    let mut trainer = site.sandbox.start(&site.train("--run run"));
    site.wait_for_more("run", 2);
    drop(first);
    // The executable without LibTorch is a worker too.
    let mut second = Running::start(site.sandbox.command_of(
        BOT,
        &format!(
            "worker --threads 1 --label '<second>' --broker {}",
            site.url()
        ),
    ));
    wait_until("the second worker's games count", || {
        site.total("run", "/workers/<second>/games") > 0
    });
    trainer.signal("KILL");
    trainer.exit_code();
    trainer = site.sandbox.start(&site.train("--run run"));
    site.wait_for_more("run", 3);
    site.start_server("");
    site.wait_for_more("run", 8);
    site.query::<()>("FLUSHALL");
    site.wait_for_more("run", 8);
    for process in [&mut trainer, &mut second] {
        process.signal("TERM");
        assert!(
            process.exit_code() == Some(0) && process.errors().contains("is back"),
            "{}",
            process.errors()
        );
    }
    let lines = site.metrics("run");
    let sent =
        site.total("run", "/workers/first/games") + site.total("run", "/workers/<second>/games");
    assert_eq!(lines.last().unwrap()["games"], 48 + sent);
    assert!(
        site.sandbox
            .text("run/report.html")
            .contains("&lt;second&gt;")
    );
    let alone = site
        .sandbox
        .json(&format!("train --run run --iterations {}", lines.len() + 1));
    assert!(alone["games"] == 96 + sent && site.sandbox.json("inspect run")["verified"] == true);
}

#[test]
fn a_batch_is_acknowledged_only_once_it_is_saved_and_counts_once() {
    let site = Site::new();
    site.publish("", "run");
    let batches = site.waiting_batches("run");
    assert_eq!(
        batches.len(),
        16,
        "the stream is bounded while no trainer reads"
    );
    let pending = || {
        site.query::<(u64, redis::Value, redis::Value, redis::Value)>(
            "XPENDING nutcracker:run:games trainer",
        )
        .0
    };

    // This iteration cannot end with the games that there are.
    let trainer = site
        .sandbox
        .start(&site.train("--run run --set self_play.games=1000"));
    wait_until("every batch is delivered", || pending() == 16);
    drop(trainer);
    assert_eq!(site.query::<u64>("XLEN nutcracker:run:games"), 16);

    let settings = "--run run --set self_play.games=128 --set self_play.rounds=1";
    site.sandbox
        .ok(&site.train(&format!("{settings} --iterations 1")));
    assert_eq!(site.query::<u64>("XLEN nutcracker:run:games"), 8);
    // All are delivered again, as if the acknowledgement had been lost.
    site.query::<()>("DEL nutcracker:run:games");
    batches
        .iter()
        .for_each(|batch| site.add("run", b"batch", batch));
    site.sandbox
        .ok(&site.train(&format!("{settings} --iterations 2")));
    assert_eq!(
        (
            site.total("run", "/dropped/duplicate"),
            site.total("run", "/workers/early/games")
        ),
        (8, 256)
    );
    assert_eq!(
        (pending(), site.query::<u64>("XLEN nutcracker:run:games")),
        (0, 0)
    );
}

#[test]
fn bad_messages_are_counted_and_dropped_and_runs_share_a_server() {
    let site = Site::new();
    site.publish("", "run");
    site.publish("--set rules.quiet_limit=21", "other");
    site.sandbox.refuses(
        &format!("worker --broker {}", site.url()),
        &["--name", "other, run"],
    );
    let own = site.waiting_batches("run");
    let foreign = site.waiting_batches("other");
    site.sandbox.ok("train --run run --iterations 3");

    site.add("run", b"\xFFnote", b"hello");
    // Someone else has deleted an entry that was pending.
    site.query::<redis::Value>(
        "XREADGROUP GROUP trainer trainer COUNT 1 STREAMS nutcracker:run:games >",
    );
    site.query::<()>("XTRIM nutcracker:run:games MAXLEN 16");
    site.add("run", b"batch", &own[0][..own[0].len() - 1]);
    site.add("run", b"batch", &vec![0; 5 << 20]);
    site.add("run", b"batch", &foreign[0]);
    let _worker = site.worker("--name run --label late");
    site.sandbox
        .ok(&site.train("--run run --iterations 5 --set self_play.stale_after=2"));
    let dropped = ["stray", "damaged", "oversized", "foreign"]
        .map(|reason| site.total("run", &format!("/dropped/{reason}")));
    assert!(
        dropped == [2, 1, 1, 1] && site.total("run", "/dropped/stale") >= 15,
        "{dropped:?}"
    );
    assert!(
        site.total("run", "/workers/early/games") == 0
            && site.total("run", "/workers/late/games") >= 96
    );
}

#[test]
fn a_trainer_that_plays_too_needs_no_worker() {
    let site = Site::new();
    let call = site.train("--run run --iterations 2 --set self_play.trainer_plays=true");
    assert_eq!(site.sandbox.json(&call)["games"], 96);
    site.sandbox
        .refuses("train --broker localhost", &["--broker"]);
}

#[test]
fn passwords_and_tls_work_and_the_password_is_never_written() {
    let mut site = Site::new();
    let tls_port = free_port();
    let password = "hazel-and-walnut";
    let certificate = "req -x509 -newkey rsa:2048 -nodes -days 1 -keyout key.pem -out cert.pem \
        -subj /CN=test -addext subjectAltName=IP:127.0.0.1 \
        -addext basicConstraints=critical,CA:FALSE";
    assert!(
        site.sandbox
            .command_of("openssl", certificate)
            .output()
            .unwrap()
            .status
            .success()
    );
    site.sandbox.refuses(
        &format!(
            "worker --broker redis://:{password}@127.0.0.1:{}",
            site.port
        ),
        &["has no password"],
    );
    site.start_server(&format!(
        "--requirepass {password} --tls-port {tls_port} \
         --tls-cert-file cert.pem --tls-key-file key.pem --tls-auth-clients no"
    ));
    site.sandbox
        .refuses(&site.train("--run run"), &["needs a password"]);
    let wrong = site
        .sandbox
        .ends(
            2,
            &format!(
                "worker --broker redis://:{password}2@127.0.0.1:{}",
                site.port
            ),
            "",
        )
        .1;

    assert!(wrong.contains("refuses the password"), "{wrong}");
    let start = |arguments: &str, variable: &str| {
        let mut command = site.sandbox.command(arguments);
        command
            .env("SSL_CERT_FILE", site.sandbox.path("cert.pem"))
            .env("NUTCRACKER_BROKER_PASSWORD", variable);
        Running::start(command)
    };
    let worker = start(
        &format!("worker --threads 1 --broker rediss://127.0.0.1:{tls_port}"),
        password,
    );
    let train = site.train("--run run --iterations 2").replace(
        &site.url(),
        &format!("rediss://:{password}@127.0.0.1:{tls_port}"),
    );
    let mut trainer = start(&train, "");
    assert_eq!(trainer.exit_code(), Some(0), "{}", trainer.errors());
    assert!(
        [wrong, worker.errors(), trainer.errors()]
            .iter()
            .all(|log| !log.contains(password))
    );
    assert_eq!(
        site.sandbox
            .command_of("grep", &format!("-r {} run", quoted(password)))
            .status()
            .unwrap()
            .code(),
        Some(1)
    );

    let untrusting = site.sandbox.start(&format!(
        "worker --broker rediss://:{password}@127.0.0.1:{tls_port}"
    ));
    wait_until("the certificate is refused", || {
        untrusting.errors().contains("certificate")
    });
}

#[test]
fn a_server_at_its_maxmemory_is_drained_also_by_a_restarted_trainer() {
    let site = Site::new();
    let used = || {
        site.query::<redis::InfoDict>("INFO memory")
            .get::<u64>("used_memory")
            .unwrap()
    };
    let settings =
        "--run run --set self_play.games=12000 --set self_play.rounds=1 --set training.reuse=0.1";
    let _worker = site.worker("");
    let trainer = site.sandbox.start(&site.train(settings));
    wait_until("games come in", || {
        site.query::<u64>("XLEN nutcracker:run:games") > 0
    });
    let empty = used();
    wait_until("games are pending", || {
        site.query::<u64>("XLEN nutcracker:run:games") > 200
    });
    drop(trainer);
    site.query::<()>(&format!("CONFIG SET maxmemory {}", empty + 500_000));
    assert!(
        redis::cmd("SET")
            .arg("any")
            .arg(1)
            .exec(&mut site.connect())
            .is_err(),
        "the server is full"
    );
    let notes = site
        .sandbox
        .ends(0, &site.train(&format!("{settings} --iterations 1")), "")
        .1;
    assert!(
        notes.contains("maxmemory") && notes.contains(" MB "),
        "{notes}"
    );
    assert_eq!(site.metrics("run")[0]["games"], 12000);
}

#[test]
fn the_lease_is_renewed_during_a_long_round() {
    let site = Site::new();
    let long = "--set self_play.trainer_plays=true --set self_play.rounds=1 \
        --set self_play.games=200000 --set search.simulations=1e5 --set self_play.ramp_games=0";
    let _trainer = site
        .sandbox
        .start(&site.train(&format!("--run run {long}")));
    wait_until("the round has begun", || {
        site.query("SISMEMBER nutcracker:runs run")
    });
    // As if the round had taken ten seconds.
    site.query::<()>("DEL nutcracker:run:trainer");
    wait_until("the lease is renewed", || {
        site.query("EXISTS nutcracker:run:trainer")
    });
}

#[test]
fn a_new_run_with_workers_rates_less_unless_its_share_is_set() {
    let site = Site::new();
    let notes = |arguments: &str| {
        site.sandbox
            .ends(0, &format!("{arguments} --minutes 0.001"), "")
            .1
    };
    let picked = notes(&format!(
        "train --threads 1 --broker {} --run picked",
        site.url()
    ));
    assert!(picked.contains("evaluation.share is 0.03125"), "{picked}");
    assert!(
        site.sandbox
            .text("picked/config.toml")
            .contains("share = 0.03125")
    );
    assert!(!notes(&site.train("--run set")).contains("evaluation.share"));
}

#[test]
fn a_server_that_refuses_a_command_is_quoted() {
    let mut site = Site::new();
    for (rights, cause) in [
        ("-eval", "eval"),
        ("-set", "refuses"),
        ("-xreadgroup", "xreadgroup"),
        ("-hset", "hset"),
    ] {
        site.start_server("");
        site.query::<()>(&format!("ACL SETUSER default {rights}"));
        let notes = site.sandbox.ends(2, &site.train("--run run"), "").1;
        assert!(
            notes.contains("refuses") && notes.contains(cause) && !notes.contains("cannot reach"),
            "{notes}"
        );
    }
    site.start_server("");
    site.publish("", "run");
    site.query::<()>("ACL SETUSER default -eval");
    let notes = site
        .sandbox
        .ends(
            2,
            &format!("worker --threads 1 --broker {}", site.url()),
            "",
        )
        .1;
    assert!(
        notes.contains("refuses") && notes.contains("eval"),
        "{notes}"
    );
}

#[test]
fn a_game_of_ones_own_has_workers_and_its_bot_is_one() {
    let mut site = Site {
        sandbox: crate::own_commands::with_run(),
        port: free_port(),
        server: None,
    };
    site.start_server("");
    site.sandbox.ok("export runs/hex5 --format bot --out bot");
    let arguments = format!("worker --threads 1 --label bot --broker {}", site.url());
    let _workers = [
        site.worker("--label kit"),
        Running::start(
            site.sandbox
                .command_of(site.sandbox.path("bot/bot"), &arguments),
        ),
    ];
    let _trainer = site.sandbox.start(&format!(
        "train --threads 1 --set self_play.trainer_plays=false --broker {}",
        site.url()
    ));
    let has_sent = |label: &str| site.total("runs/hex5", &format!("/workers/{label}/games")) > 0;
    wait_until("the games of both count", || {
        has_sent("kit") && has_sent("bot")
    });
}
