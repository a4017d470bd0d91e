//! Tensors that cross a function's boundary.
//!
//! A function reads its arguments where they lie, and returns dense buffers that the caller owns.

use kerf_dialect::prelude::*;
use kerf_dialect::{Size, Symbol};
use kerf_ir::{Attribute, Layout, Op, Result, Type};

use super::{Bufferizer, dense_type};
use crate::{marks, viewed};

/// The memref type for a tensor argument with this [layout](marks::LAYOUT).
fn argument_type<'m>(op: Op<'m>, ty: Type<'m>, layout: Option<&str>) -> Result<Type<'m>> {
    let (dense, shape) = (dense_type(op, ty)?, ty.shape().unwrap_or_default());
    let mut strided = Layout { offset: None, strides: shape.iter().map(|_| None).collect() };
    match layout {
        _ if !ty.is_tensor() => return Ok(ty),
        None => return Ok(dense),
        Some("strided") => {}
        Some("rows") => strided.strides.iter_mut().rev().take(1).for_each(|last| *last = Some(1)),
        Some(other) => {
            return Err(
                op.error(format!("`{}` is \"rows\" or \"strided\", not {other:?}", marks::LAYOUT))
            );
        }
    }
    Ok(Type::memref(&shape, ty.element(), Some(&strided)))
}

impl<'m> Bufferizer<'m, '_> {
    pub(super) fn function(mut self, function: Op<'m>) -> Result<()> {
        let (inputs, outputs) = function.signature().ok_or_else(|| crate::unsupported(function))?;
        // A call may pass any view.
        let is_called =
            function.symbol_name().is_some_and(|name| self.shared.callees.contains(name));
        let mark = |index, name| function.argument_attribute(index, name);
        let layout = |index| {
            if is_called {
                Some("strided")
            } else {
                mark(index, marks::LAYOUT).and_then(Attribute::as_str)
            }
        };
        let inputs = inputs
            .iter()
            .enumerate()
            .map(|(index, &ty)| argument_type(function, ty, layout(index)));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let set_type = |outputs: &[Type<'m>]| function.set_signature(&inputs, outputs);
        let Some(body) = crate::only_block(function.region(0))? else {
            set_type(
                &outputs.iter().map(|&ty| dense_type(function, ty)).collect::<Result<Vec<_>>>()?,
            );
            return Ok(());
        };

        self.enter(body);
        // Each stands for its argument until the tensor IR is gone and the argument's type can change.
        let mut stand_ins = Vec::new();
        for (tensor, &ty) in
            body.arguments().into_iter().zip(&inputs).filter(|(tensor, _)| tensor.ty().is_tensor())
        {
            let memref = self.builder().value(Opcode::UnrealizedCast, &[], ty);
            stand_ins.push((tensor, memref));
            if ty.is_dense_memref() && mark(tensor.index(), marks::DONATED).is_some() {
                self.receive(tensor, memref);
            } else {
                let buffer =
                    self.new_root(tensor, memref, Size::dims(self.builder(), memref), false);
                self.define(tensor, buffer);
            }
        }
        self.block()?;
        let results = self.transfer_all(&body.yielded());
        self.terminate(&results);
        set_type(&results.iter().map(|result| result.ty()).collect::<Vec<_>>());
        self.finish();
        for (argument, memref) in stand_ins {
            argument.set_type(memref.ty());
            memref.defining_op().inspect(|op| op.replace_with(&[argument]));
        }
        Ok(())
    }

    pub(super) fn call(&mut self, op: Op<'m>) -> Result<()> {
        let mut operands = op.operands();
        for operand in operands.iter_mut().filter(|operand| operand.ty().is_tensor()) {
            let ty = argument_type(op, operand.ty(), Some("strided"))?;
            let memref = self.buffer(*operand).memref;
            *operand =
                if memref.ty() == ty { memref } else { self.builder().memref_cast(memref, ty) };
        }
        let types = op
            .result_types()
            .into_iter()
            .map(|ty| dense_type(op, ty))
            .collect::<Result<Vec<_>>>()?;
        let callee = Symbol(viewed(func::Call::of(op)).callee());
        let new = func::NewCall { callee, arguments: &operands, types: &types }
            .build_like(self.builder(), op);
        self.receive_all(&op.results(), &new.results());
        Ok(())
    }
}
