//! Concats.

use kerf_dialect::casts::join_shapes;
use kerf_dialect::{Cast, Concat, Expr, ExtractSlice, Footprint, Span};
use kerf_ir::{Id, Type, Value};
use kerf_rewrite::Decline::Mismatch;
use kerf_rewrite::{Outcome, Pattern, Rewriter, pattern, require};
use rustc_hash::FxHashMap;

use super::sources::require_only_use;
use super::support::{Read, can_cast, replace_cast};

pub const PATTERNS: &[Pattern] = &[
    pattern!(trivial_concat, Concat),
    pattern!(concat_of_slices, Concat),
    pattern!(concat_of_concat, Concat).late(),
    pattern!(read_of_concat, Read),
    pattern!(slice_of_inputs, ExtractSlice),
];

/// How many inputs a read is compared with when their extents are not all constants.
const SYMBOLIC_INPUTS: usize = 32;

/// Replaces `concat` with a concat of `inputs`, which make the same tensor.
fn replace_inputs<'m>(
    concat: Concat<'m>,
    inputs: &[Value<'m>],
    rewriter: &mut Rewriter<'m>,
) -> Outcome {
    let shorter = Concat::build_as(rewriter.begin(), concat.axis(), inputs, concat.result(0).ty());
    rewriter.replace(shorter)
}

fn require_accepted<'m>(concat: Concat<'m>, types: impl Iterator<Item = Type<'m>>) -> Outcome {
    let shape =
        Concat::result_type(concat.axis(), &types.collect::<Vec<_>>()).and_then(|ty| ty.shape());
    let shapes = shape.zip(concat.result(0).ty().shape());
    // Otherwise the program contradicts itself, in code that may never run.
    require(shapes.is_some_and(|(a, b)| join_shapes(&a, &b).is_some()), Mismatch)
}

/// Inputs that add nothing go, and a concat of one input is that input.
fn trivial_concat<'m>(concat: Concat<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let mut inputs = concat.inputs();
    inputs.retain(|input| !Expr::dim(*input, concat.axis()).is(0));
    if inputs.len() <= 1 {
        return replace_cast(*concat, *inputs.first().unwrap_or(&concat.operand(0)), rewriter);
    }
    require(inputs.len() < concat.operand_count(), Mismatch)?;
    require_accepted(concat, inputs.iter().map(|input| input.ty()))?;
    replace_inputs(concat, &inputs, rewriter)
}

/// Neighbouring inputs that are adjacent slices of one tensor are one slice.
fn concat_of_slices<'m>(concat: Concat<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    // The first input of each run, and the window of the run if it has several.
    let mut runs: Vec<(Value<'m>, Option<Footprint<'m>>)> = Vec::new();
    let mut otherwise = Mismatch;
    for input in concat.inputs() {
        let slices = runs
            .last()
            .and_then(|run| ExtractSlice::defining(run.0))
            .zip(ExtractSlice::defining(input));
        if let Some((first, next)) = slices.filter(|(first, next)| first.source() == next.source())
            && let Some((_, run)) = runs.last_mut()
        {
            let so_far = run.clone().unwrap_or_else(|| first.footprint());
            if let Some((_, longer)) = adjoin(&so_far, &next.footprint(), concat.axis()) {
                *run = Some(longer);
                continue;
            }
            otherwise = "the slices are not known to be adjacent".into();
        }
        runs.push((input, None));
    }
    require(runs.len() < concat.operand_count(), otherwise)?;
    let ty = |(first, run): &(Value<'m>, Option<Footprint<'m>>)| {
        let extent = |span: &Span<'m>| span.size.constant().filter(|&size| size >= 0);
        let shape = run.as_ref().map(|run| run.kept().map(extent).collect::<Vec<_>>());
        shape.map_or(first.ty(), |shape| first.ty().with_shape(&shape))
    };
    require_accepted(concat, runs.iter().map(ty))?;

    let builder = rewriter.begin();
    let input = |run: &(Value<'m>, Option<Footprint<'m>>)| {
        let Some((first, window)) = ExtractSlice::defining(run.0).zip(run.1.as_ref()) else {
            return run.0;
        };
        let window = window.materialize(builder).made_valid(builder, first.source().ty());
        ExtractSlice::build_as(builder, first.source(), &window, ty(run))
    };
    replace_inputs(concat, &runs.iter().map(input).collect::<Vec<_>>(), rewriter)
}

/// The window whose slice is those of `a` and `b` joined along their dimension `axis`, after the
/// dimension of the tensor that this is.
pub fn adjoin<'m>(
    a: &Footprint<'m>,
    b: &Footprint<'m>,
    axis: usize,
) -> Option<(usize, Footprint<'m>)> {
    let drop_alike = a.spans.iter().zip(&b.spans).all(|(a, b)| a.dropped == b.dropped);
    let kept =
        (0..a.spans.len()).filter(|&at| !a.spans[at].dropped).nth(axis).filter(|_| drop_alike)?;
    // Where the slices have a unit dimension, it could as well be any dropped one next to it.
    let is_unit = |at: &usize| a.spans[*at].size.is(1) && b.spans[*at].size.is(1);
    let neighbours =
        (kept + 1..a.spans.len()).take_while(|at| is_unit(&kept) && a.spans[*at].dropped);
    std::iter::once(kept).chain(neighbours).find_map(|at| {
        let mut joined = a.followed_by(b, at)?;
        joined.spans[kept].dropped = at != kept;
        let stride = &joined.spans[at].stride;
        let moves = stride.constant().map_or(stride.same_as(&a.spans[at].stride), |step| step != 0);
        moves.then_some((at, joined))
    })
}

/// Concats along one dimension that feed nothing but each other are one concat.
fn concat_of_concat<'m>(concat: Concat<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let is_part = |part: &Concat<'m>| {
        let user = part.result(0).only_use().and_then(|each| Concat::of(each.op));
        user.is_some_and(|user| user.axis() == part.axis() && user.block() == part.block())
    };
    require(!is_part(&concat), Mismatch)?;
    let (mut pending, mut inputs) = (concat.inputs(), Vec::new());
    require(
        pending.iter().any(|&input| Concat::defining(input).is_some_and(|part| is_part(&part))),
        Mismatch,
    )?;
    while let Some(input) = pending.pop() {
        match Concat::defining(input).filter(is_part) {
            Some(part) => pending.extend(part.inputs()),
            None => inputs.push(input),
        }
    }
    inputs.reverse();
    require_accepted(concat, inputs.iter().map(|input| input.ty()))?;
    replace_inputs(concat, &inputs, rewriter)
}

/// For concats of many inputs, where each starts, if those are all constants.
#[derive(Default)]
struct Starts(FxHashMap<Id, Option<Vec<i64>>>);

/// A read that stays within one input of a concat is a read of that input.
fn read_of_concat<'m>(read: Read<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let concat = Concat::defining(read.source()).ok_or(Mismatch)?;
    let (footprint, axis) = (read.footprint(), concat.axis());
    let (first, mut start) = first_candidate(concat, &footprint.spans[axis].offset, rewriter);
    let mut place = Footprint::whole(read.source());
    let holder = (first..concat.operand_count()).take(SYMBOLIC_INPUTS).find_map(|index| {
        let (input, span) = (concat.operand(index), &mut place.spans[axis]);
        (span.offset, span.size) = (start.clone(), Expr::dim(input, axis));
        start = &start + &span.size;
        Some((input, footprint.relative_to(&place)?))
    });
    let (input, inside) = holder.ok_or("the read may span several inputs")?;
    read.require_no_write_back()?;
    read.redirect(input, &inside, rewriter)
}

/// The first input that may hold position `offset`, and where it starts.
fn first_candidate<'m>(
    concat: Concat<'m>,
    offset: &Expr<'m>,
    rewriter: &Rewriter<'m>,
) -> (usize, Expr<'m>) {
    let Some(offset) = offset.constant().filter(|_| concat.operand_count() > SYMBOLIC_INPUTS)
    else {
        return (0, 0.into());
    };
    let mut known = rewriter.state::<Starts>();
    let starts = known.0.entry(concat.id()).or_insert_with(|| {
        let mut end: i64 = 0;
        let start = |input: Value<'m>| {
            let next = end.checked_add(Expr::dim(input, concat.axis()).constant()?)?;
            Some(std::mem::replace(&mut end, next))
        };
        concat.inputs().into_iter().map(start).collect()
    });
    let Some(starts) = starts else { return (0, 0.into()) };
    let at = starts.partition_point(|&start| start <= offset).saturating_sub(1);
    (at, starts[at].into())
}

/// A slice that is several inputs of a concat, whole, is a concat of those.
fn slice_of_inputs<'m>(slice: ExtractSlice<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let concat = Concat::defining(slice.source()).ok_or(Mismatch)?;
    let (mut spans, axis, ty) = (slice.footprint().spans, concat.axis(), slice.result(0).ty());
    require(ty.rank() == Some(spans.len()) && concat.block() == slice.block(), Mismatch)?;
    let span = spans.remove(axis);
    require(span.stride.is(1) && spans.iter().all(Span::is_whole), Mismatch)?;
    require_only_use(slice.source())?;
    let inputs = concat.inputs();
    let boundary = |position: &Expr<'m>| {
        let mut start = Expr::from(0);
        (0..=inputs.len()).find(|&at| {
            if at > 0 {
                start = &start + &Expr::dim(inputs[at - 1], axis);
            }
            start.same_as(position)
        })
    };
    let range = boundary(&span.offset).zip(boundary(&(&span.offset + &span.size)));
    let (first, end) =
        range.filter(|(first, end)| first < end).ok_or("the slice may cut an input")?;
    let types: Vec<_> = inputs[first..end].iter().map(|input| input.ty()).collect();
    require(
        Concat::result_type(axis, &types).is_some_and(|joined| can_cast(joined, ty)),
        Mismatch,
    )?;
    let builder = rewriter.begin();
    rewriter.replace(Cast::build(builder, Concat::build(builder, axis, &inputs[first..end]), ty))
}
