//! A compiled function.

use std::sync::atomic::AtomicU64;
use std::sync::{Mutex, PoisonError};

use kerf_ir::{Diagnostic, Module, Result};
use kerf_kernel_rt::abi::Layout;
use kerf_kernel_rt::{Program, Target, ThreadPool};
use kerf_passes::to_llvm::Counter;
use kerf_runtime::{DeviceTensor, Tensor, TensorRef};
use smallvec::SmallVec;

use crate::fork::without_forks;
use crate::invoke::{Destination, Variant};
use crate::jit::Linked;
use crate::legalized::Legalized;
use crate::lower::{Passing, Settings, lower};
use crate::profile::KernelProfile;
use crate::signature::Signature;
use crate::variants::{Layouts, Variants};

/// How to compile. Start from `Options::default()`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The function to compile; without one, see [`entry_function`](crate::entry_function).
    pub entry: Option<String>,
    /// The threads that a call may use, its own included; without a number, one per core.
    /// They come from one pool that all functions in the process share.
    pub threads: Option<usize>,
    /// The size of vector registers to plan for; without one, this machine's.
    pub vector_bytes: Option<usize>,
    /// Other processors to shape the kernels for, so that tests can run them on this one.
    #[doc(hidden)]
    pub planned_target: Option<Target>,
    /// Whether kernels count their time and work, for [`Function::take_profile`].
    pub profile: bool,
    /// Told the name of each stage as it starts.
    pub progress: Option<fn(&str)>,
}

/// A tensor on its way into a call.
#[non_exhaustive]
pub enum Argument<'a> {
    /// Read where it lies, whatever its strides, and never written.
    View(&'a TensorRef),
    /// Given away, so that the function may update it in place and return it.
    Donated(Tensor),
}

impl<'a> Argument<'a> {
    /// A tensor that may be on a device, and is brought home if so.
    pub fn resident(tensor: &'a mut DeviceTensor) -> Result<Self> {
        Ok(Self::View(tensor.bring_home().map_err(Diagnostic::error)?))
    }

    pub(crate) fn tensor(&self) -> &TensorRef {
        match self {
            Self::View(tensor) => tensor,
            Self::Donated(tensor) => tensor,
        }
    }
}

/// See [`Function::memory`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Memory {
    /// The bytes that are in use, or kept for the next call.
    pub bytes: usize,
    /// How often calls have asked the system for more.
    pub system_allocations: u64,
}

/// A function as machine code. Any number of threads may call it at once, and so may a child that
/// is forked meanwhile.
///
/// It is compiled for dense arguments at once. The first call that passes a strided view, donates
/// a tensor or gives an unranked argument a new rank compiles another variant, and later ones like
/// it reuse that.
///
/// ```
/// # use {kerf_engine::*, kerf_ir::{Context, Module}, kerf_runtime::Tensor};
/// let source = "func.func @square(%x: tensor<?xi32>) -> tensor<?xi32> {
///     %r = arith.muli %x, %x : tensor<?xi32>
///     return %r : tensor<?xi32>
/// }";
/// let module = Module::parse(&Context::new(), "square.mlir", source)?;
/// let square = Function::compile(module, &Options::default())?;
///
/// let (x, mut y): (Tensor, Tensor) = ("3xi32=1,2,3".parse()?, "3xi32=0".parse()?);
/// square.call_into(&[&x], &mut [&mut y])?;
/// let results = square.call_with([Argument::Donated(y)])?;
/// assert_eq!(results[0].to_vec::<i32>()?, [1, 16, 81]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Function {
    legalized: Legalized,
    settings: Settings,
    pool: ThreadPool,
    variants: Variants,
    /// What callers see, which is without the mutable globals.
    signature: Signature,
    /// The value of each of those, if there are any. Calls then take turns.
    state: Option<Mutex<Vec<Tensor>>>,
}

impl Function {
    /// Compiles one function of `module`, with everything that it calls.
    pub fn compile(module: Module, options: &Options) -> Result<Self> {
        without_forks(|| Self::new(module, options))
    }

    fn new(module: Module, options: &Options) -> Result<Self> {
        options.progress.inspect(|report| report(kerf_passes::LEGALIZE.name()));
        let planned = options.planned_target.unwrap_or(Target::host());
        let settings = Settings {
            planned,
            vector_bytes: options.vector_bytes.unwrap_or(planned.vector_bytes()),
            profile: options.profile,
            progress: options.progress,
            ..Settings::new(Target::host())
        };
        module.verify()?;
        let entry = crate::entry_function(&module, options.entry.as_deref())?;
        let (signature, state) = (Signature::of(entry)?, crate::state::thread_through(entry)?);
        let state = (!state.is_empty()).then(|| Mutex::new(state));
        let (legalized, module) = Legalized::new(module, options.entry.as_deref(), &settings)?;
        let pool = options.threads.map_or_else(ThreadPool::default, ThreadPool::limited_to);
        let function =
            Self { legalized, settings, pool, variants: Variants::default(), signature, state };
        let dense = |value_type: &crate::ValueType| {
            Some(Passing::borrowed(Layout::Dense, value_type.shape()?.len()))
        };
        if let Some(layouts) =
            function.legalized.signature.arguments().iter().map(dense).collect::<Option<Layouts>>()
        {
            function.add_variant(module, &layouts)?;
        }
        Ok(function)
    }

    /// What it takes and returns.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// Calls it, and gives its results as new dense tensors.
    pub fn call(&self, arguments: &[&TensorRef]) -> Result<Vec<Tensor>> {
        self.call_with(arguments.iter().map(|tensor| Argument::View(tensor)))
    }

    /// Like [`Function::call`], with arguments that may be donated or resident.
    pub fn call_with<'a>(
        &self,
        arguments: impl IntoIterator<Item = Argument<'a>>,
    ) -> Result<Vec<Tensor>> {
        let mut results = Vec::with_capacity(self.signature().results().len());
        self.run(arguments.into_iter().collect(), Destination::New(&mut results))?;
        Ok(results)
    }

    /// Calls it, and puts its results in `results`. Kernels write straight into those that are dense.
    /// After an error their contents are unspecified.
    pub fn call_into(
        &self,
        arguments: &[&TensorRef],
        results: &mut [&mut TensorRef],
    ) -> Result<()> {
        self.signature().check_buffers(results)?;
        self.run(
            arguments.iter().map(|tensor| Argument::View(tensor)).collect(),
            Destination::Given(results),
        )
    }

    /// A statistic of the passes, such as `arena bytes`, `copies`, `kernels` or `contractions`:
    /// the largest among the variants so far.
    pub fn statistic(&self, name: &str) -> u64 {
        let counts = self.variants.iter().filter_map(|variant| variant.tables.statistics.get(name));
        counts.copied().max().unwrap_or(0)
    }

    /// The memory behind its results and temporaries.
    pub fn memory(&self) -> Memory {
        let heaps: Vec<_> =
            self.variants.iter().map(|variant| variant.program.heap_stats()).collect();
        Memory {
            bytes: heaps.iter().map(|heap| heap.live_bytes + heap.retained_bytes).sum(),
            system_allocations: heaps.iter().map(|heap| heap.system_allocations).sum(),
        }
    }

    /// What each kernel has done since this was last asked, if it was compiled with [`Options::profile`].
    pub fn take_profile(&self) -> Vec<KernelProfile> {
        self.variants.iter().flat_map(Variant::take_profile).collect()
    }

    fn run(
        &self,
        mut arguments: SmallVec<[Argument<'_>; 8]>,
        destination: Destination<'_, '_>,
    ) -> Result<()> {
        self.signature.admit(&mut arguments)?;
        let Some(state) = &self.state else { return self.invoke(arguments, destination) };
        let (mut state, mut results) =
            (state.lock().unwrap_or_else(PoisonError::into_inner), Vec::new());
        let mut all: Vec<Argument<'_>> = arguments.into_vec();
        all.extend(state.iter().map(|it| Argument::View(it)));
        self.invoke(all.into(), Destination::New(&mut results))?;
        *state = results.split_off(self.signature.results().len());
        match destination {
            Destination::New(all) => *all = results,
            Destination::Given(buffers) => {
                for (buffer, result) in buffers.iter_mut().zip(&results) {
                    let view = buffer.view_mut().bitcast(result.ty());
                    view.and_then(|mut it| it.copy_from(result))
                        .map_err(|error| self.signature.error(error))?;
                }
            }
        }
        Ok(())
    }

    fn invoke(
        &self,
        arguments: SmallVec<[Argument<'_>; 8]>,
        destination: Destination<'_, '_>,
    ) -> Result<()> {
        let layouts: Layouts = arguments.iter().map(Passing::of).collect();
        let compile = || without_forks(|| self.add_variant(self.legalized.module()?, &layouts));
        let variant = self.variants.get(&layouts).map_or_else(compile, Ok)?;
        variant.invoke(&self.legalized, &self.pool, arguments, destination)
    }

    fn add_variant(&self, module: Module, layouts: &[Passing]) -> Result<&Variant> {
        let lowered = lower(&self.legalized, module, layouts, &self.settings)?;
        self.settings.progress.inspect(|report| report("llvm"));
        let code = Linked::compile(&lowered.module)?;
        let entry = code.find(&lowered.symbol)?;

        let tables = lowered.tables;
        let counters: Box<[AtomicU64]> =
            (0..tables.profiled.len() * Counter::COUNT).map(|_| AtomicU64::new(0)).collect();
        // SAFETY: an empty slice reads nothing; the program keeps only its address.
        let counters_entry =
            unsafe { std::slice::from_raw_parts(counters.as_ptr().cast::<u8>(), 0) };
        let program = Program::new(
            tables.constants.iter().map(|constant| constant.as_bytes()).chain([counters_entry]),
        );
        Ok(self.variants.insert(layouts, Variant { entry, program, tables, counters, _code: code }))
    }
}
