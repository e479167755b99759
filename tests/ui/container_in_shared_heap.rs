use std::rc::Rc;

use chromagc::{GcFn, GcMap, GcVec, Local, RootStack, Scope, alloc_dyn};

fn vector(s: Scope<'_>) {
    GcVec::new().push(s, Rc::new(1));
}

fn map(s: Scope<'_>) {
    GcMap::new().insert(s, 1, Rc::new(1));
}

fn stack(s: Scope<'_>, stack: &mut RootStack<Rc<u8>>) {
    stack.open(s);
}

fn closure(s: Scope<'_>) {
    GcFn::new(s, Rc::new(1), |_, _, _: &()| ());
}

fn unsized_value(s: Scope<'_>) {
    alloc_dyn!(s, [Rc::new(1_u8)] => [Rc<u8>]);
}

fn local_closure(function: GcFn<'_, (), (), Local>) -> impl Send {
    function
}

fn main() {}
