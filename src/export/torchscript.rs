//! The network as a TorchScript archive: its source, and a pickle of its tensors.
//!
//! It is written directly, since a module that `tch` traces can save neither two outputs, nor names
//! for its inputs, nor metadata. So it needs no LibTorch either.

use std::collections::BTreeMap;
use std::io::{Cursor, Write};

use nutcracker_engine::network::Stored;
use nutcracker_engine::{Error, Result};
use safetensors::Dtype;
use zip::write::{FileOptions, ZipWriter};

use super::graph::{Graph, MARK, Node, Operator};

/// LibTorch's number for `float32`.
const FLOAT_TYPE: u8 = 6;
const METADATA: &str = "extra/nutcracker.json";

fn statement(
    Node {
        operator,
        inputs,
        output,
    }: &Node,
) -> String {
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
    let names = || graph.constants.iter().map(|constant| &constant.name);
    let buffers: Vec<&String> = names().collect();
    let fields: String = names().map(|name| format!("  {name} : Tensor\n")).collect();
    let locals: String = names()
        .map(|name| format!("    {name} = self.{name}\n"))
        .collect();
    let arguments: String = graph
        .inputs
        .iter()
        .map(|input| format!(", {}: Tensor", input.name))
        .collect();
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

/// A writer of Python's pickle protocol 2, as far as a module of tensors needs it.
struct Pickle(Vec<u8>);

impl Pickle {
    fn code(&mut self, bytes: &[u8]) -> &mut Pickle {
        self.0.extend(bytes);
        self
    }

    fn text(&mut self, text: &str) -> &mut Pickle {
        self.code(b"X")
            .code(&(text.len() as u32).to_le_bytes())
            .code(text.as_bytes())
    }

    fn integer(&mut self, number: usize) -> &mut Pickle {
        self.code(b"J").code(&(number as u32).to_le_bytes())
    }

    fn tuple(&mut self, numbers: impl IntoIterator<Item = usize>) -> &mut Pickle {
        numbers
            .into_iter()
            .fold(self.code(b"("), Pickle::integer)
            .code(b"t")
    }

    /// A call that rebuilds a tensor from the archive's file `data/NUMBER`: storage, offset, sizes,
    /// strides, no gradient, no hooks.
    fn tensor(&mut self, number: usize, Stored { dtype, sizes, .. }: &Stored) {
        let element = match dtype {
            Dtype::F16 => "Half",
            Dtype::I8 => "Char",
            Dtype::I64 => "Long",
            _ => "Float",
        };
        self.code(b"ctorch._utils\n_rebuild_tensor_v2\n((")
            .text("storage");
        self.code(format!("ctorch\n{element}Storage\n").as_bytes());
        self.text(&number.to_string())
            .text("cpu")
            .integer(sizes.iter().product())
            .code(b"tQ")
            .integer(0);
        self.tuple(sizes.iter().copied())
            .tuple((1..=sizes.len()).map(|axis| sizes[axis..].iter().product()));
        self.code(b"\x89ccollections\nOrderedDict\n)RtR");
    }
}

pub fn encode(graph: Graph, stamp: String) -> Result<Vec<u8>> {
    let mut module = Pickle(Vec::new());
    module
        .code(b"\x80\x02c__torch__\nNetwork\n)\x81}(")
        .text("training")
        .code(b"\x89");
    for (number, constant) in graph.constants.iter().enumerate() {
        module.text(&constant.name).tensor(number, constant);
    }
    module.code(b"ub.");
    let fixed = [
        ("version", b"3\n".to_vec()),
        ("byteorder", b"little".to_vec()),
        (
            METADATA,
            serde_json::json!(graph.metadata).to_string().into_bytes(),
        ),
        ("code/__torch__.py", source(&graph).into_bytes()),
        ("constants.pkl", b"\x80\x02).".to_vec()),
        ("data.pkl", module.0),
    ];
    let data = (0..)
        .zip(graph.constants)
        .map(|(number, constant)| (format!("data/{number}"), constant.bytes));
    let options = FileOptions::default()
        .compression_method(zip::CompressionMethod::Stored)
        .last_modified_time(zip::DateTime::default());
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in fixed
        .into_iter()
        .map(|(name, bytes)| (name.to_owned(), bytes))
        .chain(data)
    {
        archive
            .start_file(format!("{MARK}/{name}"), options)
            .map_err(Error::failure)?;
        archive.write_all(&bytes).map_err(Error::failure)?;
    }
    archive.set_comment(stamp);
    Ok(archive.finish().map_err(Error::failure)?.into_inner())
}

pub fn metadata(bytes: &[u8]) -> Result<BTreeMap<String, String>> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(Error::damaged)?;
    let file = archive
        .by_name(&format!("{MARK}/{METADATA}"))
        .map_err(Error::damaged)?;
    serde_json::from_reader(file).map_err(Error::damaged)
}
