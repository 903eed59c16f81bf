//! Loopback servers that play a model and a chat platform, written from those services' documents.
//! `stead drill`, the tests and the benchmarks all use them.

pub mod model;
pub mod telegram;
