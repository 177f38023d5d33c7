//! The network as an ONNX graph.

use std::collections::BTreeMap;

use nutcracker_engine::{Error, Result};
use prost::Message;
use safetensors::Dtype;

use super::graph::{Graph, MARK, Node, Operator};
use super::onnx_schema::{
    FLOAT, FLOAT16, INT8, INT64, {self as schema},
};

/// The tag of `ir_version`.
pub const FIRST_BYTE: u8 = 8;
const IR_VERSION: i64 = 8;
const OPERATOR_SET: i64 = 17;

fn port(name: &str, is_float: bool, sizes: &[usize]) -> schema::Port {
    let mut axes = vec![schema::Axis {
        size: None,
        name: Some("batch".to_owned()),
    }];
    axes.extend(sizes.iter().map(|&size| schema::Axis {
        size: Some(size as i64),
        name: None,
    }));
    let element = if is_float { FLOAT } else { INT64 };
    let tensor = schema::TensorKind {
        element,
        shape: Some(schema::Shape { axes }),
    };
    schema::Port {
        name: name.to_owned(),
        kind: Some(schema::PortKind {
            tensor: Some(tensor),
        }),
    }
}

fn constant(name: String, dtype: Dtype, sizes: &[usize], bytes: Vec<u8>) -> schema::Constant {
    let element = match dtype {
        Dtype::F16 => FLOAT16,
        Dtype::I8 => INT8,
        Dtype::I64 => INT64,
        _ => FLOAT,
    };
    schema::Constant {
        sizes: sizes.iter().map(|&size| size as i64).collect(),
        element,
        name,
        bytes,
    }
}

/// A name and its numbers; one number alone is no list, but of `axes`.
type Attribute<'a> = (&'a str, &'a [i64]);

fn attribute(&(name, numbers): &Attribute) -> schema::Attribute {
    let name = name.to_owned();
    match *numbers {
        [one] if name != "axes" => schema::Attribute {
            name,
            integer: Some(one),
            integers: Vec::new(),
            kind: schema::ONE_INTEGER,
        },
        _ => schema::Attribute {
            name,
            integer: None,
            integers: numbers.to_vec(),
            kind: schema::INTEGERS,
        },
    }
}

fn add_node(
    graph: &mut schema::Graph,
    Node {
        operator,
        mut inputs,
        output,
    }: Node,
) {
    // The operator's name, its attributes, and a list that it takes as one more input.
    let (name, attributes, list): (&str, &[Attribute], &[i64]) = match &operator {
        Operator::Add => ("Add", &[], &[]),
        Operator::Sub => ("Sub", &[], &[]),
        Operator::Mul => ("Mul", &[], &[]),
        Operator::Mod => ("Mod", &[], &[]),
        Operator::Relu => ("Relu", &[], &[]),
        Operator::MatMul => ("MatMul", &[], &[]),
        Operator::Softmax => ("Softmax", &[], &[]),
        Operator::ToFloat => ("Cast", &[("to", &[FLOAT as i64])], &[]),
        Operator::Flatten => ("Flatten", &[], &[]),
        Operator::Convolve => ("Conv", &[("pads", &[1; 4]), ("kernel_shape", &[3; 2])], &[]),
        Operator::Rows => ("Gather", &[], &[]),
        Operator::Columns => ("GatherElements", &[("axis", &[1])], &[]),
        Operator::Permute(order) => ("Transpose", &[("perm", *order)], &[]),
        Operator::Reshape(sizes) => ("Reshape", &[], sizes),
        Operator::Sum(axis) => ("ReduceSum", &[("keepdims", &[0])], &[*axis]),
        Operator::Max => ("ReduceMax", &[("axes", &[1]), ("keepdims", &[0])], &[]),
        Operator::Join => ("Concat", &[("axis", &[1])], &[]),
        Operator::Select(axis) => ("Gather", &[("axis", &[*axis])], &[]),
    };
    if !list.is_empty() {
        let list_name = format!("{output}_list");
        let bytes = list
            .iter()
            .flat_map(|number| number.to_le_bytes())
            .collect();
        inputs.push(list_name.clone());
        graph
            .constants
            .push(constant(list_name, Dtype::I64, &[list.len()], bytes));
    }
    let attributes = attributes.iter().map(attribute).collect();
    graph.nodes.push(schema::Node {
        inputs,
        outputs: vec![output],
        operator: name.to_owned(),
        attributes,
    });
}

pub fn encode(
    Graph {
        inputs,
        constants,
        nodes,
        metadata,
    }: Graph,
    stamp: String,
) -> Vec<u8> {
    let constants = constants
        .into_iter()
        .map(|stored| constant(stored.name, stored.dtype, &stored.sizes, stored.bytes));
    let mut graph = schema::Graph {
        name: "network".to_owned(),
        constants: constants.collect(),
        inputs: inputs
            .iter()
            .map(|input| port(input.name, input.is_float, &input.sizes))
            .collect(),
        outputs: vec![
            port("wdl", true, &[3]),
            port("policy", true, &inputs[4].sizes),
        ],
        nodes: Vec::new(),
    };
    nodes
        .into_iter()
        .for_each(|node| add_node(&mut graph, node));
    let file = schema::File {
        ir_version: IR_VERSION,
        producer: MARK.to_owned(),
        description: stamp,
        graph: Some(graph),
        operator_sets: vec![schema::OperatorSet {
            version: OPERATOR_SET,
        }],
        metadata: metadata
            .into_iter()
            .map(|(key, value)| schema::Property { key, value })
            .collect(),
    };
    file.encode_to_vec()
}

pub fn metadata(bytes: &[u8]) -> Result<BTreeMap<String, String>> {
    let file = schema::File::decode(bytes).map_err(Error::damaged)?;
    Ok(file
        .metadata
        .into_iter()
        .map(|property| (property.key, property.value))
        .collect())
}
