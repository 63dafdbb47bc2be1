//! A scenario as a script for a POSIX shell, which signs in and carries values from step to step.

use super::curl::PLACEHOLDER;
use super::played::{PASSWORD, Played, account_name};
use super::shell::{Text, for_awk, word};
use super::wire::{self, Field};
use crate::domain::text::{abridged, printable};
use crate::domain::{ScenarioStep, Taken};
use crate::lang::Refusal;

/// Paragraphs: the first is always needed, and each other defines the function that its comment names.
const FUNCTIONS: &str = include_str!("steps.sh");
pub const DJANGO_CSRF_COOKIE: &str = "csrftoken";

#[derive(Default)]
struct Script {
    /// What the operator may set.
    settings: Vec<String>,
    lines: Vec<String>,
    /// The functions that it calls, beside `send`.
    calls: Vec<&'static str>,
    values_taken: usize,
}

pub fn script(played: &Played, csrf_cookie: &str) -> Result<String, Refusal> {
    let mut script = Script::default();
    script.setting("BASE", PLACEHOLDER);
    if played.is_django {
        script.setting("CSRF_COOKIE", csrf_cookie);
    }
    for (number, step) in played.numbered() {
        let earlier = &played.steps[..number - 1];
        if step.is_request() {
            let has_account = earlier.iter().any(|one| one.method == ScenarioStep::ACCOUNT && one.actor == step.actor);
            script.lines.extend((number == played.varied).then(|| "# This step carries the input.".into()));
            script.lines.extend(step.setup.then(|| "# The operator's own step, on a new installation.".into()));
            script.request(number, step, has_account)?;
        } else if step.method == ScenarioStep::MAIL {
            script.mail(number, step);
        } else {
            script.preparation(number, step, earlier.iter().any(ScenarioStep::is_request));
        }
    }
    let steps = script.lines.join("\n");
    if steps.contains("\"$SCRATCH\"") {
        script.settings.push("# A folder on the application's machine that it may write to.".into());
        script.setting("SCRATCH", "/tmp");
    }
    let is_called = |name: &str| {
        ["send", "cookies"].contains(&name) || script.calls.contains(&name) || steps.contains(&format!("$({name} "))
    };
    let is_needed = |text: &&str| text.strip_prefix("# ").and_then(|rest| rest.split(' ').next()).is_none_or(is_called);
    let functions: Vec<_> = FUNCTIONS.trim_end().split("\n\n").filter(is_needed).collect();
    let (settings, last) = (script.settings.join("\n"), played.steps.len());
    Ok(format!("set -eu\n{settings}\n\n{}\n\n{steps}\ncat \"$work/{last}\"", functions.join("\n\n")))
}

impl Script {
    fn setting(&mut self, name: &str, usual: &str) {
        let line = format!("{name}=${{{name}:-{}}}", word(usual.as_bytes()));
        if !self.settings.contains(&line) {
            self.settings.push(line);
        }
    }

    fn call(&mut self, function: &'static str, words: &str) {
        self.calls.push(function);
        self.lines.push(format!("{function} {words}"));
    }

    fn mail(&mut self, number: usize, step: &ScenarioStep) {
        if !self.calls.contains(&"inbox") {
            self.settings
                .push("# A command that prints the mail to the address it is given. Without one, paste it.".into());
            self.settings.push("MAIL_COMMAND=${MAIL_COMMAND-}".into());
        }
        self.call("inbox", &format!("{number} {}", word(step.path.as_bytes())));
    }

    /// What only the operator can do is said among the settings, and again in its turn if that comes after a request.
    fn preparation(&mut self, number: usize, step: &ScenarioStep, is_midway: bool) {
        let (actor, capitals) = (&step.actor, step.actor.to_uppercase());
        let kind = if actor == "admin" { "an administrator's" } else { "an ordinary" };
        let task = match step.path.as_str() {
            _ if step.method == ScenarioStep::ROWS => {
                format!("See that the database has rows for these steps to use. In the proof, {}.", step.preparation())
            }
            _ if step.gives_session() => {
                format!("Sign in with {kind} account, and give its cookies or its header here.")
            }
            "command" => {
                format!("Make {kind} account, as by the project's command `{}`.", abridged(step.command_line(), 300))
            }
            "reset" => "Give the password of the account that the application makes for itself.".into(),
            _ => format!("Make {kind} account for `{actor}`, or name one that is there."),
        };
        let task = printable(&format!("Step {number}: {task}")).into_owned();
        if is_midway && !step.gives_session() {
            self.call("operator", &word(task.as_bytes()));
        }
        self.settings.push(format!("# {task}"));
        if step.gives_session() {
            self.settings.push(format!("{capitals}_COOKIE=${{{capitals}_COOKIE-}}  # NAME=VALUE; NAME=VALUE"));
            self.settings.push(format!("{capitals}_HEADER=${{{capitals}_HEADER-}}  # Authorization: ..."));
            self.call("cookies", &format!("{actor} \"${capitals}_COOKIE\""));
            self.call("keep", &format!("{actor} \"${capitals}_HEADER\""));
        }
    }

    fn request(&mut self, number: usize, step: &ScenarioStep, has_account: bool) -> Result<(), Refusal> {
        let (actor, name) = (&step.actor, account_name(&step.actor));
        if step.fresh {
            self.call("forget", actor);
        }
        let signs_in = has_account && step.values.iter().any(|value| value.text == PASSWORD);
        let login = [("NAME", name.into()), ("ADDRESS", format!("{name}@mail.invalid")), ("PASSWORD", PASSWORD.into())];
        let mut fields = Vec::new();
        for value in step.own_values() {
            let mut field = Field::of(value)?;
            let is_login = |(_, text): &&(_, String)| signs_in && *text == value.text && value.encodings.is_empty();
            if let Some((part, text)) = login.iter().find(is_login) {
                let variable = format!("{}_{part}", actor.to_uppercase());
                self.setting(&variable, text);
                field.text = Text::variable(&variable);
            }
            fields.push(field);
        }
        for one in &step.taken {
            let text = self.take(one);
            fields.push(Field { slot: &one.slot, name: &one.name, text, is_literal: one.literal, is_list: false });
        }
        let request = wire::request(&step.path, &fields)?;
        request.headers.iter().for_each(|header| self.call("header", &header.word()));
        let mut words =
            vec![format!("send {number} {actor} {} {}", word(step.method.as_bytes()), request.address.word())];
        words.extend((step.method == "HEAD").then(|| "--head".into()));
        words.extend(request.cookies.map(|cookies| format!("--cookie {}", cookies.word())));
        match request.body {
            Some(body) if body.is_plain() => words.push(format!("--data-raw {}", body.word())),
            Some(body) => {
                words.insert(0, format!("{} |\n   ", body.printed()));
                words.push("--data-binary @-".into());
            }
            None => {}
        }
        self.lines.push(words.join(" "));
        for one in &step.keeps {
            let header = wire::header(&Text::bytes(one.name.as_str()), &self.take(one));
            self.call("keep", &format!("{actor} {}", header.word()));
        }
        Ok(())
    }

    /// In an assignment of its own, so that a value which is missing ends the script.
    fn take(&mut self, one: &Taken) -> Text {
        self.values_taken += 1;
        let variable = format!("value_{}", self.values_taken);
        self.lines.push(format!("{variable}=$(take {} {} {})", one.step, for_awk(&one.after), for_awk(&one.until)));
        [Text::bytes(one.prefix.as_str()), Text::variable(&variable)].into_iter().collect()
    }
}
