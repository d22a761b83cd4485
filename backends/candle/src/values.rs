//! Conversions between candle's tensors and those of the table and of a model's file.

use std::path::Path;

use candle_core::{DType, Device, Tensor, WithDType};
use candle_onnx::onnx::tensor_proto::{DataLocation, DataType};
use candle_onnx::onnx::{AttributeProto, TensorProto};
use mortar_table::{Element, Error, Result, Value, as_booleans, read_external_data};

/// The evaluator computes booleans as uint8 and int32 as int64, so ONNX's type is kept beside.
#[derive(Clone)]
pub struct Typed {
    pub tensor: Tensor,
    pub onnx: DataType,
}

const TYPES: [(DataType, Element, DType); 8] = [
    (DataType::Uint8, Element::ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8, DType::U8),
    (DataType::Uint32, Element::ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32, DType::U32),
    (DataType::Int64, Element::ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64, DType::I64),
    (DataType::Float16, Element::ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16, DType::F16),
    (DataType::Float, Element::ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, DType::F32),
    (DataType::Double, Element::ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE, DType::F64),
    (DataType::Bool, Element::ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL, DType::U8),
    (DataType::Int32, Element::ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32, DType::I32),
];

/// The names of one of ONNX's type numbers.
pub fn known_type(number: i32) -> Result<(DataType, Element, DType)> {
    TYPES.into_iter().find(|(onnx, ..)| *onnx as i32 == number).ok_or_else(|| {
        let name = DataType::try_from(number).map_or("UNKNOWN", |onnx| onnx.as_str_name());
        Error::unsupported(format!("it lacks the type {}", name.to_lowercase()))
    })
}

impl Typed {
    /// `tensor` as a value of type `onnx`. An int32 wraps around as it would in 32 bits.
    pub fn new(tensor: Tensor, onnx: DataType) -> Result<Self> {
        let (.., dtype) = known_type(onnx as i32)?;
        let tensor = match (tensor.dtype(), dtype) {
            (DType::I32 | DType::I64, DType::I32) => {
                tensor.to_dtype(dtype)?.to_dtype(DType::I64)?
            }
            (found, _) if found == dtype => tensor,
            (found, _) => return Err(format!("candle gave {found:?} for {dtype:?}").into()),
        };
        Ok(Self { tensor, onnx })
    }

    fn from_bytes(number: i32, shape: &[usize], bytes: &[u8]) -> Result<Self> {
        let (onnx, _, dtype) = known_type(number)?;
        // candle does not always compare the two.
        let size = shape.iter().try_fold(dtype.size_in_bytes(), |n, &size| n.checked_mul(size));
        if size != Some(bytes.len()) {
            return Err(format!("{} bytes do not fit the shape {shape:?}", bytes.len()).into());
        }
        let bytes = if onnx == DataType::Bool { &as_booleans(bytes) } else { bytes };
        Self::new(Tensor::from_raw_buffer(bytes, dtype, shape, &Device::Cpu)?, onnx)
    }

    pub fn from_value(value: &Value) -> Result<Self> {
        Self::from_bytes(value.element() as i32, &value.shape(), value.bytes())
    }

    /// candle's own reader drops the shape of int32 tensors, and knows nothing of external data.
    pub fn from_proto(proto: &TensorProto, model: Option<&Path>) -> Result<Self> {
        let (onnx, _, dtype) = known_type(proto.data_type)?;
        let shape = proto.dims.iter().map(|&size| Ok(size.try_into()?));
        let shape = shape.collect::<Result<Vec<usize>>>()?;
        let bytes = if proto.data_location == DataLocation::External as i32 {
            let entries: Vec<_> =
                proto.external_data.iter().map(|e| (&*e.key, &*e.value)).collect();
            &read_external_data(model, &entries)?
        } else if proto.raw_data.is_empty() {
            &listed_elements(proto, onnx, dtype.size_in_bytes())
        } else {
            &proto.raw_data
        };
        Self::from_bytes(proto.data_type, &shape, bytes)
    }

    /// The value of a constant.
    pub fn from_attribute(value: &AttributeProto, model: Option<&Path>) -> Result<Self> {
        let cpu = &Device::Cpu;
        match &*value.name {
            "value_float" => Self::new(Tensor::new(value.f, cpu)?, DataType::Float),
            "value_floats" => Self::new(Tensor::new(&*value.floats, cpu)?, DataType::Float),
            "value_int" => Self::new(Tensor::new(value.i, cpu)?, DataType::Int64),
            "value_ints" => Self::new(Tensor::new(&*value.ints, cpu)?, DataType::Int64),
            _ => Self::from_proto(value.t.as_ref().ok_or("a constant has no value")?, model),
        }
    }

    /// Copies the elements out in row-major order, whatever the tensor's strides.
    pub fn to_value(&self) -> Result<Value> {
        fn copy<T: WithDType>(tensor: &Tensor, element: Element) -> Result<Value> {
            let empty = tensor.elem_count() == 0;
            let elements = if empty { Vec::new() } else { tensor.flatten_all()?.to_vec1::<T>()? };
            Ok(Value::owning(element, tensor.dims(), elements, Vec::as_mut_slice))
        }
        let (_, element, dtype) = known_type(self.onnx as i32)?;
        let tensor = self.tensor.to_dtype(dtype)?;
        match dtype {
            DType::U8 => copy::<u8>(&tensor, element),
            DType::U32 => copy::<u32>(&tensor, element),
            DType::I32 => copy::<i32>(&tensor, element),
            DType::I64 => copy::<i64>(&tensor, element),
            DType::F16 => copy::<half::f16>(&tensor, element),
            DType::F32 => copy::<f32>(&tensor, element),
            _ => copy::<f64>(&tensor, element),
        }
    }
}

/// The bytes of a tensor that lists its elements in the field for its type.
fn listed_elements(proto: &TensorProto, onnx: DataType, size: usize) -> Vec<u8> {
    let low_bytes = |bits: u64| bits.to_le_bytes().into_iter().take(size);
    match onnx {
        DataType::Float => proto.float_data.iter().flat_map(|x| x.to_le_bytes()).collect(),
        DataType::Double => proto.double_data.iter().flat_map(|x| x.to_le_bytes()).collect(),
        DataType::Int64 => proto.int64_data.iter().flat_map(|x| x.to_le_bytes()).collect(),
        DataType::Uint32 => proto.uint64_data.iter().flat_map(|&x| low_bytes(x)).collect(),
        _ => proto.int32_data.iter().flat_map(|&x| low_bytes(x as u64)).collect(),
    }
}
