//! Operators that are made here of candle's tensor functions, in place of its evaluator's.

use candle_core::{Shape, Tensor};
use mortar_table::Result;

/// Rust aborts the process if it is denied memory, so a size that comes from data is tried first.
pub fn try_to_allocate(sizes: impl IntoIterator<Item = f64>) -> Result<()> {
    let count: f64 = sizes.into_iter().map(f64::abs).product();
    let mut trial = Vec::<u64>::new();
    let outcome = trial.try_reserve_exact(count as usize);
    std::hint::black_box(trial);
    outcome.map_err(|_| format!("there is no memory for {count} elements").into())
}

/// The evaluator takes the larger of two sizes, which is wrong for 0 and 1.
pub fn expand(x: &Tensor, sizes: &[i64]) -> Result<Tensor> {
    let sizes = sizes.iter().map(|&size| Ok(size.try_into()?)).collect::<Result<Vec<usize>>>()?;
    let shape = x.shape().broadcast_shape_binary_op(&Shape::from(sizes), "Expand")?;
    try_to_allocate(shape.dims().iter().map(|&size| size as f64))?;
    Ok(x.broadcast_as(shape)?)
}

/// The evaluator adds the step until it passes the limit, which drifts, or never ends.
pub fn float_range(start: f64, span: f64, step: f64, like: &Tensor) -> Result<Tensor> {
    let count = (span / step).ceil();
    if !count.is_finite() {
        return Err(format!("steps of {step} cannot cover {span}").into());
    }
    try_to_allocate([count.max(0.0)])?;
    let numbers = (0..count as usize).map(|index| start + index as f64 * step);
    Ok(Tensor::from_iter(numbers, like.device())?.to_dtype(like.dtype())?)
}

/// The evaluator multiplies by a square mask, which may not fit, and turns an infinity into NaN.
pub fn cumulative_sum(mut x: Tensor, axis: usize) -> Result<Tensor> {
    let length = x.dim(axis)?;
    let mut reach = 1;
    while reach < length && x.elem_count() > 0 {
        x = x.add(&x.narrow(axis, 0, length - reach)?.pad_with_zeros(axis, reach, 0)?)?;
        reach *= 2;
    }
    Ok(x)
}

/// The evaluator's has the faults of its `CumSum`.
pub fn triangle(x: &Tensor, diagonal: i64, upper: bool) -> Result<Tensor> {
    let &[.., rows, columns] = x.dims() else {
        return Err("its input has fewer than two axes".into());
    };
    if x.elem_count() == 0 {
        return Ok(x.clone());
    }
    let is_kept = |index: usize| {
        let own = (index % columns) as i64 - (index / columns) as i64;
        u8::from(if upper { own >= diagonal } else { own <= diagonal })
    };
    let mask = Tensor::from_iter((0..rows * columns).map(is_kept), x.device())?;
    Ok(mask.reshape((rows, columns))?.broadcast_as(x.shape())?.where_cond(x, &x.zeros_like()?)?)
}
