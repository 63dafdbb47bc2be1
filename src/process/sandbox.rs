//! Confines a child with Landlock, seccomp and rlimits, so that there is nothing to install.

use std::path::PathBuf;

use super::Diversion;

/// The folders that a confined program may use, beyond the system's programs and libraries.
#[derive(Clone, Debug, Default)]
pub struct Access {
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    /// A sanitizer finds the stack's bounds in `/proc/self`.
    pub reads_own_process: bool,
    /// A limit on address space suits Python, and would break a sanitizer.
    pub address_space_bytes: Option<u64>,
    pub sockets: Sockets,
}

#[derive(Clone, Debug, Default)]
pub enum Sockets {
    #[default]
    Refused,
    /// Its connections come to us.
    Diverted(Diversion),
    /// A server may listen on a Unix socket in its own folder, and connect to nothing.
    Listening,
}

#[derive(Debug, thiserror::Error)]
pub enum SandboxError {
    #[error(
        "the sandbox needs Linux 5.19 or later with Landlock switched on, and {0}; \
         use such a machine or container, or pass --no-sandbox for code that you trust"
    )]
    Unsupported(String),
    #[error("cannot set the sandbox up: {0}")]
    Failed(String),
}

pub use platform::{confine, confined_thread, sandbox_support};

#[cfg(not(target_os = "linux"))]
mod platform {
    use super::{Access, SandboxError};

    pub fn sandbox_support() -> Result<u32, SandboxError> {
        Err(SandboxError::Unsupported(format!("this is {}", std::env::consts::OS)))
    }

    pub fn confine(_: &mut tokio::process::Command, _: &Access, _: bool) -> Result<(), SandboxError> {
        sandbox_support().map(drop)
    }

    pub fn confined_thread<T: Send>(
        _: &Access,
        work: impl FnOnce() -> std::io::Result<T> + Send,
    ) -> std::io::Result<T> {
        work()
    }
}

#[cfg(target_os = "linux")]
mod platform {
    use std::io;
    use std::os::fd::{AsRawFd, OwnedFd};

    use landlock::{
        ABI, Access as _, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetError,
        Scope, path_beneath_rules,
    };

    use super::super::diversion::Handover;
    use super::super::{syscalls, unprivileged};
    use super::{Access, SandboxError, Sockets};

    /// Before version 2, a file cannot be renamed into another folder at all.
    const MIN_LANDLOCK: u32 = 2;
    const BEST_LANDLOCK: ABI = ABI::V6;
    const MAX_FILE_BYTES: u64 = 256 << 20;
    const SPARE_THREADS: u64 = 2048;

    /// Not all of /usr, /etc or /proc: they hold checkouts, keys and other programs' arguments.
    const SYSTEM: &str = "/bin /sbin /lib /lib32 /lib64 /nix/store /usr/bin /usr/sbin /usr/lib /usr/lib32 /usr/lib64 \
        /usr/libexec /usr/share /usr/local/bin /usr/local/lib /usr/local/lib64 /usr/local/libexec /usr/local/share \
        /etc/alternatives /etc/ld.so.cache /etc/localtime /etc/timezone /etc/passwd /etc/group /etc/nsswitch.conf \
        /etc/hosts /etc/resolv.conf /etc/services /etc/protocols /etc/os-release /etc/fonts /etc/mime.types \
        /etc/httpd/mime.types /etc/httpd/conf/mime.types /etc/apache2/mime.types /etc/ssl/certs /etc/ssl/openssl.cnf \
        /etc/pki/tls/certs /etc/pki/ca-trust /etc/crypto-policies /dev/zero /dev/random /dev/urandom \
        /sys/fs/cgroup/cpu.max /sys/fs/cgroup/cpu/cpu.cfs_quota_us /sys/fs/cgroup/cpu/cpu.cfs_period_us \
        /proc/cpuinfo /proc/meminfo /proc/stat /sys/devices/system/cpu";

    /// The kernel's Landlock version, if it is enough.
    pub fn sandbox_support() -> Result<u32, SandboxError> {
        const VERSION_QUERY: libc::c_uint = 1;
        // SAFETY: with this flag the call takes no memory.
        let version =
            unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>(), 0usize, VERSION_QUERY) };
        match u32::try_from(version) {
            Ok(version @ MIN_LANDLOCK..) => syscalls::filters(&Sockets::Refused, version).map(|_| version),
            Ok(version) => Err(SandboxError::Unsupported(format!("this kernel has only version {version} of it"))),
            Err(_) => {
                Err(SandboxError::Unsupported(format!("this kernel refuses it ({})", io::Error::last_os_error())))
            }
        }
    }

    fn ruleset(access: &Access) -> Result<RulesetCreated, RulesetError> {
        let all = AccessFs::from_all(BEST_LANDLOCK);
        let read = AccessFs::from_read(BEST_LANDLOCK);
        Ruleset::default()
            .handle_access(all)?
            .handle_access(AccessNet::from_all(BEST_LANDLOCK))?
            .scope(Scope::from_all(BEST_LANDLOCK))?
            .create()?
            .add_rules(path_beneath_rules(SYSTEM.split_ascii_whitespace(), read))?
            .add_rules(path_beneath_rules(&access.readable, read))?
            .add_rules(path_beneath_rules(["/dev/null"], all))?
            .add_rules(path_beneath_rules(&access.writable, all & !(AccessFs::MakeChar | AccessFs::MakeBlock)))
    }

    pub fn confine(
        command: &mut tokio::process::Command,
        access: &Access,
        has_left_root: bool,
    ) -> Result<(), SandboxError> {
        let landlock = sandbox_support()?;
        let failed = |cause: &dyn std::fmt::Display| SandboxError::Failed(cause.to_string());
        let rules: Option<OwnedFd> = ruleset(access).map_err(|cause| failed(&cause))?.into();
        let rules = rules.ok_or_else(|| failed(&"Landlock made no ruleset"))?;
        let filters = syscalls::filters(&access.sockets, landlock)?;
        let handover = match &access.sockets {
            Sockets::Diverted(to) => {
                Some(Handover::begin(to.clone(), syscalls::diverting()?).map_err(|cause| failed(&cause))?)
            }
            _ => None,
        };
        let capabilities = u32::from(has_left_root) << unprivileged::KEPT_CAPABILITY;
        let limits = [
            (libc::RLIMIT_CORE, Some(0)),
            (libc::RLIMIT_FSIZE, Some(MAX_FILE_BYTES)),
            (libc::RLIMIT_AS, access.address_space_bytes),
            // It counts all of the user's threads, so it only blunts a fork bomb until the watchdog sees it.
            (libc::RLIMIT_NPROC, threads_on_system().map(|threads| threads + SPARE_THREADS)),
        ];
        let reads_own_process = access.reads_own_process;
        let enter = move || {
            let check = |result: libc::c_long| if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) };
            // SAFETY: between fork and exec, these make system calls only, on memory that outlives them.
            unsafe {
                for (resource, most) in limits {
                    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
                    check(libc::getrlimit(resource, &mut limit).into())?;
                    let most = most.unwrap_or(u64::MAX).min(limit.rlim_max);
                    check(
                        libc::setrlimit(resource, &libc::rlimit { rlim_cur: most.min(limit.rlim_cur), rlim_max: most })
                            .into(),
                    )?;
                }
                if reads_own_process {
                    allow_own_process(rules.as_raw_fd());
                }
                // Descriptors that we inherited are not the target's.
                check(libc::syscall(libc::SYS_close_range, 3, libc::c_uint::MAX, libc::CLOSE_RANGE_CLOEXEC))?;
                check(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0).into())?;
                // Root keeps its files and loses its powers.
                check(unprivileged::keep_only(capabilities))?;
                check(libc::syscall(libc::SYS_landlock_restrict_self, rules.as_raw_fd(), 0))?;
            }
            // Before the filters, one of which forbids a listener.
            handover.as_ref().map_or(Ok(()), Handover::install)?;
            filters
                .iter()
                .try_for_each(|filter| seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error()))
        };
        // SAFETY: `enter` neither allocates nor locks.
        unsafe { command.pre_exec(enter) };
        Ok(())
    }

    /// Only the child can name its own folder. Without `/proc` there is nothing to allow.
    unsafe fn allow_own_process(rules: libc::c_int) {
        const PATH_BENEATH: libc::c_int = 1;
        #[repr(C, packed)]
        struct Rule(u64, libc::c_int);
        // SAFETY: two system calls, on memory that outlives them.
        unsafe {
            let folder = libc::open(c"/proc/self".as_ptr(), libc::O_PATH | libc::O_CLOEXEC);
            let rule = Rule((AccessFs::ReadFile | AccessFs::ReadDir).bits(), folder);
            libc::syscall(libc::SYS_landlock_add_rule, rules, PATH_BENEATH, &raw const rule, 0);
        }
    }

    fn threads_on_system() -> Option<u64> {
        std::fs::read_to_string("/proc/loadavg").ok()?.split(['/', ' ']).nth(4)?.parse().ok()
    }

    /// For our own work in a folder that a target can write to, where a link may lead anywhere.
    pub fn confined_thread<T: Send>(access: &Access, work: impl FnOnce() -> io::Result<T> + Send) -> io::Result<T> {
        let confined = || {
            ruleset(access).and_then(RulesetCreated::restrict_self).map_err(io::Error::other)?;
            work()
        };
        std::thread::scope(|scope| scope.spawn(confined).join())
            .map_err(|_| io::Error::other("a worker thread panicked"))?
    }
}
