//! The attributes by which a function says how its tensors are passed and used.

/// On a tensor argument: how its elements lie in memory. Without it they are dense and row-major;
/// `"rows"` promises only that the last stride is 1, and `"strided"` promises nothing.
pub const LAYOUT: &str = "kerf.layout";

/// On a dense tensor argument: the function owns the buffer, and may write, return or free it.
pub const DONATED: &str = "kerf.donated";

/// On a tensor argument: kernels prefetch ahead of what they read from it.
pub const PREFETCH: &str = "kerf.prefetch";

/// On a tensor result: kernels write it past the caches.
pub const NONTEMPORAL: &str = "kerf.nontemporal";
