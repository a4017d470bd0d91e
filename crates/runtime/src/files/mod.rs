//! Tensor files. No allocation is sized by a header before the data is known to exist.

mod argument;
mod data;
mod input;
mod npy;
mod npy_header;
mod npz;
mod output;
mod replacement;
mod safetensors;

pub use argument::load_input;
pub use input::{read_member, read_npy, read_tensors};
pub use npy::{write_npy, write_npy_files};
pub use npz::write_npz;
pub use replacement::Replacement;
pub use safetensors::write_safetensors;
