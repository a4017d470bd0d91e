//! The algebra against brute force: each definite answer must hold for all valid values of the
//! symbols, those that wrap around included, and windows of constants must get a definite answer.

use std::cell::Cell;
use std::collections::BTreeSet;

use kerf_ir::{Context, Module, Value};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use super::expr::Symbol;
use super::{Answer, Expr, Footprint, Span};

/// `constant + i * %i + n * %n`.
type Form = (i64, i64, i64);
/// Offset, size and stride per dimension.
type Shape = Vec<[Form; 3]>;
type Point = Vec<i64>;

const EXTENT: i64 = 8;
/// Twice or three times each of these is small again.
const WRAPPING: [i64; 5] =
    [i64::MIN, i64::MIN + 1, i64::MAX, i64::MAX / 3 * 2 + 1, i64::MIN / 3 * 2 - 1];

fn arguments() -> Module {
    let text =
        "func.func @f(%i: index, %n: index, %a: tensor<?xf32>, %b: tensor<?xf32>, %x: i8, %y: i8)
        -> (index, index, index, index) {
      %small = arith.index_cast %x : i8 to index
      %other = arith.index_cast %y : i8 to index
      %c3 = arith.constant 3 : index
      %wraps = arith.muli %i, %c3 : index
      %promised = arith.muli %i, %c3 overflow<nsw> : index
      return %small, %other, %wraps, %promised : index, index, index, index
    }";
    Module::parse(&Context::new(), "test.mlir", text).unwrap()
}

fn form(constants: std::ops::Range<i64>, symbolic: bool) -> impl Strategy<Value = Form> {
    let factor = move || {
        prop::sample::select(if symbolic { vec![0, 0, 0, 0, 1, 1, 2, 3, -1] } else { vec![0] })
    };
    (constants, factor(), factor())
}

fn window(rank: usize, symbolic: bool) -> impl Strategy<Value = Shape> {
    let stride =
        prop_oneof![4 => Just((1, 0, 0)), 3 => form(-2..4, false), 1 => form(0..2, symbolic)];
    let size = prop_oneof![form(0..5, false), form(0..3, symbolic)];
    let span = (form(0..EXTENT, symbolic), size, stride).prop_map(|(a, b, c)| [a, b, c]);
    prop::collection::vec(span, rank)
}

/// Windows of one rank, the later ones often a small step from the first so that they relate.
fn windows(count: usize, symbolic: bool) -> impl Strategy<Value = Vec<Shape>> {
    let each = move |rank| prop::collection::vec((window(rank, symbolic), any::<u8>()), count);
    prop_oneof![3 => each(1), 1 => each(2)].prop_map(|mut all| {
        let first = all[0].0.clone();
        for (window, likeness) in &mut all[1..] {
            for (span, model) in window.iter_mut().zip(&first) {
                for part in (0..3).filter(|part| *likeness >> part & 1 == 1) {
                    span[part] = model[part];
                    span[part].0 += i64::from(*likeness >> (3 + part) & 1);
                }
            }
        }
        all.into_iter().map(|(window, _)| window).collect()
    })
}

struct World<'m> {
    symbols: [Value<'m>; 2],
    /// What each symbol can be.
    values: Vec<i64>,
    /// The definite answers that some valid values put to the test.
    tested: Cell<usize>,
}

impl<'m> World<'m> {
    fn footprint(&self, window: &Shape) -> Footprint<'m> {
        let [i, n] = self.symbols.map(Expr::from);
        let expr = |form: Form| &i * form.1 + &(&n * form.2) + form.0;
        let spans =
            window.iter().map(|span| Span::new(expr(span[0]), expr(span[1]), expr(span[2])));
        spans.collect::<Footprint<'m>>().within(std::iter::repeat(EXTENT.into()))
    }

    fn number(&self, expr: &Expr<'m>, values: [i64; 2]) -> i64 {
        let symbol =
            |symbol: &Symbol<'m>| values[usize::from(*symbol == Symbol::Value(self.symbols[1]))];
        expr.terms.iter().fold(expr.constant, |sum, term| {
            sum.wrapping_add(
                term.factors.iter().map(symbol).fold(term.coefficient, i64::wrapping_mul),
            )
        })
    }

    /// The positions of `span`, unless it is out of bounds.
    fn positions(&self, span: &Span<'m>, values: [i64; 2]) -> Option<Vec<i64>> {
        let extent = self.number(span.extent.as_ref().unwrap(), values);
        let [offset, size, stride] =
            [&span.offset, &span.size, &span.stride].map(|e| self.number(e, values));
        let position = |at: i64| at.checked_mul(stride)?.checked_add(offset);
        (size <= 4 * EXTENT && extent <= 8 * EXTENT).then_some(())?;
        (0..size).map(|at| position(at).filter(|at| (0..extent).contains(at))).collect()
    }

    /// The elements of `footprint` in order, unless it is invalid.
    fn points(&self, footprint: &Footprint<'m>, values: [i64; 2]) -> Option<Vec<Point>> {
        match footprint.spans.iter().map(|span| self.number(&span.size, values)).min() {
            Some(..0) => return None,
            Some(0) => return Some(Vec::new()),
            _ => {}
        }
        footprint.spans.iter().try_fold(vec![vec![]], |points: Vec<Point>, span| {
            let positions = self.positions(span, values)?;
            let longer = |point: &Point| {
                positions.iter().map(|&at| [&point[..], &[at]].concat()).collect::<Vec<_>>()
            };
            Some(points.iter().flat_map(longer).collect())
        })
    }

    /// Calls `check` for all values of the symbols that make each of `footprints` valid.
    fn for_valid(
        &self,
        footprints: &[Footprint<'m>],
        mut check: impl FnMut([i64; 2], &[Vec<Point>]),
    ) {
        for values in self.values.iter().flat_map(|&i| self.values.iter().map(move |&n| [i, n])) {
            let points: Option<Vec<_>> =
                footprints.iter().map(|f| self.points(f, values)).collect();
            points.inspect(|points| check(values, points));
        }
    }

    #[track_caller]
    fn agree(&self, answer: Answer, truth: bool, must_know: bool) {
        assert!(answer == truth.into() || answer == Answer::Unknown && !must_know, "{answer:?}");
        self.tested.set(self.tested.get() + usize::from(answer.is_yes()));
    }
}

/// Checks `property` on windows of constants (for which it gets `true`) and on symbolic ones.
fn check(count: usize, property: impl for<'m> Fn(&World<'m>, &[Footprint<'m>], bool)) {
    let module = arguments();
    let body = module.functions()[0].body();
    let (any, small) = ([0, 1].map(|at| body.argument(at)), [0, 1].map(|at| body.yielded()[at]));
    let worlds = [
        (false, any, vec![0]),
        (true, small, (-3..6).collect()),
        (true, any, (-2..5).chain(WRAPPING).collect()),
    ];
    for (symbolic, symbols, values) in worlds {
        let world = World { symbols, values, tested: Cell::new(0) };
        let config = Config { cases: 800, failure_persistence: None, ..Config::default() };
        let mut runner =
            TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
        let outcome = runner.run(&windows(count, symbolic), |windows| {
            let footprints: Vec<_> = windows.iter().map(|window| world.footprint(window)).collect();
            property(&world, &footprints, !symbolic);
            Ok(())
        });
        outcome.unwrap();
        assert!(world.tested.get() > 10, "too few cases said yes to mean anything");
    }
}

fn set(points: &[Point]) -> BTreeSet<&Point> {
    points.iter().collect()
}

#[test]
fn disjoint_contains_and_equals() {
    check(2, |world, pair, is_constant| {
        let (a, b) = (&pair[0], &pair[1]);
        let answers = [a.is_disjoint(b), a.contains(b), a.equals(b), a.is_empty()];
        world.for_valid(pair, |values, points| {
            let sizes = |at: usize| -> Vec<i64> {
                pair[at].extents().iter().map(|size| world.number(size, values)).collect()
            };
            world.agree(answers[0], set(&points[0]).is_disjoint(&set(&points[1])), is_constant);
            world.agree(answers[1], set(&points[0]).is_superset(&set(&points[1])), is_constant);
            world.agree(answers[2], points[0] == points[1] && sizes(0) == sizes(1), is_constant);
            world.agree(answers[3], points[0].is_empty(), is_constant);
        });
    });
}

#[test]
fn a_relative_position_is_valid_and_composes_back() {
    check(2, |world, pair, _| {
        let Some(relative) = pair[1].relative_to(&pair[0]) else { return };
        let composed = pair[0].compose(&relative).unwrap();
        world.for_valid(pair, |values, points| {
            assert!(world.points(&relative, values).is_some());
            world.agree(
                Answer::Yes,
                world.points(&composed, values).as_ref() == Some(&points[1]),
                true,
            );
        });
    });
}

#[test]
fn composing_selects_the_elements_of_the_slice_of_the_slice() {
    check(2, |world, pair, _| {
        let pair = [pair[0].clone(), pair[1].clone().within(pair[0].extents())];
        let composed = pair[0].compose(&pair[1]).unwrap();
        world.for_valid(&pair, |values, points| {
            if points[1].is_empty() {
                return assert_eq!(world.points(&composed, values), Some(Vec::new()));
            }
            let outer: Vec<_> =
                pair[0].spans.iter().map(|span| world.positions(span, values).unwrap()).collect();
            let look_up = |point: &Point| {
                point.iter().zip(&outer).map(|(&at, axis)| axis[at as usize]).collect()
            };
            let expected: Vec<Point> = points[1].iter().map(look_up).collect();
            world.agree(Answer::Yes, world.points(&composed, values) == Some(expected), true);
        });
    });
}

#[test]
fn joining_keeps_the_order() {
    check(2, |world, pair, _| {
        let Some(joined) = pair[0].followed_by(&pair[1], 0) else { return };
        world.for_valid(pair, |values, points| {
            world.agree(Answer::Yes, world.points(&joined, values) == Some(points.concat()), true);
        });
    });
}

#[test]
fn covering() {
    check(3, |world, parts, is_constant| {
        // The tensor is made as large as the parts are likely to fill.
        let extents: Vec<_> =
            parts[0].spans.iter().zip(&parts[1].spans).map(|(a, b)| &a.size + &b.size).collect();
        let mut parts: Vec<_> =
            parts.iter().map(|part| part.clone().within(extents.clone())).collect();
        let starts: Vec<_> = parts[0].spans.iter().map(|span| span.offset.clone()).collect();
        for (span, start) in parts.iter_mut().flat_map(|part| part.spans.iter_mut().zip(&starts)) {
            span.offset = &span.offset - start;
        }
        let answer = Footprint::cover(&parts, &extents);
        world.for_valid(&parts, |values, points| {
            if let Some(all) = world.points(&Footprint::of_extents(extents.clone()), values) {
                world.agree(answer, set(&points.concat()).len() == all.len(), is_constant);
            }
        });
    });
}

fn line<'m>(offset: Expr<'m>, size: &Expr<'m>, stride: i64) -> Footprint<'m> {
    Footprint { spans: vec![Span::new(offset, size.clone(), stride)] }
}

#[test]
fn it_knows_the_common_symbolic_cases() {
    let module = arguments();
    let body = module.functions()[0].body();
    let [i, n] = [0, 1].map(|at| Expr::from(body.argument(at)));
    let rows = Expr::dim(body.argument(2), 0);
    let [a, b] = [2, 3].map(|at| Expr::dim(body.argument(at), 0));
    let (zero, four) = (Expr::from(0), Expr::from(4));

    assert!(line(i.clone(), &four, 1).is_disjoint(&line(&i + 4, &n, 1)).is_yes());
    assert!(line(i.clone(), &four, 1).is_disjoint(&line(&i + 3, &four, 1)).is_no());
    let interleaved = [line(0.into(), &rows, 2), line(1.into(), &rows, 2)];
    assert!(interleaved[0].is_disjoint(&interleaved[1]).is_yes());
    assert!(Footprint::cover(&interleaved, &[&rows * 2]).is_yes());
    assert!(Footprint::cover(&interleaved, &[&rows * 2 + 1]).is_no());

    let padded = [line(zero.clone(), &i, 1), line(&i + &a, &n, 1), line(i.clone(), &a, 1)];
    assert!(padded[0].is_disjoint(&padded[1]).is_yes());
    assert!(Footprint::cover(&padded, &[&i + &a + &n]).is_yes());
    assert!(!Footprint::cover(&padded[1..], &[&i + &a + &n]).is_yes());
    assert!(line(zero, &(&a + &b), 1).contains(&line(a.clone(), &b, 1)).is_yes());
}

#[test]
fn order_and_remainders_need_ranges_or_a_promise() {
    let module = arguments();
    let body = module.functions()[0].body();
    let [small, _, wraps, promised] = [0, 1, 2, 3].map(|at| Expr::from(body.yielded()[at]));
    let (two, rows) = (Expr::from(2), Expr::dim(body.argument(2), 0));

    let start = line(0.into(), &two, 1);
    assert!(start.is_disjoint(&line(&rows * 1000 + 2, &two, 1)).is_yes());
    let hash = &rows * (i64::MAX / 3 * 2 + 1);
    assert_eq!(start.is_disjoint(&line(hash + 2, &two, 1)), Answer::Unknown);

    let thirds = line(1.into(), &two, 3);
    assert!(thirds.is_disjoint(&line(&small * 3, &two, 3)).is_yes());
    assert!(thirds.is_disjoint(&line(promised, &two, 3)).is_yes());
    assert_eq!(thirds.is_disjoint(&line(wraps.clone(), &two, 3)), Answer::Unknown);

    assert!(small.is_at_most(&(&small + 1)).is_yes());
    assert_eq!(wraps.is_at_most(&(&wraps + 1)), Answer::Unknown);
}

#[test]
fn overflow_is_never_an_answer() {
    let huge = Expr::from(i64::MAX);
    let lost = &huge + 1;
    assert!(lost.is_lost() && !lost.same_as(&lost) && (&lost - &lost).is_lost());
    assert_eq!(lost.is_at_most(&huge), Answer::Unknown);
    let wide = line(0.into(), &2.into(), i64::MAX);
    assert!(wide.compose(&line(0.into(), &2.into(), 2)).is_none());
    assert!(wide.is_disjoint(&line(1.into(), &2.into(), i64::MAX - 1)).is_no());
    assert!(wide.is_disjoint(&line(1.into(), &2.into(), i64::MAX - 2)).is_yes());
}
