#!/usr/bin/env python3
"""Checks the rules against games recorded by Ludii, or the statistics against fastchess's."""

import argparse
import json
import math
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PROGRAM = Path(__file__).resolve().parents[1] / "target/release/nutcracker"
RESULTS = {"1-0": "p1win", "0-1": "p2win", "1/2-1/2": "draw"}
Comparison = tuple[str, bool]


def ask_along(program: Path, rules: str, turns: list[str], question: str) -> list[str]:
    """The answer to a UGI query before each turn and after the last."""
    starts = [" ".join(turns[:played]) for played in range(len(turns) + 1)]
    lines = "".join(f"position startpos moves {start}\nquery {question}\n" for start in starts)
    answers = subprocess.check_output(
        [program, "ugi", "random", "--rules", rules], input=lines, text=True
    ).splitlines()
    if errors := [answer for answer in answers if not answer.startswith("response")]:
        raise ValueError(errors[0])
    return [answer.removeprefix("response").strip() for answer in answers]


def check_ludii(program: Path, game: dict[str, Any]) -> Iterator[Comparison]:
    """Ludii counts a move and its capture as two choices."""
    turns = game["turns"].split()
    choices = ask_along(program, game["preset"], turns, "moves")
    for index, turn in enumerate(turns):
        legal = [choice.partition("x") for choice in choices[index].split()]
        victims = [victim for move, _, victim in legal if victim and move == turn.partition("x")[0]]
        yield (
            f"moves before {turn}",
            len({move for move, _, _ in legal}) == game["choices_without_capture_part"][index],
        )
        yield f"victims of {turn}", len(victims) == (game["capture_choices"][index] or 0)
    yield (
        "the result",
        ask_along(program, game["preset"], turns, "result")[-1] == RESULTS[game["result"]],
    )


def check_statistics(program: Path, case: dict[str, Any]) -> Iterator[Comparison]:
    command = [str(program), "stats", *map(str, case["pairs"]), "--json"]
    if "llr" in case:
        command += ["--sprt", f"{case['elo0']},{case['elo1']}", "--sprt-model", case["model"]]
    ours = json.loads(subprocess.check_output(command))
    ours |= ours.get("sprt", {})
    for name in ("elo", "nelo"):
        if f"{name}_margin" in case:
            ours[f"{name}_margin"] = (ours[f"{name}_high"] - ours[f"{name}_low"]) / 2
    for name in case.keys() & {"llr", "elo", "elo_margin", "nelo", "nelo_margin", "los"}:
        agrees = math.isclose(ours[name], case[name], rel_tol=0.01, abs_tol=1e-4)
        yield f"{name} of {case['pairs']}: {ours[name]} for {case[name]}", agrees


def main() -> None:
    checks = {"ludii": check_ludii, "statistics": check_statistics}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=checks)
    parser.add_argument("file", type=Path)
    parser.add_argument("--program", type=Path, default=PROGRAM)
    arguments = parser.parse_args()
    cases = [
        json.loads(line)
        for line in arguments.file.read_text(encoding="utf-8-sig").splitlines()
        if line.strip()
    ]
    comparisons = [
        comparison
        for case in cases
        for comparison in checks[arguments.kind](arguments.program, case)
    ]
    wrong = [subject for subject, agrees in comparisons if not agrees]
    if wrong or not comparisons:
        sys.exit("\n".join(wrong) or "the file holds nothing to check")
    print(f"{arguments.kind}: all {len(comparisons)} figures agree")


if __name__ == "__main__":
    main()
