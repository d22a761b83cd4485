//! Runs one node through candle's evaluator.

use std::collections::HashMap;

use candle_core::Tensor;
use candle_onnx::onnx::tensor_proto::DataType;
use candle_onnx::onnx::{GraphProto, ModelProto, NodeProto, ValueInfoProto};
use mortar_table::Result;

use crate::lstm;
use crate::misreadings::Call;
use crate::operators::integer;
use crate::values::{Typed, known_type};

pub type Values = HashMap<String, Typed>;
pub type Outputs = HashMap<String, Tensor>;

/// The type of the node's outputs.
fn result_type(node: &NodeProto, inputs: &[Option<&Typed>]) -> Result<DataType> {
    let like = match &*node.op_type {
        "And" | "Equal" | "Greater" | "GreaterOrEqual" | "Less" | "LessOrEqual" | "Not" | "Or"
        | "Xor" => return Ok(DataType::Bool),
        "ArgMax" | "ArgMin" | "Shape" | "Size" => return Ok(DataType::Int64),
        "Cast" => return Ok(known_type(integer(node, "to").unwrap_or(0) as i32)?.0),
        "ConstantOfShape" | "Where" => 1,
        "OneHot" => 2,
        _ => 0,
    };
    Ok(inputs.get(like).copied().flatten().ok_or("it has too few inputs")?.onnx)
}

/// Reads the node's inputs from `values` or else `weights`, and adds its outputs to `values`.
pub fn run(node: &NodeProto, opset: i64, weights: &Values, values: &mut Values) -> Result<()> {
    let find = |name| values.get(name).or_else(|| weights.get(name));
    let inputs: Vec<_> = node.input.iter().map(find).collect();
    let onnx = result_type(node, &inputs)?;
    let inputs = inputs.iter().map(|input| input.map(|input| input.tensor.clone())).collect();
    let mut call = Call { node: node.clone(), inputs };
    call.restate(opset)?;
    let outputs = if node.op_type == "LSTM" { lstm::evaluate(call) } else { evaluate(call) }?;
    for (name, tensor) in outputs {
        values.insert(name, Typed::new(tensor.contiguous()?, onnx)?);
    }
    Ok(())
}

/// The outputs are detached from the record that candle keeps for training.
pub fn evaluate(Call { mut node, inputs }: Call) -> Result<Outputs> {
    // Inputs go by their position, as restating may have changed them.
    let mut given = HashMap::new();
    node.input.clear();
    for (index, input) in inputs.into_iter().enumerate() {
        let name = if input.is_some() { format!("input {index}") } else { String::new() };
        given.extend(input.map(|tensor| (name.clone(), tensor)));
        node.input.push(name);
    }
    let named = node.output.iter().filter(|name| !name.is_empty());
    let output = named.map(|name| ValueInfoProto { name: name.clone(), ..Default::default() });
    let graph = GraphProto { output: output.collect(), node: vec![node], ..Default::default() };
    let model = ModelProto { graph: Some(graph), ..Default::default() };
    let outputs = candle_onnx::simple_eval(&model, given)?;
    Ok(outputs.into_iter().map(|(name, tensor)| (name, tensor.detach())).collect())
}
