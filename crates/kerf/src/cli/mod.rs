//! The `kerf` command. Each subcommand is a file with its `Arguments` and a `run`.

mod bench;
mod check;
mod compile;
mod completions;
mod fuzz;
mod low_level;
mod pair;
mod program;
mod prove;
mod reduce;
mod run;

use clap::{Parser, Subcommand};

use crate::tool::{self, Failure};

/// Runs, checks, proves, reduces and compiles MLIR tensor programs
#[derive(Parser)]
#[command(name = "kerf", version, after_help = tool::EXIT_STATUSES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Arguments),
    Bench(bench::Arguments),
    Compile(compile::Arguments),
    Check(check::Arguments),
    Prove(prove::Arguments),
    Fuzz(fuzz::Arguments),
    Reduce(reduce::Arguments),
    Completions(completions::Arguments),
}

/// Does what the process's arguments say, and exits.
pub fn main() -> ! {
    tool::launch(|| Cli::parse_from(tool::host::arguments()).command.run())
}

impl Command {
    fn run(self) -> Result<(), Failure> {
        match self {
            Self::Run(arguments) => run::run(arguments),
            Self::Bench(arguments) => bench::run(&arguments),
            Self::Compile(arguments) => compile::run(&arguments),
            Self::Check(arguments) => check::run(&arguments),
            Self::Prove(arguments) => prove::run(&arguments),
            Self::Fuzz(arguments) => fuzz::run(&arguments),
            Self::Reduce(arguments) => reduce::run(&arguments),
            Self::Completions(arguments) => completions::run(&arguments),
        }
    }
}
