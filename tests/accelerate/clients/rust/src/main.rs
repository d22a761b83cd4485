//! Runs a model on ones with the `ort` crate, and prints the outputs' sum.

use ort::{session::Session, value::Tensor};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let model = std::env::args().nth(1).ok_or("name a model")?;
    let environment = ort::init().build()?;
    let mut session = Session::builder(&environment)?.commit_from_file(model)?;
    let x = Tensor::from_array(([1, 32, 24, 24], vec![1_f32; 32 * 24 * 24]))?;
    let outputs = session.run(ort::inputs!["x" => x])?;
    let (_, y) = outputs["y"].try_extract_tensor::<f32>()?;
    println!("{}", y.iter().copied().map(f64::from).sum::<f64>());
    Ok(())
}
