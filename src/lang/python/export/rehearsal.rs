//! Tries a curl script on the real application, in the sandbox, before it is handed over.

use serde::Deserialize;

use super::curl::with_csrf_cookie;
use super::curl_steps::DJANGO_CSRF_COOKIE;
use super::played::Played;
use super::pytest::Test;
use super::pytest_steps::Statuses;
use super::syntax::string;
use crate::domain::text::{abridged, printable};
use crate::domain::{Record, Violation};
use crate::lang::Refusal;
use crate::lang::python::runner::ScriptRunner;

pub struct Script {
    pub text: String,
    /// Why it is not known to work.
    pub doubt: Option<String>,
}

/// What `regression/rehearsal.py` gives.
#[derive(Deserialize)]
#[serde(untagged)]
enum Printed {
    Rehearsed { ordinary: Box<Trial>, directly: Box<Trial>, by_script: Box<Trial>, csrf_cookie: String },
    NotStarted { broken: String },
}

#[derive(Deserialize)]
struct Trial {
    flaw: Option<String>,
    failure: Option<String>,
    statuses: std::collections::BTreeMap<String, Option<u16>>,
}

/// A script that could not be tried is still written, since a deployment has what the sandbox lacks.
/// One that fails where the same steps work without it is not.
pub async fn curl_script(
    record: &Record,
    violation: &Violation,
    script_runner: Result<&ScriptRunner, &str>,
) -> Result<Script, Refusal> {
    let mut commands = with_csrf_cookie(violation, DJANGO_CSRF_COOKIE)?;
    let Some(played) = Played::of(violation)? else { return Ok(headed(&commands, None, None)) };
    let (ordinary, directly, by_script) = match rehearsed(record, violation, &played, &commands, script_runner).await {
        Ok(Printed::Rehearsed { ordinary, directly, by_script, csrf_cookie }) => {
            commands = with_csrf_cookie(violation, &csrf_cookie)?;
            (ordinary, directly, by_script)
        }
        Ok(Printed::NotStarted { broken: why }) | Err(why) => return Ok(headed(&commands, None, Some(why))),
    };
    let last = played.steps.len().to_string();
    let is_through = |trial: &Trial| {
        let is_answered = |(number, status): (&String, &Option<u16>)| {
            number.parse().is_ok_and(|number: usize| number >= played.varied) || status.is_some_and(|code| code < 400)
        };
        trial.statuses.contains_key(&last) && trial.statuses.iter().all(is_answered)
    };
    let is_alike = is_through(&by_script) && by_script.statuses.get(&last) == directly.statuses.get(&last);
    let failure = |trial: &Trial| abridged(trial.failure.as_deref().unwrap_or("no sign of the flaw"), 300);
    match &by_script.flaw {
        Some(flaw) => Ok(headed(&commands, Some(abridged(flaw, 200)), None)),
        None if directly.flaw.is_some() || (is_through(&directly) && !is_alike) => {
            Err(format!("its steps work, but the script gave {} when it was tried", failure(&by_script)))
        }
        None if is_alike && ordinary.failure.is_none() => {
            let doubt =
                format!("it ran to its end ({}), but only oraculum's own oracle sees this flaw", statuses(&by_script));
            Ok(headed(&commands, None, Some(doubt)))
        }
        None => {
            let why = failure(if ordinary.failure.is_some() { &ordinary } else { &directly });
            Ok(headed(&commands, None, Some(format!("without oraculum's stand-ins, its steps gave {why}"))))
        }
    }
}

fn statuses(trial: &Trial) -> String {
    let last = trial.statuses.iter().max_by_key(|(number, _)| number.parse::<usize>().ok());
    format!("status {}", last.and_then(|(_, status)| *status).unwrap_or_default())
}

async fn rehearsed(
    record: &Record,
    violation: &Violation,
    played: &Played,
    commands: &str,
    script_runner: Result<&ScriptRunner, &str>,
) -> Result<Printed, String> {
    let script_runner = script_runner?;
    let test = Test::new(record, violation, script_runner)?;
    let login = record.spec().and_then(|spec| spec.setup.login.as_ref());
    let (mut preparations, mut sessions) = (String::new(), String::new());
    for (number, step) in played.numbered().filter(|(_, step)| !step.is_request()) {
        preparations += &format!("{number}: lambda site: {}, ", played.preparation(number, step, login)?);
        sessions.extend(step.gives_session().then(|| format!("{number}: {}, ", string(&step.actor))));
    }
    let run = format!("lambda site: run_script(site, {}, {{{preparations}}}, {{{sessions}}})", string(commands));
    let work = format!("rehearse(case, {}, lead_in, {run})", played.site_class());
    let program = test.program(Some(&work), &[], &Statuses::new())?;
    let printed = script_runner.run_script(record, &program).await?;
    serde_json::from_str(&printed).map_err(|_| "its trial gave no result".into())
}

fn headed(commands: &str, seen: Option<String>, doubt: Option<String>) -> Script {
    let seen = seen.iter().map(|flaw| format!("Tried on the application itself, where {flaw}."));
    let remarks = seen.chain(doubt.iter().map(|why| format!("Not seen to show the flaw: {why}.")));
    let remarks: String = remarks.map(|remark| format!("# {}\n", printable(&remark))).collect();
    let head = "#!/bin/sh\n# Put a test copy of the application in place of the placeholder host.";
    Script { text: format!("{head}\n{remarks}{commands}\n"), doubt }
}
