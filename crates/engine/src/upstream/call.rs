//! Compiles a module that upstream has lowered, and calls its entry function on tensors.

use kerf_dialect::prelude::*;
use kerf_ir::{Diagnostic, Layout, Module, Op, Result, Type};
use kerf_kernel_rt::abi::Entry;
use kerf_runtime::{ElementType, Tensor, TensorRef};
use llvm_sys::target_machine::LLVMCodeGenFileType;

use super::host::{self, Strided};
use super::{entry, printing};
use crate::entry_function;
use crate::jit::Linked;
use crate::llvm::LlvmModule;
use crate::processor::Processor;

/// A function as machine code.
pub struct Compiled {
    entry: Entry,
    arguments: Vec<Form>,
    results: Vec<Form>,
    _code: Linked,
}

/// How a value is passed. In its tensor, the numbers of each element are the last dimensions.
struct Form {
    number: ElementType,
    /// The shape of one element's numbers. A value that is no tensor or memref is one element.
    inner: Vec<usize>,
    /// `None` unless it is a tensor or a memref.
    buffer: Option<Buffer>,
}

struct Buffer {
    rank: Option<usize>,
    /// That of a memref that need not be dense.
    layout: Option<Layout>,
}

impl Compiled {
    /// `types` are those of the arguments and results before lowering, each with that of its numbers.
    pub fn new(
        lowered: &Module,
        name: &str,
        types: [Vec<(Type<'_>, ElementType)>; 2],
    ) -> Result<Self> {
        let module = lowered.clone();
        expect_defined(&module)?;
        let function = entry_function(&module, Some(name))?;
        let [arguments, results] = types.each_ref().map(|all| {
            all.iter().map(|(ty, number)| Form::of(function, *ty, number)).collect::<Result<_>>()
        });
        let (arguments, results) = (arguments?, results?);
        let [argument_types, result_types] =
            types.map(|all| all.into_iter().map(|it| it.0).collect::<Vec<_>>());
        module.add_symbols(&entry::text(function, &argument_types, &result_types))?;

        let (processor, mut code) = (Processor::host()?, LlvmModule::translate(&module)?);
        code.bind(host::address_of);
        // LLVM 22's optimizer garbles vectors whose lanes are no whole bytes.
        let is_packed = |ty: &Type<'_>| {
            ty.is_vector() && ty.element().bits().is_some_and(|bits| bits > 1 && bits % 8 != 0)
        };
        let passes = match module
            .op()
            .descendants()
            .iter()
            .any(|op| op.result_types().iter().any(is_packed))
        {
            true => c"function(lower-matrix-intrinsics)",
            false => c"function(lower-matrix-intrinsics),default<O2>",
        };
        code.run_passes(passes, &processor)?;
        let object = code.emit(&processor, LLVMCodeGenFileType::LLVMObjectFile)?;
        let code = Linked::new(&object)?;
        Ok(Self { entry: code.find(entry::SYMBOL)?, arguments, results, _code: code })
    }

    /// Gives the results, and what was printed. `run` is handed the call itself, and must make it.
    ///
    /// # Safety
    ///
    /// The inputs must have the arguments' types, and the program must be valid on them.
    pub unsafe fn call(
        &self,
        inputs: &[&TensorRef],
        run: impl FnOnce(&mut dyn FnMut()),
    ) -> Result<(Vec<Tensor>, String)> {
        let mut arguments = Vec::new();
        for (form, input) in self.arguments.iter().zip(inputs) {
            form.pass(input, &mut arguments).map_err(Diagnostic::error)?;
        }
        let mut words = vec![0; self.results.iter().map(Form::words).sum()];
        run(&mut || {
            // SAFETY: the words are as `entry` reads and writes them; the rest is the caller's promise.
            _ = unsafe { (self.entry)(std::ptr::null(), arguments.as_ptr(), words.as_mut_ptr(), 0) }
        });
        let mut rest = &words[..];
        // SAFETY: a valid program returns memrefs that are alive.
        let results = self
            .results
            .iter()
            .map(|form| unsafe { form.take(rest.split_off(..form.words()).unwrap_or_default()) });
        let results = results.collect::<kerf_runtime::Result<_>>();
        host::free_all();
        Ok((results.map_err(Diagnostic::error)?, printing::take()))
    }
}

/// The linker would not say where a missing function is declared.
fn expect_defined(module: &Module) -> Result<()> {
    let process = libloading::os::unix::Library::this();
    // SAFETY: the address is not used.
    let is_in_process = |name: &str| unsafe { process.get::<*const ()>(name.as_bytes()) }.is_ok();
    let is_declaration = |op: &Op<'_>| op.is(Opcode::LlvmFunc) && op.blocks().next().is_none();
    for op in module.op().body().ops().filter(is_declaration) {
        let name = op.symbol_name().unwrap_or_default();
        if host::address_of(name).is_none() && !is_in_process(name) {
            return Err(op.error(format!("nothing defines @{name}")));
        }
    }
    Ok(())
}

impl Form {
    fn of(function: Op<'_>, ty: Type<'_>, number: &ElementType) -> Result<Self> {
        let is_buffer = ty.is_tensor() || ty.is_memref();
        let element = if is_buffer { ty.element() } else { ty };
        let mut inner: Vec<usize> =
            element.static_shape().into_iter().flatten().map(|it| it as usize).collect();
        // A vector in memory has gaps or packed lanes, unless its rows are a power of two of whole bytes.
        let is_dense = inner
            .last()
            .is_none_or(|lanes| lanes.is_power_of_two() && number.bits().is_multiple_of(8));
        inner.extend(element.complex_part().map(|_| 2));
        inner.extend(
            element
                .element()
                .bits()
                .filter(|&bits| bits > 64)
                .map(|bits| bits.div_ceil(64) as usize),
        );
        let layout = ty.layout().filter(|_| !ty.is_dense_memref());
        if is_buffer && !is_dense || ty.is_memref() && ty.rank().is_some() && ty.layout().is_none()
        {
            return Err(
                function.error(format!("a `{ty}` can't be passed to or from compiled code"))
            );
        }
        Ok(Self {
            number: number.clone(),
            inner,
            buffer: is_buffer.then(|| Buffer { rank: ty.rank(), layout }),
        })
    }

    fn numbers(&self) -> usize {
        self.inner.iter().product()
    }

    fn number_bytes(&self) -> usize {
        self.number.bits().div_ceil(8).next_power_of_two() as usize
    }

    fn words(&self) -> usize {
        self.buffer
            .as_ref()
            .map_or(self.numbers(), |buffer| buffer.rank.map_or(2, |rank| 3 + 2 * rank))
    }

    /// A buffer is a copy, since the function may write or free it.
    fn pass(&self, input: &TensorRef, words: &mut Vec<i64>) -> kerf_runtime::Result<()> {
        let mut numbers = input.bits()?.map(|bits| self.number.extend(bits));
        let Some(buffer) = &self.buffer else {
            words.extend(numbers);
            return Ok(());
        };
        let sizes: Vec<i64> =
            input.shape()[..input.rank() - self.inner.len()].iter().map(|&it| it as i64).collect();
        let (mut strides, mut span, mut lowest) = (vec![0; sizes.len()], 1, 0);
        for axis in (0..sizes.len()).rev() {
            strides[axis] = buffer.layout.as_ref().and_then(|it| it.strides[axis]).unwrap_or(span);
            let reach = strides[axis] * (sizes[axis] - 1).max(0);
            (span, lowest) = (span + reach.abs(), lowest + reach.min(0));
        }
        let (offset, bytes) = (
            buffer.layout.as_ref().and_then(|it| it.offset).unwrap_or(-lowest),
            self.numbers() * self.number_bytes(),
        );
        let block = host::allocate(span as usize * bytes);
        let aligned = block.wrapping_offset(-(offset + lowest) as isize * bytes as isize);
        let descriptor = [&[block as i64, aligned as i64, offset], &sizes[..], &strides].concat();
        let memref = Strided::from_words(&descriptor);
        memref.each_index(|index| {
            for (at, number) in numbers.by_ref().take(self.numbers()).enumerate() {
                let place = memref.element(index, bytes).wrapping_add(at * self.number_bytes());
                // SAFETY: the block has room from the lowest element to the highest.
                unsafe { place.copy_from(number.to_le_bytes().as_ptr(), self.number_bytes()) };
            }
        });
        if buffer.rank.is_some() {
            words.extend(descriptor);
            return Ok(());
        }
        let stored = host::allocate(size_of_val(&descriptor[..])).cast::<i64>();
        // SAFETY: it was just allocated with this size.
        unsafe { stored.copy_from(descriptor.as_ptr(), descriptor.len()) };
        words.extend([sizes.len() as i64, stored as i64]);
        Ok(())
    }

    /// # Safety
    ///
    /// If it is a buffer, `words` must describe one that is alive.
    unsafe fn take(&self, words: &[i64]) -> kerf_runtime::Result<Tensor> {
        let (mut shape, mut numbers) = (Vec::new(), Vec::new());
        match &self.buffer {
            None => numbers.extend(words.iter().map(|&word| word as u64)),
            Some(buffer) => {
                let memref = if buffer.rank.is_some() {
                    Strided::from_words(words)
                } else {
                    // SAFETY: the caller's promise.
                    unsafe { Strided::at(words[0], words[1] as *const i64) }
                };
                shape.extend(memref.sizes.iter().map(|&size| size as usize));
                let (size, count) = (self.number_bytes(), self.numbers());
                memref.each_index(|index| {
                    numbers.extend((0..count).map(|at| {
                        let mut word = [0; 8];
                        // SAFETY: the index is one of the memref's.
                        unsafe {
                            memref
                                .element(index, size * count)
                                .add(at * size)
                                .copy_to(word.as_mut_ptr(), size)
                        };
                        u64::from_le_bytes(word)
                    }));
                });
            }
        }
        let mut tensor =
            Tensor::new(self.number.tensor_type(&[&shape[..], &self.inner].concat())?)?;
        let mask = u64::MAX >> (64 - self.number.bits());
        let mut numbers =
            numbers.into_iter().map(|bits| self.number.extend(bits & mask).cast_unsigned());
        tensor.fill_bits_with(&mut || Ok(numbers.next().unwrap_or(0)))?;
        Ok(tensor)
    }
}
