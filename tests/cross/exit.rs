//! The main thread's locals collect and drop a heap as the process exits. By then Windows has ended all other
//! threads, wherever they were. Each case is a child process.

#[allow(dead_code, unused_imports, reason = "it is shared with larger tests")]
#[path = "../heap/support/mod.rs"]
mod support;

use std::cell::RefCell;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, io, thread};

use chromagc::Collector;

use support::{Drops, List, MIB, OnDrop, builder, churn, collectors};

thread_local!(static AT_EXIT: RefCell<Option<OnDrop>> = const { RefCell::new(None) });

/// Wine drops none of a program's thread-locals at exit, as Windows does. Both call back for fiber-locals then.
#[cfg(windows)]
fn drop_local_under_wine() {
    use windows_sys::Win32::System::Threading::{FlsAlloc, FlsSetValue};

    extern "system" fn callback(_: *const std::ffi::c_void) {
        _ = AT_EXIT.try_with(RefCell::take);
    }
    // SAFETY: the callback does not follow the value, which only has to be other than null.
    assert_ne!(unsafe { FlsSetValue(FlsAlloc(Some(callback)), std::ptr::dangling()) }, 0);
}

/// Returns from `main` while the heap's own thread, if it may have one, is in a destructor.
fn child(collector: Collector, has_threads: bool) {
    let builder = builder(collector, 32 * MIB);
    let heap = if has_threads { builder } else { builder.gc_threads(0) }.build().unwrap();
    let (list, drops) = (List::new(&heap, 10_000), Drops::default());
    if has_threads {
        let (sender, begun) = mpsc::channel();
        let slow = OnDrop::new(move || {
            sender.send(()).unwrap();
            thread::sleep(Duration::from_millis(500));
        });
        heap.scope(|s| drop(s.root(&s.alloc(slow))));
        while begun.try_recv().is_err() {
            churn(&heap, MIB / 4);
        }
    }
    let [dead, kept] = [(); 2].map(|()| heap.scope(|s| s.root(&s.alloc(drops.token()))));
    AT_EXIT.set(Some(OnDrop::new(move || {
        drop(dead);
        heap.collect();
        let after_collecting = drops.alive();
        drop((list, kept, heap));
        println!("{after_collecting} {}", drops.alive());
    })));
    #[cfg(windows)]
    drop_local_under_wine();
}

fn check(collector: Collector, has_threads: bool) {
    let mut command = Command::new(env::current_exe().unwrap());
    command.env("TEST_CHILD", format!("{collector} {has_threads}")).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let ((sender, receiver), output) = (mpsc::channel(), child.stdout.take().unwrap());
    thread::spawn(move || sender.send(io::read_to_string(output).unwrap()));
    // The limit only turns a hang into a failure.
    let alive = receiver.recv_timeout(Duration::from_secs(30)).inspect_err(|_| _ = child.kill());
    let status = child.wait().unwrap();
    let expected = if has_threads && cfg!(windows) { "2 2\n" } else { "1 0\n" };
    assert_eq!(alive.as_deref(), Ok(expected), "with threads: {has_threads}");
    assert!(status.success(), "the child ended with {status}");
}

fn main() {
    if let Ok(case) = env::var("TEST_CHILD") {
        let (collector, has_threads) = case.split_once(' ').unwrap();
        return child(collector.parse().unwrap(), has_threads.parse().unwrap());
    }
    for collector in collectors::freeing() {
        check(collector, false);
        if collector.constraints().callback_threads {
            check(collector, true);
        }
    }
}
