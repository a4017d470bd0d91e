//! The program that is being traced: its inputs and functions.

use std::cell::{RefCell, RefMut};
use std::rc::Rc;
use std::sync::Arc;

use kerf_ir::{Diagnostic, Module, Position, Result};

use crate::tracer::{Contents, Tracer};
use crate::{ElementKind, Format, Operand, Scalar, Slot, Tensor, Usage};

/// As an input's extent: whatever the caller passes.
pub const DYNAMIC: i64 = -1;

/// Adds functions to a module by running closures. Clones refer to the same program.
///
/// ```
/// # use {kerf_ir::{Context, Module}, kerf_trace::{DYNAMIC, ElementKind::F32, Program, dims}};
/// let module = Module::new(&Context::new());
/// let program = Program::new(&module);
/// let (x, y) = (program.input("x", F32, dims![DYNAMIC])?, program.handle("y"));
/// program.function("grow", || y.assign(&x.exp()?))?;
/// assert!(module.to_string().contains("@grow(%arg0: tensor<?xf32>) -> tensor<?xf32>"));
/// # Ok::<(), kerf_trace::Diagnostic>(())
/// ```
#[derive(Clone)]
pub struct Program<'m>(Rc<RefCell<Tracer<'m>>>);

/// What a traced function turned out to take and return.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Signature {
    /// The function's name in the module.
    pub name: String,
    /// Tensors in the order in which their handles were made, then symbols by name.
    pub inputs: Vec<Parameter>,
    /// Tensors in the order in which their handles were made.
    pub outputs: Vec<Parameter>,
}

/// An input or output of a function.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Parameter {
    /// The name of the handle or symbol.
    pub name: String,
    /// The handle's slot. A symbol has none, and is passed as an `i64` scalar.
    pub slot: Option<Slot>,
    /// The host data that was attached to the handle when the function ended.
    pub data: Option<Arc<kerf_runtime::Tensor>>,
}

impl<'m> Program<'m> {
    /// A program whose functions go into `module`, after those that it has.
    pub fn new(module: &'m Module) -> Self {
        Self(Rc::new(RefCell::new(Tracer::new(module))))
    }

    /// No user code runs, and no handle is dropped, while the tracer is borrowed.
    pub(crate) fn tracer(&self) -> RefMut<'_, Tracer<'m>> {
        self.0.borrow_mut()
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }

    /// Does one step, whose ops and errors get the position of the user's call.
    #[track_caller]
    pub(crate) fn step<R>(&self, work: impl FnOnce(&mut Tracer<'m>) -> Result<R>) -> Result<R> {
        let caller = std::panic::Location::caller();
        let (file, line, column) = (caller.file().to_owned(), caller.line(), caller.column());
        let mut tracer = self.tracer();
        tracer.position = Some(Position { file, line, column });
        work(&mut tracer).map_err(|error| error.at(tracer.position.clone()))
    }

    /// Declares a row-major tensor, outside any function. Each function that reads it takes it as
    /// an input. An extent is a constant, [`DYNAMIC`] or an expression, which is checked on entry.
    #[track_caller]
    pub fn input(&self, name: &str, kind: ElementKind, shape: &[Scalar]) -> Result<Tensor<'m>> {
        self.input_in(Format::Nd, name, kind, shape)
    }

    /// Like [`input`](Self::input), for a tensor that the caller passes in `format`.
    #[track_caller]
    pub fn input_in(
        &self,
        format: Format,
        name: &str,
        kind: ElementKind,
        shape: &[Scalar],
    ) -> Result<Tensor<'m>> {
        let slot =
            self.step(|tracer| tracer.declare(name, Contents::input(name, kind, shape, format)?))?;
        Ok(Tensor::new(self, slot))
    }

    /// An empty handle, to be assigned. One made outside a function and assigned in it is an output.
    pub fn handle(&self, name: &str) -> Tensor<'m> {
        let slot = self.tracer().new_slot(name);
        Tensor::new(self, slot)
    }

    /// A tensor of zeros, inside a function.
    #[track_caller]
    pub fn zeros(&self, kind: ElementKind, shape: &[Scalar]) -> Result<Tensor<'m>> {
        self.full(kind, shape, 0)
    }

    /// A tensor of one number or scalar, inside a function.
    #[track_caller]
    pub fn full<'a>(
        &self,
        kind: ElementKind,
        shape: &[Scalar],
        value: impl Into<Operand<'a, 'm>>,
    ) -> Result<Tensor<'m>>
    where
        'm: 'a,
    {
        let value = value.into().read(self)?;
        Tensor::computed(self, |tracer| tracer.full(kind, shape, &value))
    }

    /// Traces `body` as a function, and returns what it returns. The handles that it reads before
    /// writing are the inputs; those that it writes and that outlive it are the outputs. On an
    /// error the module and the contents of every handle are as they were.
    #[track_caller]
    pub fn function<R>(&self, name: &str, body: impl FnOnce() -> Result<R>) -> Result<R> {
        self.step(|tracer| tracer.open_function(name))?;
        let _unless_closed = Abandon { program: self, depth: 0 };
        let result = body()?;
        self.step(Tracer::close_function)?;
        Ok(result)
    }

    /// The signature of a function that this program has traced.
    #[track_caller]
    pub fn signature(&self, function: &str) -> Result<Signature> {
        self.step(|tracer| {
            let found = tracer.signatures.iter().find(|each| each.name == function).cloned();
            found.ok_or_else(|| {
                Diagnostic::error(format_args!("no function {function:?} was traced"))
            })
        })
    }

    /// The history of one of this program's slots, which lasts beyond its handle.
    pub fn usage(&self, slot: Slot) -> Option<Usage> {
        self.tracer().usage(slot)
    }

    /// The warnings since the last call.
    pub fn take_warnings(&self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.tracer().warnings)
    }
}

/// Forgets any scope beyond `depth` that is still open when it is dropped.
pub(crate) struct Abandon<'a, 'm> {
    pub program: &'a Program<'m>,
    pub depth: usize,
}

impl Drop for Abandon<'_, '_> {
    fn drop(&mut self) {
        self.program.tracer().abandon(self.depth);
    }
}
