//! candle as a runtime for Mortar.

mod lstm;
mod misreadings;
mod operators;
mod session;
mod step;
mod substitutes;
mod values;

mortar_table::export!(crate::session::Session, ort_candle::api(), mortar_candle_api);
