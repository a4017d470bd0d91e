//! What MLIR's C API can't tell about its passes. scripts/upstream_passes.py writes the table.

const TABLE: &str = include_str!("upstream.txt");

/// One of MLIR's own passes or named pipelines.
#[derive(Clone, Copy, Debug)]
pub struct UpstreamPass {
    /// Its flag, and its name in a pipeline.
    pub name: &'static str,
    /// What dumps of the IR call it.
    pub(super) title: &'static str,
    /// The only op that it runs on, if there is one.
    pub(super) anchor: Option<&'static str>,
    options: &'static str,
}

impl UpstreamPass {
    /// All of them, by name.
    pub fn all() -> impl Iterator<Item = Self> {
        TABLE.lines().filter(|line| !line.starts_with('#')).filter_map(|line| {
            let mut fields = line.splitn(4, ' ');
            let (name, title) = (fields.next()?, fields.next()?);
            let anchor = fields.next().filter(|&anchor| anchor != "any");
            Some(Self { name, title, anchor, options: fields.next().unwrap_or_default() })
        })
    }

    /// The one of this name.
    pub fn find(name: &str) -> Option<Self> {
        Self::all().find(|pass| pass.name == name)
    }

    /// The names of its options.
    pub fn options(self) -> impl Iterator<Item = &'static str> {
        self.options.split_whitespace()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_agrees_with_the_linked_library() {
        assert!(UpstreamPass::all().count() > 200);
        for pass in UpstreamPass::all().filter(|pass| pass.name != pass.title) {
            let on = |anchor| kerf_ir::expand_upstream(anchor, pass.name);
            on(pass.anchor.unwrap_or("builtin.module")).unwrap();
            assert_eq!(on("no.such_op").is_ok(), pass.anchor.is_none(), "{}", pass.name);
        }
    }

    #[test]
    fn a_pass_whose_default_has_no_name_is_expanded_as_written() {
        let expanded = kerf_ir::expand_upstream("builtin.module", "llvm-use-default-visibility");
        assert_eq!(expanded.unwrap(), "builtin.module(llvm-use-default-visibility)");
    }
}
