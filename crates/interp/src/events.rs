//! What a run does to the world outside it, in order: prints, and calls of code that it can't see.

use std::fmt;
use std::rc::Rc;

use kerf_ir::Position;
use kerf_runtime::runner;

use crate::data::{Array, Budget, Element, Format, Scalar, signed};
use crate::fault::Result;

#[derive(Default)]
pub(crate) struct Events {
    pub all: Vec<Event>,
    /// How many of them are calls.
    pub calls: u64,
}

/// Prints are kept as text and numbers, so that it doesn't matter which op made them.
pub(crate) enum Event {
    Text(String),
    /// Widened to 64 bits.
    Number(Notation, Scalar),
    Call(Box<Call>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Notation {
    Signed,
    Unsigned,
    Float,
}

/// A call of an external function, or a run of an unknown op.
pub(crate) struct Call {
    pub callee: Rc<Callee>,
    pub operands: Vec<(Element, Rc<Array>)>,
}

pub(crate) struct Callee {
    /// As a message names it.
    pub name: String,
    /// The same for equal ops in any version.
    pub fingerprint: u64,
    /// Whether it is an op that a loaded dialect defines, which passes may know more about.
    pub is_registered: bool,
    pub position: Option<Position>,
}

impl Events {
    pub fn print(&mut self, text: &str, budget: &Budget) -> Result<()> {
        match self.all.last_mut() {
            Some(Event::Text(earlier)) => earlier.push_str(text),
            _ if text.is_empty() => {}
            _ => self.all.push(Event::Text(text.to_owned())),
        }
        budget.spend(text.len() + size_of::<Event>())
    }

    pub fn print_number(
        &mut self,
        number: Scalar,
        element: Element,
        is_unsigned: bool,
        budget: &Budget,
    ) -> Result<()> {
        let (notation, bits) = match element {
            Element::Float(format) => (Notation::Float, format.decode(number.bits).to_bits()),
            Element::Int(1) => (Notation::Unsigned, number.bits),
            Element::Int(_) if is_unsigned => (Notation::Unsigned, number.bits),
            Element::Int(bits) => (Notation::Signed, signed(number.bits, bits) as u64),
        };
        let is_negative = notation == Notation::Signed && (bits as i64) < 0;
        let notation =
            if notation == Notation::Float || is_negative { notation } else { Notation::Unsigned };
        self.all.push(Event::Number(notation, Scalar { bits, ..number }));
        budget.spend(size_of::<Event>())
    }

    pub fn call(&mut self, call: Call, budget: &Budget) -> Result<()> {
        self.all.push(Event::Call(Box::new(call)));
        self.calls += 1;
        budget.step(8)?;
        budget.spend(size_of::<Event>() + size_of::<Call>())
    }
}

impl Notation {
    pub fn element(self) -> Element {
        if self == Self::Float { Element::Float(Format::F64) } else { Element::Int(64) }
    }
}

/// What it prints.
impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            Self::Number(Notation::Float, number) => {
                f.write_str(&runner::float(f64::from_bits(number.bits)))
            }
            Self::Number(Notation::Signed, number) => write!(f, "{}", number.bits as i64),
            Self::Number(Notation::Unsigned, number) => write!(f, "{}", number.bits),
            Self::Call(_) => Ok(()),
        }
    }
}
