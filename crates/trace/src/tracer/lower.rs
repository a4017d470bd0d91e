//! Scalars as `index` arithmetic, and conditions as checks.

use kerf_dialect::arith::Compare;
use kerf_dialect::prelude::*;
use kerf_dialect::{Size, Symbol};
use kerf_ir::{Builder, Diagnostic, Result, Type, Value};

use super::{Held, Tracer};
use crate::Scalar;
use crate::scalar::{Bounds, Form, Op, Sum};

impl<'m> Tracer<'m> {
    /// A new symbol for an `index` value of the current scope.
    pub(super) fn name_value(&mut self, name: String, bounds: Bounds, value: Value<'m>) -> Scalar {
        let symbol = Scalar::unique(name, bounds);
        self.scope().scalars.insert(symbol.clone(), value);
        symbol
    }

    pub(super) fn lowered(&self, scalar: &Scalar) -> Option<Value<'m>> {
        self.scopes.iter().rev().find_map(|scope| scope.scalars.get(scalar).copied())
    }

    pub(super) fn lower(&mut self, scalar: &Scalar) -> Result<Value<'m>> {
        let (builder, index) = (self.builder()?, self.index_type());
        if let Some(value) = self.lowered(scalar) {
            return Ok(value);
        }
        let value = match scalar.form() {
            Form::Constant(value) => builder.index(*value),
            Form::Named(_) | Form::Unique(_) => {
                self.at_depth(1, |outer| outer.add_symbol(scalar))?
            }
            Form::Sum(sum) => self.lower_sum(sum)?,
            Form::Binary(_, a, b) if a.constant().is_some() && b.constant().is_some() => {
                return Err(Diagnostic::error(format_args!(
                    "`{scalar}` overflows or divides by zero"
                )));
            }
            Form::Binary(op, a, b) => match arithmetic_opcode(*op) {
                Some(opcode) => builder.apply(opcode, &[self.lower(a)?, self.lower(b)?]),
                None if *op == Op::Rem => {
                    let (a, b) = (self.lower(a)?, self.lower(b)?);
                    let quotient = builder.floordivsi(a, b);
                    let whole = builder.muli(quotient, b);
                    builder.subi(a, whole)
                }
                None => builder.index_castui(self.lower_condition(scalar)?, index),
            },
            Form::Select([condition, a, b]) => {
                builder.select(self.lower_condition(condition)?, self.lower(a)?, self.lower(b)?)
            }
            Form::Call(function, arguments) => self.lower_call(function, arguments)?,
        };
        self.scope().scalars.insert(scalar.clone(), value);
        Ok(value)
    }

    pub(super) fn lower_all(&mut self, scalars: &[Scalar]) -> Result<Vec<Value<'m>>> {
        scalars.iter().map(|scalar| self.lower(scalar)).collect()
    }

    /// Constants stay constants, to go into an op's type.
    pub(super) fn sizes(&mut self, scalars: &[Scalar]) -> Result<Vec<Size<'m>>> {
        let size = |scalar: &Scalar| match scalar.constant() {
            Some(constant) => Ok(constant.into()),
            None => self.lower(scalar).map(Size::from),
        };
        scalars.iter().map(size).collect()
    }

    fn lower_sum(&mut self, Sum { terms, constant }: &Sum) -> Result<Value<'m>> {
        let builder = self.builder()?;
        let mut sum = (*constant != 0).then(|| self.lower(&constant.into())).transpose()?;
        for (term, factor) in terms {
            let subtracts = *factor == -1 && sum.is_some();
            let mut term = self.lower(term)?;
            if *factor != 1 && !subtracts {
                term = builder.muli(term, self.lower(&factor.into())?);
            }
            let opcode = if subtracts { Opcode::SubI } else { Opcode::AddI };
            sum = Some(sum.map_or(term, |sum| builder.apply(opcode, &[sum, term])));
        }
        Ok(sum.expect("a sum has a term"))
    }

    fn lower_call(&mut self, function: &str, arguments: &[Scalar]) -> Result<Value<'m>> {
        let (builder, context) = (self.builder()?, self.module.context());
        let mut functions = self.module_builder()?.block().ops().filter(|op| op.is(Opcode::Func));
        let callee = functions.find(|op| op.symbol_name() == Some(function));
        let (inputs, results) = callee.and_then(|op| op.signature()).unwrap_or_default();
        let is_scalar = |ty: &Type<'m>| ty.is_index() || *ty == Type::int(context, 64);
        ensure!(
            (inputs.len(), results.len()) == (arguments.len(), 1)
                && inputs.iter().chain(&results).all(is_scalar),
            "the module has no function {function:?} from {} of index or i64 to one",
            arguments.len()
        );
        let operands = self.lower_all(arguments)?.into_iter().zip(inputs);
        let operands: Vec<_> = operands.map(|(value, ty)| index_cast(builder, value, ty)).collect();
        let call =
            func::NewCall { callee: Symbol(function), arguments: &operands, types: &results };
        Ok(builder.to_index(call.value(builder)))
    }

    /// An `i1` that is true unless the scalar is 0.
    pub(super) fn lower_condition(&mut self, scalar: &Scalar) -> Result<Value<'m>> {
        let zero = Scalar::from(0);
        let (predicate, a, b) = match scalar.form() {
            Form::Binary(Op::Eq, a, b) => (Compare::Eq, a, b),
            Form::Binary(Op::Ne, a, b) => (Compare::Ne, a, b),
            Form::Binary(Op::Lt, a, b) => (Compare::Slt, a, b),
            Form::Binary(Op::Le, a, b) => (Compare::Sle, a, b),
            _ => (Compare::Ne, scalar, &zero),
        };
        Ok(self.builder()?.compare(self.lower(a)?, predicate, self.lower(b)?))
    }

    /// Fails now if the condition is known to be false, and otherwise checks it at run time.
    pub(super) fn require(
        &mut self,
        condition: &Scalar,
        message: impl FnOnce() -> String,
    ) -> Result<()> {
        let builder = self.builder()?;
        match condition.constant() {
            Some(0) => return Err(Diagnostic::error(message())),
            Some(_) => {}
            None => {
                let condition = self.lower_condition(condition)?;
                cf::NewAssert { condition, message: &message() }.build(builder);
            }
        }
        Ok(())
    }

    /// The same tensor, whose valid extents are required to be these.
    pub(super) fn conform(
        &mut self,
        held: &Held<'m>,
        valid: &[Scalar],
        why: &str,
    ) -> Result<Held<'m>> {
        for (axis, (found, expected)) in held.contents.valid.iter().zip(valid).enumerate() {
            self.require(&found.equals(expected), || {
                format!(
                    "{why}: expected {expected} valid elements along axis {axis}, found {found}"
                )
            })?;
        }
        let contents = super::Contents { valid: valid.to_vec(), ..held.contents.clone() };
        Ok(Held { value: self.retyped(held.value, &contents)?, contents })
    }
}

fn arithmetic_opcode(op: Op) -> Option<Opcode> {
    Some(match op {
        Op::Add => Opcode::AddI,
        Op::Sub => Opcode::SubI,
        Op::Mul => Opcode::MulI,
        Op::Div => Opcode::FloorDivSI,
        Op::Min => Opcode::MinSI,
        Op::Max => Opcode::MaxSI,
        Op::And => Opcode::AndI,
        Op::Or => Opcode::OrI,
        Op::Rem | Op::Eq | Op::Ne | Op::Lt | Op::Le => return None,
    })
}

pub(super) fn index_cast<'m>(builder: Builder<'m>, value: Value<'m>, ty: Type<'m>) -> Value<'m> {
    if value.ty() == ty { value } else { builder.index_cast(value, ty) }
}
