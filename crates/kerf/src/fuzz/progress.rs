//! The seeds being examined, so that a crash or a hang can be traced to its program.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::Programs;
use crate::tool;

const HANG_INTERVAL: Duration = Duration::from_secs(60);

/// Each seed, with how often the watch has seen it.
static SEEDS: Mutex<Vec<(u64, u32)>> = Mutex::new(Vec::new());

fn seeds() -> MutexGuard<'static, Vec<(u64, u32)>> {
    SEEDS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A seed is in progress until this is dropped.
pub(super) struct InProgress(u64);

pub(super) fn begin(seed: u64) -> InProgress {
    seeds().push((seed, 0));
    InProgress(seed)
}

impl Drop for InProgress {
    fn drop(&mut self) {
        seeds().retain(|&(seed, _)| seed != self.0);
    }
}

/// Names the seeds in progress. It waits for no lock, which a crashed thread might hold.
pub(crate) fn report_all(programs: Programs) {
    for &(seed, _) in SEEDS.try_lock().iter().flat_map(|seeds| seeds.iter()) {
        tool::report(format_args!("in progress: {}", programs.printing(seed)));
    }
}

/// Warns of each seed that takes long, until the result is dropped.
pub(super) fn warn_of_hangs(programs: Programs) -> std::io::Result<Sender<()>> {
    let (watching, stopped) = mpsc::channel();
    std::thread::Builder::new().spawn(move || {
        while stopped.recv_timeout(HANG_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            for seed in newly_overdue() {
                let command = programs.printing(seed);
                tool::report(format_args!("warning: busy for over a minute with: {command}"));
            }
        }
    })?;
    Ok(watching)
}

/// The seeds that are seen for the second time.
fn newly_overdue() -> Vec<u64> {
    let mut seeds = seeds();
    seeds.iter_mut().for_each(|(_, sightings)| *sightings += 1);
    seeds.iter().filter(|&&(_, sightings)| sightings == 2).map(|&(seed, _)| seed).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_that_outlasts_a_whole_wait_is_named_once() {
        let (_hanging, quick) = (begin(1), begin(2));
        assert_eq!(newly_overdue(), [0; 0]);
        drop(quick);
        let _next = begin(3);
        assert_eq!(newly_overdue(), [1]);
        assert_eq!(newly_overdue(), [3]);
    }
}
