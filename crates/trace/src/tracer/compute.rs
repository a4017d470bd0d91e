//! Elementwise ops, reductions and matmul. Each works on the valid elements only.

use kerf_dialect::prelude::*;
use kerf_ir::{Builder, Result, Type, Value};
use kerf_runtime::{ElementKind, Number};

use super::elements::{constant, convert, decode_fp4, element_type, is_fp4, per_byte};
use super::lower::index_cast;
use super::{Binary, Contents, Held, Reduction, Tracer, Unary};
use crate::Scalar;

/// An operand of an elementwise op.
pub(crate) enum Input<'m> {
    Tensor(Held<'m>),
    Number(Number),
    Scalar(Scalar),
}

/// Of two extents that must be equal, the one that says more.
fn surer(a: &Scalar, b: &Scalar) -> Scalar {
    if a.constant().is_none() && b.constant().is_some() { b.clone() } else { a.clone() }
}

/// The shape and valid shape that NumPy's broadcasting gives. Only a static 1 stretches.
fn broadcast(operands: &[Held<'_>]) -> (Vec<Scalar>, Vec<Scalar>) {
    let rank = operands.iter().map(|held| held.contents.rank()).max().unwrap_or(0);
    let axis_from_end = |back: usize| {
        let extents = operands.iter().filter_map(|Held { contents, .. }| {
            let axis = contents.rank().checked_sub(back)?;
            Some((contents.shape[axis].clone(), contents.valid[axis].clone()))
        });
        let joined = extents.reduce(|a, b| match (a.0.constant(), b.0.constant()) {
            (Some(1), other) if other != Some(1) => b,
            (other, Some(1)) if other != Some(1) => a,
            _ => (surer(&a.0, &b.0), surer(&a.1, &b.1)),
        });
        joined.expect("an operand has this rank")
    };
    (1..=rank).rev().map(axis_from_end).unzip()
}

impl<'m> Tracer<'m> {
    /// A row-major tensor that arithmetic can read.
    fn operand(&mut self, held: &Held<'m>) -> Result<Held<'m>> {
        let kind = held.contents.kind;
        ensure!(!is_fp4(kind), "{kind} has no arithmetic; cast it first");
        self.row_major(held)
    }

    /// A constant that is out of range is an error, and so is a number that comes at run time.
    pub(super) fn require_fit(&mut self, value: &Scalar, kind: ElementKind) -> Result<()> {
        if !kind.is_integer() {
            return Ok(());
        }
        let is_signed = kind.is_signed();
        let greatest = i64::MAX >> 63u32.saturating_sub(kind.bits() as u32 - u32::from(is_signed));
        let least = if is_signed { -greatest - 1 } else { 0 };
        self.require(&value.ge(least).and(value.le(greatest)), || {
            format!("{value} must fit in {kind}")
        })
    }

    /// The one value of a number or scalar.
    pub(super) fn uniform(&mut self, input: &Input<'m>, kind: ElementKind) -> Result<Value<'m>> {
        let builder = self.builder()?;
        ensure!(!is_fp4(kind), "{kind} can only be read, from an input");
        match input {
            Input::Tensor(_) => {
                Err(kerf_ir::Diagnostic::error("expected a number or a scalar, found a tensor"))
            }
            Input::Number(number) => constant(builder, kind, *number),
            Input::Scalar(scalar) => match scalar.constant() {
                Some(value) => constant(builder, kind, value.into()),
                None => {
                    self.require_fit(scalar, kind)?;
                    let wide =
                        index_cast(builder, self.lower(scalar)?, Type::int(builder.context(), 64));
                    convert(builder, wide, ElementKind::I64, kind)
                }
            },
        }
    }

    pub fn full(
        &mut self,
        kind: ElementKind,
        shape: &[Scalar],
        value: &Input<'m>,
    ) -> Result<Held<'m>> {
        let contents = Contents::new(kind, shape.to_vec(), shape.to_vec());
        contents.check_extents()?;
        let value = self.uniform(value, kind)?;
        Ok(Held { value: self.filled(shape, value)?, contents })
    }

    /// Applies `body` to one element of each input, which must be of the kind beside it.
    fn elementwise(
        &mut self,
        inputs: &[(&Input<'m>, ElementKind)],
        kind: ElementKind,
        body: &dyn Fn(Builder<'m>, &[Value<'m>]) -> Result<Value<'m>>,
    ) -> Result<Held<'m>> {
        let (mut tensors, mut uniform) = (Vec::new(), Vec::new());
        for &(input, expected) in inputs {
            uniform.push(match input {
                Input::Tensor(held) => {
                    let found = held.contents.kind;
                    ensure!(found == expected, "expected {expected} elements, found {found}");
                    tensors.push(self.operand(held)?);
                    None
                }
                _ => Some(self.uniform(input, expected)?),
            });
        }
        let (shape, valid) = broadcast(&tensors);
        let indexed = tensors.iter().map(|held| self.broadcast_to(held, &shape, &valid));
        let indexed = indexed.collect::<Result<Vec<_>>>()?;
        let element = element_type(self.module.context(), kind)?;
        let value = self.generate(&valid, element, &indexed, &|builder, elements| {
            let mut elements = elements.iter().copied();
            let operands = uniform.iter().filter_map(|value| value.or_else(|| elements.next()));
            body(builder, &operands.collect::<Vec<_>>())
        })?;
        Ok(Held { contents: Contents::new(kind, shape, valid), value })
    }

    /// The tensor without the axes that stretch, and the loops along the others.
    fn broadcast_to(
        &mut self,
        held: &Held<'m>,
        shape: &[Scalar],
        valid: &[Scalar],
    ) -> Result<super::generic::Indexed<'m>> {
        let (own, first) = (&held.contents.shape, shape.len() - held.contents.rank());
        let stretches =
            |axis: usize| own[axis].constant() == Some(1) && shape[first + axis] != own[axis];
        let wanted = (0..own.len())
            .map(|axis| if stretches(axis) { 1.into() } else { valid[first + axis].clone() });
        let mut held =
            self.conform(held, &wanted.collect::<Vec<_>>(), "the operands' shapes differ")?;
        for axis in (0..own.len()).rev().filter(|&axis| stretches(axis)) {
            held = self.select(&held, axis, &0.into())?;
        }
        Ok((
            held.value,
            (0..own.len()).filter(|&axis| !stretches(axis)).map(|axis| first + axis).collect(),
        ))
    }

    pub fn unary(&mut self, op: Unary, a: Held<'m>) -> Result<Held<'m>> {
        let kind = a.contents.kind;
        self.elementwise(&[(&Input::Tensor(a), kind)], kind, &|builder, x| {
            op.build(builder, kind, x[0])
        })
    }

    pub fn binary(
        &mut self,
        op: Binary,
        kind: ElementKind,
        [a, b]: [Input<'m>; 2],
    ) -> Result<Held<'m>> {
        let result = if op.compares() { ElementKind::Bool } else { kind };
        self.elementwise(&[(&a, kind), (&b, kind)], result, &|builder, x| {
            op.build(builder, kind, x[0], x[1])
        })
    }

    pub fn choose(
        &mut self,
        condition: &Input<'m>,
        then: Held<'m>,
        otherwise: &Input<'m>,
    ) -> Result<Held<'m>> {
        let kind = then.contents.kind;
        let inputs =
            [(condition, ElementKind::Bool), (&Input::Tensor(then), kind), (otherwise, kind)];
        self.elementwise(&inputs, kind, &|builder, x| Ok(builder.select(x[0], x[1], x[2])))
    }

    pub fn cast(&mut self, held: Held<'m>, to: ElementKind) -> Result<Held<'m>> {
        ensure!(!is_fp4(to), "{to} can be read but not made");
        let held = if is_fp4(held.contents.kind) { self.unpack_fp4(&held)? } else { held };
        let from = held.contents.kind;
        self.elementwise(&[(&Input::Tensor(held), from)], to, &|builder, x| {
            convert(builder, x[0], from, to)
        })
    }

    fn unpack_fp4(&mut self, held: &Held<'m>) -> Result<Held<'m>> {
        let Held { contents, value } = self.row_major(held)?;
        let (context, rank, kind) = (self.module.context(), contents.rank(), contents.kind);
        ensure!(rank > 0, "{kind} needs an axis to unpack along");
        let pairs = [contents.stored_shape(), vec![2.into()]].concat();
        let pairs = self.generate(
            &pairs,
            Type::f32(context),
            &[(value, (0..rank).collect())],
            &|builder, x| decode_fp4(builder, kind, x[0], linalg::Index::build(builder, rank)),
        )?;
        let Contents { mut shape, mut valid, .. } = contents;
        for extents in [&mut shape, &mut valid] {
            extents[rank - 1] = &extents[rank - 1] * (2 / per_byte(kind));
        }
        let contents = Contents::new(ElementKind::F32, shape, valid);
        let merged = self.merged(pairs)?;
        Ok(Held { value: self.retyped(merged, &contents)?, contents })
    }

    pub fn permute(&mut self, held: &Held<'m>, order: &[usize]) -> Result<Held<'m>> {
        let Held { contents, value } = self.operand(held)?;
        let (rank, mut sorted) = (contents.rank(), order.to_vec());
        sorted.sort_unstable();
        ensure!(sorted.into_iter().eq(0..rank), "{order:?} is no permutation of {rank} axes");
        let pick = |extents: &[Scalar]| order.iter().map(|&axis| extents[axis].clone()).collect();
        Ok(Held {
            value: self.transposed(value, &contents.valid, order)?,
            contents: Contents::new(contents.kind, pick(&contents.shape), pick(&contents.valid)),
        })
    }

    /// Adds an axis of extent 1 before `axis`.
    pub fn unsqueeze(&mut self, held: &Held<'m>, axis: usize) -> Result<Held<'m>> {
        let Held { contents: Contents { kind, mut shape, mut valid, .. }, value } =
            self.operand(held)?;
        let rank = shape.len();
        ensure!(axis <= rank, "there is no place {axis} for an axis in rank {rank}");
        shape.insert(axis, 1.into());
        valid.insert(axis, 1.into());
        let value = self.split(value, axis.min(rank.saturating_sub(1)), &valid)?;
        Ok(Held { contents: Contents::new(kind, shape, valid), value })
    }

    /// The axis stays, with extent 1.
    pub fn reduce(
        &mut self,
        reduction: Reduction,
        held: &Held<'m>,
        axis: usize,
    ) -> Result<Held<'m>> {
        let Held { contents: Contents { kind, mut shape, mut valid, .. }, value } =
            self.operand(held)?;
        let (rank, (op, identity)) = (shape.len(), reduction.parts(kind));
        shape.remove(axis);
        valid.remove(axis);
        let start = self.filled(&valid, constant(self.builder()?, kind, identity)?)?;
        let output = (start, (0..rank).filter(|&at| at != axis).collect());
        let value =
            self.generic(rank, &[(value, (0..rank).collect())], output, &|builder, x| {
                op.build(builder, kind, x[1], x[0])
            })?;
        self.unsqueeze(&Held { contents: Contents::new(kind, shape, valid), value }, axis)
    }

    /// `[…, m, k] × […, k, n]`. A matrix on the right serves every batch.
    pub fn matmul(&mut self, a: &Held<'m>, b: &Held<'m>) -> Result<Held<'m>> {
        let (a, b) = (self.operand(a)?, self.operand(b)?);
        let (left, right, kind) = (&a.contents, &b.contents, a.contents.kind);
        ensure!(right.kind == kind, "expected {kind} elements, found {}", right.kind);
        let (rank, shapes) =
            (left.rank(), format!("can't multiply {:?} by {:?}", left.shape, right.shape));
        ensure!(rank >= 2 && [2, rank].contains(&right.rank()), "{shapes}");

        // The loops are the batches, m, n and k.
        let (m, n, k) = (rank - 2, rank - 1, rank);
        let left_loops: Vec<_> = (0..=m).chain([k]).collect();
        let right_loops: Vec<_> = (0..right.rank() - 2).chain([k, n]).collect();
        let mut valid =
            [&left.valid[..n], &right.valid[right.rank() - 1..], &left.valid[n..]].concat();
        for (&at, extent) in right_loops.iter().zip(&right.valid) {
            valid[at] = surer(&valid[at], extent);
        }
        let mut inputs = Vec::new();
        for (held, loops) in [(&a, left_loops), (&b, right_loops)] {
            let wanted: Vec<_> = loops.iter().map(|&at| valid[at].clone()).collect();
            inputs.push((self.conform(held, &wanted, &shapes)?.value, loops));
        }
        valid.pop();
        let start = self.filled(&valid, constant(self.builder()?, kind, Number::Int(0))?)?;
        let value =
            self.generic(rank + 1, &inputs, (start, (0..rank).collect()), &|builder, x| {
                Binary::Add.build(
                    builder,
                    kind,
                    x[2],
                    Binary::Multiply.build(builder, kind, x[0], x[1])?,
                )
            })?;
        let shape = [&left.shape[..n], &right.shape[right.rank() - 1..]].concat();
        Ok(Held { contents: Contents::new(kind, shape, valid), value })
    }
}
