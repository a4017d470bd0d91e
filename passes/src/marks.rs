//! The discardable attributes by which Kerf's stages, and its users, tell later stages things.

pub use kerf_dialect::marks::{DONATED, LAYOUT, NONTEMPORAL, PREFETCH};

/// On a `memref.reinterpret_cast`: accesses through it were checked as a whole.
pub(crate) const IN_BOUNDS: &str = "kerf.in_bounds";

/// On a `cf.assert`: `{0}` and `{1}` in its message stand for the two sides of its comparison.
pub(crate) const QUOTES_COMPARISON: &str = "kerf.quotes_comparison";

/// On a `tensor.extract` or `gather`: no assertion stands in for its checks, so it must not be folded.
pub(crate) const KEEPS_CHECKS: &str = "kerf.keeps_checks";

/// On a `tensor.scatter`: the assertions before it have checked its sizes and coordinates.
pub(crate) const CHECKED: &str = "kerf.checked";

/// On a `linalg.generic`: the runtime computes it; see the module `contraction`.
pub(crate) const CONTRACTION: &str = "kerf.contraction";

/// On a `linalg.fill`: the contraction after it starts from its value, so it needs no code.
pub(crate) const ABSORBED: &str = "kerf.absorbed";

/// On a `linalg.generic` and the loop made of it: it is computed in register tiles; see the module `contraction`.
pub(crate) const TILE: &str = "kerf.tile";

/// On the last `arith.addi` of a [dot product of small integers](crate::contraction::Dot):
/// whether its right operand has small bytes.
pub(crate) const DOT: &str = "kerf.dot";

/// On the `arith.constant` of a weight whose elements the passes can't see: its bytes
/// [are small](crate::are_small).
#[doc(hidden)]
pub const SMALL_BYTES: &str = "kerf.small_bytes";
