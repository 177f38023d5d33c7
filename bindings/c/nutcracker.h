// The nutcracker engine. Written by cbindgen; do not change this file.
//
// - A call that fails gives NULL or false, and changes nothing. nutcracker_error() then says why.
// - Text is UTF-8. Free each `char *` that you get with nutcracker_text_free(), and each object
//   with its own function.
// - A pointer must be valid or NULL. NULL is an error where it is not allowed, and freeing it does
//   nothing.
// - Threads may share anything that they pass as `const`.

#ifndef NUTCRACKER_H
#define NUTCRACKER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A player of one set of rules.
typedef struct NutcrackerBot NutcrackerBot;

// A game in progress.
typedef struct NutcrackerGame NutcrackerGame;

// A request to end searches early.
typedef struct NutcrackerStop NutcrackerStop;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Why this thread's last failed call failed. The text belongs to the library, and lasts until
// another call fails.
const char *nutcracker_error(void);

// The notices of the third parties whose code the library holds. A program that ships it must pass
// them on.
char *nutcracker_notices(void);

void nutcracker_text_free(char *text);

// `rules` is a preset such as "full", or a TOML file. `settings` is NULL, or as in "columns=5
// pieces=10".
struct NutcrackerGame *nutcracker_game_new(const char *rules, const char *settings);

void nutcracker_game_free(struct NutcrackerGame *game);

// Starts again from `position`, or from the start if that is NULL, and plays `turns`: NULL, or as
// in "c3 d3".
bool nutcracker_game_set(struct NutcrackerGame *game, const char *position, const char *turns);

bool nutcracker_game_play(struct NutcrackerGame *game, const char *turn);

// Takes the last turn back.
bool nutcracker_game_undo(struct NutcrackerGame *game);

// The position, as in "6/6/2N3/6/6 b p 0".
char *nutcracker_game_position(const struct NutcrackerGame *game);

// The legal turns, with a space between them. There are none once the game is over.
char *nutcracker_game_legal_turns(const struct NutcrackerGame *game);

// "1-0", "0-1" or "1/2-1/2", and "" while the game goes on.
char *nutcracker_game_result(const struct NutcrackerGame *game);

// One word for why the game is over, such as "captures", and "" while it goes on.
char *nutcracker_game_reason(const struct NutcrackerGame *game);

// White's final lead in discs, seeds or points. It is NaN while the game goes on, if the game has
// no margin, and after an error.
double nutcracker_game_margin(const struct NutcrackerGame *game);

// `player` is as on the command line: a model file, a run folder, or a name such as
// "builtin@level=2". The bot plays the rules of `game`, or its model's own if that is NULL.
struct NutcrackerBot *nutcracker_bot_load(const char *player, const struct NutcrackerGame *game);

// The same, from the content of a model file, which is not kept. `suffixes` is NULL, or as in
// "@adapt@hash=64".
struct NutcrackerBot *nutcracker_bot_from_bytes(const uint8_t *bytes,
                                                size_t length,
                                                const char *suffixes,
                                                const struct NutcrackerGame *game);

void nutcracker_bot_free(struct NutcrackerBot *bot);

// A game at its start, under the bot's rules.
struct NutcrackerGame *nutcracker_bot_new_game(const struct NutcrackerBot *bot);

// Searches, and gives the turn to play. `options` is NULL, or a JSON object with any of `sims`,
// `movetime`, `level`, `seed`, `lines` and `only`. Without a limit the search takes a second.
// `stop` may be NULL.
char *nutcracker_bot_think(const struct NutcrackerBot *bot,
                           const struct NutcrackerGame *game,
                           const char *options,
                           const struct NutcrackerStop *stop);

// The same, but gives all that `nutcracker analyze --json` prints, also for a game that is over.
// Where `stop` has cut the search short, it adds `"stopped": true`.
char *nutcracker_bot_analyze(const struct NutcrackerBot *bot,
                             const struct NutcrackerGame *game,
                             const char *options,
                             const struct NutcrackerStop *stop);

struct NutcrackerStop *nutcracker_stop_new(void);

// From any thread: makes every search that has or gets this stop answer with the best that it has
// found.
void nutcracker_stop_request(const struct NutcrackerStop *stop);

void nutcracker_stop_free(struct NutcrackerStop *stop);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* NUTCRACKER_H */
