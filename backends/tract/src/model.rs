//! Reads a model's file into tract's graph, with no shapes worked out yet.

use std::path::Path;

use mortar_table::{Error, Result, as_booleans, catch_panic, read_external_data};
use tract_onnx::pb::tensor_proto::{DataLocation, DataType};
use tract_onnx::pb::{GraphProto, TensorProto, ValueInfoProto, type_proto};
use tract_onnx::prelude::{DatumType, Framework, InferenceModel};

use crate::{refusals, values};

pub struct Model {
    pub graph: InferenceModel,
    /// In the graph's order.
    pub inputs: Vec<String>,
    pub outputs: Vec<(String, Option<DatumType>)>,
}

pub fn read(mut bytes: &[u8], path: Option<&Path>) -> Result<Model> {
    // tract would hold a model to its declared shapes, which exporters often get wrong.
    let onnx = tract_onnx::onnx()
        .with_ignore_value_info(true)
        .with_ignore_output_shapes(true)
        .with_ignore_output_types(true);
    let mut proto = onnx.proto_model_for_read(&mut bytes)?;
    prepare_tensors(proto.graph.as_mut().ok_or("the model has no graph")?, path)?;
    let graph = proto.graph.as_ref().ok_or("the model has no graph")?;
    refusals::check(&onnx, graph)?;

    graph.input.iter().try_for_each(|input| type_of(input).map(drop))?;

    let parsed = catch_panic(|| Ok(onnx.parse(&proto, None)?)).map_err(Error::into_unsupported)?;
    if let Some(name) = parsed.unresolved_inputs.first() {
        return Err(format!("nothing in the graph makes \"{name}\"").into());
    }
    let outputs = graph.output.iter().map(|output| Ok((output.name.clone(), type_of(output)?)));
    let outputs = outputs.collect::<Result<_>>()?;
    let graph = parsed.model;
    let inputs = graph.inputs.iter().map(|input| graph.node(input.node).name.clone()).collect();
    Ok(Model { graph, inputs, outputs })
}

/// None if the model leaves it open.
fn type_of(value: &ValueInfoProto) -> Result<Option<DatumType>> {
    let number = match value.r#type.as_ref().and_then(|kind| kind.value.as_ref()) {
        Some(type_proto::Value::TensorType(tensor)) if tensor.elem_type != 0 => tensor.elem_type,
        _ => return Ok(None),
    };
    let lacking = || Error::unsupported(format!("it lacks the type of \"{}\"", value.name));
    values::datum_type(number).map(Some).ok_or_else(lacking)
}

// tract's own reader refuses the links of a hub's cache, and takes any byte for a `bool`.
fn prepare_tensors(graph: &mut GraphProto, path: Option<&Path>) -> Result<()> {
    let prepare = |tensor: &mut TensorProto| -> Result<()> {
        if tensor.data_location.take() == Some(DataLocation::External as i32) {
            let entries = std::mem::take(&mut tensor.external_data);
            let entries: Vec<_> = entries.iter().map(|e| (&*e.key, &*e.value)).collect();
            tensor.raw_data = read_external_data(path, &entries)?;
        }
        if tensor.data_type == DataType::Bool as i32 {
            tensor.raw_data = as_booleans(&tensor.raw_data);
        }
        Ok(())
    };
    graph.initializer.iter_mut().try_for_each(prepare)?;
    for attribute in graph.node.iter_mut().flat_map(|node| &mut node.attribute) {
        attribute.t.iter_mut().try_for_each(prepare)?;
        attribute.g.iter_mut().try_for_each(|body| prepare_tensors(body, path))?;
    }
    Ok(())
}
