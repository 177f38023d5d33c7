"""Asks the program about the rules, over UGI."""

import subprocess
from pathlib import Path

PROGRAM = Path(__file__).resolve().parent.parent / "target/release/nutcracker"


def ask_along(program: Path, rules: str, games: list[list[str]], question: str) -> list[list[str]]:
    """For each game, the answer to a query before each turn and after the last."""
    lines = [
        f"position startpos moves {' '.join(turns[:played])}\nquery {question}\n"
        for turns in games
        for played in range(len(turns) + 1)
    ]
    output = subprocess.check_output([str(program), "ugi", "random", "--rules", rules], input="".join(lines), text=True)
    if errors := [line for line in output.splitlines() if not line.startswith("response")]:
        raise ValueError(errors[0])
    answers = (line.removeprefix("response").strip() for line in output.splitlines())
    return [[next(answers) for _ in range(len(turns) + 1)] for turns in games]
