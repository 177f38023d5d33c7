"""TensorBoard's own reader must find a run's metrics."""

import json
import sys
from pathlib import Path

import numpy
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

run = Path(sys.argv[1])
lines = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
events = EventAccumulator(str(run / "tensorboard")).Reload()

for tag in ["policy_loss", "value_loss", "sims_per_second", "game_length", "draws", "elo"]:
    expected = [(line["iteration"], line[tag]) for line in lines if line[tag] is not None]
    assert expected, tag
    numpy.testing.assert_allclose(
        [(event.step, event.value) for event in events.Scalars(tag)], expected, rtol=1e-6
    )
