"""Picks a turn with the wheel and an exported network.

python onnx_turn.py runs/base network.onnx "c3 d3"
"""

import sys

import nutcracker
import onnxruntime

player, network, turns = sys.argv[1:]
bot = nutcracker.Bot(player)
game = bot.new_game()
for turn in turns.split():
    game.play(turn)

wdl, policy = onnxruntime.InferenceSession(network).run(["wdl", "policy"], bot.tensors(game))
print(game.legal_turns()[policy[0].argmax()], "win, draw, loss:", wdl[0])
