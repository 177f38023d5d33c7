#!/usr/bin/env python3
"""Measures, in turns, the search's simulations and another UGI engine's nodes a second, each on one thread.

Both search the same positions of `base` games, from placement and from movement apart. The other engine must report
its nodes in one `info` line a search.
"""

import argparse
import random
import time
from collections.abc import Callable
from pathlib import Path

from engine import PROGRAM, conversation
from records import builtin_games

PLACEMENTS = 24


def positions(program: Path) -> dict[str, list[str]]:
    games = [game["turns"].split() for game in builtin_games(program, "base", games=100, simulations=200)]
    return {
        "placement": [" ".join(turns[:played]) for turns in games for played in range(4, min(PLACEMENTS, len(turns)))],
        "movement": [" ".join(turns[:played]) for turns in games for played in range(PLACEMENTS, len(turns))],
    }


def search(ask: Callable[[str, str], list[str]], turns: str, movetime: int) -> tuple[int, float]:
    """The nodes and the seconds."""
    ask(f"uginewgame\nposition startpos moves {turns}\nisready", "readyok")
    started = time.perf_counter()
    words = ask(f"go movetime {movetime}", "info")
    seconds = time.perf_counter() - started
    ask("", "bestmove")
    return int(words[words.index("nodes") + 1]), seconds


def rate(searches: list[tuple[int, float]]) -> float:
    return sum(nodes for nodes, _ in searches) / sum(seconds for _, seconds in searches)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", nargs="+", help="its command")
    parser.add_argument("--model", default="builtin")
    parser.add_argument("--searches", type=int, default=300, help="in each phase")
    parser.add_argument("--movetime", type=int, default=10)
    parser.add_argument("--program", type=Path, default=PROGRAM)
    arguments = parser.parse_args()
    chance = random.Random(0)
    with conversation([arguments.program, "ugi", arguments.model]) as us, conversation(arguments.engine) as them:
        for phase, lines in positions(arguments.program).items():
            ours, theirs = [], []
            for turns in chance.choices(lines, k=arguments.searches):
                ours.append(search(us, turns, arguments.movetime))
                theirs.append(search(them, turns, arguments.movetime))
            rates = f"{rate(ours):,.0f} simulations and {rate(theirs):,.0f} nodes a second"
            print(f"{phase}: {rates}, a ratio of {rate(ours) / rate(theirs):.2f}")


if __name__ == "__main__":
    main()
