#!/usr/bin/env python3
"""Prints a Connect Four player's share of mistakes in each set of solved positions.

Each line of the file has `set`, `turns`, and `outcomes`: the exact result of each column for the
player to move, or null where it is full. A mistake is a move with a worse outcome than the best.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import TypedDict

PROGRAM = Path(__file__).resolve().parents[1] / "target/release/nutcracker"


class Solved(TypedDict):
    set: str
    turns: str
    outcomes: list[int | None]


def read_positions(path: Path) -> list[Solved]:
    positions: list[Solved] = []
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1):
        if not line.strip():
            continue
        try:
            fields = json.loads(line)
            positions.append(Solved(set=fields["set"], turns=fields["turns"], outcomes=fields["outcomes"]))
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{path}:{number}: a line needs set, turns and outcomes ({error})") from error
    return positions


def choose_columns(program: Path, player: str, limit: list[str], positions: list[Solved]) -> list[int]:
    """The player's column in each position, counted from 0."""
    with tempfile.NamedTemporaryFile("w") as lines:
        lines.writelines(f"{position['turns'] or '7/7/7/7/7/7 w'}\n" for position in positions)
        lines.flush()
        command = [str(program), "analyze", player, "--rules", "connect-four", "--positions", lines.name]
        answers = subprocess.check_output([*command, "--json", "--threads", "1", *limit], text=True)
    return [int(json.loads(answer)["best"]) - 1 for answer in answers.splitlines()]


def mistake_shares(positions: list[Solved], columns: list[int]) -> dict[str, float]:
    totals = Counter(position["set"] for position in positions)
    mistakes = Counter(
        position["set"]
        for position, column in zip(positions, columns, strict=True)
        if position["outcomes"][column] != max(outcome for outcome in position["outcomes"] if outcome is not None)
    )
    return {name: mistakes[name] / total for name, total in totals.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("player", help="a model, a run folder, builtin, or any other player")
    parser.add_argument("positions", type=Path)
    limits = parser.add_mutually_exclusive_group()
    limits.add_argument("--movetime", default="10", help="milliseconds for each move (default 10)")
    limits.add_argument("--sims", help="simulations for each move")
    parser.add_argument("--program", type=Path, default=PROGRAM)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    limit = ["--sims", arguments.sims] if arguments.sims else ["--movetime", arguments.movetime]
    try:
        positions = read_positions(arguments.positions)
        shares = mistake_shares(positions, choose_columns(arguments.program, arguments.player, limit, positions))
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    table = "\n".join(f"{name:<16}{share:7.1%}" for name, share in shares.items())
    print(json.dumps(shares) if arguments.json else table)


if __name__ == "__main__":
    main()
