//! The findings: which are shown, in what order, and which are marked.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use super::{Cursor, Item, Loaded, Query};
use crate::domain::{Detail, Row, named_enum};

named_enum! {
    Order {
        Severity = "severity",
        Outcome = "outcome",
        Access = "access",
        Path = "path",
        Rule = "rule",
        Weakness = "weakness",
        Scan = "scan",
    }
}

named_enum! {
    Grouping {
        Nothing = "none",
        Rule = "rule",
        File = "file",
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum ListRow {
    /// Its members, as positions in `shown`.
    Group(Range<usize>),
    Finding(usize),
}

#[derive(Default)]
pub struct Totals {
    pub details: [usize; Detail::ALL.len()],
    pub reviewed: usize,
    pub loaded: usize,
}

pub struct List {
    pub items: Vec<Item>,
    pub filter: String,
    pub filter_problem: Option<String>,
    pub order: Order,
    pub grouping: Grouping,
    /// The items that pass the filter, in order.
    pub shown: Vec<usize>,
    pub rows: Vec<ListRow>,
    pub cursor: Cursor,
    pub marks: BTreeSet<usize>,
    /// The row at which a range began.
    pub anchor: Option<usize>,
    pub totals: Totals,
    folded: HashSet<String>,
    /// Every item in order, kept so that typing a filter does not sort them again.
    sorted: Vec<usize>,
}

impl List {
    pub fn new(rows: &[Row], filter: &str, order: Order, grouping: Grouping) -> Self {
        let mut list = Self {
            items: rows.iter().cloned().map(Item::new).collect(),
            filter: filter.to_owned(),
            filter_problem: None,
            order,
            grouping,
            shown: Vec::new(),
            rows: Vec::new(),
            cursor: Cursor::default(),
            marks: BTreeSet::new(),
            anchor: None,
            totals: Totals::default(),
            folded: HashSet::new(),
            sorted: Vec::new(),
        };
        list.sort_by(order);
        list
    }

    /// On a group's heading, its first finding.
    pub fn current(&self) -> Option<usize> {
        self.members(self.rows.get(self.cursor.at)?).first().copied()
    }

    pub fn members<'a>(&'a self, row: &'a ListRow) -> &'a [usize] {
        match row {
            ListRow::Group(range) => &self.shown[range.clone()],
            ListRow::Finding(item) => std::slice::from_ref(item),
        }
    }

    pub fn group_of(&self, item: usize) -> &str {
        match self.grouping {
            Grouping::Nothing => "",
            Grouping::Rule => &self.items[item].row.rule_id,
            Grouping::File => self.items[item].file(),
        }
    }

    pub fn is_folded(&self, item: usize) -> bool {
        self.folded.contains(self.group_of(item))
    }

    pub fn toggle_fold(&mut self, item: usize) {
        let group = self.group_of(item).to_owned();
        if !self.folded.remove(&group) {
            self.folded.insert(group);
        }
        self.lay_rows();
    }

    /// The cursor goes to the heading of the group that it was in.
    pub fn toggle_all_folds(&mut self) {
        let Some(current) = self.current().filter(|_| self.grouping != Grouping::Nothing) else { return };
        let groups = self.shown.iter().filter(|_| !self.is_folded(current)).map(|item| self.group_of(*item).to_owned());
        (self.folded, self.anchor) = (groups.collect(), None);
        self.lay_rows();
        self.cursor.at = self.rows.iter().position(|row| self.members(row).contains(&current)).unwrap_or(0);
    }

    /// Moves to the finding, even if that takes opening its group or dropping the filter.
    pub fn go_to(&mut self, item: usize) {
        if !self.shown.contains(&item) {
            self.set_filter(String::new());
        }
        if self.is_folded(item) {
            self.toggle_fold(item);
        }
        self.cursor.at = self.rows.iter().position(|row| *row == ListRow::Finding(item)).unwrap_or(0);
    }

    /// Goes round from the cursor.
    pub fn next_unreviewed(&self, except: &[usize]) -> Option<usize> {
        let except: HashSet<_> = except.iter().collect();
        let here = self.current().and_then(|current| self.shown.iter().position(|item| *item == current))?;
        let is_on_heading = matches!(self.rows[self.cursor.at], ListRow::Group(_));
        let (before, after) = self.shown.split_at(here + usize::from(!is_on_heading));
        after.iter().chain(before).copied().find(|item| self.items[*item].verdict().is_none() && !except.contains(item))
    }

    pub fn set_filter(&mut self, filter: String) {
        self.filter = filter;
        self.anchor = None;
        self.arrange(None);
        self.cursor = Cursor::default();
    }

    pub fn sort_by(&mut self, order: Order) {
        self.order = order;
        self.anchor = None;
        self.sort();
        self.arrange(None);
        self.cursor = Cursor::default();
    }

    pub fn group_by(&mut self, grouping: Grouping) {
        let current = self.current();
        (self.grouping, self.anchor) = (grouping, None);
        self.folded.clear();
        self.arrange(None);
        current.into_iter().for_each(|item| self.go_to(item));
    }

    pub fn load(&mut self, loaded: Vec<(usize, Result<Loaded, String>)>) {
        let mut has_changed = false;
        let was_loading = self.totals.loaded < self.items.len();
        for (index, loaded) in loaded {
            let item = &mut self.items[index];
            let before = item.standing().copied();
            self.totals.loaded += usize::from(item.loaded.is_none());
            item.load(loaded);
            has_changed |= before.as_ref() != item.standing();
            for (standing, by) in [(before, -1), (item.standing().copied(), 1)] {
                let Some(standing) = standing else { continue };
                let count = |total: &mut usize| *total = total.saturating_add_signed(by);
                count(&mut self.totals.details[standing.detail as usize]);
                standing.verdict.inspect(|_| count(&mut self.totals.reviewed));
            }
        }
        let is_order_live = matches!(self.order, Order::Outcome | Order::Access | Order::Weakness);
        if has_changed && is_order_live {
            self.sort();
        }
        if has_changed && (is_order_live || !self.filter.is_empty()) {
            // Until the analyst moves, the cursor belongs at the top, whichever finding comes to be there.
            if was_loading && self.cursor.at == 0 { self.arrange(None) } else { self.arrange_in_place() }
        }
    }

    /// The cursor and the range stay on their findings, and the finding being read does not vanish.
    fn arrange_in_place(&mut self) {
        let identify = |list: &Self, row: &ListRow| (matches!(row, ListRow::Group(_)), list.members(row)[0]);
        let held = [Some(self.cursor.at), self.anchor].map(|at| Some(identify(self, self.rows.get(at?)?)));
        self.arrange(self.current());
        let [at, anchor] = held.map(|held| {
            let (is_group, item) = held?;
            self.rows.iter().position(|row| match row {
                ListRow::Group(range) => is_group && self.group_of(self.shown[range.start]) == self.group_of(item),
                ListRow::Finding(other) => !is_group && *other == item,
            })
        });
        (self.cursor.at, self.anchor) = (at.unwrap_or(0), anchor);
    }

    fn sort(&mut self) {
        let items = &self.items;
        self.sorted = (0..items.len()).collect();
        let last_if_none = |rank: Option<usize>| rank.unwrap_or(usize::MAX);
        let weakness = |item: &Item| item.standing()?.weakness.map(|one| one as usize);
        let detail = |at: usize| last_if_none(items[at].standing().map(|one| one.detail as usize));
        let access = |at: usize| last_if_none(items[at].standing().and_then(|one| one.access).map(|one| one as usize));
        match self.order {
            Order::Scan => {}
            Order::Path => self.sorted.sort_by_key(|at| (items[*at].file(), items[*at].row.line)),
            Order::Rule => self.sorted.sort_by_key(|at| &items[*at].row.rule_id),
            Order::Severity => self.sorted.sort_by_key(|at| items[*at].severity),
            Order::Outcome => self.sorted.sort_by_cached_key(|at| (detail(*at), access(*at), items[*at].severity)),
            Order::Access => self.sorted.sort_by_cached_key(|at| (access(*at), detail(*at), items[*at].severity)),
            Order::Weakness => {
                self.sorted.sort_by_cached_key(|at| (last_if_none(weakness(&items[*at])), items[*at].severity));
            }
        }
    }

    /// The best matches come first, and a group comes where its first finding would.
    fn arrange(&mut self, kept: Option<usize>) {
        let mut query = Query::parse(&self.filter);
        let mut shown = self.sorted.clone();
        if !query.is_empty() {
            // In the order in which they lie in memory.
            let scores: Vec<_> = self.items.iter().map(|item| query.score(item)).collect();
            let score = |at: usize| Some((scores[at].or((kept == Some(at)).then_some(0))?, at));
            let mut scored: Vec<_> = shown.into_iter().filter_map(score).collect();
            scored.sort_by_key(|(score, _)| Reverse(*score));
            shown = scored.into_iter().map(|(_, at)| at).collect();
        }
        if self.grouping != Grouping::Nothing {
            let mut ranks = HashMap::new();
            shown.sort_by_cached_key(|at| {
                let next = ranks.len();
                *ranks.entry(self.group_of(*at)).or_insert(next)
            });
        }
        (self.shown, self.filter_problem) = (shown, query.problem);
        self.lay_rows();
    }

    fn lay_rows(&mut self) {
        let (mut rows, mut start) = (Vec::with_capacity(self.shown.len()), 0);
        let is_grouped = self.grouping != Grouping::Nothing;
        for group in self.shown.chunk_by(|one, other| !is_grouped || self.group_of(*one) == self.group_of(*other)) {
            rows.extend(is_grouped.then_some(ListRow::Group(start..start + group.len())));
            if !self.is_folded(group[0]) {
                rows.extend(group.iter().copied().map(ListRow::Finding));
            }
            start += group.len();
        }
        self.rows = rows;
    }
}
