"""Reads the program's files of JSON lines, and has it record games."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

WHITE_SCORES = {"1-0": 1.0, "1/2-1/2": 0.5, "0-1": 0.0}


def read_lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def builtin_games(program: Path, preset: str, games: int, simulations: int) -> list[dict[str, Any]]:
    """The records of a match of the shipped model against itself."""
    with tempfile.TemporaryDirectory() as folder:
        records = Path(folder) / "games.jsonl"
        arguments = f"arena builtin builtin --rules {preset} --games {games} --sims {simulations} --json --records"
        subprocess.check_output([program, *arguments.split(), records])
        return read_lines(records)
