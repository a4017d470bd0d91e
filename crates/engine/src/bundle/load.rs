//! Calls a bundle through its C interface, as any other user would.

use std::ffi::{CStr, c_char, c_int};
use std::os::unix::fs::symlink;
use std::path::Path;
use std::ptr::NonNull;

use kerf_ir::{Context, Diagnostic, Module, Result};
use kerf_kernel_rt::bundle::c::{self, kerf_tensor};
use kerf_kernel_rt::bundle::{ABI_VERSION, slice};
use kerf_runtime::cleanup::Temporary;
use kerf_runtime::{Buffer, Tensor, TensorRef};
use libloading::Library;

use super::source::element_code;
use crate::{Argument, Signature, ValueType};

/// The function pointer inside the `Option` that bindgen makes of a C one.
type Function<Nullable> = <Nullable as IntoIterator>::Item;
type Call = Function<c::kerf_call_function>;
type Release = Function<c::kerf_release_function>;
type Close = Function<c::kerf_close_function>;

const SHARED_LIBRARY: &[u8] = b"\x7fELF";
const ARCHIVE: &[u8] = b"!<arch>\n";

/// A shared library that [`Bundle::link`](super::Bundle::link) made, opened in this process.
pub struct LoadedBundle {
    function: String,
    signature: Signature,
    instance: Instance,
    call: Call,
    release: Release,
}

struct Instance(*mut c::kerf_instance, Close);

// SAFETY: a bundle's instance may be called from several threads at once, and closed from any.
unsafe impl Send for Instance {}
// SAFETY: as above.
unsafe impl Sync for Instance {}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: it is open, and calls borrow it.
        unsafe { (self.1)(self.0) }
    }
}

/// A result that the bundle allocated.
struct OwnedResult(kerf_tensor, Release);

// SAFETY: a result may be released from any thread.
unsafe impl Send for OwnedResult {}
// SAFETY: a shared reference only reads the descriptor.
unsafe impl Sync for OwnedResult {}

impl Drop for OwnedResult {
    fn drop(&mut self) {
        // SAFETY: the bundle filled the descriptor, and is never unloaded.
        unsafe { (self.1)(&mut self.0) }
    }
}

impl LoadedBundle {
    /// Whether the file at `path` is a library, and so no MLIR.
    pub fn is_library(path: &Path) -> bool {
        starts_with(path, SHARED_LIBRARY) || starts_with(path, ARCHIVE)
    }

    /// Loads the bundle at `path`, to run on `threads` threads, or one per core.
    ///
    /// # Safety
    ///
    /// Loading a library runs its code in this process, before anything can be checked. The file
    /// must be an unchanged bundle, or else a library that is safe to load and exports no
    /// `kerf_bundle_name`. It stays loaded, so nothing may write into it afterwards; it may be
    /// removed or replaced by a rename.
    pub unsafe fn open(path: &Path, threads: Option<usize>) -> Result<Self> {
        let failed = |why: &dyn std::fmt::Display| {
            Diagnostic::error(format!("cannot load {} as a bundle: {why}", path.display()))
        };
        if starts_with(path, ARCHIVE) {
            return Err(failed(&"it is an archive; compile to a .so"));
        }
        // The system knows a loaded library by its path, and would give an earlier file's code.
        let folder = Temporary::folder().map_err(|error| failed(&error))?;
        let alias = folder.path().join("bundle.so");
        path.canonicalize()
            .and_then(|real| symlink(real, &alias))
            .map_err(|error| failed(&error))?;
        // SAFETY: the caller vouches for the file. One that has these symbols is a bundle, whose version
        // `open` checks before anything else is used. It is never unloaded.
        unsafe {
            let library =
                &*Box::leak(Box::new(Library::new(alias).map_err(|error| failed(&error))?));
            let name: *const c_char =
                symbol(library, "kerf_bundle_name").map_err(|_| failed(&"Kerf did not make it"))?;
            let name = CStr::from_ptr(name).to_string_lossy();
            let functions = || -> Result<_, libloading::Error> {
                let signature: Function<c::kerf_signature_function> =
                    symbol(library, &format!("{name}_signature"))?;
                let open: Function<c::kerf_open_function> =
                    symbol(library, &format!("{name}_open"))?;
                let (call, release) = (
                    symbol(library, &format!("{name}_call"))?,
                    symbol(library, &format!("{name}_release"))?,
                );
                Ok((signature, open, call, release, symbol(library, &format!("{name}_close"))?))
            };
            let (signature, open, call, release, close) =
                functions().map_err(|error| failed(&error))?;
            let threads =
                threads.map_or(0, |threads| threads.max(1).try_into().unwrap_or(c_int::MAX));
            let mut instance = Instance(std::ptr::null_mut(), close);
            checked(|error| open(ABI_VERSION, threads, &mut instance.0, error))
                .map_err(|message| failed(&message))?;
            let signature = &*signature();
            let function = CStr::from_ptr(signature.function).to_string_lossy().into_owned();
            Ok(Self {
                function,
                signature: read_signature(signature, path)?,
                instance,
                call,
                release,
            })
        }
    }

    /// The name of the function that it holds.
    pub fn function(&self) -> &str {
        &self.function
    }

    /// What it takes and returns.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// Calls it, and gives its results as new dense tensors.
    pub fn call(&self, arguments: &[&TensorRef]) -> Result<Vec<Tensor>> {
        let signature = &self.signature;
        let mut admitted: Vec<_> = arguments.iter().map(|tensor| Argument::View(tensor)).collect();
        signature.admit(&mut admitted)?;
        let describe = |tensor: &TensorRef| kerf_tensor {
            data: tensor.as_ptr().cast_mut().cast(),
            element: element_code(tensor.kind()),
            rank: tensor.rank() as i32,
            shape: tensor.shape().as_ptr().cast(),
            strides: tensor.strides().as_ptr().cast(),
            owner: std::ptr::null_mut(),
        };
        let arguments: Vec<_> = admitted.iter().map(Argument::tensor).map(describe).collect();
        let mut results = vec![kerf_tensor::default(); signature.results().len()];
        // SAFETY: the descriptors are of tensors that outlive the call, which only reads them.
        checked(|error| unsafe {
            (self.call)(
                self.instance.0,
                arguments.as_ptr(),
                arguments.len(),
                results.as_mut_ptr(),
                results.len(),
                error,
            )
        })
        .map_err(Diagnostic::error)?;
        let results: Vec<_> =
            results.into_iter().map(|result| OwnedResult(result, self.release)).collect();
        results
            .into_iter()
            .zip(signature.results())
            .map(|(result, value_type)| result.into_tensor(value_type).map_err(Diagnostic::error))
            .collect()
    }
}

impl OwnedResult {
    fn into_tensor(self, value_type: &ValueType) -> kerf_runtime::Result<Tensor> {
        let kerf_tensor { data, rank, shape, .. } = self.0;
        // SAFETY: the bundle describes a dense result, which lives until it is released.
        unsafe {
            let ty = value_type.element.tensor_type(slice(shape.cast(), rank as usize))?;
            let start = NonNull::new(data.cast()).expect("a result has an address");
            let buffer =
                Buffer::adopt_with_deleter(start, ty.dense_size_in_bytes(), move || drop(self));
            Tensor::from_buffer(ty, buffer)
        }
    }
}

/// # Safety
///
/// The symbol must be of type `T`.
unsafe fn symbol<T: Copy>(library: &'static Library, name: &str) -> Result<T, libloading::Error> {
    // SAFETY: the caller's promise.
    unsafe { library.get(name.as_bytes()).map(|symbol| *symbol) }
}

/// Calls a function of the bundle, and gives its message if it fails.
fn checked(function: impl FnOnce(*mut c::kerf_error) -> c::kerf_status) -> Result<(), String> {
    let mut error = c::kerf_error::default();
    if function(&mut error) == c::KERF_OK {
        return Ok(());
    }
    let bytes = error.message.map(|character| character as u8);
    Err(CStr::from_bytes_until_nul(&bytes).unwrap_or_default().to_string_lossy().into_owned())
}

/// Parses the types as a declaration, so that arguments are checked just as for the JIT.
///
/// # Safety
///
/// `signature` must be that of a loaded bundle.
unsafe fn read_signature(signature: &c::kerf_signature, path: &Path) -> Result<Signature> {
    // SAFETY: the types and their texts are static data of the bundle.
    let list = |types: *const c::kerf_type, count| unsafe {
        let texts = slice(types, count).iter().map(|ty| CStr::from_ptr(ty.text).to_string_lossy());
        texts.collect::<Vec<_>>().join(", ")
    };
    let arguments = list(signature.arguments, signature.argument_count);
    let results = list(signature.results, signature.result_count);
    let declaration = format!("func.func private @bundle({arguments}) -> ({results})");
    let module =
        Module::parse(&Context::new(), &path.display().to_string(), declaration.as_bytes())?;
    Signature::of(module.functions()[0])
}

fn starts_with(path: &Path, magic: &[u8]) -> bool {
    // Reading from a pipe would take the bytes away from the parser.
    let mut start = vec![0; magic.len()];
    let read = |mut file| std::io::Read::read_exact(&mut file, &mut start);
    path.is_file() && std::fs::File::open(path).and_then(read).is_ok() && start == magic
}
