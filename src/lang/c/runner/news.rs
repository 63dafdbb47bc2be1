//! The inputs that did something new under libFuzzer, as `driver.c` writes them.

pub(super) const MAX_NEWS_BYTES: u64 = 1 << 30;

#[derive(Debug, PartialEq)]
pub(super) struct News {
    pub input: Vec<u8>,
    pub features: Vec<u32>,
    pub leaks: bool,
    /// A second run took the same edges.
    pub is_steady: bool,
}

fn numbers(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect()
}

/// The fuzzer may have been ended while it wrote the last one.
pub(super) fn read(mut file: &[u8]) -> Vec<News> {
    let next = || {
        let [size, count, leaks, is_steady] = numbers(file.split_off(..16)?)[..] else { return None };
        let features = numbers(file.split_off(..4 * count as usize)?);
        let input = file.split_off(..size as usize)?.to_vec();
        Some(News { input, features, leaks: leaks != 0, is_steady: is_steady != 0 })
    };
    std::iter::from_fn(next).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_whole_records_and_no_part_of_one() {
        let record = [[2u32, 1, 0, 1, 77].map(u32::to_ne_bytes).concat(), b"ab".to_vec()].concat();
        let whole = News { input: b"ab".into(), features: vec![77], leaks: false, is_steady: true };
        assert_eq!(read(&[&record[..], &record[..21]].concat()), [whole]);
    }
}
