//! Runs an LSTM a part of its sequence at a time. candle records every step for training, and
//! frees that record by recursion, which overflows the stack on a long sequence.

use candle_core::Tensor;
use mortar_table::Result;

use crate::misreadings::{Call, refuse_if};
use crate::step::{self, Outputs};

const STEPS_AT_A_TIME: usize = 256;

// Positions among the operator's inputs.
const LENGTHS: usize = 4;
const HIDDEN: usize = 5;
const CELL: usize = 6;
const INPUT_COUNT: usize = 8;

pub fn evaluate(mut call: Call) -> Result<Outputs> {
    let x = call.input(0)?.clone();
    let length = x.dim(0)?;
    refuse_if(length > 1 && x.dim(1)? > 1, "LSTM on a batch of sequences")?;
    call.inputs.resize(INPUT_COUNT, None);
    if let Some(lengths) = call.inputs[LENGTHS].take() {
        let is_padded = lengths.to_vec1::<i64>()?.iter().any(|&own| own != length as i64);
        refuse_if(is_padded, "LSTM on a padded sequence")?;
    }

    let names = std::mem::replace(&mut call.node.output, ["y", "h", "c"].map(String::from).into());
    let mut parts = Vec::new();
    for start in (0..length).step_by(STEPS_AT_A_TIME) {
        call.inputs[0] = Some(x.narrow(0, start, STEPS_AT_A_TIME.min(length - start))?);
        let mut made = step::evaluate(call.clone())?;
        parts.extend(made.remove("y"));
        call.inputs[HIDDEN] = made.remove("h");
        call.inputs[CELL] = made.remove("c");
    }
    let results = [Tensor::cat(&parts, 0)?, call.input(HIDDEN)?.clone(), call.input(CELL)?.clone()];
    Ok(names.into_iter().zip(results).filter(|(name, _)| !name.is_empty()).collect())
}
