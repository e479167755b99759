use chromagc::{Admits, Shared, Trace};
use std::cell::Cell;

trait Mine {}

#[derive(Trace)]
struct Racy(Cell<u64>, #[trace(skip)] &'static dyn Mine);

impl Admits<Racy> for Shared {}

fn main() {}
