//! Affine maps.

use std::collections::BTreeMap;

use kerf_dialect::affine::{MapOp, NewApply};
use kerf_dialect::prelude::*;
use kerf_dialect::{Expr, Interval, Size, Sizes};
use kerf_ir::{AffineExpr, AffineMap, AffineOp, Builder, Context, List, Op, Value};
use kerf_rewrite::Decline::Mismatch;
use kerf_rewrite::{Outcome, Pattern, Rewriter, pattern, require};

pub const PATTERNS: &[Pattern] = &[
    pattern!(beaten_result, MapOp),
    pattern!(composed_map, MapOp).late(),
    pattern!(known_coordinates, [Opcode::DelinearizeIndex]),
    pattern!(known_position, [Opcode::LinearizeIndex]),
];

/// The most operators in a map that is made of several.
const MAX_OPERATORS: usize = 24;

/// A result of `affine.min` or `affine.max` goes if another always beats it, and with one left the
/// op is an `affine.apply`.
fn beaten_result<'m>(op: MapOp<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let (mut map, inputs) = (op.map(), op.operands());
    require(
        !op.is(Opcode::AffineApply) && (1..=MAX_OPERATORS).contains(&map.results.len()),
        Mismatch,
    )?;
    let ((dims, symbols), sums) = (inputs.split_at(map.dims), op.results_as(Expr::unwrapped));
    let ranges: Vec<_> =
        map.results.iter().map(|result| Interval::of_affine(result, dims, symbols).0).collect();
    let is_at_most = |a: usize, b: usize| {
        let by_terms = || {
            sums[a].as_ref().zip(sums[b].as_ref()).is_some_and(|(a, b)| a.is_at_most(b).is_yes())
        };
        map.results[a] == map.results[b] || ranges[a].high <= ranges[b].low || by_terms()
    };
    let beats = |a: usize, b: usize| {
        if op.is(Opcode::AffineMin) { is_at_most(a, b) } else { is_at_most(b, a) }
    };
    let mut kept: Vec<usize> = Vec::new();
    for result in 0..map.results.len() {
        if !kept.iter().any(|&other| beats(other, result)) {
            kept.retain(|&other| !beats(result, other));
            kept.push(result);
        }
    }
    require(kept.len() < map.results.len() || kept.len() == 1, Mismatch)?;
    map.results = kept.iter().map(|&result| map.results[result].clone()).collect();
    let builder = rewriter.begin();
    if kept.len() == 1 {
        return rewriter.replace(
            NewApply { map: &map, inputs: &inputs, ty: op.result(0).ty() }.value(builder),
        );
    }
    op.set_attribute("map", map.to_attribute(op.context()));
    Ok(())
}

/// The inputs of a map that is being put together.
#[derive(Default)]
struct Inputs<'m> {
    dims: Vec<Value<'m>>,
    symbols: Vec<Size<'m>>,
    /// Whether constants stay out of the map.
    hides_constants: bool,
    is_in_affine_op: bool,
}

impl<'m> Inputs<'m> {
    /// The results of an op in terms of these inputs. An inner op may have to be made of symbols alone.
    fn results(&mut self, op: MapOp<'m>, is_inner: bool, as_symbols: bool) -> Vec<AffineExpr> {
        let (map, mut results) = (op.map(), Vec::new());
        for result in &map.results {
            let alone = position(result, &map).filter(|_| !is_inner && !op.is(Opcode::AffineApply));
            match alone.and_then(|at| Some((at, MapOp::defining(op.operand(at))?))) {
                Some((at, inner))
                    if inner.name() == op.name() && self.can_take(inner, at >= map.dims) =>
                {
                    results.extend(self.results(inner, true, at >= map.dims));
                }
                _ => results.push(self.expr(result, op, &map, is_inner, as_symbols)),
            }
        }
        results
    }

    fn expr(
        &mut self,
        expr: &AffineExpr,
        op: MapOp<'m>,
        map: &AffineMap,
        is_inner: bool,
        as_symbols: bool,
    ) -> AffineExpr {
        let at = match expr {
            AffineExpr::Binary(operator, a, b) => {
                let [a, b] = [a, b].map(|side| self.expr(side, op, map, is_inner, as_symbols));
                return AffineExpr::binary(*operator, a, b);
            }
            &AffineExpr::Constant(number) if is_inner && self.hides_constants => {
                return self.symbol(number.into());
            }
            _ => match position(expr, map) {
                Some(at) => at,
                None => return expr.clone(),
            },
        };
        let (value, is_symbol) = (op.operand(at), as_symbols || at >= map.dims);
        let inner = MapOp::defining(value)
            .filter(|it| !is_inner && it.is(Opcode::AffineApply) && self.can_take(*it, is_symbol));
        match (inner, value.constant_int()) {
            (Some(inner), _) => self.results(inner, true, is_symbol).swap_remove(0),
            (_, Some(number)) if !self.hides_constants && number != i64::MIN => {
                AffineExpr::Constant(number)
            }
            _ if is_symbol || self.symbols.contains(&value.into()) => self.symbol(value.into()),
            _ => AffineExpr::Dim(number_in(&mut self.dims, value)),
        }
    }

    fn symbol(&mut self, size: Size<'m>) -> AffineExpr {
        AffineExpr::Symbol(number_in(&mut self.symbols, size))
    }

    /// The counter of an affine loop can't be a symbol. A quotient with several users stays one
    /// value, by which the window algebra compares them.
    fn can_take(&self, inner: MapOp<'m>, as_symbols: bool) -> bool {
        let map = inner.map();
        !(as_symbols && self.is_in_affine_op && map.dims > 0)
            && (inner.result(0).only_use().is_some()
                || map.results.iter().all(|it| operators(it).1 == 0))
    }
}

fn position(expr: &AffineExpr, map: &AffineMap) -> Option<usize> {
    if let AffineExpr::Symbol(symbol) = expr { Some(map.dims + symbol) } else { expr.as_dim() }
}

fn number_in<T: PartialEq>(all: &mut Vec<T>, item: T) -> usize {
    all.iter().position(|it| *it == item).unwrap_or_else(|| {
        all.push(item);
        all.len() - 1
    })
}

/// How many operators an expression has, and how many of those round.
fn operators(expr: &AffineExpr) -> (usize, usize) {
    let AffineExpr::Binary(operator, a, b) = expr else { return (0, 0) };
    let (a, b) = (operators(a), operators(b));
    (a.0 + b.0 + 1, a.1 + b.1 + usize::from(!matches!(operator, AffineOp::Add | AffineOp::Mul)))
}

/// An expression as multiples of products, which is equal for two that agree even where they wrap around.
fn normal_form(expr: &AffineExpr) -> BTreeMap<Vec<String>, i64> {
    let terms: Vec<(Vec<String>, i64)> = match expr {
        &AffineExpr::Constant(number) => vec![(Vec::new(), number)],
        AffineExpr::Binary(AffineOp::Add, a, b) => {
            normal_form(a).into_iter().chain(normal_form(b)).collect()
        }
        AffineExpr::Binary(AffineOp::Mul, a, b) => {
            let right = normal_form(b);
            let products = |(a, x): (Vec<_>, i64)| {
                right.iter().map(move |(b, y)| ([&a[..], b].concat(), x.wrapping_mul(*y)))
            };
            normal_form(a).into_iter().flat_map(products).collect()
        }
        AffineExpr::Binary(operator, a, b) => {
            vec![(vec![format!("{operator:?}{:?}{:?}", normal_form(a), normal_form(b))], 1)]
        }
        input => vec![(vec![format!("{input:?}")], 1)],
    };
    let mut sum = BTreeMap::<_, i64>::new();
    for (mut factors, times) in terms {
        factors.sort();
        let total = sum.entry(factors).or_default();
        *total = total.wrapping_add(times);
    }
    sum.retain(|_, times| *times != 0);
    sum
}

/// The map as MLIR keeps it, unless that gives other results. MLIR takes it that nothing wraps around.
fn as_kept(map: &AffineMap, inputs: &Inputs<'_>, context: &Context) -> Option<AffineMap> {
    let kept = map.to_attribute(context).as_affine_map()?;
    let values: Option<Vec<_>> = inputs
        .symbols
        .iter()
        .map(|it| if let Size::Value(value) = it { Some(*value) } else { None })
        .collect();
    let is_exact = |(own, kept): (&AffineExpr, &AffineExpr)| {
        let never_wraps = |symbols: &Vec<_>| {
            [own, kept].iter().all(|it| !Interval::of_affine(it, &inputs.dims, symbols).1)
        };
        normal_form(own) == normal_form(kept) || values.as_ref().is_some_and(never_wraps)
    };
    map.results.iter().zip(&kept.results).all(is_exact).then_some(kept)
}

/// Constants and the maps that compute its operands move into a map, as does a minimum into a
/// minimum. Operands that are unused or repeated go. Where MLIR would cancel a factor against a
/// divisor although the product may wrap around, that factor stays an operand.
fn composed_map<'m>(op: MapOp<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let (old, is_in_affine_op) =
        (op.map(), op.ancestors().skip(1).any(|it| it.dialect() == "affine"));
    let size = |map: &AffineMap| map.results.iter().map(|it| operators(it).0 + 1).sum::<usize>();
    require(size(&old) <= MAX_OPERATORS, Mismatch)?;
    let compose = |hides_constants: bool| {
        let mut inputs = Inputs { hides_constants, is_in_affine_op, ..Inputs::default() };
        let results = inputs.results(op, false, false);
        let map = AffineMap { dims: inputs.dims.len(), symbols: inputs.symbols.len(), results };
        (size(&map) <= MAX_OPERATORS).then(|| Some((as_kept(&map, &inputs, op.context())?, inputs)))
    };
    let (map, inputs) = compose(false)
        .and_then(|exact| exact.or_else(|| compose(true)?))
        .ok_or("the map would be too long, or be simplified wrongly")?;
    let operands: Sizes<'m> =
        inputs.dims.iter().map(|&dim| dim.into()).chain(inputs.symbols).collect();
    let is_gone = |operand: &Value<'m>| !operands.contains(&(*operand).into());
    require(operands.len() < op.operand_count() || op.operands().iter().any(is_gone), Mismatch)?;
    let builder = rewriter.begin();
    let operands: List<_> = operands.iter().map(|it| it.materialize(builder)).collect();
    let new =
        builder.op(op.name()).operands(&operands).attribute("map", map.to_attribute(op.context()));
    rewriter.replace(new.value(op.result(0).ty()))
}

/// The extents of the coordinates after the first, in an op whose dynamic ones start at operand `first`.
fn inner_basis(op: Op<'_>, first: usize, coordinates: usize) -> Sizes<'_> {
    let basis = Size::decode(
        &op.ints("static_basis").unwrap_or_default(),
        op.operands().into_iter().skip(first),
    );
    basis[basis.len() + 1 - coordinates.max(1)..].iter().map(|extent| extent.folded()).collect()
}

fn constants(builder: Builder<'_>, numbers: impl IntoIterator<Item = i64>) -> List<Value<'_>> {
    numbers.into_iter().map(|number| builder.index(number)).collect()
}

/// The coordinates of a constant position are constants, and those of a position that was made of
/// coordinates within the same extents are those.
fn known_coordinates<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let (position, basis) = (op.operand(0), inner_basis(op, 1, op.result_count()));
    if op.result_count() == 1 {
        return rewriter.replace(position);
    } else if let Some(made) = position.defined_by(Opcode::LinearizeIndex) {
        let coordinates = made.operand_group(0);
        require(
            coordinates.len() == op.result_count()
                && inner_basis(made, coordinates.len(), coordinates.len()) == basis,
            Mismatch,
        )?;
        require(affine::is_disjoint(made), "a coordinate may exceed its extent")?;
        return rewriter.replace_all(&coordinates);
    }
    let (mut rest, mut coordinates) = (position.constant_int().ok_or(Mismatch)?, Vec::new());
    for extent in basis.iter().rev() {
        let extent = extent.extent().filter(|&it| it > 0).ok_or(Mismatch)?;
        coordinates.insert(0, rest.rem_euclid(extent));
        rest = rest.div_euclid(extent);
    }
    let coordinates = constants(rewriter.begin(), [rest].into_iter().chain(coordinates));
    rewriter.replace_all(&coordinates)
}

/// The position of constant coordinates is a constant, and that of the coordinates of a position is
/// that position.
fn known_position<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let coordinates = op.operand_group(0);
    let (&first, rest) = coordinates.split_first().ok_or(Mismatch)?;
    let basis = inner_basis(op, coordinates.len(), coordinates.len());
    if rest.is_empty() {
        return rewriter.replace(first);
    } else if let Some(split) = first.defined_by(Opcode::DelinearizeIndex) {
        require(
            split.results() == coordinates && inner_basis(split, 1, coordinates.len()) == basis,
            Mismatch,
        )?;
        return rewriter.replace(split.operand(0));
    }
    let step = |sum: i64, (at, extent): (&Value<'m>, &Size<'m>)| {
        sum.checked_mul(extent.extent()?)?.checked_add(at.constant_int()?)
    };
    let position = first
        .constant_int()
        .and_then(|first| rest.iter().zip(&basis).try_fold(first, step))
        .ok_or(Mismatch)?;
    let position = rewriter.begin().index(position);
    rewriter.replace(position)
}
