use chromagc::Trace;

#[derive(Trace)]
struct Row<T: ?Sized>(T);

#[derive(Trace)]
struct Titled<T: ?Sized>(u8, Row<T>);

fn main() {}
