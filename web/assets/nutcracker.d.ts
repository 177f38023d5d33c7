/** A preset's name, or a table of settings. */
export type Rules = string | Record<string, string | number | boolean>;

export type Result = "1-0" | "1/2-1/2" | "0-1";

export interface Game {
  /** Where the game began, as in `"6/6/6/6/6 w p 0"`, which is the default. */
  position?: string;
  /** The turns since then, as in `"c3 d3"`. */
  turns?: string | string[];
}

/** Without `sims` or `movetime`, a search takes one second. With both, it ends at the first. */
export interface Search extends Game {
  sims?: number;
  /** In milliseconds. */
  movetime?: number;
  /** With a level, `best` is the turn that this level plays, which varies by `seed`. */
  level?: 1 | 2 | 3 | 4 | 5;
  /** A whole number; by default a new one for each call. */
  seed?: number | string;
  /** Searches so many best turns equally well, and gives each its `pv`. */
  lines?: number;
  /** Searches no other turns than these, as in `"c3 d3"`. */
  only?: string | string[];
  /**
   * Ends the search, which then gives what it has found, with `stopped`. The call is rejected with
   * the signal's reason if that is already aborted, or if the search has found nothing 75 ms later.
   */
  signal?: AbortSignal;
}

export interface Proof {
  /** 1, 0 or -1 where the result is certain. */
  proven: 1 | 0 | -1 | null;
  /** A proven win or loss comes within so many turns of both players. */
  proven_turns: number | null;
}

export interface Candidate extends Proof {
  turn: string;
  /** The network's own share for it. */
  prior: number;
  visits: number;
  /** Null if it was not tried. */
  value: number | null;
  /** The line that begins with it, where `lines` or `only` has picked it. */
  pv?: string[];
}

/** The fields of `nutcracker analyze --json`. Values and chances are for the player to move. */
export interface Analysis extends Proof {
  position: string;
  /** Null where the game is over. */
  best: string | null;
  /** From -1 to 1. */
  value: number;
  win: number;
  draw: number;
  loss: number;
  /** The expected line. */
  pv: string[];
  turns: Candidate[];
  simulations?: number;
  depth?: number;
  /** Only where `signal` has cut the search short. */
  stopped?: true;
  /** Only where the game is over. */
  result?: Result;
  reason?: string;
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
  /** One letter for each cell, row by row from a1; `"."` where it is empty. */
  cells: string[];
  /** White's and Black's. */
  reserves: { inHand: number; lost: number }[];
  ending: { result: Result; reason: string } | null;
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
  /**
   * Ends its worker, and frees its memory. Calls that are under way, and later ones, are rejected.
   */
  dispose(): Promise<void>;
}

export interface Options {
  /** Which of the folder's models plays; by default its first. */
  rules?: Rules;
  /** Another model, which brings its own rules: a URL, a path in Node, or the bytes of its file. */
  model?: URL | string | ArrayBuffer | ArrayBufferView;
}

/** Each bot has a worker of its own, and answers its calls in turn. */
export function load(options?: Options): Promise<Bot>;
