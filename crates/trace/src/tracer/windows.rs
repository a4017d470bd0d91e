//! Parts of tensors, in and out: windows and single elements, in either format.

use kerf_dialect::{Extract, ExtractSlice, Insert, InsertSlice, Range, Window};
use kerf_ir::{Result, Value};
use kerf_runtime::{ElementKind, Number};

use super::elements::{constant, convert, element_type, per_byte};
use super::lower::index_cast;
use super::{Contents, Format, Held, Input, Tracer};
use crate::Scalar;
use crate::scalar::UNBOUNDED;

/// Offsets and sizes in an IR tensor.
struct Part {
    offsets: Vec<Scalar>,
    sizes: Vec<Scalar>,
}

impl Part {
    fn leading(sizes: &[Scalar]) -> Self {
        Self { offsets: vec![0.into(); sizes.len()], sizes: sizes.to_vec() }
    }

    /// The strips of an NZ tensor that this row-major part touches, and where it lies in them once
    /// they are row-major too.
    fn in_strips(self, width: &Scalar) -> (Self, Self) {
        let Self { mut offsets, mut sizes } = self;
        let (rows, columns, mut inside) = (sizes.len() - 2, sizes.len() - 1, Self::leading(&sizes));
        inside.offsets[columns] = &offsets[columns] % width;
        sizes[columns] = (&inside.offsets[columns] + &sizes[columns]).div_ceil(width);
        offsets[columns] = &offsets[columns] / width;
        offsets.swap(rows, columns);
        sizes.swap(rows, columns);
        offsets.push(0.into());
        sizes.push(width.clone());
        (Self { offsets, sizes }, inside)
    }
}

/// The order that swaps an NZ tensor's axes of strips and rows.
fn strips_and_rows_swapped(rank: usize) -> Vec<usize> {
    (0..rank - 3).chain([rank - 2, rank - 3, rank - 1]).collect()
}

/// The width of an NZ tensor's strips, in the IR's elements.
fn strip_width(contents: &Contents) -> Scalar {
    (contents.column_multiple() / per_byte(contents.kind)).into()
}

impl<'m> Tracer<'m> {
    fn window(&mut self, tensor: Value<'m>, part: &Part) -> Result<Window<'m>> {
        let ranges = self.sizes(&part.offsets)?.into_iter().zip(self.sizes(&part.sizes)?);
        let window: Window<'m> = ranges.map(|(offset, size)| Range::new(offset, size, 1)).collect();
        Ok(window.made_valid(self.builder()?, tensor.ty()))
    }

    fn slice(&mut self, tensor: Value<'m>, part: &Part) -> Result<Value<'m>> {
        Ok(ExtractSlice::build(self.builder()?, tensor, &self.window(tensor, part)?))
    }

    fn insert(&mut self, source: Value<'m>, tensor: Value<'m>, part: &Part) -> Result<Value<'m>> {
        let (builder, window) = (self.builder()?, self.window(tensor, part)?);
        let ty = source.ty().with_shape(&window.shape());
        let source =
            if ty == source.ty() { source } else { kerf_dialect::Cast::build(builder, source, ty) };
        Ok(InsertSlice::build(builder, source, tensor, &window))
    }

    /// A window of logical elements, which must lie inside the tensor, in the IR's elements.
    fn locate(
        &mut self,
        contents: &Contents,
        offsets: &[Scalar],
        sizes: &[Scalar],
    ) -> Result<Part> {
        let mut part = Part { offsets: offsets.to_vec(), sizes: sizes.to_vec() };
        for (axis, extent) in contents.valid.iter().enumerate() {
            let (offset, size) = (&offsets[axis], &sizes[axis]);
            let fits = offset.ge(0).and((offset + size).le(extent));
            // A slice checks itself when it runs, but can't tell NZ's padding from its elements.
            if fits.constant().is_some() || contents.format == Format::Nz {
                self.require(&fits, || {
                    format!(
                        "{size} elements from {offset} on don't fit in the {extent} of axis {axis}"
                    )
                })?;
            }
        }
        for columns in part.offsets.last_mut().into_iter().chain(part.sizes.last_mut()) {
            let is_whole = (&*columns % per_byte(contents.kind)).equals(0);
            self.require(&is_whole, || format!("FP4 columns come in pairs, and {columns} is odd"))?;
            *columns = &*columns / per_byte(contents.kind);
        }
        Ok(part)
    }

    fn strips_as_rows(&mut self, tensor: Value<'m>, strips: &Part) -> Result<Value<'m>> {
        let (slice, order) =
            (self.slice(tensor, strips)?, strips_and_rows_swapped(strips.sizes.len()));
        let rows = self.transposed(slice, &strips.sizes, &order)?;
        self.merged(rows)
    }

    /// A row-major tensor of this `shape`, whose `valid` elements are those from `offsets` on.
    fn extract(
        &mut self,
        held: &Held<'m>,
        offsets: &[Scalar],
        shape: Vec<Scalar>,
        valid: Vec<Scalar>,
    ) -> Result<Held<'m>> {
        let (mut tensor, mut part) = (held.value, self.locate(&held.contents, offsets, &valid)?);
        if held.contents.format == Format::Nz {
            let (strips, inside) = part.in_strips(&strip_width(&held.contents));
            (tensor, part) = (self.strips_as_rows(tensor, &strips)?, inside);
        }
        let (slice, contents) =
            (self.slice(tensor, &part)?, Contents::new(held.contents.kind, shape, valid));
        Ok(Held { value: self.retyped(slice, &contents)?, contents })
    }

    pub fn row_major(&mut self, held: &Held<'m>) -> Result<Held<'m>> {
        let Contents { format, shape, valid, .. } = held.contents.clone();
        match format {
            Format::Nd => Ok(held.clone()),
            Format::Nz => self.extract(held, &Part::leading(&valid).offsets, shape, valid),
        }
    }

    pub fn view(
        &mut self,
        held: &Held<'m>,
        offsets: &[Scalar],
        sizes: &[Scalar],
    ) -> Result<Held<'m>> {
        let rank = held.contents.rank();
        ensure!(
            offsets.len() == rank && sizes.len() == rank,
            "expected {rank} offsets and sizes, found {offsets:?} and {sizes:?}"
        );
        let (mut starts, mut valid) = (Vec::new(), Vec::new());
        for ((extent, offset), size) in held.contents.valid.iter().zip(offsets).zip(sizes) {
            ensure!(size.bounds().1 >= 0, "negative extent in {sizes:?}");
            starts.push(offset.min(extent));
            valid.push((extent - offset).max(0).min(size));
        }
        self.extract(held, &starts, sizes.to_vec(), valid)
    }

    /// Makes at most `count` elements of `axis` valid.
    pub fn limit(&mut self, held: &Held<'m>, axis: usize, count: &Scalar) -> Result<Held<'m>> {
        let Contents { shape, mut valid, .. } = held.contents.clone();
        valid[axis] = count.max(0).min(&valid[axis]);
        self.extract(held, &Part::leading(&valid).offsets, shape, valid)
    }

    pub fn select(&mut self, held: &Held<'m>, axis: usize, index: &Scalar) -> Result<Held<'m>> {
        let Contents { shape, mut valid, .. } = held.contents.clone();
        let mut offsets = Part::leading(&valid).offsets;
        (offsets[axis], valid[axis]) = (index.clone(), 1.into());
        let Held { mut contents, value } = self.extract(held, &offsets, shape, valid)?;
        let mut window = self.window(value, &Part::leading(&contents.stored_shape()))?;
        window.ranges[axis].dropped = true;
        contents.shape.remove(axis);
        contents.valid.remove(axis);
        let slice = ExtractSlice::build(self.builder()?, value, &window);
        Ok(Held { value: self.retyped(slice, &contents)?, contents })
    }

    /// `target` with the valid elements of `source` from `offsets` on. A source of lower rank has
    /// leading extents of 1.
    pub fn assemble(
        &mut self,
        target: &Held<'m>,
        source: &Held<'m>,
        offsets: &[Scalar],
    ) -> Result<Held<'m>> {
        let (kind, rank, mut source) =
            (target.contents.kind, target.contents.rank(), self.row_major(source)?);
        ensure!(
            source.contents.kind == kind,
            "expected {kind} elements, found {}",
            source.contents.kind
        );
        ensure!(offsets.len() == rank, "expected {rank} offsets, found {offsets:?}");
        ensure!(
            source.contents.rank() <= rank,
            "{:?} has more than {rank} axes",
            source.contents.shape
        );
        while source.contents.rank() < rank {
            source = self.unsqueeze(&source, 0)?;
        }
        // A tile beyond the end has no valid elements, and so fits wherever it is put.
        let (sizes, extents) = (&source.contents.valid, &target.contents.valid);
        let starts = (0..rank).map(|axis| {
            sizes[axis].equals(0).select(offsets[axis].min(&extents[axis]), &offsets[axis])
        });
        let part = self.locate(&target.contents, &starts.collect::<Vec<_>>(), sizes)?;
        let value = match target.contents.format {
            Format::Nd => self.insert(source.value, target.value, &part)?,
            Format::Nz => self.insert_in_strips(source.value, target, part)?,
        };
        Ok(Held { contents: Contents { is_input: false, ..target.contents.clone() }, value })
    }

    fn insert_in_strips(
        &mut self,
        source: Value<'m>,
        target: &Held<'m>,
        part: Part,
    ) -> Result<Value<'m>> {
        let (strips, inside) = part.in_strips(&strip_width(&target.contents));
        let order = strips_and_rows_swapped(strips.sizes.len());
        let split_shape: Vec<_> = order.iter().map(|&axis| strips.sizes[axis].clone()).collect();
        let rows = self.strips_as_rows(target.value, &strips)?;
        let rows = self.insert(source, rows, &inside)?;
        let rows = self.split(rows, order.len() - 2, &split_shape)?;
        let changed = self.transposed(rows, &split_shape, &order)?;
        self.insert(changed, target.value, &strips)
    }

    pub fn pack_nz(&mut self, held: &Held<'m>) -> Result<Held<'m>> {
        let Contents { kind, shape, valid, .. } = held.contents.clone();
        ensure!(valid.len() >= 2, "NZ needs rank 2 or more, not {shape:?}");
        let origin = Part::leading(&valid).offsets;
        let contents = Contents { format: Format::Nz, ..Contents::new(kind, shape, valid) };
        contents.check_extents()?;
        let stored_kind = if super::elements::is_fp4(kind) { ElementKind::U8 } else { kind };
        let zero = constant(self.builder()?, stored_kind, Number::Int(0))?;
        let zeros = Held { value: self.filled(&contents.stored_shape(), zero)?, contents };
        self.assemble(&zeros, held, &origin)
    }

    /// Makes the whole shape valid, with `value` where it wasn't.
    pub fn pad(&mut self, held: &Held<'m>, value: &Input<'m>) -> Result<Held<'m>> {
        let whole = self.full(held.contents.kind, &held.contents.shape, value)?;
        self.assemble(&whole, held, &Part::leading(&held.contents.shape).offsets)
    }

    fn element_indices(&mut self, contents: &Contents, index: &[Scalar]) -> Result<Vec<Value<'m>>> {
        let rank = contents.rank();
        ensure!((1..=4).contains(&rank), "single elements need rank 1 to 4, not {rank}");
        ensure!(index.len() == rank, "expected {rank} indices, found {index:?}");
        let part = self.locate(contents, index, &vec![1.into(); rank])?;
        if contents.format == Format::Nd {
            return self.lower_all(&part.offsets);
        }
        let (mut strips, inside) = part.in_strips(&strip_width(contents));
        strips.offsets[rank] = inside.offsets[rank - 1].clone();
        self.lower_all(&strips.offsets)
    }

    pub fn element(&mut self, held: &Held<'m>, name: &str, index: &[Scalar]) -> Result<Scalar> {
        let (builder, Contents { kind, is_input, .. }) = (self.builder()?, held.contents.clone());
        ensure!(
            kind == ElementKind::I32
                || is_input && (kind.is_integer() || kind == ElementKind::Bool),
            "elements are read from i32 tensors, or from inputs of integers or bools; this is {kind}"
        );
        let element =
            Extract::build(builder, held.value, &self.element_indices(&held.contents, index)?);
        let value = index_cast(
            builder,
            convert(builder, element, kind, ElementKind::I64)?,
            self.index_type(),
        );
        let bounds = if kind == ElementKind::Bool { (0, 1) } else { UNBOUNDED };
        Ok(self.name_value(format!("{name}{index:?}"), bounds, value))
    }

    pub fn with_element(
        &mut self,
        held: &Held<'m>,
        index: &[Scalar],
        value: &Scalar,
    ) -> Result<Held<'m>> {
        let (builder, kind) = (self.builder()?, held.contents.kind);
        ensure!(kind == ElementKind::I32, "elements are written to i32 tensors; this is {kind}");
        self.require_fit(value, kind)?;
        let element =
            index_cast(builder, self.lower(value)?, element_type(builder.context(), kind)?);
        let value = Insert::build(
            builder,
            element,
            held.value,
            &self.element_indices(&held.contents, index)?,
        );
        Ok(Held { contents: Contents { is_input: false, ..held.contents.clone() }, value })
    }
}
