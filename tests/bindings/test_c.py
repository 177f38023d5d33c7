import json
import os
import threading
from ctypes import c_bool, c_size_t

import pytest
from c_library import Bot, Game, call, text, unchecked
from support import BUILD, ROOT, program, refusal, run

FOLDER = ROOT / "bindings/c"
MODEL = ROOT / "models/full.safetensors"
WITH_LIBRARY = {**os.environ, "LD_LIBRARY_PATH": str(BUILD)}


def assert_is_a_whole_game(output):
    turns, result = output.splitlines()
    assert (
        json.loads(program("analyze", "random", "--rules", "full", "--turns", turns, "--json"))[
            "result"
        ]
        == result
    )


def test_the_c_sample_plays_a_whole_game(tmp_path):
    flags = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-I", FOLDER]
    run("c++", *flags, "-fsyntax-only", FOLDER / "nutcracker.h")
    run(
        "cc",
        "-std=c99",
        *flags,
        FOLDER / "samples/play.c",
        "-L",
        BUILD,
        "-lnutcracker_c",
        "-o",
        tmp_path / "play",
    )
    assert_is_a_whole_game(run(tmp_path / "play", env=WITH_LIBRARY).stdout)
    assert run(tmp_path / "play", "absent", env=WITH_LIBRARY, code=1).stderr == refusal(
        "analyze", "absent"
    )


def test_the_static_library_needs_no_other_file(tmp_path):
    run(
        "cc",
        "-I",
        FOLDER,
        FOLDER / "samples/play.c",
        BUILD / "libnutcracker_c.a",
        "-lm",
        "-o",
        tmp_path / "play",
    )
    assert_is_a_whole_game(run(tmp_path / "play", MODEL).stdout)


def test_the_c_sharp_sample_plays_a_whole_game(tmp_path):
    run("mcs", "-warnaserror", FOLDER / "samples/Play.cs", f"-out:{tmp_path}/Play.exe")
    assert_is_a_whole_game(run("mono", tmp_path / "Play.exe", MODEL, env=WITH_LIBRARY).stdout)
    assert (
        "damaged"
        in run("mono", tmp_path / "Play.exe", ROOT / "README.md", env=WITH_LIBRARY, code=1).stderr
    )


def test_bytes_are_read_as_their_file_is(tmp_path):
    content = MODEL.read_bytes()
    game = Game("full")
    assert Bot(content).analyze(game, sims=10) == Bot(MODEL).analyze(game, sims=10)
    with pytest.raises(ValueError, match="differ: rules.fortress is false"):
        Bot(content, Game())
    assert Bot(content, Game(), "@adapt@sims=7").analyze(Game()).simulations == 7
    for damaged in [b"", content[:-1] + bytes([content[-1] ^ 1])]:
        (tmp_path / "model").write_bytes(damaged)
        with pytest.raises(ValueError, match="damaged") as raised:
            Bot(damaged)
        assert str(raised.value) in refusal("analyze", tmp_path / "model")


def test_another_thread_stops_a_search():
    game = Game()
    bot = Bot()
    stop = call("stop_new")
    timer = threading.Timer(0.2, unchecked, ["stop_request", stop])
    timer.start()
    found = bot.analyze(game, stop, movetime=86_400_000)
    assert found.best in game.legal_turns() and found.stopped is True
    found = bot.analyze(game, stop, movetime=86_400_000, only="a1 b2 f5", lines=2)
    assert found.best in ("a1", "b2", "f5") and found.stopped is True
    assert text("bot_think", bot.handle, game.handle, '{"sims": 1e9}', stop) in game.legal_turns()
    timer.join()
    unchecked("stop_free", stop)


def test_the_library_holds_its_notices():
    notices = text("notices")
    assert notices == (FOLDER / "THIRD-PARTY-NOTICES.txt").read_text() and "- zstd-sys " in notices


def test_wrong_calls_are_errors():
    game = Game(turns="c3")
    over = Game("fortress", position="nn1f2/6/6/6/NNN3 b m 0")
    bot = Bot("random")
    finisher = Bot("random", over)
    for arguments, cause in [
        (["game_new", None, None], "`rules` is NULL"),
        (["game_new", "base", "columns"], "KEY=VALUE"),
        (["game_position", None], "`game` is NULL"),
        (["bot_from_bytes", None, c_size_t(9), None, None], "`bytes` is NULL"),
        (["bot_think", None, game.handle, None, None], "`bot` is NULL"),
        (["bot_think", bot.handle, game.handle, "800", None], "write the options as in"),
        (["bot_think", bot.handle, game.handle, '{"simms": 8}', None], "did you mean `sims`"),
        (["bot_think", finisher.handle, over.handle, None, None], "the game is over"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call(*arguments)
    for turns in [b"\xff\xfe", "d3 d3"]:
        assert not unchecked("game_set", game.handle, None, turns, returns=c_bool)
    assert game.position == Game(turns="c3").position
    for name in ["text_free", "game_free", "bot_free", "stop_free", "stop_request"]:
        unchecked(name, None)
