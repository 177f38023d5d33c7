"""A PettingZoo environment. It needs the extra `pettingzoo`."""

import copy
from os import PathLike
from typing import Any

import numpy
from gymnasium import spaces
from numpy.typing import NDArray
from pettingzoo import AECEnv
from pettingzoo.utils import OrderEnforcingWrapper

from . import Game

Observation = dict[str, NDArray[numpy.int8]]
WHITES_REWARDS = {None: 0, "1-0": 1, "0-1": -1, "1/2-1/2": 0}


# PettingZoo ships no types.
class Environment(AECEnv[str, Observation, int]):  # type: ignore[misc]
    """The agents `white` and `black` play `game`.

    An action is an index into `turns`. For a game without such a list, it is a turn's code.
    """

    def __init__(self, start: Game, render_mode: str | None = None) -> None:
        super().__init__()
        self.metadata = {
            "name": "nutcracker_v0",
            "render_modes": ["ansi"],
            "is_parallelizable": False,
        }
        if render_mode not in (None, "ansi"):
            raise ValueError(f"render_mode is {render_mode!r}; use 'ansi' or None")
        if start.result:
            raise ValueError(f"the game is over: {start.result} ({start.reason})")
        self.render_mode = render_mode
        self._start = start
        self.game = copy.copy(start)
        self.turns = start.all_turns()
        self._actions = {turn: action for action, turn in enumerate(self.turns)}
        self._action_count = len(self.turns) or start.turn_codes
        self.possible_agents = ["white", "black"]
        shapes = {name: array.shape for name, array in self.observe("white").items()}
        self.action_spaces = {
            agent: spaces.Discrete(self._action_count) for agent in self.possible_agents
        }
        self.observation_spaces = {
            agent: spaces.Dict(
                {name: spaces.Box(0, 1, shape, numpy.int8) for name, shape in shapes.items()}
            )
            for agent in self.possible_agents
        }

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self.game = copy.copy(self._start)
        self.agents = list(self.possible_agents)
        self.agent_selection = self.game.mover
        self.rewards = dict.fromkeys(self.agents, 0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}

    def _legal_turns(self) -> dict[int, str]:
        """The legal turns, by their actions."""
        turns = self.game.legal_turns()
        actions = [self._actions[turn] for turn in turns] if self.turns else self.game.legal_codes()
        return dict(zip(actions, turns, strict=True))

    def observe(self, agent: str) -> Observation:
        """The board with the agent's own pieces first, and the agent's legal actions.

        The board's axes are rows, columns and planes. In a game without `all_turns`, both agents
        get the planes of the player to move.
        """
        planes = self.game.planes()
        mask = numpy.zeros(self._action_count, numpy.int8)
        if agent == self.game.mover:
            mask[list(self._legal_turns())] = 1
        elif self.turns and len(planes) > 1:
            planes[[0, 1]] = planes[[1, 0]]
        return {"observation": planes.transpose(1, 2, 0).astype(numpy.int8), "action_mask": mask}

    def step(self, action: int | None) -> None:
        if self.game.result:
            self._was_dead_step(action)
            return
        if action is None or not 0 <= action < self._action_count:
            last = self._action_count - 1
            raise ValueError(f"the action is {action}; it must be from 0 to {last}")
        turn = self.turns[action] if self.turns else self._legal_turns().get(action)
        if turn is None:
            raise ValueError(f"the action {action} is not legal")
        self.game.play(turn)
        reward = WHITES_REWARDS[self.game.result]
        self.rewards = {"white": reward, "black": -reward}
        self.terminations = dict.fromkeys(self.agents, self.game.result is not None)
        if (margin := self.game.margin) is not None:
            self.infos = {"white": {"margin": margin}, "black": {"margin": -margin}}
        self.agent_selection = self.game.mover
        self._accumulate_rewards()

    def render(self) -> str | None:
        return self.game.position if self.render_mode else None

    def close(self) -> None:
        pass


def env(
    rules: str | PathLike[str] | None = None, *, render_mode: str | None = None, **settings: Any
) -> AECEnv[str, Observation, int]:
    """An environment of `Game(rules, **settings)`."""
    return OrderEnforcingWrapper(Environment(Game(rules, **settings), render_mode))
