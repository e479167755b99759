use chromagc::{Gc, Link, Trace};

#[derive(Trace)]
struct NoLifetime {
    next: Option<Gc<'static, NoLifetime>>,
}

#[derive(Trace)]
struct Mixed<'gc>(Gc<'gc, u8>, Link<'static, u8>);

fn main() {}
