//! Latency beside blocked threads: a server, some of whose requests sleep inside their scopes. The
//! size is its number of sessions.

use std::time::{Duration, Instant};
use std::{iter, thread};

use chromagc::{Gc, Heap, Link, Root, Scope, Trace};

use crate::BATCH;
use crate::arithmetic::{Checksum, Payload, Random, below};
use crate::measure::{Measurement, measure};

const THREADS: u64 = 16;
/// The requests of each thread, before the measured phase and in it.
const WARM_UP_REQUESTS: usize = 2000;
const REQUESTS: usize = 5000;
/// One request in this many blocks.
const BLOCK_EVERY: usize = 4;
const BLOCK_MICROS: [u64; 7] = [100, 200, 500, 1000, 2000, 5000, 10_000];
const LOOKUPS: usize = 16;
const PARTS_PER_LOOKUP: u64 = 12;

#[derive(Trace)]
struct Session<'gc> {
    token: u64,
    payload: Gc<'gc, Payload>,
}

fn session<'gc>(s: Scope<'gc>, token: u64) -> Gc<'gc, Session<'gc>> {
    s.alloc(Session { token, payload: s.alloc(Payload::new(token)) })
}

/// A response is a list of these.
#[derive(Trace)]
struct Part<'gc> {
    session: Gc<'gc, Session<'gc>>,
    payload: Gc<'gc, Payload>,
    next: Link<'gc, Self>,
}

impl Part<'_> {
    fn digest(&self) -> u64 {
        self.payload.digest() ^ self.session.payload.digest() ^ self.session.token
    }
}

/// One thread's share of the sessions.
#[derive(Trace)]
struct Shard<'gc> {
    sessions: Gc<'gc, [Link<'gc, Session<'gc>>]>,
    last_response: Link<'gc, Part<'gc>>,
}

impl<'gc> Shard<'gc> {
    /// Serves one request, and returns a number for the checksum.
    fn serve(&self, s: Scope<'gc>, generator: &mut Random, blocks: bool) -> u64 {
        let mut response = Link::empty();
        for _ in 0..LOOKUPS {
            let random = generator.draw();
            let slot = &self.sessions[below(random, self.sessions.len() as u64) as usize];
            if random >> 62 == 0 {
                slot.set(s, session(s, random));
            }
            let session = slot.get().expect("no slot is ever empty");
            for index in 0..PARTS_PER_LOOKUP {
                let payload = s.alloc(Payload::new(random.wrapping_add(index)));
                let part = Part { session: session.clone(), payload, next: response };
                response = Link::new(s.alloc(part));
            }
        }
        if blocks {
            let choice = below(generator.draw(), BLOCK_MICROS.len() as u64);
            thread::sleep(Duration::from_micros(BLOCK_MICROS[choice as usize]));
        }
        self.last_response.set(s, response.get());
        let parts = iter::successors(response.get_ref(), |part| part.next.get_ref());
        parts.map(Part::digest).fold(0, u64::wrapping_add)
    }
}

struct Worker {
    shard: Root<Shard<'static>>,
    generator: Random,
    checksum: Checksum,
    /// Nanoseconds, for each request of the last phase.
    latencies: Vec<u64>,
}

impl Worker {
    fn new(heap: &Heap, id: u64, sessions: u64) -> Self {
        let shard: Root<Shard<'static>> = heap.scope(|s| {
            let sessions = s.alloc_slice((0..sessions as usize).map(|_| Link::empty()));
            s.root(&s.alloc(Shard { sessions, last_response: Link::empty() }))
        });
        for start in (0..sessions).step_by(BATCH as usize) {
            heap.scope(|s| {
                let shard = shard.get(s);
                for index in start..sessions.min(start + BATCH) {
                    shard.sessions[index as usize].set(s, session(s, index));
                }
            });
        }
        // Zeroed memory would be mapped lazily, and its page faults would be timed.
        let latencies = vec![u64::MAX; REQUESTS];
        Self { shard, generator: Random(1 + id), checksum: Checksum::default(), latencies }
    }

    fn work(&mut self, heap: &Heap, requests: usize) {
        for (request, latency) in self.latencies[..requests].iter_mut().enumerate() {
            let started = Instant::now();
            let outcome =
                heap.scope(|s| self.shard.get(s).serve(s, &mut self.generator, blocks(request)));
            *latency = started.elapsed().as_nanos() as u64;
            self.checksum.fold(outcome);
        }
    }

    fn short_latencies(&self) -> impl Iterator<Item = u64> {
        (0..REQUESTS).filter(|&request| !blocks(request)).map(|request| self.latencies[request])
    }
}

/// A thread's first request blocks, so the cost of its start falls on no short one.
fn blocks(request: usize) -> bool {
    request.is_multiple_of(BLOCK_EVERY)
}

fn work_side_by_side(heap: &Heap, workers: &mut [Worker], requests: usize) {
    thread::scope(|threads| {
        for worker in workers {
            threads.spawn(move || worker.work(heap, requests));
        }
    });
}

pub fn run(heap: &Heap, sessions: u64) -> Measurement {
    let worker = |id| Worker::new(heap, id, sessions.div_ceil(THREADS));
    let mut workers: Vec<_> = (0..THREADS).map(worker).collect();
    work_side_by_side(heap, &mut workers, WARM_UP_REQUESTS);
    let measurement = measure(heap, Checksum::default(), |checksum| {
        work_side_by_side(heap, &mut workers, REQUESTS);
        workers.iter().for_each(|worker| checksum.fold(worker.checksum.0));
    });
    measurement.with_latencies(workers.iter().flat_map(Worker::short_latencies).collect())
}
