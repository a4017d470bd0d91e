//! Whether several windows together leave no element out.

use super::span::Progression;
use super::{Answer, Expr, Footprint, Span, gcd};

/// Up to this many symbolic parts are compared in pairs.
const MAX_PAIRED: usize = 32;

impl<'m> Footprint<'m> {
    /// Whether `parts` together have every element of a tensor with these extents.
    /// They may overlap, and are taken to be in bounds.
    pub fn cover(parts: &[Self], extents: &[Expr<'m>]) -> Answer {
        let whole = Self::of_extents(extents.iter().cloned());
        if whole.is_empty().is_yes() {
            return Answer::Yes;
        }
        let parts: Vec<_> = parts.iter().filter(|part| !part.is_empty().is_yes()).collect();
        match sweep_numbers(&parts, &whole) {
            Some(true) => Answer::Yes,
            Some(false) => Answer::from_proofs(false, || whole.is_empty().is_no()),
            None => Answer::from_proofs(tile(&joined(&parts), &whole), || {
                let volume = parts.iter().fold(Expr::from(0), |sum, part| sum + &part.volume());
                let all = parts.iter().copied().chain([&whole]);
                Self::facts_about(all).less(&volume, &whole.volume())
            }),
        }
    }
}

/// `parts` with each run of neighbours that line up as one part.
fn joined<'m>(parts: &[&Footprint<'m>]) -> Vec<Footprint<'m>> {
    let mut runs: Vec<Footprint<'m>> = Vec::new();
    for &part in parts {
        let mut run = part.clone();
        while let Some(longer) = runs.last().and_then(|last| adjoin(last, &run)) {
            runs.pop();
            run = longer;
        }
        runs.push(run);
    }
    runs
}

fn adjoin<'m>(a: &Footprint<'m>, b: &Footprint<'m>) -> Option<Footprint<'m>> {
    let along = |a: &Footprint<'m>, b, axis: usize| {
        a.followed_by(b, axis).filter(|both| both.spans[axis].stride.is(1))
    };
    (0..a.spans.len()).find_map(|axis| along(a, b, axis).or_else(|| along(b, a, axis)))
}

/// Whether one part is everything, or all are disjoint and their volumes add up.
fn tile<'m>(parts: &[Footprint<'m>], whole: &Footprint<'m>) -> bool {
    if parts.iter().any(|part| part.contains(whole).is_yes()) {
        return true;
    }
    let moves = |span: &Span<'m>| span.size.is(1) || span.stride.equals(&0.into()).is_no();
    if parts.len() > MAX_PAIRED || !parts.iter().flat_map(|part| &part.spans).all(moves) {
        return false;
    }
    let mut facts = Footprint::facts_about(parts);
    for span in parts.iter().flat_map(|part| &part.spans) {
        facts.assume(&0.into(), &span.size, i64::MAX);
    }
    let volume = parts.iter().fold(Expr::from(0), |sum, part| sum + &part.volume());
    let is_apart = |(at, part): (usize, &Footprint<'m>)| {
        parts[..at].iter().all(|other| part.is_disjoint_given(other, facts.clone()).is_yes())
    };
    volume.same_as(&whole.volume()) && parts.iter().enumerate().all(is_apart)
}

/// The exact answer, if each dimension is all numbers or spanned whole by every part.
fn sweep_numbers<'m>(parts: &[&Footprint<'m>], whole: &Footprint<'m>) -> Option<bool> {
    let is_shared = |axis: usize| parts.iter().all(|p| p.spans[axis].same_as(&whole.spans[axis]));
    let axes: Vec<usize> = (0..whole.spans.len()).filter(|&axis| !is_shared(axis)).collect();
    let numbers = |part: &Footprint<'m>| -> Option<Vec<Progression>> {
        axes.iter().map(|&axis| part.spans[axis].numbers(&0.into())).collect()
    };
    let target = numbers(whole)?;
    let parts: Vec<_> = parts.iter().map(|part| numbers(part)).collect::<Option<_>>()?;
    let mut fuel = 4096 + 64 * parts.len();
    sweep(parts.iter().map(Vec::as_slice).collect(), &target, &mut fuel)
}

/// Cuts the first dimension where a part starts or ends. Between two cuts the parts repeat with
/// the common period of their steps, so one period stands for all.
fn sweep(mut parts: Vec<&[Progression]>, whole: &[Progression], fuel: &mut usize) -> Option<bool> {
    let Some((axis, rest)) = whole.split_first() else { return Some(!parts.is_empty()) };
    parts.sort_by_key(|part| part[0].low);
    let mut waiting = parts.into_iter().peekable();
    let mut active: Vec<&[Progression]> = Vec::new();
    let mut start = axis.low;
    while start <= axis.high {
        active.extend(std::iter::from_fn(|| waiting.next_if(|part| part[0].low <= start)));
        active.retain(|part| part[0].high >= start);
        let cuts = active.iter().map(|part| part[0].high + 1);
        let end = cuts.chain(waiting.peek().map(|part| part[0].low)).fold(axis.high + 1, i128::min);
        let period = active.iter().fold(1, |period, part| {
            let step = part[0].step;
            (period / i128::from(gcd(period as u64, step as u64)) * step).min(end - start)
        });
        for at in start..start + period {
            *fuel = fuel.checked_sub(active.len() + 1)?;
            let here = active.iter().filter(|part| part[0].has(at)).map(|part| &part[1..]);
            if !sweep(here.collect(), rest, fuel)? {
                return Some(false);
            }
        }
        start = end;
    }
    Some(true)
}
