//! PostgreSQL's folder: an empty one that is made once and cached, and an archive of how a start has changed it.

use std::fs::{self, File};
use std::io::{self, Cursor};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use walkdir::WalkDir;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::installed::Server;
use super::running::{Folder, last_words};
use crate::config::cache_folder;
use crate::domain::digest_of;
use crate::lang::python::runner::packages::{Cached, SetupError, cached};
use crate::process::{Access, Program, confined_thread, give_to_unprivileged};

/// The only superuser. No connection of the target's may name it.
pub const ADMINISTRATOR: &str = "oraculum_administrator";
const ROLES: &str = include_str!("roles.sql");
const TEMPLATE: &str = include_str!("template.sql");
const INITDB_OPTIONS: &str = "--auth=trust --encoding=UTF8 --locale=C.UTF-8 --no-sync --wal-segsize=1";
const DEADLINE: Duration = Duration::from_secs(300);
const MAX_ARCHIVE_BYTES: u64 = 300 << 20;
/// The time of each file that is as the empty folder has it.
const UNCHANGED: SystemTime = SystemTime::UNIX_EPOCH;

pub async fn empty_folder(server: &Server) -> io::Result<Cached<()>> {
    let name = format!("postgres-{}", digest_of(&(server, ROLES, TEMPLATE, INITDB_OPTIONS)));
    let build = async |into: &Path| {
        initialise(server, &into.join("data")).await.map_err(|cause| SetupError::Server(cause.to_string()))
    };
    cached(cache_folder().join("servers").join(name), &|_| {}, build).await.map_err(io::Error::other)
}

/// These programs run nothing of a target's, and `initdb` may need the system's directory of users.
async fn initialise(server: &Server, into: &Path) -> io::Result<()> {
    let folder = Folder::create()?;
    give_to_unprivileged(&folder.data)?;
    let run = async |program: Program| {
        let program = Program {
            is_unprivileged: true,
            clears_environment: true,
            own_folder: Some(folder.whole().to_owned()),
            ..program.variable("PGDATA", &folder.data).variable("TZ", "UTC")
        };
        let done = program.run(DEADLINE).await?;
        if done.succeeded { Ok(()) } else { Err(last_words(&done.errors)) }
    };
    let options = INITDB_OPTIONS.split(' ').chain(["--username", ADMINISTRATOR]);
    run(Program::new(server.path.with_file_name("initdb"), options)).await?;
    for (database, script) in [("template1", ROLES), ("template1", TEMPLATE), ("template0", TEMPLATE)] {
        let single = r#"printf '%s\n' "$1" | "$0" --single -j -F -c exit_on_error=on "$2" >/dev/null"#;
        let arguments = ["-c".as_ref(), single.as_ref(), server.path.as_os_str(), script.as_ref(), database.as_ref()];
        run(Program::new("/bin/sh", arguments)).await?;
    }
    copy(&folder.data, into, |_| Ok(()))
}

fn copy(from: &Path, to: &Path, finish: impl Fn(&Path) -> io::Result<()>) -> io::Result<()> {
    for entry in WalkDir::new(from) {
        let entry = entry?;
        let path = to.join(entry.path().strip_prefix(from).map_err(io::Error::other)?);
        if entry.file_type().is_dir() {
            fs::create_dir_all(&path)?;
        } else {
            let mut file = File::create(&path)?;
            io::copy(&mut File::open(entry.path())?, &mut file)?;
            file.set_modified(UNCHANGED)?;
        }
        finish(&path)?;
    }
    Ok(())
}

/// Before the server has run in the folder.
pub fn fill(data: &Path, empty: &Cached<()>, archive: Option<&[u8]>) -> io::Result<()> {
    copy(&empty.folder.join("data"), data, give_to_unprivileged)?;
    let Some(archive) = archive else { return Ok(()) };
    let mut archive = ZipArchive::new(Cursor::new(archive))?;
    for index in 0..archive.len() {
        let mut member = archive.by_index(index)?;
        let path = data.join(member.enclosed_name().ok_or(io::ErrorKind::InvalidData)?);
        if member.is_dir() {
            fs::create_dir_all(&path)?;
        } else {
            io::copy(&mut member, &mut File::create(&path)?)?;
        }
        give_to_unprivileged(&path)?;
    }
    Ok(())
}

/// Just after a checkpoint, when the files are whole.
pub fn archive(data: &Path) -> io::Result<Vec<u8>> {
    confined_thread(&Access { readable: vec![data.to_owned()], ..Access::default() }, || {
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        let (options, mut bytes) = (SimpleFileOptions::default().compression_method(CompressionMethod::Stored), 0);
        // Only the folders below it hold data. Beside them are the settings, the lock and the socket.
        for entry in WalkDir::new(data).min_depth(2) {
            let entry = entry?;
            let (name, metadata) = (entry.path().strip_prefix(data).map_err(io::Error::other)?, entry.metadata()?);
            if metadata.is_dir() {
                archive.add_directory_from_path(name, options)?;
            } else if metadata.is_file() && metadata.modified()? != UNCHANGED && !name.starts_with("pg_dynshmem") {
                bytes += metadata.len();
                if bytes > MAX_ARCHIVE_BYTES {
                    return Err(io::Error::other(format!("it has more than {} MB", MAX_ARCHIVE_BYTES >> 20)));
                }
                archive.start_file_from_path(name, options)?;
                let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
                io::copy(&mut File::options().read(true).custom_flags(flags).open(entry.path())?, &mut archive)?;
            }
        }
        Ok(archive.finish()?.into_inner())
    })
}
