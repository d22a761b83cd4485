//! Runs a model a node at a time. Given a whole graph, candle's evaluator would convert every
//! weight on each run, and keep every intermediate result to the end.

use std::collections::HashSet;
use std::ffi::CStr;
use std::path::Path;

use candle_core::{DType, Device, Tensor};
use candle_onnx::onnx::tensor_proto::DataType;
use candle_onnx::onnx::{GraphProto, ModelProto, NodeProto, type_proto};
use mortar_table::{Engine, Error, Options, Result, Value, catch_panic};
use prost::Message;
use rayon::ThreadPool;

use crate::operators;
use crate::step::{self, Values};
use crate::values::{Typed, known_type};

struct Step {
    node: NodeProto,
    /// The values that no later step reads.
    last_uses: Vec<String>,
}

pub struct Session {
    opset: i64,
    weights: Values,
    steps: Vec<Step>,
    /// Without one, candle would take every core, whatever was asked for.
    threads: ThreadPool,
}

fn check_types(graph: &GraphProto) -> Result<()> {
    for value in graph.input.iter().chain(&graph.output) {
        let kind = value.r#type.as_ref().and_then(|kind| kind.value.as_ref());
        if let Some(type_proto::Value::TensorType(tensor)) = kind
            && tensor.elem_type != 0
        {
            known_type(tensor.elem_type).map_err(|e| e.at(format!("\"{}\"", value.name)))?;
        }
    }
    Ok(())
}

/// Removes the graph's tensors, from its nodes too, and converts them.
fn take_weights(graph: &mut GraphProto, path: Option<&Path>) -> Result<Values> {
    let mut weights = Values::new();
    for proto in std::mem::take(&mut graph.initializer) {
        let weight = Typed::from_proto(&proto, path);
        let weight = weight.map_err(|e| e.at(format!("\"{}\"", proto.name)))?;
        weights.insert(proto.name, weight);
    }
    for node in graph.node.iter_mut().filter(|node| node.op_type.starts_with("Constant")) {
        let mut name = node.output.first().ok_or("a constant has no output")?.clone();
        let value = match node.attribute.pop() {
            Some(attribute) => Typed::from_attribute(&attribute, path)?,
            None if node.op_type == "Constant" => return Err("a constant has no value".into()),
            None => Typed::new(Tensor::zeros((), DType::F32, &Device::Cpu)?, DataType::Float)?,
        };
        if node.op_type == "ConstantOfShape" {
            name += "\0value";
            node.input.push(name.clone());
        }
        weights.insert(name, value);
    }
    graph.node.retain(|node| node.op_type != "Constant");
    Ok(weights)
}

fn into_steps(graph: GraphProto, weights: &Values) -> Result<Vec<Step>> {
    let mut known: HashSet<&str> = graph.input.iter().map(|input| &*input.name).collect();
    known.extend(weights.keys().map(String::as_str).chain([""]));
    for node in &graph.node {
        if let Some(name) = node.input.iter().find(|name| !known.contains(name.as_str())) {
            return Err(format!("\"{name}\" is used before anything makes it").into());
        }
        known.extend(node.output.iter().map(String::as_str));
    }

    let mut needed: HashSet<String> = graph.output.into_iter().map(|output| output.name).collect();
    let backwards = graph.node.into_iter().rev().map(|node| {
        let last_uses = node.input.iter().filter(|&name| needed.insert(name.clone()));
        Step { last_uses: last_uses.cloned().collect(), node }
    });
    let mut steps: Vec<_> = backwards.collect();
    steps.reverse();
    Ok(steps)
}

impl Session {
    fn evaluate(&self, values: &mut Values) -> Result<()> {
        for Step { node, last_uses } in &self.steps {
            catch_panic(|| step::run(node, self.opset, &self.weights, values)).map_err(
                |error| error.at(format!("the {} that makes {:?}", node.op_type, node.output)),
            )?;
            for name in last_uses {
                values.remove(name);
            }
        }
        Ok(())
    }
}

impl Engine for Session {
    const VERSION: &CStr = c"0.11.0";
    const BUILD_INFO: &CStr = c"ORT Build Info: backend=candle, features=thread_count";

    fn load(bytes: &[u8], path: Option<&Path>, options: &Options) -> Result<Self> {
        let model = ModelProto::decode(bytes)?;
        let mut graph = model.graph.ok_or("the model has no graph")?;
        graph.node.iter().try_for_each(operators::check)?;
        check_types(&graph)?;
        let standard = model.opset_import.iter().find(|set| matches!(&*set.domain, "" | "ai.onnx"));
        let opset = standard.ok_or("the model names no opset")?.version;
        let weights = take_weights(&mut graph, path)?;
        let steps = into_steps(graph, &weights)?;
        Ok(Self { opset, weights, steps, threads: options.start_threads()? })
    }

    fn run(&self, inputs: &[(&str, &Value)], outputs: &[&str]) -> Result<Vec<Value>> {
        let inputs =
            inputs.iter().map(|&(name, value)| Ok((name.into(), Typed::from_value(value)?)));
        let mut values = inputs.collect::<Result<Values>>()?;
        self.threads.install(|| self.evaluate(&mut values))?;
        let output = |&name: &&str| {
            let found = values.get(name).or_else(|| self.weights.get(name));
            found.ok_or_else(|| Error::failed(format!("nothing makes \"{name}\"")))?.to_value()
        };
        outputs.iter().map(output).collect()
    }
}
