//! What candle's evaluator reads of each operator. It ignores anything else without a word.

use candle_onnx::onnx::attribute_proto::AttributeType;
use candle_onnx::onnx::{AttributeProto, NodeProto};
use mortar_table::{Error, Result};

use crate::misreadings::refuse_if;

/// Operators, and the attributes that they may have. "name=0" allows only that value.
const OPERATORS: [(&str, &str); 26] = [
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
    ("Gelu ScatterND", "approximate=none reduction=add reduction=none"),
    ("Pad", "mode=reflect"),
    ("Gemm", "alpha beta broadcast transA transB"),
    ("LeakyRelu Selu", "alpha gamma"),
    ("LSTM RNN", "activations direction=forward hidden_size input_forget=0 layout=0"),
    ("ReduceL2 ReduceMax ReduceMean ReduceMin ReduceSum", "axes keepdims noop_with_empty_axes=0"),
    ("Reshape", "allowzero"),
    (
        "Resize",
        "antialias=0 coordinate_transformation_mode cubic_coeff_a mode=nearest nearest_mode",
    ),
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
            "auto_pad" => given.s == b"NOTSET",
            name => allowed.split(' ').any(|entry| entry == name || entry == setting),
        };
        if !is_read {
            return Err(Error::unsupported(format!("it lacks {operator} with {setting}")));
        }
    }
    check_limits(node)
}

/// Refuses what lies in a list, in an attribute's default, or in an optional input or output.
fn check_limits(node: &NodeProto) -> Result<()> {
    let operator = &*node.op_type;
    let refuse = |wrong, what| refuse_if(wrong, &format!("{operator} with {what}"));
    let list = |name| attribute(node, name).map_or(&[][..], |list| &*list.ints);
    let is = |name, text: &str| attribute(node, name).is_some_and(|a| a.s == text.as_bytes());
    let has = |names: &[String], index| names.iter().skip(index).any(|name| !name.is_empty());
    match operator {
        "AveragePool" | "MaxPool" => {
            refuse(list("kernel_shape").len() != 2, "other than two axes")?;
            refuse(list("pads").iter().any(|&pad| pad != 0), "pads")?;
            refuse(list("dilations").iter().any(|&gap| gap != 1), "dilations")?;
            refuse(has(&node.output, 1), "indices")
        }
        "Conv" => {
            let varies = |name| list(name).windows(2).any(|pair| pair[0] != pair[1]);
            refuse(list("kernel_shape").len() > 2, "more than two axes")?;
            refuse(varies("strides"), "unequal strides")?;
            refuse(varies("dilations"), "unequal dilations")
        }
        "Dropout" => refuse(has(&node.input, 2), "training_mode"),
        "LSTM" | "RNN" => {
            let usual =
                if operator == "RNN" { &["Tanh"][..] } else { &["Sigmoid", "Tanh", "Tanh"] };
            let given = attribute(node, "activations").map_or(&[][..], |list| &*list.strings);
            let differs = given.iter().zip(usual).any(|(given, usual)| given != usual.as_bytes());
            refuse(differs, "these activations")
        }
        "Pad" => {
            refuse(!is("mode", "reflect"), "mode=constant")?;
            refuse(node.input.len() > 2, "a value or axes")
        }
        "Resize" => {
            refuse(!is("nearest_mode", "floor"), "a nearest_mode other than floor")?;
            let is_asymmetric = is("coordinate_transformation_mode", "asymmetric");
            refuse(!is_asymmetric, "a coordinate_transformation_mode other than asymmetric")
        }
        _ => Ok(()),
    }
}
