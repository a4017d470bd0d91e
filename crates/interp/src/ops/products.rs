//! Large sums of products, in tight loops over plain numbers.
//!
//! Each sum adds its terms in the order of the loops, so it has the value that a run of the body would
//! give. Its error bound comes from a second pass, over the sizes of the terms.

use kerf_ir::{AffineMap, Op, Value};

use crate::data::{Data, Element, Format, Scalar, State, affine, mask, shape};
use crate::fault::Result;
use crate::machine::Machine;
use crate::scalar::{FloatSum, ScalarOp, has_no_flags};

/// Below this many products the body is run, which gives a tighter error bound.
const MIN_PRODUCTS: i64 = 4096;
/// So many products of one pass take about as long as a step.
const PRODUCTS_PER_STEP: u64 = 64;
/// The steps that lowered code may take for each product.
const STEPS_PER_PRODUCT: u64 = 24;

/// The strides are those of the two factors and of the sums.
#[derive(Clone, Copy)]
pub(crate) struct Loop {
    pub extent: i64,
    pub strides: [i64; 3],
}

/// Elements of the sums' type, and where among them the loops start.
pub(crate) struct Factor {
    pub elements: Vec<Scalar>,
    pub start: i64,
}

pub(crate) struct Products<'l> {
    pub loops: &'l [Loop],
    /// An `f32`, an `f64` or an integer.
    pub element: Element,
}

impl Products<'_> {
    pub fn each_output(&self, start: i64, mut visit: impl FnMut(usize)) {
        let kept: Vec<_> = self.loops.iter().filter(|it| it.strides[2] != 0).collect();
        let extents: Vec<_> = kept.iter().map(|it| it.extent).collect();
        _ = shape::each_index(&extents, |index| {
            visit(
                (start + index.iter().zip(&kept).map(|(at, it)| at * it.strides[2]).sum::<i64>())
                    as usize,
            );
            Ok(())
        });
    }

    pub fn add_to(
        &self,
        sums: &mut Factor,
        [left, right]: [&Factor; 2],
        machine: &Machine<'_, '_>,
    ) -> Result<()> {
        let count =
            shape::count(&self.loops.iter().map(|it| it.extent.max(0)).collect::<Vec<_>>())? as u64;
        if count == 0 {
            return Ok(());
        }
        machine.budget.spare(count.saturating_mul(STEPS_PER_PRODUCT));
        let pass = Pass {
            loops: self.loops,
            operands: [left, right, sums],
            steps: count / PRODUCTS_PER_STEP,
            machine,
        };
        let bits = match self.element {
            Element::Float(Format::F32) => {
                let sums =
                    pass.run(|it| f32::from_bits(it.bits as u32), |sum, a, b| sum + a * b)?;
                sums.into_iter().map(|sum| sum.to_bits().into()).collect()
            }
            Element::Float(_) => pass
                .run(|it| f64::from_bits(it.bits), |sum, a, b| sum + a * b)?
                .into_iter()
                .map(f64::to_bits)
                .collect(),
            Element::Int(_) => {
                pass.run(|it| it.bits, |sum: u64, a, b| sum.wrapping_add(a.wrapping_mul(b)))?
            }
        };
        let states = pass
            .any(|it| !it.is_defined())
            .then(|| pass.run(|it| it.state as u8, |sum, a, b| sum.max(a).max(b)))
            .transpose()?;
        let tracks_bounds = machine.mode.tracks_error_bounds;
        let bounded = tracks_bounds.then(|| self.bounded(&pass, &bits)).transpose()?;
        self.each_output(sums.start, |at| {
            let bits = bits[at] & mask(self.element.bits());
            sums.elements[at] = match states.as_ref().map_or(0, |states| states[at]) {
                0 => Scalar { bits, ..bounded.as_ref().map_or(Scalar::new(0), |all| all[at]) },
                state if state == State::Poison as u8 => Scalar::POISON,
                _ => Scalar {
                    error_bound: if tracks_bounds { f32::INFINITY } else { 0.0 },
                    ..Scalar::UNDEFINED
                },
            };
        });
        Ok(())
    }

    /// For each sum, a number with its error bounds.
    fn bounded(&self, pass: &Pass<'_, '_, '_>, bits: &[u64]) -> Result<Vec<Scalar>> {
        let Element::Float(format) = self.element else {
            let open = pass.run(|it| it.error_bound, |sum, a, b| sum.max(a).max(b))?;
            return Ok(open
                .into_iter()
                .map(|error_bound| Scalar { error_bound, ..Scalar::new(0) })
                .collect());
        };
        let sizes = |extra: fn(Scalar) -> f32| {
            pass.run(
                |it| format.decode(it.bits).abs() + f64::from(extra(it)),
                |sum, a, b| sum + a * b,
            )
        };
        let is_inexact = |it: Scalar| it.error_bound >= f32::MIN_POSITIVE;
        let (has_bounds, magnitudes) = (pass.any(is_inexact), sizes(|_| 0.0)?);
        let widened = (has_bounds || pass.any(|it| it.waived.to_bits() != 0))
            .then(|| sizes(|it| it.error_bound + it.waived.to_f32()))
            .transpose()?;
        let are_whole = !pass.any(|it| format.decode(it.bits).fract() != 0.0);
        let terms = self
            .loops
            .iter()
            .filter(|it| it.strides[2] == 0)
            .map(|it| it.extent as f64)
            .product::<f64>()
            + 1.0;
        let sum = |(at, &magnitude): (usize, &f64)| {
            let wide = widened.as_ref().map_or(magnitude, |all| all[at]);
            if !wide.is_finite() {
                return Scalar { error_bound: f32::INFINITY, ..Scalar::new(0) };
            }
            let bounds = if has_bounds { [wide - magnitude, 0.0] } else { [0.0, wide - magnitude] };
            FloatSum::given(format, format.decode(bits[at]), magnitude, bounds, terms, are_whole)
                .finish(1.0, format)
        };
        Ok(magnitudes.iter().enumerate().map(sum).collect())
    }
}

/// One walk through all the loops.
struct Pass<'a, 'p, 'm> {
    loops: &'a [Loop],
    operands: [&'a Factor; 3],
    steps: u64,
    machine: &'a Machine<'p, 'm>,
}

impl Pass<'_, '_, '_> {
    fn any(&self, test: impl Fn(Scalar) -> bool) -> bool {
        self.operands.iter().flat_map(|it| &it.elements).any(|&it| test(it))
    }

    fn run<T: Copy>(
        &self,
        read: impl Fn(Scalar) -> T,
        step: impl Fn(T, T, T) -> T,
    ) -> Result<Vec<T>> {
        self.machine.budget.step(
            self.steps + self.operands.iter().map(|it| it.elements.len() as u64 / 8).sum::<u64>(),
        )?;
        let [left, right, mut sums] =
            self.operands.map(|it| it.elements.iter().map(|&it| read(it)).collect::<Vec<T>>());
        // A loop that is not summed over can be the innermost without changing the order of any sum.
        let mut outer = self.loops.to_vec();
        let cost = |it: &Loop| {
            (
                it.extent < 8,
                it.strides.iter().map(|stride| stride.abs().min(2)).sum::<i64>(),
                -it.extent,
            )
        };
        let last = (0..outer.len())
            .filter(|&at| outer[at].strides[2] != 0 || at + 1 == outer.len())
            .min_by_key(|&at| (outer[at].strides[2] == 0, cost(&outer[at])));
        let Loop { extent, strides } =
            last.map_or(Loop { extent: 1, strides: [0; 3] }, |at| outer.remove(at));
        let (extents, length) =
            (outer.iter().map(|it| it.extent).collect::<Vec<_>>(), extent as usize);
        shape::each_index(&extents, |index| {
            let first = |side: usize| {
                self.operands[side].start
                    + index.iter().zip(&outer).map(|(at, it)| at * it.strides[side]).sum::<i64>()
            };
            let [a, b, c] = [0, 1, 2].map(|side| first(side) as usize);
            match strides {
                [0, 1, 1] => sums[c..][..length]
                    .iter_mut()
                    .zip(&right[b..])
                    .for_each(|(sum, &it)| *sum = step(*sum, left[a], it)),
                [1, 0, 1] => sums[c..][..length]
                    .iter_mut()
                    .zip(&left[a..])
                    .for_each(|(sum, &it)| *sum = step(*sum, it, right[b])),
                _ => (0..extent).for_each(|at| {
                    let [a, b, c] = [(a, 0), (b, 1), (c, 2)]
                        .map(|(first, side)| (first as i64 + at * strides[side]) as usize);
                    sums[c] = step(sums[c], left[a], right[b]);
                }),
            }
            Ok(())
        })?;
        Ok(sums)
    }
}

/// A structured op whose body adds the product of its two inputs, each perhaps converted, to its output.
pub(super) struct Contraction {
    element: Element,
    conversions: [Option<ScalarOp>; 2],
    /// For each dimension of each operand, a constant and a factor for each loop.
    subscripts: Vec<Vec<(i64, shape::Extents)>>,
}

impl Contraction {
    pub fn of(op: Op<'_>, maps: &[AffineMap]) -> Option<Self> {
        let ([left, right, total], [result]) =
            (&op.body().arguments()[..], &op.body().yielded()[..])
        else {
            return None;
        };
        let (left, right, total, result) = (*left, *right, *total, *result);
        fn step<'m>(value: Value<'m>, names: [&str; 2]) -> Option<Op<'m>> {
            value.defining_op().filter(|&op| names.contains(&op.name()) && has_no_flags(op))
        }
        let sum = step(result, ["arith.addf", "arith.addi"])?;
        let side = sum.operands().iter().position(|&it| it == total)?;
        let product = step(sum.operand(1 - side), ["arith.mulf", "arith.muli"])?;
        let converted = |input: Value<'_>| {
            product.operands().into_iter().find_map(|factor| match factor.defining_op() {
                None => (factor == input).then_some(None),
                Some(it) if it.dialect() == "arith" && it.operands()[..] == [input] => {
                    ScalarOp::of(it, 0).ok().map(Some)
                }
                Some(_) => None,
            })
        };
        let (conversions, element) =
            ([converted(left)?, converted(right)?], Element::of(result.ty()).ok()?);
        let has_other_ops = op.body().ops().count() > 3 + conversions.iter().flatten().count();
        let is_native =
            matches!(element, Element::Int(_) | Element::Float(Format::F32 | Format::F64))
                && !result.ty().is_vector();
        let subscripts = maps
            .iter()
            .map(|map| map.results.iter().map(|it| affine::linear(it, map.dims)).collect());
        let subscripts = subscripts.collect::<Option<_>>()?;
        (is_native && !has_other_ops && maps[2].as_projection().is_some()).then_some(Self {
            element,
            conversions,
            subscripts,
        })
    }

    /// Tells whether it ran. It leaves a small op, and one with an error, to be run by its body.
    pub fn run(
        &self,
        machine: &Machine<'_, '_>,
        extents: &[i64],
        operands: &mut [Data],
    ) -> Result<bool> {
        let buffer =
            |at: usize| operands[at].memref().ok().map(|it| std::rc::Rc::as_ptr(&it.allocation));
        if shape::count(extents)? < MIN_PRODUCTS
            || buffer(2).is_some() && (0..2).any(|at| buffer(at) == buffer(2))
        {
            return Ok(false);
        }
        let mut loops: Vec<_> =
            extents.iter().map(|&extent| Loop { extent, strides: [0; 3] }).collect();
        let mut starts = [0; 3];
        for (side, operand) in operands.iter().enumerate() {
            let dimensions = self.subscripts[side]
                .iter()
                .zip(operand.shape())
                .zip(shape::dense_strides(operand.shape()));
            for (((constant, factors), &size), stride) in dimensions {
                let reach = |pick: fn(i64, i64) -> i64| {
                    let steps = factors
                        .iter()
                        .zip(extents)
                        .map(|(factor, extent)| pick(0, factor.saturating_mul(extent - 1)));
                    steps.fold(*constant, i64::saturating_add)
                };
                if reach(i64::min) < 0 || reach(i64::max) >= size {
                    return Ok(false);
                }
                starts[side] += constant * stride;
                let moving = loops.iter_mut().zip(factors).filter(|(it, _)| it.extent > 1);
                moving.for_each(|(it, factor)| it.strides[side] += factor * stride);
            }
        }
        let factor = |side: usize| -> Result<Factor> {
            let mut elements = operands[side].snapshot(machine.budget)?.elements.clone();
            if let Some(Some(conversion)) = self.conversions.get(side) {
                machine.budget.step(elements.len() as u64)?;
                for element in &mut elements {
                    *element = conversion.apply_to_pair(
                        *element,
                        Scalar::new(0),
                        machine.error_bound(),
                    )?;
                }
            }
            Ok(Factor { elements, start: starts[side] })
        };
        let mut sums = factor(2)?;
        Products { loops: &loops, element: self.element }.add_to(
            &mut sums,
            [&factor(0)?, &factor(1)?],
            machine,
        )?;
        let (output, mut sums) = (&mut operands[2], sums.elements.into_iter());
        let shape = shape::Extents::from(output.shape());
        shape::each_index(&shape, |index| {
            output.write(index, sums.next().unwrap_or(Scalar::UNDEFINED), machine.budget)
        })?;
        Ok(true)
    }
}
