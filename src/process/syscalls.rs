//! The system calls that Landlock does not cover.

use std::collections::BTreeMap;

use libc::*;
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, TargetArch, sock_filter,
};

use super::sandbox::{SandboxError, Sockets};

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

/// Another filter hands these to us.
const DIVERTED: &[c_long] = &[SYS_socket, SYS_connect];
/// PostgreSQL keeps a small System V segment as a lock on its folder.
const FOR_SERVERS: &[c_long] = &[SYS_bind, SYS_listen, SYS_shmget, SYS_shmat, SYS_shmctl];
/// From this version on, Landlock keeps `truncate` to the writable folders.
const LANDLOCK_WITH_TRUNCATE: u32 = 3;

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

fn compile(rules: Result<Rules, BackendError>, action: SeccompAction) -> Result<BpfProgram, SandboxError> {
    let architecture = TargetArch::try_from(std::env::consts::ARCH)
        .map_err(|_| SandboxError::Unsupported(format!("no filter is known for {}", std::env::consts::ARCH)))?;
    let program =
        rules.and_then(|rules| SeccompFilter::new(rules, SeccompAction::Allow, action, architecture)?.try_into());
    program.map_err(|cause| SandboxError::Failed(cause.to_string()))
}

pub fn filters(sockets: &Sockets, landlock: u32) -> Result<Vec<BpfProgram>, SandboxError> {
    let errno = |number: c_int| SeccompAction::Errno(number as u32);
    Ok(vec![
        compile(refused(sockets, landlock), errno(EPERM))?,
        compile(Ok(always(ABSENT)), errno(ENOSYS))?,
        compile(ignored(), errno(0))?,
        no_x32(),
    ])
}

pub fn diverting() -> Result<BpfProgram, SandboxError> {
    // seccompiler has no action for a notification, so another holds its place.
    let mut program = compile(Ok(always(DIVERTED)), SeccompAction::Log)?;
    let is_placeholder = |step: &&mut sock_filter| (u32::from(step.code), step.k) == (BPF_RET | BPF_K, SECCOMP_RET_LOG);
    program.iter_mut().filter(is_placeholder).for_each(|step| step.k = SECCOMP_RET_USER_NOTIF);
    Ok(program)
}

fn always(calls: &[c_long]) -> Rules {
    calls.iter().map(|call| (*call, Vec::new())).collect()
}

fn when(argument: u8, test: SeccompCmpOp, value: u64) -> Result<SeccompRule, BackendError> {
    SeccompRule::new(vec![SeccompCondition::new(argument, SeccompCmpArgLen::Dword, test, value)?])
}

fn ignored() -> Result<Rules, BackendError> {
    let mut rules: Rules = always(IGNORED).into_iter().chain(always(IGNORED_OLDER)).collect();
    // What a client takes for a TCP socket is a Unix one, which has no such options.
    let levels = [IPPROTO_IP, IPPROTO_TCP, IPPROTO_IPV6].map(|level| when(1, Eq, level as u64));
    rules.insert(SYS_setsockopt, levels.into_iter().collect::<Result<_, _>>()?);
    Ok(rules)
}

fn refused(sockets: &Sockets, landlock: u32) -> Result<Rules, BackendError> {
    // Landlock before version 3 lets a file that is opened only for reading be emptied.
    let truncating = |flags| when(flags, MaskedEq((O_ACCMODE | O_TRUNC) as u64), O_TRUNC as u64);
    let not_a_stream = || {
        [SOCK_DGRAM, SOCK_RAW]
            .into_iter()
            .map(|kind| when(1, MaskedEq(0xf), kind as u64))
            .collect::<Result<Vec<_>, _>>()
    };
    let mut rules = always(REFUSED);
    rules.extend([
        // asyncio needs a stream pair. One of datagrams could be aimed at any socket by path.
        (SYS_socketpair, not_a_stream()?),
        (SYS_openat, vec![truncating(2)?]),
        (SYS_clone, vec![when(0, MaskedEq(CLONE_NEWUSER as u64), CLONE_NEWUSER as u64)?]),
        (SYS_prlimit64, vec![when(0, Ne, 0)?]),
        (SYS_kill, vec![when(0, Eq, u64::from(u32::MAX))?]),
        // Once our listener is closed, one of the program's own could let a diverted call go on.
        (SYS_seccomp, vec![when(1, MaskedEq(SECCOMP_FILTER_FLAG_NEW_LISTENER), SECCOMP_FILTER_FLAG_NEW_LISTENER)?]),
    ]);
    match sockets {
        Sockets::Refused => {}
        Sockets::Diverted(_) => rules.retain(|call, _| !DIVERTED.contains(call)),
        Sockets::Listening => {
            rules.retain(|call, _| !FOR_SERVERS.contains(call));
            rules.retain(|call, _| *call != SYS_truncate || landlock < LANDLOCK_WITH_TRUNCATE);
            let mut others = not_a_stream()?;
            others.push(when(0, Ne, AF_UNIX as u64)?);
            rules.insert(SYS_socket, others);
        }
    }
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
