//! Files, sockets, processes, and the readers and writers over them.
//!
//! An adapter takes any `'static` stream, and does not look into it: dropping a writer runs the
//! stream's code, and most streams are not `Trace`.

use std::io::{BufRead, Read, Write};
use std::{env, fs, io, net, process};

leaves!(io::Error, io::ErrorKind, io::SeekFrom, io::WriterPanicked);
leaves!(io::Empty, io::Repeat, io::Sink, io::PipeReader, io::PipeWriter);
leaves!(io::Stdin, io::Stdout, io::Stderr);
leaves!(io::StdinLock<'static>, io::StdoutLock<'static>, io::StderrLock<'static>);
trait_objects!(BufRead, Read, Write);

leaf!([R: 'static] io::BufReader<R>, |reader, tracer| {
    tracer.owns(reader.capacity());
    tracer.passes_over::<R>();
});
leaf!([W: Write + 'static] io::BufWriter<W>, |writer, tracer| {
    tracer.owns(writer.capacity());
    tracer.passes_over::<W>();
});
leaf!([W: Write + 'static] io::LineWriter<W>);
leaf!([W: 'static] io::IntoInnerError<W>);
leaf!([R: 'static] io::Bytes<R>);
leaf!([R: 'static] io::Lines<R>);
leaf!([R: 'static] io::Split<R>);
leaf!([R: 'static] io::Take<R>);
leaf!([A: 'static, B: 'static] io::Chain<A, B>);

leaves!(fs::File, fs::FileTimes, fs::FileType, fs::Metadata, fs::OpenOptions, fs::Permissions);
leaves!(fs::DirBuilder, fs::DirEntry, fs::ReadDir);
#[rustversion::since(1.89)]
#[allow(clippy::incompatible_msrv, reason = "only newer compilers see it")]
mod newer {
    use super::*;

    leaves!(fs::TryLockError);
}

leaves!(net::IpAddr, net::Ipv4Addr, net::Ipv6Addr, net::AddrParseError);
leaves!(net::SocketAddr, net::SocketAddrV4, net::SocketAddrV6);
leaves!(net::Shutdown, net::TcpListener, net::TcpStream, net::UdpSocket);

leaves!(process::Child, process::ChildStdin, process::ChildStdout, process::ChildStderr);
leaves!(process::Command, process::ExitCode, process::ExitStatus, process::Stdio);
leaf!([] process::Output, |output, tracer| {
    tracer.owns(output.stdout.capacity());
    tracer.owns(output.stderr.capacity());
});

leaves!(env::Args, env::ArgsOs, env::JoinPathsError, env::Vars, env::VarsOs);
leaf!([] env::VarError, |error, tracer| {
    if let env::VarError::NotUnicode(text) = error {
        tracer.owns(text.capacity());
    }
});

#[cfg(unix)]
mod unix {
    use std::os::fd::{BorrowedFd, OwnedFd};
    use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener, UnixStream};

    leaves!(BorrowedFd<'static>, OwnedFd, SocketAddr, UnixDatagram, UnixListener, UnixStream);
}

#[cfg(windows)]
mod windows {
    use std::os::windows::io::{BorrowedHandle, BorrowedSocket, OwnedHandle, OwnedSocket};

    leaves!(BorrowedHandle<'static>, BorrowedSocket<'static>, OwnedHandle, OwnedSocket);
}
