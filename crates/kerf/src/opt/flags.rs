//! The flags of `kerf-opt`, other than passes.

use std::io::IsTerminal;
use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::BoolishValueParser;
use clap::{ArgAction, Args, Parser, ValueEnum};
use kerf_ir::PrintOptions;

use crate::tool::child::parse_seconds;

/// What `--split-input-file` looks for and writes, unless told otherwise.
const SPLIT_MARKER: &str = "// -----";
const EXPLAINED_OPS: &str =
    "tensor.cast,tensor.extract_slice,tensor.insert_slice,tensor.parallel_insert_slice";

/// Runs Kerf's and MLIR's passes on MLIR text or bytecode. Flags take one dash or two.
#[derive(Parser)]
#[command(name = "kerf-opt", version, args_override_self = true)]
#[command(override_usage = "kerf-opt [FILE]... [-o OUT] [--PASS[=OPTIONS]]... [OPTIONS]")]
pub(super) struct Flags {
    /// The input, or `-` for standard input; several files or a folder make a batch
    #[arg(value_name = "FILE")]
    pub inputs: Vec<PathBuf>,
    /// Write the result here; a failed run leaves the file as it was
    #[arg(short = 'o', value_name = "OUT")]
    pub output: Option<PathBuf>,
    /// Passes with their nesting, such as 'builtin.module(func.func(cse),kerf-fuse)'
    #[arg(short = 'p', long, value_name = "PIPELINE")]
    pub pass_pipeline: Option<String>,
    /// Print the pipeline before it runs
    #[arg(long)]
    pub dump_pass_pipeline: bool,
    /// Verify after each pass [default: true]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true", value_parser = BoolishValueParser::new())]
    pub verify_each: Option<bool>,
    /// Keep MLIR to one thread
    #[arg(long)]
    pub mlir_disable_threading: bool,
    /// List every pass with its options
    #[arg(long)]
    pub list_passes: bool,
    /// List the dialects
    #[arg(long)]
    pub show_dialects: bool,
    #[command(flatten, next_help_heading = "Input")]
    pub input: InputFlags,
    #[command(flatten, next_help_heading = "Output")]
    pub print: PrintFlags,
    #[command(flatten, next_help_heading = "Checking passes")]
    pub check: crate::check::flags::SemanticsFlags,
    #[command(flatten, next_help_heading = "Watching passes")]
    pub watch: WatchFlags,
    #[command(flatten, next_help_heading = "Dumping the IR")]
    pub dump: DumpFlags,
    #[command(flatten, next_help_heading = super::MANY_FILES)]
    pub many: ManyFlags,
}

impl Flags {
    pub fn is_batch(&self) -> bool {
        let names_many = self.inputs.len() > 1 || self.inputs.iter().any(|path| path.is_dir());
        let wants_many = self.many.output_dir.is_some() || !self.many.report.is_empty();
        (names_many || wants_many) && !self.many.in_batch
    }
}

#[derive(Args)]
pub(super) struct InputFlags {
    /// Treat each part between two markers as a file of its own
    #[arg(long, value_name = "MARKER", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = SPLIT_MARKER)]
    pub split_input_file: Option<String>,
    /// What to write between the results of the parts
    #[arg(long, value_name = "MARKER", default_value = SPLIT_MARKER)]
    pub output_split_marker: String,
    /// Succeed if the diagnostics are those that `expected-…` comments announce
    #[arg(long, value_name = "WHICH", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "all")]
    pub verify_diagnostics: Option<Verification>,
    /// Accept ops, types and attributes of unknown dialects
    #[arg(long)]
    pub allow_unregistered_dialect: bool,
    /// Load the dialects that this file describes in IRDL
    #[arg(long, value_name = "FILE")]
    pub irdl_file: Option<PathBuf>,
    /// Expect one top-level op, and wrap no module around it
    #[arg(long)]
    pub no_implicit_module: bool,
    /// Check that the input prints, parses back and prints the same, as text and as bytecode
    #[arg(long)]
    pub verify_roundtrip: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum Verification {
    All,
    OnlyExpected,
}

#[derive(Args)]
pub(super) struct PrintFlags {
    /// Keep the source's names for values, and give new ones names that don't depend on position
    #[arg(long)]
    pub stable_names: bool,
    /// Write bytecode
    #[arg(long)]
    pub emit_bytecode: bool,
    /// Write an older version of bytecode
    #[arg(long, value_name = "N", requires = "emit_bytecode")]
    pub emit_bytecode_version: Option<i64>,
    /// Print ops in the generic form
    #[arg(long)]
    mlir_print_op_generic: bool,
    /// Print locations
    #[arg(long)]
    mlir_print_debuginfo: bool,
    /// Print locations in a form that is easier to read and does not parse
    #[arg(long)]
    mlir_pretty_debuginfo: bool,
    /// Print attributes, types and locations in place, without aliases
    #[arg(long)]
    mlir_print_local_scope: bool,
    /// Print `{...}` for regions
    #[arg(long)]
    mlir_print_skip_regions: bool,
    /// Name values after their locations, where those are names
    #[arg(long)]
    mlir_use_nameloc_as_prefix: bool,
    /// Leave out constants with more than N elements
    #[arg(long, value_name = "N")]
    mlir_elide_elementsattrs_if_larger: Option<u32>,
    /// Leave out resources with more than N characters
    #[arg(long, value_name = "N")]
    mlir_elide_resource_strings_if_larger: Option<u32>,
}

impl PrintFlags {
    /// Whether the program can't be read back from what is printed.
    pub fn leaves_out(&self) -> bool {
        let elides =
            self.mlir_elide_elementsattrs_if_larger.or(self.mlir_elide_resource_strings_if_larger);
        elides.is_some() || self.mlir_print_skip_regions || self.mlir_pretty_debuginfo
    }

    pub fn options(&self) -> PrintOptions {
        let mut options = PrintOptions::default();
        options.stable_names = self.stable_names;
        options.generic = self.mlir_print_op_generic;
        options.debug_info = self.mlir_print_debuginfo;
        options.pretty_debug_info = self.mlir_pretty_debuginfo;
        options.local_scope = self.mlir_print_local_scope;
        options.skip_regions = self.mlir_print_skip_regions;
        options.location_names = self.mlir_use_nameloc_as_prefix;
        options.elide_elements_above = self.mlir_elide_elementsattrs_if_larger.map(|n| n as usize);
        options.elide_resources_above =
            self.mlir_elide_resource_strings_if_larger.map(|n| n as usize);
        options
    }
}

#[derive(Args)]
pub(super) struct WatchFlags {
    /// Show each application of a pattern, with its place and a diff
    #[arg(long)]
    pub trace_rewrites: bool,
    /// For each cast or slice (or OP) that remains, say which patterns looked and why they declined
    #[arg(long, value_name = "OP", num_args = 0..=1, require_equals = true, value_delimiter = ',')]
    #[arg(default_missing_value = EXPLAINED_OPS)]
    pub explain: Vec<String>,
    /// Show what each pass changed, as a diff
    #[arg(long)]
    pub diff_passes: bool,
    /// Colour diffs [default: on a terminal, unless NO_COLOR is set]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true", value_parser = BoolishValueParser::new())]
    color: Option<bool>,
    /// Report the time of each pass
    #[arg(long)]
    pub mlir_timing: bool,
    /// Report the counters of each pass, such as the applications of each pattern
    #[arg(long)]
    pub mlir_pass_statistics: bool,
}

impl WatchFlags {
    pub fn colours(&self, stream: &impl IsTerminal) -> bool {
        let is_allowed = || std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        self.color.unwrap_or_else(|| stream.is_terminal() && is_allowed())
    }
}

#[derive(Args)]
pub(super) struct DumpFlags {
    /// Print the IR before these passes
    #[arg(long, value_name = "PASS", value_delimiter = ',', action = ArgAction::Append)]
    pub mlir_print_ir_before: Vec<String>,
    /// Print the IR after these passes
    #[arg(long, value_name = "PASS", value_delimiter = ',', action = ArgAction::Append)]
    pub mlir_print_ir_after: Vec<String>,
    /// Print the IR before each pass
    #[arg(long)]
    pub mlir_print_ir_before_all: bool,
    /// Print the IR after each pass
    #[arg(long)]
    pub mlir_print_ir_after_all: bool,
    /// Print the IR after a pass only if it changed
    #[arg(long)]
    pub mlir_print_ir_after_change: bool,
    /// Print the IR after a pass only if it failed
    #[arg(long)]
    pub mlir_print_ir_after_failure: bool,
    /// Print the whole module, not only the op that a nested pass ran on
    #[arg(long)]
    pub mlir_print_ir_module_scope: bool,
    /// Write each dump to a file of its own, in folders that mirror the nesting of the ops
    #[arg(long, value_name = "DIR")]
    pub mlir_print_ir_tree_dir: Option<PathBuf>,
}

#[derive(Args)]
pub(super) struct ManyFlags {
    /// Write each file's result into this folder; otherwise a batch keeps none
    #[arg(long, value_name = "DIR")]
    pub output_dir: Option<PathBuf>,
    /// Write a report: JSON if the name ends in .json, JUnit if in .xml
    #[arg(long, value_name = "FILE")]
    pub report: Vec<PathBuf>,
    /// Where a failure or a difference leaves what replays it [default in a batch: kerf-reproducers]
    #[arg(long, value_name = "DIR")]
    pub reproducer_dir: Option<PathBuf>,
    /// How many files to work on at once [default: one for each core]
    #[arg(short = 'j', long, value_name = "N")]
    pub jobs: Option<NonZero<usize>>,
    /// The time limit of each file in a batch
    #[arg(long, value_name = "SECONDS", default_value = "600", value_parser = parse_seconds)]
    pub timeout: Duration,
    /// Write or refresh the CHECK lines of lit tests from their RUN lines
    #[arg(long, conflicts_with_all = ["output_dir", "report"])]
    pub update_checks: bool,
    /// Show what --update-checks would change, and exit with status 3 if that is anything
    #[arg(long, conflicts_with_all = ["output_dir", "report", "update_checks"])]
    pub diff_checks: bool,
    /// This process does one file for another, which saves the reproducers.
    #[arg(long, hide = true)]
    pub in_batch: bool,
}
