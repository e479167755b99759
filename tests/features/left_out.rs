//! A user's program, which `.ci/features` runs with each feature alone and with none. What is on works, and
//! what is off is an error that names the feature.

use std::{env, fs, process};

use chromagc::{Collector, ConfigError, Heap, HeapBuilder};

/// Returns the heap's collector if the feature is on, once the heap has collected and been dropped.
fn check(feature: &str, is_on: bool, asked: Result<HeapBuilder, ConfigError>) -> Option<Collector> {
    match asked.and_then(HeapBuilder::build) {
        Ok(heap) => {
            assert!(is_on, "`{feature}` is off, and asking for it was no error");
            let root = heap.scope(|s| s.root(&s.alloc(7)));
            heap.collect();
            assert_eq!(heap.scope(|s| *root.get(s)), 7);
            Some(heap.collector())
        }
        Err(error) => {
            assert!(
                !is_on && error.to_string().contains(&format!("feature `{feature}`")),
                "{error}"
            );
            None
        }
    }
}

fn main() {
    assert_eq!(check("", true, Heap::builder().options(" ")), Some(Collector::Z));

    let has_all = cfg!(feature = "collectors");
    let g1 = check("collectors", has_all, Ok(Heap::builder().collector(Collector::G1)));
    assert_eq!(g1, has_all.then_some(Collector::G1));
    assert_eq!(Collector::ALL == [Collector::Z], !has_all);

    check("options", cfg!(feature = "options"), "max-heap=64m".parse());

    let path = env::temp_dir().join(format!("chromagc-features-{}", process::id()));
    for (feature, is_on, builder, text) in [
        ("log", cfg!(feature = "log"), Heap::builder().log(&path), "GC(0)"),
        ("timeline", cfg!(feature = "timeline"), Heap::builder().timeline(&path), "<svg"),
    ] {
        if check(feature, is_on, Ok(builder)).is_some() {
            assert!(fs::read_to_string(&path).unwrap().contains(text), "the {feature} is empty");
            fs::remove_file(&path).unwrap();
        }
        assert!(!path.exists(), "a refused {feature} made its file");
    }
}
