//! Checks of the library as WebAssembly, where there is no clock and no second thread. `../tests` runs each in an
//! instance of its own, since a panic cannot be caught.

#[path = "../../src/host.rs"]
#[expect(dead_code, reason = "no check is timed")]
mod host;
mod lisp;
mod memory;
mod slices;
mod support;
mod waits;

use chromagc::Collector;

use support::{copies_young_concurrently, frees, marks_concurrently, moves, takes_threads};

struct Check {
    name: &'static str,
    run: fn(Collector),
    applies_to: fn(Collector) -> bool,
    /// Part of the message with which it must panic, unless this is empty.
    panic: &'static str,
}

macro_rules! checks {
    ($($run:path: $applies_to:expr $(=> $panic:literal)?,)*) => {
        &[$(Check { name: stringify!($run), run: $run, applies_to: $applies_to, panic: concat!($($panic)?) }),*]
    };
}

const CHECKS: &[Check] = checks! {
    memory::six_gibibytes_pass_through_a_small_memory: frees,
    memory::dropped_heaps_leave_their_memory_to_the_next: |_| true,
    memory::allocation_fails_at_the_limit_and_recovers: |_| true,
    memory::objects_live_above_two_gibibytes: |_| true,
    memory::values_that_are_built_on_the_stack_are_freed: |_| true,
    slices::a_step_is_bounded: marks_concurrently,
    slices::a_step_counts_the_bytes_that_it_copies: copies_young_concurrently,
    slices::a_small_lock_is_little_work: marks_concurrently,
    slices::an_assist_is_bounded: marks_concurrently,
    waits::stats_and_listeners_follow_the_work: frees,
    waits::a_held_cycle_times_out_and_goes_on: marks_concurrently,
    waits::destructors_run_between_scopes: frees,
    waits::references_are_cleared_and_queues_filled: frees,
    waits::a_resource_starts_collections: frees,
    waits::the_graph_can_be_inspected: |_| true,
    waits::options_for_threads_start_none: takes_threads,
    waits::what_the_host_lacks_is_an_error: |_| true,
    waits::a_forgotten_guard_ends_with_its_scope: |_| true,
    waits::waiting_for_a_forgotten_guard_panics: |_| true => "guard was forgotten",
};

/// Sends each `collector` and each `check` of one, as JSON.
// SAFETY: no other symbol has this name.
#[unsafe(no_mangle)]
extern "C" fn list_checks() {
    for &it in Collector::ALL {
        let (frees, moves) = (frees(it), moves(it));
        host::send("collector", format!(r#"{{"name":"{it}","frees":{frees},"moves":{moves}}}"#));
        for Check { name, panic, .. } in CHECKS.iter().filter(|check| (check.applies_to)(it)) {
            let check = format!(r#"{{"name":"{name}","collector":"{it}","panic":"{panic}"}}"#);
            host::send("check", check);
        }
    }
}

/// Takes the names of a check and of a collector. Sends a `note` of what it has measured.
// SAFETY: no other symbol has this name.
#[unsafe(no_mangle)]
extern "C" fn run_check() {
    let [name, collector] = &host::begin()[..] else { panic!("expected a check and a collector") };
    let check = CHECKS.iter().find(|check| check.name == name).expect("there is such a check");
    (check.run)(collector.parse().unwrap());
}
