//! What candle's evaluator reads of each operator. It ignores anything else without a word.

use candle_onnx::onnx::attribute_proto::AttributeType;
use candle_onnx::onnx::{AttributeProto, NodeProto};
use mortar_table::{Error, Result};

/// Operators, and the attributes that they may have. "name=0" allows only that integer.
const OPERATORS: [(&str, &str); 25] = [
    ("Abs Add And Ceil Clip Cos Div Equal Erf Exp Expand Floor Greater GreaterOrEqual", ""),
    ("HardSwish Identity Less LessOrEqual Log MatMul Min Mul Neg Not Or Pow PRelu Range", ""),
    ("Relu Sigmoid Sign Sin Size Slice Sqrt Sub Tanh Tile Where Xor", ""),
    ("Concat Flatten Gather GatherElements LogSoftmax OneHot Softmax", "axis"),
    ("ArgMax ArgMin", "axis keepdims select_last_index=0"),
    ("AveragePool", "auto_pad ceil_mode=0 count_include_pad dilations kernel_shape pads strides"),
    ("MaxPool", "auto_pad ceil_mode=0 dilations kernel_shape pads storage_order strides"),
    ("BatchNormalization", "epsilon is_test=1 momentum spatial=1 training_mode=0"),
    ("Cast", "saturate to"),
    ("Constant ConstantOfShape", "value value_float value_floats value_int value_ints"),
    ("Conv", "auto_pad dilations group kernel_shape pads strides"),
    ("CumSum", "exclusive=0 reverse=0"),
    ("Dropout", "is_test=1 ratio seed"),
    ("Gelu Pad ScatterND", "approximate mode reduction"),
    ("Gemm", "alpha beta broadcast transA transB"),
    ("LeakyRelu Selu", "alpha gamma"),
    ("LSTM RNN", "activations direction hidden_size input_forget=0 layout=0"),
    ("ReduceL2 ReduceMax ReduceMean ReduceMin ReduceSum", "axes keepdims noop_with_empty_axes=0"),
    ("Reshape", "allowzero"),
    ("Resize", "antialias=0 coordinate_transformation_mode cubic_coeff_a mode nearest_mode"),
    ("Shape", "end start"),
    ("Split", "axis num_outputs split"),
    ("Squeeze Unsqueeze", "axes"),
    ("Transpose", "perm"),
    ("Trilu", "upper"),
];

pub fn attribute<'a>(node: &'a NodeProto, name: &str) -> Option<&'a AttributeProto> {
    node.attribute.iter().find(|attribute| attribute.name == name)
}

pub fn integer(node: &NodeProto, name: &str) -> Option<i64> {
    attribute(node, name).map(|attribute| attribute.i)
}

/// Refuses a node that the evaluator lacks, or of which it would overlook a part.
pub fn check(node: &NodeProto) -> Result<()> {
    let operator = &*node.op_type;
    let found = OPERATORS.iter().find(|(names, _)| names.split(' ').any(|name| name == operator));
    let Some((_, allowed)) = found.filter(|_| matches!(&*node.domain, "" | "ai.onnx")) else {
        let name = format!("{}::{operator}", node.domain);
        let name = name.trim_start_matches("::");
        return Err(Error::unsupported(format!("it lacks the operator {name}")));
    };
    for given in &node.attribute {
        let setting = match given.r#type() {
            AttributeType::Int => format!("{}={}", given.name, given.i),
            AttributeType::String => {
                format!("{}={}", given.name, String::from_utf8_lossy(&given.s))
            }
            _ => given.name.clone(),
        };
        let is_read = match &*given.name {
            "approximate" => given.s == b"none",
            "reduction" => matches!(&*given.s, b"none" | b"add"),
            name => allowed.split(' ').any(|entry| entry == name || entry == setting),
        };
        if !is_read {
            return Err(Error::unsupported(format!("it lacks {operator} with {setting}")));
        }
    }
    if operator == "Dropout" && node.input.get(2).is_some_and(|name| !name.is_empty()) {
        return Err(Error::unsupported("it lacks Dropout with training_mode"));
    }
    Ok(())
}
