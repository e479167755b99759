//! The types of `std` that hold no pointer can be fields, with no `skip`.

use crate::support::{Ptr, assert_traced};
use chromagc::{Collector, Heap, Trace};
use std::any::Any;
use std::cell::LazyCell;
use std::error::Error;
use std::io::{self, BufRead, BufReader, BufWriter, Cursor, LineWriter, Read, Write};
use std::sync::{LazyLock, mpsc};
use std::{alloc, env, ffi, fs, mem, net, num, panic, pin, process, ptr, str, sync, task, thread};

#[test]
fn each_kind_can_be_beside_a_pointer() {
    #[derive(Trace)]
    #[expect(dead_code, reason = "the other variants only have to compile")]
    enum Value<'gc> {
        Pointer(Ptr<'gc>),
        Net(net::SocketAddrV4, net::SocketAddrV6, net::Shutdown),
        Streams(io::Stdin, io::Stdout, io::Stderr, io::PipeReader, io::SeekFrom),
        Readers(io::Lines<BufReader<fs::File>>, io::Chain<io::Empty, io::Take<io::Repeat>>),
        Writers(BufWriter<Box<dyn Write + Send + Sync>>, LineWriter<net::TcpStream>),
        Files(fs::Metadata, fs::OpenOptions, fs::ReadDir, fs::DirEntry),
        Processes(process::Command, process::ChildStdout, process::ExitStatus, process::Output),
        Errors(num::ParseIntError, str::Utf8Error, ffi::NulError, env::VarError, mpsc::RecvError),
        Objects(Box<dyn Error + Send + Sync>, Box<dyn Any + Send + Sync>),
        Tasks(task::Waker, pin::Pin<Box<dyn Future<Output = ()> + Send + Sync>>, thread::Builder),
        Sync(LazyLock<String>, sync::PoisonError<u8>, sync::atomic::Ordering),
        Others(alloc::Layout, panic::Location<'static>, mem::Discriminant<Option<u8>>),
    }

    assert_traced::<Value>(
        |m| Value::Pointer(m.ptr()),
        |_, value| if let Value::Pointer(ptr) = value { ptr.number() } else { 0 },
    );
}

#[test]
fn those_of_one_thread_work_after_a_collection() {
    #[derive(Trace)]
    struct Port {
        input: std::cell::RefCell<BufReader<Box<dyn Read>>>,
        lazy: LazyCell<u8>,
        error: Box<dyn Error>,
        handle: *const u8,
    }

    for &collector in Collector::ALL {
        let heap = Heap::builder().collector(collector).verify(true).build_local().unwrap();
        let input = BufReader::new(Box::new(Cursor::new("line")) as _).into();
        let port =
            Port { input, lazy: LazyCell::new(|| 7), error: "lost".into(), handle: ptr::null() };
        let port = heap.scope(|s| s.root(&s.alloc(port)));
        heap.collect();
        heap.scope(|s| {
            let port = port.get(s);
            assert_eq!(port.input.borrow_mut().fill_buf().unwrap(), b"line");
            assert_eq!(
                (*port.lazy, &*port.error.to_string(), port.handle),
                (7, "lost", ptr::null())
            );
        });
    }
}
