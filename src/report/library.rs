//! What `oraculum up --lang c` prints.

use serde_json::json;

use crate::domain::text::{counted, printable_lines};
use crate::lang::c::source::{Project, belongings};

const SCHEMA_VERSION: u32 = 1;
const MAX_SHOWN: usize = 8;

pub fn json(project: &Project) -> serde_json::Result<String> {
    let (library, recipe) = (&project.library, &project.library.recipe);
    let document = json!({
        "schema_version": SCHEMA_VERSION,
        "library": {
            "why": library.origin,
            "headers": recipe.headers,
            "sources": recipe.units.iter().map(|unit| &unit.file).collect::<Vec<_>>(),
            "generated": recipe.generated.keys().collect::<Vec<_>>(),
            "links": recipe.links,
            "functions": library.functions.iter().map(|function| &function.name).collect::<Vec<_>>(),
            "samples": belongings::samples(project).taken.len(),
            "harnesses": own_harnesses(project),
            "notes": library.notices,
        },
    });
    serde_json::to_string_pretty(&document).map(|text| text + "\n")
}

fn own_harnesses(project: &Project) -> Vec<String> {
    belongings::harnesses(&project.tree, &project.library.recipe).into_iter().map(|(file, _)| file).collect()
}

pub fn text(project: &Project) -> String {
    let (library, recipe) = (&project.library, &project.library.recipe);
    let mut text = format!("up   {}\n", counted(library.functions.len(), "public function"));
    let mut field = |name: &str, mut values: Vec<String>, most: usize| {
        let more = values.len().saturating_sub(most);
        values.truncate(most);
        values.extend((more > 0).then(|| format!("and {more} more; --format json lists them")));
        for (position, value) in values.iter().enumerate() {
            text += &format!("  {:<11}{value}\n", if position == 0 { name } else { "" });
        }
    };
    field("why", vec![library.origin.clone()], 1);
    field("headers", recipe.headers.clone(), MAX_SHOWN);
    field("sources", recipe.units.iter().map(|unit| unit.file.clone()).collect(), MAX_SHOWN);
    field("generated", recipe.generated.keys().cloned().collect(), MAX_SHOWN);
    field("links", recipe.links.clone(), MAX_SHOWN);
    field("samples", vec![belongings::samples(project).taken.len().to_string()], 1);
    field("harnesses", own_harnesses(project), MAX_SHOWN);
    field("notes", library.notices.clone(), usize::MAX);
    printable_lines(text.trim_end()) + "\n"
}
