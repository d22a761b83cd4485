//! Operators that tract lacks. It would report them only once it had the inputs' shapes.

use mortar_table::{Error, Result};
use tract_onnx::Onnx;
use tract_onnx::pb::GraphProto;

/// tract finds an operator by its name alone.
const DOMAINS: [&str; 4] = ["", "ai.onnx", "ai.onnx.ml", "com.microsoft"];

pub fn check(onnx: &Onnx, graph: &GraphProto) -> Result<()> {
    for node in &graph.node {
        if !DOMAINS.contains(&&*node.domain) || !onnx.op_register.0.contains_key(&node.op_type) {
            let name = format!("{}::{}", node.domain, node.op_type);
            let name = name.trim_start_matches("::");
            return Err(Error::unsupported(format!("it lacks the operator {name}")));
        }
        for body in node.attribute.iter().filter_map(|attribute| attribute.g.as_ref()) {
            check(onnx, body)?;
        }
    }
    Ok(())
}
