//! Picks a turn with an exported TorchScript network:
//! `nutcracker analyze runs/base --sims 0 --tensors |
//! cargo run --example torchscript_turn network.pt`

use serde_json::Value;
use tch::{CModule, IValue, Kind, TchError, Tensor};

/// Nested lists of whole or real numbers.
fn tensor(nested: &Value) -> Tensor {
    match nested {
        Value::Array(items) => Tensor::stack(&items.iter().map(tensor).collect::<Vec<_>>(), 0),
        _ => {
            let kind = if nested.is_i64() {
                Kind::Int64
            } else {
                Kind::Float
            };
            Tensor::from(nested.as_f64().unwrap_or_default()).to_kind(kind)
        }
    }
}

pub fn pick_turn(network: &CModule, position: &Value) -> Result<Value, TchError> {
    // A network has either `state` or `planes`.
    let names = [
        "state",
        "planes",
        "phase",
        "turn_rows",
        "turn_scalars",
        "legal",
    ];
    let inputs: Vec<_> = names
        .iter()
        .filter_map(|name| position["inputs"].get(name).map(tensor))
        .map(IValue::Tensor)
        .collect();
    let (_wdl, policy): (Tensor, Tensor) = network.forward_is(&inputs)?.try_into()?;
    let best = policy.argmax(1, false).int64_value(&[0]);
    Ok(position["tensor_turns"][best as usize].clone())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let network = CModule::load(std::env::args().nth(1).ok_or("name a TorchScript file")?)?;
    let position = serde_json::from_reader(std::io::stdin())?;
    println!("{}", pick_turn(&network, &position)?);
    Ok(())
}
