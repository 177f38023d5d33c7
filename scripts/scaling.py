#!/usr/bin/env python3
"""Compares the time and the peak memory of training at the defaults with ten times the games, simulations or capacity."""

import argparse
import os
import subprocess
import tempfile
import tomllib
from pathlib import Path

from engine import PROGRAM
from records import read_lines


def train(program: Path, iterations: int, settings: dict[str, float]) -> tuple[float, float, float]:
    """The seconds, the megabytes and the positions in the window of a new run."""
    with tempfile.TemporaryDirectory() as folder:
        command = f"train --init builtin --run run --iterations {iterations} --set self_play.ramp_games=0".split()
        changes = [f"--set={key}={value}" for key, value in settings.items()]
        quiet = subprocess.DEVNULL
        trainer = subprocess.Popen([program, *command, *changes], cwd=folder, stdout=quiet, stderr=quiet)
        _, status, usage = os.wait4(trainer.pid, 0)
        trainer.returncode = os.waitstatus_to_exitcode(status)
        if trainer.returncode:
            raise subprocess.CalledProcessError(trainer.returncode, trainer.args)
        last = read_lines(Path(folder) / "run/metrics.jsonl")[-1]
    return last["seconds"], usage.ru_maxrss / 1024, last["replay_positions"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=PROGRAM)
    program = parser.parse_args().program.resolve()
    defaults = tomllib.loads(subprocess.check_output([program, "config"], text=True))

    def compare(name: str, small: tuple[float, float, float], large: tuple[float, float, float]) -> None:
        parts = zip(["seconds", "MB", "positions"], small, large, strict=True)
        print(f"{name}:", "; ".join(f"{one:.1f} to {ten:.1f} {unit} ({ten / one:.1f}×)" for unit, one, ten in parts))

    usual = train(program, 1, {})
    for table, key in [("self_play", "games"), ("search", "simulations")]:
        compare(key, usual, train(program, 1, {f"{table}.{key}": 10 * defaults[table][key]}))

    # Hasty games and little learning fill a window in minutes.
    hasty = {"search.simulations": 1, "training.reuse": 0.1, "replay.window_share": 1, "evaluation.share": 0}
    capacity = defaults["replay"]["capacity"]
    hasty["self_play.games"] = capacity // 32
    small, large = (train(program, times, {**hasty, "replay.capacity": times * capacity}) for times in (1, 10))
    compare("capacity", small, large)


if __name__ == "__main__":
    main()
