//! The [`Game`] trait.

use std::fmt::Debug;

use super::{
    Board, Ending, FeatureGroup, FeatureKind, Foregone, Modules, Page, RuleTable, Side, TurnCells,
    TurnFeatures, notation,
};
use crate::Result;
use crate::settings::Setting;

/// A game for two players who move in turn, without chance or hidden information.
///
/// A value of this type is one set of rules. Only the methods without a default are needed to train
/// and play; [`check_conformance`] tests that they fit together. Mark the small ones
/// `#[inline(always)]`, so that they are compiled into the search with the machine's best
/// instructions.
pub trait Game: Clone + Send + Sync + 'static {
    /// Everything that decides what may happen next, except earlier positions.
    type Position: Copy + Eq + Debug + Send + Sync + 'static;
    /// One whole turn.
    type Turn: Copy + Eq + Debug + Send + Sync + 'static;

    /// The rules, as models, runs and records store them.
    fn rules(&self) -> RuleTable;

    /// The position in which a game begins.
    fn start(&self) -> Self::Position;

    /// The player to move.
    fn mover(&self, position: &Self::Position) -> Side;

    /// Appends every legal turn, and none once the game is won. It may ignore the draw rules.
    fn turns(&self, position: &Self::Position, turns: &mut Vec<Self::Turn>);

    /// The position after a legal turn.
    fn play(&self, position: &Self::Position, turn: Self::Turn) -> Self::Position;

    /// How the game has ended, repetition aside. A position without an ending has a legal turn.
    fn ending(&self, position: &Self::Position) -> Option<Ending>;

    /// A number that differs between positions that are no repetition of each other. It need not be
    /// well mixed.
    fn key(&self, position: &Self::Position) -> u64;

    /// A number below [`Game::turn_codes`] that tells a turn from the others. Rematch files store
    /// it.
    fn encode_turn(&self, turn: Self::Turn) -> u32;

    /// One more than the highest code of a turn.
    fn turn_codes(&self) -> usize;

    /// A turn as one word.
    fn format_turn(&self, turn: Self::Turn) -> String;

    /// A position as one line.
    fn format_position(&self, position: &Self::Position) -> String;

    /// Reads what [`Game::format_position`] writes, and refuses impossible positions.
    fn parse_position(&self, text: &str) -> Result<Self::Position>;

    /// The size of the board, as a network sees it.
    fn board(&self) -> Board;

    /// Calls `mark(plane, cell)` for everything on the board, with `cell = row * columns + column`.
    fn cells(&self, position: &Self::Position, mark: impl FnMut(usize, usize));

    /// Refuses a position that a user has entered, and that no game can come to. One that was
    /// stored is not asked about.
    fn expect_reachable(&self, _position: &Self::Position) -> Result<()> {
        Ok(())
    }

    /// The occurrence of a position that draws the game, or 0 for no such rule.
    fn repetitions(&self) -> u32 {
        0
    }

    /// The number of turns since the last one that cannot be undone. No older position can repeat,
    /// so a game whose keys can recur needs this.
    #[inline(always)]
    fn quiet_turns(&self, _position: &Self::Position) -> u32 {
        0
    }

    /// For a game that is drawn after so many quiet turns, unless the last of them wins: the
    /// position with that count at 0, and the limit. Any position that plays alike for its mover
    /// will do. With `None`, `solve` needs a position for each count.
    #[inline(always)]
    fn without_quiet_turns(&self, _position: &Self::Position) -> Option<(Self::Position, u32)> {
        None
    }

    /// The same game with fewer positions, for `solve` to suggest where this one is too large.
    fn smaller(&self) -> Option<Self> {
        None
    }

    /// The number of legal turns, where it can be had faster than by listing them in `scratch`.
    #[inline(always)]
    fn count_turns(&self, position: &Self::Position, scratch: &mut Vec<Self::Turn>) -> usize {
        scratch.clear();
        self.turns(position, scratch);
        scratch.len()
    }

    /// Calls `work` with this game. One with rules that are seldom used may pass a copy in which
    /// those are constants, so that a tight loop is compiled without them.
    #[inline(always)]
    fn specialised<R>(&self, mut work: impl FnMut(&Self) -> R) -> R {
        work(self)
    }

    /// A bound on the number of legal turns.
    fn most_turns(&self) -> usize {
        self.turn_codes()
    }

    /// What is plain about a position that has no ending. `None` is always allowed.
    #[inline(always)]
    fn foregone(&self, _position: &Self::Position) -> Option<Foregone> {
        None
    }

    /// The number of symmetries. Symmetry 0 changes nothing.
    fn symmetries(&self) -> usize {
        1
    }

    /// A position under a symmetry.
    fn map_position(&self, position: &Self::Position, _symmetry: usize) -> Self::Position {
        *position
    }

    /// A turn under a symmetry.
    fn map_turn(&self, turn: Self::Turn, _symmetry: usize) -> Self::Turn {
        turn
    }

    /// The network's inputs. By default: the marks of [`Game::cells`], and the code of each turn.
    fn feature_groups(&self) -> Vec<FeatureGroup> {
        vec![
            cells_group(self.board()),
            FeatureGroup::new("turns", 1, FeatureKind::TurnRow, self.turn_codes(), 1),
        ]
    }

    /// Calls `add(group, index)` for each active feature of the position, numbering groups by their
    /// place in [`Game::feature_groups`].
    #[inline(always)]
    fn state_features(&self, position: &Self::Position, mut add: impl FnMut(usize, usize)) {
        let cells = self.board().cells();
        self.cells(position, |plane, cell| add(0, plane * cells + cell));
    }

    /// Describes each of `turns`, in order.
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

    /// For each index of a feature group, the one that is most like it on the board of `other`.
    /// That lets a model begin with what was learned there. With `None`, a group is carried over
    /// only if its size allows it.
    fn features_like(&self, other: &Self, group: &FeatureGroup) -> Option<Vec<Option<usize>>> {
        let [board, other] = [self.board(), other.board()];
        let like = |mark: usize| {
            Some(
                mark / board.cells() * other.cells() + board.like_cell(mark % board.cells(), other),
            )
        };
        (*group == cells_group(board)).then(|| (0..group.size).map(like).collect())
    }

    /// The number of phases that get a value head of their own.
    fn phases(&self) -> usize {
        1
    }

    /// The phase of a position, below [`Game::phases`].
    #[inline(always)]
    fn phase(&self, _position: &Self::Position) -> usize {
        0
    }

    /// What `accuracy` calls a phase. Phases of one name are counted together.
    fn phase_name(&self, phase: usize) -> String {
        format!("phase {phase}")
    }

    /// Where games are mostly decided in their first phase: the turns that the mover has left in
    /// it. They get most of a clock's time.
    fn crucial_turns(&self, _position: &Self::Position) -> u32 {
        0
    }

    /// The `alphabeta` baseline's guess at a position for the player to move, within ±10,000. No
    /// network sees it. A game without one is rated against `uct`.
    #[inline(always)]
    fn heuristic(&self, _position: &Self::Position) -> i32 {
        0
    }

    /// Whether a turn changes so much that `alphabeta` should try it first, and look past its
    /// horizon for it.
    #[inline(always)]
    fn is_capture(&self, _turn: Self::Turn) -> bool {
        false
    }

    /// Splits a written list of turns into single ones.
    fn split_turns(&self, text: &str) -> Vec<String> {
        notation::words(text)
    }

    /// Why `text`, which is in lower case and names no legal turn, cannot be played.
    fn why_illegal(&self, _position: &Self::Position, _text: &str) -> Option<String> {
        None
    }

    /// The letter on each cell, numbered as for [`Game::cells`]: upper case for White, `.` where it
    /// is empty. Without one, a terminal shows the position's text.
    fn letters(&self, _position: &Self::Position) -> Option<Vec<char>> {
        None
    }

    /// The label under a column of a drawn board.
    fn column_label(&self, column: usize) -> char {
        char::from(b'a' + (column % 26) as u8)
    }

    /// The sets of rules that `--rules` takes by name, the usual one first. All must have the same
    /// [`RuleTable::preset`].
    fn presets(&self) -> Vec<(&'static str, RuleTable)> {
        Vec::new()
    }

    /// The keys under `[rules]` that a user may set. A game that has some also needs
    /// [`Game::with_rules`].
    fn rule_settings(&self) -> Vec<Setting> {
        Vec::new()
    }

    /// The same game under other rules, which have every key. An error names the key that is wrong.
    fn with_rules(&self, rules: &RuleTable) -> Result<Self> {
        rules
            .expect_same("what is asked for", &self.rules(), "this program's game")
            .map(|()| self.clone())
    }

    /// The settings in which its training differs from the defaults, as a file for `--config` would
    /// give them.
    fn training_settings(&self) -> &'static str {
        ""
    }

    /// A fixed list that holds the legal turns of every position, for libraries that need an action
    /// space.
    fn all_turns(&self) -> Option<Vec<String>> {
        None
    }

    /// What the page for a browser needs, for a game that it can show.
    fn page(&self) -> Option<&dyn Page<Self>> {
        None
    }

    /// The optional parts of the rules, for `balance` to judge.
    fn modules(&self) -> Option<&dyn Modules<Self>> {
        None
    }
}

fn cells_group(board: Board) -> FeatureGroup {
    let marks = board.planes * board.cells();
    FeatureGroup::new("cells", 1, FeatureKind::State, marks, marks)
}

/// The legal turns as a new list, for code that is not hot.
pub fn list_turns<G: Game>(game: &G, position: &G::Position) -> Vec<G::Turn> {
    let mut turns = Vec::new();
    game.turns(position, &mut turns);
    turns
}

/// [`Game::foregone`], as far as it holds whatever came before: a player who is lost may have a
/// turn that draws by repetition.
#[inline(always)]
pub fn foregone<G: Game>(game: &G, position: &G::Position) -> Option<Foregone> {
    match game.foregone(position) {
        Some(Foregone::Loss) if game.repetitions() > 0 && game.quiet_turns(position) > 0 => None,
        plain => plain,
    }
}
