use chromagc::Trace;

#[derive(Trace)]
struct Unknown(#[trace(ignore)] u32);

#[derive(Trace)]
#[trace(skip)]
struct SkipOnType(u32);

#[derive(Trace)]
enum SkipOnVariant {
    #[trace(skip)]
    Variant(u32),
}

#[derive(Trace)]
struct SkipWithValue(#[trace(skip = true)] u32);

#[derive(Trace)]
struct BoundOnField<T>(#[trace(bound = "")] T);

#[derive(Trace)]
#[trace(bound)]
struct BoundWithoutValue<T>(T);

#[derive(Trace)]
#[trace(crate = chromagc, crate = chromagc)]
struct CrateTwice;

#[derive(Trace)]
#[trace(unsized)]
enum UnsizedEnum {}

fn main() {}
