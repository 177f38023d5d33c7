// Every word of the page, in English and in Ukrainian.

/** @type {Record<string, [string, string]>} */
const WORDS = {
  title: ["Nutcrackers", "Лускунчики"],
  otherLanguage: ["Українська", "English"],
  rules: ["Rules", "Правила"],
  close: ["Close", "Закрити"],
  undo: ["Undo", "Хід назад"],
  hint: ["Hint", "Підказка"],
  retry: ["Try again", "Спробувати ще"],
  chances: ["Chances", "Шанси"],
  turns: ["Turns", "Ходи"],
  preset: ["Game", "Гра"],
  base: ["Base game", "Базова гра"],
  generals: ["Generals", "Генерали"],
  fortress: ["Ice Fortress", "Крижана фортеця"],
  full: ["Both modules", "Обидва модулі"],
  dara: ["Dara", "Дара"],
  youPlay: ["You play", "Ваш колір"],
  white: ["White", "Білі"],
  black: ["Black", "Чорні"],
  draw: ["Draw", "Нічия"],
  level: ["Level", "Рівень"],
  level1: ["1 · Child", "1 · Дитина"],
  level2: ["2 · Beginner", "2 · Новачок"],
  level3: ["3 · Practised", "3 · Аматор"],
  level4: ["4 · Master", "4 · Майстер"],
  level5: ["5 · Full strength", "5 · Повна сила"],
  newGame: ["New game", "Нова гра"],
  save: ["Save", "Зберегти"],
  load: ["Load", "Відкрити"],
  setUp: ["Set up a position", "Розставити позицію"],
  toMove: ["To move", "Чий хід"],
  phase: ["Phase", "Етап"],
  placement: ["Placement", "Розстановка"],
  movement: ["Movement", "Рух"],
  playFromHere: ["Play from here", "Грати звідси"],
  clear: ["Clear", "Очистити"],
  cancel: ["Cancel", "Скасувати"],
  inHand: ["in hand", "у запасі"],
  captured: ["captured", "захоплено"],
  ".": ["empty", "порожньо"],
  n: ["Nutcracker", "Лускунчик"],
  g: ["General", "Генерал"],
  f: ["Fortress", "Фортеця"],
  decline: ["Do not capture", "Не захоплювати"],
  place: ["Your turn: place a piece.", "Ваш хід: поставте фігуру."],
  move: ["Your turn: pick a piece to move.", "Ваш хід: оберіть фігуру."],
  aim: ["Pick where it goes.", "Оберіть клітинку."],
  capture: ["A line! Pick a piece to capture.", "Три в ряд! Оберіть, кого захопити."],
  thinking: ["Thinking…", "Думаю…"],
  editing: ["Pick a piece, then its cells.", "Оберіть фігуру, а потім клітинки."],
  won: ["You win", "Ви перемогли"],
  lost: ["The bot wins", "Бот переміг"],
  captures: ["enough pieces are captured", "захоплено достатньо фігур"],
  blocked: ["no turn is left", "ходів не лишилося"],
  repetition: ["the position keeps repeating", "позиція повторюється"],
  quiet: ["too long without a capture", "надто довго без захоплень"],
  failed: ["That did not work", "Не вдалося"],
  keys: [
    "Keyboard: Tab to the board, the arrows to move, Enter to pick, Escape to pick again.",
    "Клавіатура: Tab — до дошки, стрілки — рух, Enter — вибрати, Escape — скасувати вибір.",
  ],
};

let language = navigator.language.startsWith("uk") ? 1 : 0;

export const languageCode = () => ["en", "uk"][language];

/** @type {(code: string) => void} */
export function setLanguage(code) {
  language = code === "uk" ? 1 : 0;
}

/** @type {(key: string) => string} */
export const word = (key) => WORDS[key]?.[language] ?? key;

/** @type {(letter: string) => string} */
export function pieceName(letter) {
  if (letter === ".") return word(letter);
  return `${word(letter.toLowerCase())} (${word(letter === letter.toUpperCase() ? "white" : "black")})`;
}

/** @type {(settings: import("./server.js").Settings) => string[]} */
export function rulesText(settings) {
  const { pieces, captures_to_win: goal, fortress_after: after, quiet_limit: quiet, repetitions } = settings;
  /** @type {[boolean, string, string][]} */
  const rules = [
    [
      true,
      `Each player has ${pieces} pieces. Take turns to place them on empty cells, White first. You may not place four in a row or a column.`,
      `Фігур у кожного гравця: ${pieces}. Ставте їх по черзі на вільні клітинки, білі — перші. Ставити чотири в ряд не можна.`,
    ],
    [
      true,
      "When all stand, a turn moves one piece one cell up, down, left or right, to an empty cell.",
      "Коли всі фігури на дошці, за хід одна фігура переходить на сусідню вільну клітинку: вгору, вниз, ліворуч або праворуч.",
    ],
    [
      true,
      "If the piece that moved now stands in a line of exactly three, capture any one enemy piece. Lines made during placement, and runs of four, capture nothing.",
      "Якщо фігура, що походила, стала в ряд рівно з трьох, захопіть будь-яку одну фігуру суперника. Ряди, складені під час розстановки, і ряди з чотирьох не захоплюють.",
    ],
    [settings.must_capture, "A capture cannot be declined.", "Від захоплення не можна відмовитися."],
    [!settings.must_capture, "You may decline a capture.", "Від захоплення можна відмовитися."],
    [settings.long_lines === "forbidden", "A move may not make four in a row.", "Ходом не можна скласти чотири в ряд."],
    [settings.protect_lines, "A piece in a line of three cannot be captured.", "Фігуру в ряду з трьох захопити не можна."],
    [
      settings.generals,
      "One of your pieces is the General. It may also jump over one neighbouring piece. It cannot be captured while another capturable piece of yours stands in its row or its column.",
      "Одна з ваших фігур — Генерал. Він може також перестрибнути одну сусідню фігуру. Його не захопити, доки в його рядку чи стовпці стоїть інша ваша фігура, яку можна захопити.",
    ],
    [
      settings.fortress,
      `Once you have lost ${after} pieces, you may spend one turn to put your Fortress on an empty cell, but not as the fourth in a row. It counts in your lines, never moves, and can be neither captured nor jumped.`,
      `Коли ваші втрати сягнуть ${after}, ви можете один раз замість ходу поставити Фортецю на вільну клітинку, але не четвертою в ряд. Вона входить у ваші ряди й не рухається; її не можна ні захопити, ні перестрибнути.`,
    ],
    [
      true,
      `You win with ${goal} captures, or when your opponent has no turn.`,
      `Ви перемагаєте, коли захоплено фігур: ${goal}, або коли суперникові нічим ходити.`,
    ],
    [true, `It is a draw after ${quiet} turns without a capture.`, `Нічия настає, коли ходів без захоплення вже ${quiet}.`],
    [
      repetitions > 0,
      `It is a draw when a position occurs ${repetitions} times.`,
      `Нічия настає й тоді, коли та сама позиція виникає ${repetitions}-й раз.`,
    ],
    [
      true,
      "The board's size, who starts and the draws are this program's decisions, where the publisher's rules are silent.",
      "Розмір дошки, перший хід і нічиї визначає ця програма: правила видавця про них мовчать.",
    ],
  ];
  return rules.filter(([applies]) => applies).map((rule) => (language ? rule[2] : rule[1]));
}
