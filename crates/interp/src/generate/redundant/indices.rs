//! Chains of integer ops and affine maps, whose ranges decide what folds.

use crate::generate::Generator;
use crate::generate::types::{BOOL, Element, I32, I64, Number, Tensor, Type};

const ELEMENTS: [Element; 6] =
    [Element::Index, Element::Index, Element::Int(8), Element::Int(16), I32, I64];

impl Generator {
    /// Computes each element of a new tensor from a counter, through ops that raise no error.
    pub(super) fn integer_chain(&mut self, source: Tensor) -> Tensor {
        self.remember(&source);
        let (from, step, trips) = (self.rng.i64(-4..9), self.rng.i64(1..9), self.rng.i64(1..6));
        let (element, end) = (self.pick(&ELEMENTS), from + step * trips - self.rng.i64(0..step));
        let (zero, ty) = (self.constant("0", element), Type::new(element, [(trips, false)]));
        let (start, bounds) =
            (self.fill(&ty, &zero), [from, end, step].map(|bound| self.constant_index(bound)));
        let mut results = self.for_loop(bounds, &[start], |this, counter, carried| {
            let other = this.pick(&ELEMENTS);
            let mut known =
                vec![this.number(other), Number { name: counter.into(), element: Element::Index }];
            for _ in 0..this.rng.usize(2..9) {
                let next = this.integer_step(&known);
                known.push(next);
            }
            let last = this.resized(&known[known.len() - 1], element).name;
            let at = this.op(format!(
                "affine.apply affine_map<(d0) -> ((d0 + {}) floordiv {step})>({counter})",
                -from
            ));
            vec![this.typed(
                format!("tensor.insert {last} into {}[{at}] :", carried[0].name),
                ty.clone(),
            )]
        });
        results.swap_remove(0)
    }

    fn resized(&mut self, x: &Number, to: Element) -> Number {
        let op = match () {
            () if x.element == to => return x.clone(),
            () if [x.element, to].contains(&Element::Index) => {
                self.pick(&["index_cast", "index_castui"])
            }
            () if to.bits() < x.element.bits() => "trunci",
            () => self.pick(&["extsi", "extui"]),
        };
        Number {
            name: self.op(format!("arith.{op} {} : {} to {to}", x.name, x.element)),
            element: to,
        }
    }

    fn integer_step(&mut self, known: &[Number]) -> Number {
        let (x, other) = (known[known.len() - 1].clone(), self.pick(known));
        let (element, positive) = (x.element, self.pick(&[1, 2, 3, 4, 7, 8, 12, 15, 16, 127]));
        let any = self.pick(&[positive, positive, -positive, 0]);
        let y = if self.chance(50) {
            self.resized(&other, element)
        } else {
            self.constant(&any.to_string(), element)
        };
        match self.rng.u8(..10) {
            0 | 1 => {
                let to = self.pick(&ELEMENTS);
                self.resized(&x, to)
            }
            2 => {
                let op = self.pick(&[
                    "divsi",
                    "divui",
                    "remsi",
                    "remui",
                    "floordivsi",
                    "ceildivsi",
                    "ceildivui",
                    "shli",
                    "shrsi",
                    "shrui",
                ]);
                let by = self.constant(
                    &if op.starts_with("sh") { positive % 8 } else { positive }.to_string(),
                    element,
                );
                self.binary(&format!("arith.{op}"), &x, &by)
            }
            3 | 4 => {
                let predicate = self
                    .pick(&["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]);
                let mut holds = Number {
                    element: BOOL,
                    ..self.binary(&format!("arith.cmpi {predicate},"), &x, &y)
                };
                if self.chance(30) {
                    let yes = self.constant("true", BOOL);
                    holds = self.binary("arith.xori", &holds, &yes);
                }
                if self.chance(50) {
                    self.resized(&holds, element)
                } else {
                    self.binary(&format!("arith.select {},", holds.name), &x, &y)
                }
            }
            5 | 6 => {
                let [a, b] = [x, y].map(|it| self.resized(&it, Element::Index).name);
                let sums = [
                    format!("d0 * {any} + s0"),
                    format!("d0 + {any}"),
                    format!("d0 * {positive}"),
                    "s0 - d0".into(),
                    format!("{any}"),
                ];
                let rounded =
                    ["floordiv", "ceildiv", "mod"].map(|op| format!("d0 {op} {positive}"));
                let [first, second] = [(); 2].map(|()| self.pick(&[&sums[..], &rounded].concat()));
                let (op, results) = match self.pick(&["apply", "apply", "min", "max"]) {
                    "apply" => ("apply", first),
                    op => (op, format!("{first}, {second}")),
                };
                Number {
                    name: self
                        .op(format!("affine.{op} affine_map<(d0)[s0] -> ({results})>({a})[{b}]")),
                    element: Element::Index,
                }
            }
            _ => {
                let op = self.pick(&[
                    "addi", "subi", "muli", "andi", "ori", "xori", "minsi", "maxsi", "minui",
                    "maxui",
                ]);
                if self.chance(70) {
                    self.binary(&format!("arith.{op}"), &x, &y)
                } else {
                    self.binary(&format!("arith.{op}"), &y, &x)
                }
            }
        }
    }
}
