//! One call of compiled code: arguments into words, and words into results.

use std::ptr::NonNull;

use kerf_ir::{Diagnostic, Result};
use kerf_kernel_rt::abi::{Entry, Layout, MemRef, memref_words};
use kerf_kernel_rt::{Call, Detached, Program, ThreadPool};
use kerf_runtime::{Buffer, Tensor, TensorRef};
use smallvec::SmallVec;

use crate::fork::without_forks;
use crate::function::Argument;
use crate::legalized::Legalized;
use crate::lower::{Passing, Tables};
use crate::signature::ValueType;

type Words = SmallVec<[i64; 64]>;

/// The machine code for one way of passing the arguments.
pub(crate) struct Variant {
    pub entry: Entry,
    pub program: Program,
    pub tables: Tables,
    /// What the kernels count under the `profile` option.
    pub counters: Box<[std::sync::atomic::AtomicU64]>,
    pub _code: crate::jit::Linked,
}

/// Where results go.
pub(crate) enum Destination<'a, 't> {
    New(&'a mut Vec<Tensor>),
    Given(&'a mut [&'t mut TensorRef]),
}

impl Passing {
    /// The most that code may assume about `argument`.
    pub fn of(argument: &Argument<'_>) -> Self {
        let tensor = argument.tensor();
        let layout = match (tensor.shape().last(), tensor.strides().last()) {
            _ if tensor.is_contiguous() => Layout::Dense,
            (Some(1), _) | (_, Some(1)) => Layout::Rows,
            _ => Layout::Strided,
        };
        let is_donated = layout == Layout::Dense
            && matches!(argument, Argument::Donated(owned)
                if !owned.is_empty() && owned.rank() > 0 && owned.byte_offset() == 0);
        Self { layout, rank: tensor.rank(), is_donated }
    }
}

impl Variant {
    /// Runs the code on `arguments`, which suit the signature and are passed as it expects.
    pub fn invoke<'a>(
        &self,
        legalized: &Legalized,
        pool: &ThreadPool,
        arguments: impl IntoIterator<Item = Argument<'a>>,
        mut destination: Destination<'_, '_>,
    ) -> Result<()> {
        let (signature, mut call) = (&legalized.signature, Call::new(&self.program, pool));
        let (mut words, mut kept) = (Words::new(), SmallVec::<[Argument; 4]>::new());
        for (argument, value_type) in arguments.into_iter().zip(&signature.arguments) {
            encode(&mut words, argument.tensor(), value_type)?;
            match (Passing::of(&argument).is_donated, argument) {
                (true, Argument::Donated(tensor)) => {
                    let buffer = tensor.into_buffer();
                    call.adopt(buffer.start().as_ptr(), Box::new(buffer));
                }
                (_, donated @ Argument::Donated(_)) => kept.push(donated),
                _ => {}
            }
        }
        if let Destination::Given(outputs) = &mut destination {
            for (number, output) in
                outputs.iter_mut().enumerate().filter(|(_, output)| output.is_contiguous())
            {
                let bytes = output.ty().dense_size_in_bytes();
                // SAFETY: the output is borrowed mutably for the whole call, and has these bytes.
                unsafe { call.offer(number, output.as_mut_ptr(), bytes) };
            }
        }
        let value_types = signature.results.iter().zip(&self.tables.result_ranks);
        let length = |(value_type, rank): (&ValueType, &usize)| {
            if value_type.is_scalar { 1 } else { memref_words(*rank) }
        };
        let mut results = Words::from_elem(0, value_types.clone().map(length).sum());
        // SAFETY: the words are those that `kerf-to-llvm` expects for this signature and these
        // layouts, the tensors behind them outlive the call, and the code checks every access.
        let outcome = call.run(|context| unsafe {
            (self.entry)(context, words.as_ptr(), results.as_mut_ptr(), 0)
        });
        outcome.map_err(|failure| {
            let (position, template) = &self.tables.failures[failure.site as usize];
            let error = Diagnostic::error(failure.describe(template)).at(position.clone());
            without_forks(|| legalized.sources.quote(error))
        })?;

        let mut rest = &results[..];
        for (number, (value_type, rank)) in value_types.enumerate() {
            let own =
                rest.split_off(..length((value_type, rank))).expect("each result has its words");
            decode(&mut call, own, value_type, *rank, number, &mut destination)
                .map_err(|error| signature.error(format!("result {number}: {error}")))?;
        }
        Ok(())
    }
}

fn encode(words: &mut Words, tensor: &TensorRef, value_type: &ValueType) -> Result<()> {
    if value_type.is_scalar {
        let bits = tensor.get_bits(&[]).map_err(Diagnostic::error)?;
        words.push(value_type.element.extend(bits));
        return Ok(());
    }
    // The stride of a dimension of one element can be anything, but dense code takes it as dense.
    let dense = |axis: usize| {
        tensor.shape()[axis + 1..]
            .iter()
            .fold(1, |stride: usize, &extent| stride.wrapping_mul(extent)) as isize
    };
    let stride = |axis| if tensor.is_contiguous() { dense(axis) } else { tensor.strides()[axis] };
    let sizes = tensor.shape().iter().map(|&extent| extent as i64);
    let strides = (0..tensor.rank()).map(|axis| stride(axis) as i64);
    let base = tensor.as_ptr().expose_provenance() as i64;
    words.extend(MemRef { base, offset: 0, sizes, strides }.into_words());
    Ok(())
}

/// Turns the words of result `number` into a tensor, or writes it to its buffer.
fn decode(
    call: &mut Call<'_>,
    words: &[i64],
    value_type: &ValueType,
    rank: usize,
    number: usize,
    destination: &mut Destination<'_, '_>,
) -> Result<(), String> {
    let (base, shape): (usize, SmallVec<[usize; 6]>) = match value_type.is_scalar {
        true => Default::default(),
        false => {
            let view = MemRef::from_words(rank, &mut words.iter().map(|&word| word as usize));
            (view.base, view.sizes)
        }
    };
    if let Destination::Given(outputs) = destination
        && outputs[number].shape() != &shape[..]
    {
        return Err(format!(
            "its shape is {shape:?}, but the buffer for it has {:?}",
            outputs[number].shape()
        ));
    }
    let scalar = value_type.element.extend(words[0] as u64).cast_unsigned();
    let mut take = || {
        let ty = value_type.element.tensor_type(&shape)?;
        if value_type.is_scalar {
            let mut tensor = Tensor::new(ty)?;
            return tensor.set_bits(&[], scalar).map(|()| Some(tensor));
        }
        let buffer = match call.detach(std::ptr::with_exposed_provenance(base)) {
            Some(Detached::Allocated(block)) => {
                let (start, size) =
                    (NonNull::new(block.as_ptr()).expect("a block has an address"), block.size());
                // SAFETY: the code wrote all of the result, and the block lives until the deleter runs.
                unsafe { Buffer::adopt_with_deleter(start, size, move || drop(block)) }
            }
            Some(Detached::Donated(owner)) => *owner.downcast().expect("only buffers are donated"),
            Some(Detached::Offered(_)) => return Ok(None),
            None => unreachable!("compiled code returns only buffers that it owns"),
        };
        Tensor::from_buffer(ty, buffer).map(Some)
    };
    let outcome = match destination {
        Destination::New(tensors) => take().map(|tensor| tensors.extend(tensor)),
        Destination::Given(outputs) if value_type.is_scalar => {
            outputs[number].set_bits(&[], scalar)
        }
        Destination::Given(outputs) => take().and_then(|tensor| {
            let output = &mut outputs[number];
            tensor
                .map_or(Ok(()), |tensor| output.view_mut().bitcast(tensor.ty())?.copy_from(&tensor))
        }),
    };
    outcome.map_err(|error| error.to_string())
}
