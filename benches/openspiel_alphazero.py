"""OpenSpiel's own AlphaZero on Connect Four: trains it for a fixed time, and asks it for moves."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import jax
import numpy
import pyspiel
from open_spiel.python.algorithms import mcts
from open_spiel.python.algorithms.alpha_zero import alpha_zero, evaluator, model_linen
from open_spiel.python.utils import spawn

GAME = pyspiel.load_game("connect_four")
# Its examples' search and noise, with a network and a buffer small enough to learn many times in
# minutes.
SETTINGS: dict[str, Any] = {
    "nn_api_version": "linen",
    "nn_model": "mlp",
    "nn_width": 128,
    "nn_depth": 2,
    "max_simulations": 50,
    "uct_c": 1.41,
    "policy_alpha": 1.0,
    "policy_epsilon": 0.25,
    "temperature": 1.0,
    "temperature_drop": 10,
    "replay_buffer_size": 8192,
    "replay_buffer_reuse": 8,
    "train_batch_size": 128,
    "learning_rate": 0.001,
    "weight_decay": 0.0001,
    "decouple_weight_decay": False,
    "evaluators": 0,
}


def compiled_inference(model: Any, observation: Any, legal: Any) -> tuple[float, list[float]]:
    """The same network, compiled once and giving plain numbers. As shipped, the peer is too slow to be a fair one."""
    if not hasattr(model, "compiled"):
        model.compiled = jax.jit(
            lambda weights, board: model._state.apply_fn(weights, board, training=False)
        )
    weights = {"params": model._state.params, "batch_stats": model._state.batch_stats}
    logits, value = map(numpy.asarray, model.compiled(weights, observation.astype(numpy.float32)))
    shares = numpy.exp(logits - logits.max()) * legal + 1e-30
    return value.item(), (shares / shares.sum()).tolist()


model_linen.Model.inference = compiled_inference


def train(folder: Path, seconds: float, actors: int) -> None:
    with (folder / "output.txt").open("w") as output:
        command = [sys.executable, __file__, str(folder), str(actors)]
        process = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True)
    try:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(seconds)
            raise RuntimeError(
                f"OpenSpiel's AlphaZero ended early:\n{(folder / 'output.txt').read_text()[-3000:]}"
            )
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


class Player:
    """The newest checkpoint with OpenSpiel's search."""

    def __init__(self, folder: Path) -> None:
        steps = [path.name.removeprefix("checkpoint-") for path in folder.glob("checkpoint-*")]
        self.updates = max(int(step) for step in steps if step.isdigit())
        sizes = [GAME.observation_tensor_shape(), GAME.num_distinct_actions()]
        sizes += [
            SETTINGS[key] for key in ("nn_width", "nn_depth", "weight_decay", "learning_rate")
        ]
        model = model_linen.Model.build_model(SETTINGS["nn_model"], *sizes, str(folder))
        model.load_checkpoint(self.updates)
        self.evaluator = evaluator.AlphaZeroEvaluator(GAME, model)

    def column(self, turns: str, simulations: int) -> int:
        state = GAME.new_initial_state()
        for turn in turns:
            state.apply_action(int(turn) - 1)
        select = mcts.SearchNode.puct_value
        return int(
            mcts.MCTSBot(
                GAME, SETTINGS["uct_c"], simulations, self.evaluator, child_selection_fn=select
            ).step(state)
        )

    def simulations_in(self, seconds: float) -> int:
        self.column("", 10)
        started = time.monotonic()
        self.column("4", 2000)
        return max(2, round(2000 * seconds / (time.monotonic() - started)))


if __name__ == "__main__":
    with spawn.main_handler():
        fixed = {"max_steps": 0, "checkpoint_freq": 1, "evaluation_window": 1, "eval_levels": 2}
        unset = {"observation_shape": None, "output_size": None, "verbose": False, "quiet": True}
        place = {"game": "connect_four", "path": sys.argv[1], "actors": int(sys.argv[2])}
        alpha_zero.alpha_zero(alpha_zero.Config(**SETTINGS, **fixed, **unset, **place))
