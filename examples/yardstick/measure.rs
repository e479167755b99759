//! The clocks around a workload's measured phase, and its report.

use std::time::{Duration, Instant};

use chromagc::{Heap, Stats};
use cpu_time::ProcessTime;
use serde_json::{Value, json};

use crate::arithmetic::Checksum;

/// The latency fields, each with the share of samples at or below it, in parts per 10,000.
const PERCENTILES: [(&str, usize); 5] =
    [("p50_us", 5000), ("p99_us", 9900), ("p999_us", 9990), ("p9999_us", 9999), ("max_us", 10_000)];

pub struct Measurement {
    checksum: Checksum,
    started: Instant,
    wall: Duration,
    cpu: Duration,
    stats: Stats,
    /// Nanoseconds, in rising order. Empty unless the workload times its batches or requests.
    latencies: Vec<u64>,
}

/// Runs the measured phase, which carries on from `checksum`.
pub fn measure<M>(
    heap: &Heap<M>,
    mut checksum: Checksum,
    phase: impl FnOnce(&mut Checksum),
) -> Measurement {
    heap.reset_maxima();
    let (cpu_started, started) = (ProcessTime::now(), Instant::now());
    phase(&mut checksum);
    let (wall, cpu) = (started.elapsed(), cpu_started.elapsed());
    Measurement { checksum, started, wall, cpu, stats: heap.stats(), latencies: Vec::new() }
}

/// Like [`measure`], for a phase of `count` batches. Every moment of it belongs to one of them.
pub fn measure_batches(
    heap: &Heap,
    checksum: Checksum,
    count: u64,
    mut batch: impl FnMut(&mut Checksum),
) -> Measurement {
    // Zeroed memory would be mapped lazily, and its page faults would be timed.
    let mut latencies = vec![u64::MAX; count as usize];
    let measurement = measure(heap, checksum, |checksum| {
        let mut previous = Instant::now();
        for latency in &mut latencies {
            batch(checksum);
            let now = Instant::now();
            *latency = (now - previous).as_nanos() as u64;
            previous = now;
        }
    });
    measurement.with_latencies(latencies)
}

impl Measurement {
    /// Adds samples, in nanoseconds and in any order.
    pub fn with_latencies(self, mut latencies: Vec<u64>) -> Self {
        latencies.sort_unstable();
        Self { latencies, ..self }
    }

    /// The figures of a workload whose set-up began at `launched`.
    pub fn into_json(self, launched: Instant) -> Value {
        let micros = |duration: Duration| duration.as_nanos() as f64 / 1e3;
        let mut report = json!({
            "checksum": format!("{:016x}", self.checksum.0),
            "setup_s": (self.started - launched).as_secs_f64(),
            "wall_s": self.wall.as_secs_f64(),
            "cpu_s": self.cpu.as_secs_f64(),
            "gc_pause_max_us": micros(self.stats.max_flip),
            "gc_stall_max_us": micros(self.stats.max_stall),
            "gc_assist_max_us": micros(self.stats.max_assist),
        });
        if !self.latencies.is_empty() {
            for (field, share) in PERCENTILES {
                let rank = (self.latencies.len() * share).div_ceil(10_000);
                report[field] = micros(Duration::from_nanos(self.latencies[rank - 1])).into();
            }
        }
        #[cfg(target_os = "linux")]
        {
            let status = procfs::process::Process::myself().and_then(|process| process.status());
            let peak_kib = status.expect("the process status is readable").vmhwm;
            report["peak_rss_mb"] = peak_kib.map(|kib| kib as f64 / 1024.0).into();
        }
        report
    }
}
