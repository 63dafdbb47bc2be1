//! How an exported test sets the project up: as much of the way that it was started as works without oraculum.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::domain::Setup;
use crate::lang::Refusal;
use crate::lang::python::source::Project;

const FILE_COMMANDS: [&str; 3] = ["mkdir", "touch", "cp"];
/// They build files that no request of a test needs, often with programs that it may not start.
const ASSET_COMMANDS: [&str; 4] = ["collectstatic", "compilemessages", "compress", "compilejsi18n"];
/// Where the runtime's launch has a secret that it makes up at each start.
const MADE_UP: &str = "<made-up secret>";
const SECRET: &str = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";

/// The part of the runtime's launch that is read here.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Launch {
    serve: Command,
    prepare: Vec<Command>,
    outside_folders: Vec<String>,
    made_up: BTreeMap<String, serde_json::Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Command {
    words: Vec<String>,
    folder: String,
    environment: BTreeMap<String, String>,
}

#[derive(Default)]
pub struct SetUp {
    /// What the server is given, as `file.py:name`, if its command line says.
    pub served: Option<String>,
    pub environment: BTreeMap<String, String>,
    pub folders: Vec<String>,
    /// Each with its folder.
    pub commands: Vec<(String, Vec<String>)>,
}

impl SetUp {
    /// `notes` are the start's assumptions, which name each command that really ran, with its subcommand.
    pub fn of(given: &Setup, launch: &serde_json::Value, notes: &[String], project: &Project) -> Result<Self, Refusal> {
        let launch = Option::<Launch>::deserialize(launch).map_err(|cause| format!("its start is damaged: {cause}"))?;
        let Launch { serve, prepare, outside_folders, made_up } = launch.unwrap_or_default();
        let mut set_up = Self { served: served(&serve, project), ..Self::default() };
        let is_outside = |text: &str| outside_folders.iter().any(|folder| text.starts_with(folder));
        let variables = prepare.iter().chain([&serve]).flat_map(|command| command.environment.clone());
        let guessed = made_up.iter().map(|(name, value)| (name.clone(), value.as_str().unwrap_or(guess(name)).into()));
        for (name, text) in variables.chain(guessed).filter(|(name, _)| !["PATH", "PYTHONPATH"].contains(&&name[..])) {
            let scratch = if is_outside(&text) { "/$SCRATCH" } else { "" };
            set_up.environment.insert(name, format!("{scratch}{}", text.replace(MADE_UP, SECRET)));
        }
        set_up.environment.extend(given.environment.clone());
        set_up.folders = outside_folders.iter().map(|folder| format!("/$SCRATCH{folder}")).collect();
        for line in &given.commands {
            let words = shlex::split(line).filter(|_| !line.contains(|sign| ";&|<>$`*\n".contains(sign)));
            let words =
                words.ok_or(format!("its set-up command `{line}` needs a shell, and a test starts no program"))?;
            set_up.commands.push((given.folder.clone(), words));
        }
        let ran = notes.iter().filter_map(|note| shlex::split(note.strip_prefix('`')?.strip_suffix("` has been run")?));
        let mut ran: Vec<_> = ran.collect();
        for Command { mut words, folder, .. } in prepare {
            words.pop_if(|last| ["<initialise>", "<migrate>"].contains(&last.as_str()));
            let is_on_own_files = words.first().is_some_and(|program| FILE_COMMANDS.contains(&program.as_str()))
                && words.iter().all(|word| !word.starts_with('/'));
            let position = ran.iter().position(|whole| whole.starts_with(&words));
            let words = position.map(|at| ran.remove(at)).or(is_on_own_files.then_some(words));
            let words = words.filter(|words| words.iter().all(|word| !ASSET_COMMANDS.contains(&word.as_str())));
            let from_root = "../".repeat(folder.split('/').filter(|part| !["", "."].contains(part)).count());
            let (folder, from_root) = if folder.starts_with('/') { Default::default() } else { (folder, from_root) };
            let words = words.map(|words| words.iter().map(|word| word.replace("$SOURCE/", &from_root)).collect());
            set_up.commands.extend(words.map(|words| (folder, words)));
        }
        Ok(set_up)
    }
}

/// With all that the project wraps round its application, where a fix may be.
fn served(serve: &Command, project: &Project) -> Option<String> {
    serve.words.iter().find_map(|word| {
        let (module, name) = word.trim_end_matches("()").split_once(':')?;
        let stem = std::path::Path::new(&serve.folder).join(module.replace('.', "/"));
        let files = [".py", "/__init__.py"].map(|ending| format!("{}{ending}", stem.display()));
        let file = files.into_iter().find(|file| project.module(file).is_some())?;
        name.chars().all(|one| one.is_alphanumeric() || one == '_').then(|| format!("{file}:{name}"))
    })
}

/// For a variable without which the project does not start. If it is wrong, the test's trial shows that.
fn guess(name: &str) -> &'static str {
    let ends_with = |endings: &[&str]| endings.iter().any(|ending| name.to_uppercase().ends_with(ending));
    match () {
        () if ends_with(&["DATABASE_URL", "DATABASE_URI", "DB_URL", "DSN"]) => "sqlite:////$SCRATCH/database.sqlite3",
        () if ends_with(&["URL", "URI"]) => "http://service.invalid/",
        () if ends_with(&["DIR", "DIRECTORY", "FOLDER", "ROOT", "PATH", "HOME"]) => "/$SCRATCH",
        () if ends_with(&["DEBUG"]) => "False",
        () if ends_with(&["HOST", "HOSTS"]) => "localhost",
        () if ends_with(&["PORT"]) => "1",
        () => SECRET,
    }
}
