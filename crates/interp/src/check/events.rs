//! Whether two runs print the same, and make the same calls of code outside, in the same order.

use super::compare::{Reading, compare_arrays, compare_numbers};
use super::doubt::unknown_meaning;
use crate::events::{Call, Event, Notation};
use crate::fault::{Fault, Result};

/// The most characters of a text that a message quotes.
const MAX_QUOTED: usize = 40;

/// Counts the numbers that it compares, and gives the first difference as a fault.
pub(super) fn compare_events(old: &[Event], new: &[Event]) -> Result<usize> {
    let (mut compared, mut printed, mut calls) = (0, 0, 0);
    for at in 0..old.len().max(new.len()) {
        compared += match (old.get(at), new.get(at)) {
            (Some(Event::Text(old)), Some(Event::Text(new))) if old == new => 0,
            (Some(Event::Number(old, expected)), Some(Event::Number(new, found))) => {
                printed += 1;
                let readings = [old, new].map(|&it| Reading {
                    element: it.element(),
                    is_unsigned: it == Notation::Unsigned,
                });
                compare_numbers(
                    format_args!("printed number {printed}"),
                    readings,
                    *expected,
                    *found,
                )?
            }
            (Some(Event::Call(old)), Some(Event::Call(new))) if are_alike(old, new) => {
                calls += 1;
                compare_operands(old, new, calls)?
            }
            (old_event, new_event) => {
                // An op of a loaded dialect may be pure, and then passes may move or merge it.
                let mut all = old.iter().chain(new).filter_map(as_call);
                if let Some(call) = all.find(|call| call.callee.is_registered) {
                    return Err(unknown_meaning(
                        &call.callee.name,
                        "does not run at the same points afterwards",
                    ));
                }
                let (was, is) = (describe(old_event, new_event), describe(new_event, old_event));
                let mut fault =
                    Fault::undefined(format!("effect {} was {was}, and is now {is}", at + 1));
                fault.0.position =
                    old_event.and_then(as_call).and_then(|call| call.callee.position.clone());
                return Err(fault);
            }
        };
    }
    Ok(compared)
}

fn as_call(event: &Event) -> Option<&Call> {
    if let Event::Call(call) = event { Some(call) } else { None }
}

fn are_alike(old: &Call, new: &Call) -> bool {
    old.callee.fingerprint == new.callee.fingerprint
}

fn compare_operands(old: &Call, new: &Call, call: usize) -> Result<usize> {
    let name = &old.callee.name;
    if !old.operands.iter().map(|it| it.0).eq(new.operands.iter().map(|it| it.0)) {
        return Err(unknown_meaning(name, "takes other types afterwards"));
    }
    let compare = |(number, ((element, expected), (_, found))): (
        usize,
        (&(_, std::rc::Rc<_>), &(_, std::rc::Rc<_>)),
    )| {
        let what = format_args!("in call {call} of outside code, operand {number} of {name}");
        compare_arrays(what, Reading { element: *element, is_unsigned: false }, expected, found)
    };
    old.operands.iter().zip(&new.operands).enumerate().map(compare).sum::<Result<_>>().map_err(
        |mut fault| {
            fault.0.position.clone_from(&old.callee.position);
            fault
        },
    )
}

/// Of a text, the part from where it departs from `other`.
fn describe(event: Option<&Event>, other: Option<&Event>) -> String {
    match (event, other) {
        (None, _) => "nothing".to_owned(),
        (Some(Event::Call(call)), _) => format!("a call of {}", call.callee.name),
        (Some(Event::Text(text)), Some(Event::Text(other))) => {
            let same = text.chars().zip(other.chars()).take_while(|(a, b)| a == b).count();
            let rest: String =
                text.chars().skip(same.saturating_sub(MAX_QUOTED / 2)).take(MAX_QUOTED).collect();
            format!("a print of {rest:?}")
        }
        (Some(event), _) => format!(
            "a print of {:?}",
            event.to_string().chars().take(MAX_QUOTED).collect::<String>()
        ),
    }
}
