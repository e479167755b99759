use std::sync::Mutex;

use chromagc::{Gc, GcFn, Heap, Scope};

fn captures<'gc>(s: Scope<'gc>, hidden: Gc<'gc, u8>) {
    GcFn::new(s, (), move |_, _, _: &()| *hidden);
}

static KEPT: Mutex<Option<Gc<'static, u8>>> = Mutex::new(None);

fn main() {
    Heap::new().scope(|s| {
        s.root_value(GcFn::new(s, (), |_, _, it: &Gc<'static, u8>| {
            *KEPT.lock().unwrap() = Some(it.clone());
        }))
    });
}
