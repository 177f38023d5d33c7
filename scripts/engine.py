"""Talks to the program, and to other engines, over UGI."""

import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

PROGRAM = Path(__file__).resolve().parent.parent / "target/release/nutcracker"


@contextmanager
def conversation(command: list[str]) -> Iterator[Callable[[str, str], list[str]]]:
    """Starts an engine. The function sends lines, and gives the other words of the next answer with this first one."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as engine:

        def ask(lines: str, awaited: str) -> list[str]:
            assert engine.stdin and engine.stdout
            print(lines, file=engine.stdin)
            return next(line for line in engine.stdout if line.startswith(awaited)).split()[1:]

        ask("isready", "readyok")
        yield ask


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
