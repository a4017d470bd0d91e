//! What `tosa` means in the interpreter.
