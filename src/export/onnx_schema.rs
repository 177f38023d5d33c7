//! The few Protocol Buffers messages of ONNX that an export needs, with the format's field numbers.

use prost::Message;

// The types of a tensor's elements.
pub const FLOAT: i32 = 1;
pub const INT8: i32 = 3;
pub const INT64: i32 = 7;
pub const FLOAT16: i32 = 10;

// The types of an attribute.
pub const ONE_INTEGER: i32 = 2;
pub const INTEGERS: i32 = 7;

/// ONNX's `ModelProto`.
#[derive(Message)]
pub struct File {
    #[prost(int64, tag = 1)]
    pub ir_version: i64,
    #[prost(string, tag = 2)]
    pub producer: String,
    #[prost(string, tag = 6)]
    pub description: String,
    #[prost(message, optional, tag = 7)]
    pub graph: Option<Graph>,
    #[prost(message, repeated, tag = 8)]
    pub operator_sets: Vec<OperatorSet>,
    #[prost(message, repeated, tag = 14)]
    pub metadata: Vec<Property>,
}

#[derive(Message)]
pub struct OperatorSet {
    #[prost(int64, tag = 2)]
    pub version: i64,
}

#[derive(Message)]
pub struct Property {
    #[prost(string, tag = 1)]
    pub key: String,
    #[prost(string, tag = 2)]
    pub value: String,
}

#[derive(Message)]
pub struct Graph {
    #[prost(message, repeated, tag = 1)]
    pub nodes: Vec<Node>,
    #[prost(string, tag = 2)]
    pub name: String,
    #[prost(message, repeated, tag = 5)]
    pub constants: Vec<Constant>,
    #[prost(message, repeated, tag = 11)]
    pub inputs: Vec<Port>,
    #[prost(message, repeated, tag = 12)]
    pub outputs: Vec<Port>,
}

#[derive(Message)]
pub struct Node {
    #[prost(string, repeated, tag = 1)]
    pub inputs: Vec<String>,
    #[prost(string, repeated, tag = 2)]
    pub outputs: Vec<String>,
    #[prost(string, tag = 4)]
    pub operator: String,
    #[prost(message, repeated, tag = 5)]
    pub attributes: Vec<Attribute>,
}

#[derive(Message)]
pub struct Attribute {
    #[prost(string, tag = 1)]
    pub name: String,
    #[prost(int64, optional, tag = 3)]
    pub integer: Option<i64>,
    #[prost(int64, repeated, packed = "false", tag = 8)]
    pub integers: Vec<i64>,
    #[prost(int32, tag = 20)]
    pub kind: i32,
}

/// ONNX's `TensorProto`.
#[derive(Message)]
pub struct Constant {
    #[prost(int64, repeated, packed = "false", tag = 1)]
    pub sizes: Vec<i64>,
    #[prost(int32, tag = 2)]
    pub element: i32,
    #[prost(string, tag = 8)]
    pub name: String,
    #[prost(bytes = "vec", tag = 9)]
    pub bytes: Vec<u8>,
}

/// ONNX's `ValueInfoProto`.
#[derive(Message)]
pub struct Port {
    #[prost(string, tag = 1)]
    pub name: String,
    #[prost(message, optional, tag = 2)]
    pub kind: Option<PortKind>,
}

/// ONNX's `TypeProto`.
#[derive(Message)]
pub struct PortKind {
    #[prost(message, optional, tag = 1)]
    pub tensor: Option<TensorKind>,
}

#[derive(Message)]
pub struct TensorKind {
    #[prost(int32, tag = 1)]
    pub element: i32,
    #[prost(message, optional, tag = 2)]
    pub shape: Option<Shape>,
}

#[derive(Message)]
pub struct Shape {
    #[prost(message, repeated, tag = 1)]
    pub axes: Vec<Axis>,
}

#[derive(Message)]
pub struct Axis {
    #[prost(int64, optional, tag = 1)]
    pub size: Option<i64>,
    #[prost(string, optional, tag = 2)]
    pub name: Option<String>,
}
