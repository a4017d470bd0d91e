//! How much memory the machine, or the container, gives this process. Under overcommit the system
//! grants any request and kills the process once it touches the pages, so asking it is no test.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

/// A request up to this size is granted without a look at the limits.
const UNCHECKED_BYTES: usize = 16 << 20;
const WHEN_UNKNOWN: u64 = 1 << 40;

/// The bytes of memory and swap that this process may use: the machine's, or the least that its
/// cgroup and those above it allow.
pub fn memory_limit() -> u64 {
    // Not a `OnceLock`, which a fork could leave locked.
    static LIMIT: AtomicU64 = AtomicU64::new(0);
    if LIMIT.load(Ordering::Relaxed) == 0 {
        LIMIT.store(read_limit(Path::new("/")).unwrap_or(WHEN_UNKNOWN), Ordering::Relaxed);
    }
    LIMIT.load(Ordering::Relaxed)
}

/// Whether `bytes` in all are within the limit.
pub fn can_hold(bytes: usize) -> bool {
    bytes <= UNCHECKED_BYTES || bytes as u64 <= memory_limit()
}

/// Whether `bytes` are within the limit beside what the process has already.
pub fn has_room_for(bytes: usize) -> bool {
    let in_use = || kilobytes_field(&read(Path::new("/proc/self/status"))?, "RssAnon:");
    bytes <= UNCHECKED_BYTES || can_hold(bytes.saturating_add(in_use().unwrap_or(0) as usize))
}

/// The limit that the files below `root` state.
fn read_limit(root: &Path) -> Option<u64> {
    let meminfo = read(&root.join("proc/meminfo"))?;
    let groups = cgroup_folders(root).unwrap_or_default();
    let least = |file: &str, most: u64| {
        let limits = groups.iter().filter_map(|group| read(&group.join(file))?.trim().parse().ok());
        limits.fold(most, u64::min)
    };
    // Version 2 limits swap by itself, and version 1 together with memory.
    let memory = least("memory.max", kilobytes_field(&meminfo, "MemTotal:")?);
    let swap = least("memory.swap.max", kilobytes_field(&meminfo, "SwapTotal:").unwrap_or(0));
    Some(least("memory.memsw.limit_in_bytes", least("memory.limit_in_bytes", memory) + swap))
}

/// The folders of this process's memory cgroups, and of those above them.
fn cgroup_folders(root: &Path) -> Option<Vec<PathBuf>> {
    let groups = read(&root.join("proc/self/cgroup"))?;
    let mounts = read(&root.join("proc/self/mountinfo"))?;
    let has_memory = |list: &str| list.split(',').any(|name| name == "memory");
    let folders_in = |mount: &str| {
        let (place, filesystem) = mount.split_once(" - ")?;
        let [_, _, _, mounted, point, ..] = place.split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        let is_unified = match filesystem.split(' ').collect::<Vec<_>>()[..] {
            ["cgroup2", ..] => true,
            ["cgroup", _, options] if has_memory(options) => false,
            _ => return None,
        };
        let group = groups.lines().find_map(|line| {
            let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
            (if is_unified { controllers.is_empty() } else { has_memory(controllers) })
                .then_some(group)
        })?;
        // A container sees only its own part of the tree, mounted as if it were the whole.
        let below = Path::new(group).strip_prefix(mounted).unwrap_or(Path::new(""));
        let point = root.join(point.trim_start_matches('/'));
        Some(below.ancestors().map(|group| point.join(group)).collect::<Vec<_>>())
    };
    Some(mounts.lines().filter_map(folders_in).flatten().collect())
}

fn read(path: &Path) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned())
}

/// The bytes in a line such as `MemTotal: 16384 kB`.
fn kilobytes_field(text: &str, name: &str) -> Option<u64> {
    let rest = text.lines().find_map(|line| line.strip_prefix(name))?;
    Some(rest.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
}

#[cfg(test)]
mod tests {
    use super::*;

    const UNIFIED: &str = "9 8 0:3 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw";

    /// The limit on a machine with 8,192 bytes of memory and 1,024 of swap.
    fn limit(groups: &str, mounts: &str, files: &[(&str, &str)]) -> u64 {
        let root = tempfile::tempdir().unwrap();
        let write = |path: PathBuf, text: &str| {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{text}\n")).unwrap();
        };
        write(root.path().join("proc/meminfo"), "MemTotal:  8 kB\nSwapTotal:  1 kB");
        write(root.path().join("proc/self/cgroup"), groups);
        write(root.path().join("proc/self/mountinfo"), mounts);
        for (name, text) in files {
            write(root.path().join("sys/fs/cgroup").join(name), text);
        }
        read_limit(root.path()).unwrap()
    }

    #[test]
    fn without_a_quota_the_limit_is_the_machines() {
        assert_eq!(limit("", "", &[]), 9216);
        assert_eq!(limit("0::/a", UNIFIED, &[("a/memory.max", "max")]), 9216);
        assert_eq!(limit("0::/a", UNIFIED, &[("b/memory.max", "100")]), 9216);
    }

    #[test]
    fn the_least_limit_of_nested_groups_counts() {
        let files =
            [("a/memory.max", "500"), ("a/b/memory.max", "700"), ("a/b/memory.swap.max", "0")];
        assert_eq!(limit("0::/a/b/c", UNIFIED, &files), 500);
        assert_eq!(limit("0::/", UNIFIED, &[("memory.max", "500")]), 1524);
    }

    #[test]
    fn version_one_is_found_wherever_it_is_mounted() {
        let mounts = |mounted| {
            format!(
                "7 6 0:2 {mounted} /sys/fs/cgroup/ram rw - cgroup cgroup rw,cpu,memory\n{UNIFIED}"
            )
        };
        let groups = "5:pids:/other\n4:cpu,memory:/docker/x\n0::/";
        let on_host = [
            ("ram/memory.limit_in_bytes", "9223372036854771712"),
            ("ram/docker/x/memory.limit_in_bytes", "500"),
            ("ram/docker/memory.memsw.limit_in_bytes", "600"),
        ];
        assert_eq!(limit(groups, &mounts("/"), &on_host), 600);
        assert_eq!(
            limit(groups, &mounts("/docker/x"), &[("ram/memory.limit_in_bytes", "300")]),
            1324
        );
    }
}
