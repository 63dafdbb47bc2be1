//! Lays Python expressions out. Other people's text appears only inside string literals or escaped comments.

use crate::domain::text::printable;

const WIDTH: usize = 80;

/// A Python expression that is written on one line if it fits.
pub enum Code {
    Atom(String),
    Group {
        open: String,
        items: Vec<Code>,
        close: char,
    },
    /// An item of a group, under a comment.
    Remarked(String, Box<Code>),
}

pub fn atom(text: impl Into<String>) -> Code {
    Code::Atom(text.into())
}

pub fn call(name: &str, items: Vec<Code>) -> Code {
    Code::Group { open: format!("{name}("), items, close: ')' }
}

pub fn list(prefix: &str, items: impl Iterator<Item = Code>) -> Code {
    Code::Group { open: format!("{prefix}["), items: items.collect(), close: ']' }
}

pub fn dict(prefix: &str, members: impl Iterator<Item = Code>) -> Code {
    Code::Group { open: format!("{prefix}{{"), items: members.collect(), close: '}' }
}

impl Code {
    /// None if it holds a comment.
    fn flat(&self) -> Option<String> {
        match self {
            Self::Atom(text) => Some(text.clone()),
            Self::Group { open, items, close } => {
                Some(format!("{open}{}{close}", items.iter().map(Self::flat).collect::<Option<Vec<_>>>()?.join(", ")))
            }
            Self::Remarked(..) => None,
        }
    }

    pub fn written(&self, indent: usize) -> String {
        let margin = " ".repeat(indent);
        match self {
            Self::Atom(text) => text.clone(),
            Self::Remarked(remark, code) => format!("# {}\n{margin}{}", printable(remark), code.written(indent)),
            Self::Group { open, items, close } => {
                self.flat().filter(|flat| indent + flat.chars().count() < WIDTH).unwrap_or_else(|| {
                    let line = |item: &Self| format!("{margin}    {},\n", item.written(indent + 4));
                    format!("{open}\n{}{margin}{close}", items.iter().map(line).collect::<String>())
                })
            }
        }
    }
}

/// The escapes that [`printable`] writes are Python's too.
pub fn string(text: &str) -> String {
    format!("\"{}\"", printable(&text.replace('\\', "\\\\").replace('"', "\\\"")))
}

pub fn comment(text: &str) -> String {
    let mut lines = vec!["#".to_owned()];
    for word in printable(text).split(' ') {
        match lines.last_mut() {
            Some(line) if line.len() == 1 || line.chars().count() + word.chars().count() < WIDTH => {
                *line += &format!(" {word}")
            }
            _ => lines.push(format!("# {word}")),
        }
    }
    lines.join("\n") + "\n"
}
