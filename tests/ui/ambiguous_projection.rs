use chromagc::Trace;

#[derive(Trace)]
struct First<I: Iterator + std::io::Read>(I::Item);

fn main() {}
