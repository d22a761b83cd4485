//! tract as a runtime for Mortar.

mod model;
mod refusals;
mod session;
mod values;

mortar_table::export!(crate::session::Session, ort_tract::api(), mortar_tract_api);
