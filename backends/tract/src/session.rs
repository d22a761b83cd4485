//! Plans and runs a model.

use std::collections::VecDeque;
use std::ffi::CStr;
use std::path::Path;
use std::sync::{Arc, Mutex};

use mortar_table::{Engine, Error, Options, Result, Value, catch_panic};
use tract_linalg::multithread::{Executor, multithread_tract_scope};
use tract_onnx::prelude::*;
use tract_onnx::tract_core::ops::cast::cast;
use tract_onnx::tract_hir::infer::Factoid;

use crate::model::{self, Model};
use crate::values::{to_tensor, to_value};

/// Each holds its own packed copy of the weights.
const PLANS_KEPT: usize = 8;

type Plan = Arc<TypedSimplePlan>;
type Shapes = Vec<Vec<usize>>;

enum Plans {
    ForAnyShape(Plan),
    /// For a graph whose shapes tract cannot work out in symbols. The last used comes first.
    ByShape(Box<InferenceModel>, Mutex<VecDeque<(Shapes, Plan)>>),
}

pub struct Session {
    inputs: Vec<String>,
    outputs: Vec<(String, Option<DatumType>)>,
    plans: Plans,
    optimize: bool,
    executor: Executor,
}

fn plan(graph: InferenceModel, optimize: bool) -> Result<Plan> {
    catch_panic(|| {
        let mut typed = graph.into_typed()?;
        // Shapes have a symbolic type of tract's own, whose symbols have values only in a run.
        for index in 0..typed.outputs.len() {
            if typed.output_fact(index)?.datum_type == DatumType::TDim {
                let (name, output) = (format!("output {index} as int64"), typed.outputs[index]);
                typed.outputs[index] = typed.wire_node(name, cast(DatumType::I64), &[output])?[0];
            }
        }
        Ok(if optimize { typed.into_optimized()? } else { typed }.into_runnable()?)
    })
}

fn has_fixed_shapes(graph: &InferenceModel) -> bool {
    let shape = |&input| graph.outlet_fact(input).ok()?.shape.concretize();
    let is_fixed = |shape: TVec<TDim>| shape.iter().all(|size| size.as_i64().is_some());
    graph.inputs.iter().all(|input| shape(input).is_some_and(is_fixed))
}

impl Session {
    fn plan_for(&self, inputs: &[TValue]) -> Result<Plan> {
        let (graph, recent) = match &self.plans {
            Plans::ForAnyShape(plan) => return Ok(plan.clone()),
            Plans::ByShape(graph, recent) => (graph, recent),
        };
        let shapes: Shapes = inputs.iter().map(|input| input.shape().to_vec()).collect();
        {
            let mut recent = recent.lock()?;
            if let Some(index) = recent.iter().position(|(known, _)| *known == shapes) {
                recent.make_contiguous()[..=index].rotate_right(1);
                return Ok(recent[0].1.clone());
            }
        }
        let mut graph = InferenceModel::clone(graph);
        for (index, input) in inputs.iter().enumerate() {
            graph.set_input_fact(index, input.datum_type().fact(input.shape()).into())?;
        }
        let refusal = |error: Error| error.at("it has no plan for these inputs").into_unsupported();
        let plan = plan(graph, self.optimize).map_err(refusal)?;
        let mut recent = recent.lock()?;
        recent.push_front((shapes, plan.clone()));
        recent.truncate(PLANS_KEPT);
        Ok(plan)
    }
}

impl Engine for Session {
    const VERSION: &CStr = c"0.23.10";
    const BUILD_INFO: &CStr =
        c"ORT Build Info: backend=tract, features=thread_count optimization_level";

    fn load(bytes: &[u8], path: Option<&Path>, options: &Options) -> Result<Self> {
        let Model { graph, inputs, outputs } = model::read(bytes, path)?;
        let plans = match plan(graph.clone(), options.optimize) {
            Ok(plan) => Plans::ForAnyShape(plan),
            Err(error) if has_fixed_shapes(&graph) => return Err(error.into_unsupported()),
            Err(_) => Plans::ByShape(Box::new(graph), Mutex::default()),
        };
        let executor = match options.threads {
            1 => Executor::SingleThread,
            _ => Executor::MultiThread(Arc::new(options.start_threads()?)),
        };
        Ok(Self { inputs, outputs, plans, optimize: options.optimize, executor })
    }

    fn run(&self, inputs: &[(&str, &Value)], outputs: &[&str]) -> Result<Vec<Value>> {
        let in_order = self.inputs.iter().map(|wanted| {
            let given = inputs.iter().find(|(name, _)| name == wanted);
            let (_, value) = given.ok_or_else(|| format!("input \"{wanted}\" is missing"))?;
            Ok(to_tensor(value)?.into())
        });
        let inputs: TVec<TValue> = in_order.collect::<Result<_>>()?;
        let plan = self.plan_for(&inputs)?;
        // Caught inside the scope, which would otherwise keep the threads after a panic.
        let run = || catch_panic(|| Ok(plan.run(inputs)?));
        let results = multithread_tract_scope(self.executor.clone(), run)?;

        let mut results: Vec<_> = results.into_iter().map(Some).collect();
        let mut take = |wanted: &str| {
            let index = self.outputs.iter().position(|(name, _)| name == wanted);
            let index = index.ok_or("the model has no such output")?;
            let result = results[index].take().ok_or("it is asked for twice")?;
            to_value(result.into_tensor(), self.outputs[index].1)
        };
        let named = |name: &&str| take(name).map_err(|e: Error| e.at(format!("output \"{name}\"")));
        outputs.iter().map(named).collect()
    }
}
