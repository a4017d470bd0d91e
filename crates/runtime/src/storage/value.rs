//! Sequences of tensors, and one type for whatever a graph passes around.

use std::ops::Deref;

use crate::error::{ensure, same_kind};
use crate::{DeviceTensor, ElementKind, Error, Result, Tensor, TensorRef, TensorView};

/// Tensors of one kind and any shapes.
#[derive(Debug, PartialEq)]
pub struct TensorSequence {
    kind: ElementKind,
    tensors: Vec<Tensor>,
}

impl TensorSequence {
    /// An empty sequence.
    pub fn new(kind: ElementKind) -> Self {
        Self { kind, tensors: Vec::new() }
    }

    /// The kind of every tensor.
    pub fn kind(&self) -> ElementKind {
        self.kind
    }

    /// Adds a tensor at the end.
    pub fn push(&mut self, tensor: Tensor) -> Result<()> {
        self.insert(self.len(), tensor)
    }

    /// Adds a tensor before `position`.
    pub fn insert(&mut self, position: usize, tensor: Tensor) -> Result<()> {
        same_kind(self.kind, tensor.kind())?;
        let len = self.len();
        ensure!(position <= len, "a position of at most {len}", "{position}");
        self.tensors.insert(position, tensor);
        Ok(())
    }

    /// Takes a tensor out.
    pub fn remove(&mut self, position: usize) -> Result<Tensor> {
        let len = self.len();
        ensure!(position < len, "a position below {len}", "{position}");
        Ok(self.tensors.remove(position))
    }
}

impl Deref for TensorSequence {
    type Target = [Tensor];

    fn deref(&self) -> &[Tensor] {
        &self.tensors
    }
}

/// Any value of the runtime.
#[derive(Debug)]
pub enum Value<'a> {
    /// An owned tensor.
    Tensor(Tensor),
    /// A borrowed one.
    View(TensorView<'a>),
    /// One that may be on a device.
    Device(DeviceTensor),
    /// A sequence.
    Sequence(TensorSequence),
}

impl Value<'_> {
    /// Whether dropping the value frees its elements.
    pub fn owns_data(&self) -> bool {
        !matches!(self, Self::View(_))
    }

    /// The elements of a single tensor on the host.
    pub fn tensor(&self) -> Result<&TensorRef> {
        match self {
            Self::Tensor(tensor) => Ok(tensor),
            Self::View(view) => Ok(view),
            Self::Device(tensor) => Ok(tensor.host()?),
            Self::Sequence(_) => Err(Error::invalid("a tensor", "a sequence")),
        }
    }

    /// The sequence, if the value is one.
    pub fn sequence(&self) -> Result<&TensorSequence> {
        match self {
            Self::Sequence(sequence) => Ok(sequence),
            _ => Err(Error::invalid("a sequence", "a tensor")),
        }
    }
}

macro_rules! wrap {
    ($($variant:ident($inner:ty)),*) => {$(
        impl<'a> From<$inner> for Value<'a> {
            fn from(inner: $inner) -> Self {
                Self::$variant(inner)
            }
        }
    )*};
}

wrap!(Tensor(Tensor), View(TensorView<'a>), Device(DeviceTensor), Sequence(TensorSequence));
