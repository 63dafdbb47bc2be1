//! A position in a list, and the part of the list that is on screen.

use std::ops::Range;

/// Rows kept in sight beyond the cursor.
const MARGIN: usize = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cursor {
    pub at: usize,
    pub top: usize,
}

impl Cursor {
    pub fn step(&mut self, by: isize, length: usize) {
        self.at = self.at.saturating_add_signed(by).min(length.saturating_sub(1));
    }

    /// Scrolls no further than it must to show the cursor.
    pub fn reveal(&mut self, length: usize, height: usize) {
        self.step(0, length);
        let margin = MARGIN.min(height.saturating_sub(1) / 2);
        let lowest = (self.at + margin + 1).saturating_sub(height);
        self.top = self.top.max(lowest).min(self.at.saturating_sub(margin)).min(length.saturating_sub(height));
    }

    /// The window for a short list that keeps no scroll position.
    pub fn around(at: usize, length: usize, height: usize) -> Range<usize> {
        let mut cursor = Self { at, top: 0 };
        cursor.reveal(length, height);
        cursor.window(length, height)
    }

    pub fn window(self, length: usize, height: usize) -> Range<usize> {
        self.top.min(length)..(self.top + height).min(length)
    }
}
