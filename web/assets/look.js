// What the page does differently for Nutcrackers and for any other game.

import { OTHER_GAME } from "./identity.js";
import { NUTCRACKERS_LOOK } from "./nutcrackers-look.js";
import { PLAIN_LOOK } from "./plain-look.js";

/** @import { Geometry, Picture } from "./board.js" */
/** @import { Preset } from "./engine.js" */
/** @import { Game, Step } from "./game.js" */
/** @import { Session } from "./session.js" */

/**
 * Makes a button for the prompt, whose action is followed by a redraw.
 * @typedef {(id: string, action: () => void, ...content: (Node | string)[]) => HTMLElement} Choice
 */

/**
 * Builds a turn from clicks on the board, and shows how far that has come.
 * @typedef {object} Picker
 * @property {(cell: string) => void} pick
 * @property {(cell: string) => boolean} mayDrag
 * @property {(cell: string) => void} lift Selects the piece that a drag begins with
 * @property {() => void} reset
 * @property {() => string} prompt What to do next. It is empty while nothing is selected
 * @property {(choice: Choice) => HTMLElement[]} choices The buttons that belong to a turn
 * @property {boolean} isHalfway Whether the turn must be finished or cancelled first
 * @property {(better?: string) => Picture} picture `better` is a turn to show in place of the last
 */

/**
 * A text that takes `rules` and `settings` also takes a stored game's.
 * @typedef {Pick<Preset, "rules" | "settings" | "board">} Rules
 */

/**
 * @typedef {object} Look
 * @property {(session: Session) => Picker} newPicker
 * @property {Geometry} emptyBoard What is shown until the engine has answered
 * @property {(game: Game) => string} introduction
 * @property {(view: Step) => string} action The key of the words that ask for a turn
 * @property {(turn: string, before: Step, mood: "report" | "advice") => string} turnText
 * @property {(side: number) => Element} pieceOfSide
 * @property {(game: Game, view: Step, side: number) => Element[]} holdings Shown beside a name
 * @property {(rules: Rules) => string} houseRulesText Empty for a preset
 * @property {(rules: Rules) => string} aboutPreset
 * @property {boolean} showsOnlyPreset Whether a preset is described even if there is no other
 * @property {(level: string) => string} aboutLevel
 * @property {(rules: Rules) => string[]} rulesText
 * @property {boolean} readsNotation Whether the page reads turns and positions, as the editor must
 */

/** @type {Look} */
export const look = OTHER_GAME ? PLAIN_LOOK : NUTCRACKERS_LOOK;
