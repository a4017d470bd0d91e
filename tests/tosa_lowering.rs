//! What compiled `tosa` gives.
