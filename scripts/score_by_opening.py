#!/usr/bin/env python3
"""Splits a match against an outside engine by how `builtin` judges each opening for the side that is not the engine."""

import argparse
import bisect
import json
import subprocess
from collections import Counter
from pathlib import Path

from engine import PROGRAM
from records import WHITE_SCORES, read_lines

GROUPS = ["behind", "level", "ahead"]
# The expected scores between the groups.
BOUNDS = [1 / 3, 2 / 3]
OPENING_TURNS = 4


def white_scores(program: Path, openings: list[str], simulations: int) -> dict[str, float]:
    command = f"analyze builtin --positions /dev/stdin --sims {simulations} --threads 1 --json"
    output = subprocess.check_output([program, *command.split()], input="\n".join(openings), text=True)
    analyses = map(json.loads, output.splitlines())
    return {opening: each["win"] + each["draw"] / 2 for opening, each in zip(openings, analyses, strict=True)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", type=Path, nargs="+", help="from `arena --records`, for `base`")
    parser.add_argument("--sims", type=int, default=100_000, help="for each opening")
    parser.add_argument("--program", type=Path, default=PROGRAM)
    arguments = parser.parse_args()
    matches = {path: read_lines(path) for path in arguments.records}

    def opening(turns: str) -> str:
        return " ".join(turns.split()[:OPENING_TURNS])

    openings = sorted({opening(game["turns"]) for games in matches.values() for game in games})
    expected = white_scores(arguments.program, openings, arguments.sims)
    for path, games in matches.items():
        results: list[Counter[float]] = [Counter() for _ in GROUPS]
        for game in games:
            outlook, score = expected[opening(game["turns"])], WHITE_SCORES[game["result"]]
            if game["white"].startswith("ugi:"):
                outlook, score = 1 - outlook, 1 - score
            results[bisect.bisect(BOUNDS, outlook)][score] += 1
        for group, scores in zip(GROUPS, results, strict=True):
            print(f"{path}, {group}: {scores[1]} won, {scores[0.5]} drawn, {scores[0]} lost")


if __name__ == "__main__":
    main()
