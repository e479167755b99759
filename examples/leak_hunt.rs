//! Plants a leak, finds it with a census and a path from a root, and writes a heap snapshot.
//!
//! ```text
//! cargo run --example leak_hunt -- OUT.heapsnapshot
//! ```

#![forbid(unsafe_code)]

use std::any::type_name;
use std::collections::HashMap;
use std::env;
use std::error::Error;
use std::ffi::OsString;
use std::ops::Range;
use std::process::ExitCode;

use chromagc::{Gc, GcLock, Heap, HeapBuilder, Root, Trace};

#[derive(Trace)]
struct Server<'gc> {
    sessions: GcLock<'gc, HashMap<u32, Gc<'gc, Session<'gc>>>>,
    bus: Gc<'gc, Bus<'gc>>,
}

#[derive(Trace)]
struct Bus<'gc> {
    subscriptions: GcLock<'gc, Vec<Gc<'gc, Subscription<'gc>>>>,
}

#[derive(Trace)]
struct Subscription<'gc> {
    topic: &'static str,
    subscriber: Gc<'gc, Session<'gc>>,
}

#[derive(Trace)]
struct Session<'gc> {
    user: Gc<'gc, str>,
    buffer: Vec<u8>,
}

/// Opens and closes a session for each user. Returns the last session's id, which does not keep it
/// alive.
fn serve(heap: &Heap, server: &Root<Server<'static>>, users: Range<u32>) -> u64 {
    let mut id = 0;
    for user in users {
        heap.scope(|s| {
            let server = server.get(s);
            let name = s.alloc_str(&format!("user {user}"));
            let session = s.alloc(Session { user: name, buffer: vec![0; 4096] });
            id = Gc::id(&session);
            server.sessions.write(s).insert(user, session.clone());
            let subscription = s.alloc(Subscription { topic: "news", subscriber: session });
            server.bus.subscriptions.write(s).push(subscription);
        });
        // The leak: closing a session does not end its subscription.
        heap.scope(|s| _ = server.get(s).sessions.write(s).remove(&user));
    }
    id
}

fn hunt() -> Result<(), Box<dyn Error>> {
    let mut arguments = env::args_os().skip(1);
    let is_path = |out: &OsString| !out.as_encoded_bytes().starts_with(b"-");
    let (Some(out), None) = (arguments.next().filter(is_path), arguments.next()) else {
        return Err("usage: leak_hunt OUT.heapsnapshot".into());
    };
    let heap = HeapBuilder::from_env()?.build()?;
    let server = heap.scope(|s| {
        let bus = s.alloc(Bus { subscriptions: GcLock::new(Vec::new()) });
        s.root(&s.alloc(Server { sessions: GcLock::new(HashMap::new()), bus }))
    });

    // With every session closed, more traffic should leave no more objects.
    serve(&heap, &server, 0..100);
    let before = heap.census();
    let closed = serve(&heap, &server, 100..1000);
    let after = heap.census();
    println!("{after}\n");
    for now in after.types() {
        let then = before.get(now.name).map_or(0, |count| count.objects);
        if now.objects > then {
            println!("{} grew from {then} to {} objects", now.name, now.objects);
        }
    }

    let path = heap.path_to(closed).ok_or("the closed session is unreachable")?;
    println!("\nA closed {} is alive because of this path:\n{path}", type_name::<Session>());

    heap.write_snapshot(&out)?;
    println!("\nWrote {}. Load it in the Memory panel of Chrome DevTools.", out.display());
    Ok(())
}

fn main() -> ExitCode {
    match hunt() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("leak_hunt: {error}");
            ExitCode::FAILURE
        }
    }
}
