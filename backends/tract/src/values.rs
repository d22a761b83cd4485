//! Conversions between the table's values and tract's.

use mortar_table::{Element, Error, Result, Value, as_booleans};
use tract_onnx::prelude::{DatumType, Tensor};

const TYPES: [(Element, DatumType); 12] = [
    (Element::ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL, DatumType::Bool),
    (Element::ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8, DatumType::U8),
    (Element::ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16, DatumType::U16),
    (Element::ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32, DatumType::U32),
    (Element::ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64, DatumType::U64),
    (Element::ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8, DatumType::I8),
    (Element::ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16, DatumType::I16),
    (Element::ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32, DatumType::I32),
    (Element::ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64, DatumType::I64),
    (Element::ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16, DatumType::F16),
    (Element::ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, DatumType::F32),
    (Element::ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE, DatumType::F64),
];

/// tract's type for one of ONNX's numbers.
pub fn datum_type(number: i32) -> Option<DatumType> {
    TYPES.iter().find(|(element, _)| *element as i32 == number).map(|&(_, datum)| datum)
}

pub fn to_tensor(value: &Value) -> Result<Tensor> {
    let datum = datum_type(value.element() as i32).ok_or("tract lacks an input's type")?;
    let bytes = if datum == DatumType::Bool { &as_booleans(value.bytes()) } else { value.bytes() };
    // SAFETY: the bytes are plain numbers or valid booleans, and tract checks the length.
    Ok(unsafe { Tensor::from_raw_dt(datum, &value.shape(), bytes) }?)
}

pub fn to_value(tensor: Tensor, declared: Option<DatumType>) -> Result<Value> {
    let found = tensor.datum_type().unquantized();
    if let Some(declared) = declared.filter(|&declared| declared != found) {
        return Err(format!("tract made it {found:?}, but the model says {declared:?}").into());
    }
    let Some(&(element, _)) = TYPES.iter().find(|(_, datum)| *datum == found) else {
        return Err(Error::unsupported(format!("its type is {found:?}")));
    };
    let shape = tensor.shape().to_vec();
    Ok(Value::owning(element, &shape, tensor.into_plain_ram()?, Tensor::as_bytes_mut))
}
