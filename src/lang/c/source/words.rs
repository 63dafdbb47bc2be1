//! Reads meaning from the names that C programmers give.

/// `xmlReadIO_v2` gives `xml`, `read`, `io` and `v2`.
pub fn of(name: &str) -> Vec<String> {
    let letters: Vec<char> = name.chars().collect();
    let mut words = vec![String::new()];
    for (index, letter) in letters.iter().enumerate() {
        let follows_small = index > 0 && !letters[index - 1].is_uppercase();
        let starts_small = letters.get(index + 1).is_some_and(|next| next.is_lowercase());
        if !letter.is_alphanumeric() || (letter.is_uppercase() && (follows_small || starts_small)) {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| letter.is_alphanumeric()) {
            word.extend(letter.to_lowercase());
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

/// Whether one of the name's words is in the list. A listed `*word` also matches the end of a word, as in `fclose`.
pub fn has(name: &str, list: &str) -> bool {
    of(name).iter().any(|word| is_listed(word, list))
}

pub fn is_listed(word: &str, list: &str) -> bool {
    let word = word.trim_end_matches(|letter: char| letter.is_ascii_digit());
    list.split_ascii_whitespace()
        .any(|listed| listed.strip_prefix('*').map_or(word == listed, |end| word.ends_with(end)))
}

pub fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').filter(|word| !word.is_empty())
}

/// The items of a list such as `a, f(b, c)`.
pub(super) fn split_outside_brackets(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_comma = |letter: char| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        letter == ',' && depth == 0
    };
    list.split(is_comma).map(str::trim).filter(|item| !item.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_any_style_of_name() {
        assert_eq!(of("xmlReadIO_v2"), ["xml", "read", "io", "v2"]);
        assert_eq!(of("HTTPServerFree"), ["http", "server", "free"]);
        assert!(has("packInit2_", "init") && has("bzclose", "*close") && !has("append", "end"));
    }
}
