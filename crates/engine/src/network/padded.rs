//! A position in the fixed shapes that exported networks take and give.

use serde_json::{Map, Value, json};

use super::Architecture;
use super::cells::Reader;
use super::kernels::Block;
use super::layout::{Layout, TurnEntries};
use super::model::Model;
use super::native::Native;
use crate::Result;
use crate::game::{FeatureKind, Game, list_turns};
use crate::search::Evaluator;
use crate::simd::Level;

/// An index that selects nothing.
const NO_ENTRY: i64 = -1;
/// The logit of a turn that is only padding.
pub const NO_TURN: f32 = -1e9;

/// One input, for one position.
pub struct Input {
    pub name: &'static str,
    pub is_float: bool,
    /// Without the batch axis.
    pub sizes: Vec<usize>,
    pub numbers: Vec<i64>,
}

impl Input {
    fn new(name: &'static str, is_float: bool, sizes: &[usize]) -> Input {
        let numbers = vec![if is_float { 0 } else { NO_ENTRY }; sizes.iter().product()];
        Input {
            name,
            is_float,
            sizes: sizes.to_vec(),
            numbers,
        }
    }

    fn nested(&self, numbers: &[i64], sizes: &[usize]) -> Value {
        match sizes {
            [] if self.is_float => json!(numbers[0] as f32),
            [] => json!(numbers[0]),
            [size, inner @ ..] => numbers
                .chunks(numbers.len() / size)
                .map(|part| self.nested(part, inner))
                .collect(),
        }
    }
}

struct Filler<'a> {
    rows: &'a mut Input,
    scalars: &'a mut Input,
    turn: usize,
    filled: [usize; 2],
}

impl TurnEntries for Filler<'_> {
    fn row(&mut self, row: u32) {
        self.rows.numbers[self.turn * self.rows.sizes[1] + self.filled[0]] = row.into();
        self.filled[0] += 1;
    }

    fn scalar(&mut self, scalar: u32) {
        self.scalars.numbers[self.turn * self.scalars.sizes[1] + self.filled[1]] = scalar.into();
        self.filled[1] += 1;
    }

    fn end_turn(&mut self) {
        self.turn += 1;
        self.filled = [0; 2];
    }
}

/// The board as the player to move sees it.
pub fn planes<G: Game>(game: &G, position: &G::Position) -> Input {
    let board = game.board();
    let mut planes = Input::new("planes", true, &[board.planes, board.rows, board.columns]);
    game.cells(position, |plane, cell| {
        planes.numbers[plane * board.cells() + cell] = 1
    });
    planes
}

/// Writes the row of each cell's bias, and then the rows of its windows, cell by cell.
fn write_cells<G: Game>(
    reader: &mut Reader,
    game: &G,
    position: &G::Position,
    numbers: &mut [i64],
) {
    let mut patterns = vec![Block::ZERO; reader.pattern_blocks()];
    let stage = reader.read(game, position, Level::chosen(), &mut patterns);
    let mut window_rows = Vec::new();
    reader.list_rows(&patterns, &mut window_rows);
    let classes = &reader.windows.classes;
    let (biases, rows) = numbers.split_at_mut(classes.len());
    biases
        .iter_mut()
        .zip(classes)
        .for_each(|(bias, &class)| *bias = stage.first_bias as i64 + i64::from(class));
    let mut rooms: Vec<_> = rows
        .chunks_mut(rows.len() / classes.len())
        .map(<[i64]>::iter_mut)
        .collect();
    for (row, cell) in reader.windows.terms(stage.first_row, &window_rows) {
        if let Some(number) = rooms.get_mut(cell).and_then(Iterator::next) {
            *number = row as i64;
        }
    }
}

/// The board (`state` or `planes`), `phase`, `turn_rows`, `turn_scalars` and `legal`. What the
/// cells' part reads comes at the end of `state`, and of each turn's rows.
pub fn inputs<G: Game>(game: &G, model: &Model, position: &G::Position) -> Result<[Input; 5]> {
    Ok(inputs_by(&Layout::new(game, model)?, game, model, position))
}

/// The same, for one of many positions, which share the model's layout.
pub fn inputs_by<G: Game>(
    layout: &Layout,
    game: &G,
    model: &Model,
    position: &G::Position,
) -> [Input; 5] {
    let shape = &model.shape;
    let turns = list_turns(game, position);
    let most = |kind| shape.most_active(kind);
    let part = shape.cell_part();
    let mut board = if shape.kind == Architecture::Sparse {
        let of_cells = part.map_or(0, |part| shape.cells() * (1 + part.most_rows()));
        let mut state = Input::new("state", false, &[most(FeatureKind::State) + of_cells]);
        let mut entries = vec![0; most(FeatureKind::State)];
        let entries = layout.state(game, position, &mut entries);
        state
            .numbers
            .iter_mut()
            .zip(entries)
            .for_each(|(number, &entry)| *number = entry.into());
        state
    } else {
        planes(game, position)
    };
    let phase = Input {
        numbers: vec![game.phase(position) as i64],
        ..Input::new("phase", false, &[])
    };
    let touched = part.map_or(0, |part| part.most_touched());
    let mut rows = Input::new(
        "turn_rows",
        false,
        &[game.most_turns(), most(FeatureKind::TurnRow) + touched],
    );
    let mut scalars = Input::new(
        "turn_scalars",
        false,
        &[game.most_turns(), most(FeatureKind::TurnScalar)],
    );
    layout.turns(
        game,
        position,
        &turns,
        &mut Filler {
            rows: &mut rows,
            scalars: &mut scalars,
            turn: 0,
            filled: [0; 2],
        },
    );
    if let Some(part) = part {
        let mut reader = Reader::new(part);
        write_cells(
            &mut reader,
            game,
            position,
            &mut board.numbers[most(FeatureKind::State)..],
        );
        let mut filled = vec![most(FeatureKind::TurnRow); turns.len()];
        reader.turn_cells(game, position, &turns, |turn, role, cell| {
            rows.numbers[turn * rows.sizes[1] + filled[turn]] =
                (role * shape.cells() + cell) as i64;
            filled[turn] += 1;
        });
    }
    let mut legal = Input::new("legal", true, &[game.most_turns()]);
    legal.numbers[..turns.len()].fill(1);
    [board, phase, rows, scalars, legal]
}

/// The fields that `analyze --tensors` adds.
pub fn describe<G: Game>(
    game: &G,
    model: &Model,
    position: &G::Position,
) -> Result<Map<String, Value>> {
    let mut native = Native::exact(game, model)?;
    let turns = list_turns(game, position);
    let mut logits = Vec::new();
    let chances = native.value(position, 0).wdl();
    native.policy(position, 0, &turns, &mut logits);
    logits.resize(game.most_turns(), NO_TURN);
    let batched = |input: &Input| {
        (
            input.name,
            json!([input.nested(&input.numbers, &input.sizes)]),
        )
    };
    Ok(Map::from_iter([
        (
            "inputs".to_owned(),
            inputs(game, model, position)?.iter().map(batched).collect(),
        ),
        (
            "outputs".to_owned(),
            json!({ "wdl": [chances], "policy": [logits] }),
        ),
        (
            "tensor_turns".to_owned(),
            turns.iter().map(|&turn| game.format_turn(turn)).collect(),
        ),
    ]))
}
