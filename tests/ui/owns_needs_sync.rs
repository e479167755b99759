use chromagc::Trace;
use std::cell::RefCell;

#[derive(Trace)]
struct InCell(#[trace(owns = |it| it.borrow().capacity())] RefCell<String>);

#[derive(Trace)]
struct Unbounded<T: 'static>(#[trace(owns = Vec::capacity)] Vec<T>);

fn main() {}
