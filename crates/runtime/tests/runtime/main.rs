//! The runtime's tests, through its public interface.

mod devices;
mod exchange;
mod files;
mod fuzz;
mod numbers;
#[cfg(feature = "test-numpy")]
mod numpy;
mod operations;
mod storage;
mod support;
mod text;
mod types;
mod views;
