//! The budget that jobs have not used, which those still making progress may.

use std::sync::Mutex;

#[derive(Default)]
pub struct SpareTime(Mutex<f64>);

impl SpareTime {
    pub fn give(&self, seconds: f64) {
        if let Ok(mut spare) = self.0.lock() {
            *spare += seconds.max(0.0);
        }
    }

    /// As much of it as there is.
    pub fn take(&self, wanted: f64) -> f64 {
        let Ok(mut spare) = self.0.lock() else { return 0.0 };
        let taken = wanted.clamp(0.0, *spare);
        *spare -= taken;
        taken
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lends_no_more_than_was_given() {
        let spare = SpareTime::default();
        spare.give(8.0);
        spare.give(-3.0);
        assert_eq!([spare.take(5.0), spare.take(-1.0), spare.take(5.0), spare.take(5.0)], [5.0, 0.0, 3.0, 0.0]);
    }
}
