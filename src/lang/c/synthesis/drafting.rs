//! Gathers an API's functions into designs: one for each family of objects, and one for those that need none.

use super::building::{Object, forms};
use super::recipes::{Recipe, short_name};
use super::render::{case_text, render};
use super::roles::{Catalog, Way, stem};
use super::{ApiCase, Design, Form, Order, Role};
use crate::lang::c::source::{Library, PARSER, Use};

const MAX_CONSTRUCTORS: usize = 40;
/// A design with more is split, to stay readable.
const MAX_STEPS: usize = 120;
/// Each part has the heaviest steps that change the subject, since the others have little to work on without them.
const SHARED_STEPS: usize = 16;
const MAX_OTHER_RECIPES: usize = 16;

/// Those that lead to most code first.
pub fn drafts(library: &Library) -> Vec<Design> {
    let catalog = Catalog::of(library);
    let start_up = catalog.start_up().into_iter().map(|function| format!("{}();", catalog.function(function).name));
    let bare = Design { headers: library.recipe.headers.clone(), start_up: start_up.collect(), ..Design::default() };
    let mut drafts = Vec::new();
    for kind in catalog.kinds.keys() {
        let mut families: Vec<(Option<usize>, Vec<Recipe>)> = Vec::new();
        for recipe in catalog.recipes(kind, 0) {
            let destructor = catalog.destructor(kind, recipe.maker.function, recipe.maker.is_by_value());
            let is_same = |(theirs, recipes): &&mut (_, Vec<Recipe>)| {
                *theirs == destructor && recipes[0].maker.is_by_value() == recipe.maker.is_by_value()
            };
            match families.iter_mut().find(is_same) {
                Some((_, recipes)) => recipes.push(recipe),
                None => families.push((destructor, vec![recipe])),
            }
        }
        drafts.extend(
            families.iter().flat_map(|(destructor, recipes)| around_object(&catalog, *destructor, recipes, &bare)),
        );
    }
    let takes_input = |role: &Role| !matches!(role, Role::Cell | Role::Context | Role::Room(_) | Role::Length);
    let is_alone = |function: &usize| {
        let makes = catalog
            .kinds
            .values()
            .flat_map(|kind| &kind.makers)
            .any(|maker| maker.function == *function && maker.is_owned);
        catalog.is_usable(*function)
            && !makes
            && catalog.needs(*function).is_empty()
            && !catalog
                .kinds
                .keys()
                .any(|kind| catalog.works_on_item(*function, kind) && !catalog.recipes(kind, 0).is_empty())
            && catalog.roles[*function].iter().any(takes_input)
    };
    let mut alone: Vec<_> = (0..library.functions.len()).filter(is_alone).collect();
    alone.sort_by_key(|function| std::cmp::Reverse(catalog.function(*function).weight));
    let steps =
        alone.into_iter().map(|function| (function, forms(&catalog, None, |builder| builder.step(function, None))));
    let design = Design { name: "functions".into(), purpose: "calls the functions that need no object".into(), ..bare };
    drafts.extend(numbered(&catalog, design, Vec::new(), steps.collect()));
    drafts.retain(|draft| !draft.is_empty());
    let weight = |case: &ApiCase| library.function(&case.function).map_or(0, |function| function.weight);
    drafts.sort_by_cached_key(|draft| std::cmp::Reverse(draft.cases().map(weight).max()));
    for index in 0..drafts.len() {
        let earlier = drafts[..index]
            .iter()
            .filter(|other| other.name.trim_end_matches(char::is_numeric) == drafts[index].name)
            .count();
        drafts[index].name.extend((earlier > 0).then(|| (earlier + 1).to_string()));
    }
    drafts
}

fn around_object(catalog: &Catalog, destructor: Option<usize>, recipes: &[Recipe], bare: &Design) -> Vec<Design> {
    let (first, subject) = (&recipes[0], catalog.object(&recipes[0]));
    let constructor = |recipe: &Recipe| {
        let function = recipe.feeders.first().copied().unwrap_or(recipe.maker.function);
        let mut forms = forms(catalog, Some(&subject), |builder| builder.make_lasting(&subject, recipe, 0));
        // The harness makes this check after any constructor.
        forms
            .iter_mut()
            .for_each(|form| _ = form.lines.pop_if(|last| *last == format!("if (!{}) goto done;", subject.name)));
        (function, forms)
    };
    let mut steps = Vec::new();
    let mut varied: Vec<&str> = Vec::new();
    let mut functions: Vec<_> =
        (0..catalog.roles.len()).filter(|function| is_step(catalog, *function, &subject, destructor)).collect();
    // The plainest function that takes an object over is tried with every way of making that object.
    functions.sort_by_key(|function| catalog.roles[*function].len());
    for function in functions {
        steps.push((function, forms(catalog, Some(&subject), |builder| builder.step(function, None))));
        for (position, kind) in catalog.needs(function).into_iter().skip(1) {
            let effects = &catalog.function(function).parameters[position].effects;
            let mut others = Vec::from_iter(catalog.namesake(function, (position, kind), &subject.kind));
            if (effects.has(Use::Kept) || effects.has(Use::Copied)) && !varied.contains(&kind) {
                varied.push(kind);
                let usual = catalog.usual_recipe(kind);
                let is_other = |one: &Recipe| usual.as_ref() != Some(one);
                others.extend(catalog.recipes(kind, 1).into_iter().filter(is_other).take(MAX_OTHER_RECIPES));
            }
            for recipe in &others {
                steps.push((function, forms(catalog, Some(&subject), |builder| builder.step(function, Some(recipe)))));
            }
        }
    }
    steps.sort_by_key(|(function, _)| *function);
    let has_families = catalog.recipes(&first.kind, 0).len() > recipes.len();
    let family = destructor.filter(|_| has_families).map(|one| stem(catalog.function(one)).join("_"));
    let name = family.filter(|family| !family.is_empty()).unwrap_or_else(|| short_name(&first.kind));
    let design = Design {
        name: if name.is_empty() { "object".into() } else { name },
        purpose: format!(
            "makes `{}`, as with {}, and works on it",
            subject.name,
            catalog.function(first.maker.function).name
        ),
        subject: catalog.held(&subject, &first.maker, None),
        landing: catalog
            .library
            .landings
            .get(&subject.kind)
            .filter(|_| !subject.is_by_value)
            .map(|name| format!("{name}({})", subject.name)),
        ..bare.clone()
    };
    numbered(catalog, design, recipes.iter().take(MAX_CONSTRUCTORS).map(constructor).collect(), steps)
}

fn is_step(catalog: &Catalog, function: usize, subject: &Object, destructor: Option<usize>) -> bool {
    let needs = catalog.needs(function);
    if catalog.is_releaser(function) {
        return false;
    }
    if catalog.is_usable(function) && catalog.works_on_item(function, &subject.kind) {
        return true;
    }
    let Some((position, first)) = needs.first().filter(|_| catalog.is_usable(function)) else { return false };
    let Some(kind) = catalog.kinds.get(*first) else { return false };
    if *first != subject.kind {
        // What is borrowed from the subject may have no design of its own, or none in which it is parsed.
        let lends = |maker: &super::roles::Maker| {
            !maker.is_owned && matches!(catalog.needs(maker.function)[..], [(_, only)] if only == subject.kind)
        };
        let is_read_only = !catalog.function(function).parameters[*position].effects.has(Use::Written);
        let is_parsed = |recipe: &Recipe| catalog.function(recipe.maker.function).weight > PARSER;
        let recipes = catalog.recipes(first, 0);
        let is_taken_from_subject =
            |recipe: &Recipe| catalog.needs(recipe.maker.function).iter().any(|(_, one)| *one == subject.kind);
        let has_own_design =
            recipes.iter().any(|recipe| !is_read_only || is_parsed(recipe) || is_taken_from_subject(recipe));
        return !has_own_design && kind.makers.iter().any(lends) && !kind.destructors.contains(&function);
    }
    let is_other_ending = kind.destructors.contains(&function) && catalog.frees_itself(function);
    let remakes = kind.makers.iter().any(|maker| maker.function == function && maker.way == Way::InPlace(needs[0].0));
    Some(function) != destructor
        && !is_other_ending
        && !remakes
        && !kind.feeders.contains(&function)
        && !catalog.is_foreign(&subject.kind, function, destructor, subject.is_by_value)
}

fn numbered(
    catalog: &Catalog,
    design: Design,
    constructors: Vec<(usize, Vec<Form>)>,
    steps: Vec<(usize, Vec<Form>)>,
) -> Vec<Design> {
    let cases = |all: &[(usize, Vec<Form>)], first: usize| -> Vec<ApiCase> {
        let case = |((function, forms), number): (&(usize, Vec<Form>), usize)| ApiCase {
            number: number as u8,
            function: catalog.function(*function).name.clone(),
            forms: forms.clone(),
            chosen: 0,
            order: Order::Any,
            needs: None,
        };
        all.iter().filter(|(_, forms)| !forms.is_empty()).zip(first..).map(case).collect()
    };
    let constructors = cases(&constructors, 0);
    let changes =
        |function: usize| catalog.function(function).parameters.iter().any(|one| one.effects.has(Use::Written));
    let is_split = design.subject.is_some() && steps.len() > MAX_STEPS;
    let mut heaviest: Vec<_> =
        steps.iter().map(|(function, _)| *function).filter(|one| is_split && changes(*one)).collect();
    heaviest.sort_by_key(|function| std::cmp::Reverse(catalog.function(*function).weight));
    heaviest.dedup();
    heaviest.truncate(SHARED_STEPS);
    // A function may have a step for each way of making its other object, and the first is shared.
    let (shared, others): (Vec<_>, Vec<_>) =
        steps.into_iter().partition(|(function, _)| heaviest.extract_if(.., |one| one == function).count() > 0);
    let parts: Vec<_> = if others.is_empty() { vec![&others[..]] } else { others.chunks(MAX_STEPS).collect() };
    parts
        .into_iter()
        .map(|part| Design {
            steps: cases(&[&shared, part].concat(), constructors.len()),
            constructors: constructors.clone(),
            ..design.clone()
        })
        .collect()
}

/// The design that comes nearest to a definition, without the steps that neither lead there nor change anything.
/// `entry` is the public function that the analyst wants it reached by.
pub fn aimed_at(library: &Library, goal: usize, entry: Option<&str>) -> Option<Design> {
    let distance_of = |name: &String| {
        let function = library.function(name).filter(|function| entry.is_none_or(|entry| function.name == entry))?;
        Some(library.way(function.definition, goal)?.len())
    };
    let distance = |case: &ApiCase| case.form().calls.iter().filter_map(distance_of).min();
    let by_release = |design: &Design| {
        let release = design.subject.as_ref()?.release.as_ref()?;
        distance_of(&release.split('(').next()?.to_owned())
    };
    let nearest = |design: &Design| design.cases().filter_map(distance).chain(by_release(design)).min();
    let mut design = drafts(library)
        .into_iter()
        .filter_map(|draft| Some((nearest(&draft)?, draft)))
        .min_by_key(|(steps, _)| *steps)?
        .1;
    let has_subject = design.subject.is_some();
    let changes = |case: &ApiCase| {
        let parameters = library.function(&case.function).map_or(&[][..], |function| &function.parameters);
        has_subject && parameters.iter().any(|one| one.effects.has(Use::Written) || one.effects.has(Use::Emptied))
    };
    design.steps.retain(|step| distance(step).is_some() || changes(step));
    Some(design)
}

/// The design that renders as this text, if there is one.
pub fn recognised(library: &Library, text: &str) -> Option<Design> {
    drafts(library).into_iter().find_map(|mut design| {
        let numbers: Vec<_> = design.cases().map(|case| case.number).collect();
        let mut absent = Vec::new();
        for number in numbers {
            let case = design.case_mut(number)?;
            let written = text
                .split_once(&format!(" case {number}: {{\n"))
                .and_then(|(_, rest)| rest.split("\n        }\n").next());
            let Some(written) = written else {
                absent.push(number);
                continue;
            };
            case.needs = written.split_once("if (!has_run[").and_then(|(_, rest)| rest.split(']').next()?.parse().ok());
            let is_needed = written.contains(&format!("has_run[{number}] = 1"));
            let mut variants = (0..case.forms.len())
                .flat_map(|form| [Order::Any, Order::First, Order::Last].map(|order| (form, order)));
            variants.find(|variant| {
                (case.chosen, case.order) = *variant;
                text.contains(&case_text(case, is_needed))
            })?;
        }
        design.retain(|case| !absent.contains(&case.number));
        (render(&design) == text).then_some(design)
    })
}
