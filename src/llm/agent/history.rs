//! A short rolling history. With all of its failures in view, a model repeats them and each request costs more.

use std::collections::VecDeque;

use crate::llm::{ChatMessage, Reply, ToolCall, as_data};

const TURNS_IN_FULL: usize = 4;

struct Turn {
    reply: Reply,
    answer: ChatMessage,
    /// A line for each thing that was done, which is all that remains of it later.
    summaries: Vec<String>,
}

pub struct History {
    task: String,
    earlier: Vec<String>,
    turns: VecDeque<Turn>,
}

pub fn is_same(one: &ToolCall, other: &ToolCall) -> bool {
    one.name == other.name && one.arguments == other.arguments
}

impl History {
    pub fn new(task: String) -> Self {
        Self { task, earlier: Vec::new(), turns: VecDeque::new() }
    }

    pub fn add(&mut self, reply: Reply, answer: ChatMessage, summaries: Vec<String>) {
        self.turns.push_back(Turn { reply, answer, summaries });
        let surplus = self.turns.len().saturating_sub(TURNS_IN_FULL);
        self.earlier.extend(self.turns.drain(..surplus).flat_map(|turn| turn.summaries));
    }

    /// Whether the same call and its result are still in view.
    pub fn shows(&self, call: &ToolCall) -> bool {
        self.turns.iter().flat_map(|turn| &turn.reply.calls).any(|made| is_same(made, call))
    }

    pub fn messages(&self) -> Vec<ChatMessage> {
        let mut task = self.task.clone();
        if !self.earlier.is_empty() {
            task += &format!("\n\nYour earlier steps:\n{}", as_data(&self.earlier.join("\n")));
        }
        let turns =
            self.turns.iter().flat_map(|turn| [ChatMessage::Assistant(turn.reply.clone()), turn.answer.clone()]);
        [ChatMessage::User(task)].into_iter().chain(turns).collect()
    }
}
