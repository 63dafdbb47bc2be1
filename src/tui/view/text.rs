//! Measures, cuts and wraps styled text by the columns that it takes.

use std::time::Duration;

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::domain::text::printable;

pub type Spans = Vec<Span<'static>>;

/// More than any screen holds. The rest of a longer line is not laid out.
const MAX_GRAPHEMES: usize = 20_000;

struct Glyph<'a> {
    text: &'a str,
    width: usize,
    style: Style,
}

fn glyphs<'a>(spans: &'a [Span<'static>]) -> impl Iterator<Item = Glyph<'a>> {
    let of_span = |span: &'a Span| {
        span.content.graphemes(true).map(|text| Glyph { text, width: text.width(), style: span.style })
    };
    spans.iter().flat_map(of_span).take(MAX_GRAPHEMES)
}

fn joined<'a>(glyphs: impl IntoIterator<Item = Glyph<'a>>) -> Spans {
    let mut spans = Spans::new();
    for glyph in glyphs {
        match spans.last_mut() {
            Some(last) if last.style == glyph.style => last.content.to_mut().push_str(glyph.text),
            _ => spans.push(Span::styled(glyph.text.to_owned(), glyph.style)),
        }
    }
    spans
}

pub fn width_of(spans: &[Span]) -> usize {
    spans.iter().map(Span::width).sum()
}

pub fn blank(width: usize) -> Span<'static> {
    Span::raw(" ".repeat(width))
}

/// Leaves out the first `skipped` columns, and ends in `…` if the rest is too wide.
pub fn cut(spans: Spans, skipped: usize, width: usize) -> Spans {
    let is_too_wide = width_of(&spans) > skipped + width;
    if skipped == 0 && !is_too_wide {
        return spans;
    }
    let (end, mut column) = (skipped + width.saturating_sub(usize::from(is_too_wide)), 0);
    let placed = glyphs(&spans).map(|glyph| {
        column += glyph.width;
        (column - glyph.width, glyph)
    });
    let kept = placed.take_while(|(start, glyph)| start + glyph.width <= end).filter(|(start, _)| *start >= skipped);
    let mut kept = joined(kept.map(|(_, glyph)| glyph));
    let style = kept.last().map(|last| last.style).unwrap_or_default();
    kept.extend((is_too_wide && width > 0).then(|| Span::styled("…", style)));
    kept
}

/// Exactly so wide.
pub fn fitted(spans: Spans, width: usize) -> Spans {
    let mut spans = cut(spans, 0, width);
    spans.push(blank(width.saturating_sub(width_of(&spans))));
    spans
}

/// The right part is kept whole, at the right edge.
pub fn justified(left: Spans, right: Spans, width: usize) -> Line<'static> {
    [fitted(left, width.saturating_sub(width_of(&right))), right].concat().into()
}

/// The end of the text, which in a path says the most.
pub fn tail(text: &str, width: usize) -> String {
    let text = printable(text);
    if text.width() <= width {
        return text.into_owned();
    }
    let mut taken = 1;
    let kept = text.grapheme_indices(true).rev().take_while(|(_, grapheme)| {
        taken += grapheme.width();
        taken <= width
    });
    format!("…{}", &text[kept.last().map_or(text.len(), |(start, _)| start)..])
}

/// Rows after the first begin with `indent` spaces. No character is dropped.
pub fn wrapped(spans: Spans, width: usize, indent: usize) -> Vec<Spans> {
    if width_of(&spans) <= width {
        return vec![spans];
    }
    let (mut rows, mut row, mut used) = (Vec::new(), Vec::<Glyph>::new(), 0);
    for glyph in glyphs(&spans) {
        while used + glyph.width > width && !row.is_empty() {
            let rest = row.split_off(break_in(&row));
            rows.push(joined(std::mem::replace(&mut row, rest)));
            used = indent + row.iter().map(|glyph| glyph.width).sum::<usize>();
        }
        used += glyph.width;
        row.push(glyph);
    }
    rows.push(joined(row));
    rows.iter_mut().skip(1).for_each(|row| row.insert(0, blank(indent)));
    rows
}

/// After a space, or else after punctuation, unless that would leave half the row empty.
fn break_in(row: &[Glyph]) -> usize {
    let after =
        |signs: &str| row.iter().rposition(|glyph| signs.contains(glyph.text)).filter(|at| *at >= row.len() / 2);
    after(" ").or_else(|| after(",./:&")).map_or(row.len(), |at| at + 1)
}

pub fn clock(time: Duration) -> String {
    format!("{}:{:02}", time.as_secs() / 60, time.as_secs() % 60)
}

/// Such as `8.1k`.
pub fn compact(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        1000..1_000_000 => format!("{:.1}k", count as f64 / 1e3),
        _ => format!("{:.1}M", count as f64 / 1e6),
    }
}

/// A stored time, without its `T` and `Z`.
pub fn moment(time: &str) -> String {
    time.replacen('T', " ", 1).replacen('Z', " UTC", 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plain(spans: &[Span]) -> String {
        spans.iter().map(|span| span.content.as_ref()).collect()
    }

    #[test]
    fn wide_characters_never_overrun_and_none_is_lost() {
        let text = "a 漢字漢字 e\u{301}👩‍🔬 words and more";
        for width in 2..30 {
            let spans = || vec![Span::raw(text)];
            let rows = wrapped(spans(), width, 0);
            assert!(rows.iter().all(|row| width_of(row) <= width), "{width}");
            assert_eq!(plain(&rows.concat()), text);
            assert!(wrapped(spans(), width + 4, 4).iter().all(|row| width_of(row) <= width + 4), "{width}");
            assert_eq!(width_of(&fitted(spans(), width)), width);
            assert!(width_of(&cut(spans(), 3, width)) <= width && tail(text, width).width() <= width);
        }
    }

    #[test]
    fn a_cut_is_marked() {
        assert_eq!(plain(&cut(vec![Span::raw("abcdefgh")], 2, 4)), "cde…");
        assert_eq!(tail("shop/views.py", 9), "…views.py");
    }
}
