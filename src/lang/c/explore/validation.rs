//! The chain of checks that a model's harness must pass. Each failure is worded for the model.

use std::sync::LazyLock;

use regex::Regex;

use super::{Explorer, SHARED_DATA, constants};
use crate::lang::c::runner::{BY_MODEL, Campaign};
use crate::lang::c::source::{Library, Program};
use crate::lang::c::synthesis::script::{Call, Script};

const MAX_HARNESS_BYTES: usize = 64 << 10;
const MAX_TRIAL_SECONDS: f64 = 3.0;

pub struct Valid {
    pub campaign: Campaign,
    pub program: Program,
}

/// Whatever could make the harness's own code pass for the library's, or speak for a sanitizer.
fn forbidden_text(harness: &str) -> Option<String> {
    static FORBIDDEN: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r#"(?:#|%:)\s*(?:line\b|\d|pragma|include\s*["<][^">\n]*\.(?:c|inc)[">])|\\\r?\n|\b(?:asm|__asm\w*|__attribute\w*|_Pragma|stderr|__\w*san\w*)\b"#).ok()
    });
    Some(format!("it must not use `{}`", FORBIDDEN.as_ref()?.find(harness)?.as_str().trim()))
}

fn misuse(program: &Program, library: &Library) -> Option<String> {
    let is_librarys = |name: &str| library.definitions.iter().any(|one| one.name == name);
    let is_private = |name: &&String| {
        !program.defines.contains(*name)
            && library.function(name).is_none()
            && library.definitions.iter().any(|one| one.is_function && one.name == **name)
    };
    if !program.has_entry() || program.critical_path.is_empty() {
        return Some("it must define LLVMFuzzerTestOneInput, and call the library from there".into());
    }
    let is_taken = |name: &&String| {
        *name == "main"
            || name.starts_with("fuzz_")
            || name.starts_with("LLVMFuzzerCustom")
            || (is_librarys(name) && library.function(name).is_some())
    };
    let taken = program.defines.iter().find(is_taken).map(|name| format!("it must not define `{name}`"));
    taken.or_else(|| {
        program.mentions.iter().find(is_private).map(|name| format!("`{name}` is not in the public headers"))
    })
}

impl Explorer<'_> {
    pub(super) async fn check(&self, code: &str, model: &str) -> Result<Valid, String> {
        let builds = &self.search.builds;
        if code.len() > MAX_HARNESS_BYTES {
            return Err(format!("it is longer than {} KB", MAX_HARNESS_BYTES >> 10));
        }
        forbidden_text(code).map_or(Ok(()), Err)?;
        let author: String = model.chars().filter(|letter| *letter != '*' && !letter.is_control()).collect();
        let code = code.strip_prefix(BY_MODEL).and_then(|rest| Some(rest.split_once('\n')?.1)).unwrap_or(code);
        let text = format!("{BY_MODEL}{author}. */\n{}\n", code.trim_end());
        let program = builds.read_program(&text).await.map_err(|why| format!("it does not compile: {why}"))?;
        misuse(&program, &builds.library).map_or(Ok(()), Err)?;
        let mut campaign = self.trial(text.clone(), Vec::new()).await?;
        let lines = builds.lines_run(&builds.profile(&text, &campaign.inputs()).await?, None).await?;
        if let Some((function, line)) = program.critical_path.iter().find(|(_, line)| !lines.contains(line)) {
            return Err(format!(
                "no input came to the call of {function} on line {line}, so a call before it always fails"
            ));
        }
        let Some(freer) = constants::fuzzed(&text, &program.constants, &builds.library) else {
            return Ok(Valid { campaign, program });
        };
        let with_record = |data: Vec<u8>| Script { data, calls: vec![Call::of(1)] }.bytes();
        let inputs = campaign.inputs().into_iter().chain(campaign.best_data(4).into_iter().map(with_record));
        // If another value misuses the API, the model's constants stay.
        if let Ok(mut freed) = self.trial(freer, inputs.collect()).await {
            freed.flaws.append(&mut campaign.flaws);
            campaign = freed;
        }
        Ok(Valid { campaign, program })
    }

    /// It must build, run ordinary input cleanly, and reach more when it is fuzzed.
    async fn trial(&self, text: String, inputs: Vec<Vec<u8>>) -> Result<Campaign, String> {
        let search = &self.search;
        let mut campaign = Campaign::begin(&search.builds, None, text, &search.seeds).await?;
        let misuse = |campaign: &Campaign| campaign.rejected.first().map(|one| one.reason.clone());
        campaign.validate(0.0, search.limits.seed).await?;
        if let Some(why) = misuse(&campaign).or(campaign.flaws.first().map(|flaw| flaw.violation.proof.summary.clone()))
        {
            return Err(format!("it crashes on ordinary input: {why}"));
        } else if campaign.leaking_inputs() > 0 {
            return Err("it leaks memory on ordinary input".into());
        }
        for other in self.candidates() {
            let data = other.campaign.lock().await.best_data(SHARED_DATA);
            campaign.try_inputs(data).await?;
        }
        campaign.try_inputs(inputs).await?;
        let round = campaign.round(self.round_seconds().clamp(0.5, MAX_TRIAL_SECONDS), search.limits.seed);
        campaign.absorb(round.run(&|_| {}).await?).await?;
        match misuse(&campaign) {
            Some(why) => Err(format!("it seems to misuse the API: {why}")),
            None if !campaign.depends_on_input() => {
                Err("its input makes no difference to what the library does".into())
            }
            None => Ok(campaign),
        }
    }
}
