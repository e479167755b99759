// The derive's checks do not go through `core` or `std`.
#![no_std]
extern crate self as std;

pub mod core {
    pub mod ops {
        pub trait Drop {}
    }
}

#[derive(chromagc::Trace)]
struct Node<'gc>(chromagc::Gc<'gc, u32>);

impl Drop for Node<'_> {
    fn drop(&mut self) {}
}

fn main() {}
