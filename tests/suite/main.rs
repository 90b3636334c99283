//! Tests of the whole product, in one binary so that it links once.

mod architecture;
mod assumptions;
mod blind;
mod campaign;
mod cases;
mod closed;
mod docs;
mod expectations;
mod explain;
mod export;
mod format;
mod honest;
mod ide;
mod kernel;
mod language;
mod library;
mod noise;
mod pathological;
mod replay;
mod report;
mod rules;
mod search;
mod state;
mod state_reports;
mod vacuity;
mod xor;
