//! C's string literals.

/// The bytes of a literal, with or without its quotes. It may hold NUL.
pub fn bytes_of(literal: &str) -> Vec<u8> {
    let inside = literal.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(literal);
    let (mut bytes, mut rest) = (Vec::new(), inside.as_bytes());
    let number = |escape: &[u8], start: usize, radix| {
        let digits = escape.iter().take(4).skip(start).map_while(|digit| char::from(*digit).to_digit(radix));
        digits.fold((0u8, start), |(sum, used), digit| (sum.wrapping_mul(radix as u8) + digit as u8, used + 1))
    };
    while !rest.is_empty() {
        let (byte, used) = match rest {
            [b'\\', b'0'..=b'7', ..] => number(rest, 1, 8),
            [b'\\', b'x', ..] => number(rest, 2, 16),
            [b'\\', letter, ..] => {
                (b"abtnvfr".iter().zip(7..).find(|(own, _)| *own == letter).map_or(*letter, |(_, code)| code), 2)
            }
            _ => (rest[0], 1),
        };
        bytes.extend((!rest.starts_with(b"\\\n")).then_some(byte));
        rest = &rest[used..];
    }
    bytes
}

/// Up to any NUL.
pub fn string_of(literal: &str) -> Vec<u8> {
    bytes_of(literal).into_iter().take_while(|byte| *byte != 0).collect()
}

pub(super) fn written(bytes: impl IntoIterator<Item = u8>) -> String {
    format!("\"{}\"", bytes.into_iter().map(|byte| format!("\\{byte:03o}")).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_a_literal_as_clang_prints_it_and_as_people_write_it() {
        assert_eq!(string_of(r#""a\"\\\n\357\000b""#), b"a\"\\\n\xef");
        assert_eq!(bytes_of("\"\\0\\x7f\\33[\\\nz\""), b"\0\x7f\x1b[z");
        assert_eq!(bytes_of(&written(*b"\x89P\0")), b"\x89P\0");
    }
}
