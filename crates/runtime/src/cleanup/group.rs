//! A child process, and whatever it starts.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::process::{
    Pid, Signal, WaitOptions, kill_process_group, test_kill_process_group, waitpgid,
};

use super::registry;

/// How long a process has to remove its own temporary files before it is killed.
const GRACE: Duration = Duration::from_millis(500);

/// A command in a process group of its own, all of which is stopped when this is dropped.
pub struct ProcessGroup {
    /// The command's own process.
    pub leader: Child,
}

impl ProcessGroup {
    /// Starts `command`.
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let mut registry = registry();
        let leader = command.process_group(0).spawn()?;
        registry.groups.push(Pid::from_child(&leader));
        Ok(Self { leader })
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        let ours = Pid::from_child(&self.leader);
        stop(&[ours]);
        registry().groups.retain(|&group| group != ours);
    }
}

pub(super) fn stop(groups: &[Pid]) {
    let is_alive = |&group: &Pid| {
        // A child that has ended is in its group until it is waited for.
        let _ = waitpgid(group, WaitOptions::NOHANG);
        test_kill_process_group(group).is_ok()
    };
    for signal in [Signal::TERM, Signal::KILL] {
        let start = Instant::now();
        groups.iter().for_each(|&group| _ = kill_process_group(group, signal));
        while groups.iter().any(is_alive) && start.elapsed() < GRACE {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}
