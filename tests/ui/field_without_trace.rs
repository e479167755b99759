use chromagc::Trace;

struct Foreign;

#[derive(Trace)]
struct Holder {
    fine: u32,
    foreign: Foreign,
}

fn main() {}
