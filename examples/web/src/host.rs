//! What JavaScript gives a module: arguments, a clock, and a way to send text. `site/wasm.js` is the other side.

use std::panic;

mod imports {
    #[link(wasm_import_module = "host")]
    // SAFETY: `site/wasm.js` defines them with these signatures. The safe ones touch no memory.
    unsafe extern "C" {
        pub safe fn seconds() -> f64;
        pub safe fn argument_count() -> usize;
        pub safe fn argument_len(index: usize) -> usize;
        pub fn copy_argument(index: usize, to: *mut u8);
        pub fn send(topic: *const u8, topic_len: usize, text: *const u8, text_len: usize);
    }
}

/// Begins an export, and returns its arguments. A panic's message then goes to the host, which would otherwise see
/// only a trap.
pub fn begin() -> Vec<String> {
    panic::set_hook(Box::new(|panic| send("panic", panic.to_string())));
    let argument = |index| {
        let mut bytes = vec![0; imports::argument_len(index)];
        // SAFETY: the host writes as many bytes as it has just said.
        unsafe { imports::copy_argument(index, bytes.as_mut_ptr()) };
        String::from_utf8(bytes).expect("the host encodes as UTF-8")
    };
    (0..imports::argument_count()).map(argument).collect()
}

pub fn seconds() -> f64 {
    imports::seconds()
}

pub fn send(topic: &str, text: impl AsRef<[u8]>) {
    let text = text.as_ref();
    // SAFETY: the host only reads the two ranges, and only during the call.
    unsafe { imports::send(topic.as_ptr(), topic.len(), text.as_ptr(), text.len()) };
}
