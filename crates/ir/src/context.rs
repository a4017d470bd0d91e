//! The owner of types, attributes and source text.

use std::collections::HashMap;
use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use melior::dialect::DialectRegistry;
use mlir_sys::{MlirContext, MlirDiagnostic, MlirLogicalResult};

use crate::ffi::string_ref;
use crate::{Diagnostic, Source, Storage, verify};

/// An MLIR context with every upstream dialect registered, and loaded on first use.
///
/// Clones share the context. It belongs to one thread: MLIR does not lock while it loads a dialect.
#[derive(Clone)]
pub struct Context {
    shared: Arc<Shared>,
    /// On a worker thread, the dialects that were loaded for it; it must load no others.
    worker_dialects: Option<&'static [&'static str]>,
    one_thread: std::marker::PhantomData<*const ()>,
}

pub(crate) struct Shared {
    mlir: melior::Context,
    /// Boxed, because MLIR's handler keeps its address. Dropped after `mlir`.
    reported: Box<Mutex<Vec<Diagnostic>>>,
    sources: Mutex<HashMap<String, Source>>,
    /// Dropped after `mlir`.
    borrowed: Mutex<HashMap<usize, Arc<dyn Storage>>>,
    is_threaded: AtomicBool,
}

impl Default for Context {
    fn default() -> Self {
        Self::new()
    }
}

impl Context {
    /// A context that runs on the calling thread and rejects unregistered dialects.
    pub fn new() -> Self {
        let registry = DialectRegistry::new();
        melior::utility::register_all_dialects(&registry);
        let mlir = melior::Context::new_with_registry(&registry, false);
        let reported = Box::<Mutex<Vec<Diagnostic>>>::default();
        let sink = std::ptr::from_ref(&*reported).cast_mut().cast();
        mlir!(mlirContextAttachDiagnosticHandler(mlir.to_raw(), Some(record), sink, None));
        let (sources, borrowed, is_threaded) = Default::default();
        let shared = Shared { mlir, reported, sources, borrowed, is_threaded };
        #[allow(clippy::arc_with_non_send_sync, reason = "`parallel.rs` shares it with care")]
        Self { shared: Arc::new(shared), worker_dialects: None, one_thread: Default::default() }
    }

    /// A new context that also knows the dialects of `registry`.
    pub fn with_dialects(registry: &DialectRegistry) -> Self {
        let context = Self::new();
        context.melior().append_dialect_registry(registry);
        context
    }

    /// Whether ops, types and attributes of unknown dialects parse.
    pub fn allow_unregistered_dialects(&self, allow: bool) {
        self.assert_exclusive();
        self.shared.mlir.set_allow_unregistered_dialects(allow);
    }

    /// What [`Self::allow_unregistered_dialects`] was last told.
    pub fn allows_unregistered_dialects(&self) -> bool {
        self.shared.mlir.allow_unregistered_dialects()
    }

    /// Whether the verifier and passes may use several threads.
    pub fn enable_threads(&self, enable: bool) {
        self.assert_exclusive();
        crate::cores::within_quota(|| self.shared.mlir.enable_multi_threading(enable));
        self.shared.is_threaded.store(enable, Ordering::Relaxed);
    }

    pub(crate) fn may_share(&self) -> bool {
        self.worker_dialects.is_none() && self.shared.is_threaded.load(Ordering::Relaxed)
    }

    pub(crate) fn for_worker(&self, dialects: &'static [&'static str]) -> Self {
        Self { worker_dialects: Some(dialects), ..self.clone() }
    }

    /// Guards what may load a dialect or change a setting.
    #[track_caller]
    pub(crate) fn assert_exclusive(&self) {
        assert!(self.worker_dialects.is_none(), "a worker thread can't change the context");
    }

    /// Loads a dialect by its namespace, and says whether there is one.
    pub fn load_dialect(&self, namespace: &str) -> bool {
        if let Some(loaded) = self.worker_dialects {
            assert!(loaded.contains(&namespace), "`{namespace}` was not loaded for the workers");
            return true;
        }
        !mlir!(mlirContextGetOrLoadDialect(self.raw(), string_ref(namespace))).ptr.is_null()
    }

    /// Takes what MLIR has reported and no error has carried away: warnings, remarks, and any
    /// errors after the first.
    pub fn take_diagnostics(&self) -> Vec<Diagnostic> {
        let reported = std::mem::take(&mut *lock(&self.shared.reported));
        reported.into_iter().map(|diagnostic| self.with_source_lines(diagnostic)).collect()
    }

    /// Removes and returns the first error reported, or makes one from `fallback`.
    pub(crate) fn take_error(&self, fallback: &str) -> Diagnostic {
        let mut reported = lock(&self.shared.reported);
        // While muted, any error that is here was reported for somebody else.
        match reported.iter().position(Diagnostic::is_error).filter(|_| !verify::is_muted()) {
            Some(first) => self.with_source_lines(reported.remove(first)),
            None => Diagnostic::error(fallback),
        }
    }

    pub(crate) fn reported(&self) -> MutexGuard<'_, Vec<Diagnostic>> {
        lock(&self.shared.reported)
    }

    /// What was parsed, by name, so that diagnostics can quote it.
    pub(crate) fn sources(&self) -> MutexGuard<'_, HashMap<String, Source>> {
        lock(&self.shared.sources)
    }

    /// The data that resources point at and don't own, by the address of their attribute.
    pub(crate) fn borrowed(&self) -> MutexGuard<'_, HashMap<usize, Arc<dyn Storage>>> {
        lock(&self.shared.borrowed)
    }

    /// Gives a diagnostic and its notes the lines that they point at.
    pub fn with_source_lines(&self, mut diagnostic: Diagnostic) -> Diagnostic {
        diagnostic.quote(&self.sources());
        diagnostic
    }

    /// The C API's handle, valid as long as `self`.
    pub(crate) fn raw(&self) -> MlirContext {
        self.shared.mlir.to_raw()
    }

    pub(crate) fn melior(&self) -> &melior::Context {
        self.assert_exclusive();
        &self.shared.mlir
    }

    #[track_caller]
    pub(crate) fn assert_owns(&self, owner: MlirContext) {
        assert!(self.raw().ptr == owner.ptr, "the object belongs to another context");
    }
}

/// No panic can leave the guarded collections half-changed, so poison is harmless.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

unsafe extern "C" fn record(raw: MlirDiagnostic, sink: *mut c_void) -> MlirLogicalResult {
    // SAFETY: `sink` is the box in `Shared`, which outlives the MLIR context.
    let sink = unsafe { &*sink.cast::<Mutex<Vec<Diagnostic>>>() };
    if !verify::is_muted() {
        lock(sink).push(Diagnostic::from_raw(raw));
    }
    MlirLogicalResult { value: 1 }
}
