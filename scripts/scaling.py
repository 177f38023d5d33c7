#!/usr/bin/env python3
"""Compares the time and the peak memory of training at the defaults with ten times the games, simulations or capacity.

One core makes the large run while another makes ten small ones, so that a machine's changes of speed touch both alike.
"""

import argparse
import os
import subprocess
import tempfile
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean

from engine import PROGRAM
from records import read_lines

Settings = dict[str, float]
UNITS = ["seconds", "MB", "positions played", "positions held"]
TIMES = 10


def train(program: Path, iterations: int, settings: Settings) -> list[float]:
    """The figures of a new run, from its start to its exit, in the order of UNITS."""
    with tempfile.TemporaryDirectory() as folder:
        command = f"train --init builtin --run run --threads 1 --iterations {iterations} --set self_play.ramp_games=0"
        changes = [f"--set={key}={value}" for key, value in settings.items()]
        quiet, started = subprocess.DEVNULL, time.monotonic()
        trainer = subprocess.Popen([program, *command.split(), *changes], cwd=folder, stdout=quiet, stderr=quiet)
        _, status, usage = os.wait4(trainer.pid, 0)
        seconds = time.monotonic() - started
        trainer.returncode = os.waitstatus_to_exitcode(status)
        if trainer.returncode:
            raise subprocess.CalledProcessError(trainer.returncode, trainer.args)
        last = read_lines(Path(folder) / "run/metrics.jsonl")[-1]
    return [seconds, usage.ru_maxrss / 1024, last["positions"], last["replay_positions"]]


def compare(program: Path, settings: Settings, key: str, default: float, large_iterations: int) -> None:
    with ThreadPoolExecutor() as pool:
        large = pool.submit(train, program, large_iterations, {**settings, key: TIMES * default})
        small = [train(program, 1, settings) for _ in range(TIMES)]
    parts = zip(UNITS, map(mean, zip(*small, strict=True)), large.result(), strict=True)
    print(f"{key}:", "; ".join(f"{one:.1f} to {ten:.1f} {unit} ({ten / one:.1f}×)" for unit, one, ten in parts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=PROGRAM)
    program = parser.parse_args().program.resolve()
    defaults = tomllib.loads(subprocess.check_output([program, "config"], text=True))
    for table, key in [("self_play", "games"), ("search", "simulations")]:
        compare(program, {}, f"{table}.{key}", defaults[table][key], 1)

    # Hasty games and little learning fill a window in minutes.
    hasty = {"search.simulations": 1, "training.reuse": 0.1, "replay.window_share": 1, "evaluation.share": 0}
    capacity = defaults["replay"]["capacity"]
    compare(program, {**hasty, "self_play.games": capacity // 32}, "replay.capacity", capacity, TIMES)


if __name__ == "__main__":
    main()
