//! Computes what follows from weights alone, such as their packed forms, while compiling.
//!
//! Each such tensor becomes a function, which is compiled for this machine and run once. A weight
//! is freed as soon as nothing needs it any more, so that no two forms of all weights ever exist.

use std::ptr::NonNull;
use std::sync::Arc;

use kerf_dialect::Opcode;
use kerf_ir::{Builder, Diagnostic, Location, Module, Op, Result};
use kerf_kernel_rt::abi::{Entry, memref_words};
use kerf_kernel_rt::{Block, Call, Failure, Program, Target, ThreadPool};
use kerf_passes::constants::{Foldable, fail_at, foldable, outline, place_holder};
use kerf_passes::to_llvm;
use kerf_rewrite::remove_dead_and_duplicate_ops;
use kerf_runtime::{ALIGNMENT, Buffer};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::jit::Linked;
use crate::lower::{Settings, Tables, lower_from};
use crate::weights::{Weights, zeroed};

/// A constant on its way to becoming a weight.
struct Folded<'m> {
    /// Where the program computed it.
    place: Op<'m>,
    function: String,
    buffer: Arc<Buffer>,
    rank: usize,
    /// The weights that it is computed from.
    sources: Vec<usize>,
}

/// Replaces such tensors in `module` by new weights, and frees the weights that are then unused.
pub(crate) fn fold_constants(module: &Module, weights: &mut Weights) -> Result<()> {
    let program = module.functions();
    let tensors: Vec<(Op, Foldable)> = program
        .iter()
        .flat_map(|&function| foldable(function).into_iter().map(move |it| (function, it)))
        .collect();
    if tensors.is_empty() {
        return Ok(());
    }
    let names: FxHashSet<&str> =
        program.iter().filter_map(|function| function.symbol_name()).collect();
    let free_names =
        (0..).map(|number| format!("constant{number}")).filter(|name| !names.contains(&name[..]));
    let buffers = allocate(&tensors.iter().map(|(_, it)| it).collect::<Vec<_>>())?;
    let (mut folded, mut outlined) = (Vec::new(), Vec::new());
    for (((function, Foldable { tensor, .. }), buffer), name) in
        tensors.into_iter().zip(buffers).zip(free_names)
    {
        outlined.push(outline(function, tensor, &name));
        let builder = Builder::before(tensor.defining_op().expect("an op makes each constant"));
        let constant =
            builder.constant(weights.add(module.context(), Arc::clone(&buffer), tensor.ty())?);
        tensor.replace_uses_with(constant);
        let (place, sources) = (place_holder(builder), used(outlined[outlined.len() - 1]));
        folded.push(Folded {
            place,
            function: name,
            buffer,
            rank: tensor.ty().rank().unwrap_or(0),
            sources,
        });
    }

    program.iter().copied().for_each(remove_dead_and_duplicate_ops);

    let helpers = module.clone();
    let is_program =
        |function: &Op<'_>| function.symbol_name().is_some_and(|name| names.contains(name));
    helpers.functions().into_iter().filter(is_program).for_each(Op::erase);
    outlined.into_iter().for_each(Op::erase);
    // These kernels run once, so they should compile quickly rather than run so.
    let settings = Settings { vector_bytes: 16, ..Settings::new(Target::host()) };
    let (helpers, Tables { constants, failures, .. }) =
        lower_from(kerf_passes::BUFFERIZE, helpers, weights, &settings)?;
    let code = Linked::compile(&helpers)?;
    let runtime = Program::new(constants.iter().map(|constant| constant.as_bytes()));
    // Small constants have no other owner. The weights must have only one, to be freed.
    let _small: Vec<_> =
        constants.into_iter().filter(|buffer| Arc::strong_count(buffer) == 1).collect();

    let mut last_readers: FxHashMap<usize, usize> = FxHashMap::default();
    for (number, each) in folded.iter().enumerate() {
        last_readers.extend(each.sources.iter().map(|&source| (source, number)));
    }
    for weight in program.into_iter().flat_map(used) {
        last_readers.remove(&weight);
    }
    for (number, each) in folded.into_iter().enumerate() {
        let outcome = compute(code.find(&to_llvm::symbol(&each.function))?, &each, &runtime);
        if let Some(failure) = outcome.err() {
            // The program may never get there, so the error waits until it does.
            let ((position, template), builder) =
                (&failures[failure.site as usize], Builder::before(each.place));
            let at = |it: &kerf_ir::Position| {
                Location::new(module.context(), &it.file, it.line, it.column)
            };
            fail_at(
                builder.located(position.as_ref().map_or(builder.location(), at)),
                &failure.describe(template),
            );
        }
        each.place.erase();
        let is_done = |source: &usize| last_readers.get(source) == Some(&number);
        each.sources.into_iter().filter(is_done).for_each(|source| weights.free(source));
    }
    Ok(())
}

/// The numbers of the weights in `function`.
fn used(function: Op<'_>) -> Vec<usize> {
    let constants = function.descendants().into_iter().filter(|op| op.is(Opcode::Constant));
    constants.filter_map(|op| op.result(0).constant().and_then(Weights::number)).collect()
}

/// A buffer for each tensor. Memory is taken only as they are written.
///
/// Those that stay lie in one block, which gets large pages, and in the order of their use, so that
/// prefetching past the end of one reaches the next.
fn allocate(tensors: &[&Foldable<'_>]) -> Result<Vec<Arc<Buffer>>> {
    let bytes = |it: &Foldable<'_>| {
        let count = it.tensor.ty().element_count().unwrap_or(0) as usize;
        count * it.tensor.ty().element().storage_bytes().unwrap_or(0)
    };
    let lasting = tensors.iter().filter(|it| !it.is_temporary);
    let total = lasting.map(|it| bytes(it).next_multiple_of(ALIGNMENT)).sum();
    let out_of_memory = || Diagnostic::error(kerf_runtime::Error::OutOfMemory { bytes: total });
    let (block, mut offset) = (Arc::new(Block::new(total).ok_or_else(out_of_memory)?), 0);
    let buffer = |it: &&Foldable<'_>| {
        let length = bytes(it);
        if it.is_temporary {
            return zeroed(length).map(Arc::new);
        }
        let (start, block) = (block.as_ptr().wrapping_add(offset), Arc::clone(&block));
        offset += length.next_multiple_of(ALIGNMENT);
        let start = NonNull::new(start).expect("a block has an address");
        // SAFETY: the parts don't overlap and keep the block alive. `compute` writes each before it is read.
        Ok(Arc::new(unsafe { Buffer::adopt_with_deleter(start, length, move || drop(block)) }))
    };
    tensors.iter().map(buffer).collect()
}

/// Fills the buffer of `folded`; after a failure, with zeros.
fn compute(entry: Entry, folded: &Folded<'_>, runtime: &Program) -> Result<(), Failure> {
    let (start, length) = (folded.buffer.start().as_ptr(), folded.buffer.len());
    let pool = ThreadPool::limited_to(1);
    let (mut call, mut results) = (Call::new(runtime, &pool), vec![0; memref_words(folded.rank)]);
    // SAFETY: the function takes nothing and returns one dense tensor of `length` bytes. The weights
    // that it reads are still there, and nothing else uses the buffer yet.
    unsafe {
        call.offer(0, start, length);
        let outcome = call.run(|context| entry(context, std::ptr::null(), results.as_mut_ptr(), 0));
        match std::ptr::with_exposed_provenance::<u8>(results[0] as usize) {
            _ if outcome.is_err() => start.write_bytes(0, length),
            result if result != start => start.copy_from_nonoverlapping(result, length),
            _ => {}
        }
        outcome.map(drop)
    }
}
