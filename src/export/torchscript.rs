//! Writes a graph as a TorchScript archive: a zip file with its source and a pickle of its tensors.
//!
//! We write it directly, because a module that `tch` traces can save neither two outputs, nor names
//! for its inputs, nor metadata. So this export needs no LibTorch.

use std::collections::BTreeMap;
use std::io::{Cursor, Write};

use nutcracker_engine::{Error, Result};
use zip::write::{FileOptions, ZipWriter};

use super::graph::{Graph, MARK, Node, Operator};
use super::{file, pickle};

/// LibTorch's number for `float32`.
const FLOAT_TYPE: u8 = 6;
const METADATA: &str = "extra/nutcracker.json";

/// One line of the method `forward`.
fn statement(node: &Node) -> String {
    let Node {
        operator,
        inputs,
        output,
    } = node;
    let all = inputs.join(", ");
    let expression = match operator {
        Operator::Add => format!("torch.add({all})"),
        Operator::Sub => format!("torch.sub({all})"),
        Operator::Mul => format!("torch.mul({all})"),
        Operator::Mod => format!("torch.remainder({all})"),
        Operator::Relu => format!("torch.relu({all})"),
        Operator::MatMul => format!("torch.matmul({all})"),
        Operator::Softmax => format!("torch.softmax({all}, 1)"),
        Operator::ToFloat => format!("torch.to({all}, {FLOAT_TYPE})"),
        Operator::Flatten => format!("torch.flatten({all}, 1)"),
        Operator::Convolve => format!("torch.conv2d({all}, [1, 1], [1, 1])"),
        Operator::Rows => format!("{}[{}]", inputs[0], inputs[1]),
        Operator::Columns => format!("torch.gather({}, 1, {})", inputs[0], inputs[1]),
        Operator::Permute(order) => format!("torch.permute({all}, {order:?})"),
        Operator::Reshape(sizes) => format!("torch.reshape({all}, {sizes:?})"),
        Operator::Sum(axis) => format!("torch.sum({all}, [{axis}])"),
        Operator::Max => format!("torch.amax({all}, [1])"),
        Operator::Join => format!("torch.cat([{all}], 1)"),
        Operator::Select(axis) => {
            format!("torch.index_select({}, {axis}, {})", inputs[0], inputs[1])
        }
    };
    format!("    {output} = {expression}\n")
}

fn source(graph: &Graph) -> String {
    let mut buffers = Vec::new();
    let mut fields = String::new();
    let mut locals = String::new();
    for constant in &graph.constants {
        let name = &constant.name;
        buffers.push(name);
        fields += &format!("  {name} : Tensor\n");
        locals += &format!("    {name} = self.{name}\n");
    }
    let mut arguments = String::new();
    for input in &graph.inputs {
        arguments += &format!(", {}: Tensor", input.name);
    }
    let statements: String = graph.nodes.iter().map(statement).collect();
    format!(
        "class Network(Module):
  __parameters__ = []
  __buffers__ = {buffers:?}
  training : bool
{fields}  def forward(self: __torch__.Network{arguments}) -> Tuple[Tensor, Tensor]:
{locals}{statements}    return (wdl, policy)
"
    )
}

/// `stamp` becomes the archive's comment.
pub fn encode(graph: Graph, stamp: String) -> Result<Vec<u8>> {
    let mut files = vec![
        file("version", "3\n"),
        file("byteorder", "little"),
        file(METADATA, serde_json::json!(graph.metadata).to_string()),
        file("code/__torch__.py", source(&graph)),
        file("constants.pkl", pickle::empty_tuple()),
        file("data.pkl", pickle::module(&graph.constants)),
    ];
    for (number, constant) in graph.constants.into_iter().enumerate() {
        files.push(file(&format!("data/{number}"), constant.bytes));
    }
    // With a fixed time, equal models give equal archives.
    let options = FileOptions::default()
        .compression_method(zip::CompressionMethod::Stored)
        .last_modified_time(zip::DateTime::default());
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        archive
            .start_file(format!("{MARK}/{name}"), options)
            .map_err(Error::failure)?;
        archive.write_all(&bytes).map_err(Error::failure)?;
    }
    archive.set_comment(stamp);
    Ok(archive.finish().map_err(Error::failure)?.into_inner())
}

pub fn metadata(bytes: &[u8]) -> Result<BTreeMap<String, String>> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(Error::damaged_by)?;
    let file = archive
        .by_name(&format!("{MARK}/{METADATA}"))
        .map_err(Error::damaged_by)?;
    serde_json::from_reader(file).map_err(Error::damaged_by)
}
