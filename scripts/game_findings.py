#!/usr/bin/env python3
"""Prints, as a Markdown table, what the shipped models find out about each preset."""

import argparse
import json
import statistics
import subprocess
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from engine import PROGRAM
from records import WHITE_SCORES, builtin_games

PRESETS = ["base", "generals", "fortress", "full", "dara"]
PLACEMENTS = 24
# The others are mirror images of these.
FIRST_CELLS = [column + row for column in "abc" for row in "123"]


@dataclass
class Findings:
    """Each list has one entry for each case: a player's score, or whether something happened."""

    results: Counter[str] = field(default_factory=Counter)
    lengths: list[int] = field(default_factory=list)
    three_down: list[float] = field(default_factory=list)
    by_general: list[float] = field(default_factory=list)
    general_lost: list[float] = field(default_factory=list)
    fortress_placed: list[float] = field(default_factory=list)
    fortress_captures: list[float] = field(default_factory=list)

    def add(self, turns: list[str], result: str) -> None:
        self.results[result] += 1
        self.lengths.append(len(turns))
        scores, losses = [WHITE_SCORES[result], 1 - WHITE_SCORES[result]], [0, 0]
        generals = {number % 2: turn[2:] for number, turn in enumerate(turns) if turn.startswith("G@")}
        for number, turn in enumerate(turns[PLACEMENTS:]):
            mover, other = number % 2, 1 - number % 2
            move, _, victim = turn.partition("x")
            is_general = generals.get(mover) == move[:2]
            if is_general:
                generals[mover] = move[2:]
            if move.startswith("F@"):
                self.fortress_captures.append(bool(victim))
            if not victim:
                continue
            if mover in generals:
                self.by_general.append(is_general)
            if generals.get(other) == victim:
                del generals[other]
                if mover in generals:
                    self.general_lost.append(scores[other])
            losses[other] += 1
            if losses[other] == 3 and losses[mover] < 3:
                self.three_down.append(scores[other])
        self.fortress_placed.append(any(turn.startswith("F@") for turn in turns))


def play(program: Path, preset: str, games: int, simulations: int) -> Findings:
    # Equal players make the same game twice from each opening.
    distinct = {game["turns"]: game["result"] for game in builtin_games(program, preset, 2 * games, simulations)}
    findings = Findings()
    for turns, result in distinct.items():
        findings.add(turns.split(), result)
    return findings


def first_placements(program: Path, preset: str, simulations: int) -> list[tuple[float, str]]:
    """White's expected score after each first turn, the best first."""
    kinds = ["", "G@"] if preset in ("generals", "full") else [""]
    scores = []
    for turn in (kind + cell for kind in kinds for cell in FIRST_CELLS):
        arguments = f"analyze builtin --rules {preset} --turns {turn} --sims {simulations} --json"
        for_black = json.loads(subprocess.check_output([program, *arguments.split()]))
        scores.append((for_black["loss"] + for_black["draw"] / 2, turn))
    return sorted(scores, reverse=True)


def share(cases: list[float]) -> str:
    return f"{statistics.mean(cases):.0%}" if any(cases) else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=1000, help="for each preset")
    parser.add_argument("--sims", type=int, default=400, help="for each turn of those games")
    parser.add_argument("--first-sims", type=int, default=200_000, help="for each first placement")
    parser.add_argument("--program", type=Path, default=PROGRAM)
    arguments = parser.parse_args()
    found = [play(arguments.program, preset, arguments.games, arguments.sims) for preset in PRESETS]
    firsts = [first_placements(arguments.program, preset, arguments.first_sims) for preset in PRESETS]
    rows = {
        "": [f"`{preset}`" for preset in PRESETS],
        "distinct games": [str(each.results.total()) for each in found],
        **{
            name: [f"{each.results[result] / each.results.total():.0%}" for each in found]
            for name, result in zip(["White wins", "draws", "Black wins"], WHITE_SCORES, strict=True)
        },
        "median turns": [f"{statistics.median(each.lengths):.0f}" for each in found],
        **{
            f"{name} first placement": [f"`{turns[place][1]}` {turns[place][0]:.0%}" for turns in firsts]
            for name, place in [("best", 0), ("second", 1), ("third", 2), ("worst", -1)]
        },
        "score of the first to lose three pieces": [share(each.three_down) for each in found],
        "captures made by a General, while it lives": [share(each.by_general) for each in found],
        "score of the first to lose the General": [share(each.general_lost) for each in found],
        "games with a Fortress": [share(each.fortress_placed) for each in found],
        "Fortresses that capture as they are placed": [share(each.fortress_captures) for each in found],
    }
    for name, cells in rows.items():
        print("|", " | ".join([name, *cells]), "|")
        if not name:
            print("|---" * (len(cells) + 1) + "|")


if __name__ == "__main__":
    main()
