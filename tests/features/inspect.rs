//! A user's program that compiles only with the feature `inspect`. Without it, each of the three calls is an error.

use std::{env, fs, process};

use chromagc::{Gc, Heap};

fn main() {
    let heap = Heap::new();
    let root = heap.scope(|s| s.root(&s.alloc(7_u32)));
    let id = heap.scope(|s| Gc::id(&root.get(s)));
    let path = env::temp_dir().join(format!("chromagc-features-{}", process::id()));

    assert_eq!(heap.census().types()[0].name, "u32");
    assert!(heap.path_to(id).is_some());
    heap.write_snapshot(&path).unwrap();
    fs::remove_file(path).unwrap();
}
