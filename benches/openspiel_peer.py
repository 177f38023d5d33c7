"""Trains OpenSpiel's AlphaZero on Connect Four, on all cores, and prints its share of mistakes at 10 ms a move."""

import argparse
import json
import os
import tempfile
from collections import defaultdict
from pathlib import Path

import openspiel_alphazero as peer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "positions", type=Path, help="solved positions, each with set, turns and a list of outcomes"
    )
    parser.add_argument("--minutes", type=float, default=10, help="of training")
    arguments = parser.parse_args()
    solved = [
        json.loads(line)
        for line in arguments.positions.read_text(encoding="utf-8-sig").splitlines()
        if line
    ]
    with tempfile.TemporaryDirectory() as folder:
        peer.train(Path(folder), 60 * arguments.minutes, actors=os.cpu_count() or 1)
        player = peer.Player(Path(folder))
        simulations = player.simulations_in(0.01)
        columns = [player.column(position["turns"], simulations) for position in solved]
    print(f"OpenSpiel made {player.updates} updates, and makes {simulations} simulations in 10 ms.")
    mistakes: defaultdict[str, list[bool]] = defaultdict(list)
    for position, column in zip(solved, columns, strict=True):
        best = max(outcome for outcome in position["outcomes"] if outcome is not None)
        mistakes[position["set"]].append(position["outcomes"][column] != best)
    for name, verdicts in mistakes.items():
        print(f"{name:<16}{sum(verdicts) / len(verdicts):7.1%}")


if __name__ == "__main__":
    main()
