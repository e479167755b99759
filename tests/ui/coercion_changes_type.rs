use chromagc::{Gc, Link, Root};

type General = for<'a> fn(&'a ());
type Special = fn(&'static ());

fn root(root: Root<General>) -> Root<Special> {
    root
}

fn pointer<'gc>(pointer: Gc<'gc, General>) -> Gc<'gc, Special> {
    pointer
}

fn link<'gc>(link: Link<'gc, General>) -> Link<'gc, Special> {
    link
}

fn main() {}
