//! Words a result's reason.

use super::Runner;
use super::packages::Installation;
use crate::domain::text::{abridged, counted};
use crate::domain::{Detail, Health, Reach, StartReport, Stop, Violation, Weakness};

pub const FAILED_REPLAY: &str = "an input was nominated and did not hold up on replay";

pub fn of_proof(Violation { proof, .. }: &Violation) -> String {
    if proof.slot.is_empty() { proof.summary.clone() } else { format!("{}, through {}", proof.summary, proof.slot) }
}

pub fn of_demonstration(shown: &Violation, reach: &Reach) -> String {
    let why = match &reach.unexposed {
        Some(unexposed) => format!("{}, and no request was seen to lead here", unexposed.why),
        None if reach.is_library => {
            "that argument itself says what to open or run, which is for the caller to choose".into()
        }
        None => "no outsider is known to call it".into(),
    };
    format!("when {} is called directly, {}; but {why}", shown.entry, of_proof(shown))
}

/// For a file that is itself what the tool runs, or that names what it opens.
pub fn of_tools_purpose(shown: &Violation, weakness: Weakness) -> (Detail, String) {
    let (tool, slot) = (&shown.entry, &shown.proof.slot);
    match weakness {
        Weakness::Path | Weakness::Ssrf => {
            let why = "but that is itself what to open, which the tool may mean to leave to the file";
            (Detail::Unguarded, format!("when the operator runs {tool}, {}; {why}", of_proof(shown)))
        }
        _ => (Detail::NoCaller, format!("{tool} is meant to run {slot}, so that file is the operator's own program")),
    }
}

pub fn of_start(report: &StartReport) -> String {
    match report.health {
        Health::Failed => format!(
            "`{}` did not start: {}; `oraculum up` shows the traceback, what was tried, and what to put in oraculum.toml",
            report.entry,
            report.reason()
        ),
        Health::Sound => format!("`{}` is up, with {}", report.entry, counted(report.routes.len(), "route")),
        Health::Loaded | Health::Up => format!("`{}` has started, but {}", report.entry, report.reason()),
    }
}

pub fn with_missing_packages(installation: &Installation, reason: String) -> String {
    match installation.left_out.join(", ") {
        names if names.is_empty() || !reason.contains("ModuleNotFoundError") => reason,
        names => format!("{reason} (no wheel was found for {names}; --allow-builds builds from source)"),
    }
}

pub fn of_stop(stop: Option<&Stop>, runner: &Runner) -> String {
    let mut reason = "the sink never ran".to_owned();
    let Some(stop) = stop else { return reason };
    match stop.file.as_ref().zip(stop.line) {
        Some((file, line)) => {
            let code = |line| abridged(runner.project.module(file).map_or("", |module| module.line_text(line)), 70);
            reason += &match stop.check {
                Some(check) => {
                    format!("; the check at {file}:{check} (`{}`) turned the furthest input away", code(check))
                }
                None => format!("; the furthest input stopped at {file}:{line} (`{}`)", code(line)),
            };
        }
        None if matches!(stop.status, Some(200..300)) => reason += "; the furthest request was answered without it",
        None => reason += "; the framework, or a library's decorator, turned the request away before its view",
    }
    reason.extend(stop.status.map(|status| format!(", with status {status}")));
    if let Some(error) = &stop.error {
        reason += &format!(", after {error}");
        if error.starts_with("PermissionError") && runner.is_sandboxed {
            reason += " (the sandbox allows no network, and no files outside the source's copy)";
        }
    }
    reason + advice(stop)
}

fn advice(stop: &Stop) -> &'static str {
    match stop.status {
        Some(401 | 403) if stop.is_signed_in => "; if it takes a certain account, set `login` in oraculum.toml",
        Some(301..=303 | 307 | 401 | 403) if !stop.is_signed_in => {
            "; if it takes an account, set `login` in oraculum.toml"
        }
        Some(404) if stop.file.is_some() && stop.check.is_none() => {
            "; if it takes data, add that with `setup` in oraculum.toml"
        }
        _ if stop.error.as_ref().is_some_and(|error| error.starts_with("TooSlow")) => {
            "; raise `call_seconds` in oraculum.toml"
        }
        _ if stop.error.is_some() && stop.check.is_none() => {
            "; if it lacks a setting or data, use `environment` or `setup` in oraculum.toml"
        }
        _ if stop.check.is_some() => {
            "; a value that passes can be given with `override --seed-input`, or whole requests with `override --request`"
        }
        _ => "; another way in can be given with `override --entry`, or whole requests with `override --request`",
    }
}
