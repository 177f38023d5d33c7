//! The C interface. `cbindgen` writes `nutcracker.h` from this file, and `cbindgen.toml` has the
//! rules for callers.

// Every function asks the same of its pointers, which the header says once.
#![allow(clippy::missing_safety_doc)]

mod boundary;

use std::ffi::c_char;

use boundary::{LAST_ERROR, attempt, given, optional_text, owned_text};
use nutcracker_bindings::{Bot, Game};
use nutcracker_engine::{Result, Stop};

use crate::{NOTICES, games};

/// A game in progress.
pub struct NutcrackerGame(Game);

/// A player of one set of rules.
pub struct NutcrackerBot(Bot);

/// A request to end searches early.
pub struct NutcrackerStop(Stop);

/// Why this thread's last failed call failed. The text belongs to the library, and lasts until
/// another call fails.
#[unsafe(no_mangle)]
pub extern "C" fn nutcracker_error() -> *const c_char {
    LAST_ERROR
        .try_with(|error| error.borrow().as_ptr())
        .unwrap_or(c"".as_ptr())
}

/// The notices of the third parties whose code the library holds. A program that ships it must pass
/// them on.
#[unsafe(no_mangle)]
pub extern "C" fn nutcracker_notices() -> *mut c_char {
    owned_text(|| Ok(NOTICES.to_owned()))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nutcracker_text_free(text: *mut c_char) {
    if !text.is_null() {
        // SAFETY: the caller hands back what `owned_text` made, and only once.
        drop(unsafe { std::ffi::CString::from_raw(text) });
    }
}

/// `rules` is a preset such as "full", or a TOML file. `settings` is NULL, or as in "columns=5
/// pieces=10".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nutcracker_game_new(
    rules: *const c_char,
    settings: *const c_char,
) -> Option<Box<NutcrackerGame>> {
    // SAFETY: the caller passes NULL or C strings.
    let [rules, settings] = unsafe { [optional_text(rules), optional_text(settings)] };
    attempt(|| {
        let settings: Vec<String> = settings
            .unwrap_or_default()
            .split_whitespace()
            .map(str::to_owned)
            .collect();
        let game = Game::new(&games(), Some(&given(rules, "rules")?), &settings)?;
        Ok(Box::new(NutcrackerGame(game)))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn nutcracker_game_free(game: Option<Box<NutcrackerGame>>) {
    drop(game);
}

/// Starts again from `position`, or from the start if that is NULL, and plays `turns`: NULL, or as
/// in "c3 d3".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nutcracker_game_set(
    game: Option<&mut NutcrackerGame>,
    position: *const c_char,
    turns: *const c_char,
) -> bool {
    // SAFETY: the caller passes NULL or C strings.
    let [position, turns] = unsafe { [optional_text(position), optional_text(turns)] };
    let turns = turns.unwrap_or_default();
    attempt(|| given(game, "game")?.0.set(position.as_deref(), &turns)).is_some()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nutcracker_game_play(
    game: Option<&mut NutcrackerGame>,
    turn: *const c_char,
) -> bool {
    // SAFETY: the caller passes NULL or a C string.
    let turn = unsafe { optional_text(turn) };
    attempt(|| given(game, "game")?.0.play(&given(turn, "turn")?)).is_some()
}

/// Takes the last turn back.
#[unsafe(no_mangle)]
pub extern "C" fn nutcracker_game_undo(game: Option<&mut NutcrackerGame>) -> bool {
    attempt(|| given(game, "game")?.0.undo()).is_some()
}

/// The position, as in "6/6/2N3/6/6 b p 0".
#[unsafe(no_mangle)]
pub extern "C" fn nutcracker_game_position(game: Option<&NutcrackerGame>) -> *mut c_char {
    owned_text(|| Ok(given(game, "game")?.0.position()))
}

/// The legal turns, with a space between them. There are none once the game is over.
#[unsafe(no_mangle)]
pub extern "C" fn nutcracker_game_legal_turns(game: Option<&NutcrackerGame>) -> *mut c_char {
    owned_text(|| Ok(given(game, "game")?.0.legal_turns().join(" ")))
}

/// "1-0", "0-1" or "1/2-1/2", and "" while the game goes on.
#[unsafe(no_mangle)]
pub extern "C" fn nutcracker_game_result(game: Option<&NutcrackerGame>) -> *mut c_char {
    owned_text(|| {
        let (result, _) = given(game, "game")?.0.ending().unwrap_or_default();
        Ok(result.to_owned())
    })
}

/// One word for why the game is over, such as "captures", and "" while it goes on.
#[unsafe(no_mangle)]
pub extern "C" fn nutcracker_game_reason(game: Option<&NutcrackerGame>) -> *mut c_char {
    owned_text(|| {
        let (_, reason) = given(game, "game")?.0.ending().unwrap_or_default();
        Ok(reason.to_owned())
    })
}

/// White's final lead in discs, seeds or points. It is NaN while the game goes on, if the game has
/// no margin, and after an error.
#[unsafe(no_mangle)]
pub extern "C" fn nutcracker_game_margin(game: Option<&NutcrackerGame>) -> f64 {
    let margin = attempt(|| Ok(given(game, "game")?.0.margin()));
    margin.flatten().unwrap_or(f64::NAN)
}

/// `player` is as on the command line: a model file, a run folder, or a name such as
/// "builtin@level=2". The bot plays the rules of `game`, or its model's own if that is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nutcracker_bot_load(
    player: *const c_char,
    game: Option<&NutcrackerGame>,
) -> Option<Box<NutcrackerBot>> {
    // SAFETY: the caller passes NULL or a C string.
    let player = unsafe { optional_text(player) };
    attempt(|| {
        let game = game.map(|game| &game.0);
        let bot = Bot::new(&games(), &given(player, "player")?, game)?;
        Ok(Box::new(NutcrackerBot(bot)))
    })
}

/// The same, from the content of a model file, which is not kept. `suffixes` is NULL, or as in
/// "@adapt@hash=64".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nutcracker_bot_from_bytes(
    bytes: *const u8,
    length: usize,
    suffixes: *const c_char,
    game: Option<&NutcrackerGame>,
) -> Option<Box<NutcrackerBot>> {
    // SAFETY: the caller passes NULL or `length` bytes.
    let bytes = (!bytes.is_null()).then(|| unsafe { std::slice::from_raw_parts(bytes, length) });
    // SAFETY: the caller passes NULL or a C string.
    let suffixes = unsafe { optional_text(suffixes) }.unwrap_or_default();
    attempt(|| {
        let bot = Bot::from_bytes(
            &games(),
            given(bytes, "bytes")?,
            &suffixes,
            game.map(|game| &game.0),
        )?;
        Ok(Box::new(NutcrackerBot(bot)))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn nutcracker_bot_free(bot: Option<Box<NutcrackerBot>>) {
    drop(bot);
}

/// A game at its start, under the bot's rules.
#[unsafe(no_mangle)]
pub extern "C" fn nutcracker_bot_new_game(
    bot: Option<&NutcrackerBot>,
) -> Option<Box<NutcrackerGame>> {
    attempt(|| Ok(Box::new(NutcrackerGame(given(bot, "bot")?.0.new_game()))))
}

/// Searches, and gives the turn to play. `options` is NULL, or a JSON object with any of `sims`,
/// `movetime`, `level`, `seed`, `lines` and `only`. Without a limit the search takes a second.
/// `stop` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nutcracker_bot_think(
    bot: Option<&NutcrackerBot>,
    game: Option<&NutcrackerGame>,
    options: *const c_char,
    stop: Option<&NutcrackerStop>,
) -> *mut c_char {
    // SAFETY: the caller passes NULL or a C string.
    let options = unsafe { optional_text(options) };
    search(Bot::think, bot, game, options, stop)
}

/// The same, but gives all that `nutcracker analyze --json` prints, also for a game that is over.
/// Where `stop` has cut the search short, it adds `"stopped": true`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nutcracker_bot_analyze(
    bot: Option<&NutcrackerBot>,
    game: Option<&NutcrackerGame>,
    options: *const c_char,
    stop: Option<&NutcrackerStop>,
) -> *mut c_char {
    // SAFETY: the caller passes NULL or a C string.
    let options = unsafe { optional_text(options) };
    search(Bot::analyze, bot, game, options, stop)
}

fn search<T: ToString>(
    method: fn(&Bot, &Game, &str, &Stop) -> Result<T>,
    bot: Option<&NutcrackerBot>,
    game: Option<&NutcrackerGame>,
    options: Option<String>,
    stop: Option<&NutcrackerStop>,
) -> *mut c_char {
    owned_text(|| {
        let stop = stop.map_or_else(Stop::new, |stop| stop.0.clone());
        let options = options.as_deref().unwrap_or("{}");
        let NutcrackerBot(bot) = given(bot, "bot")?;
        let NutcrackerGame(game) = given(game, "game")?;
        Ok(method(bot, game, options, &stop)?.to_string())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn nutcracker_stop_new() -> Box<NutcrackerStop> {
    Box::new(NutcrackerStop(Stop::new()))
}

/// From any thread: makes every search that has or gets this stop answer with the best that it has
/// found.
#[unsafe(no_mangle)]
pub extern "C" fn nutcracker_stop_request(stop: Option<&NutcrackerStop>) {
    if let Some(NutcrackerStop(stop)) = stop {
        stop.request();
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn nutcracker_stop_free(stop: Option<Box<NutcrackerStop>>) {
    drop(stop);
}
