//! The convention of `kerf-to-llvm`, and the runtime that its code calls.
//!
//! This is written from docs/architecture.md, and shares nothing with the compiler or the runtime.

use kerf_ir::{Attribute, Op, Type};

use super::descriptor::{described, is_buffer, lower, read_words, row_of_words};
use crate::arguments::place;
use crate::data::{
    Addresses, Allocation, Array, Data, Element, Format, Item, Numbers, Owner, Scalar, Values,
    shape,
};
use crate::fault::{Fault, Result};
use crate::function::Function;
use crate::literal::Literal;
use crate::machine::Machine;
use crate::ops::{Factor, Loop, Products};
use crate::scalar::ScalarOp;

/// What the names of its functions start with.
pub(crate) const PREFIX: &str = "kerf.";

/// The functions in the context, in order. They are numbered after the program's symbols.
const SERVICES: usize = 5;
const WORD: Element = Element::Int(64);

pub(super) fn call<'m>(
    function: &Function<'_, 'm>,
    machine: &mut Machine<'_, 'm>,
    arguments: &[Data],
) -> Result<Values> {
    let vscale = machine.program.vscale;
    let words =
        |types: &[Type<'_>]| types.iter().map(|&ty| words_in(ty, vscale)).sum::<Result<i64>>();
    let [passed, returned] = [&function.arguments, &function.results]
        .map(|types| Allocation::new(8 * words(types)?, Owner::Other, machine.budget));
    let (passed, returned, mut start) = (passed?, returned?, 0);
    for (argument, &ty) in arguments.iter().zip(&function.arguments) {
        // A memref has only one pointer here.
        let (number, skipped) = if is_buffer(ty) { (WORD, 1) } else { (Element::of(ty)?, 0) };
        for (at, &value) in lower(machine, argument, ty)?[skipped..].iter().enumerate() {
            passed.write(start + (at * number.size()) as i64, number, value)?;
        }
        start += 8 * words_in(ty, vscale)?;
    }
    let context = context(machine, function.op)?;
    let pointers = [context, machine.addresses.of(&passed)?, machine.addresses.of(&returned)?, 0];
    let status =
        machine.call(function.number, pointers.map(|it| Data::from(Scalar::new(it))).into())?;
    if status[0].condition()? {
        return Err(Fault::undefined("the function fails without a reason"));
    }
    let mut start = 0;
    let result = |&ty: &Type<'_>| -> Result<Data> {
        let (first, count) = (start, words_in(ty, vscale)?);
        start += 8 * count;
        if is_buffer(ty) {
            let mut words = returned.read_all(first, &row_of_words(count))?;
            words.insert(0, words[0]);
            return Ok(described(machine, &words, Item::of(ty, vscale)?)?.into());
        }
        let number = Element::of(ty)?;
        let lane = |at: usize| returned.read(first + (at * number.size()) as i64, number);
        Ok(if ty.is_vector() {
            Array::from_numbered(&shape::of_type(ty), machine.budget, lane)?.into()
        } else {
            lane(0)?.into()
        })
    };
    function.results.iter().map(result).collect()
}

fn words_in(ty: Type<'_>, vscale: i64) -> Result<i64> {
    match ty.rank() {
        Some(rank) if is_buffer(ty) => Ok(2 + 2 * rank as i64),
        _ if is_buffer(ty) => {
            Err(Fault::unsupported("an unranked value in Kerf's calling convention"))
        }
        _ => {
            Ok((shape::count(&shape::scaled(ty, vscale))? * Element::of(ty)?.size() as i64 + 7) / 8)
        }
    }
}

fn listed<'m>(function: Op<'m>, name: &str) -> kerf_ir::List<Attribute<'m>> {
    function.parent().and_then(|module| module.attribute(name)?.as_array()).unwrap_or_default()
}

/// The address of a table of the services, and of the weights.
fn context(machine: &mut Machine<'_, '_>, function: Op<'_>) -> Result<u64> {
    let (budget, mut weights) = (machine.budget, Numbers::new());
    for value in listed(function, "kerf.constants") {
        let ty = value.ty().ok_or_else(|| Fault::unsupported("this weight"))?;
        let contents = Literal::new(ty, 1, value)?.to_data(budget)?;
        let memref = place(contents.array()?, ty, 1, Owner::Constant, budget)?;
        weights.push(Scalar::new(machine.addresses.of(&memref.allocation)?));
    }
    let first = machine.program.symbols.len();
    let mut table = |words: &[Scalar]| {
        let table = Allocation::new(8 * words.len() as i64, Owner::Constant, budget)?;
        table.write_all(0, &row_of_words(words.len() as i64), words)?;
        machine.addresses.of(&table)
    };
    let mut entries: Numbers = (first..first + SERVICES).map(Addresses::of_function).collect();
    entries.push(Scalar::new(table(&weights)?));
    table(&entries)
}

/// Runs function number `service` of the context for the op `call`.
pub(crate) fn serve<'m>(
    machine: &mut Machine<'_, 'm>,
    call: Op<'m>,
    service: usize,
    operands: &[Data],
) -> Result<Values> {
    let result = match (service, operands) {
        (0, [_, bytes, _]) => {
            let allocation =
                Allocation::new(shape::count(&[bytes.index()?])?, Owner::Heap, machine.budget)?;
            machine.note_allocation(&allocation, call.location().position());
            Some(machine.addresses.of(&allocation)? as i64)
        }
        (1, [_, buffer]) => {
            let found = machine.addresses.resolve(buffer.scalar()?).ok();
            let own =
                found.filter(|&(allocation, start)| allocation.owner == Owner::Heap && start == 0);
            own.map_or(Ok(()), |(allocation, _)| allocation.free())?;
            None
        }
        (2, [context, task, captures, count, _]) => {
            Some(in_two_parts(machine, [context, task, captures], count.index()?)?)
        }
        (3, [_, site, numbers @ ..]) => return Err(failure(call, site.index()?, numbers)),
        (4, [_, description]) => contract(machine, description.scalar()?).map(|()| Some(0))?,
        _ => return Err(Fault::undefined("the callee is no function")),
    };
    Ok(result.into_iter().map(Data::from).collect())
}

/// Runs a task as two threads would, and gives the first status that is not 0.
fn in_two_parts(
    machine: &mut Machine<'_, '_>,
    [context, task, captures]: [&Data; 3],
    count: i64,
) -> Result<i64> {
    let task = Addresses::function(task.scalar()?)?;
    machine.program.symbols.get(task).ok_or_else(|| Fault::undefined("the task is no function"))?;
    let mut parts = [[0, count / 2], [count / 2, count]];
    if machine.mode.runs_backwards {
        parts.reverse();
    }
    for [begin, end] in parts.into_iter().filter(|[begin, end]| begin < end) {
        let arguments = [context.clone(), captures.clone(), begin.into(), end.into()];
        match machine.call(task, arguments.into())?[0].index()? {
            0 => {}
            status => return Ok(status),
        }
    }
    Ok(0)
}

fn failure(call: Op<'_>, site: i64, numbers: &[Data]) -> Fault {
    let sites = call.parent().map(|function| listed(function, "kerf.failures")).unwrap_or_default();
    let message = sites.get(site as usize).and_then(|it| it.as_array()?.last()?.as_str());
    let fill = |text: String, (at, number): (usize, &Data)| {
        text.replace(&format!("{{{at}}}"), &number.index().unwrap_or(0).to_string())
    };
    Fault::undefined(
        numbers.iter().enumerate().fold(message.unwrap_or("a check fails").to_owned(), fill),
    )
}

/// Three addresses, three kinds, `accumulate`, `constant`, and a number of loops that follow.
fn contract(machine: &Machine<'_, '_>, description: Scalar) -> Result<()> {
    const HEAD: usize = 9;
    let numbers = |words: &[Scalar]| {
        words.iter().map(|&word| Data::from(word).index()).collect::<Result<Vec<_>>>()
    };
    let head = read_words(machine, description, HEAD as i64)?;
    let (kinds, accumulates) = (numbers(&head[3..6])?, head[6].bits != 0);
    let rest = read_words(machine, description, HEAD as i64 + 4 * Data::from(head[8]).index()?)?;
    let loops = numbers(&rest[HEAD..])?;
    let loops: Vec<_> =
        loops.chunks(4).map(|it| Loop { extent: it[0], strides: [it[1], it[2], it[3]] }).collect();
    if loops.iter().any(|it| it.extent <= 0 && it.strides[2] != 0) {
        return Ok(());
    }
    let sum = kind(kinds[2])?.0;
    let is_empty = loops.iter().any(|it| it.extent <= 0);
    let read = |operand: usize| -> Result<(Factor, i64)> {
        let (element, is_signed) = kind(kinds[operand])?;
        let reach = |pick: fn(i64, i64) -> i64| {
            loops
                .iter()
                .map(|it| pick(0, (it.extent - 1).max(0) * it.strides[operand]))
                .sum::<i64>()
        };
        let (low, high) = (reach(i64::min), reach(i64::max));
        if is_empty && operand < 2 {
            return Ok((Factor { elements: Vec::new(), start: 0 }, 0));
        }
        let (allocation, start) = machine.addresses.resolve(head[operand])?;
        let (first, widen) =
            (start + low * element.size() as i64, ScalarOp::widening(element, sum, is_signed)?);
        let span = Array::from_numbered(&[high - low + 1], machine.budget, |at| {
            let number = allocation.read(first + (at * element.size()) as i64, element)?;
            widen.as_ref().map_or(Ok(number), |op| {
                op.apply_to_pair(number, Scalar::new(0), machine.error_bound())
            })
        })?;
        Ok((Factor { elements: span.elements.clone(), start: -low }, first))
    };
    let (mut totals, first) = read(2)?;
    let products = Products { loops: &loops, element: sum };
    if !accumulates {
        products.each_output(totals.start, |at| totals.elements[at] = Scalar::new(0));
    }
    products.add_to(&mut totals, [&read(0)?.0, &read(1)?.0], machine)?;
    let (output, _) = machine.addresses.resolve(head[2])?;
    output.expect_writable()?;
    let mut outcome = Ok(());
    products.each_output(totals.start, |at| {
        outcome = outcome.clone().and(output.write(
            first + (at * sum.size()) as i64,
            sum,
            totals.elements[at],
        ));
    });
    outcome
}

/// The numbers of a kind, and whether they are signed.
fn kind(number: i64) -> Result<(Element, bool)> {
    let half = |name| Format::named(name).map(Element::Float);
    let floats = [
        Some(Element::Float(Format::F32)),
        Some(Element::Float(Format::F64)),
        half("f16"),
        half("bf16"),
    ];
    let element =
        floats.into_iter().flatten().chain([8, 8, 16, 32].map(Element::Int)).nth(number as usize);
    Ok((element.ok_or_else(|| Fault::undefined("a contraction has an unknown kind"))?, number != 5))
}
