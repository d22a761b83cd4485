//! Where candle's evaluator departs from ONNX. Such a node is restated so that candle gets it
//! right, or else refused.

use candle_core::{DType, Device, Tensor};
use candle_onnx::onnx::attribute_proto::AttributeType;
use candle_onnx::onnx::tensor_proto::DataType;
use candle_onnx::onnx::{AttributeProto, NodeProto};
use mortar_table::{Error, Result};

use crate::operators::{attribute, integer};
use crate::substitutes::{self, try_to_allocate};

/// A node and its inputs, by position. An input that is left out is `None`.
#[derive(Clone)]
pub struct Call {
    pub node: NodeProto,
    pub inputs: Vec<Option<Tensor>>,
}

pub fn refuse_if(wrong: bool, what: &str) -> Result<()> {
    if wrong { Err(Error::unsupported(format!("it lacks {what}"))) } else { Ok(()) }
}

impl Call {
    pub fn input(&self, index: usize) -> Result<&Tensor> {
        let input = self.inputs.get(index).and_then(Option::as_ref);
        Ok(input.ok_or_else(|| format!("its input {index} is missing"))?)
    }

    fn numbers(&self, index: usize) -> Result<Vec<f64>> {
        Ok(self.input(index)?.flatten_all()?.to_dtype(DType::F64)?.to_vec1()?)
    }

    /// A list that is an attribute in older opsets and the second input in newer ones.
    fn list(&self, name: &str) -> Result<Vec<i64>> {
        match (attribute(&self.node, name), self.input(1)) {
            (Some(list), _) => Ok(list.ints.clone()),
            (None, Ok(list)) if list.elem_count() > 0 => Ok(list.flatten_all()?.to_vec1()?),
            _ => Ok(Vec::new()),
        }
    }

    fn set(&mut self, name: &str, kind: AttributeType, value: AttributeProto) {
        self.node.attribute.retain(|attribute| attribute.name != name);
        self.node.attribute.push(AttributeProto {
            name: name.into(),
            r#type: kind as i32,
            ..value
        });
    }

    fn set_integer(&mut self, name: &str, i: i64) {
        self.set(name, AttributeType::Int, AttributeProto { i, ..Default::default() });
    }

    fn set_list(&mut self, name: &str, ints: Vec<i64>) {
        self.set(name, AttributeType::Ints, AttributeProto { ints, ..Default::default() });
    }

    fn set_second_input(&mut self, list: &[i64]) -> Result<()> {
        self.inputs.truncate(1);
        self.inputs.push(Some(Tensor::new(list, &Device::Cpu)?));
        Ok(())
    }

    /// Makes it the identity of a result that one of candle's tensor functions gave.
    fn settle(&mut self, result: Tensor) {
        self.node.op_type = "Identity".into();
        self.inputs = vec![Some(result)];
    }

    pub fn restate(&mut self, opset: i64) -> Result<()> {
        let x = self.input(0)?.clone();
        let rank = x.rank() as i64;
        let from_start = |axis: i64| if axis < 0 { axis + rank } else { axis };
        match &*self.node.op_type.clone() {
            "AveragePool" | "MaxPool" if attribute(&self.node, "strides").is_none() => {
                self.set_list("strides", vec![1, 1]);
            }
            "Cast" if integer(&self.node, "to") == Some(DataType::Bool as i64) => {
                self.settle(x.ne(&x.zeros_like()?)?);
            }
            "ConstantOfShape" => {
                let shape = if x.elem_count() == 0 { Vec::new() } else { self.numbers(0)? };
                try_to_allocate(shape.iter().copied())?;
                let shape: Vec<_> = shape.iter().map(|&size| size as usize).collect();
                self.settle(self.input(1)?.reshape(())?.broadcast_as(shape)?.contiguous()?);
            }
            "CumSum" => {
                let axis = from_start(self.numbers(1)?[0] as i64);
                self.settle(substitutes::cumulative_sum(x, axis as usize)?);
            }
            "Expand" => self.settle(substitutes::expand(&x, &self.list("shape")?)?),
            "Flatten" => {
                self.set_integer("axis", from_start(integer(&self.node, "axis").unwrap_or(1)));
            }
            "Gemm" => {
                // It gives alpha the shape that A has before it is transposed.
                if integer(&self.node, "transA").is_some_and(|flag| flag != 0) {
                    self.inputs[0] = Some(x.t()?);
                    self.set_integer("transA", 0);
                }
                if self.input(2).is_err() {
                    self.inputs.truncate(2);
                    self.inputs.push(Some(Tensor::zeros((), x.dtype(), x.device())?));
                }
            }
            "LogSoftmax" | "Softmax" => {
                let default = if opset < 13 { 1 } else { -1 };
                let axis = from_start(integer(&self.node, "axis").unwrap_or(default));
                let later_axes = x.dims().iter().skip(axis as usize + 1).product::<usize>();
                refuse_if(opset < 13 && later_axes > 1, "this operator over several axes")?;
                self.set_integer("axis", axis);
            }
            "OneHot" => try_to_allocate([x.elem_count() as f64, self.numbers(1)?[0]])?,
            "Pad" => {
                let pads = self.numbers(1)?;
                let sizes = x.dims().iter().cycle();
                let fits = pads.iter().zip(sizes).all(|(pad, &n)| (0.0..n as f64).contains(pad));
                refuse_if(!fits, "padding that is negative or as long as its axis")?;
            }
            "Pow" if self.input(1)?.elem_count() > 1 || self.input(1)?.rank() > x.rank() => {
                let has_logarithm = self.numbers(0)?.iter().all(|&base| base > 0.0);
                refuse_if(!has_logarithm, "several powers of numbers that are not positive")?;
                self.settle(x.broadcast_pow(self.input(1)?)?);
            }
            "PRelu" => {
                refuse_if(opset < 7 && self.input(1)?.elem_count() > 1, "PRelu before opset 7")?;
                self.settle(x.lt(0.0)?.where_cond(&x.broadcast_mul(self.input(1)?)?, &x)?);
            }
            "Range" if x.dtype().is_float() => {
                // ONNX Runtime also rounds the span to the type, which can change the count.
                let span = self.input(1)?.broadcast_sub(&x)?.to_dtype(DType::F64)?;
                let span = span.reshape(())?.to_scalar()?;
                let (start, step) = (self.numbers(0)?[0], self.numbers(2)?[0]);
                self.settle(substitutes::float_range(start, span, step, &x)?);
            }
            "Range" => {
                let [start, limit, step] = [0, 1, 2].map(|index| self.numbers(index));
                try_to_allocate([((limit?[0] - start?[0]) / step?[0]).max(0.0)])?;
            }
            "ReduceMean" if x.dtype().is_int() => refuse_if(true, "the mean of integers")?,
            "ReduceL2" | "ReduceMax" | "ReduceMean" | "ReduceMin" | "ReduceSum" => {
                let mut axes: Vec<_> = self.list("axes")?.into_iter().map(from_start).collect();
                if axes.is_empty() {
                    axes = (0..rank).collect();
                }
                self.set_second_input(&axes)?;
                self.set_list("axes", axes);
            }
            "Reshape" => {
                let mut shape = self.list("shape")?;
                let keeps_zero = integer(&self.node, "allowzero") == Some(1);
                refuse_if(keeps_zero && shape.contains(&0), "Reshape to a size of zero")?;
                for (size, &own) in shape.iter_mut().zip(x.dims()).filter(|(size, _)| **size == 0) {
                    *size = own as i64;
                }
                self.set_second_input(&shape)?;
            }
            "Resize" => {
                let sizes = x.dims().iter().map(|&size| size as f64);
                let scales = match self.numbers(3) {
                    Ok(wanted) => wanted.iter().zip(sizes).map(|(to, from)| to / from).collect(),
                    Err(_) => self.numbers(2)?,
                };
                let whole = scales.iter().all(|scale| scale.fract() == 0.0);
                refuse_if(!whole || !scales.starts_with(&[1.0, 1.0]), "Resize by these scales")?;
                try_to_allocate(scales.into_iter().chain([x.elem_count() as f64]))?;
            }
            "Shape" => {
                let bound = |name, otherwise| {
                    from_start(integer(&self.node, name).unwrap_or(otherwise)).max(0) as usize
                };
                let sizes = x.dims().iter().take(bound("end", rank)).skip(bound("start", 0));
                self.settle(Tensor::from_iter(sizes.map(|&size| size as i64), x.device())?);
            }
            "Split" => {
                let mut sizes = self.list("split")?;
                if sizes.is_empty() {
                    let axis = from_start(integer(&self.node, "axis").unwrap_or(0));
                    let (length, parts) = (x.dim(axis as usize)?, self.node.output.len());
                    let part = length.div_ceil(parts);
                    let size = |index| part.min(length.saturating_sub(index * part)) as i64;
                    sizes = (0..parts).map(size).collect();
                }
                self.set_second_input(&sizes)?;
            }
            "Squeeze" => {
                let mut axes = self.list("axes")?;
                if axes.is_empty() {
                    axes = (0..rank).filter(|&axis| x.dims()[axis as usize] == 1).collect();
                }
                self.set_second_input(&axes)?;
            }
            "Tile" => {
                let repeats = self.numbers(1)?;
                refuse_if(repeats.iter().any(|&count| count < 1.0), "Tile with no repeats")?;
                try_to_allocate(repeats.into_iter().chain([x.elem_count() as f64]))?;
            }
            "Transpose" if attribute(&self.node, "perm").is_none() => {
                self.set_list("perm", (0..rank).rev().collect());
            }
            "Trilu" => {
                let diagonal = self.list("k")?.first().copied().unwrap_or(0);
                let upper = integer(&self.node, "upper") != Some(0);
                self.settle(substitutes::triangle(&x, diagonal, upper)?);
            }
            "Unsqueeze" => {
                let mut axes = self.list("axes")?;
                let new_rank = rank + axes.len() as i64;
                axes.iter_mut().filter(|axis| **axis < 0).for_each(|axis| *axis += new_rank);
                axes.sort_unstable();
                self.settle(axes.iter().try_fold(x, |x, &axis| x.unsqueeze(axis as usize))?);
            }
            _ => {}
        }
        Ok(())
    }
}
