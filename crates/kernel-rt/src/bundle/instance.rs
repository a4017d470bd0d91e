//! An opened bundle, and one call of it.

use std::ffi::c_int;

use super::c::{self, kerf_image, kerf_tensor, kerf_type, kerf_variant};
use super::strided::Strided;
use super::{ABI_VERSION, Error, slice, text, wrong_call};
use crate::abi::{MemRef, memref_words};
use crate::target::host_has;
use crate::{Buffer, Call, Detached, Program, ThreadPool};

/// `kerf_instance`.
pub struct Instance {
    arguments: &'static [kerf_type],
    results: &'static [kerf_type],
    narrow_bits: &'static [u32],
    variants: Vec<(&'static kerf_variant, Program)>,
    pool: ThreadPool,
}

/// A result that lies in the bundle's heap, in row-major order.
pub struct OwnedResult {
    view: Strided,
    _buffer: Buffer,
}

impl Instance {
    /// `image` must be one that the compiler wrote.
    pub unsafe fn new(
        image: &'static kerf_image,
        abi_version: u32,
        threads: c_int,
    ) -> Result<Self, Error> {
        if abi_version != ABI_VERSION {
            let message = format!(
                "the caller uses version {abi_version} of the interface, and this bundle version {ABI_VERSION}"
            );
            return Err(Error(c::KERF_WRONG_VERSION, message));
        }
        // SAFETY: the caller's promise.
        unsafe { check_processor(image) }?;
        let pool = match usize::try_from(threads) {
            Ok(0) => ThreadPool::default(),
            Ok(threads) => ThreadPool::limited_to(threads),
            Err(_) => return Err(wrong_call(format!("the number of threads is {threads}"))),
        };
        let signature = &image.signature;
        // SAFETY: the tables are static data of the bundle, each as long as its count says.
        unsafe {
            let with_program = |variant: &'static kerf_variant| {
                let constants = slice(variant.constants, variant.constant_count).iter();
                (variant, Program::new(constants.map(|each| slice(each.bytes, each.size))))
            };
            Ok(Self {
                arguments: slice(signature.arguments, signature.argument_count),
                results: slice(signature.results, signature.result_count),
                narrow_bits: slice(image.narrow_bits, image.narrow_bits_count),
                variants: slice(image.variants, image.variant_count)
                    .iter()
                    .map(with_program)
                    .collect(),
                pool,
            })
        }
    }

    pub fn check_counts(&self, arguments: usize, results: usize) -> Result<(), Error> {
        for (what, given, wanted) in [
            ("arguments", arguments, self.arguments.len()),
            ("results", results, self.results.len()),
        ] {
            if given != wanted {
                return Err(wrong_call(format!(
                    "the number of {what} must be {wanted}, not {given}"
                )));
            }
        }
        Ok(())
    }

    /// Runs the function on descriptors of real memory, as many as its signature has.
    pub unsafe fn call(
        &self,
        arguments: &[kerf_tensor],
        results: &mut [kerf_tensor],
    ) -> Result<(), Error> {
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        // SAFETY: the caller's promise.
        unsafe {
            for (index, (given, ty)) in arguments.iter().zip(self.arguments).enumerate() {
                let input = Strided::checked(given, ty, "argument", index)?;
                if let bits @ 1.. = self.narrow_bits[index]
                    && let Some(value) = input.value_beyond(bits, is_signed(given.element))
                {
                    return Err(wrong_call(format!(
                        "argument {index} must have values that fit in {bits} bits, but has {value}"
                    )));
                }
                inputs.push(input);
            }
            for (index, (given, ty)) in results.iter().zip(self.results).enumerate() {
                let is_given = !given.data.is_null();
                outputs.push(
                    is_given.then(|| Strided::checked(given, ty, "result", index)).transpose()?,
                );
            }
        }
        // SAFETY: the views are checked.
        let computed = unsafe { self.compute(&inputs, &outputs) }?;
        for (index, owned) in computed.into_iter().enumerate() {
            match (owned, &outputs[index]) {
                // SAFETY: the shapes agree, and the heap is no part of the caller's buffer.
                (Some(owned), Some(output)) => unsafe { output.copy_from(&owned.view) },
                (Some(owned), None) => results[index] = owned.describe(&self.results[index]),
                (None, _) => {}
            }
        }
        Ok(())
    }

    /// Gives each result, or `None` for one that is in its place in `outputs` already.
    unsafe fn compute(
        &self,
        inputs: &[Strided],
        outputs: &[Option<Strided>],
    ) -> Result<Vec<Option<OwnedResult>>, Error> {
        let suits =
            |variant: &kerf_variant| inputs.iter().all(|input| input.layout() <= variant.layout);
        let (variant, program) = self
            .variants
            .iter()
            .find(|(variant, _)| suits(variant))
            .ok_or_else(|| wrong_call("the bundle has no code for these strides".into()))?;
        let mut call = Call::new(program, &self.pool);
        for (index, output) in outputs.iter().enumerate() {
            let others = outputs.iter().enumerate().filter(|&(other, _)| other != index);
            let mut others = others.filter_map(|(_, other)| other.as_ref()).chain(inputs);
            if let Some(output) = output.as_ref().filter(|output| output.is_dense())
                && !others.any(|other| other.may_overlap(output))
            {
                // SAFETY: it is the caller's buffer for this result, and nothing else uses it.
                unsafe { call.offer(index, output.data, output.dense_bytes().unwrap_or(0)) };
            }
        }
        // SAFETY: the caller's promise.
        let mut words = unsafe { self.enter(variant, &mut call, inputs) }?;
        let mut rest = &mut words[..];
        let results = self.results.iter().zip(outputs).enumerate();
        let results = results.map(|(index, (ty, output))| {
            let (base, view) = decode(ty, &mut rest);
            match output {
                Some(output) if output.shape != view.shape => Err(wrong_call(format!(
                    "result {index} has the shape {:?}, but its buffer {:?}",
                    view.shape, output.shape
                ))),
                Some(output)
                    if output.data == view.data
                        && output.is_dense()
                        && view.is_dense()
                        && matches!(call.detach(base), Some(Detached::Offered(_))) =>
                {
                    Ok(None)
                }
                // SAFETY: compiled code returns views of live memory.
                _ => unsafe { OwnedResult::new(&mut call, base, view) }.map(Some),
            }
        });
        results.collect()
    }

    /// Runs the compiled code, and gives the words of its results.
    unsafe fn enter(
        &self,
        variant: &kerf_variant,
        call: &mut Call,
        inputs: &[Strided],
    ) -> Result<Vec<i64>, Error> {
        let &kerf_variant { entry, failures, .. } = variant;
        let mut arguments = Vec::new();
        for (input, ty) in inputs.iter().zip(self.arguments) {
            // SAFETY: the input is checked.
            unsafe { encode(input, ty, &mut arguments) };
        }
        let mut results = vec![0; self.results.iter().map(words_in).sum()];
        // SAFETY: the words are as many, and of the kinds, that the function's signature says.
        let status = call
            .run(|context| unsafe { entry(context, arguments.as_ptr(), results.as_mut_ptr(), 0) });
        let message = match status {
            Ok(0) => return Ok(results),
            Ok(status) => format!("the function failed with status {status}"),
            Err(failure) => {
                // SAFETY: the bundle's static data has a message for each check.
                failure.describe(&unsafe { text(*failures.add(failure.site as usize)) })
            }
        };
        Err(Error(c::KERF_FAILED, message))
    }
}

unsafe fn check_processor(image: &kerf_image) -> Result<(), Error> {
    // SAFETY: the names are static data of the bundle.
    let (cpu, needed) = unsafe {
        (
            text(image.signature.cpu),
            slice(image.features, image.feature_count).iter().map(|&name| text(name)),
        )
    };
    let missing: Vec<_> = needed.filter(|name| !host_has(name)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let message = format!(
        "this bundle was compiled for {cpu}, and this processor lacks {}",
        missing.join(", ")
    );
    Err(Error(c::KERF_WRONG_PROCESSOR, message))
}

/// Whether an element code is that of a signed integer.
fn is_signed(element: i32) -> bool {
    matches!(element as c::kerf_element, c::KERF_I8 | c::KERF_I16 | c::KERF_I32 | c::KERF_I64)
}

fn words_in(ty: &kerf_type) -> usize {
    if ty.scalar_bits > 0 { 1 } else { memref_words(ty.rank as usize) }
}

unsafe fn encode(input: &Strided, ty: &kerf_type, words: &mut Vec<i64>) {
    if ty.scalar_bits > 0 {
        let mut word = [0; 8];
        // SAFETY: the input has one element, of at most 8 bytes.
        unsafe { word.as_mut_ptr().copy_from_nonoverlapping(input.data, input.element_bytes) };
        let word = i64::from_ne_bytes(word);
        words.push(if ty.scalar_bits == 1 { i64::from(word != 0) } else { word });
    } else {
        let base = input.data.expose_provenance() as i64;
        let (sizes, strides) = (input.shape.iter().copied(), input.strides.iter().copied());
        words.extend(MemRef { base, offset: 0, sizes, strides }.into_words());
    }
}

/// Takes one result off `words`: the start of its buffer, and the view.
fn decode(ty: &kerf_type, words: &mut &mut [i64]) -> (*mut u8, Strided) {
    let words = words.split_off_mut(..words_in(ty)).unwrap_or_default();
    let element_bytes = ty.element_bytes as usize;
    if ty.scalar_bits > 0 {
        if is_signed(ty.element) {
            let spare_bits = 64 - ty.scalar_bits;
            words[0] = words[0] << spare_bits >> spare_bits;
        }
        let number = Strided::dense(words.as_mut_ptr().cast(), element_bytes, Vec::new());
        return (std::ptr::null_mut(), number);
    }
    let MemRef { base, offset, sizes, strides } =
        MemRef::from_words(ty.rank as usize, &mut words.iter().copied());
    let base = std::ptr::with_exposed_provenance_mut::<u8>(base as usize);
    let data = base.wrapping_offset(offset as isize * element_bytes as isize);
    (base, Strided { data, element_bytes, shape: sizes, strides })
}

impl OwnedResult {
    /// Takes the buffer at `base` if `view` is dense in it, and otherwise makes a copy.
    unsafe fn new(call: &mut Call, base: *mut u8, view: Strided) -> Result<Self, Error> {
        let dense = |data| Strided::dense(data, view.element_bytes, view.shape.clone());
        if view.is_dense()
            && view.data == base
            && let Some(Detached::Allocated(buffer)) = call.detach(base)
        {
            return Ok(Self { view: dense(base), _buffer: buffer });
        }
        let start = view.dense_bytes().and_then(|bytes| call.allocate(bytes, None));
        let Some(Detached::Allocated(buffer)) = start.and_then(|start| call.detach(start)) else {
            let message =
                format!("out of memory: cannot allocate a result of shape {:?}", view.shape);
            return Err(Error(c::KERF_FAILED, message));
        };
        let copy = dense(buffer.as_ptr());
        // SAFETY: the caller passes a live view, and the buffer is new.
        unsafe { copy.copy_from(&view) };
        Ok(Self { view: copy, _buffer: buffer })
    }

    /// Gives the result to the caller, until `kerf_rt_release`.
    fn describe(self, ty: &kerf_type) -> kerf_tensor {
        let (data, shape, strides) =
            (self.view.data, self.view.shape.as_ptr(), self.view.strides.as_ptr());
        let owner = Box::into_raw(Box::new(self)).cast();
        kerf_tensor { data: data.cast(), element: ty.element, rank: ty.rank, shape, strides, owner }
    }
}
