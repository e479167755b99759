//! Any text is either refused with a reason, or gives a heap that works.

#![no_main]

use chromagc::{ConfigError, Heap, HeapBuilder};

fn parse(text: &str) -> Result<HeapBuilder, ConfigError> {
    text.parse()
}

/// The settings, or `None` for an error.
fn meaning(text: &str) -> Option<String> {
    parse(text).ok().map(|builder| format!("{builder:?}"))
}

/// Such text is only parsed, since `build` would overwrite the file.
fn may_name_a_file(text: &str) -> bool {
    let letters = text.replace(['-', '_'], "").to_lowercase();
    letters.contains("log") || letters.contains("timeline")
}

fn exercise(heap: &Heap) {
    let root = heap.scope(|s| s.root(&s.alloc(s.alloc_slice(0..200_u32))));
    for _ in 0..2 {
        heap.scope(|s| _ = s.alloc(String::from("garbage")));
    }
    heap.collect();
    heap.scope(|s| assert!(root.get(s).iter().copied().eq(0..200)));
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let plain = meaning(text);
    if let Some(plain) = &plain {
        assert_eq!(meaning(&format!("{text},{text}")).as_ref(), Some(plain), "a repeat matters");
        assert_eq!(meaning(&format!("{text};")), None, "a semicolon is accepted");
        assert_eq!(meaning(&format!("{text} verfy")), None, "a stray word is accepted");
    }
    if may_name_a_file(text) {
        return;
    }
    assert_eq!(meaning(&text.to_ascii_uppercase()), plain, "case matters");
    assert_eq!(meaning(&format!(" {} ,", text.replace(',', " , "))), plain, "spaces matter");
    match parse(text).and_then(HeapBuilder::build) {
        Ok(heap) => exercise(&heap),
        Err(error) => {
            let message = error.to_string();
            assert!(!message.is_empty() && !message.contains(char::is_control), "{message:?}");
        }
    }
});
