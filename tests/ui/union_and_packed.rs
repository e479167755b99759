use chromagc::{Gc, Trace};

#[derive(Trace)]
union Bits {
    integer: u32,
    float: f32,
}

#[derive(Trace)]
#[repr(C, packed(2))]
struct Packed<'gc>(#[trace(skip)] u8, Vec<Gc<'gc, u32>>);

fn main() {}
