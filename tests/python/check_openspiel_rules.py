"""Compares every legal move and result of random games of Connect Four with OpenSpiel's. It needs `open_spiel`."""

import argparse
import random
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pyspiel

RESULTS = {1.0: "p1win", 0.0: "draw", -1.0: "p2win"}


def random_game(chance: random.Random) -> Iterator[tuple[str, str]]:
    """UGI queries along one game, each with OpenSpiel's answer."""
    state = pyspiel.load_game("connect_four").new_initial_state()
    while True:
        position = "position startpos moves " + " ".join(
            str(action + 1) for action in state.history()
        )
        yield (
            f"{position}\nquery moves\n",
            " ".join(str(action + 1) for action in state.legal_actions()),
        )
        yield (
            f"{position}\nquery result\n",
            RESULTS[state.returns()[0]] if state.is_terminal() else "none",
        )
        if state.is_terminal():
            return
        state.apply_action(chance.choice(state.legal_actions()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--games", type=int, default=3000)
    arguments = parser.parse_args()
    chance = random.Random(0)
    cases = [case for _ in range(arguments.games) for case in random_game(chance)]
    engine = [arguments.program, "ugi", "random", "--rules", "connect-four"]
    answers = subprocess.check_output(
        engine, input="".join(query for query, _ in cases), text=True
    ).splitlines()
    for (query, expected), answer in zip(cases, answers, strict=True):
        if answer.removeprefix("response").strip() != expected:
            sys.exit(f"{query}gives {answer!r}, and OpenSpiel {expected!r}")
    print(f"Every legal move and result of {arguments.games} random games agrees.")


if __name__ == "__main__":
    main()
