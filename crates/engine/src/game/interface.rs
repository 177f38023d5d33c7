//! The [`Game`] trait.

use std::fmt::Debug;

use super::{
    Board, Ending, Fact, FeatureGroup, FeatureKind, Foregone, Look, Modules, NextMover, Outcome,
    Page, RuleTable, Side, TurnCells, TurnFeatures, defaults, notation,
};
use crate::Result;
use crate::settings::Setting;

/// A game for two players, without chance or hidden information. A value of this type is one set of
/// rules. A *turn* is one player's move, also called a ply. A player may make several in a row.
///
/// # What a first game needs
///
/// The two types and these ten methods are enough to train, play and export.
/// `examples/tic_tac_toe.rs` implements nothing else.
///
/// - **The rules:** [`rules`](Game::rules), [`start`](Game::start), [`mover`](Game::mover),
///   [`turns`](Game::turns), [`play`](Game::play), [`ending`](Game::ending).
/// - **The board:** [`board`](Game::board), and [`cells`](Game::cells) or
///   [`counts`](Game::counts). What belongs to no cell goes into [`facts`](Game::facts).
/// - **Notation:** [`format_position`](Game::format_position),
///   [`parse_position`](Game::parse_position).
///
/// By default, a turn is the number of a cell, or the next number for a pass. A game with other
/// turns implements [`turn_codes`](Game::turn_codes), and if they are no numbers also
/// [`encode_turn`](Game::encode_turn).
///
/// If a position can occur twice in a game, [`quiet_turns`](Game::quiet_turns) is needed as well.
/// [`check_conformance`](super::check_conformance) tests that the methods agree with each other.
///
/// Mark the small methods `#[inline(always)]`. They are then compiled into the search with the
/// machine's best vector instructions.
///
/// # Optional methods
///
/// All other methods have defaults. Symmetries are the usual next step.
///
/// - **The size of a win:** [`margin`](Game::margin).
/// - **Repetition:** [`quiet_turns`](Game::quiet_turns), [`repetitions`](Game::repetitions).
/// - **Symmetries, which multiply the training data:** [`symmetries`](Game::symmetries),
///   [`map_position`](Game::map_position), [`map_turn`](Game::map_turn).
/// - **The page, the terminal and typed input:** [`format_turn`](Game::format_turn),
///   [`letters`](Game::letters), [`scores`](Game::scores), [`look`](Game::look),
///   [`column_label`](Game::column_label), [`split_turns`](Game::split_turns),
///   [`why_illegal`](Game::why_illegal), [`expect_reachable`](Game::expect_reachable).
/// - **Rule variants and settings:** [`rule_settings`](Game::rule_settings),
///   [`with_rules`](Game::with_rules), [`presets`](Game::presets),
///   [`training_settings`](Game::training_settings).
/// - **Hand-made features:** [`feature_groups`](Game::feature_groups),
///   [`state_features`](Game::state_features), [`turn_features`](Game::turn_features),
///   [`turn_cells`](Game::turn_cells), [`features_like`](Game::features_like).
/// - **Phases:** [`phases`](Game::phases), [`phase`](Game::phase),
///   [`phase_name`](Game::phase_name), [`crucial_turns`](Game::crucial_turns).
/// - **Speed:** [`key`](Game::key), [`foregone`](Game::foregone), [`most_turns`](Game::most_turns),
///   [`count_turns`](Game::count_turns), [`specialised`](Game::specialised),
///   [`ALTERNATES`](Game::ALTERNATES).
/// - **The `alphabeta` baseline:** [`heuristic`](Game::heuristic),
///   [`is_capture`](Game::is_capture).
/// - **The solver:** [`without_quiet_turns`](Game::without_quiet_turns),
///   [`smaller`](Game::smaller).
/// - **Other tools:** [`all_turns`](Game::all_turns), [`komi`](Game::komi), [`page`](Game::page),
///   [`modules`](Game::modules).
pub trait Game: Clone + Send + Sync + 'static {
    /// The state of the game: everything that decides what may happen next, including the player
    /// to move, but not the earlier positions.
    type Position: Copy + Eq + Debug + Send + Sync + 'static;
    /// One decision of the player to move: a whole move, or one step of a compound move.
    type Turn: Copy + Eq + Debug + Send + Sync + 'static;

    // ---- Required: the rules ----

    /// The name and the settings of these rules, as models, runs and records store them. For a game
    /// without settings, [`RuleTable::named`] is enough.
    fn rules(&self) -> RuleTable;

    /// The position in which a game begins. White must be the player to move.
    fn start(&self) -> Self::Position;

    /// The player to move. It may be the same before and after a turn: for an extra move, for the
    /// next step of a compound move, or because the opponent cannot move.
    fn mover(&self, position: &Self::Position) -> Side;

    /// Appends every legal turn to `turns`, and none if the game has been won. It may ignore the
    /// rules for draws.
    fn turns(&self, position: &Self::Position, turns: &mut Vec<Self::Turn>);

    /// The position after a legal turn.
    fn play(&self, position: &Self::Position, turn: Self::Turn) -> Self::Position;

    /// How the game has ended, or `None` if it goes on, in which case there must be a legal turn.
    /// Draws by repetition are left to [`Game::repetitions`].
    fn ending(&self, position: &Self::Position) -> Option<Ending>;

    // ---- Required: notation ----

    /// Writes a position as one line. [`notation::format_board`] and
    /// [`notation::format_numbers`] write the usual forms.
    fn format_position(&self, position: &Self::Position) -> String;

    /// Reads what [`Game::format_position`] writes, and refuses impossible positions.
    fn parse_position(&self, text: &str) -> Result<Self::Position>;

    // ---- The position as the network sees it: a board, with marks or counts, and any facts ----

    /// The board's size, and what its cells can hold.
    fn board(&self) -> Board;

    /// Calls `mark(plane, cell)` for every input that is 1, with `cell = row * columns + column`.
    /// Typically plane 0 has the mover's pieces, and plane 1 the opponent's.
    #[inline(always)]
    fn cells(&self, _position: &Self::Position, _mark: impl FnMut(usize, usize)) {}

    /// Calls `count(cell, number)` at most once for each cell, with the seeds in a pit or the
    /// height of a stack. The other cells have 0. It needs a board [`Board::with_counts`].
    #[inline(always)]
    fn counts(&self, _position: &Self::Position, _count: impl FnMut(usize, usize)) {}

    /// Calls `fact` with everything else that the network should know, such as a score or the
    /// pieces in hand. Every position must give the same facts, in the same order and with the
    /// same ranges.
    #[inline(always)]
    fn facts(&self, _position: &Self::Position, _fact: impl FnMut(Fact)) {}

    // ---- Optional: keys, and turns other than a cell or a pass ----

    /// A hash of the position. The search treats two positions with the same key as one, so
    /// positions that play differently need different keys. It need not be well mixed, but
    /// [`mix`](super::mix) helps to combine several words.
    ///
    /// The default hashes the mover, the marks, the counts and the facts. A game needs its own if
    /// those leave out any part of a position but its count of quiet turns.
    #[inline(always)]
    fn key(&self, position: &Self::Position) -> u64 {
        defaults::key(self, position)
    }

    /// The turn's index in the policy: a number below [`Game::turn_codes`] that no other legal turn
    /// of the position has. Shards store games as these codes.
    ///
    /// By default, a turn of an unsigned integer type is its own code. Any other type needs this.
    #[inline(always)]
    fn encode_turn(&self, turn: Self::Turn) -> u32 {
        defaults::turn_code(turn)
    }

    /// The size of the policy: one more than the highest code of a turn. By default there is a code
    /// for each cell, and a last one for a pass.
    fn turn_codes(&self) -> usize {
        self.board().cells() + 1
    }

    /// Writes a turn as one word. Turns are read by comparing text with the legal ones, so there is
    /// no method to parse them.
    ///
    /// With the default number of [`Game::turn_codes`], it writes a cell such as `c3`, or `pass`.
    /// With any other, it writes the turn's code plus one.
    fn format_turn(&self, turn: Self::Turn) -> String {
        defaults::turn_name(self, turn)
    }

    // ---- Optional: the size of a win ----

    /// White's discs, seeds or points minus Black's, in a position that has an ending. It must not
    /// favour the loser, and is 0 in a draw. `None` stands for an ending at which nothing is
    /// counted.
    fn margin(&self, _position: &Self::Position) -> Option<f64> {
        None
    }

    // ---- Optional: repetition, for a game in which positions can recur ----

    /// The number of turns since the last irreversible one, like the halfmove clock in chess. No
    /// position before that turn can recur. A game whose keys can recur must implement this.
    #[inline(always)]
    fn quiet_turns(&self, _position: &Self::Position) -> u32 {
        0
    }

    /// How many occurrences of a position draw the game, or 0 if there is no such rule.
    fn repetitions(&self) -> u32 {
        0
    }

    // ---- Optional: symmetries, which multiply the training data ----

    /// The number of symmetries. Symmetry 0 is the identity.
    fn symmetries(&self) -> usize {
        1
    }

    /// The image of a position under a symmetry.
    fn map_position(&self, position: &Self::Position, _symmetry: usize) -> Self::Position {
        *position
    }

    /// The image of a turn under a symmetry.
    fn map_turn(&self, turn: Self::Turn, _symmetry: usize) -> Self::Turn {
        turn
    }

    // ---- Optional: the page, the terminal and typed input ----

    /// The letter on each cell, as White sees the board: upper case for White, lower case for
    /// Black, and `.` for an empty cell. With `None`, the pieces are found from [`Game::cells`].
    fn letters(&self, _position: &Self::Position) -> Option<Vec<char>> {
        None
    }

    /// White's and Black's points so far, which are shown beside the board. With `None`, the
    /// [`Game::facts`] are shown.
    fn scores(&self, _position: &Self::Position) -> Option<[f64; 2]> {
        None
    }

    /// The shape of the cells, and the rules in words.
    fn look(&self) -> Look {
        Look::squares()
    }

    /// The label under a column of a drawn board.
    fn column_label(&self, column: usize) -> char {
        char::from(b'a' + (column % 26) as u8)
    }

    /// Splits a written list of turns into single turns.
    fn split_turns(&self, text: &str) -> Vec<String> {
        notation::words(text)
    }

    /// Explains why `text` cannot be played. It is in lower case, and names no legal turn.
    fn why_illegal(&self, _position: &Self::Position, _text: &str) -> Option<String> {
        None
    }

    /// Refuses a position that a user has entered but that no game can reach. Stored positions are
    /// not checked.
    fn expect_reachable(&self, _position: &Self::Position) -> Result<()> {
        Ok(())
    }

    // ---- Optional: rule variants and settings ----

    /// The keys under `[rules]` that a user may set. A game that has any also needs
    /// [`Game::with_rules`].
    fn rule_settings(&self) -> Vec<Setting> {
        Vec::new()
    }

    /// The same game under other rules. The table has every key. An error should name the key that
    /// is wrong.
    fn with_rules(&self, rules: &RuleTable) -> Result<Self> {
        rules.expect_same("what is asked for", &self.rules(), "this program's game")?;
        Ok(self.clone())
    }

    /// The sets of rules that `--rules` accepts by name, the default first. All must have the same
    /// [`RuleTable::preset`].
    fn presets(&self) -> Vec<(&'static str, RuleTable)> {
        Vec::new()
    }

    /// The training settings in which this game differs from the defaults, in the format of a file
    /// for `--config`.
    fn training_settings(&self) -> &'static str {
        ""
    }

    // ---- Optional: hand-made features and other inputs of the network ----

    /// The network's inputs. By default they are the marks of [`Game::cells`] and the code of each
    /// turn. A game that replaces this also replaces [`Game::state_features`] and
    /// [`Game::turn_features`]. Counts and facts get groups of their own in either case.
    fn feature_groups(&self) -> Vec<FeatureGroup> {
        vec![
            cells_group(self.board()),
            FeatureGroup::new("turns", 1, FeatureKind::TurnRow, self.turn_codes(), 1),
        ]
    }

    /// Calls `add(group, index)` for each active feature of the position. `group` is an index into
    /// [`Game::feature_groups`].
    #[inline(always)]
    fn state_features(&self, position: &Self::Position, mut add: impl FnMut(usize, usize)) {
        let cells = self.board().cells();
        self.cells(position, |plane, cell| add(0, plane * cells + cell));
    }

    /// Passes the features of each of `turns` to `features`, in order.
    #[inline(always)]
    fn turn_features(
        &self,
        _position: &Self::Position,
        turns: &[Self::Turn],
        features: &mut impl TurnFeatures,
    ) {
        for &turn in turns {
            features.row(1, self.encode_turn(turn) as usize);
            features.end_turn();
        }
    }

    /// The cells that a turn touches. With `None` they are found by playing the turn and comparing
    /// the marks, which is slower.
    #[inline(always)]
    fn turn_cells(&self, _position: &Self::Position, _turn: Self::Turn) -> Option<TurnCells> {
        None
    }

    /// Maps each index of a feature group to the most similar index on the board of `other`, so
    /// that training can start from a model for that board. With `None`, a group is carried over
    /// only if its size allows it.
    fn features_like(&self, other: &Self, group: &FeatureGroup) -> Option<Vec<Option<usize>>> {
        let [board, other] = [self.board(), other.board()];
        if *group != cells_group(board) {
            return None;
        }
        let similar_index = |index: usize| {
            let plane = index / board.cells();
            let cell = board.like_cell(index % board.cells(), other);
            Some(plane * other.cells() + cell)
        };
        Some((0..group.size).map(similar_index).collect())
    }

    // ---- Optional: phases, for a game whose stages play differently ----

    /// The number of phases. Each has a value head of its own.
    fn phases(&self) -> usize {
        1
    }

    /// The phase of a position, below [`Game::phases`].
    #[inline(always)]
    fn phase(&self, _position: &Self::Position) -> usize {
        0
    }

    /// The name of a phase in the output of `accuracy`. Phases with the same name are counted
    /// together.
    fn phase_name(&self, phase: usize) -> String {
        format!("phase {phase}")
    }

    /// For a game that is mostly decided in its first phase: the number of turns that the mover has
    /// left in that phase. On a clock, those turns get most of the time.
    fn crucial_turns(&self, _position: &Self::Position) -> u32 {
        0
    }

    // ---- Optional: speed ----

    /// A promise that the mover changes with every turn, so that the search need not look.
    const ALTERNATES: bool = false;

    /// A result that can be seen without a search, in a position that has no ending. `None` is
    /// always allowed.
    #[inline(always)]
    fn foregone(&self, _position: &Self::Position) -> Option<Foregone> {
        None
    }

    /// An upper bound on the number of legal turns in a position.
    fn most_turns(&self) -> usize {
        self.turn_codes()
    }

    /// The number of legal turns, for a game that can count them faster than it can list them in
    /// `scratch`.
    #[inline(always)]
    fn count_turns(&self, position: &Self::Position, scratch: &mut Vec<Self::Turn>) -> usize {
        scratch.clear();
        self.turns(position, scratch);
        scratch.len()
    }

    /// Calls `work` with this game. A game with rarely used rules may pass a copy in which those
    /// rules are constants, so that a tight loop is compiled without them.
    #[inline(always)]
    fn specialised<R>(&self, mut work: impl FnMut(&Self) -> R) -> R {
        work(self)
    }

    // ---- Optional: the `alphabeta` baseline ----

    /// A hand-made evaluation for the player to move, from -10,000 to 10,000. No network sees it.
    /// Training rates a game without one against `uct`.
    #[inline(always)]
    fn heuristic(&self, _position: &Self::Position) -> i32 {
        0
    }

    /// Whether a turn changes so much that `alphabeta` should try it first, and follow it in its
    /// quiescence search. The weak levels also prefer such turns.
    #[inline(always)]
    fn is_capture(&self, _turn: Self::Turn) -> bool {
        false
    }

    // ---- Optional: the solver ----

    /// For a game that is drawn after a number of quiet turns, unless the last of them wins: the
    /// position with its count of quiet turns set to 0, and that number. Any position that plays
    /// the same for its mover will do.
    ///
    /// With `None`, `solve` must store each position once for every count.
    #[inline(always)]
    fn without_quiet_turns(&self, _position: &Self::Position) -> Option<(Self::Position, u32)> {
        None
    }

    /// The same game with fewer positions. `solve` suggests it if this one is too large.
    fn smaller(&self) -> Option<Self> {
        None
    }

    // ---- Optional: other tools ----

    /// A fixed list that contains the legal turns of every position, for libraries that need an
    /// action space.
    fn all_turns(&self) -> Option<Vec<String>> {
        None
    }

    /// The points that the second player gets, in a game such as Go. Only GTP needs them: an
    /// outside engine is told them, and a board program's komi is compared with them.
    fn komi(&self) -> Option<f64> {
        None
    }

    /// Gives a game the pieces, the words and the editor of Nutcrackers on the page. Any other game
    /// leaves this out.
    fn page(&self) -> Option<&dyn Page<Self>> {
        None
    }

    /// The optional parts of the rules, for `balance` to assess.
    fn modules(&self) -> Option<&dyn Modules<Self>> {
        None
    }
}

/// The default feature group of a position: one index for each plane and cell.
fn cells_group(board: Board) -> FeatureGroup {
    let marks = board.planes * board.cells();
    FeatureGroup::new("cells", 1, FeatureKind::State, marks, marks)
}

/// The legal turns as a new list. It allocates, so a hot loop should call [`Game::turns`].
pub fn list_turns<G: Game>(game: &G, position: &G::Position) -> Vec<G::Turn> {
    let mut turns = Vec::new();
    game.turns(position, &mut turns);
    turns
}

/// Whether the player to move has a turn that wins the game.
pub(crate) fn can_win_at_once<G: Game>(game: &G, position: &G::Position) -> bool {
    let won = Outcome::won_by(game.mover(position));
    list_turns(game, position).into_iter().any(|turn| {
        let ending = game.ending(&game.play(position, turn));
        ending.is_some_and(|ending| ending.outcome == won)
    })
}

/// Whether the opponent can answer a turn by winning the game at once.
pub(crate) fn allows_win_at_once<G: Game>(game: &G, position: &G::Position, turn: G::Turn) -> bool {
    let next = game.play(position, turn);
    NextMover::between(game, position, &next) == NextMover::Opponent && can_win_at_once(game, &next)
}

/// [`Game::foregone`], but only if it holds whatever positions came before. A player who seems lost
/// may have a turn that draws by repetition.
#[inline(always)]
pub fn foregone<G: Game>(game: &G, position: &G::Position) -> Option<Foregone> {
    match game.foregone(position) {
        Some(Foregone::Loss) if game.repetitions() > 0 && game.quiet_turns(position) > 0 => None,
        other => other,
    }
}
