//! The network as a list of plain operators on padded inputs, which ONNX and TorchScript each only
//! spell.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;

use nutcracker_engine::Model;
use nutcracker_engine::game::{FeatureKind, MIRRORS};
use nutcracker_engine::network::cells::ROLES;
use nutcracker_engine::network::layers::{self, Axis, Convolution, Operations, Parameter};
use nutcracker_engine::network::padded::{Input, NO_TURN};
use nutcracker_engine::network::{Precision, Stored};
use safetensors::Dtype;

/// Near the start of every exported network, which tells it from those of other programs.
pub const MARK: &str = "nutcracker-export";
const VERSION: u32 = 1;

pub enum Operator {
    Add,
    Sub,
    Mul,
    /// With the sign of the divisor.
    Mod,
    Relu,
    MatMul,
    Softmax,
    ToFloat,
    Flatten,
    Convolve,
    /// The rows that the second input names; a negative index counts from the end.
    Rows,
    /// From each row, the columns that the same row of the second input names.
    Columns,
    Permute(&'static [i64]),
    Reshape(Vec<i64>),
    Sum(i64),
    /// Along the second axis.
    Max,
    Join,
    /// The places along an axis that the second input names.
    Select(i64),
}

pub struct Node {
    pub operator: Operator,
    pub inputs: Vec<String>,
    pub output: String,
}

/// Its last two nodes give `wdl` and `policy`.
pub struct Graph {
    pub inputs: [Input; 5],
    pub constants: Vec<Stored>,
    pub nodes: Vec<Node>,
    /// The model's own, under the export's name and version.
    pub metadata: BTreeMap<String, String>,
}

impl Graph {
    pub fn new(model: &Model, precision: Precision, inputs: [Input; 5]) -> Graph {
        let builder = Builder {
            model,
            inputs: &inputs,
            constants: RefCell::default(),
            nodes: RefCell::default(),
        };
        let parameters = layers::parameters(&model.shape);
        let pairs = parameters.iter().zip(model.tensors.iter());
        let weights = parameters.with(
            &mut pairs.map(|(parameter, weights)| builder.weights(parameter, weights, precision)),
        );
        let logits = layers::forward(&builder, &weights);
        let is_padding = builder.node(Operator::Sub, &[&builder.floats(&[1], &[1.0]), "legal"]);
        let padding = builder.multiply(&is_padding, &builder.floats(&[1], &[NO_TURN]));
        builder.named("wdl", Operator::Softmax, &[&logits.value]);
        builder.named("policy", Operator::Add, &[&logits.policy, &padding]);
        let own = [
            ("format".to_owned(), MARK.to_owned()),
            ("format_version".to_owned(), VERSION.to_string()),
        ];
        let metadata = model.metadata().into_iter().chain(own).collect();
        Graph {
            constants: builder.constants.into_inner(),
            nodes: builder.nodes.into_inner(),
            inputs,
            metadata,
        }
    }
}

/// Notes each operation down. Its tensors are names.
struct Builder<'a> {
    model: &'a Model,
    inputs: &'a [Input; 5],
    constants: RefCell<Vec<Stored>>,
    nodes: RefCell<Vec<Node>>,
}

impl Builder<'_> {
    fn named(&self, output: &str, operator: Operator, inputs: &[&str]) {
        let inputs = inputs.iter().map(|&input| input.to_owned()).collect();
        self.nodes.borrow_mut().push(Node {
            operator,
            inputs,
            output: output.to_owned(),
        });
    }

    fn node(&self, operator: Operator, inputs: &[&str]) -> String {
        let output = format!("node_{}", self.nodes.borrow().len());
        self.named(&output, operator, inputs);
        output
    }

    fn reshape(&self, input: &str, sizes: &[i64]) -> String {
        self.node(Operator::Reshape(sizes.to_vec()), &[input])
    }

    fn constant(&self, stored: Stored) -> String {
        let name = stored.name.replace('.', "_");
        self.constants.borrow_mut().push(Stored {
            name: name.clone(),
            ..stored
        });
        name
    }

    fn literal(&self, dtype: Dtype, sizes: &[usize], bytes: Vec<u8>) -> String {
        let name = format!("constant_{}", self.constants.borrow().len());
        self.constant(Stored {
            name,
            dtype,
            sizes: sizes.to_vec(),
            bytes,
        })
    }

    fn floats(&self, sizes: &[usize], numbers: &[f32]) -> String {
        self.literal(
            Dtype::F32,
            sizes,
            numbers
                .iter()
                .flat_map(|number| number.to_le_bytes())
                .collect(),
        )
    }

    fn integers(&self, sizes: &[usize], numbers: &[usize]) -> String {
        self.literal(
            Dtype::I64,
            sizes,
            numbers
                .iter()
                .flat_map(|&number| (number as i64).to_le_bytes())
                .collect(),
        )
    }

    /// Some places of an input's last axis.
    fn part(&self, input: &Input, places: Range<usize>) -> String {
        if Some(&places.len()) == input.sizes.last() {
            return input.name.to_owned();
        }
        let places = self.integers(&[places.len()], &Vec::from_iter(places));
        self.node(
            Operator::Select(input.sizes.len() as i64),
            &[input.name, &places],
        )
    }

    /// Stores a tensor as a model file does, and makes floats of it again.
    fn weights(&self, parameter: &Parameter, weights: &[f32], precision: Precision) -> String {
        let mut sizes = parameter.sizes.clone();
        // A table that inputs index gets a last row of zeros, for the padding -1.
        sizes[0] += usize::from(matches!(
            parameter.axes[0],
            Axis::Features(_) | Axis::WindowRows
        ));
        let mut weights = weights.to_vec();
        weights.resize(sizes.iter().product(), 0.0);
        let (stored, scales) = precision.round(&parameter.name, &sizes, &weights);
        let mut tensor = self.constant(stored);
        if precision != Precision::F32 {
            tensor = self.node(Operator::ToFloat, &[&tensor]);
        }
        let Some(scales) = scales else { return tensor };
        sizes[1..].fill(1);
        self.multiply(&tensor, &self.constant(Stored { sizes, ..scales }))
    }
}

impl Operations for Builder<'_> {
    type Tensor = String;

    /// Quarter `q` of the sum takes the table's quarter `entry ^ q`, and operator set 17 has no
    /// xor.
    fn accumulate(&self, rows: &String) -> String {
        let width = self.model.shape.width as i64;
        let orders: [usize; MIRRORS * MIRRORS] =
            std::array::from_fn(|at| (at / MIRRORS) ^ (at % MIRRORS));
        let active = self.model.shape.most_active(FeatureKind::State);
        let state = self.part(&self.inputs[0], 0..active);
        let mirrors = self.node(Operator::Mod, &[&state, &self.integers(&[1], &[MIRRORS])]);
        let firsts = self.node(Operator::Sub, &[&state, &mirrors]);
        let firsts = self.reshape(&firsts, &[-1, active as i64, 1]);
        let orders = self.node(
            Operator::Rows,
            &[&self.integers(&[MIRRORS; 2], &orders), &mirrors],
        );
        let table = self.reshape(rows, &[-1, width / MIRRORS as i64]);
        let quarters = self.node(Operator::Rows, &[&table, &self.add(&firsts, &orders)]);
        self.reshape(&self.node(Operator::Sum(1), &[&quarters]), &[-1, width])
    }

    fn planes(&self) -> String {
        "planes".to_owned()
    }

    fn convolve(
        &self,
        planes: &String,
        Convolution { weight, bias }: &Convolution<String>,
    ) -> String {
        self.node(Operator::Convolve, &[planes, weight, bias])
    }

    fn flatten(&self, planes: &String) -> String {
        self.node(Operator::Flatten, &[planes])
    }

    fn add(&self, left: &String, right: &String) -> String {
        self.node(Operator::Add, &[left, right])
    }

    fn multiply(&self, left: &String, right: &String) -> String {
        self.node(Operator::Mul, &[left, right])
    }

    fn relu(&self, input: &String) -> String {
        self.node(Operator::Relu, &[input])
    }

    fn matmul(&self, left: &String, right: &String) -> String {
        self.node(Operator::MatMul, &[left, right])
    }

    fn join(&self, left: &String, right: &String) -> String {
        self.node(Operator::Join, &[left, right])
    }

    fn transpose(&self, matrices: &String) -> String {
        self.node(Operator::Permute(&[0, 2, 1]), &[matrices])
    }

    /// Each position is a group of its own.
    fn group_by_head(&self, hidden: &String) -> String {
        let shape = &self.model.shape;
        self.reshape(
            hidden,
            &[-1, 1, (shape.width + Axis::Pooled.size(shape)) as i64],
        )
    }

    fn heads_of_groups(&self, weights: &String) -> String {
        self.node(Operator::Rows, &[weights, "phase"])
    }

    fn ungroup(&self, vectors: &String) -> String {
        self.flatten(vectors)
    }

    fn turn_logits(&self, hidden: &String, rows: &String, scalars: &String) -> String {
        let products = self.matmul(hidden, &self.node(Operator::Permute(&[1, 0]), &[rows]));
        let columns = Axis::Features(FeatureKind::TurnRow).size(&self.model.shape) + 1;
        let most = self.model.shape.most_active(FeatureKind::TurnRow);
        let places = self.flatten(&self.part(&self.inputs[2], 0..most));
        let places = self.node(Operator::Mod, &[&places, &self.integers(&[1], &[columns])]);
        let products = self.node(Operator::Columns, &[&products, &places]);
        let products = self.reshape(
            &products,
            &[-1, self.inputs[2].sizes[0] as i64, most as i64],
        );
        let scalars = self.node(Operator::Rows, &[scalars, "turn_scalars"]);
        self.add(
            &self.node(Operator::Sum(2), &[&products]),
            &self.node(Operator::Sum(2), &[&scalars]),
        )
    }

    fn accumulate_cells(&self, windows: &String, biases: &String) -> String {
        let state = &self.inputs[0];
        let cells = self.model.shape.cells();
        let first = self.model.shape.most_active(FeatureKind::State);
        let biases = self.node(
            Operator::Rows,
            &[biases, &self.part(state, first..first + cells)],
        );
        let rows = first + cells..state.sizes[0];
        let rows = self.reshape(
            &self.part(state, rows.clone()),
            &[-1, cells as i64, (rows.len() / cells) as i64],
        );
        self.add(
            &biases,
            &self.node(
                Operator::Sum(2),
                &[&self.node(Operator::Rows, &[windows, &rows])],
            ),
        )
    }

    fn pool(&self, vectors: &String, weights: &String) -> String {
        let part = self.model.shape.cell_part();
        let classes: Vec<usize> = part
            .iter()
            .flat_map(|part| &part.windows.classes)
            .map(|&class| class.into())
            .collect();
        let weights = self.node(
            Operator::Rows,
            &[weights, &self.integers(&[classes.len()], &classes)],
        );
        let sums = self.node(Operator::Sum(1), &[&self.multiply(vectors, &weights)]);
        self.join(&sums, &self.node(Operator::Max, &[vectors]))
    }

    fn cell_logits(&self, vectors: &String, queries: &String) -> String {
        let input = &self.inputs[2];
        let queries = self.node(Operator::Permute(&[1, 0, 2]), &[queries]);
        let products = self.flatten(&self.matmul(&queries, &self.transpose(vectors)));
        // The padding -1 takes a last column of zeros.
        let first = self.node(
            Operator::Select(1),
            &[&products, &self.integers(&[1], &[0])],
        );
        let products = self.join(&products, &self.node(Operator::Sub, &[&first, &first]));
        let touched = self.model.shape.most_active(FeatureKind::TurnRow)..input.sizes[1];
        let places = self.flatten(&self.part(input, touched.clone()));
        let places = self.node(
            Operator::Mod,
            &[
                &places,
                &self.integers(&[1], &[ROLES * self.model.shape.cells() + 1]),
            ],
        );
        let products = self.node(Operator::Columns, &[&products, &places]);
        self.node(
            Operator::Sum(2),
            &[&self.reshape(
                &products,
                &[-1, input.sizes[0] as i64, touched.len() as i64],
            )],
        )
    }
}
