//! Temporary files and child processes. Each goes away when it is dropped, and a command that is
//! about to die without unwinding calls [`before_dying`].

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

#[cfg(unix)]
pub use self::group::ProcessGroup;

#[cfg(unix)]
mod group;

const PREFIX: &str = ".kerf-";

/// What exists now. Things are made and removed only while it is locked.
struct Registry {
    paths: Vec<PathBuf>,
    #[cfg(unix)]
    groups: Vec<rustix::process::Pid>,
}

fn registry() -> MutexGuard<'static, Registry> {
    static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
        paths: Vec::new(),
        #[cfg(unix)]
        groups: Vec::new(),
    });
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Stops every child and removes every temporary file. From then on, a thread that makes, keeps
/// or drops one waits for ever.
pub fn before_dying() {
    let registry = registry();
    #[cfg(unix)]
    group::stop(&registry.groups);
    registry.paths.iter().for_each(|path| remove(path));
    std::mem::forget(registry);
}

/// A temporary file or folder.
pub struct Temporary(PathBuf);

impl Temporary {
    /// A new private folder in the system's place for them.
    pub fn folder() -> io::Result<Self> {
        let mut registry = registry();
        Ok(Self::registered(tempfile::tempdir()?.keep(), &mut registry))
    }

    /// A new hidden file in `folder`.
    pub fn file_in(folder: &Path) -> io::Result<(File, Self)> {
        let mut registry = registry();
        // `File::create_new` applies the umask, where `tempfile` would make the file private.
        let made =
            tempfile::Builder::new().prefix(PREFIX).make_in(folder, |path| File::create_new(path));
        let (file, path) = made?.keep()?;
        Ok((file, Self::registered(path, &mut registry)))
    }

    fn registered(path: PathBuf, registry: &mut Registry) -> Self {
        registry.paths.push(path.clone());
        Self(path)
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Gives it a lasting name.
    pub fn keep_as(self, target: &Path) -> io::Result<()> {
        let _registry = registry();
        fs::rename(&self.0, target)
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        let mut registry = registry();
        remove(&self.0);
        registry.paths.retain(|path| *path != self.0);
    }
}

fn remove(path: &Path) {
    // Another thread may be adding a file to the folder at this moment.
    const ATTEMPTS: usize = 3;
    if fs::remove_file(path).is_err() {
        let _is_gone = (0..ATTEMPTS).any(|_| !path.exists() || fs::remove_dir_all(path).is_ok());
    }
}
