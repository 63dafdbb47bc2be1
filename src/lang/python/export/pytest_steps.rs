//! A scenario's steps as Python, for the `Site` of `regression/scenario.py`.

use std::collections::BTreeMap;

use super::played::Played;
use super::request::{Fields, taken};
use super::syntax::{dict, string, strings};
use crate::domain::{Login, ScenarioStep};
use crate::lang::Refusal;

const WIDTH: usize = 120;

/// What each step answered to ordinary input, by its number.
pub type Statuses = BTreeMap<usize, Option<u16>>;

impl Played {
    pub(super) fn site_class(&self) -> &'static str {
        if self.is_django { "DjangoSite" } else { "Site" }
    }

    /// `lead_in` has the steps before the one that carries the input, and `send` the rest.
    pub(super) fn functions(&self, login: Option<&Login>, statuses: &Statuses) -> Result<String, Refusal> {
        let (mut lead_in, mut send) = (String::new(), String::new());
        for (number, step) in self.numbered() {
            let lines = match step.is_request() {
                true => self.request(number, step, statuses.get(&number).copied().flatten())?,
                false => vec![self.preparation(number, step, login)?],
            };
            let function = if number < self.varied { &mut lead_in } else { &mut send };
            function.extend(lines.iter().map(|line| format!("    {line}\n")));
        }
        let class = self.site_class();
        Ok(format!(
            "def lead_in(site: {class}) -> None:\n    \"\"\"The steps before the one that carries the input.\"\"\"\n\
             {lead_in}\n\ndef send(site: {class}, text: str) -> Answer:\n{}",
            send.trim_end()
        ))
    }

    fn request(&self, number: usize, step: &ScenarioStep, status: Option<u16>) -> Result<Vec<String>, Refusal> {
        let (actor, is_last) = (string(&step.actor), number == self.steps.len());
        let fields = Fields { values: step.own_values().collect(), taken: &step.taken };
        let mut arguments = fields.arguments(&step.method, &step.path)?;
        let rest = arguments.split_off(2);
        let mut arguments = [vec![format!("{number}, {actor}, {}", arguments.join(", "))], rest].concat();
        arguments.extend(status.filter(|_| !is_last).map(|status| format!("gives={status}")));
        let mut lines = Vec::from_iter(step.fresh.then(|| format!("site.browsers.pop({actor}, None)")));
        lines.push(laid_out(if is_last { "return site.send" } else { "site.send" }, &arguments));
        let keeps = step.keeps.iter().filter(|_| !is_last);
        lines
            .extend(keeps.map(|one| format!("site.browsers[{actor}].headers[{}] = {}", string(&one.name), taken(one))));
        Ok(lines)
    }

    /// One expression, for a step that is no request.
    pub(super) fn preparation(
        &self,
        number: usize,
        step: &ScenarioStep,
        login: Option<&Login>,
    ) -> Result<String, Refusal> {
        let actor = string(&step.actor);
        let texts = |members: &BTreeMap<String, String>| dict(members.iter().map(|(name, text)| (name, string(text))));
        match (step.method.as_str(), step.path.as_str(), login) {
            (ScenarioStep::MAIL, address, _) => Ok(format!("site.read_mail({number}, {})", string(address))),
            // The trial shows whether the account works without the rows that extend it.
            (ScenarioStep::ACCOUNT, "django" | "profile", _) => Ok(format!("site.account({actor})")),
            (ScenarioStep::ACCOUNT, "session", _) if self.is_django => Ok(format!("site.session({actor})")),
            (ScenarioStep::ACCOUNT, "command", _) => {
                let words = shlex::split(step.command_line()).ok_or("its stored command is damaged")?;
                Ok(format!("site.command({})", strings(&words)))
            }
            (ScenarioStep::ACCOUNT, "settings", Some(login)) => {
                let mut arguments = vec![format!("{number}, {actor}")];
                arguments.extend(login.path.iter().map(|path| format!("path={}", string(path))));
                let Login { form, json, headers, cookies, .. } = login;
                let given = [("form", form), ("document", json), ("headers", headers), ("cookies", cookies)];
                let given = given.into_iter().filter(|(_, members)| !members.is_empty());
                arguments.extend(given.map(|(keyword, members)| format!("{keyword}={}", texts(members))));
                Ok(laid_out("site.sign_in", &arguments))
            }
            _ => Err(format!(
                "in step {number} {}, by a change to the database that only the project's own fixtures can make",
                step.preparation()
            )),
        }
    }
}

fn laid_out(callee: &str, arguments: &[String]) -> String {
    let flat = format!("{callee}({})", arguments.join(", "));
    if flat.len() + 4 <= WIDTH {
        return flat;
    }
    format!("{callee}(\n{}    )", arguments.iter().map(|one| format!("        {one},\n")).collect::<String>())
}
