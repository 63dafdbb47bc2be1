//! A regression test in one file. It is handed over only after it has been seen to fail, for the right reason.

use serde::Deserialize;

use super::EXPORTED_TEST_SIGN;
use super::calls;
use super::played::{Played, read};
use super::pytest_steps::Statuses;
use super::set_up::SetUp;
use super::syntax::{dict, joined, string, strings};
use crate::domain::text::{abridged, printable};
use crate::domain::{Entry, OracleSpec, Record, Violation, Weakness};
use crate::lang::Refusal;
use crate::lang::python::runner::protocol::Input;
use crate::lang::python::runner::{ScriptRunner, ordinary_texts};

/// What the test prints when it is run as a script.
#[derive(Deserialize)]
struct Examined {
    flaws: Vec<(String, String)>,
    broken: Option<String>,
    caught: Vec<String>,
    #[serde(default)]
    statuses: Statuses,
}

/// All that a test is written from.
pub(super) struct Test<'a> {
    record: &'a Record,
    spec: &'a OracleSpec,
    violation: &'a Violation,
    input: Input,
    played: Option<Played>,
    /// For a library, the `send` that makes its calls.
    calls: Option<String>,
    set_up: SetUp,
}

/// From the first violation that gives a faithful test.
pub async fn verified(
    record: &Record,
    violations: &[Violation],
    script_runner: &ScriptRunner,
) -> Result<String, Refusal> {
    let mut refusal = None;
    // The proof may have needed no file to exist, while ordinary input does.
    let may_need_files = |violation: &&Violation| {
        record.weakness() == Some(Weakness::Path) && read(&violation.inputs.probe).is_ok_and(|input| !input.plant_files)
    };
    let as_proven = violations.iter().map(|violation| (violation, false));
    let candidates: Vec<_> = as_proven.chain(violations.iter().filter(may_need_files).map(|one| (one, true))).collect();
    for (violation, with_files) in candidates {
        match tried(record, violation, with_files, script_runner).await {
            Ok(test) => return Ok(test),
            Err(why) => refusal = refusal.or(Some(why)),
        }
    }
    Err(refusal.unwrap_or_default())
}

async fn tried(
    record: &Record,
    violation: &Violation,
    with_files: bool,
    script_runner: &ScriptRunner,
) -> Result<String, Refusal> {
    let input = read(&violation.inputs.probe)?;
    record.spec().map(|spec| check(spec.sink.weakness, violation, &input)).transpose()?;
    let mut test = Test::new(record, violation, script_runner)?;
    test.input.plant_files |= with_files;
    let printed = script_runner.run_script(record, &test.program(None, &[], &Statuses::new())?).await;
    let printed = printed.map_err(|why| format!("the test could not be tried: {why}"))?;
    let examined: Examined = serde_json::from_str(&printed).map_err(|_| "the test gave no result when it was tried")?;
    match examined.broken.filter(|_| examined.caught.is_empty()) {
        Some(why) => Err(format!(
            "without oraculum's stand-ins, ordinary input fails, so a test could not tell a fix from a breakage: {}",
            abridged(&why, 300)
        )),
        None if examined.flaws.is_empty() => {
            Err("a test does not see the flaw without oraculum's own oracle, so it would pass already".into())
        }
        None => test.program(None, &examined.caught, &examined.statuses),
    }
}

/// The module under `regression/checks`, and the expression that makes its check.
fn check(weakness: Weakness, violation: &Violation, input: &Input) -> Result<(&'static str, String), Refusal> {
    use Weakness::*;
    let cookie = |flag| {
        let name = violation.proof.sink_value.split('=').next().unwrap_or_default();
        format!("CookieCheck({}, {})", string(name.trim()), string(flag))
    };
    let refused = |why: &str| Err(format!("no faithful test can be written for {}: {why}", weakness.profile().title));
    Ok(match weakness {
        Sql => ("sql", "SqlCheck()".into()),
        Command => ("command", "CommandCheck()".into()),
        Option => ("command", "OptionCheck()".into()),
        Code => ("code", "CodeCheck()".into()),
        Template => ("template", "TemplateCheck()".into()),
        Path => ("path", format!("PathCheck(plants_on_stat={})", if input.plant_files { "True" } else { "False" })),
        Xss => ("html", "HtmlCheck()".into()),
        Redirect => ("redirect", "RedirectCheck()".into()),
        Header => ("header", "HeaderCheck()".into()),
        Log => ("log", "LogCheck()".into()),
        Xxe => ("xxe", "XxeCheck()".into()),
        Pickle | Yaml => ("deserialization", "DeserializationCheck()".into()),
        SecureCookie => ("cookie", cookie("Secure")),
        HttpOnlyCookie => ("cookie", cookie("HttpOnly")),
        Ssrf => {
            return refused("to show that the route still works, it would have to reach a host that the fix allows");
        }
        Ldap | Nosql => return refused("the query goes to a server, and a test must not send it an attack"),
        XPath => {
            return refused("the expression is seen only inside a C library, and an unknown name is no error there");
        }
        Regex | PolynomialRegex | XmlBomb => {
            return refused("it would exhaust time or memory, and depend on the machine");
        }
        Race | Timing => return refused("it shows only when oraculum steers or watches the flagged line itself"),
        Algorithm | Randomness | Session => {
            return refused("whether the value is a danger lies in its purpose, which no answer shows");
        }
        _ => return refused("there is no check for it that works without oraculum"),
    })
}

fn obstacle(spec: &OracleSpec, entry: &Entry, input: &Input, has_calls: bool) -> Option<&'static str> {
    Some(match entry {
        Entry::Route { app, .. } if app.ends_with(":__main__") => "the application exists only while its script serves",
        Entry::Tool { .. } => {
            "it enters by a command line, and a test can rebuild only a route's or a function's input"
        }
        Entry::Handler { .. } => "it enters by a message, and a test can rebuild only a route's or a function's input",
        _ if !input.helps.is_empty() => "it needs database rows or a CSRF token that oraculum supplied",
        _ if !entry.steps().is_empty() => return None,
        _ if !spec.setup.commands.is_empty() => "it needs set-up commands, which are run only in the sandbox",
        Entry::Route { signed_in: true, .. } => {
            "it needs a signed-in user, whom only the project's own fixtures can make"
        }
        Entry::Route { before: Some(_), .. } => "it needs stored data, which only the project's own fixtures can make",
        Entry::Function { .. } if has_calls => return None,
        Entry::Function { target, .. } if target.rsplit(':').next().is_some_and(|name| name.contains(['.', '<'])) => {
            "it enters by a script, or by a method of an object that a test cannot rebuild"
        }
        _ => return None,
    })
}

impl<'a> Test<'a> {
    pub fn new(record: &'a Record, violation: &'a Violation, script_runner: &ScriptRunner) -> Result<Self, Refusal> {
        let (spec, mut input) = (record.spec().ok_or("it has no oracle spec")?, read(&violation.inputs.probe)?);
        let calls = calls::send_function(violation, &input);
        // The calls make their own folders, which lie outside the copy.
        input.folders.retain(|folder| calls.is_none() || !folder.starts_with(".."));
        obstacle(spec, &violation.entry, &input, calls.is_some()).map_or(Ok(()), Err)?;
        let played = Played::of(violation)?;
        let set_up = match script_runner.start_of(record).filter(|_| played.is_some()) {
            Some((launch, notes)) => SetUp::of(&spec.setup, launch, notes, script_runner.project())?,
            None => SetUp { environment: spec.setup.environment.clone(), ..SetUp::default() },
        };
        Ok(Self { record, spec, violation, input, played, calls, set_up })
    }

    /// The members of its `RegressionCase`, a line for each.
    fn case(&self, check: &str, tolerated: &[String]) -> Result<String, Refusal> {
        let Self { violation, input, set_up, .. } = self;
        let (weakness, harmless) = (self.spec.sink.weakness, read(&violation.inputs.harmless)?);
        let mut pairs = input.values.iter().zip(&harmless.values);
        let (probe, usual) =
            pairs.find(|(one, _)| one.is_probe()).map_or(("", ""), |(one, other)| (&one.text, &other.text));
        // The calls import what they need, so only the file has to be found.
        let module = self.calls.as_ref().map(|_| format!("{}:__name__", violation.entry.import_key()));
        let mut fields = vec![
            format!(
                "entry={}",
                string(module.as_deref().or(set_up.served.as_deref()).unwrap_or(violation.entry.target()))
            ),
            "send=send".into(),
            format!("check={check}"),
            format!("proof={}", string(probe)),
            "# One of these must succeed. If the fix rightly refuses them all, add one that it takes.".into(),
            format!("ordinary={}", strings(&ordinary_texts(weakness, usual))),
        ];
        let status = violation.proof.harmless_reply.as_ref().and_then(|reply| reply.status);
        let redirects = weakness == Weakness::Redirect || matches!(status, Some(300..400));
        fields.extend(redirects.then(|| "succeeds_with=\"23\"".into()));
        let variables = dict(set_up.environment.iter().map(|(name, value)| (name, string(value))));
        fields.extend((!set_up.environment.is_empty()).then(|| format!("environment={variables}")));
        let commands =
            set_up.commands.iter().map(|(folder, words)| format!("({}, {})", string(folder), strings(words)));
        let commands = commands.collect::<Vec<_>>().join(", ");
        fields.extend((!commands.is_empty()).then(|| format!("commands=[{commands}]")));
        for (name, texts) in
            [("folders", &[&input.folders[..], &set_up.folders].concat()[..]), ("tolerated", tolerated)]
        {
            fields.extend((!texts.is_empty()).then(|| format!("{name}={}", strings(texts))));
        }
        Ok(fields
            .iter()
            .map(|field| format!("        {field}{}\n", if field.starts_with('#') { "" } else { "," }))
            .collect())
    }

    /// With `rehearsal`, an expression on `case`, the program gives that in place of its usual result.
    pub fn program(
        &self,
        rehearsal: Option<&str>,
        tolerated: &[String],
        statuses: &Statuses,
    ) -> Result<String, Refusal> {
        let Self { record, spec, violation, input, .. } = self;
        let weakness = spec.sink.weakness;
        // A rehearsal without a check still shows that each step is answered.
        let unchecked = |why| rehearsal.map(|_| ("__init__", "Check()".into())).ok_or(why);
        let (module, check) = check(weakness, violation, input).or_else(unchecked)?;
        let module = format!("checks/{module}");
        let mut pieces = vec!["case", &module];
        let (functions, start) = match (&self.played, &self.calls) {
            (None, Some(calls)) => {
                pieces.extend(["functions", "given"]);
                pieces.extend(calls.contains("served(").then_some("given_requests"));
                (calls.clone(), "in_one_call(prepare)".into())
            }
            (Some(played), _) => {
                pieces.extend(["browser", "scenario"]);
                pieces.extend(played.is_django.then_some("django_site"));
                pieces.extend(["project", "mailbox", "forks", "web"]);
                let start = format!("in_steps({}, lead_in)", played.site_class());
                (played.functions(spec.setup.login.as_ref(), statuses)?, start)
            }
            (None, None) => {
                pieces.push(if violation.entry.is_function() { "functions" } else { "web" });
                let call = input.call(&violation.entry)?;
                (
                    format!("def send(target: Any, text: str) -> Answer:\n    return {call}"),
                    "in_one_call(prepare)".into(),
                )
            }
        };
        pieces.extend(["guard", "isolation"]);
        pieces.extend(functions.contains("encoded(").then_some("encoding"));
        pieces.extend(rehearsal.map(|_| "rehearsal"));
        let (imports, helpers) = joined(&pieces);
        let fields = self.case(&check, tolerated)?;
        let work = rehearsal.map_or(format!("examine_here(case, {start})"), str::to_owned);
        let about = format!("Regression test for {} at {}.", weakness.profile().title, record.finding.place());
        let about = string(&about);
        let shown = printable(&abridged(&violation.proof.sink_value, 200)).into_owned();
        Ok(format!(
            r#"""{}

It fails while an input can still do this, and also if ordinary input stops working. It needs only pytest and the
project's own dependencies. The project runs in a process of its own on a temporary copy, where it starts no
program, uses no network and changes no other file. {EXPORTED_TEST_SIGN}
"""

from __future__ import annotations

{imports}


{functions}


def case() -> RegressionCase:
    # The proof gave this at the sink: {shown}
    return RegressionCase(
{fields}    )


def test_{weakness}_flaw_is_fixed() -> None:
    result = examine(case())
    assert not result["flaws"], "\n".join(f"the flaw is open: {{text!r}}: {{what}}" for text, what in result["flaws"])
    assert not result["broken"], f"ordinary input no longer works: {{result['broken']}}"


{helpers}


if __name__ == "__main__":
    main(case(), lambda case: {work})
"#,
            about.strip_suffix('"').unwrap_or(&about),
        ))
    }
}
