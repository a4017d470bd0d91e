//! Casts and slices.

use std::fmt;

use super::Generator;
use super::types::{Element, Size, Tensor, Type, list};

/// Prints as `[offsets] [sizes] [strides]`.
#[derive(Clone)]
pub(super) struct Window(pub Vec<Span>);

#[derive(Clone)]
pub(super) struct Span {
    pub offset: Size,
    pub size: Size,
    pub stride: Size,
    pub is_dropped: bool,
}

impl Span {
    pub fn new(offset: Size, size: Size) -> Self {
        Self { offset, size, stride: Size::fixed(1), is_dropped: false }
    }
}

impl Window {
    pub fn ty(&self, element: Element) -> Type {
        Type::new(
            element,
            self.0.iter().filter(|span| !span.is_dropped).map(|span| span.size.dim()),
        )
    }
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let part = |get: fn(&Span) -> &Size| list(self.0.iter().map(get));
        write!(
            f,
            "[{}] [{}] [{}]",
            part(|it| &it.offset),
            part(|it| &it.size),
            part(|it| &it.stride)
        )
    }
}

impl Generator {
    /// MLIR's verifier rejects some valid empty spans unless their offsets are dynamic.
    pub(super) fn span(&mut self, offset: i64, size: i64, stride: i64) -> Span {
        let offset = if size == 0 { self.dynamic_size(offset) } else { self.size(offset) };
        let stride =
            if stride == 1 && self.chance(70) { Size::fixed(1) } else { self.size(stride) };
        Span { offset, size: self.size(size), stride, is_dropped: false }
    }

    /// `size` elements somewhere along a dimension.
    fn any_span(&mut self, extent: i64, size: i64) -> Span {
        let widest = if size > 1 { (extent - 1) / (size - 1) } else { self.pick(&[2, 7, 1000]) };
        let step = if self.chance(55) { 1 } else { self.rng.i64(1..=widest) };
        let reach = (size - 1).max(0) * step;
        let room = extent - reach - size.min(1);
        let low = match self.rng.u8(..4) {
            0 => 0,
            1 => room,
            _ => self.rng.i64(0..=room),
        };
        if self.chance(15) {
            self.span(low + reach, size, -step)
        } else {
            self.span(low, size, step)
        }
    }

    pub(super) fn window_of_sizes(&mut self, ty: &Type, sizes: &[i64], may_drop: bool) -> Window {
        let mut span = |(&extent, &size)| {
            let span = self.any_span(extent, size);
            if may_drop && size == 1 && self.chance(45) {
                return Span { size: Size::fixed(1), is_dropped: true, ..span };
            }
            span
        };
        Window(ty.shape.iter().zip(sizes).map(&mut span).collect())
    }

    /// Often the window last written, or one inside it, or one that differs in one dimension.
    fn window(&mut self, tensor: &Tensor) -> Window {
        let size = |this: &mut Self, extent: i64| match this.rng.u8(..100) {
            _ if extent == 0 => 0,
            0..3 => 0,
            3..25 => 1,
            25..55 => extent,
            _ => this.rng.i64(1..=extent),
        };
        let Some(mut window) = tensor.written.clone().filter(|_| self.chance(70)) else {
            let sizes: Vec<_> = tensor.ty.shape.iter().map(|&extent| size(self, extent)).collect();
            return self.window_of_sizes(&tensor.ty, &sizes, true);
        };
        if window.0.is_empty() || self.chance(35) {
            return window;
        }
        let dim = self.rng.usize(..window.0.len());
        let (old, extent) = (window.0[dim].clone(), tensor.ty.shape[dim]);
        window.0[dim] = if old.size.value > 0 && self.chance(50) {
            let skipped = self.rng.i64(0..old.size.value);
            let size = self.rng.i64(1..=old.size.value - skipped);
            self.span(old.offset.value + skipped * old.stride.value, size, old.stride.value)
        } else {
            let size = if self.chance(50) { old.size.value } else { size(self, extent) };
            self.any_span(extent, size)
        };
        window
    }

    /// All of a tensor, but for `span` along one dimension.
    pub(super) fn band(&mut self, ty: &Type, dim: usize, span: Span) -> Window {
        let mut window = Window(ty.shape.iter().map(|&extent| self.span(0, extent, 1)).collect());
        window.0[dim] = span;
        window
    }

    pub(super) fn extract(&mut self, source: &Tensor, window: &Window) -> Tensor {
        let text = format!("tensor.extract_slice {}{window} : {} to", source.name, source.ty);
        self.typed(text, window.ty(source.ty.element))
    }

    pub(super) fn insert(&mut self, part: Tensor, whole: &Tensor, window: Window) -> Tensor {
        let part = self.conform(part, &window.ty(whole.ty.element).dynamic);
        let text = format!(
            "tensor.insert_slice {} into {}{window} : {} into",
            part.name, whole.name, part.ty
        );
        Tensor { written: Some(window), ..self.typed(text, whole.ty.clone()) }
    }

    pub(super) fn cast(&mut self, source: Tensor) -> Tensor {
        let ty =
            Type::new(source.ty.element, source.ty.shape.iter().map(|&it| (it, self.chance(50))));
        if self.chance(92) {
            let cast = self.typed(format!("tensor.cast {source} to"), ty);
            return Tensor { written: source.written, ..cast };
        }
        let unranked = format!("tensor<*x{}>", ty.element);
        let hidden = self.op(format!("tensor.cast {source} to {unranked}"));
        let rank = self.op(format!("tensor.rank {hidden} : {unranked}"));
        self.function.indices.push((rank, ty.rank() as i64));
        self.typed(format!("tensor.cast {hidden} : {unranked} to"), ty)
    }

    pub(super) fn extract_slice(&mut self, source: Tensor) -> Tensor {
        let window = self.window(&source);
        self.extract(&source, &window)
    }

    /// A slice that starts at the origin.
    pub(super) fn prefix(&mut self, source: &Tensor) -> Tensor {
        let span = |&extent: &i64| {
            let size = if self.chance(40) { extent } else { self.rng.i64(extent.min(1)..=extent) };
            self.span(0, size, 1)
        };
        let window = Window(source.ty.shape.iter().map(span).collect());
        self.extract(source, &window)
    }

    fn overwrite_part(&mut self, whole: Tensor) -> Tensor {
        let (window, element) = (self.window(&whole), whole.ty.element);
        let part = self.tensor(element, &window.ty(element).shape);
        self.insert(part, &whole, window)
    }

    /// Writes into the tensor, or writes the tensor into a larger one.
    pub(super) fn insert_slice(&mut self, source: Tensor) -> Tensor {
        let element = source.ty.element;
        if self.chance(65) || source.ty.count() > self.limit / 2 {
            return self.overwrite_part(source);
        }
        let mut dims: Vec<_> = source.ty.shape.iter().map(|&size| (size, false)).collect();
        for _ in 0..self.rng.usize(..=4usize.saturating_sub(dims.len()).min(2)) {
            dims.insert(self.rng.usize(..=dims.len()), (1, true));
        }
        let grown =
            |&(size, _): &(i64, bool)| size * self.pick(&[1, 1, 2]) + self.pick(&[0, 0, 1, 2]);
        let shape: Vec<_> = dims.iter().map(grown).collect();
        let (whole, sizes) = (self.tensor(element, &shape), dims.iter().map(|dim| dim.0));
        let mut window = self.window_of_sizes(&whole.ty, &sizes.collect::<Vec<_>>(), false);
        for (span, _) in window.0.iter_mut().zip(dims).filter(|(_, (_, is_dropped))| *is_dropped) {
            (span.size, span.is_dropped) = (Size::fixed(1), true);
        }
        self.insert(source, &whole, window)
    }

    /// Reads a window, changes it, and writes it back there or somewhere else.
    pub(super) fn update_slice(&mut self, source: Tensor) -> Tensor {
        let window = self.window(&source);
        let part = self.extract(&source, &window);
        let part = match self.rng.u8(..10) {
            0..5 => self.update(part),
            5 => self.update_slice(part),
            6 | 7 => self.overwrite_part(part),
            _ => part,
        };
        if self.chance(60) {
            return self.insert(part, &source, window);
        }
        let moved = window.0.into_iter().zip(&source.ty.shape).map(|(span, &extent)| {
            let other = self.any_span(extent, span.size.value);
            Span { size: span.size, is_dropped: span.is_dropped, ..other }
        });
        let moved = Window(moved.collect());
        self.insert(part, &source, moved)
    }

    /// Cuts a tensor in two, and joins the pieces by inserts or by a concatenation.
    pub(super) fn split_and_rejoin(&mut self, source: Tensor) -> Tensor {
        let Some(dim) = self.rng.choice(0..source.ty.rank()) else { return self.cast(source) };
        let extent = source.ty.shape[dim];
        let cut = self.rng.i64(0..=extent);
        let mut spans = match self.chance(25) && extent > 1 {
            true => [self.span(0, (extent + 1) / 2, 2), self.span(1, extent / 2, 2)],
            false => [self.span(0, cut, 1), self.span(cut, extent - cut, 1)],
        };
        self.rng.shuffle(&mut spans);
        let windows = spans.map(|span| self.band(&source.ty, dim, span));
        let pieces = windows.each_ref().map(|window| self.extract(&source, window));
        if self.chance(35) {
            return self.concatenate(&pieces, dim);
        }
        let mut whole =
            if self.chance(50) { self.empty(&source.ty) } else { self.tensor_of(&source.ty) };
        for (piece, window) in pieces.into_iter().zip(windows) {
            let piece = if self.chance(30) { self.update(piece) } else { piece };
            whole = self.insert(piece, &whole, window);
        }
        whole
    }

    /// Writes into part of an empty tensor, whose other elements stay undefined, and reads it back.
    pub(super) fn through_empty(&mut self, source: Tensor) -> Tensor {
        let shape: Vec<_> = source.ty.shape.iter().map(|size| size + self.rng.i64(0..3)).collect();
        let ty = self.any_type(source.ty.element, &shape);
        let (empty, window) = (self.empty(&ty), self.window_of_sizes(&ty, &source.ty.shape, false));
        let partial = self.insert(source, &empty, window.clone());
        if self.chance(50) {
            self.leave(&partial.name, &partial.ty);
        } else {
            self.inspect(&partial);
        }
        self.extract(&partial, &window)
    }

    /// A tensor like `base` that depends on `other`, whatever its shape.
    pub(super) fn blend(&mut self, other: Tensor, base: Tensor) -> Tensor {
        let (from, to) = (&other.ty.shape, &base.ty.shape);
        if other.ty.element != base.ty.element || from.len() != to.len() {
            return self.copy_element(&other, base);
        }
        let sizes: Vec<_> = from.iter().zip(to).map(|(a, b)| *a.min(b)).collect();
        let read = self.window_of_sizes(&other.ty, &sizes, false);
        let (part, written) =
            (self.extract(&other, &read), self.window_of_sizes(&base.ty, &sizes, false));
        self.insert(part, &base, written)
    }
}
