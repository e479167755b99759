//! A struct whose last field may be unsized can be allocated and rooted with any tail.

use crate::support::{Ptr, assert_traced, sum};
use chromagc::{Gc, GcLock, Trace, alloc_dyn, rebrand_dyn};

#[derive(Trace)]
struct Row<T: ?Sized> {
    number: usize,
    cells: T,
}

#[test]
fn a_header_and_its_tail_are_one_object() {
    trait Cell<'gc>: Trace<'gc> + Send + Sync {
        fn get(&self) -> usize;
    }
    rebrand_dyn!(Cell);

    impl<'gc> Cell<'gc> for Ptr<'gc> {
        fn get(&self) -> usize {
            self.number()
        }
    }

    assert_traced::<Gc<Row<[Ptr]>>>(
        |m| alloc_dyn!(m.scope, Row { number: 0, cells: [m.ptr(), m.ptr()] } => Row<[Ptr]>),
        |_, row| sum(&row.cells) + Gc::downcast::<Row<[Ptr; 2]>>(row).unwrap().number,
    );
    assert_traced::<Gc<Row<dyn Cell>>>(
        |m| alloc_dyn!(m.scope, Row { number: 0, cells: m.ptr() } => Row<dyn Cell>),
        |_, row| row.cells.get(),
    );
}

#[test]
fn with_a_sized_tail_it_is_an_element_like_any_other() {
    #[derive(Trace)]
    struct Wrapper<T>(T);

    assert_traced::<GcLock<Vec<Wrapper<Row<Ptr>>>>>(
        |m| GcLock::new(vec![Wrapper(Row { number: 0, cells: m.ptr() })]),
        |m, rows| rows.read(m.scope)[0].0.cells.number(),
    );
}

#[test]
fn an_option_declares_a_tail_that_the_derive_cannot_see() {
    #[derive(Trace)]
    #[trace(unsized)]
    struct Titled<'gc, T: ?Sized>(Ptr<'gc>, Row<T>);

    assert_traced::<Gc<Titled<[Ptr]>>>(
        |m| alloc_dyn!(m.scope, Titled(m.ptr(), Row { number: 0, cells: [m.ptr()] }) => Titled<[Ptr]>),
        |_, titled| titled.0.number() + sum(&titled.1.cells),
    );
}
