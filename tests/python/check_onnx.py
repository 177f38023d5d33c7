"""An ONNX file must give the outputs that `analyze --tensors` printed, in a batch and alone."""

import json
import sys
from pathlib import Path

import numpy
import onnxruntime

session = onnxruntime.InferenceSession(sys.argv[1])
lines = [json.loads(line) for line in Path(sys.argv[2]).read_text().splitlines()]
types = {"tensor(int64)": numpy.int64, "tensor(float)": numpy.float32}
assert len(lines) > 1 and json.loads(session.get_modelmeta().custom_metadata_map["rules"])

for batch in (lines, lines[:1]):
    inputs = {
        port.name: numpy.array([line["inputs"][port.name][0] for line in batch], types[port.type])
        for port in session.get_inputs()
    }
    assert inputs.keys() == lines[0]["inputs"].keys()
    for name, found in zip(["wdl", "policy"], session.run(["wdl", "policy"], inputs), strict=True):
        numpy.testing.assert_allclose(
            found, [line["outputs"][name][0] for line in batch], rtol=0, atol=1e-4
        )
