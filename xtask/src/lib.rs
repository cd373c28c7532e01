//! The part of xtask that kernarg's tests use as well.

pub mod generate;
