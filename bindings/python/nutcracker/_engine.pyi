from os import PathLike
from typing import Any, Literal, final

import numpy
from numpy.typing import NDArray

__all__ = ["Bot", "Game", "Samples"]

@final
class Game:
    """A game in progress, with turns and positions as text. A failed call leaves it unchanged."""

    def __new__(
        cls,
        rules: str | PathLike[str] | None = None,
        *,
        position: str | None = None,
        turns: str = "",
        **settings: int | bool | str,
    ) -> Game:
        """`rules` is a preset or a TOML file. The default is "base", or an exported model's rules.

        `turns` are played from `position`, or else from the start.
        """

    def play(self, turn: str) -> None:
        """Raises ValueError, with the reason, for an illegal turn."""

    def undo(self) -> str:
        """Takes the last turn back, and returns it."""

    def legal_turns(self) -> list[str]:
        """In the order of an exported network's `policy`. There are none once the game is over."""

    def all_turns(self) -> list[str]:
        """A fixed list that holds the legal turns of every position under these rules.

        It is empty for a game that has no such list.
        """

    def legal_codes(self) -> list[int]:
        """A different number below `turn_codes` for each of `legal_turns()`."""

    def planes(self) -> NDArray[numpy.float32]:
        """The board as the player to move sees it: planes x rows x columns, with row 1 first."""

    @property
    def turn_codes(self) -> int: ...
    @property
    def position(self) -> str: ...
    @property
    def turns(self) -> list[str]: ...
    @property
    def mover(self) -> Literal["white", "black"]: ...
    @property
    def result(self) -> Literal["1-0", "0-1", "1/2-1/2"] | None: ...
    @property
    def reason(self) -> str | None: ...
    @property
    def margin(self) -> float | None:
        """White's final lead in discs, seeds or points, once a game that counts them is over."""

    def __copy__(self) -> Game: ...
    def __deepcopy__(self, memo: object, /) -> Game: ...
    def __reduce__(self) -> tuple[type[Game], tuple[()], str]: ...
    def __setstate__(self, record: str) -> None: ...

@final
class Bot:
    def __new__(cls, player: str | PathLike[str], game: Game | None) -> Bot: ...
    def new_game(self) -> Game: ...
    @staticmethod
    def restore(name: str, suffixes: str, model: bytes | None, game: Game) -> Bot: ...
    def parts(self) -> tuple[str, str, bytes | None, Game]: ...
    def analyze(self, game: Game, options: str) -> str: ...
    def tensors(self, game: Game) -> list[tuple[str, NDArray[Any]]]: ...

@final
class Samples:
    def __new__(
        cls,
        path: str | PathLike[str],
        batch_size: int,
        model: str | PathLike[str] | None,
        seed: int | None,
    ) -> Samples: ...
    def next_batch(self) -> list[tuple[str, NDArray[Any]]] | None: ...
