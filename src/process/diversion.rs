//! Answers a confined program's `socket` and `connect` with sockets whose other end is ours.
//!
//! The kernel never carries either call out, so it does not matter that the program can change an address after we
//! have read it. See seccomp_unotify(2).

use std::os::unix::net::UnixStream;

use tokio::sync::mpsc::{self, Sender};

use super::{Access, Program, Sockets};

/// What a program asked to be connected to. A host makes no difference.
#[derive(Clone, Debug, PartialEq)]
pub enum Address {
    Port(u16),
    Path(String),
}

#[derive(Clone, Debug)]
pub struct Diversion {
    /// Any other address is refused.
    pub accepts: fn(&Address) -> bool,
    pub connections: Sender<(Address, UnixStream)>,
}

/// Tries it. A kernel may refuse a listener where there is one already, or forbid reading a child's memory.
pub async fn diversion_support() -> std::io::Result<()> {
    let diversion = Diversion { accepts: |_| false, connections: mpsc::channel(1).0 };
    let mut program = Program::new("/bin/sh", ["-c", "echo; read _"]);
    program.confinement = Some(Access { sockets: Sockets::Diverted(diversion), ..Access::default() });
    let mut group = program.start().await?;
    group.read_line().await;
    std::fs::File::open(format!("/proc/{}/mem", group.id())).map(drop)
}

#[cfg(target_os = "linux")]
pub use platform::{Handover, pin_socket};

#[cfg(not(target_os = "linux"))]
pub fn pin_socket(_: &std::path::Path) -> std::io::Result<std::fs::File> {
    Err(std::io::ErrorKind::Unsupported.into())
}

#[cfg(target_os = "linux")]
mod platform {
    use std::fs::{self, File};
    use std::io;
    use std::mem::zeroed;
    use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
    use std::os::unix::fs::{FileExt, FileTypeExt, OpenOptionsExt};
    use std::os::unix::net::UnixStream;
    use std::path::Path;

    use libc::{c_int, seccomp_notif};
    use seccompiler::BpfProgram;

    use super::{Address, Diversion};

    const MAX_ADDRESS_BYTES: u64 = 128;
    /// The bits of `socket`'s second argument that are the type, and not flags.
    const TYPE_MASK: c_int = 0xf;

    /// A handle on a server's socket, which stays good whatever the server later puts under that name.
    pub fn pin_socket(path: &Path) -> io::Result<File> {
        let file = File::options().read(true).custom_flags(libc::O_PATH | libc::O_NOFOLLOW).open(path)?;
        if file.metadata()?.file_type().is_socket() { Ok(file) } else { Err(io::Error::other("it is no socket")) }
    }

    fn checked(result: impl Into<i64>) -> io::Result<i64> {
        let result = result.into();
        if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
    }

    /// The child's end of the channel by which it gives us the filter's listener.
    pub struct Handover {
        filter: BpfProgram,
        channel: UnixStream,
    }

    /// Room for a control message with one descriptor.
    type Control = [u64; 4];

    fn message(byte: &mut libc::iovec, control: &mut Control) -> libc::msghdr {
        // SAFETY: all zeros is an empty message, and the macro only computes a size.
        let (mut message, length) = unsafe { (zeroed::<libc::msghdr>(), libc::CMSG_SPACE(size_of::<RawFd>() as u32)) };
        (message.msg_iov, message.msg_iovlen) = (byte, 1);
        (message.msg_control, message.msg_controllen) = (control.as_mut_ptr().cast(), length as _);
        message
    }

    impl Handover {
        /// Starts the thread that answers. It ends with the last confined process, or if none is started.
        pub fn begin(diversion: Diversion, filter: BpfProgram) -> io::Result<Self> {
            let (ours, channel) = UnixStream::pair()?;
            std::thread::Builder::new().name("diversion".into()).spawn(move || {
                // Without a listener the program's calls fail, and it reports that.
                if let Ok(listener) = receive(ours) {
                    answer_all(&listener, &diversion);
                }
            })?;
            Ok(Self { filter, channel })
        }

        /// Between fork and exec: it neither allocates nor locks.
        pub fn install(&self) -> io::Result<()> {
            let program = libc::sock_fprog { len: self.filter.len() as u16, filter: self.filter.as_ptr() as *mut _ };
            // Once we have a call in hand, only a fatal signal may cut it short.
            let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
            let (mut byte, mut control) = (0u8, Control::default());
            let mut data = libc::iovec { iov_base: (&raw mut byte).cast(), iov_len: 1 };
            let message = message(&mut data, &mut control);
            // SAFETY: system calls on memory that outlives them. The header and its data lie within `control`.
            unsafe {
                let listener = checked(libc::syscall(
                    libc::SYS_seccomp,
                    libc::SECCOMP_SET_MODE_FILTER,
                    flags,
                    &raw const program,
                ))?;
                let header = libc::CMSG_FIRSTHDR(&message);
                ((*header).cmsg_level, (*header).cmsg_type) = (libc::SOL_SOCKET, libc::SCM_RIGHTS);
                (*header).cmsg_len = libc::CMSG_LEN(size_of::<RawFd>() as u32) as _;
                libc::CMSG_DATA(header).cast::<RawFd>().write_unaligned(listener as RawFd);
                // The child's own copy closes on exec.
                checked(libc::sendmsg(self.channel.as_raw_fd(), &message, 0) as i64).map(drop)
            }
        }
    }

    fn receive(channel: UnixStream) -> io::Result<OwnedFd> {
        let (mut byte, mut control) = (0u8, Control::default());
        let mut data = libc::iovec { iov_base: (&raw mut byte).cast(), iov_len: 1 };
        let mut message = message(&mut data, &mut control);
        // SAFETY: the message's buffers outlive the call, and the kernel makes the descriptor for us alone.
        unsafe {
            checked(libc::recvmsg(channel.as_raw_fd(), &mut message, libc::MSG_CMSG_CLOEXEC) as i64)?;
            let header = libc::CMSG_FIRSTHDR(&message).as_ref().ok_or(io::ErrorKind::UnexpectedEof)?;
            Ok(OwnedFd::from_raw_fd(libc::CMSG_DATA(header).cast::<RawFd>().read_unaligned()))
        }
    }

    fn control<T>(listener: &OwnedFd, request: libc::Ioctl, argument: &mut T) -> io::Result<i64> {
        // SAFETY: each caller gives the structure that its request takes.
        checked(unsafe { libc::ioctl(listener.as_raw_fd(), request, std::ptr::from_mut(argument)) })
    }

    fn answer_all(listener: &OwnedFd, diversion: &Diversion) {
        loop {
            let mut waiting = libc::pollfd { fd: listener.as_raw_fd(), events: libc::POLLIN, revents: 0 };
            // SAFETY: one descriptor, in memory that outlives the call.
            if unsafe { libc::poll(&mut waiting, 1, -1) } > 0 && waiting.revents & libc::POLLIN == 0 {
                return;
            }
            // SAFETY: the kernel asks for zeros.
            let mut call: seccomp_notif = unsafe { zeroed() };
            // Both this and the answer fail only if the caller has been killed or interrupted meanwhile.
            if waiting.revents == 0 || control(listener, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call).is_err() {
                continue;
            }
            let result = if i64::from(call.data.nr) == libc::SYS_socket {
                socket(listener, &call)
            } else {
                connect(listener, &call, diversion)
            };
            let error = result.as_ref().err().map_or(0, |error| -error.raw_os_error().unwrap_or(libc::EPERM));
            let mut answer = libc::seccomp_notif_resp { id: call.id, val: result.unwrap_or(0), error, flags: 0 };
            let _ = control(listener, libc::SECCOMP_IOCTL_NOTIF_SEND, &mut answer);
        }
    }

    fn refused() -> io::Error {
        io::Error::from_raw_os_error(libc::EPERM)
    }

    /// Gives the caller a copy of the descriptor, under this number or the next free one.
    fn give(listener: &OwnedFd, call: u64, what: RawFd, number: Option<u32>, flags: c_int) -> io::Result<i64> {
        let mut request = libc::seccomp_notif_addfd {
            id: call,
            flags: number.map_or(0, |_| libc::SECCOMP_ADDFD_FLAG_SETFD as u32),
            srcfd: what as u32,
            newfd: number.unwrap_or(0),
            newfd_flags: (flags & libc::O_CLOEXEC) as u32,
        };
        control(listener, libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut request)
    }

    /// A Unix stream that is not connected can send nowhere.
    fn socket(listener: &OwnedFd, call: &seccomp_notif) -> io::Result<i64> {
        let (family, kind) = (call.data.args[0] as c_int, call.data.args[1] as c_int);
        if ![libc::AF_INET, libc::AF_INET6, libc::AF_UNIX].contains(&family) || kind & TYPE_MASK != libc::SOCK_STREAM {
            return Err(refused());
        }
        let own_kind = libc::SOCK_STREAM | libc::SOCK_CLOEXEC | (kind & libc::SOCK_NONBLOCK);
        // SAFETY: the new descriptor has no other owner.
        let socket = unsafe { OwnedFd::from_raw_fd(checked(libc::socket(libc::AF_UNIX, own_kind, 0))? as RawFd) };
        give(listener, call.id, socket.as_raw_fd(), None, kind)
    }

    fn connect(listener: &OwnedFd, call: &seccomp_notif, diversion: &Diversion) -> io::Result<i64> {
        let [descriptor, place, length, ..] = call.data.args;
        let mut bytes = vec![0; u64::from(length as u32).min(MAX_ADDRESS_BYTES) as usize];
        File::open(format!("/proc/{}/mem", call.pid))?.read_exact_at(&mut bytes, place)?;
        let address = address_in(&bytes).filter(diversion.accepts).ok_or_else(refused)?;
        let description = fs::read_to_string(format!("/proc/{}/fdinfo/{}", call.pid, descriptor as u32))?;
        let flags =
            description.lines().find_map(|line| c_int::from_str_radix(line.strip_prefix("flags:")?.trim(), 8).ok());
        let flags = flags.ok_or_else(refused)?;
        let room = diversion.connections.try_reserve().map_err(|_| io::Error::from_raw_os_error(libc::ECONNREFUSED))?;
        let (theirs, ours) = UnixStream::pair()?;
        theirs.set_nonblocking(flags & libc::O_NONBLOCK != 0)?;
        // This fails if the caller is gone, and its number now names a stranger, whose memory then goes unused.
        give(listener, call.id, theirs.as_raw_fd(), Some(descriptor as u32), flags)?;
        room.send((address, ours));
        Ok(0)
    }

    fn address_in(bytes: &[u8]) -> Option<Address> {
        let (family, rest) = bytes.split_first_chunk()?;
        match c_int::from(u16::from_ne_bytes(*family)) {
            libc::AF_INET | libc::AF_INET6 => Some(Address::Port(u16::from_be_bytes(*rest.first_chunk()?))),
            libc::AF_UNIX => Some(Address::Path(String::from_utf8_lossy(rest.split(|byte| *byte == 0).next()?).into())),
            _ => None,
        }
    }
}
