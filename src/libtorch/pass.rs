//! The layers of the network as LibTorch's operations on a batch.

use nutcracker_engine::game::MIRRORS;
use nutcracker_engine::network::cells::ROLES;
use nutcracker_engine::network::layers::{Convolution, Operations};
use nutcracker_engine::network::padded::NO_TURN;
use tch::kind::Element;
use tch::{Device, Tensor};

use super::batch::{CellInputs, HeadGroups, InputBatch};
use super::network::tensor;

/// One batch's way through the network.
pub struct Pass<'a> {
    batch: &'a InputBatch,
    groups: HeadGroups,
    pub(super) device: Device,
    /// MPS and cuDNN keep a plan for each shape that they meet, so on a GPU every size is a power
    /// of two.
    pub(super) has_few_shapes: bool,
}

impl<'a> Pass<'a> {
    pub fn new(batch: &InputBatch, device: Device) -> Pass<'_> {
        Pass {
            batch,
            groups: batch.head_groups(),
            device,
            has_few_shapes: device != Device::Cpu,
        }
    }

    fn size(&self, least: usize) -> usize {
        if self.has_few_shapes {
            least.next_power_of_two()
        } else {
            least
        }
    }

    fn list<T: Element>(&self, mut items: Vec<T>, padding: T) -> Tensor {
        items.resize(self.size(items.len()), padding);
        tensor(&items, self.device)
    }

    /// For each of the batch's turn rows, its product with its position's hidden vector. One
    /// product of every position with every row in use costs less than gathering a row for each
    /// turn.
    fn row_products(&self, hidden: &Tensor, rows: &Tensor) -> Tensor {
        let mut used = Vec::new();
        let mut columns = vec![None; rows.size()[0] as usize];
        let mut picks = Vec::new();
        for (position, terms) in (0..).zip(self.batch.turn_rows_by_position()) {
            for &(_, row) in terms {
                let column = columns[row as usize].get_or_insert_with(|| {
                    used.push(i64::from(row));
                    used.len() as i64 - 1
                });
                picks.push((position, *column));
            }
        }
        let products = hidden.matmul(&rows.index_select(0, &self.list(used, 0)).tr());
        let stride = products.size()[1];
        let picks = picks
            .iter()
            .map(|(position, column)| position * stride + column)
            .collect();
        products
            .view([-1])
            .gather(0, &self.list::<i64>(picks, 0), false)
    }

    fn cells(&self) -> &CellInputs {
        self.batch
            .cells
            .as_ref()
            .expect("a batch has the inputs of its network")
    }

    /// Where each turn's logit is among those of the policies.
    pub fn turn_places(&self) -> impl Iterator<Item = i64> {
        let columns = self.size(self.batch.most_turns()) as i64;
        (0..)
            .zip(&self.batch.turn_counts)
            .flat_map(move |(row, &turns)| row * columns..row * columns + turns as i64)
    }
}

impl Operations for Pass<'_> {
    type Tensor = Tensor;

    fn accumulate(&self, rows: &Tensor) -> Tensor {
        let mut quarters = Vec::new();
        let mut offsets = Vec::new();
        for entries in self.batch.states() {
            for quarter in 0..MIRRORS as i32 {
                offsets.push(quarters.len() as i32);
                quarters.extend(entries.iter().map(|&entry| entry as i32 ^ quarter));
            }
        }
        // One more bag takes the padding.
        let bags = self.size(offsets.len());
        offsets.resize(bags + 1, quarters.len() as i32);
        let width = rows.size()[1];
        let table = rows.view([-1, width / MIRRORS as i64]);
        let quarters = self.list(quarters, 0);
        let offsets = tensor(&offsets, self.device);
        let sums = Tensor::embedding_bag(
            &table,
            &quarters,
            &offsets,
            false,
            0,
            false,
            None::<Tensor>,
            false,
        )
        .0;
        sums.narrow(0, 0, bags as i64).view([-1, width])
    }

    fn planes(&self) -> Tensor {
        let padding = self.size(self.batch.positions()) - self.batch.positions();
        tensor(self.batch.planes(), Device::Cpu)
            .constant_pad_nd([0, 0, 0, 0, 0, 0, 0, padding as i64])
            .to(self.device)
    }

    fn convolve(
        &self,
        planes: &Tensor,
        Convolution { weight, bias }: &Convolution<Tensor>,
    ) -> Tensor {
        planes.conv2d(weight, Some(bias), [1, 1], [1, 1], [1, 1], 1)
    }

    fn flatten(&self, planes: &Tensor) -> Tensor {
        planes.flatten(1, -1)
    }

    fn add(&self, left: &Tensor, right: &Tensor) -> Tensor {
        left + right
    }

    fn multiply(&self, left: &Tensor, right: &Tensor) -> Tensor {
        left * right
    }

    fn relu(&self, input: &Tensor) -> Tensor {
        input.relu()
    }

    fn matmul(&self, left: &Tensor, right: &Tensor) -> Tensor {
        left.matmul(right)
    }

    fn join(&self, left: &Tensor, right: &Tensor) -> Tensor {
        Tensor::cat(&[left, right], 1)
    }

    fn transpose(&self, matrices: &Tensor) -> Tensor {
        matrices.transpose(1, 2)
    }

    fn group_by_head(&self, hidden: &Tensor) -> Tensor {
        let HeadGroups {
            size,
            heads,
            places,
        } = &self.groups;
        // What fills a group up is never read, so it may be any position.
        let mut members = vec![0; self.size(heads.len()) * size];
        (0..)
            .zip(places)
            .for_each(|(position, &place)| members[place as usize] = position);
        hidden
            .index_select(0, &tensor::<i64, _>(&members, self.device))
            .view([-1, *size as i64, hidden.size()[1]])
    }

    fn heads_of_groups(&self, weights: &Tensor) -> Tensor {
        weights.index_select(0, &self.list(self.groups.heads.clone(), 0))
    }

    fn ungroup(&self, vectors: &Tensor) -> Tensor {
        vectors
            .flatten(0, 1)
            .index_select(0, &self.list(self.groups.places.clone(), 0))
    }

    /// A row of logits for each position, filled up with [`NO_TURN`].
    fn turn_logits(&self, hidden: &Tensor, rows: &Tensor, scalars: &Tensor) -> Tensor {
        let batch = self.batch;
        let columns = self.size(batch.most_turns());
        let count = self.size(batch.positions()) * columns;
        let places: Vec<i64> = self.turn_places().collect();
        // One more logit takes the padding.
        let mut start = vec![NO_TURN; count + 1];
        places.iter().for_each(|&place| start[place as usize] = 0.0);
        let add = |logits: Tensor, terms: &[(u32, u32)], values: Tensor| {
            let targets = terms
                .iter()
                .map(|&(turn, _)| places[turn as usize])
                .collect();
            logits.scatter_add(0, &self.list(targets, count as i64), &values)
        };
        let logits = add(
            tensor(&start, self.device),
            &batch.turn_rows,
            self.row_products(hidden, rows),
        );
        let entries = batch
            .turn_scalars
            .iter()
            .map(|&(_, entry)| i64::from(entry))
            .collect();
        let logits = add(
            logits,
            &batch.turn_scalars,
            scalars.gather(0, &self.list(entries, 0), false),
        );
        logits.narrow(0, 0, count as i64).view([-1, columns as i64])
    }

    fn accumulate_cells(&self, windows: &Tensor, biases: &Tensor) -> Tensor {
        let inputs = self.cells();
        let cells = inputs.classes().len();
        let count = self.size(self.batch.positions()) * cells;
        let mut bias_rows = Vec::new();
        let mut rows = Vec::new();
        let mut targets = Vec::new();
        for (stage, window_rows) in inputs.positions() {
            for (row, cell) in inputs
                .windows()
                .terms(stage.first_row, window_rows)
                .filter(|&(_, cell)| cell < cells)
            {
                rows.push(row as i64);
                targets.push((bias_rows.len() + cell) as i64);
            }
            bias_rows.extend(
                inputs
                    .classes()
                    .iter()
                    .map(|&class| stage.first_bias as i64 + i64::from(class)),
            );
        }
        // One more cell takes the padding.
        bias_rows.resize(count + 1, 0);
        let sums = biases.index_select(0, &tensor(&bias_rows, self.device));
        let sums = sums.index_add(
            0,
            &self.list(targets, count as i64),
            &windows.index_select(0, &self.list(rows, 0)),
        );
        sums.narrow(0, 0, count as i64)
            .view([-1, cells as i64, inputs.width as i64])
    }

    fn pool(&self, vectors: &Tensor, weights: &Tensor) -> Tensor {
        let classes: Vec<i64> = self
            .cells()
            .classes()
            .iter()
            .map(|&class| class.into())
            .collect();
        let weighted = vectors * weights.index_select(0, &tensor(&classes, self.device));
        self.join(
            &weighted.sum_dim_intlist(1, false, None),
            &vectors.amax(1, false),
        )
    }

    fn cell_logits(&self, vectors: &Tensor, queries: &Tensor) -> Tensor {
        let inputs = self.cells();
        let places: Vec<i64> = self.turn_places().collect();
        let mut picks = Vec::new();
        let mut targets = Vec::new();
        for role in 0..ROLES {
            for (position, touched) in inputs.touched_by_position(role).enumerate() {
                let pick = |cell: u32| {
                    ((position * inputs.classes().len() + cell as usize) * ROLES + role) as i64
                };
                picks.extend(touched.iter().map(|&(_, cell)| pick(cell)));
                targets.extend(touched.iter().map(|&(turn, _)| places[turn as usize]));
            }
        }
        let products = vectors
            .matmul(&queries.permute([1, 2, 0]))
            .view([-1])
            .gather(0, &self.list(picks, 0), false);
        let columns = self.size(self.batch.most_turns()) as i64;
        let count = self.size(self.batch.positions()) as i64 * columns;
        let logits = products.new_zeros([count + 1], (products.kind(), self.device));
        logits
            .scatter_add(0, &self.list(targets, count), &products)
            .narrow(0, 0, count)
            .view([-1, columns])
    }
}
