//! `Rc` as the stand-in's pointer.

use std::marker::PhantomData;
use std::rc::Rc;

pub type Pointer<'gc, T> = Rc<T>;

#[derive(Clone, Copy, Default)]
pub struct Arena<'gc>(PhantomData<&'gc ()>);

impl Arena<'_> {
    pub fn alloc<T>(self, value: T) -> Rc<T> {
        Rc::new(value)
    }

    pub fn alloc_slice<T>(self, items: Vec<T>) -> Rc<[T]> {
        items.into()
    }

    pub fn alloc_str(self, text: &str) -> Rc<str> {
        text.into()
    }
}
