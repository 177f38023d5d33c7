"""A TensorBoard that runs with its fast loader must follow a run through resumes, also one that goes back."""

import json
import re
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

train = [sys.argv[1], "train", "--config", "tiny.toml", "--run", "run"]
serve = "-m tensorboard.main --logdir run/tensorboard --load_fast true --reload_interval 1 --host 127.0.0.1 --port 0"
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def wait_until_shown(address):
    lines = map(json.loads, Path("run/metrics.jsonl").read_text().splitlines())
    expected = [[line["iteration"], line["games"]] for line in lines]
    shown = None
    for _ in range(300):
        try:
            shown = [
                point[1:]
                for point in json.load(
                    opener.open(f"{address}data/plugin/scalars/scalars?run=.&tag=games")
                )
            ]
        except urllib.error.URLError:
            shown = None
        if shown == expected:
            return
        time.sleep(0.2)
    sys.exit(f"TensorBoard shows {shown}, not {expected}")


subprocess.run([*train, "--iterations", "2"], check=True)
with subprocess.Popen([sys.executable, *serve.split()], stderr=subprocess.PIPE, text=True) as board:
    try:
        address = next(
            found[0]
            for line in board.stderr
            if (found := re.search(r"http://127\.0\.0\.1:\d+/", line))
        )
        wait_until_shown(address)
        subprocess.run([*train, "--iterations", "4"], check=True)
        wait_until_shown(address)
        Path("run/state/000004.state").unlink()
        subprocess.run([*train, "--iterations", "5", "--set", "self_play.games=9"], check=True)
        wait_until_shown(address)
    finally:
        board.terminate()
