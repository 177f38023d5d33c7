"""Picks a turn with an exported ONNX network.

python pick_turn.py my-bot/bot network.onnx "c3 d3"
"""

import json
import subprocess
import sys

import numpy
import onnxruntime

bot, network, turns = sys.argv[1:]
position = json.loads(
    subprocess.check_output([bot, "analyze", "--turns", turns, "--sims", "0", "--tensors"])
)

session = onnxruntime.InferenceSession(network)
types = {"tensor(int64)": numpy.int64, "tensor(float)": numpy.float32}
inputs = {
    port.name: numpy.array(position["inputs"][port.name], types[port.type])
    for port in session.get_inputs()
}
wdl, policy = session.run(["wdl", "policy"], inputs)
print(position["tensor_turns"][policy[0].argmax()], "win, draw, loss:", wdl[0])
