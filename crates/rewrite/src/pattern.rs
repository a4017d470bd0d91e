//! What a pattern is, and what it is given.

use std::any::Any;
use std::cell::{RefCell, RefMut};
use std::fmt;

use kerf_dialect::scf::InParallel;
use kerf_ir::{Builder, Id, Op, Value};

/// Why a pattern leaves an op alone. A `&'static str` converts to one, so `?` works on
/// `ok_or("the reason")`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decline {
    /// The IR does not have the form that the pattern is about.
    Mismatch,
    /// The IR has the form, but a guard forbids the rewrite.
    Because(&'static str),
}

impl From<&'static str> for Decline {
    fn from(reason: &'static str) -> Self {
        Self::Because(reason)
    }
}

impl fmt::Display for Decline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Mismatch => "the op does not match",
            Self::Because(reason) => reason,
        })
    }
}

/// What a pattern returns: `Ok` exactly if it changed the IR.
pub type Outcome<T = ()> = Result<T, Decline>;

/// Declines unless `condition` holds.
pub fn require(condition: bool, otherwise: impl Into<Decline>) -> Outcome {
    if condition { Ok(()) } else { Err(otherwise.into()) }
}

/// A named rewrite of some kinds of op. [`pattern!`](crate::pattern) makes one from a function.
#[derive(Clone, Copy, Debug)]
pub struct Pattern {
    name: &'static str,
    roots: &'static [&'static str],
    pub(crate) is_late: bool,
    pub(crate) run: for<'m> fn(Op<'m>, &mut Rewriter<'m>) -> Outcome,
}

impl Pattern {
    /// The pattern that calls `run` on each op that has one of the names `roots`.
    /// A root without a dot stands for a whole dialect.
    pub const fn new(
        name: &'static str,
        roots: &'static [&'static str],
        run: for<'m> fn(Op<'m>, &mut Rewriter<'m>) -> Outcome,
    ) -> Self {
        Self { name, roots, is_late: false, run }
    }

    /// The same pattern, tried only after the others have been through the IR, and only once per
    /// op and sweep. This keeps a pattern that reads a long stretch of IR linear overall.
    #[must_use]
    pub const fn late(self) -> Self {
        Self { is_late: true, ..self }
    }

    /// The name in traces, statistics and `disable-patterns`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The ops and dialects that it looks at.
    pub fn roots(&self) -> &'static [&'static str] {
        self.roots
    }
}

/// Makes a [`Pattern`] that is named after its function.
///
/// - `pattern!(f, [Opcode::AddI, "my.op", "math"])` is for
///   `fn f<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>)`. It lists opcodes, names and dialects.
/// - `pattern!(f, Cast)` is for `fn f<'m>(cast: Cast<'m>, rewriter: &mut Rewriter<'m>)`, where
///   `Cast` is a typed view: any type with `NAMES` and `of`.
#[macro_export]
macro_rules! pattern {
    (@name $name:literal) => {
        $name
    };
    (@name $opcode:expr) => {
        $opcode.name()
    };
    ($function:ident, [$($root:expr),+ $(,)?]) => {{
        const ROOTS: &[&str] = &[$($crate::pattern!(@name $root)),+];
        $crate::Pattern::new(stringify!($function), ROOTS, $function)
    }};
    ($function:ident, $view:ty) => {
        $crate::Pattern::new(stringify!($function), <$view>::NAMES, |op, rewriter| {
            $function(<$view>::of(op).ok_or($crate::Decline::Mismatch)?, rewriter)
        })
    };
}

/// What the driver does for a [`Rewriter`].
pub(crate) trait Host {
    /// The pattern is about to make its first change.
    fn begin(&self);
    fn find(&self, id: Id) -> Option<Op<'_>>;
    fn states(&self) -> &RefCell<Vec<Box<dyn Any>>>;
}

/// A pattern's way to change the IR around the op that it was called on.
///
/// A pattern checks first. Then it calls [`Rewriter::begin`], or a method that replaces or erases
/// the op, and from there on may change the IR in any way, but no longer decline. The driver sees
/// every change, revisits the ops concerned, and erases what has become unused.
pub struct Rewriter<'m> {
    pub(crate) op: Op<'m>,
    pub(crate) host: &'m dyn Host,
    pub(crate) has_begun: bool,
    /// The op that defines the first replacement.
    pub(crate) replacement: Option<Id>,
}

impl<'m> Rewriter<'m> {
    /// Commits to the rewrite. The builder inserts just before the op, with its location.
    #[track_caller]
    pub fn begin(&mut self) -> Builder<'m> {
        self.announce();
        Builder::before(InParallel::anchor(self.op)).located(self.op.location())
    }

    /// Replaces the op's only result with `value`; see [`Rewriter::replace_all`].
    #[track_caller]
    pub fn replace(&mut self, value: Value<'m>) -> Outcome {
        self.replace_all(&[value])
    }

    /// Replaces the op's results with `values` and erases it. If a new op defines the first of
    /// them, that gets the op's discardable attributes.
    ///
    /// # Panics
    ///
    /// If the types differ from the results'.
    #[track_caller]
    pub fn replace_all(&mut self, values: &[Value<'m>]) -> Outcome {
        let types = values.iter().map(|value| value.ty());
        assert!(types.eq(self.op.result_types()), "a replacement has another type");
        self.announce();
        self.replacement = values.first().and_then(|value| value.defining_op()).map(Op::id);
        self.op.replace_with(values);
        Ok(())
    }

    /// Erases the op, whose results must be unused.
    #[track_caller]
    pub fn erase(&mut self) -> Outcome {
        self.announce();
        self.op.erase();
        Ok(())
    }

    /// The driver's one value of type `T`: what [`Driver::with_state`](crate::Driver::with_state)
    /// was given, or else the default. It is for options and caches.
    ///
    /// # Panics
    ///
    /// If the answer of an earlier call is still alive.
    #[track_caller]
    pub fn state<T: Any + Default>(&self) -> RefMut<'m, T> {
        RefMut::map(self.host.states().borrow_mut(), |states| {
            let at = states.iter().position(|state| state.is::<T>()).unwrap_or_else(|| {
                states.push(Box::<T>::default());
                states.len() - 1
            });
            states[at].downcast_mut().expect("the state has the type")
        })
    }

    /// The op behind an identity that a cache has kept, if the driver has come by it in this sweep
    /// and it was not erased.
    pub fn find(&self, id: Id) -> Option<Op<'m>> {
        self.host.find(id)
    }

    fn announce(&mut self) {
        if !std::mem::replace(&mut self.has_begun, true) {
            self.host.begin();
        }
    }
}
