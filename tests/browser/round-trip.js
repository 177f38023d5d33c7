// Tests that every game that the page saves can be loaded again without loss. SEEDS sets the number
// of random lists for each way of using the page.

import assert from "node:assert/strict";

import { FRIENDS, generator, scenario } from "./support.js";

const END_GAME = "nn4/2n3/6/2N3/NN4 w m 0";
const NAMES = ['Олена "}{" #1\\', "level 3 or so"];

/** Runs in the page. Adds random legal turns to the given ones, using the page's own engine. */
async function playOn({ rules, start, turns, choices }) {
  const engine = await import(new URL("engine.js", location.href));
  const ask = (turns) => engine.state({ rules, position: start, turns: turns.join(" ") });
  let state = await ask(turns);
  for (const choice of choices) {
    if (!state.ending)
      state = await ask([...state.turns, state.legal[choice % state.legal.length]]);
  }
  return { turns: state.turns, ending: state.ending, mover: state.mover };
}

/**
 * A list of games as the page stores it. Most games have a copy that differs in its variations, its
 * review or its turns.
 */
async function randomList(me, below) {
  const pick = (list) => list[below(list.length)];
  const extend = (game, turns, count) =>
    me.page.evaluate(playOn, {
      ...game,
      turns,
      choices: Array.from({ length: count }, () => below(1_000)),
    });
  const newLine = async (game) =>
    (await extend(game, game.turns.slice(0, below(game.turns.length)), 3)).turns;
  const newVerdict = () => ({ best: "c3", chances: [below(500) / 1_000, 0.25, 0.25] });
  const newReview = ({ turns }) => [
    newVerdict(),
    ...turns.map(() => (below(3) ? newVerdict() : null)),
  ];
  const games = [];
  for (let index = 0; index < 6; index++) {
    const opening = { rules: pick(["base", "full", "dara"]), start: null };
    if (index === 1) Object.assign(opening, { rules: "base", start: END_GAME });
    const { turns, ending, mover } = await extend(opening, [], 2 + below(5));
    // With the bot to move, a game would go on as soon as it is opened.
    const againstBot = [0, 1].map((side) => ({ level: side === mover ? 0 : 1 + below(5) }));
    const byHand = [{ level: 0, name: pick(NAMES) }, pick([{ level: 0 }, { level: 0, name: "b" }])];
    const game = {
      ...{
        version: 1,
        revision: "first",
        started: 1e12 + index,
        seed: String(below(1e6)),
        hints: below(2) > 0,
      },
      ...{ ...opening, turns, players: pick([againstBot, byHand]) },
      ending: ending ?? pick([null, null, { result: "0-1", reason: "resigned" }]),
    };
    game.lines = [await newLine(game), await newLine(game)];
    game.review = below(4) ? newReview(game) : [];
    games.push(game);
    const undone = {
      turns: turns.slice(0, -2),
      lines: [turns],
      review: [],
      ending: null,
      players: byHand,
    };
    if (index % 4 === 0) games.push({ ...game, lines: [(await extend(game, [], 8)).turns] });
    if (index % 4 === 1) games.push({ ...game, review: newReview(game) });
    if (index % 4 === 2) games.push({ ...game, ...undone });
  }
  // A game under rules that this bot does not play stays in the list too.
  games.unshift({ ...games[0], started: 1, rules: { rows: 6, columns: 7 } });
  return games.map((game, index) => ({ ...game, id: `game${index}` }));
}

function withSortedKeys(value) {
  if (Array.isArray(value)) return value.map(withSortedKeys);
  if (!value || typeof value !== "object") return value;
  const keys = Object.keys(value).sort();
  return Object.fromEntries(keys.map((key) => [key, withSortedKeys(value[key])]));
}

/** The content of each game: every position that it reaches, and every evaluation. */
function contentOf(games) {
  const describe = ({
    started,
    seed,
    hints,
    rules,
    start,
    players,
    turns,
    ending,
    lines,
    review,
  }) => {
    const reached = [turns, ...lines].flatMap((line) =>
      line.map((_, last) => line.slice(0, last + 1).join(" ")),
    );
    const facts = { started, seed, hints, rules, start, players, turns, ending, review };
    return JSON.stringify(withSortedKeys({ ...facts, reached: [...new Set(reached)].sort() }));
  };
  return games.map(describe).sort();
}

const oneALine = (records, write) => records.map((record) => `${write(record)}\n`).join("");
const spaced = (record) => JSON.stringify(record, null, 1).replace(/\n */g, " ");
const escaped = (text) =>
  text.replace(/[^\0-~]/g, (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** A file of records, as other tools would rewrite it. */
const LAYOUTS = {
  "with spaces and escapes": (records) => escaped(oneALine(records, spaced)),
  "indented, with sorted keys": (records) =>
    oneALine(records, (record) => JSON.stringify(withSortedKeys(record), null, 2)),
  "as an array on one line": (records) => JSON.stringify(records),
  "as an array in UTF-16": (records) =>
    Buffer.from(`\ufeff${JSON.stringify(records, null, "\t").replaceAll("\n", "\r\n")}`, "utf16le"),
  "twice, reversed, with a comment": (records) =>
    `\ufeff# {my games\n\n${oneALine([...records, ...records].reverse(), JSON.stringify)}`,
};

for (let seed = 1; seed <= Number(process.env.SEEDS ?? 1); seed++) {
  scenario(
    `every saved game comes back whole and is counted, into any list, seed ${seed}`,
    async (me, way) => {
      const games = await randomList(
        me,
        generator(1_000 * seed + way.viewport.width + Number(way.byKeyboard)),
      );
      await me.startWith(games);
      const file = await me.save("#show-games", "#save-all");
      const records = file.toString().trim().split("\n").map(JSON.parse);
      const assertComesBack = async (content, added, story) => {
        await me.load(content);
        assert.deepEqual(contentOf(await me.stored()), contentOf(games), story);
        await me.reads("#notice-text", "games_added", { count: games.length });
        if (added < games.length) await me.reads("#notice-text", "games_new", { count: added });
      };
      await assertComesBack(file, 0, "into the same list");
      for (const [name, layOut] of Object.entries(LAYOUTS)) {
        await me.startWith([]);
        await assertComesBack(layOut(records), games.length, `${name}, into an empty list`);
        await assertComesBack(file, 0, `over what came ${name}`);
      }
      const older = games
        .filter((_, index) => index % 3 > 0)
        .map((game) => ({ ...game, lines: [], review: [] }));
      await me.startWith(older.filter((game) => game.turns.length > 0));
      await assertComesBack(file, games.length - (await me.stored()).length, "over older copies");
      await me.reads("#notice-text", "games_merged");
      await me.shoot("merged");
      await me.press("#show-games");
      assert.equal(await me.page.locator("#game-list li").count(), games.length);
      await me.shoot("versions");
    },
  );
}

const withPage = (fields, page) => ({
  ...FRIENDS,
  ...fields,
  page: { version: 1, started: 5, seed: "7", hints: true, lines: [], review: [], ...page },
});

scenario(
  "a file adds to the game on the board, and stands beside one that has gone on",
  async (me) => {
    const verdict = { best: "c3", chances: [0.2, 0.6, 0.2] };
    await me.load(withPage({}, { lines: [["a1"]], review: [verdict, null, null, null] }));
    const file = withPage({}, { lines: [["b1"]], review: [null, verdict, null, null] });
    await me.load(file);
    await me.reads("#notice-text", "games_merged");
    assert.deepEqual(await me.turns(".line"), ["a1", "b1"]);
    await me.pick("f5");
    const reviews = (await me.stored()).map(({ review }) => review);
    assert.deepEqual(reviews, [[verdict, verdict, null, null, null]]);
    await me.load(file);
    await me.reads("#notice-text", "other_version");
    assert.deepEqual([await me.turns(), (await me.stored()).length], [["c3", "d3", "c2"], 2]);
  },
);

scenario(
  "a file is not refused for its many lines, nor are sound games for a damaged one",
  async (me) => {
    const [first, second, third] = [1, 2, 3].map((started) =>
      JSON.stringify(withPage({}, { started })),
    );
    const long = withPage({}, { lines: Array(12_000).fill(["c3", "d3", "a1", "a2"]) });
    await me.load([first, second.slice(0, 70), JSON.stringify(long), third].join("\n"));
    await me.reads("#notice-text", "games_added", { count: 3 });
    await me.reads("#notice-text", "file_partly_refused");
    assert.deepEqual((await me.stored()).map(({ started }) => started).sort(), [1, 3, 5]);
  },
);

scenario(
  "of another program's records the page opens the last, says so, and keeps its result",
  async (me) => {
    await me.load(`{"rules":"base","turns":"a1"}\n{"rules":"base","turns":"c3 d3","result":"0-1"}`);
    await me.reads("#notice-text", "last_of_several", { count: 2 });
    await me.reads("#headline", "by_recorded");
  },
);
