use chromagc::{Gc, Trace};
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::{Arc, Mutex, OnceLock, RwLock};

#[derive(Trace)]
struct Node<'gc> {
    cell: Cell<Option<Gc<'gc, u32>>>,
    ref_cell: RefCell<Vec<Self>>,
    once_cell: OnceCell<Gc<'gc, u32>>,
    mutex: Mutex<Gc<'gc, u32>>,
    rw_lock: RwLock<Gc<'gc, u32>>,
    once_lock: OnceLock<Gc<'gc, u32>>,
    rc: Option<Rc<Gc<'gc, u32>>>,
    arc: Vec<Arc<Gc<'gc, u32>>>,
}

fn main() {}
