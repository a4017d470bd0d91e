//! Expressions over scalars.

use super::Generator;
use super::types::Element::{self, Float, Index, Int};
use super::types::{BOOL, F32, I32, I64, Number};

const FLOAT_BINARY: &[&str] = &[
    "arith.addf",
    "arith.addf",
    "arith.addf",
    "arith.subf",
    "arith.subf",
    "arith.mulf",
    "arith.mulf",
    "arith.divf",
    "arith.maximumf",
    "arith.minimumf",
    "arith.maxnumf",
    "arith.minnumf",
    "math.copysign",
];
const FLOAT_UNARY: &[&str] = &[
    "arith.negf",
    "math.absf",
    "math.sqrt",
    "math.rsqrt",
    "math.floor",
    "math.ceil",
    "math.roundeven",
    "math.round",
    "math.exp",
    "math.exp",
    "math.log",
    "math.tanh",
    "math.erf",
    "math.sin",
    "math.log1p",
];
const INTEGER_BINARY: &[&str] = &[
    "addi", "addi", "subi", "muli", "muli", "andi", "ori", "xori", "maxsi", "minsi", "maxui",
    "minui",
];
/// Ops whose second operand must be small and positive.
const INTEGER_GUARDED: &[&str] =
    &["divsi", "divui", "remsi", "remui", "floordivsi", "ceildivsi", "shli", "shrsi", "shrui"];

impl Generator {
    pub(super) fn literal(&mut self, element: Element) -> String {
        match element {
            BOOL => self.rng.bool().to_string(),
            Float(..) if self.chance(25) => self.pick(&["0.0", "-0.0", "1.0", "-1.0"]).to_owned(),
            Float(..) => format!("{:?}", f64::from(self.rng.i32(-24..25)) / 8.0),
            _ => self.rng.i32(-8..8).to_string(),
        }
    }

    pub(super) fn constant(&mut self, literal: &str, element: Element) -> Number {
        let ty = if element == BOOL { String::new() } else { format!(" : {element}") };
        Number { name: self.op(format!("arith.constant {literal}{ty}")), element }
    }

    pub(super) fn any_constant(&mut self, element: Element) -> Number {
        let literal = self.literal(element);
        self.constant(&literal, element)
    }

    pub(super) fn binary(&mut self, op: &str, a: &Number, b: &Number) -> Number {
        let flags = match op {
            _ if self.chance(95) => "",
            "arith.addi" | "arith.muli" => self.pick(&[" overflow<nsw>", " overflow<nuw>"]),
            "arith.addf" | "arith.mulf" => {
                self.pick(&[" fastmath<contract>", " fastmath<nnan,nsz>"])
            }
            _ => "",
        };
        let name = self.op(format!("{op} {}, {}{flags} : {}", a.name, b.name, a.element));
        Number { name, element: a.element }
    }

    pub(super) fn any_binary_op(&mut self, element: Element) -> String {
        match element {
            Float(..) => self.pick(FLOAT_BINARY).to_owned(),
            _ => format!("arith.{}", self.pick(INTEGER_BINARY)),
        }
    }

    /// A value of type `element` that depends on all of `leaves`.
    pub(super) fn expression(&mut self, element: Element, leaves: &[Number]) -> Number {
        let mut total: Option<Number> = None;
        for leaf in leaves {
            let leaf = self.convert(leaf.clone(), element);
            let leaf = if self.chance(25) { self.vary(leaf) } else { leaf };
            total = Some(match total {
                Some(total) => self.combine(total, leaf),
                None => leaf,
            });
        }
        let total = total.unwrap_or_else(|| self.number(element));
        if self.chance(50) { self.vary(total) } else { total }
    }

    fn combine(&mut self, a: Number, b: Number) -> Number {
        if self.chance(88) {
            let op = self.any_binary_op(a.element);
            return if self.chance(70) {
                self.binary(&op, &a, &b)
            } else {
                self.binary(&op, &b, &a)
            };
        }
        let (test, other) = (self.compare(&a, &b), self.number(a.element));
        Number {
            name: self
                .op(format!("arith.select {test}, {}, {} : {}", a.name, other.name, a.element)),
            ..a
        }
    }

    fn compare(&mut self, a: &Number, b: &Number) -> String {
        let op = match a.element {
            Float(..) => {
                format!("arith.cmpf {},", self.pick(&["ogt", "ole", "oeq", "ult", "une", "uno"]))
            }
            _ => format!("arith.cmpi {},", self.pick(&["sgt", "sle", "eq", "ult", "uge", "ne"])),
        };
        self.binary(&op, a, b).name
    }

    /// A function of one value.
    fn vary(&mut self, x: Number) -> Number {
        let element = x.element;
        match (element, self.rng.u8(..10)) {
            (Float(..), 0..5) => {
                let op = self.pick(FLOAT_UNARY);
                Number { name: self.op(format!("{op} {} : {element}", x.name)), element }
            }
            (Float(_, 32..), 5) => {
                let (a, b) = (self.number(element).name, self.number(element).name);
                Number {
                    name: self.op(format!("math.fma {}, {a}, {b} : {element}", x.name)),
                    element,
                }
            }
            (Int(8..) | Index, 0..3) => self.guarded(&x),
            (Int(8..), 3) => {
                let op = self.pick(&["absi", "ctlz", "cttz", "ctpop"]);
                Number { name: self.op(format!("math.{op} {} : {element}", x.name)), element }
            }
            (Int(8..), 4) => {
                let odd = Int(self.pick(&[5, 7, 13, 33]));
                let (narrow, other) = (self.convert(x, odd), self.any_constant(odd));
                let result = self.combine(narrow, other);
                self.convert(result, element)
            }
            _ => {
                let other = self.number(element);
                self.combine(x, other)
            }
        }
    }

    /// `x op (y & 3) + 1`.
    fn guarded(&mut self, x: &Number) -> Number {
        let (y, three, one) =
            (self.number(x.element), self.constant("3", x.element), self.constant("1", x.element));
        let low = self.binary("arith.andi", &y, &three);
        let (small, op) = (self.binary("arith.addi", &low, &one), self.pick(INTEGER_GUARDED));
        self.binary(&format!("arith.{op}"), x, &small)
    }

    pub(super) fn convert(&mut self, x: Number, to: Element) -> Number {
        let is_signed = self.chance(80);
        let op = match (x.element, to) {
            (from, _) if from == to => return x,
            (Float(..), BOOL) => {
                let other = self.number(x.element);
                return Number { name: self.compare(&x, &other), element: BOOL };
            }
            (Index, Float(..)) | (Float(..), Index) => return self.convert_through(x, I64, to),
            (Float(_, 16), Float(_, 16)) => return self.convert_through(x, F32, to),
            (Float(..), Int(..8)) => return self.convert_through(x, I32, to),
            (Float(..), Int(_)) => {
                let (low, high) =
                    (self.constant("-99.0", x.element), self.constant("99.0", x.element));
                let floored = self.binary("arith.maxnumf", &x, &low);
                let clamped = self.binary("arith.minnumf", &floored, &high);
                return self.cast_number("fptosi", &clamped, to);
            }
            (Index, _) | (_, Index) => {
                if is_signed {
                    "index_cast"
                } else {
                    "index_castui"
                }
            }
            (Int(_), Float(..)) => {
                if is_signed {
                    "sitofp"
                } else {
                    "uitofp"
                }
            }
            (Int(from), Int(to)) if from > to => "trunci",
            (Int(_), Int(_)) => {
                if is_signed {
                    "extsi"
                } else {
                    "extui"
                }
            }
            (Float(_, from), Float(_, to)) => {
                if from > to {
                    "truncf"
                } else {
                    "extf"
                }
            }
            _ => unreachable!("only `tosa` programs have unsigned or quantized types"),
        };
        self.cast_number(op, &x, to)
    }

    fn convert_through(&mut self, x: Number, middle: Element, to: Element) -> Number {
        let middle = self.convert(x, middle);
        self.convert(middle, to)
    }

    pub(super) fn cast_number(&mut self, op: &str, x: &Number, element: Element) -> Number {
        Number {
            name: self.op(format!("arith.{op} {} : {} to {element}", x.name, x.element)),
            element,
        }
    }
}
