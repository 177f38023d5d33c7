#!/usr/bin/env python3
"""Rates a run's checkpoints, one for each doubling of its iterations, and plots them against training time.

It needs matplotlib.
"""

import argparse
import json
import subprocess
from pathlib import Path

from matplotlib import pyplot

from engine import PROGRAM
from records import read_lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--games", type=int, default=200, help="between every two checkpoints")
    parser.add_argument("--sims", type=int, default=400)
    parser.add_argument("--after", type=float, default=0, help="for a run by --init: its parent's minutes of training")
    parser.add_argument("--program", type=Path, default=PROGRAM)
    arguments = parser.parse_args()
    lines = read_lines(arguments.run / "metrics.jsonl")
    minutes = {line["iteration"]: arguments.after + line["seconds"] / 60 for line in lines}
    if arguments.after:
        # The first checkpoints would all fall on the parent's point.
        minutes = {0: arguments.after} | {at: time for at, time in minutes.items() if time > 1.05 * arguments.after}
    files = {
        str(arguments.run / f"checkpoints/{iteration:06}.safetensors"): time
        for iteration, time in minutes.items()
        if iteration.bit_count() <= 1 or iteration == max(minutes)
    }
    kept = [file for file in files if Path(file).exists()]
    flags = f"--games={arguments.games} --sims={arguments.sims} --json"
    ladder = ["ladder", *kept, "--anchor", kept[-1], *flags.split()]
    players = json.loads(subprocess.check_output([arguments.program, *ladder]))["players"]
    points = sorted((files[each["name"]], each["elo"], each["elo_low"], each["elo_high"]) for each in players)
    for point in points:
        print("{:6.1f} minutes: {:+4.0f} [{:+.0f}, {:+.0f}]".format(*point))

    times, elos, lows, highs = zip(*points, strict=True)
    figure, axes = pyplot.subplots(figsize=(7, 3.5), layout="constrained")
    axes.fill_between(times, lows, highs, alpha=0.2, label="95% interval")
    axes.plot(times, elos, marker="o", label=f"{arguments.sims} simulations a turn")
    axes.set(xscale="linear" if arguments.after else "log")
    axes.set(xlabel="minutes of training", ylabel="Elo against the last checkpoint")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(arguments.picture)


if __name__ == "__main__":
    main()
