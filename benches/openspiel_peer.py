"""Trains OpenSpiel's AlphaZero on Connect Four, on all cores, and prints its share of mistakes at 10 ms a move."""

import argparse
import os
import tempfile
from pathlib import Path

import openspiel_alphazero as peer
from connect_four_mistakes import mistake_shares, read_positions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("positions", type=Path, help="solved positions, as connect_four_mistakes.py reads them")
    parser.add_argument("--minutes", type=float, default=10, help="of training")
    arguments = parser.parse_args()
    solved = read_positions(arguments.positions)
    with tempfile.TemporaryDirectory() as folder:
        peer.train(Path(folder), 60 * arguments.minutes, actors=os.cpu_count() or 1)
        player = peer.Player(Path(folder))
        simulations = player.simulations_in(0.01)
        columns = [player.column(position["turns"], simulations) for position in solved]
    print(f"OpenSpiel made {player.updates} updates, and makes {simulations} simulations in 10 ms.")
    for name, share in mistake_shares(solved, columns).items():
        print(f"{name:<16}{share:7.1%}")


if __name__ == "__main__":
    main()
