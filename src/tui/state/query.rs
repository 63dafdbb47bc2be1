//! The filter: terms such as `outcome:confirmed,blocked`, and fuzzy words.

use nucleo_matcher::pattern::{Atom, AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

use super::{Item, Severity};
use crate::domain::{Access, Detail, Outcome, Verdict, Weakness, named_enum};

named_enum! {
    Facet {
        Outcome = "outcome",
        Detail = "detail",
        Access = "access",
        Verdict = "verdict",
        Severity = "severity",
        Weakness = "weakness",
        Rule = "rule",
        Path = "path",
    }
}

impl Facet {
    pub fn value_of(self, item: &Item) -> Option<&str> {
        Some(match self {
            Self::Outcome => item.outcome()?.name(),
            Self::Detail => item.standing()?.detail.name(),
            Self::Access => item.standing()?.access?.name(),
            Self::Verdict => item.standing()?.verdict.map_or("none", Verdict::name),
            Self::Severity => item.severity.name(),
            Self::Weakness => item.standing()?.weakness.map_or("none", Weakness::name),
            Self::Rule => &item.row.rule_id,
            Self::Path => item.file(),
        })
    }

    /// All that it can be, unless that is any text.
    pub fn values(self) -> Option<Vec<&'static str>> {
        Some(match self {
            Self::Outcome => Outcome::ALL.iter().map(|one| one.name()).collect(),
            Self::Detail => Detail::ALL.iter().map(|one| one.name()).collect(),
            Self::Access => Access::ALL.iter().map(|one| one.name()).collect(),
            Self::Verdict => ["none"].into_iter().chain(Verdict::ALL.iter().map(|one| one.name())).collect(),
            Self::Severity => Severity::ALL.iter().map(|one| one.name()).collect(),
            Self::Weakness => Weakness::ALL.iter().map(|one| one.name()).chain(["none"]).collect(),
            Self::Rule | Self::Path => return None,
        })
    }

    /// A name counts from its start, so that the list narrows as it is typed. A rule or path counts anywhere.
    fn accepts(self, value: &str, wanted: &str) -> bool {
        let mut parts = value.as_bytes().windows(wanted.len());
        let is_wanted = |part: &[u8]| part.eq_ignore_ascii_case(wanted.as_bytes());
        if matches!(self, Self::Rule | Self::Path) { parts.any(is_wanted) } else { parts.next().is_some_and(is_wanted) }
    }
}

struct Term {
    facet: Facet,
    wanted: String,
    is_negated: bool,
}

pub struct Query {
    terms: Vec<Term>,
    fuzzy: Fuzzy,
    /// Why a term can match nothing.
    pub problem: Option<String>,
}

impl Query {
    pub fn parse(text: &str) -> Self {
        let (mut terms, mut words, mut problem) = (Vec::new(), Vec::new(), None);
        for word in text.split_whitespace() {
            let term = word.trim_start_matches('!').split_once(':');
            let Some((facet, values)) = term.and_then(|(name, values)| Some((name.parse::<Facet>().ok()?, values)))
            else {
                words.push(word);
                continue;
            };
            for wanted in values.split(',').filter(|wanted| !wanted.is_empty()) {
                if let Some(known) = facet.values().filter(|all| !all.iter().any(|one| facet.accepts(one, wanted))) {
                    problem = Some(format!("{facet} can be {}", known.join(", ")));
                }
                terms.push(Term { facet, wanted: wanted.to_owned(), is_negated: word.starts_with('!') });
            }
        }
        Self { terms, fuzzy: Fuzzy::new(&words.join(" ")), problem }
    }

    pub fn is_empty(&self) -> bool {
        self.terms.is_empty() && self.fuzzy.pattern.atoms.is_empty()
    }

    /// Terms of one facet are alternatives. `None` if the item is filtered out.
    pub fn score(&mut self, item: &Item) -> Option<u32> {
        let holds =
            |term: &Term| term.facet.value_of(item).is_some_and(|value| term.facet.accepts(value, &term.wanted));
        let any_holds = |facet| self.terms.iter().any(|term| term.facet == facet && !term.is_negated && holds(term));
        let passes = self.terms.iter().all(|term| if term.is_negated { !holds(term) } else { any_holds(term.facet) });
        if passes { self.fuzzy.score(&item.words) } else { None }
    }
}

/// The filter's text with this term put in, or taken out if it was there.
pub fn toggled(filter: &str, term: &str) -> String {
    let mut words: Vec<_> = filter.split_whitespace().collect();
    match words.iter().position(|word| *word == term) {
        Some(position) => drop(words.remove(position)),
        None => words.push(term),
    }
    words.join(" ")
}

pub struct Fuzzy {
    pattern: Pattern,
    matcher: Matcher,
    buffer: Vec<char>,
}

impl Fuzzy {
    pub fn new(words: &str) -> Self {
        let pattern = Pattern::parse(words, CaseMatching::Ignore, Normalization::Smart);
        Self { pattern, matcher: Matcher::new(Config::DEFAULT), buffer: Vec::new() }
    }

    /// The text must be in lower case. Texts that hold each word whole come first, and tie, so they keep their order.
    pub fn score(&mut self, text: &str) -> Option<u32> {
        let mut score_of = |atom: &Atom| match (atom.kind, atom.needle_text()) {
            // The library's scoring takes longer than a frame on 20,000 findings.
            (AtomKind::Fuzzy, Utf32Str::Ascii(word)) if !atom.negative => closeness(word, text),
            _ => atom.score(Utf32Str::new(text, &mut self.buffer), &mut self.matcher),
        };
        self.pattern.atoms.iter().map(|atom| score_of(atom).map(u32::from)).sum()
    }
}

/// Less for each other character between the word's own. `None` unless the text has those in order.
fn closeness(word: &[u8], text: &str) -> Option<u16> {
    let mut rest = text.bytes().enumerate();
    let mut find = |wanted: &u8| rest.find(|(_, byte)| byte == wanted).map(|(at, _)| at);
    let first = find(word.first()?)?;
    let last = word[1..].iter().try_fold(first, |_, wanted| find(wanted))?;
    let gaps = last + 1 - first - word.len();
    let is_whole = gaps == 0 || str::from_utf8(word).is_ok_and(|word| text[first..].contains(word));
    Some(if is_whole { u16::MAX } else { u16::MAX - gaps.min(255) as u16 })
}
