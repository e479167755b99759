use chromagc::{Gc, Trace, ValueRoot};

#[derive(Trace)]
struct Value<'gc>(Gc<'gc, u8>);

// It could keep the pointer for ever.
impl Clone for Value<'static> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

fn clone(root: &ValueRoot<Value<'static>>) -> ValueRoot<Value<'static>> {
    ValueRoot::clone(root)
}

fn main() {}
