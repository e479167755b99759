//! What every Rust peer shares: the allocator, the command-line protocol and the clocks.

pub mod spec;

use std::time::Instant;
use std::{env, fs, process, thread};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A workload ends by calling [`Bench::finish`], so heap teardown is never timed.
pub type Workload = fn(Bench) -> !;

/// Parses `WORKLOAD [--size N]` and runs the matching entry of `workloads`.
pub fn main(name: &'static str, workloads: &[(&'static str, Workload)]) {
    main_with(name, workloads, || ());
}

/// Like [`main`], but first calls `configure` on the thread that will run the workload.
pub fn main_with(name: &'static str, workloads: &[(&'static str, Workload)], configure: fn()) {
    let args: Vec<String> = env::args().skip(1).collect();
    let (wanted, size) = match args.as_slice() {
        [wanted] => (wanted, spec::default_size(wanted)),
        [wanted, flag, size] if flag == "--size" => (wanted, size.parse().ok()),
        _ => usage(name),
    };
    let Some(&(workload, run)) = workloads.iter().find(|(known, _)| known == wanted) else {
        eprintln!("{name}: unsupported workload {wanted}");
        process::exit(3);
    };
    let Some(size) = size.filter(|&size| size >= 2) else { usage(name) };
    deep_stack()
        .spawn(move || {
            configure();
            run(Bench::new(name, workload, size))
        })
        .expect("cannot start the workload thread")
        .join()
        .expect("the workload panicked");
}

fn usage(name: &str) -> ! {
    eprintln!("usage: {name} WORKLOAD [--size N]   (N >= 2)");
    process::exit(2);
}

/// Some peers mark recursively and need a stack as deep as the longest path in the heap.
pub fn deep_stack() -> thread::Builder {
    let mib = env::var("YARDSTICK_STACK_MB")
        .map_or(4096, |text| text.parse().expect("YARDSTICK_STACK_MB must be a number"));
    thread::Builder::new().stack_size(mib << 20)
}

/// The size and the clocks of one run.
pub struct Bench {
    pub size: u64,
    name: &'static str,
    workload: &'static str,
    created: Instant,
    started: Instant,
    started_cpu: f64,
    batch_ns: Vec<u64>,
}

impl Bench {
    fn new(name: &'static str, workload: &'static str, size: u64) -> Self {
        let now = Instant::now();
        Self {
            size,
            name,
            workload,
            created: now,
            started: now,
            started_cpu: cpu_seconds(),
            batch_ns: Vec::new(),
        }
    }

    /// Ends the set-up phase and starts the measured one.
    pub fn start(&mut self) {
        self.started_cpu = cpu_seconds();
        self.started = Instant::now();
    }

    /// Runs the warm-up and the measured phase of `lru`, timing every measured `batch`.
    pub fn time_batches(&mut self, mut batch: impl FnMut()) {
        // A non-zero fill faults the pages in ahead of the measurement.
        let mut samples = vec![1; (spec::lru_ops(self.size) / spec::BATCH) as usize];
        for _ in 0..spec::LRU_WARM_UP_OPS / spec::BATCH {
            batch();
        }
        self.start();
        let mut before = Instant::now();
        for sample in &mut samples {
            batch();
            let after = Instant::now();
            *sample = (after - before).as_nanos() as u64;
            before = after;
        }
        self.batch_ns = samples;
    }

    /// Prints the result line and exits without running destructors.
    pub fn finish(mut self, checksum: u64) -> ! {
        let wall = self.started.elapsed().as_secs_f64();
        let cpu = cpu_seconds() - self.started_cpu;
        let setup = (self.started - self.created).as_secs_f64();
        let latency = self.latency_fields();
        println!(
            "{{\"workload\":\"{}\",\"size\":{},\"impl\":\"{}\",\"checksum\":\"{checksum:016x}\",\
             \"wall_s\":{wall:.4},\"cpu_s\":{cpu:.4},\"setup_s\":{setup:.4},\
             \"peak_rss_mb\":{:.1}{latency}}}",
            self.workload,
            self.size,
            self.name,
            peak_rss_mib(),
        );
        // SAFETY: `_exit` has no preconditions, and `println!` has flushed the line.
        unsafe { libc::_exit(0) }
    }

    fn latency_fields(&mut self) -> String {
        const RANKS: [(&str, usize); 5] = [
            ("p50_us", 5_000),
            ("p99_us", 9_900),
            ("p999_us", 9_990),
            ("p9999_us", 9_999),
            ("max_us", 10_000),
        ];
        let samples = &mut self.batch_ns;
        if samples.is_empty() {
            return String::new();
        }
        samples.sort_unstable();
        let field = |(key, per_10k): (&str, usize)| {
            let ns = samples[(samples.len() * per_10k).div_ceil(10_000) - 1];
            format!(",\"{key}\":{:.2}", ns as f64 / 1e3)
        };
        RANKS.map(field).concat()
    }
}

fn cpu_seconds() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for writes.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

fn peak_rss_mib() -> f64 {
    let status = fs::read_to_string("/proc/self/status").expect("cannot read the process status");
    let kib = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next())
        .and_then(|number| number.parse::<f64>().ok());
    kib.expect("no VmHWM in the process status") / 1024.0
}
