//! `kerf completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::tool::{self, Failure};

/// Print a script that completes this command in a shell
#[derive(clap::Args)]
pub(super) struct Arguments {
    shell: Shell,
    /// Complete `kerf-opt` with its flags and passes instead
    #[arg(long)]
    opt: bool,
}

pub(super) fn run(arguments: &Arguments) -> Result<(), Failure> {
    let (mut command, name) = match arguments.opt {
        true => (crate::opt::command_with_passes(), "kerf-opt"),
        false => (super::Cli::command(), "kerf"),
    };
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command, name, &mut script);
    tool::print(String::from_utf8_lossy(&script))
}
