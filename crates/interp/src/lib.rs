//! The reference interpreter and the equivalence checker.

#![forbid(unsafe_code)]
