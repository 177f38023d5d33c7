#!/usr/bin/env python3
"""Runs the examples of README.md and docs/*.md, from their own text, with small budgets.

Each page gets a temporary folder that looks like a built checkout, and its examples run there in order. A command must
succeed; what it prints is not compared. The tables below say all that is skipped or changed.
"""

import argparse
import contextlib
import functools
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SHELLS = {"sh", "shell", "bash", "console"}
# The blocks of Rust are doctests.
NOT_RUN = {"", "text", "mermaid", "rust"}

# A command that matches is not run. The flags that it gives to `nutcracker` are still checked.
SKIPPED = {
    r"\b(cargo|pip|cbindgen|cc|mcs) |scripts/(build_\w+|with_torch_2\.11)\.sh": "builds or installs",
    r"--format (python|c) ": "is compiled, which scripts/check_install.sh tests",
    r"^nutcracker new |^cd my-game": "needs a checkout beside it",
    r"^LD_LIBRARY_PATH=": "needs the C library, which scripts/test_bindings.sh tests",
    r"scripts/(test|test_bindings|check_\w+|fuzz)\.sh|tests/manual/|benches/": "is a test or a benchmark itself",
    r"redis://HOST|NUTCRACKER_BROKER_PASSWORD": "needs other hosts",
    r"configs/gpu\.toml|compare_devices\.sh": "needs a GPU",
}
# The most that a flag or a setting may be.
CAPS = {
    "--minutes": 0.001,
    "--iterations": 2,
    "--games": 8,
    "--sims": 50,
    "@sims": 50,
    "--movetime": 2,
    "@movetime": 2,
    "--rounds": 2,
    "self_play.games": 32,
}
# What is added to a command that has none of these flags, as its default would be a large budget.
SMALL_GAMES = ("self_play.games", "--set self_play.games=32")
DEFAULTS = {
    "nutcracker train": [("--minutes|--iterations", "--minutes 0.001"), SMALL_GAMES],
    "nutcracker compare": [
        ("--games", "--games 8"),
        ("--sims|--movetime", "--sims 50"),
        SMALL_GAMES,
    ],
    "nutcracker arena": [("--games", "--games 8"), ("sims|movetime|clock", "--sims 50")],
    "nutcracker ladder": [("--games", "--games 8"), ("sims|movetime|clock", "--sims 50")],
    # Without a player, it would train one for a minute.
    "nutcracker balance": [("--games", "--games 8"), ("--player", "--player builtin")],
    "nutcracker serve": [("--port", "--port 0")],
    "scripts/tune.py": [("--games", "--games 8")],
}
# A page that trains nothing itself finds these runs.
RUNS = ["base", "a", "b"]
# JavaScript runs in the site that its page has exported.
SITE = "my-site"
PATIENCE_SECONDS = 300


class Failure(Exception):
    pass


@dataclass(frozen=True)
class Example:
    line: int
    language: str
    text: str
    # A block of TOML is the last such file that the page has named.
    file: str = "example.toml"


def commands(block: Example) -> Iterator[Example]:
    """Those of a shell's block, without comments, and without the output that a console shows."""
    prompt = r"\$ " if block.language == "console" else r"(?=[^#\s])"
    for found in re.finditer(rf"^[ \t]*{prompt}((?:.*\\\n)*.*)", block.text, re.MULTILINE):
        text = re.sub(r"\s+# .*", "", re.sub(r"\s*\\\n\s*", " ", found[1]))
        yield Example(block.line + block.text.count("\n", 0, found.start()), "sh", text)


def examples(page: str) -> Iterator[Example]:
    """The page's fenced blocks, a shell's command by command, and the commands within its sentences."""
    fenced = r"^(?P<indent> *)```(?P<language>\w*)[^\n]*\n(?P<block>.*?)^ *```"
    for found in re.finditer(
        rf"{fenced}|`(?P<inline>nutcracker [^`]+)`", page, re.MULTILINE | re.DOTALL
    ):
        line = page.count("\n", 0, found.start()) + 1
        if found["inline"]:
            yield Example(line, "inline", found["inline"])
            continue
        block = Example(
            line + 1, found["language"], re.sub(rf"(?m)^{found['indent']}", "", found["block"])
        )
        if block.language in SHELLS:
            yield from commands(block)
        elif block.language not in NOT_RUN:
            named = re.findall(r"`([\w-]+\.toml)`", page[: found.start()])
            yield replace(block, file=named[-1]) if named else block


def scaled(command: str) -> str:
    command = command.replace("scripts/run.sh", "nutcracker")
    for name, cap in CAPS.items():
        for found in reversed(list(re.finditer(rf"{re.escape(name)}[ =]([\d.]+)", command))):
            if float(found[1]) > cap:
                command = f"{command[: found.start(1)]}{cap}{command[found.end(1) :]}"
    for start, defaults in DEFAULTS.items():
        added = "".join(f" {flags}" for given, flags in defaults if not re.search(given, command))
        command = re.sub(rf"({re.escape(start)}\b.*?)(?= [|>&]|$)", rf"\1{added}", command)
    return command


@functools.cache
def known_flags(program: Path, subcommand: str) -> set[str]:
    answer = subprocess.run(
        [program, subcommand, "--help"], capture_output=True, text=True, check=False
    )
    if answer.returncode != 0:
        raise Failure(f"nutcracker has no command {subcommand}")
    return set(re.findall(r"^ +(?:-\w, )?(--[\w-]+)", answer.stdout, re.MULTILINE))


def check_flags(program: Path, command: str) -> None:
    for subcommand, rest in re.findall(r"(?:^|[|&] )nutcracker ([a-z]+)([^|&]*)", command):
        known = known_flags(program, subcommand)
        if unknown := [flag for flag in re.findall(r"(?<= )--[\w-]+", rest) if flag not in known]:
            raise Failure(f"nutcracker {subcommand} has no flag {unknown[0]}")


class Checkout:
    """A folder with the files that the manual refers to, and the program where a build would put it."""

    def __init__(self, folder: Path, program: Path, python: Path | None) -> None:
        self.folder = folder
        self.program = program
        self.python = python
        release = folder / "target/release"
        release.mkdir(parents=True)
        (release / "nutcracker").symlink_to(program)
        (release / "examples").symlink_to(program.with_name("examples"))
        for name in ["configs", "examples", "models", "scripts"]:
            shutil.copytree(ROOT / name, folder / name)
        self.environment = os.environ | {
            "PATH": f"{release}{os.pathsep}{os.environ['PATH']}",
            "NUTCRACKER_CACHE": str(folder / "cache"),
            "EXAMPLE_PYTHON": str(python),
        }

    @contextlib.contextmanager
    def started(self, command: str) -> Iterator[subprocess.Popen[bytes]]:
        """The command in a process group of its own, which is ended afterwards."""
        with (self.folder / "output").open("w") as output:
            process = subprocess.Popen(
                [
                    "bash",
                    "-euo",
                    "pipefail",
                    "-c",
                    re.sub(r"^python3? ", '"$EXAMPLE_PYTHON" ', command),
                ],
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()

    def output(self) -> str:
        return (self.folder / "output").read_text(errors="replace")

    def run(self, command: str) -> None:
        with self.started(command) as process:
            try:
                ending = f"exited with {process.wait(PATIENCE_SECONDS)}"
            except subprocess.TimeoutExpired:
                ending = f"did not end in {PATIENCE_SECONDS} s"
            if process.returncode != 0:
                raise Failure(f"`{command}` {ending}:\n{self.output()[-2000:]}")

    def serve(self, command: str) -> None:
        """A server does not end by itself, so it passes once it has given its page."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        with self.started(command) as server:
            while not (
                address := re.search(r"(http://(?:127\.0\.0\.1|localhost):\d+)\D", self.output())
            ):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise Failure(
                        f"`{command}` gave no address on loopback:\n{self.output()[-2000:]}"
                    )
                time.sleep(0.05)
            without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            without_proxy.open(address[1], timeout=PATIENCE_SECONDS).close()

    def why_skipped(self, example: Example) -> str | None:
        if not self.python and (
            example.language == "python" or re.match(r"python3? ", example.text)
        ):
            return "needs --python"
        if example.language == "toml" and re.search(
            r"^\[(package|dependencies)", example.text, re.MULTILINE
        ):
            return "is for cargo"
        if example.language == "js" and 'from "./' not in example.text:
            return "needs the npm package, which tests/browser/package.test.js installs"
        rules = SKIPPED if example.language == "sh" else {}
        return next(
            (reason for pattern, reason in rules.items() if re.search(pattern, example.text)), None
        )

    def command_for(self, example: Example) -> str:
        """Writes the example's file, if it is one."""
        if example.language == "sh":
            return scaled(example.text)
        files = {
            "python": ("python", "example.py"),
            "js": ("node", f"{SITE}/example.mjs"),
            "toml": ("nutcracker config --config", example.file),
        }
        if example.language not in files:
            raise Failure(f"there is no rule for a block of {example.language}")
        command, file = files[example.language]
        (self.folder / file).write_text(example.text, encoding="utf-8")
        return f"{command} {file}"

    def try_example(self, example: Example) -> str | None:
        """Gives what was done, for the log."""
        if example.language in ("sh", "inline"):
            check_flags(self.program, example.text)
        if example.language == "inline":
            return None
        if reason := self.why_skipped(example):
            return f"skipped, as it {reason}: {example.text.splitlines()[0]}"
        command = self.command_for(example)
        started = time.monotonic()
        if "nutcracker serve" in command:
            self.serve(command)
        else:
            self.run(command)
        return f"ran in {time.monotonic() - started:.1f} s: {command}"


def try_page(page: Path, checkout: Checkout, runs: Path) -> bool:
    """Stops at the first failure, since later examples build on earlier ones."""
    found = list(examples(page.read_text(encoding="utf-8")))
    if not any(
        example.language == "sh" and "nutcracker train" in scaled(example.text) for example in found
    ):
        shutil.copytree(runs, checkout.folder / "runs")
    for example in found:
        place = f"{os.path.relpath(page, ROOT)}:{example.line}"
        try:
            if done := checkout.try_example(example):
                print(f"{place}: {done}", flush=True)
        except (Failure, OSError) as failure:
            print(f"{place}: FAILED: {failure}", file=sys.stderr, flush=True)
            return False
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", type=Path, help="all, unless some are named")
    parser.add_argument(
        "--program",
        type=Path,
        required=True,
        help="one that can train, with nutcracker-bot beside it",
    )
    parser.add_argument(
        "--python", type=Path, help="one that has nutcracker-rl[pettingzoo] and onnxruntime"
    )
    arguments = parser.parse_args()
    pages = arguments.pages or [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    # A virtual environment's Python is a link, and must be called by that name.
    python = (
        arguments.python and Path(shutil.which(arguments.python) or arguments.python).absolute()
    )
    program = arguments.program.resolve()
    # So that a signal, too, ends the running example and removes the folder.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as folder:
        first = Checkout(Path(folder, "first"), program, python)
        try:
            for seed, name in enumerate(RUNS):
                first.run(
                    scaled(f"nutcracker train --run runs/{name} --seed {seed} --iterations 2")
                )
        except Failure as failure:
            sys.exit(f"The runs for the examples could not be trained: {failure}")
        failed = [
            page.name
            for number, page in enumerate(pages)
            if not try_page(
                page, Checkout(Path(folder, str(number)), program, python), first.folder / "runs"
            )
        ]
    if failed:
        sys.exit(f"Examples failed in {', '.join(failed)}.")
    print(f"The examples of {len(pages)} pages pass.")


if __name__ == "__main__":
    main()
