#!/usr/bin/env python3
"""Times a UGI engine's answers to `go movetime`, from outside, in games against itself."""

import argparse
import random
import time
from pathlib import Path

from engine import PROGRAM, conversation


def answer_times(command: list[str], movetime: int, count: int) -> list[float]:
    with conversation(command) as ask:
        times: list[float] = []
        turns: list[str] = []
        chance = random.Random(0)
        while len(times) < count:
            legal = ask(f"position startpos moves {' '.join(turns)}\nquery moves", "response")
            if not legal:
                turns = []
            elif len(turns) < 4:
                turns.append(chance.choice(legal))
            else:
                started = time.perf_counter()
                turns += ask(f"go movetime {movetime}", "bestmove")
                times.append(1000 * (time.perf_counter() - started))
    return sorted(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("player", nargs="?", default="builtin")
    parser.add_argument("--movetime", type=int, default=10)
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--program", type=Path, default=PROGRAM)
    arguments = parser.parse_args()
    times = answer_times([str(arguments.program), "ugi", arguments.player], arguments.movetime, arguments.count)
    median, nearly_all = times[len(times) // 2], times[len(times) * 99 // 100]
    print(f"{len(times)} answers, in ms: median {median:.2f}, 99% within {nearly_all:.2f}, slowest {times[-1]:.2f}")


if __name__ == "__main__":
    main()
