//! The system calls that Landlock does not cover.

use std::collections::BTreeMap;

use libc::*;
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, TargetArch, sock_filter,
};

use super::sandbox::SandboxError;

// Numbers that every architecture shares, for calls newer than the libc crate's tables.
const FCHMODAT2: c_long = 452;
const SETXATTRAT: c_long = 463;
const REMOVEXATTRAT: c_long = 466;
const FILE_SETATTR: c_long = 469;

/// The network, other processes, the kernel's own state, and ways round the other filters.
#[rustfmt::skip]
const REFUSED: &[c_long] = &[
    SYS_socket, SYS_connect, SYS_bind, SYS_listen,
    SYS_ptrace, SYS_process_vm_readv, SYS_process_vm_writev, SYS_pidfd_getfd, SYS_process_madvise,
    SYS_keyctl, SYS_add_key, SYS_request_key, SYS_bpf, SYS_perf_event_open, SYS_userfaultfd, SYS_syslog,
    SYS_mount, SYS_umount2, SYS_unshare, SYS_setns, SYS_chroot, SYS_pivot_root, SYS_open_by_handle_at,
    SYS_shmget, SYS_shmat, SYS_shmctl, SYS_msgget, SYS_msgsnd, SYS_msgrcv, SYS_msgctl,
    SYS_semget, SYS_semop, SYS_semtimedop, SYS_semctl, SYS_mq_open, SYS_mq_unlink,
    SYS_truncate, FILE_SETATTR,
];

/// Libraries fall back to calls whose arguments a filter can read. Memory files would escape the limits.
const ABSENT: &[c_long] = &[SYS_io_uring_setup, SYS_openat2, SYS_clone3, SYS_memfd_create];

/// These succeed and do nothing. Landlock cannot keep changes of metadata inside scratch, and a process that
/// left the group could outlive us. Syncing a scratch file only costs time.
#[rustfmt::skip]
const IGNORED: &[c_long] = &[
    SYS_fchmod, SYS_fchmodat, FCHMODAT2, SYS_fchown, SYS_fchownat, SYS_utimensat,
    SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, SETXATTRAT,
    SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr, REMOVEXATTRAT,
    SYS_setsid, SYS_setpgid, SYS_setpriority, SYS_ioprio_set, SYS_sched_setaffinity, SYS_sched_setscheduler, SYS_sched_setattr,
    SYS_fsync, SYS_fdatasync, SYS_sync, SYS_syncfs,
];

#[cfg(target_arch = "x86_64")]
const IGNORED_OLDER: &[c_long] = &[SYS_chmod, SYS_chown, SYS_lchown, SYS_utime, SYS_utimes, SYS_futimesat];
#[cfg(not(target_arch = "x86_64"))]
const IGNORED_OLDER: &[c_long] = &[];

type Rules = BTreeMap<i64, Vec<SeccompRule>>;

pub fn filters() -> Result<Vec<BpfProgram>, SandboxError> {
    let architecture = TargetArch::try_from(std::env::consts::ARCH)
        .map_err(|_| SandboxError::Unsupported(format!("no filter is known for {}", std::env::consts::ARCH)))?;
    let compile = |rules: Rules, errno: c_int| -> Result<BpfProgram, BackendError> {
        SeccompFilter::new(rules, SeccompAction::Allow, SeccompAction::Errno(errno as u32), architecture)?.try_into()
    };
    let all = || -> Result<_, BackendError> {
        let ignored = always(IGNORED).into_iter().chain(always(IGNORED_OLDER)).collect();
        Ok(vec![compile(refused()?, EPERM)?, compile(always(ABSENT), ENOSYS)?, compile(ignored, 0)?, no_x32()])
    };
    all().map_err(|cause| SandboxError::Failed(cause.to_string()))
}

fn always(calls: &[c_long]) -> Rules {
    calls.iter().map(|call| (*call, Vec::new())).collect()
}

fn refused() -> Result<Rules, BackendError> {
    let when = |argument: u8, test: SeccompCmpOp, value: u64| {
        SeccompRule::new(vec![SeccompCondition::new(argument, SeccompCmpArgLen::Dword, test, value)?])
    };
    // Landlock before version 3 lets a file that is opened only for reading be emptied.
    let truncating = |flags| when(flags, MaskedEq((O_ACCMODE | O_TRUNC) as u64), O_TRUNC as u64);
    let mut rules = always(REFUSED);
    rules.extend([
        // asyncio needs a stream pair. One of datagrams could be aimed at any socket by path.
        (SYS_socketpair, vec![when(1, MaskedEq(0xf), SOCK_DGRAM as u64)?, when(1, MaskedEq(0xf), SOCK_RAW as u64)?]),
        (SYS_openat, vec![truncating(2)?]),
        (SYS_clone, vec![when(0, MaskedEq(CLONE_NEWUSER as u64), CLONE_NEWUSER as u64)?]),
        (SYS_prlimit64, vec![when(0, Ne, 0)?]),
        (SYS_kill, vec![when(0, Eq, u64::from(u32::MAX))?]),
    ]);
    #[cfg(target_arch = "x86_64")]
    rules.insert(SYS_open, vec![truncating(1)?]);
    Ok(rules)
}

/// The x32 interface repeats each call under a higher number, which the other filters would let through.
fn no_x32() -> BpfProgram {
    const X32_BIT: u32 = 0x4000_0000;
    let step = |code: u32, jt, jf, k| sock_filter { code: code as u16, jt, jf, k };
    vec![
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0, 0),
        step(BPF_JMP | BPF_JGE | BPF_K, 0, 1, X32_BIT),
        step(BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | ENOSYS as u32),
        step(BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW),
    ]
}
