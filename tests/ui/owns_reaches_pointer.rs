use chromagc::{Gc, Trace};

#[derive(Trace)]
struct InField<'gc>(#[trace(owns = |it| it.len())] Gc<'gc, str>);

#[derive(Trace)]
struct Captured<'gc>(Gc<'gc, str>, #[trace(owns = |_| self.0.len())] u8);

#[derive(Trace)]
struct Evaluated<'gc>(Gc<'gc, str>, #[trace(owns = { let _ = self.0.len(); |_| 0 })] u8);

fn main() {}
