"""Measures this project beside OpenSpiel on Connect Four, one after the other on the same cores."""

import argparse
import os
import random
import subprocess
import sys
import time
from pathlib import Path

import pyspiel

import openspiel_alphazero as peer
from connect_four_mistakes import choose_columns, mistake_shares, read_positions
from engine import PROGRAM, ask_along
from records import read_lines

RESULTS = {1.0: "p1win", 0.0: "draw", -1.0: "p2win"}


def check_rules(program: Path, count: int) -> None:
    chance, games, moves, results = random.Random(0), [], [], []
    for _ in range(count):
        state, legal = peer.GAME.new_initial_state(), []
        while not state.is_terminal():
            legal.append(" ".join(str(action + 1) for action in state.legal_actions()))
            state.apply_action(chance.choice(state.legal_actions()))
        games.append([str(action + 1) for action in state.history()])
        moves.append([*legal, ""])
        results.append(["none"] * len(legal) + [RESULTS[state.returns()[0]]])
    if [ask_along(program, "connect-four", games, question) for question in ("moves", "result")] != [moves, results]:
        sys.exit("the rules differ from OpenSpiel's")
    print(f"Rules: every legal move and result of {count} random games agrees.")


def compare_search(program: Path, simulations: int) -> None:
    """One random playout for each simulation, from the empty board, on one thread; the best of three each."""
    bot = pyspiel.MCTSBot(peer.GAME, pyspiel.RandomRolloutEvaluator(1, 0), 2.0, simulations, 4000, False, 0, False)
    ours, theirs = 0.0, 0.0
    for _ in range(3):
        started = time.monotonic()
        bot.step(peer.GAME.new_initial_state())
        theirs = max(theirs, simulations / (time.monotonic() - started))
        command = [str(program), "ugi", "uct", "--rules", "connect-four"]
        words = subprocess.check_output(command, input=f"go nodes {simulations}\n", text=True).split()
        ours = max(ours, float(words[words.index("nps") + 1]))
    print(f"Plain search, simulations a second: uct {ours:.0f}, MCTSBot {theirs:.0f}, ratio {ours / theirs:.1f}")


def compare_learning(program: Path, positions: Path, folder: Path, minutes: float) -> None:
    solved, cores = read_positions(positions), os.cpu_count() or 1
    (folder / "openspiel").mkdir(parents=True)
    their_rate = peer.train(folder / "openspiel", 60 * minutes, cores)
    run = folder / "nutcracker"
    train = [str(program), "train", "--rules", "connect-four", "--run", str(run), "--minutes", str(minutes)]
    subprocess.run(train, check=True, capture_output=True)
    lines = read_lines(run / "metrics.jsonl")
    games_before = [0] + [line["games"] for line in lines]
    # Both rates are over the whole time: start-up, learning and, for ours, rating and saving included.
    our_rate = sum(
        (line["games"] - before) * line["sims_per_second"] / line["games_per_second"]
        for line, before in zip(lines, games_before, strict=False)
    ) / (60 * minutes)
    print(
        f"Self-play, simulations a second: ours {our_rate:.0f}, OpenSpiel {their_rate:.0f}, ratio {our_rate / their_rate:.0f}"
    )

    player = peer.Player(folder / "openspiel")
    in_time = player.simulations_in(0.01)
    print(
        f"OpenSpiel made {player.updates} updates, and makes {in_time} simulations in 10 ms. Its settings: {peer.SETTINGS}"
    )
    # At 600 simulations the peer is too slow for all the positions.
    for limit, simulations, sample in [(["--movetime", "10"], in_time, solved), (["--sims", "600"], 600, solved[::10])]:
        ours = mistake_shares(sample, choose_columns(program, str(run), limit, sample))
        theirs = mistake_shares(sample, [player.column(position["turns"], simulations) for position in sample])
        print(f"Mistakes at {' '.join(limit)} in {len(sample)} positions: ours, OpenSpiel")
        print("\n".join(f"  {name:<16}{ours[name]:7.1%}{theirs[name]:7.1%}" for name in ours))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("positions", type=Path, nargs="?", help="solved positions; without them, nothing is trained")
    parser.add_argument("--minutes", type=float, default=10, help="of training, for each")
    parser.add_argument("--folder", type=Path, default=Path("runs/peer"), help="a new folder for the two runs")
    parser.add_argument("--program", type=Path, default=PROGRAM)
    arguments = parser.parse_args()
    if arguments.positions and arguments.folder.exists():
        parser.error(f"{arguments.folder} exists; give --folder a new one")
    check_rules(arguments.program, 3000)
    compare_search(arguments.program, 200_000)
    if arguments.positions:
        compare_learning(arguments.program, arguments.positions, arguments.folder.resolve(), arguments.minutes)


if __name__ == "__main__":
    main()
