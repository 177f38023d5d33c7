#!/usr/bin/env python3
"""Measures a worker against local self-play, and a trainer and a server on recorded batches.

It starts a server of its own on loopback, and reads its processor time from /proc.
"""

import argparse
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

PROGRAM = Path(__file__).resolve().parents[1] / "target/release/nutcracker"


def processor_seconds(process: subprocess.Popen[bytes]) -> float:
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure(
    program: Path, server: subprocess.Popen[bytes], url: str, folder: Path, minutes: float
) -> None:
    def command(arguments: str, core: int | None = None) -> list[str]:
        return [
            *([] if core is None else ["taskset", "-c", str(core)]),
            str(program),
            *arguments.split(),
            "--json",
        ]

    def call(arguments: str, core: int | None = None) -> Any:
        return json.loads(
            subprocess.check_output(command(arguments, core), cwd=folder, stderr=subprocess.DEVNULL)
        )

    # With hardly any learning and no restarts, the worker's games are like the local ones, and
    # models still change.
    train = f"train --init builtin --broker {url} --set self_play.trainer_plays=false --set self_play.ramp_games=0"
    frozen = "--run live --set training.learning_rate=1e-9 --set self_play.restart_share=0"
    rates: dict[str, list[float]] = {"local": [], "worker": []}
    with subprocess.Popen(
        command(f"{train} {frozen} --threads 1", 1), cwd=folder, stdout=subprocess.DEVNULL
    ) as trainer:
        try:
            for attempt in range(3):
                time.sleep(2)
                local = call(
                    f"selfplay builtin --games 1000 --threads 1 --records {attempt}.jsonl", 0
                )
                worker = call(
                    f"worker --broker {url} --threads 1 --minutes {local['seconds'] / 60}", 0
                )
                rates["local"].append(round(local["games_per_second"]))
                rates["worker"].append(round(worker["games_per_second"]))
        finally:
            trainer.terminate()
    print(
        f"Games a second on one core: {rates}; ratio {sum(rates['worker']) / sum(rates['local']):.2f}"
    )

    # So long a round makes room for all the batches to wait on the server.
    call(
        f"{train} --run recorded --minutes 0.02 --set self_play.games=200000 --set self_play.rounds=1"
    )
    started = processor_seconds(server)
    recorded = call(f"worker --broker {url} --name recorded --minutes {minutes}")["games"]
    iterations = recorded // 1024
    usual = "--set self_play.games=1024 --set self_play.rounds=16 --set self_play.stale_after=1000"
    call(f"{train} --run recorded --iterations {iterations} {usual}")
    lines = [
        json.loads(line) for line in (folder / "recorded/metrics.jsonl").read_text().splitlines()
    ]
    games, seconds = lines[-1]["games"], lines[-1]["seconds"]
    shares = {
        part: round(sum(line[f"{part}_seconds"] for line in lines) / seconds, 2)
        for part in ("learning", "rating")
    }
    print(
        f"The trainer took {games} recorded games in at {games / seconds:.0f} a second; shares of its time: {shares}"
    )
    print(
        f"The server passed on {games / (processor_seconds(server) - started):.0f} games for each second of its core."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", default=shutil.which("valkey-server") or "redis-server")
    parser.add_argument("--minutes", type=float, default=0.75, help="of recording batches")
    parser.add_argument("--program", type=Path, default=PROGRAM)
    arguments = parser.parse_args()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    start = [arguments.server, "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(start, cwd=folder, stdout=subprocess.DEVNULL) as server,
    ):
        try:
            measure(
                arguments.program.resolve(),
                server,
                f"redis://127.0.0.1:{port}",
                Path(folder),
                arguments.minutes,
            )
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
