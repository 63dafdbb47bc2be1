//! A harness before it is text.

use super::Number;
use super::script::Call;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Design {
    /// A C identifier, which tells it from the library's other designs.
    pub name: String,
    pub purpose: String,
    pub headers: Vec<String>,
    /// Calls that ready the library itself.
    pub start_up: Vec<String>,
    /// The object that it works on, if any.
    pub subject: Option<Held>,
    /// Where the library jumps to on an error, as `setjmp` takes it.
    pub landing: Option<String>,
    /// The ways to make the subject. An input's first record chooses one.
    pub constructors: Vec<ApiCase>,
    pub steps: Vec<ApiCase>,
}

/// An object that lasts for a whole run.
#[derive(Clone, Debug, PartialEq)]
pub struct Held {
    pub declaration: String,
    /// True once it has been made.
    pub test: String,
    pub release: Option<String>,
    /// It is released before the subject, which it belongs to.
    pub is_part: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ApiCase {
    pub number: u8,
    pub function: String,
    /// The likeliest first.
    pub forms: Vec<Form>,
    pub chosen: usize,
    pub order: Order,
    /// A step that must have been taken before it.
    pub needs: Option<u8>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    #[default]
    Any,
    /// It is taken once, before the steps that may come in any order.
    First,
    Last,
}

/// All that repairs can change in a case: its number, form, place, and the step that it needs.
pub type Variant = (u8, usize, Order, Option<u8>);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Form {
    pub lines: Vec<String>,
    /// The API's functions, in the order of the lines.
    pub calls: Vec<String>,
    pub numbers: Vec<Number>,
    pub fields: Vec<Field>,
    pub bindings: Vec<Binding>,
    /// It tests that its objects are of the type that the function wants.
    pub is_guarded: bool,
    pub doubts: Vec<Doubt>,
    /// Definitions of callbacks.
    pub stubs: Vec<String>,
    pub companions: Vec<Held>,
    /// Its guessed numbers are constants, or else usual sizes.
    pub is_tame: bool,
    pub has_usual_sizes: bool,
    /// A guess at who owns what, and at which status means failure.
    pub is_first_guess: bool,
    /// A step that reads the other way round whether its object was made. If that is wrong, the step is never taken.
    pub reverses_maker: bool,
}

/// Which part of a record an argument comes from.
#[derive(Clone, Debug, PartialEq)]
pub struct Binding {
    pub function: String,
    pub position: usize,
    pub slot: Slot,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Slot {
    Number(usize),
    Text(usize),
}

/// One of a record's texts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// Something to parse, or the content of a file.
    Data,
    Name,
    /// As `fopen` takes it.
    Mode,
}

/// Where a form may break a contract that the header's types do not state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    JoinsObjects,
    /// It hands over a part of the subject.
    PassesPart,
    MayFreeSubject,
    FillsStruct,
    /// It gives raw bytes for numbers that may be indices, or for a buffer that an earlier call should have filled.
    FillsItems,
    StubsCallback,
    PassesNull,
    /// Its numbers are constants, which no control can vary.
    FixesNumbers,
    /// It takes arguments from a test, as they stand there.
    CopiesConstants,
}

impl ApiCase {
    pub fn form(&self) -> &Form {
        &self.forms[self.chosen]
    }

    pub fn variant(&self) -> Variant {
        (self.number, self.chosen, self.order, self.needs)
    }

    /// Changes the numbers for which `raw` gives two bytes.
    pub fn renumber(&self, call: &mut Call, raw: impl Fn(&Number) -> Option<u16>) {
        for (own, number) in call.numbers.iter_mut().zip(&self.form().numbers) {
            *own = raw(number).unwrap_or(*own);
        }
    }

    /// A call as an ordinary user would make it. Each `variety` gives another.
    pub fn sample(&self, variety: usize) -> Call {
        let mut call = Call::of(self.number);
        self.renumber(&mut call, |number| Some(number.sample(variety)));
        // A missing text is the input's data, and only the last ones can be missing.
        let fields = &self.form().fields;
        let own = fields.iter().rposition(|field| *field != Field::Data).map_or(0, |last| last + 1);
        for field in &fields[..own] {
            let samples: &[&str] = if *field == Field::Mode { &["rb", "wb"] } else { &["a", "1", "b"] };
            call.texts.extend(samples[variety % samples.len()].bytes().chain([0]));
        }
        call
    }
}

impl Design {
    pub fn cases(&self) -> impl Iterator<Item = &ApiCase> {
        self.constructors.iter().chain(&self.steps)
    }

    pub fn case_mut(&mut self, number: u8) -> Option<&mut ApiCase> {
        self.constructors.iter_mut().chain(&mut self.steps).find(|case| case.number == number)
    }

    /// What the record at this position of an input does.
    pub fn case_at(&self, position: usize, call: &Call) -> Option<&ApiCase> {
        let cases = if position == 0 && self.subject.is_some() { &self.constructors } else { &self.steps };
        cases.iter().find(|case| case.number == call.case)
    }

    /// The position of the first record that is a step.
    pub fn first_step(&self) -> usize {
        usize::from(self.subject.is_some())
    }

    /// A step goes with the one that it needs.
    pub fn retain(&mut self, keeps: impl Fn(&ApiCase) -> bool) {
        self.constructors.retain(&keeps);
        self.steps.retain(&keeps);
        let is_stranded = |steps: &[ApiCase], step: &ApiCase| {
            step.needs.is_some_and(|one| steps.iter().all(|other| other.number != one))
        };
        while let Some(position) = self.steps.iter().position(|step| is_stranded(&self.steps, step)) {
            self.steps.remove(position);
        }
    }

    pub fn is_empty(&self) -> bool {
        if self.subject.is_some() { self.constructors.is_empty() } else { self.steps.is_empty() }
    }
}
