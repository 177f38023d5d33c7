#!/usr/bin/env python3
"""Measures, in turns, native self-play's simulations and a UGI engine's nodes a second, each on one thread.

The engine searches positions from all stages of `base` games. It must report its nodes in one `info` line a search.
"""

import argparse
import random
import statistics
import subprocess
import time
from pathlib import Path

from engine import PROGRAM, conversation
from records import builtin_games

SEARCHES_A_ROUND = 20
MOVETIME = 50


def positions(program: Path) -> list[str]:
    games = [game["turns"].split() for game in builtin_games(program, "base", games=100, simulations=200)]
    return [" ".join(turns[:played]) for turns in games for played in range(1, len(turns))]


def engine_rate(command: list[str], lines: list[str]) -> float:
    nodes, seconds = 0, 0.0
    with conversation(command) as ask:
        for line in lines:
            ask(f"position startpos moves {line}\nisready", "readyok")
            started = time.perf_counter()
            words = ask(f"go movetime {MOVETIME}", "info")
            seconds += time.perf_counter() - started
            nodes += int(words[words.index("nodes") + 1])
    return nodes / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", nargs="+", help="its command")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--program", type=Path, default=PROGRAM)
    arguments = parser.parse_args()
    lines, chance = positions(arguments.program), random.Random(0)
    ours, theirs = [], []
    for _ in range(arguments.rounds):
        ours.append(float(subprocess.check_output([arguments.program, "bench", "--one-process", "--seconds=1"])))
        theirs.append(engine_rate(arguments.engine, chance.sample(lines, SEARCHES_A_ROUND)))
    simulations, nodes = statistics.mean(ours), statistics.mean(theirs)
    ratios = [their / our for our, their in zip(ours, theirs, strict=True)]
    print(f"{simulations:,.0f} simulations and {nodes:,.0f} nodes a second: 1 to {nodes / simulations:.1f}")
    print(f"single rounds: 1 to {min(ratios):.1f} at best, 1 to {max(ratios):.1f} at worst")


if __name__ == "__main__":
    main()
