//! Answers the three questions, and lays a model's opinion and then the analyst's overrides over the result.

pub mod by_model;
mod guidance;
mod questions;

use super::source::{Place, Project, fallback_sink, sink_at, sink_named};
use crate::domain::{
    Author, Classification, Confidence, Finding, MockGuidance, Overrides, Proposal, Record, Sight, Sink, Stage, Step,
    Strategy, Weakness,
};

pub fn classify(record: &Record, project: &Project) -> Classification {
    let (finding, chosen) = (&record.finding, &record.decisions.current);
    let context = &finding.context;
    let proposed_strategy = context.sink.as_ref().map(|sink| questions::answer(sink, &context.returns).0);
    let mut warnings = Vec::new();
    let mut sink = overridden_sink(finding, chosen, project, &mut warnings);
    let (by_rules, answers) = sink.as_ref().map(|sink| questions::answer(sink, &context.returns)).unzip();
    // A model was asked about the rules' sink, and may not switch off a mock that the analyst has designed.
    let suggestion = record.suggestion(Step::Classify);
    let suggestion =
        suggestion.filter(|_| sink.is_some() && sink == context.sink && chosen.mock_guidance == Default::default());
    let opinion = suggestion.and_then(|suggestion| suggestion.opinion.as_ref());
    let strategy = chosen.strategy.or(opinion.map(|opinion| opinion.strategy)).or(by_rules);
    if let (Some(sink), Some(strategy)) = (&mut sink, strategy) {
        warnings.extend(misfit(sink, strategy).filter(|_| Some(strategy) != by_rules));
        if strategy == Strategy::RecordedCall {
            guidance::apply(&chosen.mock_guidance, sink, &mut warnings);
        } else if chosen.mock_guidance != Default::default() {
            warnings.push(format!("mock_guidance applies only to recorded_call, and the strategy is {strategy}"));
        }
    }
    let guidance_for = |sink: Option<&Sink>, strategy| {
        sink.filter(|_| strategy == Some(Strategy::RecordedCall)).map(guidance::propose)
    };
    let mut doubts = if sink.is_some() { context.doubts.clone() } else { context.no_sink.iter().cloned().collect() };
    doubts.extend(opinion.and_then(|opinion| opinion.doubt.clone()));
    // A model's guidance is read by the analyst and by later prompts. It never moves the sink or its capture.
    let advised = |usual: MockGuidance| opinion.and_then(|opinion| opinion.mock_guidance.clone()).unwrap_or(usual);
    let rules_proposal = Proposal {
        strategy: proposed_strategy,
        mock_guidance: guidance_for(context.sink.as_ref(), proposed_strategy),
        weakness: context.sink.as_ref().map(|sink| sink.weakness),
        by: Author::Rules,
        model: None,
    };
    let models_proposal = opinion.map(|opinion| Proposal {
        strategy: Some(opinion.strategy),
        mock_guidance: guidance_for(sink.as_ref(), Some(opinion.strategy)).map(advised),
        by: Author::Model,
        model: suggestion.map(|suggestion| suggestion.model.clone()),
        ..rules_proposal.clone()
    });
    Classification {
        strategy,
        mock_guidance: guidance_for(sink.as_ref(), strategy)
            .map(|proposed| guidance::overlay(advised(proposed), &chosen.mock_guidance)),
        confidence: if doubts.is_empty() { Confidence::High } else { Confidence::Low },
        doubts,
        answers: answers.unwrap_or_default(),
        overridden: chosen.changes_testing(),
        warnings,
        by_rules: models_proposal.is_some().then(|| rules_proposal.clone()),
        proposed: models_proposal.unwrap_or(rules_proposal),
        blocked: context.no_sink.clone().filter(|_| sink.is_none()),
        sink,
        basis: record.basis(Stage::Classify),
    }
}

fn overridden_sink(
    finding: &Finding,
    chosen: &Overrides,
    project: &Project,
    warnings: &mut Vec<String>,
) -> Option<Sink> {
    let proposed = finding.context.sink.clone();
    let place = finding
        .file
        .as_deref()
        .zip(finding.context.anchor.as_ref())
        .and_then(|(file, anchor)| Place::new(project, file, anchor.region));
    let claimed = || crate::domain::Claim::of(&finding.reported).weaknesses().first().copied();
    let weakness = chosen.weakness.or(proposed.as_ref().map(|sink| sink.weakness)).or_else(claimed);
    let (Some(place), Some(weakness)) = (place, weakness) else { return proposed };
    let title = weakness.profile().title;
    if let Some(target) = chosen
        .mock_guidance
        .target
        .as_deref()
        .filter(|target| proposed.as_ref().is_none_or(|sink| sink.name != *target))
    {
        match sink_named(place, weakness, target.trim()) {
            Some(sink) => return Some(sink),
            None => {
                warnings.push(format!("the flagged function has no call of `{target}`, so the usual sink is watched"))
            }
        }
    }
    if chosen.weakness.is_none() || proposed.as_ref().is_some_and(|sink| sink.weakness == weakness) {
        return proposed;
    }
    sink_at(place, weakness, true).or_else(|| {
        warnings.push(format!("no known sink for {title} is here, so this run is unlikely to show anything"));
        // Text that is only read in the wrong language must not count, so nothing is captured from the call.
        let unwatched = |sink: Sink| Sink { weakness, capture: Default::default(), ..sink };
        let guessed = fallback_sink(place, weakness);
        guessed.clone().filter(Sink::is_call).or_else(|| proposed.map(unwatched)).or(guessed)
    })
}

/// Why a strategy suits this sink badly.
fn misfit(sink: &Sink, strategy: Strategy) -> Option<String> {
    let profile = sink.weakness.profile();
    let (title, name) = (profile.title, &sink.name);
    match strategy {
        Strategy::Sanitizer => Some("sanitizers are for C libraries, so the run will be blocked".into()),
        Strategy::FilesystemState if sink.weakness != Weakness::Path => Some(format!(
            "{title} leaves no file behind, so filesystem_state cannot show it and the run will be blocked"
        )),
        Strategy::FilesystemState => (!sink.writes)
            .then(|| format!("`{name}` is not seen to create a file, so filesystem_state may show nothing")),
        Strategy::ReturnValue if profile.happens_in_call => {
            Some(format!("{title} happens inside `{name}`, so return_value cannot show it and the run will be blocked"))
        }
        Strategy::ReturnValue => {
            Some(format!("return_value shows {title} only if what `{name}` is given, or reads, is also returned"))
        }
        Strategy::RecordedCall => (profile.sight == Sight::Response).then(|| {
            format!(
                "a recorded value cannot prove {title}, since later code may escape it; the response is still judged"
            )
        }),
    }
}
