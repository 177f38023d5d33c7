// A bot plays a whole game against itself: ./play [PLAYER]

#include <stdio.h>
#include <stdlib.h>

#include "nutcracker.h"

static void check(bool succeeded) {
    if (!succeeded) {
        fprintf(stderr, "error: %s\n", nutcracker_error());
        exit(1);
    }
}

int main(int count, char **arguments) {
    NutcrackerBot *bot = nutcracker_bot_load(count > 1 ? arguments[1] : "builtin:full", NULL);
    check(bot);
    NutcrackerGame *game = nutcracker_bot_new_game(bot);
    check(game);

    char *result;
    while (!*(result = nutcracker_game_result(game))) {
        nutcracker_text_free(result);
        char *turn = nutcracker_bot_think(bot, game, "{\"sims\": 100}", NULL);
        check(turn && nutcracker_game_play(game, turn));
        printf("%s ", turn);
        nutcracker_text_free(turn);
    }
    printf("\n%s\n", result);

    nutcracker_text_free(result);
    nutcracker_game_free(game);
    nutcracker_bot_free(bot);
    return 0;
}
