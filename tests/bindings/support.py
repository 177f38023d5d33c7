import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ["NUTCRACKER_BUILD"])


def vectors(name):
    return [json.loads(line) for line in (ROOT / "tests/vectors" / name).read_text().splitlines()]


def run(*words, code=0, **options):
    ended = subprocess.run(words, capture_output=True, text=True, check=False, **options)
    assert ended.returncode == code, ended.stdout + ended.stderr
    return ended


def program(*words):
    return run(BUILD / "nutcracker", *words).stdout


def refusal(*words):
    return run(BUILD / "nutcracker", *words, code=2).stderr


def analyses(folder, lines, *words):
    """What the program says of each position, or list of turns."""
    (folder / "positions").write_text("\n".join(lines))
    answers = program("analyze", *words, "--json", "--positions", folder / "positions")
    return [json.loads(line) for line in answers.splitlines()]
