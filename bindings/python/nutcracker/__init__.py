"""A board game, and bots that learned it from self-play.

Bad input raises ValueError, with the same cause as on the command line.
"""

import json
from collections.abc import Iterable, Iterator
from os import PathLike
from types import SimpleNamespace
from typing import Any

from numpy.typing import NDArray

from . import _engine
from ._engine import Game

__all__ = ["Analysis", "Bot", "Candidate", "Game", "samples"]


class Candidate(SimpleNamespace):
    """The statistics of one legal turn. It has a `pv` only if `lines` or `only` picked it."""

    turn: str
    equivalent: list[str]
    prior: float | None
    visits: int
    value: float | None
    proven: int | None
    proven_turns: int | None
    pv: list[str] | None = None


class Analysis(SimpleNamespace):
    """The fields of `nutcracker analyze --json`, for the player to move.

    A game that is over has no `best`. Only a model has chances, and `random` has no `value` either.
    If the result is certain, `proven` is 1, 0 or -1, and a win or a loss comes within
    `proven_turns` turns.
    """

    position: str
    best: str | None
    value: float | None
    win: float | None
    draw: float | None
    loss: float | None
    proven: int | None
    proven_turns: int | None
    pv: list[str]
    turns: list[Candidate]
    simulations: int = 0
    depth: int = 0
    result: str | None = None
    reason: str | None = None
    margin: float | None = None


class Bot:
    """A player of one set of rules. Threads may share it."""

    def __init__(self, player: str | PathLike[str] = "builtin", game: Game | None = None) -> None:
        """`player` is as on the command line.

        It plays the rules of `game`, or else those of its model.
        """
        self._bot = _engine.Bot(player, game)

    def __getstate__(self) -> tuple[str, str, bytes | None, Game]:
        """A pickle holds the model itself, since its file may change, or be on another machine."""
        return self._bot.parts()

    def __setstate__(self, parts: tuple[str, str, bytes | None, Game]) -> None:
        self._bot = _engine.Bot.restore(*parts)

    def new_game(self) -> Game:
        """A game at its start, under this bot's rules."""
        return self._bot.new_game()

    def analyze(
        self,
        game: Game,
        *,
        sims: int | None = None,
        movetime: int | None = None,
        level: int | None = None,
        seed: int | None = None,
        lines: int | None = None,
        only: str | Iterable[str] | None = None,
    ) -> Analysis:
        """Searches for `sims` simulations or `movetime` milliseconds; by default, for a second.

        With `lines`, it searches that many of the best turns equally well. With `only`, it searches
        just the given turns.
        """
        if isinstance(only, Iterable) and not isinstance(only, str):
            only = " ".join(map(str, only))
        options = {
            "sims": sims,
            "movetime": movetime,
            "level": level,
            "seed": seed,
            "lines": lines,
            "only": only,
        }
        written = json.dumps(
            {name: str(value) for name, value in options.items() if value is not None}
        )
        fields = json.loads(self._bot.analyze(game, written))
        fields["turns"] = [Candidate(**candidate) for candidate in fields["turns"]]
        return Analysis(**fields)

    def tensors(self, game: Game) -> dict[str, NDArray[Any]]:
        """The inputs of the exported network as a batch of one.

        They have their ONNX names, and are in TorchScript's order.
        """
        return dict(self._bot.tensors(game))


def samples(
    path: str | PathLike[str],
    batch_size: int = 1024,
    *,
    model: str | PathLike[str] | None = None,
    seed: int | None = None,
) -> Iterator[dict[str, NDArray[Any]]]:
    """Batches of the searched positions of a run, a shard or a record file, each position once.

    A batch has `planes`, the trainer's targets `wdl` and `policy`, their `weight`, and the ONNX
    inputs of `model`, which by default is the run's own. With a `seed`, the positions are shuffled
    and mirrored.
    """
    return map(dict, iter(_engine.Samples(path, batch_size, model, seed).next_batch, None))
