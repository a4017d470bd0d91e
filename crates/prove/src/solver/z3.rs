//! Loads Z3, and runs SMT-LIB commands in it.
//!
//! The library is loaded by the first proof, since linking it would slow every start of `kerf-opt`.

use std::ffi::{CStr, CString};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

use libloading::Library;
use z3_sys::{Z3_config, Z3_context, Z3_error_handler, Z3_string};

/// Declares the functions that are looked up, and checks each type against the bindings.
macro_rules! functions {
    ($($field:ident = $name:ident: $ty:ty;)*) => {
        $(const _: $ty = z3_sys::$name;)*

        struct Functions {
            $($field: $ty,)*
            _library: Library,
        }

        impl Functions {
            fn load(path: &Path) -> Result<Self, libloading::Error> {
                // SAFETY: the library is Z3, whose functions have the types that its bindings give.
                // It stays loaded beside the pointers.
                unsafe {
                    let library = Library::new(path)?;
                    Ok(Self { $($field: *library.get(stringify!($name).as_bytes())?,)* _library: library })
                }
            }
        }
    };
}

functions! {
    new_config = Z3_mk_config: unsafe extern "C" fn() -> Option<Z3_config>;
    delete_config = Z3_del_config: unsafe extern "C" fn(Z3_config);
    new_context = Z3_mk_context: unsafe extern "C" fn(Z3_config) -> Option<Z3_context>;
    delete_context = Z3_del_context: unsafe extern "C" fn(Z3_context);
    set_error_handler = Z3_set_error_handler: unsafe extern "C" fn(Z3_context, Z3_error_handler);
    evaluate = Z3_eval_smtlib2_string: unsafe extern "C" fn(Z3_context, Z3_string) -> Z3_string;
}

/// The folder of the library, where the program that holds Kerf has one of its own.
pub static SOLVER_FOLDER: OnceLock<PathBuf> = OnceLock::new();

/// The library that the user names, or else that of the release archive, the checkout or the system.
static FUNCTIONS: LazyLock<Result<Functions, String>> = LazyLock::new(|| {
    if let Some(path) = std::env::var_os("KERF_Z3") {
        return Functions::load(path.as_ref())
            .map_err(|error| format!("KERF_Z3 is no Z3 library: {error}"));
    }
    let name = libloading::library_filename("z3");
    let program = std::env::current_exe().ok();
    let archive = program.and_then(|program| Some(program.parent()?.join("../lib/kerf")));
    let folders = SOLVER_FOLDER
        .get()
        .cloned()
        .into_iter()
        .chain(archive)
        .chain(option_env!("KERF_Z3_FOLDER").map(PathBuf::from));
    let mut paths = folders.map(|folder| folder.join(&name)).chain([PathBuf::from(&name)]);
    paths.find_map(|path| Functions::load(&path).ok()).ok_or_else(|| {
        format!("the solver Z3 is missing: install it, or set KERF_Z3 to its {}", name.display())
    })
});

/// Z3's own state. Its answers depend on the commands that this context was given, and on nothing else.
pub(super) struct Context {
    functions: &'static Functions,
    raw: Z3_context,
}

pub(crate) fn load() -> Result<(), String> {
    FUNCTIONS.as_ref().map(drop).map_err(Clone::clone)
}

impl Context {
    pub fn new() -> Result<Self, String> {
        let functions = FUNCTIONS.as_ref()?;
        // SAFETY: the configuration lives until the context is made of it.
        unsafe {
            let config = (functions.new_config)().ok_or("Z3 can't start")?;
            let raw = (functions.new_context)(config);
            (functions.delete_config)(config);
            let raw = raw.ok_or("Z3 can't start")?;
            // The default handler ends the process. Without one, an error is part of the answer.
            (functions.set_error_handler)(raw, None);
            Ok(Self { functions, raw })
        }
    }

    /// What the commands print.
    pub fn run(&mut self, commands: &str) -> String {
        let commands = CString::new(commands).expect("Kerf writes no NUL");
        // SAFETY: the context is alive, and owns the answer until the next call.
        unsafe {
            let answer = (self.functions.evaluate)(self.raw, commands.as_ptr());
            CStr::from_ptr(answer).to_string_lossy().into_owned()
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: nothing uses the context afterwards.
        unsafe { (self.functions.delete_context)(self.raw) }
    }
}
