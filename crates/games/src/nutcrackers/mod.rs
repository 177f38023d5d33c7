//! Nutcrackers, with the Generals and Ice Fortress modules.

mod actions;
mod bitboard;
mod cell;
mod explain;
mod features;
mod heuristic;
mod modules;
mod notation;
mod page;
mod possible;
mod refusal;
mod rules;
mod settings;
mod step_back;

use bitboard::Bitboard;
use cell::Cell;
use nutcracker_engine::game::{
    Board, Ending, FeatureGroup, Foregone, Game, Modules, Page, RuleTable, Side, TurnCells,
    TurnFeatures, mix,
};
use nutcracker_engine::settings::Setting;
use nutcracker_engine::{Catalog, Result, ensure};
pub use refusal::Refusal;
use settings::{Permission, Settings, StepBack};
use step_back::Move;

/// One set of rules for Nutcrackers.
#[derive(Clone, Copy, Debug)]
pub struct Nutcrackers {
    settings: Settings,
    cells: Bitboard,
}

/// A position of Nutcrackers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    /// The mover's pieces, with its General and Fortress.
    own: Bitboard,
    other: Bitboard,
    generals: Bitboard,
    fortresses: Bitboard,
    quiet: u16,
    mover: Side,
    placing: bool,
    /// The mover's last turn and the opponent's, where they were moves and the rules care for a
    /// step back.
    last_moves: [Option<Move>; 2],
}

/// A whole turn of Nutcrackers, its capture included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Turn {
    from: Source,
    to: Cell,
    victim: Option<Cell>,
}

/// A cell, or what comes from the hand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Source {
    Board(Cell),
    Piece,
    General,
    Fortress,
}

impl Nutcrackers {
    /// One of `base`, `generals`, `fortress`, `full` and `dara`.
    pub fn preset(name: &str) -> Result<Nutcrackers> {
        Nutcrackers::new(Settings::preset(name)?)
    }

    /// The game that a model or a configuration was made for.
    pub fn from_rules(rules: &RuleTable) -> Result<Nutcrackers> {
        let base = Nutcrackers::default();
        base.with_rules(Catalog::of(&base).complete(rules).as_ref().unwrap_or(rules))
    }

    fn new(settings: Settings) -> Result<Nutcrackers> {
        settings.check()?;
        let cells = (0..settings.rows)
            .map(|row| ((1 << settings.columns) - 1) << (8 * row))
            .sum();
        Ok(Nutcrackers {
            settings,
            cells: Bitboard(cells),
        })
    }

    /// A cell's number without the gaps that a bitboard has between rows.
    #[inline(always)]
    fn cell_index(&self, cell: Cell) -> usize {
        cell.row() * self.settings.columns as usize + cell.column()
    }

    /// Bit 0 mirrors the columns, bit 1 the rows, and bit 2, on a square board, swaps them.
    #[inline(always)]
    fn map_cells(&self, Bitboard(mut cells): Bitboard, symmetry: usize) -> Bitboard {
        if symmetry & 1 != 0 {
            cells = cells.reverse_bits().swap_bytes() >> (8 - self.settings.columns);
        }
        if symmetry & 2 != 0 {
            cells = cells.swap_bytes() >> (8 * (8 - self.settings.rows));
        }
        if symmetry & 4 != 0 {
            Bitboard(cells).transpose()
        } else {
            Bitboard(cells)
        }
    }

    #[inline(always)]
    fn map_cell(&self, cell: Cell, symmetry: usize) -> Cell {
        self.map_cells(Bitboard::of(cell), symmetry).first()
    }
}

/// The rules `base`.
impl Default for Nutcrackers {
    fn default() -> Nutcrackers {
        Nutcrackers::preset("base").expect("it is a preset")
    }
}

impl Game for Nutcrackers {
    type Position = Position;
    type Turn = Turn;

    fn rules(&self) -> RuleTable {
        self.settings.to_table()
    }

    fn start(&self) -> Position {
        let none = Bitboard::EMPTY;
        Position {
            own: none,
            other: none,
            generals: none,
            fortresses: none,
            quiet: 0,
            mover: Side::White,
            placing: true,
            last_moves: [None; 2],
        }
    }

    #[inline(always)]
    fn mover(&self, position: &Position) -> Side {
        position.mover
    }

    #[inline(always)]
    fn turns(&self, position: &Position, turns: &mut Vec<Turn>) {
        self.generate_turns(position, turns);
    }

    #[inline(always)]
    fn play(&self, position: &Position, turn: Turn) -> Position {
        self.apply(position, turn)
    }

    #[inline(always)]
    fn ending(&self, position: &Position) -> Option<Ending> {
        self.find_ending(position)
    }

    #[inline(always)]
    fn key(&self, position: &Position) -> u64 {
        let state = [
            0x243F_6A88_85A3_08D3,
            0x1319_8A2E_0370_7344,
            0xA409_3822_299F_31D0,
            0x082E_FA98_EC4E_6C89,
        ];
        let key = mix(
            mix(
                state[2 * usize::from(position.placing) + position.mover as usize],
                position.own.0,
            ),
            position.other.0,
        );
        let key = if self.restricts_step_back() {
            mix(key, step_back::code(position.last_moves))
        } else {
            key
        };
        if (position.generals | position.fortresses).any() {
            mix(mix(key, position.generals.0), position.fortresses.0)
        } else {
            key
        }
    }

    #[inline(always)]
    fn encode_turn(&self, turn: Turn) -> u32 {
        let from = match turn.from {
            Source::Board(cell) => cell as u32,
            Source::Piece => 64,
            Source::General => 65,
            Source::Fortress => 66,
        };
        (from * 64 + turn.to as u32) * 65 + turn.victim.map_or(64, |cell| cell as u32)
    }

    fn turn_codes(&self) -> usize {
        67 * 64 * 65
    }

    fn format_turn(&self, turn: Turn) -> String {
        notation::format_turn(turn)
    }

    fn format_position(&self, position: &Position) -> String {
        self.write_position(position)
    }

    fn parse_position(&self, text: &str) -> Result<Position> {
        self.read_position(text)
            .map_err(|error| notation::blame(error, text))
    }

    fn expect_reachable(&self, position: &Position) -> Result<()> {
        self.check_reachable(position)
            .map_err(|error| notation::blame(error, &self.write_position(position)))
    }

    #[inline(always)]
    fn board(&self) -> Board {
        Board::new(
            self.settings.columns as usize,
            self.settings.rows as usize,
            7,
        )
    }

    #[inline(always)]
    fn cells(&self, position: &Position, mut mark: impl FnMut(usize, usize)) {
        // The last three planes are full in their phase, and empty in the others.
        let pieces = [
            position.own,
            position.other,
            position.generals,
            position.fortresses,
        ];
        for (plane, cells) in pieces.into_iter().enumerate() {
            for cell in cells.cells() {
                mark(plane, self.cell_index(cell));
            }
        }
        let plane = 4 + self.phase(position);
        for cell in 0..self.board().cells() {
            mark(plane, cell);
        }
    }

    fn repetitions(&self) -> u32 {
        self.settings.repetitions
    }

    #[inline(always)]
    fn quiet_turns(&self, position: &Position) -> u32 {
        position.quiet.into()
    }

    #[inline(always)]
    fn without_quiet_turns(&self, position: &Position) -> Option<(Position, u32)> {
        // In movement, both colours have the same rules.
        let mover = if position.placing {
            position.mover
        } else {
            Side::White
        };
        Some((
            Position {
                quiet: 0,
                mover,
                ..*position
            },
            self.settings.quiet_limit,
        ))
    }

    fn smaller(&self) -> Option<Nutcrackers> {
        Nutcrackers::new(self.settings.smaller()?).ok()
    }

    #[inline(always)]
    fn count_turns(&self, position: &Position, _: &mut Vec<Turn>) -> usize {
        self.count_legal_turns(position)
    }

    #[inline(always)]
    fn specialised<R>(&self, mut work: impl FnMut(&Nutcrackers) -> R) -> R {
        let usual = Settings {
            placement_lines: Permission::Allowed,
            step_back: StepBack::Allowed,
            ..self.settings
        };
        if usual == self.settings {
            work(&Nutcrackers {
                settings: usual,
                ..*self
            })
        } else {
            work(self)
        }
    }

    fn most_turns(&self) -> usize {
        let pieces = self.settings.pieces as usize;
        let cells = self.board().cells();
        let arrivals = 4 * pieces + if self.settings.fortress { cells } else { 0 };
        (arrivals * (pieces + 1)).max(2 * cells)
    }

    #[inline(always)]
    fn foregone(&self, position: &Position) -> Option<Foregone> {
        if self.can_make_last_capture(position) {
            Some(Foregone::Win)
        } else {
            None
        }
    }

    fn symmetries(&self) -> usize {
        if self.settings.columns == self.settings.rows {
            8
        } else {
            4
        }
    }

    #[inline(always)]
    fn map_position(&self, position: &Position, symmetry: usize) -> Position {
        Position {
            own: self.map_cells(position.own, symmetry),
            other: self.map_cells(position.other, symmetry),
            generals: self.map_cells(position.generals, symmetry),
            fortresses: self.map_cells(position.fortresses, symmetry),
            last_moves: position
                .last_moves
                .map(|last| Some(last?.map(|cell| self.map_cell(cell, symmetry)))),
            ..*position
        }
    }

    #[inline(always)]
    fn map_turn(&self, turn: Turn, symmetry: usize) -> Turn {
        let map = |cell: Cell| self.map_cell(cell, symmetry);
        let from = if let Source::Board(cell) = turn.from {
            Source::Board(map(cell))
        } else {
            turn.from
        };
        Turn {
            from,
            to: map(turn.to),
            victim: turn.victim.map(map),
        }
    }

    fn feature_groups(&self) -> Vec<FeatureGroup> {
        self.groups()
    }

    #[inline(always)]
    fn state_features(&self, position: &Position, mut add: impl FnMut(usize, usize)) {
        self.describe_state(
            position,
            #[inline(always)]
            |group, index| add(group as usize, index),
        );
    }

    #[inline(always)]
    fn turn_features(&self, position: &Position, turns: &[Turn], features: &mut impl TurnFeatures) {
        self.describe_turns(position, turns, features);
    }

    #[inline(always)]
    fn turn_cells(&self, _: &Position, turn: Turn) -> Option<TurnCells> {
        let from = if let Source::Board(cell) = turn.from {
            Some(self.cell_index(cell))
        } else {
            None
        };
        Some(TurnCells {
            from,
            to: Some(self.cell_index(turn.to)),
            victim: turn.victim.map(|cell| self.cell_index(cell)),
        })
    }

    fn features_like(
        &self,
        other: &Nutcrackers,
        group: &FeatureGroup,
    ) -> Option<Vec<Option<usize>>> {
        self.indices_like(other, group)
    }

    fn training_settings(&self) -> &'static str {
        // No rule looks along a diagonal.
        "network.diagonals = false"
    }

    fn phases(&self) -> usize {
        3
    }

    /// White places, Black places, or either moves.
    #[inline(always)]
    fn phase(&self, position: &Position) -> usize {
        if position.placing {
            position.mover as usize
        } else {
            2
        }
    }

    fn phase_name(&self, phase: usize) -> String {
        if phase < 2 { "placement" } else { "movement" }.to_owned()
    }

    fn crucial_turns(&self, position: &Position) -> u32 {
        if position.placing {
            self.settings
                .pieces
                .saturating_sub(position.own.count() as u32)
        } else {
            0
        }
    }

    #[inline(always)]
    fn heuristic(&self, position: &Position) -> i32 {
        self.evaluate(position)
    }

    #[inline(always)]
    fn is_capture(&self, turn: Turn) -> bool {
        turn.victim.is_some()
    }

    fn split_turns(&self, text: &str) -> Vec<String> {
        notation::split_turns(text)
    }

    fn why_illegal(&self, position: &Position, text: &str) -> Option<String> {
        Some(self.refusal_of(position, text).to_string())
    }

    fn letters(&self, position: &Position) -> Option<Vec<char>> {
        Some(self.piece_letters(position))
    }

    fn presets(&self) -> Vec<(&'static str, RuleTable)> {
        let preset = |name| {
            (
                name,
                Settings::preset(name).expect("it is a preset").to_table(),
            )
        };
        settings::PRESETS.map(preset).into()
    }

    fn rule_settings(&self) -> Vec<Setting> {
        Settings::settings()
    }

    fn with_rules(&self, rules: &RuleTable) -> Result<Nutcrackers> {
        ensure!(
            rules.preset().is_none(),
            "these are the rules of {}, not of Nutcrackers",
            rules.game_name()
        );
        Nutcrackers::new(Settings::from_table(rules)?)
    }

    fn all_turns(&self) -> Option<Vec<String>> {
        Some(self.action_space())
    }

    fn page(&self) -> Option<&dyn Page<Nutcrackers>> {
        Some(self)
    }

    fn modules(&self) -> Option<&dyn Modules<Nutcrackers>> {
        Some(self)
    }
}
