//! What a heap takes from a Linux host: its memory, its cgroups and its cores.

use std::os::unix::fs::chroot;
use std::process::Command;
use std::{env, fs, io, thread};

use chromagc::Collector::{self, *};
use chromagc::Heap;
use procfs::process::{Process, VmFlags};
use procfs::{Current, Meminfo};
use rustix::process::{Pid, getpid};
use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};

use crate::process::{isolated, rerun_with, status};
use crate::refusals::assert_default_limit_follows;
use crate::support::{Drops, Events, List, MIB, address, builder, collectors, wait_until};

/// Runs `test` in a child process whose whole file system is `files`. A user namespace lets the
/// child change its root without privileges.
fn on_mock_host(files: &[(&str, &str)], test: impl FnOnce()) {
    const ROOT: &str = "TEST_MOCK_ROOT";
    if let Some(root) = env::var_os(ROOT) {
        chroot(root).unwrap();
        return test();
    }
    let root = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let path = root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, format!("{text}\n")).unwrap();
    }
    let mut unshare = Command::new("unshare");
    unshare.arg("--map-root-user").arg(env::current_exe().unwrap());
    rerun_with(&mut unshare, &[(ROOT, root.path().to_str().unwrap())]);
}

/// Checks that a heap finds the limit of 256 MiB that `files` hold.
fn assert_finds_limit(files: &[(&str, &str)]) {
    let meminfo = ("proc/meminfo", "MemTotal: 2097152 kB");
    on_mock_host(&[files, &[meminfo]].concat(), || assert_default_limit_follows(256 * MIB));
}

const LIMIT: &str = "268435456";
const HIGHER: &str = "536870912";
const NO_V1_LIMIT: &str = "9223372036854771712";

#[test]
fn default_limit_is_a_quarter_of_the_machine_without_proc() {
    let machine = Meminfo::current().unwrap().mem_total;
    let usable = if usize::BITS == 64 { machine } else { machine.min(3 << 30) };
    on_mock_host(&[], || assert_default_limit_follows(usable as usize));
}

const OVERCOMMIT: &str = "proc/sys/vm/overcommit_memory";

#[test]
fn default_limit_follows_a_kernel_that_does_not_overcommit() {
    let figures = ("proc/meminfo", "MemTotal: 2097152 kB\nCommitLimit:    262144 kB");
    on_mock_host(&[(OVERCOMMIT, "2"), figures], || assert_default_limit_follows(256 * MIB));
}

#[test]
fn commit_limit_does_not_bind_a_kernel_that_overcommits() {
    let files = [
        (OVERCOMMIT, "0"),
        ("proc/meminfo", "CommitLimit: 65536 kB"),
        ("proc/self/cgroup", "0::/"),
        ("sys/fs/cgroup/memory.max", LIMIT),
    ];
    on_mock_host(&files, || assert_default_limit_follows(256 * MIB));
}

#[test]
fn default_limit_follows_its_own_cgroup() {
    assert_finds_limit(&[
        ("proc/self/cgroup", "0::/a/b:c"),
        ("sys/fs/cgroup/a/memory.max", HIGHER),
        ("sys/fs/cgroup/a/b:c/memory.max", LIMIT),
    ]);
}

#[test]
fn default_limit_follows_a_parent_cgroup_v2() {
    assert_finds_limit(&[
        ("proc/self/cgroup", "0::/a/b/c"),
        ("sys/fs/cgroup/a/memory.max", LIMIT),
        ("sys/fs/cgroup/a/b/memory.max", "max"),
        ("sys/fs/cgroup/a/b/c/cgroup.procs", ""),
        ("sys/fs/cgroup/other/memory.max", "4096"),
    ]);
}

#[test]
fn default_limit_follows_a_parent_cgroup_v1() {
    assert_finds_limit(&[
        ("proc/self/cgroup", "5:pids:/other\n4:memory:/a/b\n0::/"),
        ("sys/fs/cgroup/memory/a/memory.limit_in_bytes", LIMIT),
        ("sys/fs/cgroup/memory/a/b/memory.limit_in_bytes", NO_V1_LIMIT),
        ("sys/fs/cgroup/memory/other/memory.limit_in_bytes", "4096"),
    ]);
}

#[test]
fn default_limit_follows_a_cgroup_above_the_container() {
    assert_finds_limit(&[
        ("proc/self/cgroup", "4:memory:/pod/container"),
        ("sys/fs/cgroup/memory/memory.limit_in_bytes", NO_V1_LIMIT),
        ("sys/fs/cgroup/memory/memory.stat", "rss 0\nhierarchical_memory_limit 268435456"),
    ]);
}

#[test]
fn default_limit_follows_a_cgroup_wherever_it_is_mounted() {
    assert_finds_limit(&[
        ("proc/self/cgroup", "4:cpu,memory:/box/a/b"),
        ("proc/self/mountinfo", r"9 1 0:9 /box /my\040groups rw shared:1 - cgroup x rw,cpu,memory"),
        ("my groups/a/memory.limit_in_bytes", LIMIT),
    ]);
}

/// A heap, and the address of an object that is too big for its first chunks.
fn big_object() -> (Heap, usize) {
    let heap = builder(Epsilon, 64 * MIB).build().unwrap();
    let place = heap.scope(|s| address(&s.root(&s.alloc_slice(0..2_000_000_u32)).get(s)[0]));
    (heap, place)
}

/// Checks what a heap asks of a kernel whose huge pages have this size.
fn assert_huge_page_advice(size: &str, advice: VmFlags) {
    const FOLDER: &str = "/sys/kernel/mm/transparent_hugepage";
    let (process, takes_advice) = (Process::myself().unwrap(), fs::exists(FOLDER).unwrap());
    on_mock_host(&[(&format!("{}/hpage_pmd_size", &FOLDER[1..]), size)], || {
        let (_heap, place) = big_object();
        let mut maps = process.smaps().unwrap().into_iter();
        let map = maps.find(|it| (it.address.0..it.address.1).contains(&(place as u64))).unwrap();
        let given = map.extension.vm_flags & (VmFlags::HG | VmFlags::NH);
        assert_eq!(given, if takes_advice { advice } else { VmFlags::empty() });
    });
}

#[test]
fn huge_pages_of_2_mib_are_asked_for() {
    assert_huge_page_advice("2097152", VmFlags::HG);
}

#[test]
fn huge_pages_of_512_mib_are_refused() {
    assert_huge_page_advice("536870912", VmFlags::NH);
}

/// Checks the policy of a heap's memory, on a host with two NUMA nodes where the thread has the policy `mode`.
#[expect(unsafe_code, reason = "no safe crate sets a thread's policy")]
fn assert_numa_policy(mode: libc::c_int, expected: &str) {
    let process = Process::myself().unwrap();
    on_mock_host(&[("sys/devices/system/node/online", "0-1")], || {
        let nodes = usize::from(mode != libc::MPOL_DEFAULT);
        // SAFETY: the call reads one bit of the mask, and changes no contents.
        let result =
            unsafe { libc::syscall(libc::SYS_set_mempolicy, mode, &raw const nodes, 2_usize) };
        assert_eq!(result, 0, "{}", io::Error::last_os_error());
        let (_heap, place) = big_object();
        // A line is `start policy ...`, and they are in the order of their addresses.
        let maps = io::read_to_string(process.open_relative("numa_maps").unwrap()).unwrap();
        let mut maps = maps.lines().rev().filter_map(|line| line.split_once(' '));
        let (_, map) = maps.find(|it| usize::from_str_radix(it.0, 16).unwrap() <= place).unwrap();
        assert!(map.starts_with(expected), "{map}");
    });
}

#[test]
fn memory_comes_from_the_threads_numa_node() {
    assert_numa_policy(libc::MPOL_DEFAULT, "prefer:");
}

#[test]
fn numa_policy_of_the_process_is_kept() {
    // The heap sets none of its own, so that of whichever thread touches it counts.
    assert_numa_policy(libc::MPOL_INTERLEAVE, "default");
}

/// Confines this thread and the main one to a single core.
fn pin() -> CpuSet {
    let mut one = CpuSet::new();
    one.set(sched_getcpu());
    [None, Some(getpid())].into_iter().for_each(|it| sched_setaffinity(it, &one).unwrap());
    one
}

/// Has a heap start every kind of thread, and checks that they come to run on `cores`.
fn assert_threads_run_on(collector: Collector, cores: CpuSet) {
    let (heap, _events) = Events::of(builder(collector, 64 * MIB).gc_threads(2));
    let (_list, drops) = (List::new(&heap, 50_000), Drops::default());
    wait_until("the heap's threads have the process's cores", || {
        heap.scope(|s| _ = s.root(&s.alloc(drops.token())));
        heap.collect();
        let threads = Process::myself().unwrap().tasks().unwrap().flat_map(|task| task?.stat());
        let threads: Vec<_> = threads.filter(|it| it.comm.starts_with("chromagc")).collect();
        let has_started = |name| threads.iter().any(|it| it.comm == name);
        ["chromagc", "chromagc-drop", "chromagc-events"].into_iter().all(has_started)
            && threads.iter().all(|it| sched_getaffinity(Pid::from_raw(it.pid)) == Ok(cores))
    });
}

#[test]
fn threads_do_not_inherit_the_core_of_a_pinned_caller() {
    isolated(collectors::matching(|it| matches!(it, Parallel | Cms | G1 | ZSingle | Z)), |it| {
        let cores = sched_getaffinity(None).unwrap();
        let one = pin();
        assert_threads_run_on(it, cores);
        assert_eq!(sched_getaffinity(None), Ok(one));
    });
}

#[test]
fn threads_stay_on_the_cores_that_the_process_was_started_with() {
    // The child inherits this thread's one core, as it would from `taskset`.
    let mut one = CpuSet::new();
    one.set(sched_getcpu());
    sched_setaffinity(None, &one).unwrap();
    isolated(collectors::only(Z), |it| assert_threads_run_on(it, one));
}

/// Whether `parallel`, left to choose, shares a pause with a worker.
fn starts_a_worker() -> bool {
    let heap = builder(Parallel, 64 * MIB).build().unwrap();
    let (_list, before) = (List::new(&heap, 50_000), status().threads);
    heap.collect();
    status().threads > before
}

#[test]
fn pinned_caller_does_not_lower_the_number_of_workers() {
    isolated(collectors::only(Parallel), |_| {
        let cores = thread::available_parallelism().unwrap().get();
        pin();
        assert_eq!(starts_a_worker(), cores > 1);
    });
}
