//! Many positions as LibTorch's inputs. The lists are ragged, as most positions have few of the
//! possible turns.

use ndarray::{ArrayView1, ArrayView4, ArrayViewMut2};
use nutcracker_engine::Result;
use nutcracker_engine::game::{FeatureKind, Game};
use nutcracker_engine::network::cells::{Cells, ROLES, Reader, Rows, Stage, Windows};
use nutcracker_engine::network::kernels::Block;
use nutcracker_engine::network::layout::{Layout, TurnEntries};
use nutcracker_engine::network::shape::Shape;
use nutcracker_engine::network::{Architecture, Model};
use nutcracker_engine::simd::Level;

pub struct InputBatch {
    layout: Layout,
    shape: Shape,
    level: Level,
    /// The state entries of all positions, and where each position's end.
    state: Vec<u32>,
    state_ends: Vec<usize>,
    scratch: Vec<u32>,
    planes: Vec<f32>,
    heads: Vec<usize>,
    pub turn_counts: Vec<usize>,
    /// Entries of the policy's two tables, each after the turn whose logit it adds to. Turns count
    /// through the batch.
    pub turn_rows: Vec<(u32, u32)>,
    pub turn_scalars: Vec<(u32, u32)>,
    turn_row_ends: Vec<usize>,
    turns: u32,
    pub cells: Option<CellInputs>,
}

/// What the cells' part reads.
pub struct CellInputs {
    reader: Reader,
    pub width: usize,
    pub stages: Vec<Stage>,
    patterns: Vec<Block>,
    rows: Vec<Rows>,
    row_ends: Vec<usize>,
    /// For each role, each turn that has it, with the cell. Turns count through the batch.
    touched: [Vec<(u32, u32)>; ROLES],
    touched_ends: [Vec<usize>; ROLES],
}

impl CellInputs {
    fn new(part: Cells) -> CellInputs {
        let reader = Reader::new(part);
        CellInputs {
            patterns: vec![Block::ZERO; reader.pattern_blocks()],
            reader,
            width: part.width,
            stages: Vec::new(),
            rows: Vec::new(),
            row_ends: Vec::new(),
            touched: Default::default(),
            touched_ends: Default::default(),
        }
    }

    fn clear(&mut self) {
        self.stages.clear();
        self.rows.clear();
        self.row_ends.clear();
        self.touched.iter_mut().for_each(Vec::clear);
        self.touched_ends.iter_mut().for_each(Vec::clear);
    }

    #[inline(always)]
    fn push<G: Game>(
        &mut self,
        game: &G,
        position: &G::Position,
        turns: &[G::Turn],
        first_turn: u32,
    ) {
        self.stages.push(
            self.reader
                .read(game, position, Level::chosen(), &mut self.patterns),
        );
        self.reader.list_rows(&self.patterns, &mut self.rows);
        self.row_ends.push(self.rows.len());
        self.reader.turn_cells(
            game,
            position,
            turns,
            #[inline(always)]
            |turn, role, cell| self.touched[role].push((first_turn + turn as u32, cell as u32)),
        );
        self.touched_ends
            .iter_mut()
            .zip(&self.touched)
            .for_each(|(ends, touched)| ends.push(touched.len()));
    }

    pub fn windows(&self) -> &Windows {
        &self.reader.windows
    }

    pub fn classes(&self) -> &[u16] {
        &self.windows().classes
    }

    pub fn positions(&self) -> impl Iterator<Item = (Stage, &[Rows])> {
        self.stages
            .iter()
            .copied()
            .zip(parts(&self.rows, &self.row_ends))
    }

    pub fn touched_by_position(&self, role: usize) -> impl Iterator<Item = &[(u32, u32)]> {
        parts(&self.touched[role], &self.touched_ends[role])
    }
}

/// Positions in groups that share a value head, so that one product of matrices serves each group.
pub struct HeadGroups {
    pub size: usize,
    /// That of each group.
    pub heads: Vec<i64>,
    /// Of each position, counted through all groups.
    pub places: Vec<i64>,
}

struct Lister<'a> {
    rows: &'a mut Vec<(u32, u32)>,
    scalars: &'a mut Vec<(u32, u32)>,
    turn: u32,
}

impl TurnEntries for Lister<'_> {
    #[inline(always)]
    fn row(&mut self, row: u32) {
        self.rows.push((self.turn, row));
    }

    #[inline(always)]
    fn scalar(&mut self, scalar: u32) {
        self.scalars.push((self.turn, scalar));
    }

    #[inline(always)]
    fn end_turn(&mut self) {
        self.turn += 1;
    }
}

/// Appends empty planes, and gives what marks a cell in them.
fn marker<'a>(planes: &'a mut Vec<f32>, shape: &Shape) -> impl FnMut(usize, usize) + use<'a> {
    let first = planes.len();
    planes.resize(first + shape.planes * shape.cells(), 0.0);
    let mut added = ArrayViewMut2::from_shape((shape.planes, shape.cells()), &mut planes[first..])
        .expect("they fit");
    move |plane, cell| added[(plane, cell)] = 1.0
}

/// The parts of a list that end at these places.
fn parts<'a, T>(list: &'a [T], ends: &'a [usize]) -> impl Iterator<Item = &'a [T]> {
    [0].iter()
        .chain(ends)
        .zip(ends)
        .map(|(&start, &end)| &list[start..end])
}

impl InputBatch {
    pub fn new<G: Game>(game: &G, model: &Model) -> Result<InputBatch> {
        Ok(InputBatch {
            layout: Layout::new(game, model)?,
            shape: model.shape.clone(),
            level: Level::chosen(),
            state: Vec::new(),
            state_ends: Vec::new(),
            scratch: vec![0; model.shape.most_active(FeatureKind::State)],
            planes: Vec::new(),
            heads: Vec::new(),
            turn_counts: Vec::new(),
            turn_rows: Vec::new(),
            turn_scalars: Vec::new(),
            turn_row_ends: Vec::new(),
            turns: 0,
            cells: model.shape.cell_part().map(CellInputs::new),
        })
    }

    pub fn clear(&mut self) {
        self.state.clear();
        self.state_ends.clear();
        self.planes.clear();
        self.heads.clear();
        self.turn_counts.clear();
        self.turn_rows.clear();
        self.turn_scalars.clear();
        self.turn_row_ends.clear();
        self.turns = 0;
        self.cells.iter_mut().for_each(CellInputs::clear);
    }

    /// That of the network's hidden vector.
    pub fn width(&self) -> usize {
        self.shape.width
    }

    pub fn positions(&self) -> usize {
        self.heads.len()
    }

    pub fn most_turns(&self) -> usize {
        self.turn_counts.iter().copied().max().unwrap_or(0).max(1)
    }

    /// Adds a position, with the turns whose logits are wanted.
    #[inline(never)]
    pub fn push<G: Game>(&mut self, game: &G, position: &G::Position, turns: &[G::Turn]) {
        self.level.run(
            #[inline(always)]
            || {
                if self.shape.kind == Architecture::Sparse {
                    self.state.extend_from_slice(self.layout.state(
                        game,
                        position,
                        &mut self.scratch,
                    ));
                    self.state_ends.push(self.state.len());
                } else {
                    game.cells(position, marker(&mut self.planes, &self.shape));
                }
                if !turns.is_empty() {
                    let mut lister = Lister {
                        rows: &mut self.turn_rows,
                        scalars: &mut self.turn_scalars,
                        turn: self.turns,
                    };
                    self.layout.turns(game, position, turns, &mut lister);
                }
                if let Some(cells) = &mut self.cells {
                    cells.push(game, position, turns, self.turns);
                }
                self.heads.push(game.phase(position));
                self.turn_counts.push(turns.len());
                self.turn_row_ends.push(self.turn_rows.len());
                self.turns += turns.len() as u32;
            },
        );
    }

    pub fn head_groups(&self) -> HeadGroups {
        let size = (self.positions() / self.shape.phases)
            .clamp(1, 16)
            .next_power_of_two();
        let mut groups = HeadGroups {
            size,
            heads: Vec::new(),
            places: Vec::new(),
        };
        let mut next_places = vec![0usize; self.shape.phases];
        for &head in &self.heads {
            if next_places[head].is_multiple_of(size) {
                next_places[head] = groups.heads.len() * size;
                groups.heads.push(head as i64);
            }
            groups.places.push(next_places[head] as i64);
            next_places[head] += 1;
        }
        groups
    }

    /// The state entries of each position.
    pub fn states(&self) -> impl Iterator<Item = &[u32]> {
        parts(&self.state, &self.state_ends)
    }

    pub fn turn_rows_by_position(&self) -> impl Iterator<Item = &[(u32, u32)]> {
        parts(&self.turn_rows, &self.turn_row_ends)
    }

    pub fn planes(&self) -> ArrayView4<'_, f32> {
        let sizes = (
            self.positions(),
            self.shape.planes,
            self.shape.rows,
            self.shape.columns,
        );
        ArrayView1::from(&self.planes)
            .into_shape_with_order(sizes)
            .expect("each position has all its planes")
    }
}
