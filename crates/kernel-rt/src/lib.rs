//! What compiled Kerf programs call: memory, threads and contractions.
