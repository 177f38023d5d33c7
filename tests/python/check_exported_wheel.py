"""Plays with an exported wheel, whatever its game: by its bot, and through PettingZoo."""

import pickle

import nutcracker
from nutcracker.pettingzoo import env

game = nutcracker.Game()
bot = pickle.loads(pickle.dumps(nutcracker.Bot()))
game.play(bot.analyze(game, sims=50).best)
assert len(game.turns) == 1

environment = env()
environment.reset()
for agent in environment.agent_iter():
    observation, _, is_over, _, _ = environment.last()
    action = None if is_over else environment.action_space(agent).sample(observation["action_mask"])
    environment.step(action)
assert environment.unwrapped.game.result is not None
