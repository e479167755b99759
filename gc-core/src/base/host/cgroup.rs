//! The limits of Linux's control groups, in versions 1 and 2. A limit binds every group below its
//! own, so the lowest one between this process and the root counts.

use std::fs;
use std::path::{Path, PathBuf};

/// In bytes.
pub(super) fn memory_limit() -> Option<usize> {
    let limits = groups("memory").into_iter().flat_map(|group| {
        // Version 1 also reports the limits of the groups that a container's mount hides.
        let stat = read(group.join("memory.stat"));
        let inherited = stat.lines().find_map(|it| it.strip_prefix("hierarchical_memory_limit "));
        let [v1, v2] = ["memory.limit_in_bytes", "memory.max"].map(|it| read(group.join(it)));
        [number(&v1), number(&v2), inherited.and_then(number)]
    });
    limits.flatten().min()
}

/// The quota of processor time, in whole cores.
pub(super) fn core_limit() -> Option<usize> {
    let cores = |quota: &str, period: &str| number(quota)?.checked_div(number(period)?);
    let limits = groups("cpu").into_iter().flat_map(|group| {
        let [quota, period, both] =
            ["cpu.cfs_quota_us", "cpu.cfs_period_us", "cpu.max"].map(|it| read(group.join(it)));
        [cores(&quota, &period), both.split_once(' ').and_then(|it| cores(it.0, it.1))]
    });
    limits.flatten().min()
}

/// The directories of this process's group for `controller`, and of the groups above it. Some come twice.
fn groups(controller: &str) -> Vec<PathBuf> {
    let mut directories = Vec::new();
    // A line is `id:controllers:path`. Version 2 lists no controllers.
    for line in read("/proc/self/cgroup").lines() {
        let version = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => Some((None, group)),
            [_, names, group] if lists(names, controller) => Some((Some(controller), group)),
            _ => None,
        };
        let Some((v1_controller, group)) = version else { continue };
        for (root, mount_point) in mounts(v1_controller) {
            // A group outside this process's cgroup namespace starts with `..`.
            let below = Path::new(group).strip_prefix(root).ok().filter(|it| !it.starts_with(".."));
            let levels = below.into_iter().flat_map(Path::ancestors);
            directories.extend(levels.map(|level| mount_point.join(level)));
        }
    }
    directories
}

/// Where a controller of version 1, or else all of version 2, is to be found: pairs of a group and
/// the directory that shows it.
fn mounts(v1_controller: Option<&str>) -> Vec<(PathBuf, PathBuf)> {
    let unescape = |path: &str| PathBuf::from(path.replace(r"\040", " ").replace(r"\134", r"\"));
    // A line is `id parent device root mount-point ... - type source options`.
    let parse = |line: &str| {
        let (place, kind) = line.split_once(" - ")?;
        let is_wanted = match v1_controller {
            Some(name) => kind.starts_with("cgroup ") && lists(kind.rsplit_once(' ')?.1, name),
            None => kind.starts_with("cgroup2 "),
        };
        let mut paths = place.split(' ').skip(3).map(unescape);
        is_wanted.then(|| paths.next().zip(paths.next()))?
    };
    // In a chroot, `mountinfo` leaves out the mounts whose roots lie outside it.
    let usual = ("/".into(), Path::new("/sys/fs/cgroup").join(v1_controller.unwrap_or_default()));
    read("/proc/self/mountinfo").lines().filter_map(parse).chain([usual]).collect()
}

fn lists(names: &str, name: &str) -> bool {
    names.split(',').any(|it| it == name)
}

/// Empty if there is no such file.
fn read(path: impl AsRef<Path>) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

/// `None` for `max` and `-1`, which stand for no limit.
fn number(text: &str) -> Option<usize> {
    text.trim().parse().ok()
}
