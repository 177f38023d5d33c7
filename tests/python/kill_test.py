#!/usr/bin/env python3
"""Stops a run at random moments, and checks that it ends bit for bit like one that never stopped.

The signals are SIGKILL, SIGINT and SIGTERM in turn. Other arguments go to `train`.
"""

import argparse
import json
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PROGRAM = Path(__file__).resolve().parents[2] / "target/release/nutcracker"
SIGNALS = [signal.SIGKILL, signal.SIGINT, signal.SIGKILL, signal.SIGTERM]
# The fields of the metrics that do not depend on the clock.
COURSE = [
    "iteration",
    "games",
    "positions",
    "steps",
    "replay_positions",
    "policy_loss",
    "value_loss",
    "elo",
]


def finish(train: list[str], run: Path, iterations: int) -> None:
    subprocess.run(
        [*train, "--run", str(run), "--iterations", str(iterations)],
        check=True,
        capture_output=True,
    )


def committed(run: Path) -> int:
    return max((int(state.stem) for state in run.glob("state/[0-9]*.state")), default=0)


def interrupt(train: list[str], run: Path, delay: float, how: signal.Signals) -> float:
    """Starts the run, stops it after the delay, and gives the seconds that it took to end."""
    with subprocess.Popen(
        [*train, "--run", str(run)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:
        time.sleep(delay)
        process.send_signal(how)
        signalled = time.monotonic()
        try:
            notes = process.communicate(timeout=60)[1].decode()
        finally:
            process.kill()
    if process.returncode not in (0, -how) or "damaged" in notes or "missing" in notes:
        sys.exit(f"the run ended with {process.returncode} after {how.name}:\n{notes}")
    return time.monotonic() - signalled


def outcome(run: Path) -> dict[str, object]:
    lines = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
    files = [*run.glob("*.safetensors"), *run.glob("checkpoints/*"), *run.glob("replay/*")]
    contents: dict[str, object] = {str(file.relative_to(run)): file.read_bytes() for file in files}
    return contents | {"metrics.jsonl": [[line[key] for key in COURSE] for line in lines]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--program", type=Path, default=PROGRAM)
    arguments, rest = parser.parse_known_args()
    train = [str(arguments.program), "train", *rest]
    # A shell's background job ignores SIGINT. The runs would inherit that, and miss one that comes
    # as they load.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as folder:
        whole, stopped = Path(folder, "whole"), Path(folder, "stopped")
        started = time.monotonic()
        finish(train, whole, 2)
        span = time.monotonic() - started
        moments = random.Random(0)
        waits = [
            interrupt(train, stopped, moments.uniform(0, span), SIGNALS[kill % len(SIGNALS)])
            for kill in range(arguments.kills)
        ]
        iterations = committed(stopped) + 2
        finish(train, stopped, iterations)
        finish(train, Path(folder, "unbroken"), iterations)
        expected, found = outcome(Path(folder, "unbroken")), outcome(stopped)
    if differing := sorted(
        name for name in expected | found if expected.get(name) != found.get(name)
    ):
        sys.exit(f"these differ: {', '.join(differing)}")
    print(
        f"{arguments.kills} stops in {iterations} iterations: all {len(found)} files are the same."
    )
    print(f"The slowest stop took {max(waits, default=0):.2f} s.")


if __name__ == "__main__":
    main()
