/** A preset's name, or a table of settings. */
export type Rules = string | Record<string, string | number | boolean>;

export type Result = "1-0" | "1/2-1/2" | "0-1";

export interface Game {
  /** Where the game began, as in `"6/6/6/6/6 w p 0"`, which is the default. */
  position?: string;
  /** The turns since then, as in `"c3 d3"`. */
  turns?: string | string[];
}

/**
 * Without `sims` or `movetime`, a search takes one second. With both, it ends at whichever limit it
 * reaches first.
 */
export interface Search extends Game {
  sims?: number;
  /** In milliseconds. */
  movetime?: number;
  /** With a level, `best` is the turn that this level plays, which varies by `seed`. */
  level?: 1 | 2 | 3 | 4 | 5;
  /** A whole number; by default a new one for each call. */
  seed?: number | string;
  /** Gives this many of the best turns a search and a `pv` of their own. */
  lines?: number;
  /** Searches only these turns, as in `"c3 d3"`. */
  only?: string | string[];
  /**
   * Ends the search early. The call then returns what the search has found, with `stopped`. It is
   * instead rejected with the signal's reason if the signal was already aborted, or if the search
   * still has no result 75 ms after the abort.
   */
  signal?: AbortSignal;
}

export interface Proof {
  /** 1, 0 or -1 if the result is certain. */
  proven: 1 | 0 | -1 | null;
  /** The most turns that a proven win or loss takes, counting both players. */
  proven_turns: number | null;
}

export interface Candidate extends Proof {
  turn: string;
  /** The other turns that are its mirror images. One candidate stands for them all. */
  equivalent: string[];
  /** The probability that the network's policy gives this turn and its mirror images. */
  prior: number;
  visits: number;
  /** Null if the search never tried this turn. */
  value: number | null;
  /** The principal variation from this turn on, if `lines` or `only` selected it. */
  pv?: string[];
}

/** The fields of `nutcracker analyze --json`. Values and chances are for the player to move. */
export interface Analysis extends Proof {
  position: string;
  /** Null if the game is over. */
  best: string | null;
  /** From -1 to 1. */
  value: number;
  win: number;
  draw: number;
  loss: number;
  /** The principal variation. */
  pv: string[];
  turns: Candidate[];
  simulations?: number;
  depth?: number;
  /** Present only if `signal` ended the search early. */
  stopped?: true;
  /** Present only if the game is over. */
  result?: Result;
  reason?: string;
  /** White's final lead, if the game counts discs, seeds or points. */
  margin?: number;
}

export interface State {
  position: string;
  /** Every position of the game, the current one last. */
  positions: string[];
  turns: string[];
  /** Empty once the game is over. */
  legal: string[];
  /** 0 for White, 1 for Black. */
  mover: 0 | 1;
  /** Who made each of `turns`. */
  movers: (0 | 1)[];
  /** One letter for each cell, row by row from a1; `"."` where it is empty. */
  cells: string[];
  /** White's and Black's in Nutcrackers, and null in any other game. */
  reserves: { inHand: number; lost: number }[];
  ending: { result: Result; reason: string; margin?: number } | null;
  settings: Record<string, string | number | boolean>;
}

/** What a call rejects with. Its message is the one that the command line gives. */
export interface EngineError extends Error {
  /** Such as `"cell_taken"` or `"bad_model"`. */
  code: string;
  values: Record<string, string | number>;
}

export interface Bot {
  rules: Rules;
  analyze(search?: Search): Promise<Analysis>;
  state(game?: Game): Promise<State>;
  /** Ends the worker and frees its memory. Calls in progress and later calls are rejected. */
  dispose(): Promise<void>;
}

export interface Options {
  /** Which of the folder's models plays; by default its first. */
  rules?: Rules;
  /** Another model, which brings its own rules: a URL, a path in Node, or the bytes of its file. */
  model?: URL | string | ArrayBuffer | ArrayBufferView;
}

/** Loads a bot. Each bot runs in its own worker, and answers its calls one at a time. */
export function load(options?: Options): Promise<Bot>;
