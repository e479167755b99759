use chromagc::Trace;

#[derive(Trace)]
#[trace(owns = String::capacity)]
struct OnType(String);

#[derive(Trace)]
struct WithoutValue(#[trace(owns)] String);

#[derive(Trace)]
struct Twice(#[trace(owns = String::len, owns = String::capacity)] String);

#[derive(Trace)]
#[repr(C, packed)]
struct Packed(#[trace(owns = String::capacity)] String);

unsafe fn risky(_: &String) -> usize {
    0
}

#[derive(Trace)]
struct Unsafe(#[trace(owns = risky)] String);

fn main() {}
