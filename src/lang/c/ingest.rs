//! Findings in a C library. The sink is the flagged statement, and the ways in are the public functions above it.

use super::source::{Definition, Library, words};
use crate::checkout::{Tree, read_source};
use crate::domain::text::abridged;
use crate::domain::{
    Anchor, Capture, Context, Entry, Finding, FlowStep, Function, HARNESS_RULE, Region, Reported, Sink, Site, Weakness,
};
use crate::lang::c::source::Project;

const MAX_ENTRIES: usize = 8;

/// The finding without its ids, and whether the scan still fits the source there.
pub fn enrich(reported: Reported, project: &Project) -> (Finding, bool) {
    let file = reported.path.as_deref().and_then(|path| resolved(project, path)).map(str::to_owned);
    let context =
        context(project, &reported, None).unwrap_or_else(|why| Context { no_sink: Some(why), ..Context::default() });
    let fits = context.anchor.as_ref().is_none_or(|anchor| Some(anchor.region) == reported.region);
    (Finding { id: String::new(), target_id: String::new(), file, reported, context }, fits)
}

/// The finding as the source is now.
pub fn refreshed(finding: &Finding, project: &Project) -> Finding {
    let lost = |why| Context { sink: None, no_sink: Some(why), ..finding.context.clone() };
    let context = context(project, &finding.reported, Some(&finding.context)).unwrap_or_else(lost);
    Finding { context, ..finding.clone() }
}

/// A flaw may lie in a file that the build generates, such as a parser.
fn resolved<'a>(project: &'a Project, path: &str) -> Option<&'a str> {
    let generated = project.library.recipe.generated.get_key_value(path).map(|(file, _)| file.as_str());
    generated.or_else(|| project.paths.resolve(path))
}

fn sink(name: &str, sites: Vec<Site>) -> Option<Sink> {
    let (weakness, name) = (Weakness::Undefined, name.to_owned());
    Some(Sink {
        weakness,
        name,
        sites,
        capture: Capture::default(),
        within: None,
        built_at: None,
        writes: false,
        returns: None,
    })
}

fn entry(definition: &Definition, name: &str) -> Entry {
    Entry::function(format!("{}:{name}", definition.file), Vec::new())
}

/// `before` is what was known of it, by which it is followed through edits.
fn context(project: &Project, reported: &Reported, before: Option<&Context>) -> Result<Context, String> {
    let library = &*project.library;
    let stated = reported.path.as_deref().ok_or("the scanner named no file; review it by hand")?;
    let file =
        resolved(project, stated).ok_or_else(|| format!("{stated} is not under the source folder; check --source"))?;
    let region = reported.region.ok_or("the scanner named no line; review it by hand")?;
    let generated = library.recipe.generated.get(file);
    let text = generated.cloned().map_or_else(|| read_source(&project.tree.root.join(file)), Ok);
    let text = text.map_err(|cause| format!("cannot read {file}: {cause}"))?;
    let lines: Vec<&str> = text.lines().map(str::trim).collect();
    let code_at = |line: u32| lines.get((line as usize).wrapping_sub(1)).copied().unwrap_or_default();
    let step = |line| FlowStep { file: file.to_owned(), line, code: abridged(code_at(line), 200) };
    if reported.rule_id == HARNESS_RULE {
        let name = reported.rule_name.as_deref().unwrap_or_default();
        let entries = vec![Entry::function(format!("harness:{name}"), Vec::new())];
        return Ok(Context {
            sink: sink(name, Vec::new()),
            entries,
            data_flow: vec![step(region.line)],
            ..Context::default()
        });
    }
    let digest = Tree::digest_of_file(&project.tree.root, file).unwrap_or_default();
    let line = match before.and_then(|before| before.anchor.as_ref().zip(before.function.as_ref())) {
        Some((anchor, _)) if generated.is_none() && anchor.files.get(file) == Some(&digest) => Some(anchor.region.line),
        Some((anchor, function)) => followed(library, file, anchor, function, &code_at),
        None => quoted(region, reported.snippet.as_deref(), &lines),
    };
    let line = line.ok_or_else(|| format!("line {} of {file} is not what the scanner saw; scan again", region.line))?;
    let region = Region { line, end_line: line.saturating_add(region.end_line - region.line), ..region };
    let goal = library.definition_at(file, line).ok_or_else(|| {
        match library.definitions.iter().any(|one| one.file == file) {
            true => format!(
                "line {line} of {file} is in no function that is compiled; check --define, or review it by hand"
            ),
            false => {
                format!("{file} is not built into the library; name it with --c-file, or its header with --header")
            }
        }
    })?;
    let Definition { name, lines: (first, last), long_statements, .. } = &library.definitions[goal];
    let statement =
        long_statements.iter().filter(|(from, to)| (*from..=*to).contains(&line)).min_by_key(|(from, to)| to - from);
    let (from, to) = statement.map_or((line, region.end_line), |(from, to)| (*from, region.end_line.max(*to)));
    let mut ways: Vec<_> = library
        .functions
        .iter()
        .filter_map(|function| Some((library.way(function.definition, goal)?, &function.name)))
        .collect();
    ways.sort_by_key(|(way, _)| way.len());
    let chain = ways.first().map_or(&[][..], |(way, _)| way);
    let occurrence = (*first..line).filter(|earlier| code_at(*earlier) == code_at(line)).count() as u32;
    let calls = chain
        .windows(2)
        .filter_map(|pair| call_in(project, &library.definitions[pair[0]], &library.definitions[pair[1]].name));
    Ok(Context {
        anchor: Some(Anchor {
            statement: None,
            twins: None,
            region,
            code: code_at(line).to_owned(),
            occurrence,
            files: [(file.to_owned(), digest)].into(),
        }),
        function: Some(Function { name: name.clone(), start_line: *first, end_line: *last }),
        sink: sink(name, vec![Site { file: file.to_owned(), span: [from, 0, to.min(*last), 0], callee: None }]),
        entries: ways.iter().take(MAX_ENTRIES).map(|(way, name)| entry(&library.definitions[way[0]], name)).collect(),
        no_entry: ways
            .is_empty()
            .then(|| format!("no function of the public headers leads to {name}; name its header with --header")),
        callers: chain.iter().rev().skip(1).map(|index| library.definitions[*index].name.clone()).collect(),
        data_flow: calls.chain([step(line)]).collect(),
        data_flow_is_derived: true,
        ..Context::default()
    })
}

fn call_in(project: &Project, caller: &Definition, callee: &str) -> Option<FlowStep> {
    let text = project.library.recipe.text_of(&project.tree, &caller.file);
    let mut body = text.lines().zip(1..).take(caller.lines.1 as usize).filter(|(_, line)| *line >= caller.lines.0);
    let (code, line) = body.find(|(code, _)| words::identifiers(code).any(|word| word == callee))?;
    Some(FlowStep { file: caller.file.clone(), line, code: abridged(code, 200) })
}

/// The stated line if it is as the scanner quotes it, or else the only one that is.
fn quoted(region: Region, snippet: Option<&str>, lines: &[&str]) -> Option<u32> {
    let letters = |text: &str| text.chars().filter(char::is_ascii_alphanumeric).collect::<String>();
    let quotation = snippet
        .filter(|text| *text != "requires login")
        .and_then(|text| text.lines().map(letters).find(|line| !line.is_empty()));
    let Some(quotation) = quotation else { return (region.line as usize <= lines.len()).then_some(region.line) };
    let matching: Vec<u32> =
        lines.iter().zip(1..).filter(|(code, _)| letters(code).contains(&quotation)).map(|(_, line)| line).collect();
    match matching[..] {
        _ if matching.iter().any(|line| (region.line..=region.end_line).contains(line)) => Some(region.line),
        [only] => Some(only),
        _ => None,
    }
}

fn followed<'a>(
    library: &Library,
    file: &str,
    anchor: &Anchor,
    before: &Function,
    code_at: &dyn Fn(u32) -> &'a str,
) -> Option<u32> {
    let (first, last) = library.definitions.iter().find(|one| one.file == file && one.name == before.name)?.lines;
    let same_text = (first..=last).filter(|line| code_at(*line) == anchor.code).nth(anchor.occurrence as usize);
    same_text
        .or((last - first == before.end_line - before.start_line)
            .then(|| first + anchor.region.line - before.start_line))
}
