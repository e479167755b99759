use chromagc::{Gc, Heap, RootStack, ValueRoot};

fn value(heap: &Heap, root: &ValueRoot<Gc<'static, u8>>) {
    heap.scope(|s| root.get(s));
}

fn stack(heap: &Heap, stack: &mut RootStack<Gc<'static, u8>>) {
    heap.scope(|s| stack.open(s).pop());
}

fn coerced(root: ValueRoot<for<'a> fn(&'a ())>) -> ValueRoot<fn(&'static ())> {
    root
}

fn main() {}
