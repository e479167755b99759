// The derive sees each type as it is written here, and the compiler as it is rewritten.
use chromagc::{Gc, Trace};
use chromagc_test_macros::replace_with;

#[derive(Trace)]
#[replace_with(struct AddedField<'gc> { shown: Gc<'gc, u32>, hidden: Gc<'gc, u32> })]
struct AddedField<'gc> {
    shown: Gc<'gc, u32>,
}

#[derive(Trace)]
#[replace_with(enum AddedVariant<'gc> { Shown(Gc<'gc, u32>), Hidden(Gc<'gc, u32>) })]
enum AddedVariant<'gc> {
    Shown(Gc<'gc, u32>),
}

#[derive(Trace)]
#[replace_with(struct SwappedType<'gc>(Gc<'gc, u32>, Gc<'gc, u32>);)]
struct SwappedType<'gc>(Gc<'gc, u32>, #[trace(skip)] u32);

#[derive(Trace)]
#[replace_with(union MadeUnion<'gc> { shown: u8, hidden: std::mem::ManuallyDrop<Gc<'gc, u32>> })]
struct MadeUnion<'gc> {
    shown: u8,
}

#[derive(Trace)]
#[replace_with(#[repr(packed)] struct MadePacked<'gc>(u8, Vec<Gc<'gc, u32>>);)]
struct MadePacked<'gc>(u8, Vec<Gc<'gc, u32>>);

fn main() {}
