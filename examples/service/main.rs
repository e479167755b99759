//! A graph that tokio tasks share on several threads, holding its nodes across `.await`.
//!
//! ```text
//! cargo run --release --example service
//! ```
//!
//! A scope is a closure, so it cannot span an `.await`, and a task that waits never delays the
//! collector. What the task needs afterwards it keeps in a root, on whichever thread it resumes.

#![forbid(unsafe_code)]

mod graph;

use std::error::Error;
use std::process::ExitCode;
use std::sync::Arc;

use chromagc::HeapBuilder;
use fastrand::Rng;
use tokio::task::{self, JoinSet};

use graph::{FOLLOWS, Graph};

const THREADS: usize = 4;
const CLIENTS: u64 = 100;
const REQUESTS: usize = 5000;
const SEATS: u32 = 10_000;
const HOPS: usize = 3;

/// Stands for a call to a database or to another service.
async fn remote_call() {
    task::yield_now().await;
}

/// A new member walks the graph from a random seat, and befriends those on the way.
async fn serve(graph: &Graph, name: &str, rng: &mut Rng) {
    let member = graph.join(rng.u32(..SEATS), name);
    let mut next = graph.find(rng.u32(..SEATS));
    for _ in 0..HOPS {
        let Some(other) = next else { break };
        // Meanwhile either may lose their seat, and the collector may move them.
        remote_call().await;
        next = graph.followed(&other, rng.usize(..FOLLOWS));
        graph.follow(&member, rng.usize(..FOLLOWS), &other);
        graph.follow(&other, rng.usize(..FOLLOWS), &member);
    }
    assert_eq!(graph.name(&member), name);
}

async fn client(graph: Arc<Graph>, number: u64) {
    let mut rng = Rng::with_seed(number);
    for request in 0..REQUESTS {
        serve(&graph, &format!("member {request} of client {number}"), &mut rng).await;
    }
}

fn run() -> Result<(), Box<dyn Error>> {
    let heap = HeapBuilder::from_env()?.build()?;
    let graph = Arc::new(Graph::new(heap.clone()));
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(THREADS).build()?;
    runtime.block_on(async {
        let clients: JoinSet<_> = (0..CLIENTS).map(|it| client(graph.clone(), it)).collect();
        clients.join_all().await;
    });
    let stats = heap.stats();
    println!("{CLIENTS} tasks on {THREADS} threads served {REQUESTS} requests each");
    println!("the collector moved {} KiB meanwhile", stats.moved_bytes >> 10);
    println!("the longest pause was {:?}", stats.max_pause);

    heap.collect();
    let before = heap.stats().freed_bytes;
    graph.close();
    heap.collect();
    println!("closing the graph freed {} KiB", (heap.stats().freed_bytes - before) >> 10);
    Ok(())
}

fn main() -> ExitCode {
    if let Err(error) = run() {
        eprintln!("service: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
