//! C's string literals.

/// The bytes of a string literal, up to any NUL.
pub(super) fn unescaped(literal: &str) -> Vec<u8> {
    let inside = literal.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or_default();
    let (mut bytes, mut rest) = (Vec::new(), inside.as_bytes());
    while !rest.is_empty() {
        let (byte, used) = match rest {
            [b'\\', high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', ..] => {
                ((high & 7) << 6 | (middle & 7) << 3 | low & 7, 4)
            }
            [b'\\', letter, ..] => {
                (b"abtnvfr".iter().zip(7..).find(|(own, _)| *own == letter).map_or(*letter, |(_, code)| code), 2)
            }
            _ => (rest[0], 1),
        };
        bytes.push(byte);
        rest = &rest[used..];
    }
    bytes.split(|byte| *byte == 0).next().unwrap_or_default().to_vec()
}

#[cfg(test)]
mod tests {
    #[test]
    fn reads_a_literal_as_clang_prints_it() {
        assert_eq!(super::unescaped(r#""a\"\\\n\357\000b""#), b"a\"\\\n\xef");
    }
}
