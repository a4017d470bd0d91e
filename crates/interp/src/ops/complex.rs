//! The `complex` dialect.
//!
//! Sums and products follow the usual formulas. The other functions are worked out in `f64`, and a
//! compiler may be as far off as a few roundings of the operands and of the result would make it.

use kerf_ir::Op;
use num_complex::Complex64;

use super::{Action, direct, unknown};
use crate::data::{Element, Format, Numbers, Scalar, State, regrouped};
use crate::fault::Result;
use crate::machine::Machine;
use crate::scalar::{ScalarOp, Signature, flags_of, has_no_flags};

/// The error of a function, in multiples of epsilon times the size of its operands or its result.
const ROUNDINGS: f64 = 16.0;

type Formula = fn(Complex64, Complex64) -> Complex64;

/// What an op makes of the numbers of its operands, in a row.
type OnParts = dyn Fn(&Machine<'_, '_>, &[Scalar]) -> Result<Numbers>;

pub(super) fn decode(op: Op<'_>) -> Result<Action> {
    let name = op.name().trim_start_matches("complex.");
    let types: Vec<_> = op.operands().into_iter().chain(op.results()).map(|it| it.ty()).collect();
    let part =
        Element::of(types.iter().find_map(|ty| ty.complex_part()).ok_or_else(|| unknown(op))?)?;
    let scalar = |name, arity, flags: &str| {
        let result = if name == "cmpf" { Element::Int(1) } else { part };
        let flags = format!("{},{flags}", flags_of(op));
        ScalarOp::new(&Signature {
            flags,
            result,
            variant: 1,
            ..Signature::plain(name, arity, part)
        })
    };
    let with = |run: Box<OnParts>| {
        let are_complex: Vec<_> = types.iter().map(|ty| ty.complex_part().is_some()).collect();
        direct(move |machine, slots| {
            let (compounds, mut numbers) = (&machine.budget.compounds, Numbers::new());
            for (&slot, &is_complex) in slots.iter().zip(&are_complex) {
                let operand = machine.slot(slot).scalar()?;
                numbers.extend(if is_complex {
                    compounds.unpack(operand, 2)
                } else {
                    Numbers::from_elem(operand, 1)
                });
            }
            let result = run(machine, &numbers)?;
            if are_complex[slots.len()] { compounds.pack(&result) } else { Ok(result[0]) }
        })
    };
    let zero = Scalar::new(0);
    Ok(with(match name {
        "create" | "re" => Box::new(|_, parts| Ok(parts.into())),
        "im" => Box::new(|_, parts| Ok(parts[1..].into())),
        "bitcast" => {
            let [from, to] = [0, 1].map(|at| types[at].bits().unwrap_or(part.bits()));
            Box::new(move |_, parts| Ok(regrouped(parts, from, to).collect()))
        }
        "add" | "sub" => {
            let step = scalar(if name == "add" { "addf" } else { "subf" }, 2, "")?;
            Box::new(move |machine, z| {
                (0..2)
                    .map(|at| step.apply_to_pair(z[at], z[at + 2], machine.error_bound()))
                    .collect()
            })
        }
        "neg" | "conj" => {
            let (negate, first) = (scalar("negf", 1, "")?, usize::from(name == "conj"));
            let part =
                move |machine: &Machine<'_, '_>, (at, &it): (usize, &Scalar)| match at < first {
                    true => Ok(it),
                    false => negate.apply_to_pair(it, zero, machine.error_bound()),
                };
            Box::new(move |machine, z| z.iter().enumerate().map(|it| part(machine, it)).collect())
        }
        "mul" => {
            let [times, plus, minus] =
                ["mulf", "addf", "subf"].map(|name| scalar(name, 2, "contract"));
            let (times, plus, minus) = (times?, plus?, minus?);
            Box::new(move |machine, z| {
                let bounds = machine.error_bound();
                let product = |a: usize, b: usize| times.apply_to_pair(z[a], z[b], bounds);
                let real = minus.apply_to_pair(product(0, 2)?, product(1, 3)?, bounds)?;
                Ok([real, plus.apply_to_pair(product(1, 2)?, product(0, 3)?, bounds)?][..].into())
            })
        }
        "eq" | "neq" => {
            let (equal, negation) = (scalar("cmpf", 2, "")?, u64::from(name == "neq"));
            let both = ScalarOp::combining("and", Element::Int(1), "")?;
            Box::new(move |machine, z| {
                let [real, imaginary] =
                    [0, 1].map(|at| equal.apply_to_pair(z[at], z[at + 2], machine.error_bound()));
                let holds = both.apply_to_pair(real?, imaginary?, machine.error_bound())?;
                Ok(Numbers::from_elem(
                    Scalar {
                        bits: holds.bits ^ (negation & u64::from(holds.is_defined())),
                        ..holds
                    },
                    1,
                ))
            })
        }
        _ => {
            let (formula, format) = (formula(name).ok_or_else(|| unknown(op))?, part.format()?);
            let power = types[1].bits().filter(|_| name == "powi");
            let is_scaled = matches!(name, "abs" | "div") && has_no_flags(op);
            let function = Function { formula, format, power, is_scaled };
            Box::new(move |machine, parts| {
                Ok(function.evaluate(parts, machine.mode.tracks_error_bounds))
            })
        }
    }))
}

fn formula(name: &str) -> Option<Formula> {
    Some(match name {
        "abs" => |z, _| z.norm().into(),
        "angle" => |z, _| z.arg().into(),
        "div" => |a, b| {
            let scale = b.re.abs().max(b.im.abs());
            if scale == 0.0 { a.unscale(b.re) } else { a.unscale(scale) / b.unscale(scale) }
        },
        "exp" => |z, _| z.exp(),
        "expm1" => |z, _| {
            let real = z.re.exp_m1() * z.im.cos() - 2.0 * (z.im / 2.0).sin().powi(2);
            Complex64::new(real, z.re.exp() * z.im.sin())
        },
        "log" => |z, _| z.ln(),
        "log1p" => |z, _| {
            Complex64::new(
                (z.re * (2.0 + z.re) + z.im * z.im).ln_1p() / 2.0,
                z.im.atan2(1.0 + z.re),
            )
        },
        "sqrt" => |z, _| z.sqrt(),
        "rsqrt" => |z, _| {
            if z.norm() == 0.0 { Complex64::new(f64::INFINITY, f64::NAN) } else { z.sqrt().inv() }
        },
        "sin" => |z, _| z.sin(),
        "cos" => |z, _| z.cos(),
        "tan" => |z, _| -Complex64::I * tanh(Complex64::I * z),
        "tanh" => |z, _| tanh(z),
        "sign" => |z, _| if z.norm() == 0.0 { z } else { z.unscale(z.norm()) },
        "atan2" => |y, x| {
            let angle = -Complex64::I * ((x + Complex64::I * y) / (x * x + y * y).sqrt()).ln();
            // What is left of a logarithm of 1 is only rounding.
            Complex64::new(
                angle.re,
                if angle.im.abs() < 2.0 * f64::EPSILON { 0.0 } else { angle.im },
            )
        },
        "pow" | "powi" => |base, power| match (base.norm(), power.re, power.im) {
            (_, 0.0, 0.0) => 1.0.into(),
            (0.0, 0.0.., 0.0) => 0.0.into(),
            (0.0, ..) => Complex64::new(f64::NAN, f64::NAN),
            _ => (power * base.ln()).exp(),
        },
        _ => return None,
    })
}

/// The usual formula divides two infinities long before the result stops being 1.
fn tanh(z: Complex64) -> Complex64 {
    if z.re.abs() > 300.0 { z.re.signum().into() } else { z.tanh() }
}

struct Function {
    formula: Formula,
    format: Format,
    /// The bits of a last operand that is an integer.
    power: Option<u32>,
    /// Whether every careful formula for it scales its operands, so that no square overflows.
    is_scaled: bool,
}

impl Function {
    fn evaluate(&self, parts: &[Scalar], tracks_bounds: bool) -> Numbers {
        let Self { formula, format, power, is_scaled } = *self;
        let ordinary = match is_scaled {
            true => format.least_normal() / format.epsilon()..format.greatest() / 4.0,
            false => format.least_normal().sqrt()..format.greatest().sqrt(),
        };
        let state = parts.iter().map(|part| part.state).fold(State::Defined, State::max);
        if state != State::Defined {
            return Numbers::from_elem(Scalar { state, ..Scalar::UNDEFINED }, 2);
        }
        let values: [f64; 4] = std::array::from_fn(|at| match (parts.get(at), power) {
            (Some(part), Some(bits)) if at == 2 => crate::data::signed(part.bits, bits) as f64,
            (part, _) => part.map_or(0.0, |part| format.decode(part.bits)),
        });
        let at = |[a, b, c, d]: [f64; 4]| formula(Complex64::new(a, b), Complex64::new(c, d));
        let result = at(values);
        let error = ROUNDINGS * format.epsilon();
        let mut bound = error * (result.norm() + if is_scaled { ordinary.start } else { 1.0 });
        for (number, part) in parts.iter().enumerate().filter(|_| tracks_bounds) {
            let size = values[number & 2].hypot(values[number | 1]);
            let moved = [-1.0, 1.0].map(|sign| {
                let mut values = values;
                values[number] += sign * (error * size + f64::from(part.error_bound));
                (at(values) - result).norm()
            });
            // Formulas differ in where they overflow, and in what they make of zeros and infinities.
            bound += if ordinary.contains(&size) { moved[0] + moved[1] } else { f64::INFINITY };
        }
        let error_bound = match bound {
            _ if !tracks_bounds => 0.0,
            bound if result.norm() + bound < ordinary.end => (bound as f32).next_up(),
            _ => f32::INFINITY,
        };
        let part = |value| {
            format
                .encode(value)
                .map_or(Scalar::POISON, |bits| Scalar { error_bound, ..Scalar::new(bits) })
        };
        [result.re, result.im].map(part)[..].into()
    }
}
