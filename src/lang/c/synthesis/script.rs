//! The input of a harness, as `helpers.c` reads it: data, and then a record for each call.

pub const MARK: &[u8] = b"\xff@@\n";
pub const MAX_NUMBERS: usize = 15;
const HEAD_BYTES: usize = 2 + 2 * MAX_NUMBERS;
pub const MAX_TURNS: u8 = 15;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Script {
    pub data: Vec<u8>,
    pub calls: Vec<Call>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Call {
    pub case: u8,
    /// The call is made again this many times, squared.
    pub turns: u8,
    pub numbers: [u16; MAX_NUMBERS],
    /// Apart by NUL.
    pub texts: Vec<u8>,
}

impl Script {
    pub fn read(mut input: &[u8]) -> Self {
        let mut records = Vec::new();
        while records.is_empty() || !input.is_empty() {
            let end = input.windows(MARK.len()).position(|window| window == MARK).unwrap_or(input.len());
            records.push(&input[..end]);
            input = input.get(end + MARK.len()..).unwrap_or_default();
        }
        // A harness reads a first record, whether or not there is one.
        records.resize(records.len().max(2), &[]);
        Self { data: records[0].to_vec(), calls: records[1..].iter().map(|record| Call::read(record)).collect() }
    }

    pub fn bytes(&self) -> Vec<u8> {
        let mut bytes = self.data.clone();
        for call in &self.calls {
            bytes.extend(MARK.iter().chain(&[call.case, call.turns]));
            bytes.extend(call.numbers.iter().flat_map(|number| number.to_le_bytes()));
            bytes.extend(&call.texts);
        }
        bytes
    }
}

impl Call {
    pub fn of(case: u8) -> Self {
        Self { case, ..Self::default() }
    }

    fn read(record: &[u8]) -> Self {
        let byte = |at: usize| record.get(at).copied().unwrap_or(0);
        Self {
            case: byte(0),
            turns: Some(byte(1)).filter(|turns| *turns <= MAX_TURNS).unwrap_or(0),
            numbers: std::array::from_fn(|index| u16::from_le_bytes([byte(2 + 2 * index), byte(3 + 2 * index)])),
            texts: record.get(HEAD_BYTES..).unwrap_or_default().to_vec(),
        }
    }

    pub fn times(&self) -> usize {
        1 + usize::from(self.turns).pow(2)
    }

    /// From the start of that text to the end of the record.
    pub fn field<'a>(&'a self, index: usize, data: &'a [u8]) -> &'a [u8] {
        self.texts.splitn(index + 1, |byte| *byte == 0).nth(index).filter(|rest| !rest.is_empty()).unwrap_or(data)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_record_means_the_same_as_one_filled_with_zeros() {
        let script = Script::read(b"data\xff@@\n\x07\xc8\x05\xff@@\n\xff@@\n");
        let mut first = Call::of(7);
        first.numbers[0] = 5;
        assert_eq!(script, Script { data: b"data".into(), calls: vec![first, Call::of(0)] });
        assert_eq!(Script::read(&script.bytes()), script);
        assert_eq!(Script::read(b"seed").calls, [Call::of(0)]);
        let call = Call { texts: b"a\0b\0".into(), ..Call::default() };
        assert_eq!([0, 1, 2].map(|index| call.field(index, b"data")), [&b"a\0b\0"[..], b"b\0", b"data"]);
    }
}
