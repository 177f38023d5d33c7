//! Runs the program in a folder of its own, for all tests of the suite.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::LazyLock;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use nutcracker_store::files;
use serde_json::Value;

#[allow(dead_code)]
#[path = "../../src/export/executable.rs"]
mod executable;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_nutcracker");
pub const BOT: &str = env!("CARGO_BIN_EXE_nutcracker-bot");
/// Far longer than anything should take; it only keeps a fault from hanging the tests.
pub const PATIENCE: Duration = Duration::from_secs(120);
/// A run whose iterations take some hundredths of a second.
pub const TINY: &str = "\
    [rules]\ncolumns = 4\nrows = 3\npieces = 4\ncaptures_to_win = 2\nquiet_limit = 20\n\
    [network]\nwidth = 16\nhead_width = 16\nfeatures_off = ['ring', 'cross']\n\
    [search]\nsimulations = 12\n\
    [self_play]\ngames = 48\nrounds = 3\n[replay]\ncapacity = 1500\n[training]\nbatch_size = 64\n\
    [evaluation]\nshare = 0.5\nsimulations = 4\nbaseline_nodes = 30\n";

const LIBTORCH_COMMANDS: [&str; 6] = ["train", "compare", "balance", "bench", "selfplay", "worker"];

/// The same executable without its tie to LibTorch, whose start takes half a second in each of some
/// thousand calls.
static QUICK_PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("quick");
    let mut bytes = std::fs::read(PROGRAM).unwrap();
    executable::make_portable(&mut bytes).unwrap();
    files::write(&folder.join("bytes"), &bytes).unwrap();
    // A file that this process has had open for writing may be busy, for as long as a child that
    // was just forked holds it.
    for (source, name) in [
        (&*folder.join("bytes"), "nutcracker"),
        (Path::new(BOT), "nutcracker-bot"),
    ] {
        assert!(
            Command::new("install")
                .arg(source)
                .arg(folder.join(name))
                .status()
                .unwrap()
                .success()
        );
    }
    folder.join("nutcracker")
});

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn example(name: &str) -> PathBuf {
    let path = Path::new(PROGRAM).with_file_name("examples").join(name);
    assert!(
        path.exists(),
        "a call that picks one test target builds no examples; run `cargo build --examples` first"
    );
    path
}

pub fn quoted(path: impl AsRef<Path>) -> String {
    shell_words::quote(path.as_ref().to_str().unwrap()).into_owned()
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn is_alive(id: &str) -> bool {
    let status = Command::new("ps")
        .args(["-o", "stat=", "-p", id])
        .output()
        .unwrap()
        .stdout;
    !status.is_empty() && !status.trim_ascii().starts_with(b"Z")
}

/// An empty folder to work in, with `tiny.toml`. Its name has a space and Cyrillic letters.
pub struct Sandbox(tempfile::TempDir, PathBuf);

impl Sandbox {
    pub fn new() -> Sandbox {
        Sandbox::of(PROGRAM.into())
    }

    /// One whose commands are those of another program.
    pub fn of(program: PathBuf) -> Sandbox {
        let sandbox = Sandbox(
            tempfile::Builder::new().prefix("стіл ").tempdir().unwrap(),
            program,
        );
        sandbox.write("tiny.toml", TINY);
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn copy(&self, from: impl AsRef<Path>, to: &str) {
        assert!(
            Command::new("cp")
                .arg("-R")
                .arg(self.0.path().join(from))
                .arg(self.path(to))
                .status()
                .unwrap()
                .success()
        );
    }

    pub fn command_of(&self, program: impl AsRef<Path>, arguments: &str) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .args(shell_words::split(arguments).unwrap())
            .current_dir(self.0.path())
            .env("NUTCRACKER_CACHE", self.path("cache"));
        let heed_signals = || {
            for signal in [libc::SIGINT, libc::SIGHUP] {
                // SAFETY: setting a signal's default action touches no memory of the program.
                unsafe { libc::signal(signal, libc::SIG_DFL) };
            }
            Ok(())
        };
        // The tests may have been started with signals ignored, which the program would honour.
        // SAFETY: between fork and exec the closure only calls `signal`, which is
        // async-signal-safe.
        unsafe { command.pre_exec(heed_signals) };
        command
    }

    pub fn command(&self, arguments: &str) -> Command {
        let may_need_libtorch = LIBTORCH_COMMANDS
            .iter()
            .any(|command| arguments.starts_with(command));
        self.command_of(
            if self.1 == Path::new(PROGRAM) && !may_need_libtorch {
                &QUICK_PROGRAM
            } else {
                &self.1
            },
            arguments,
        )
    }

    pub fn run(&self, arguments: &str, input: &str) -> Output {
        assert_cmd::Command::from_std(self.command(arguments))
            .write_stdin(input)
            .timeout(PATIENCE)
            .output()
            .unwrap()
    }

    /// The standard output and the standard error of a call that must end with `code`.
    pub fn ends(&self, code: i32, arguments: &str, input: &str) -> (String, String) {
        let output = self.run(arguments, input);
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(code), "{arguments}\n{out}{err}");
        (out, err)
    }

    pub fn ok(&self, arguments: &str) -> String {
        self.ends(0, arguments, "").0
    }

    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{arguments} --json"))).unwrap()
    }

    /// The call must be refused as bad input, in words that include each of `causes`.
    pub fn refuses(&self, arguments: &str, causes: &[&str]) {
        let (out, err) = self.ends(2, arguments, "");
        assert!(
            out.is_empty() && causes.iter().all(|cause| err.contains(cause)),
            "{arguments}\n{out}{err}"
        );
    }

    pub fn start(&self, arguments: &str) -> Running {
        Running::start(self.command(arguments))
    }
}

/// A process that is killed when the test is done with it.
pub struct Running {
    child: Child,
    lines: Receiver<String>,
    errors: tempfile::NamedTempFile,
}

impl Running {
    pub fn start(mut command: Command) -> Running {
        let errors = tempfile::NamedTempFile::new().unwrap();
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(errors.reopen().unwrap())
            .spawn()
            .unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            output
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });
        Running {
            child,
            lines,
            errors,
        }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn send(&mut self, lines: &str) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{lines}").unwrap();
    }

    /// The lines up to and including the first that begins with `start`.
    pub fn read_through(&self, start: &str) -> Vec<String> {
        let mut lines: Vec<String> = Vec::new();
        while lines.last().is_none_or(|line| !line.starts_with(start)) {
            lines.push(
                self.lines
                    .recv_timeout(PATIENCE)
                    .unwrap_or_else(|_| panic!("no `{start}` after {lines:?}: {}", self.errors())),
            );
        }
        lines
    }

    pub fn errors(&self) -> String {
        std::fs::read_to_string(self.errors.path()).unwrap()
    }

    pub fn signal(&self, name: &str) {
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill -{name} {}", self.id())])
                .status()
                .unwrap()
                .success()
        );
    }

    pub fn exit_code(&mut self) -> Option<i32> {
        wait_until("the process ends", || {
            self.child.try_wait().unwrap().is_some()
        });
        self.child.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
