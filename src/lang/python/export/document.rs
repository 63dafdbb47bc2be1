//! A JSON document, from slots that name its members by their paths.

use std::collections::BTreeMap;

/// Keys and leaves are in the language that the document is written in.
pub enum Node<T> {
    Leaf(T),
    Branch(BTreeMap<T, Node<T>>),
}

pub fn keys_of(slot_name: &str) -> impl Iterator<Item = &str> {
    slot_name.split('.').filter(|key| !key.is_empty())
}

impl<T: Ord + Clone + From<String> + FromIterator<T>> Node<T> {
    /// None without members.
    pub fn of(members: Vec<(Vec<T>, T)>) -> Option<Self> {
        let mut document = (!members.is_empty()).then(|| Self::Branch(BTreeMap::new()))?;
        members.into_iter().for_each(|(keys, leaf)| document.put(&keys, leaf));
        Some(document)
    }

    fn put(&mut self, keys: &[T], leaf: T) {
        match (keys.split_first(), &mut *self) {
            (None, Self::Branch(members)) if !members.is_empty() => {}
            (None, _) => *self = Self::Leaf(leaf),
            (Some((key, rest)), Self::Branch(members)) => {
                members.entry(key.clone()).or_insert(Self::Branch(BTreeMap::new())).put(rest, leaf);
            }
            (Some(_), Self::Leaf(_)) => {
                *self = Self::Branch(BTreeMap::new());
                self.put(keys, leaf);
            }
        }
    }

    /// Python and JSON have the same brackets. A sole member named `0` makes a list.
    pub fn written(&self) -> T {
        let sign = |text: &str| T::from(text.to_owned());
        match self {
            Self::Leaf(leaf) => leaf.clone(),
            Self::Branch(members) if members.keys().eq([&sign("\"0\"")]) => {
                [sign("[")].into_iter().chain(members.values().map(Self::written)).chain([sign("]")]).collect()
            }
            Self::Branch(members) => {
                let pieces =
                    members.iter().flat_map(|(key, node)| [sign(", "), key.clone(), sign(": "), node.written()]);
                [sign("{")].into_iter().chain(pieces.skip(1)).chain([sign("}")]).collect()
            }
        }
    }
}
