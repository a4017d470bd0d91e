//! `vector.print`, and the prints of upstream's runner utilities.

use kerf_ir::{Attribute, Op, Signedness, TypeKind};
use kerf_runtime::runner::{self, Piece};

use super::{Action, case, effect};
use crate::convention::descriptor::{self, stored, stored_unranked};
use crate::data::{Compound, Data, Element, Format, Item, Scalar, Storage, shape};
use crate::fault::{Fault, Result};
use crate::machine::Machine;
use crate::scalar::wide;

/// The text of a function such as `printComma`, or of the punctuation of that name.
fn punctuation(name: &str) -> Option<&'static str> {
    Some(match name {
        "Open" | "open" => "( ",
        "Close" | "close" => " )",
        "Comma" | "comma" => ", ",
        "Newline" | "newline" => "\n",
        _ => return None,
    })
}

pub(super) fn decode(op: Op<'_>, vscale: i64) -> Result<Action> {
    let Some(ty) = op.operands().first().map(|source| source.ty()) else {
        let literal = op.attribute("stringLiteral").and_then(Attribute::as_str);
        let text = literal
            .or_else(|| punctuation(&case(op, "punctuation")?))
            .unwrap_or_default()
            .to_owned();
        return Ok(effect(move |machine, _| machine.events.print(&text, machine.budget)));
    };
    let end = case(op, "punctuation").and_then(|name| punctuation(&name)).unwrap_or_default();
    let is_unsigned = ty.element().is_index()
        || matches!(ty.element().kind(), TypeKind::Integer(_, Signedness::Unsigned));
    let printer = Printer { item: Item::of(ty, vscale)?, is_unsigned };
    let extents = if ty.rank() == Some(0) { [1][..].into() } else { shape::scaled(ty, vscale) };
    Ok(effect(move |machine, operands| {
        printer.nested(machine, &extents, operands[0].elements())?;
        machine.events.print(end, machine.budget)
    }))
}

struct Printer {
    item: Item,
    is_unsigned: bool,
}

impl Printer {
    fn nested(
        &self,
        machine: &mut Machine<'_, '_>,
        extents: &[i64],
        elements: &[Scalar],
    ) -> Result<()> {
        let Some((&rows, inner)) = extents.split_first() else {
            return self.element(machine, elements[0]);
        };
        for (number, row) in elements.chunks(elements.len() / rows as usize).enumerate() {
            machine.events.print(if number == 0 { "( " } else { ", " }, machine.budget)?;
            self.nested(machine, inner, row)?;
        }
        machine.events.print(" )", machine.budget)
    }

    fn element(&self, machine: &mut Machine<'_, '_>, element: Scalar) -> Result<()> {
        let (events, budget) = (&mut machine.events, machine.budget);
        let Some(compound) = &self.item.compound else {
            return events.print_number(element, self.item.number, self.is_unsigned, budget);
        };
        let numbers = budget.compounds.unpack(element, self.item.numbers());
        if self.item.number == Element::Int(64) {
            numbers.iter().try_for_each(|word| word.decisive("a printed number").map(drop))?;
            let (value, width) =
                (wide::from_words(&numbers), 64 * (numbers.len() as u32 - 1) + compound.last_bits);
            return events.print(
                &if self.is_unsigned { value } else { wide::signed(&value, width) }.to_string(),
                budget,
            );
        }
        for (at, &number) in numbers.iter().enumerate() {
            events.print(if at == 0 { "(" } else { "," }, budget)?;
            events.print_number(number, self.item.number, self.is_unsigned, budget)?;
        }
        events.print(")", budget)
    }
}

/// Runs the function whose name is `print` and then `name`, if there is one.
pub(super) fn call(
    machine: &mut Machine<'_, '_>,
    name: &str,
    operands: &[Data],
) -> Option<Result<()>> {
    if let (Some(text), []) = (punctuation(name), operands) {
        return Some(machine.events.print(text, machine.budget));
    }
    let Some(name) = name.strip_prefix("Memref") else {
        return match (name, operands) {
            ("String", [Data::Scalar(pointer)]) => Some(string(machine, *pointer)),
            ("Flops", _) => Some(Ok(())),
            (_, [Data::Scalar(number)]) => Some(printer(name)?.element(machine, *number)),
            _ => None,
        };
    };
    let (has_data, name) = name.strip_prefix("Shape").map_or((true, name), |rest| (false, rest));
    let ranked =
        name.split_once('d').and_then(|(rank, rest)| Some((rank.parse::<u64>().ok()?, rest)));
    let printer = printer(ranked.map_or(name, |it| it.1))?;
    let described =
        |rank, pointer| stored(machine, rank, pointer, printer.item.clone()).map(Data::from);
    let shown = match (operands, ranked) {
        ([Data::Scalar(pointer)], Some((rank, _))) => described(Scalar::new(rank), *pointer),
        ([Data::Scalar(pointer)], None) => {
            stored_unranked(machine, *pointer, printer.item.clone()).map(Data::from)
        }
        ([Data::Scalar(rank), Data::Scalar(pointer)], _) => described(*rank, *pointer),
        ([shaped], _) => Ok(shaped.clone()),
        ([_, Data::Scalar(_), .., Data::Scalar(_)], Some(_)) => {
            let words: Vec<_> = operands.iter().flat_map(Data::elements).copied().collect();
            descriptor::described(machine, &words, printer.item.clone()).map(Data::from)
        }
        _ => return None,
    };
    Some(shown.and_then(|shown| memref(machine, &printer, &shown, ranked.is_some(), has_data)))
}

/// `verifyMemRef` and then `name`: the number of unlike elements, or −1 for unlike layouts.
pub(super) fn verify(
    machine: &Machine<'_, '_>,
    name: &str,
    operands: &[Data],
) -> Option<Result<i64>> {
    let item = printer(name)?.item;
    let described = |rank, pointer| stored(machine, rank, pointer, item.clone()).map(Data::from);
    let side = |own: &[Data]| match own {
        [Data::Scalar(pointer)] => stored_unranked(machine, *pointer, item.clone()).map(Data::from),
        [Data::Scalar(rank), Data::Scalar(pointer)] => described(*rank, *pointer),
        _ => Ok(own[0].clone()),
    };
    let (found, expected) =
        operands.split_at(matches!(operands.len(), 2 | 4).then_some(operands.len() / 2)?);
    let count = || {
        let sides = [side(found)?, side(expected)?];
        let [a, b] = sides
            .each_ref()
            .map(|it| (it.shape(), it.memref().ok().map(|it| (it.offset, &it.strides))));
        if a != b {
            return Ok(-1);
        }
        let (found, expected) =
            (item.flatten(&sides[0], machine.budget)?, item.flatten(&sides[1], machine.budget)?);
        let mut unlike = 0;
        for (found, expected) in
            found.elements.chunks(item.numbers()).zip(expected.elements.chunks(item.numbers()))
        {
            let is_alike = |(a, b): (&Scalar, &Scalar)| {
                let (a, b) = (a.decisive("a verified element")?, b.decisive("a verified element")?);
                // The parts of a complex number must be equal.
                let bits = if item.compound.is_some() { 0 } else { item.number.bits() };
                Ok(item
                    .number
                    .format()
                    .map_or(a == b, |it| runner::is_close(it.decode(a), it.decode(b), bits)))
            };
            unlike += i64::from(
                found
                    .iter()
                    .zip(expected)
                    .map(is_alike)
                    .collect::<Result<Vec<_>>>()?
                    .contains(&false),
            );
        }
        Ok(unlike)
    };
    Some(count())
}

/// For the type that a function's name ends with.
fn printer(name: &str) -> Option<Printer> {
    let complex = |format| {
        let (number, shape) = (Element::Float(format), [2][..].into());
        let storage = Storage::Array(2, Box::new(Storage::Number(number)));
        Item { number, compound: Some(Compound { storage, shape, last_bits: 64 }.into()) }
    };
    let item = match name {
        "Ind" | "U64" | "I64" => Element::Int(64).into(),
        "I8" | "I16" | "I32" => Element::Int(name[1..].parse().ok()?).into(),
        "F32" => Element::Float(Format::F32).into(),
        "F64" => Element::Float(Format::F64).into(),
        "F16" | "BF16" => Element::Float(Format::named(&name.to_lowercase())?).into(),
        "C32" => complex(Format::F32),
        "C64" => complex(Format::F64),
        _ => return None,
    };
    Some(Printer { item, is_unsigned: matches!(name, "Ind" | "U64") })
}

fn memref(
    machine: &mut Machine<'_, '_>,
    printer: &Printer,
    shown: &Data,
    is_ranked: bool,
    has_data: bool,
) -> Result<()> {
    let (budget, sizes) = (machine.budget, shown.shape());
    // Where the elements lie is up to the compiler, so a check leaves it out.
    let header = match shown {
        Data::MemRef(it) if machine.mode.outside.is_none() => {
            let address = machine.addresses.of(&it.allocation)?.wrapping_add_signed(it.base);
            runner::header(is_ranked, address, it.offset, sizes, &it.strides)
        }
        _ => runner::header(is_ranked, 0, 0, sizes, &shape::dense_strides(sizes)),
    };
    machine.events.print(&header, budget)?;
    if !has_data {
        return machine.events.print("\n", budget);
    }
    budget.step(sizes.iter().map(|&size| size.max(1) as u64).fold(1, u64::saturating_mul))?;
    let mut outcome = Ok(());
    runner::data(sizes, &mut |piece| {
        outcome = outcome.clone().and_then(|()| match piece {
            Piece::Text(text) => machine.events.print(text, budget),
            // C++ prints a byte as a character.
            Piece::Element(index)
                if printer.item.number == Element::Int(8) && machine.mode.outside.is_none() =>
            {
                machine.events.print(&char::from(shown.read(index)?.bits as u8).to_string(), budget)
            }
            Piece::Element(index) => printer.element(machine, shown.read(index)?),
        });
    });
    outcome
}

/// Prints bytes up to a zero.
pub(super) fn string(machine: &mut Machine<'_, '_>, pointer: Scalar) -> Result<()> {
    let (allocation, start) = machine.addresses.resolve(pointer)?;
    let bytes = (start..).map(|at| {
        Ok::<_, Fault>(allocation.read(at, Element::Int(8))?.decisive("a printed byte")? as u8)
    });
    let bytes = bytes.take_while(|byte| !matches!(byte, Ok(0))).collect::<Result<Vec<_>>>()?;
    machine.events.print(&String::from_utf8_lossy(&bytes), machine.budget)
}
