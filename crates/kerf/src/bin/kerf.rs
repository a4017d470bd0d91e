//! Runs, checks, reduces and compiles tensor programs.

#![forbid(unsafe_code)]

fn main() {
    kerf::cli::main()
}
