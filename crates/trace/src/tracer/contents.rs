//! What a slot holds, and how that maps to an IR type.

use std::cell::Cell;
use std::rc::Rc;

use kerf_ir::{Context, Diagnostic, Result, Type, Value};
use kerf_runtime::{ElementKind, NzLayout};

use super::elements::{element_type, per_byte};
use crate::{DYNAMIC, Scalar};

/// How a tensor's elements are arranged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Row-major.
    Nd,
    /// In the blocks of [`NzLayout`].
    Nz,
}

/// How compiled code treats a tensor's memory. A storage has at most one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CachePolicy {
    /// Reads of an input prefetch ahead.
    Prefetch,
    /// Stores to an output bypass the caches.
    NonCacheable,
}

/// What assigned handles share. Two are equal when they are the same storage.
#[derive(Clone, Debug, Default)]
pub struct Storage(pub(crate) Rc<Cell<Option<CachePolicy>>>);

impl Storage {
    /// The policy, if one was set.
    pub fn cache_policy(&self) -> Option<CachePolicy> {
        self.0.get()
    }
}

impl PartialEq for Storage {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

#[derive(Clone)]
pub(crate) struct Contents {
    pub kind: ElementKind,
    pub format: Format,
    pub shape: Vec<Scalar>,
    /// The leading part of `shape` that exists. Only this part is in the IR.
    pub valid: Vec<Scalar>,
    pub storage: Storage,
    /// Whether this is still what was declared as an input.
    pub is_input: bool,
}

/// Contents with their value, whose type is always [`Contents::ty`].
#[derive(Clone)]
pub(crate) struct Held<'m> {
    pub contents: Contents,
    pub value: Value<'m>,
}

pub(super) const BLOCK_ROWS: i64 = NzLayout::BLOCK_ROWS as i64;

impl Contents {
    pub fn new(kind: ElementKind, shape: Vec<Scalar>, valid: Vec<Scalar>) -> Self {
        Self {
            kind,
            format: Format::Nd,
            shape,
            valid,
            storage: Storage::default(),
            is_input: false,
        }
    }

    /// Contents that are all valid. An extent of [`DYNAMIC`] becomes a query of the input `name`.
    pub fn input(name: &str, kind: ElementKind, shape: &[Scalar], format: Format) -> Result<Self> {
        let mut contents =
            Self { format, is_input: true, ..Self::new(kind, vec![], shape.to_vec()) };
        ensure!(format == Format::Nd || shape.len() >= 2, "NZ needs rank 2 or more, not {shape:?}");
        for (axis, extent) in shape.iter().enumerate() {
            if extent.constant() == Some(DYNAMIC) {
                contents.valid[axis] = contents.queried_extent(name, axis).ok_or_else(|| {
                    Diagnostic::error(
                        "NZ pads its rows, so their number must be static or a symbol",
                    )
                })?;
            }
        }
        contents.shape.clone_from(&contents.valid);
        contents.check_extents()?;
        Ok(contents)
    }

    /// The extent of `axis` in terms of a new symbol for the stored one, where that tells it.
    pub fn queried_extent(&self, name: &str, axis: usize) -> Option<Scalar> {
        let query = Scalar::unique(format!("extent({name}, {axis})"), (0, i64::MAX));
        match (self.rank() - axis, self.format) {
            (1, _) => Some(query * self.column_multiple()),
            (2, Format::Nz) => None,
            _ => Some(query),
        }
    }

    /// Checks what is known of the extents while tracing.
    pub fn check_extents(&self) -> Result<()> {
        let (shape, multiple) = (&self.shape, self.column_multiple());
        ensure!(shape.iter().all(|extent| extent.bounds().1 >= 0), "negative extent in {shape:?}");
        if let Some(columns) = shape.last().and_then(Scalar::constant) {
            let (kind, format) = (self.kind, self.format);
            ensure!(
                columns % multiple == 0,
                "the last extent of {kind} in {format:?} must be a multiple of {multiple}, not {columns}"
            );
        }
        ensure!(multiple == 1 || self.rank() > 0, "{} needs an axis to pack along", self.kind);
        Ok(())
    }

    /// What a static last extent must be a multiple of.
    pub fn column_multiple(&self) -> i64 {
        match self.format {
            Format::Nd => per_byte(self.kind),
            Format::Nz => NzLayout::block_columns(self.kind).map_or(1, |columns| columns as i64),
        }
    }

    pub fn rank(&self) -> usize {
        self.valid.len()
    }

    /// Counts a negative axis from the end.
    pub fn axis(&self, axis: isize) -> Result<usize> {
        let rank = self.rank();
        let found =
            if axis < 0 { rank.checked_add_signed(axis) } else { Some(axis.unsigned_abs()) };
        let found = found.filter(|&found| found < rank);
        found.ok_or_else(|| {
            Diagnostic::error(format_args!("there is no axis {axis} in rank {rank}"))
        })
    }

    /// Whether the IR's extents are the valid ones.
    pub fn is_plain(&self) -> bool {
        self.column_multiple() == 1
    }

    /// The extents of the IR's tensor. FP4 is stored as bytes.
    pub fn stored_shape(&self) -> Vec<Scalar> {
        let (multiple, mut shape) = (self.column_multiple(), self.valid.clone());
        match (&mut shape[..], self.format) {
            ([.., rows, columns], Format::Nz) => {
                (*rows, *columns) =
                    (columns.div_ceil(multiple), rows.div_ceil(BLOCK_ROWS) * BLOCK_ROWS);
                shape.push((multiple / per_byte(self.kind)).into());
            }
            ([.., columns], Format::Nd) => *columns = &*columns / multiple,
            _ => {}
        }
        shape
    }

    pub fn ty<'m>(&self, context: &'m Context) -> Result<Type<'m>> {
        tensor_type(&self.stored_shape(), element_type(context, self.kind)?)
    }
}

pub(super) fn tensor_type<'m>(shape: &[Scalar], element: Type<'m>) -> Result<Type<'m>> {
    let extents: Vec<_> = shape.iter().map(Scalar::constant).collect();
    let bytes = extents
        .iter()
        .flatten()
        .try_fold(8i64, |bytes, &extent| bytes.checked_mul(extent.max(1)).filter(|_| extent >= 0));
    ensure!(bytes.is_some(), "the shape {shape:?} is negative or too large");
    Ok(Type::tensor(&extents, element, None))
}
