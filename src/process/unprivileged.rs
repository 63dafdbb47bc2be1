//! Runs a program as `nobody` where we are root, for a server that refuses root.

use std::io;
use std::path::Path;

const NOBODY: u32 = 65534;
/// It lets the program into our private folders, which no other process of `nobody`'s can enter.
pub(super) const KEPT_CAPABILITY: u32 = 1; // CAP_DAC_OVERRIDE

pub(super) fn is_root() -> bool {
    // SAFETY: it takes no memory, and cannot fail.
    unsafe { libc::geteuid() == 0 }
}

/// Makes a file or folder belong to the user that such a program runs as.
pub fn give_to_unprivileged(path: &Path) -> io::Result<()> {
    if is_root() { std::os::unix::fs::lchown(path, Some(NOBODY), Some(NOBODY)) } else { Ok(()) }
}

#[cfg(not(target_os = "linux"))]
pub(super) fn leave_root(_: &mut tokio::process::Command) {}

#[cfg(target_os = "linux")]
pub(super) fn leave_root(command: &mut tokio::process::Command) {
    let leave = || {
        let check = |result: libc::c_long| if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) };
        // SAFETY: between fork and exec, these make system calls only, on memory that outlives them.
        unsafe {
            // Otherwise the change of user, and each `access`, would drop the capability.
            check(libc::prctl(libc::PR_SET_SECUREBITS, libc::SECBIT_NO_SETUID_FIXUP as libc::c_ulong, 0, 0, 0).into())?;
            check(libc::syscall(libc::SYS_setgroups, 0, 0))?;
            check(libc::syscall(libc::SYS_setresgid, NOBODY, NOBODY, NOBODY))?;
            check(libc::syscall(libc::SYS_setresuid, NOBODY, NOBODY, NOBODY))?;
            check(keep_only(1 << KEPT_CAPABILITY))?;
            let (raise, kept) = (libc::PR_CAP_AMBIENT_RAISE as libc::c_ulong, libc::c_ulong::from(KEPT_CAPABILITY));
            check(libc::syscall(libc::SYS_prctl, libc::PR_CAP_AMBIENT, raise, kept, 0_u64, 0_u64))
        }
    };
    if is_root() {
        // SAFETY: `leave` neither allocates nor locks.
        unsafe { command.pre_exec(leave) };
    }
}

/// Drops every capability but those of this mask.
#[cfg(target_os = "linux")]
pub(super) fn keep_only(mask: u32) -> libc::c_long {
    const VERSION_3: u32 = 0x2008_0522;
    // SAFETY: a header, and the effective, permitted and inheritable sets in two halves, which outlive the call.
    unsafe { libc::syscall(libc::SYS_capset, [VERSION_3, 0].as_ptr(), [mask, mask, mask, 0, 0, 0].as_ptr()) }
}
