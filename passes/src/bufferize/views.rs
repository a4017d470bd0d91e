//! The ops that write nothing: each makes a view or reads a number.

use kerf_dialect::arith::Compare;
use kerf_dialect::prelude::*;
use kerf_dialect::{Dim, ExpandShape, Extract, ExtractSlice, Range, Size, Sizes, Symbol};
use kerf_ir::{Attribute, Builder, Op, Result, Shape, Type, Value};

use super::roots::Buffer;
use super::{Bufferizer, dense_type, shape_of};
use crate::scalar::Checked;
use crate::strided::{Strided, subview};

/// The dimensions that a reshape merges into one, or splits one into.
type Group = std::ops::Range<usize>;

impl<'m> Bufferizer<'m, '_> {
    pub(super) fn constant(&mut self, op: Op<'m>) -> Result<()> {
        let (tensor, context) = (op.result(0), op.context());
        let (ty, mut value) = (
            dense_type(op, tensor.ty())?,
            tensor.constant().ok_or_else(|| crate::unsupported(op))?,
        );
        if tensor.ty().encoding().is_some() {
            let elements = value.elements().ok_or_else(|| crate::unsupported(op))?;
            let plain = Type::tensor(&ty.shape().unwrap_or_default(), ty.element(), None);
            value = Attribute::dense(
                plain,
                &(0..elements.len()).map(|at| elements.bits(at)).collect::<Vec<_>>(),
            );
        }
        let function = op.ancestors().find(|outer| outer.is(Opcode::Func)).unwrap_or(op);
        let table = function.parent().ok_or_else(|| crate::unsupported(op))?;
        let number = self.weights.len();
        let name = self.weights.entry((table, value)).or_insert_with(|| {
            let mut names = (number..).map(|number| format!("weight{number}"));
            let name =
                names.find(|name| self.shared.symbols.insert(name.clone())).unwrap_or_default();
            let visibility = Some(Attribute::string(context, "private"));
            memref::NewGlobal {
                symbol: &name,
                visibility,
                ty,
                initial_value: Some(value),
                is_constant: true,
            }
            .build(Builder::before(function).located(op.location()));
            name
        });
        let memref = memref::NewGetGlobal { global: Symbol(name), ty }.value(Builder::before(op));
        let buffer = self.new_root(tensor, memref, Size::dims(self.builder(), memref), false);
        self.define(tensor, buffer);
        Ok(())
    }

    /// An unranked tensor keeps the buffer, and so the rank, of the one that it was cast from.
    pub(super) fn cast(&mut self, op: Op<'m>) -> Result<()> {
        let (buffer, result) = (self.buffer(op.operand(0)), op.result(0));
        let shape = result.ty().shape().unwrap_or_else(|| shape_of(&buffer.sizes));
        let buffer = self.with_shape(buffer, &shape).unwrap_or_else(|actual| {
            let message =
                format!("false cast: the tensor is a `{actual}`, not a `{}`", result.ty());
            self.builder().require(0.into(), Compare::Ne, 0.into(), &message.replace('{', "{{"));
            let zero = self.builder().index(0);
            self.allocate(result, Size::merge(shape.iter().copied(), std::iter::repeat(zero)))
        });
        self.define(result, buffer);
        Ok(())
    }

    /// The buffer under a type that knows more or less of its shape, or else its contradicting type.
    pub(super) fn with_shape(
        &self,
        buffer: Buffer<'m>,
        shape: &Shape,
    ) -> Result<Buffer<'m>, Type<'m>> {
        let (builder, ty, known) = (self.builder(), buffer.memref.ty(), shape_of(&buffer.sizes));
        if !crate::shapes_agree(&known, shape) {
            return Err(Type::tensor(&known, ty.element(), None));
        }
        if known == *shape {
            return Ok(buffer);
        }
        let layout = ty.layout().filter(|_| !ty.is_dense_memref());
        let memref =
            builder.memref_cast(buffer.memref, Type::memref(shape, ty.element(), layout.as_ref()));
        let size = |(extent, size): (&Option<i64>, &Size<'m>)| {
            extent.map_or_else(|| size.materialize(builder).into(), Size::from)
        };
        Ok(Buffer { memref, sizes: shape.iter().zip(&buffer.sizes).map(size).collect(), ..buffer })
    }

    pub(super) fn shape_query(&mut self, op: Op<'m>) -> Result<()> {
        let (builder, sizes) = (self.builder(), self.sizes(op.operand(0)));
        let rank = Size::from(sizes.len() as i64);
        let answer = Dim::of(op).map_or(rank, |dim| {
            let axis = Size::from(dim.index());
            builder.require(
                axis,
                Compare::Ult,
                rank,
                "dimension {0} is out of bounds for rank {1}",
            );
            let known = axis.constant().and_then(|axis| sizes.get(axis as usize).copied());
            known.unwrap_or_else(|| {
                (0..).zip(&sizes).fold(rank, |other, (number, size)| {
                    let is_this = builder.compare(dim.index(), Compare::Eq, builder.index(number));
                    builder
                        .select(is_this, size.materialize(builder), other.materialize(builder))
                        .into()
                })
            })
        });
        self.replace(op.result(0), answer.materialize(builder));
        Ok(())
    }

    pub(super) fn extract(&mut self, op: Op<'m>) -> Result<()> {
        let extract = Extract::of(op).expect("the op is an extract");
        let memref = self.buffer(extract.source()).memref;
        let load = memref::NewLoad { memref, indices: &extract.indices() };
        self.replace(op.result(0), load.value(self.builder()));
        Ok(())
    }

    pub(super) fn extract_slice(&mut self, op: Op<'m>) -> Result<()> {
        let extract = ExtractSlice::of(op).expect("the op is a slice");
        let source = self.buffer(extract.source());
        let mut slice = self.window_of(&source, op);
        slice.region.may_repeat |= extract.window().ranges.iter().any(Range::may_repeat);
        self.define(op.result(0), slice);
        Ok(())
    }

    /// The part of `buffer` that the window of `op` selects.
    pub(super) fn window_of(&self, buffer: &Buffer<'m>, op: Op<'m>) -> Buffer<'m> {
        let window = kerf_dialect::Window::of(op).expect("the op has a window");
        Buffer {
            memref: subview(self.builder().located(op.location()), buffer.memref, &window),
            sizes: window.kept().map(|range| range.size).collect(),
            root: buffer.root,
            region: buffer.region.narrowed(op),
            is_whole: false,
        }
    }

    /// A view where the strides allow it, and a copy where they don't.
    pub(super) fn reshape(&mut self, op: Op<'m>) -> Result<()> {
        let (builder, groups) = (self.builder(), kerf_dialect::groups_of(op));
        let mut source = self.buffer(op.operand(0));
        let expanded = ExpandShape::of(op).map(ExpandShape::sizes);
        if expanded.is_none() && !groups.iter().all(|group| is_one_run(source.memref.ty(), group)) {
            source = self.snapshot(op.operand(0), &source);
        }
        let product = |group: &Group, sizes: &[Size<'m>]| {
            group.clone().fold(Size::from(1), |product, axis| product.times(builder, sizes[axis]))
        };
        let given = expanded
            .clone()
            .unwrap_or_else(|| groups.iter().map(|group| product(group, &source.sizes)).collect());
        let shape = op.result(0).ty().shape().unwrap_or_default();
        let typed = |(extent, size): (&Option<i64>, &Size<'m>)| match *extent {
            Some(extent) => {
                builder.require(
                    *size,
                    Compare::Eq,
                    extent.into(),
                    "the size is {0} where the type says {1}",
                );
                extent.into()
            }
            None => size.materialize(builder).into(),
        };
        let sizes: Sizes = shape.iter().zip(&given).map(typed).collect();

        let memref = if source.memref.ty().is_dense_memref() {
            let (source, groups, ty) = (source.memref, &groups, dense_type(op, op.result(0).ty())?);
            match expanded {
                Some(_) => {
                    memref::NewExpandShape { source, groups, sizes: &sizes, ty }.value(builder)
                }
                None => memref::NewCollapseShape { source, groups, ty }.value(builder),
            }
        } else {
            let old = Strided::of(builder, source.memref);
            let strides = match expanded {
                Some(_) => expanded_strides(builder, &old, &groups, &sizes),
                None => {
                    groups.iter().map(|group| old.strides[innermost(&old.sizes, group)]).collect()
                }
            };
            Strided { sizes: sizes.clone(), strides, ..old }.build(builder)
        };
        self.define(
            op.result(0),
            Buffer { memref, sizes, region: source.region.inexact(), ..source },
        );
        Ok(())
    }
}

/// The last dimension of a group that may have more than one element.
fn innermost(sizes: &[Size<'_>], group: &Group) -> usize {
    group.clone().rfind(|&axis| sizes[axis] != 1.into()).unwrap_or(group.start)
}

/// Whether one stride is known to walk a group of dimensions.
fn is_one_run(memref: Type<'_>, group: &Group) -> bool {
    let (shape, layout) = memref.shape().zip(memref.layout()).expect("a buffer is strided");
    let long: Vec<usize> = group.clone().filter(|&axis| shape[axis] != Some(1)).collect();
    let continues = |pair: &[usize]| {
        let span = layout.strides[pair[1]]
            .zip(shape[pair[1]])
            .and_then(|(stride, extent)| stride.checked_mul(extent));
        span.is_some() && span == layout.strides[pair[0]]
    };
    memref.is_dense_memref() || long.windows(2).all(continues)
}

/// Also checks the sizes, as `memref.expand_shape` would.
fn expanded_strides<'m>(
    builder: Builder<'m>,
    old: &Strided<'m>,
    groups: &[Group],
    sizes: &[Size<'m>],
) -> Sizes<'m> {
    let mut strides: Sizes = sizes.iter().map(|_| 1.into()).collect();
    for (axis, group) in groups.iter().enumerate() {
        let (mut count, mut left) = (Size::from(1), old.sizes[axis]);
        for part in group.clone().rev() {
            builder.require(sizes[part], Compare::Sge, 0.into(), "negative size {0}");
            strides[part] = old.strides[axis].times(builder, count);
            count = count.times(builder, sizes[part]);
            left = divided(builder, left, sizes[part]);
        }
        let message =
            format!("dimension {axis} has extent {{0}} and can't expand to {{1}} elements");
        builder.require(old.sizes[axis], Compare::Eq, count, &message);
        // A product that only matches by wrapping around leaves nothing when it is divided out.
        if count.constant().is_none() {
            let [count, left] = [count, left].map(|size| size.materialize(builder));
            let least = builder.minui(count, builder.index(1));
            builder.require(left.into(), Compare::Eq, least.into(), "the sizes overflow 64 bits");
        }
    }
    strides
}

/// `dividend / max(divisor, 1)`.
fn divided<'m>(builder: Builder<'m>, dividend: Size<'m>, divisor: Size<'m>) -> Size<'m> {
    if let Some((dividend, divisor)) = dividend.constant().zip(divisor.constant()) {
        return (dividend / divisor.max(1)).into();
    }
    let divisor: Value = builder.maxsi(divisor.materialize(builder), builder.index(1));
    builder.divui(dividend.materialize(builder), divisor).into()
}
