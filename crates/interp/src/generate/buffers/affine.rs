//! Nests of `affine` loops. Every subscript stays in bounds by the ranges of the loops around it.

use super::{Buffer, Generator, Number, list, map};

const MAX_DEPTH: usize = 3;

/// An induction variable, with the least and the greatest value that it may have.
#[derive(Clone)]
struct Counter {
    name: String,
    low: i64,
    high: i64,
}

struct Nests<'g> {
    g: &'g mut Generator,
    buffers: Vec<Buffer>,
    counters: Vec<Counter>,
    /// The extent that most loops and buffers share, so that nests can be fused.
    extent: i64,
    /// An argument that bounds may depend on.
    symbol: Option<String>,
}

pub(in crate::generate) fn write(g: &mut Generator) {
    let extent = g.rng.i64(3..=9).min(g.limit.isqrt());
    let symbol = g.chance(30).then(|| g.argument("index", Some(&[extent]))).flatten();
    let mut nests = Nests { g, buffers: Vec::new(), counters: Vec::new(), extent, symbol };
    for _ in 0..nests.g.rng.usize(1..=3) {
        let shape = nests.shape();
        let buffer = nests.g.buffer_argument(nests.g.static_type(&shape));
        nests.buffers.push(buffer);
    }
    for _ in 0..nests.g.rng.usize(1..=3) {
        if nests.g.chance(30) {
            nests.fill_temporary();
        }
        nests.repeat();
    }
}

impl Nests<'_> {
    fn shape(&mut self) -> Vec<i64> {
        (0..self.g.rng.usize(1..=2)).map(|_| self.extent + self.g.pick(&[0, 0, 0, 1, 2])).collect()
    }

    /// The text of a region in which these counters are in scope.
    fn body(&mut self, counters: &[Counter], write: impl FnOnce(&mut Nests<'_>)) -> String {
        let (buffers, counters) = (self.buffers.clone(), [&self.counters, counters].concat());
        let (extent, symbol) = (self.extent, self.symbol.clone());
        self.g.region(|g| write(&mut Nests { g, buffers, counters, extent, symbol }))
    }

    /// Gives each element of new memory a value, in a loop nest or in one parallel loop.
    fn fill_temporary(&mut self) {
        let shape = self.shape();
        let buffer = self.g.temporary(&shape);
        let counters: Vec<_> = shape
            .iter()
            .map(|extent| Counter { name: self.g.name(), low: 0, high: extent - 1 })
            .collect();
        if self.g.chance(20) {
            let body = self.body(&counters, |inner| inner.fill(&buffer, &[]));
            let (names, zeros) =
                (list(counters.iter().map(|it| &it.name)), list(shape.iter().map(|_| 0)));
            self.g.line(format!(
                "affine.parallel ({names}) = ({zeros}) to ({}) {body}",
                list(&shape)
            ));
        } else {
            self.fill(&buffer, &counters);
        }
        // Twice, so that it is likely to be read.
        self.buffers.extend([buffer.clone(), buffer]);
    }

    fn fill(&mut self, buffer: &Buffer, unopened: &[Counter]) {
        if let [first, rest @ ..] = unopened {
            let body = self.body(std::slice::from_ref(first), |inner| inner.fill(buffer, rest));
            return self.g.line(format!(
                "affine.for {} = 0 to {} {body}",
                first.name,
                first.high + 1
            ));
        }
        let (value, index) = (self.value(), list(self.counters.iter().map(|it| &it.name)));
        self.g.line(format!("affine.store {}, {}[{index}] : {buffer}", value.name, buffer.name));
    }

    /// A counter, and the text of its loop up to the body.
    fn header(&mut self) -> (Counter, String) {
        let (name, extent) = (self.g.name(), self.extent);
        let (low, end) = if self.g.chance(65) {
            (0, extent)
        } else {
            (self.g.rng.i64(-2..3), self.g.rng.i64(0..=extent + 1))
        };
        let outer = self.g.rng.choice(&self.counters).map(|it| it.name.clone());
        let other =
            outer.map(|name| (format!("({name})"), "(d0)", "d0")).filter(|_| self.g.chance(25));
        let other = other.or(self
            .symbol
            .as_ref()
            .map(|name| (format!("()[{name}]"), "()[s0]", "s0"))
            .filter(|_| self.g.chance(50)));
        let (lower, upper) = match other {
            Some((operands, inputs, input)) if self.g.chance(35) => {
                (format!("max affine_map<{inputs} -> ({input}, {low})>{operands}"), end.to_string())
            }
            Some((operands, inputs, input)) => {
                let more = self.g.rng.i64(0..3);
                (
                    low.to_string(),
                    format!("min affine_map<{inputs} -> ({input} + {more}, {end})>{operands}"),
                )
            }
            None => (low.to_string(), end.to_string()),
        };
        let text = format!(
            "affine.for {name} = {lower} to {upper} step {}",
            self.g.pick(&[1, 1, 1, 1, 1, 2, 3])
        );
        (Counter { name, low, high: (end - 1).max(low) }, text)
    }

    fn repeat(&mut self) {
        let (counter, header) = self.header();
        let body = self.body(&[counter], |inner| {
            (0..inner.g.pick(&[1, 1, 1, 2, 3])).for_each(|_| inner.statement())
        });
        self.g.line(format!("{header} {body}"));
    }

    fn statement(&mut self) {
        match self.g.rng.u8(..100) {
            _ if self.counters.len() < MAX_DEPTH
                && self.g.chance(80 / self.counters.len().pow(2) as u8) =>
            {
                self.repeat()
            }
            0..12 if self.g.depth <= MAX_DEPTH => self.branch(),
            12..17 => self.move_row(),
            _ => {
                let value = if self.g.chance(12) { self.reduction() } else { self.value() };
                let (buffer, place) = self.place(1);
                self.g.line(format!("affine.store {}, {place} : {buffer}", value.name));
            }
        }
    }

    fn branch(&mut self) {
        let [a, b] = [(); 2].map(|()| self.g.pick(&self.counters).name);
        let bound = self.g.rng.i64(0..self.extent);
        let constraints = [
            format!("d0 - {bound} >= 0"),
            format!("{bound} - d0 - d1 >= 0"),
            "d0 - d1 == 0".into(),
            "d0 mod 2 == 0".into(),
        ];
        let constraints = list((0..self.g.pick(&[1, 1, 2])).map(|_| self.g.pick(&constraints)));
        let then = self.body(&[], |inner| inner.statement());
        let otherwise = self
            .g
            .chance(40)
            .then(|| format!(" else {}", self.body(&[], |inner| inner.statement())));
        self.g.line(format!(
            "affine.if affine_set<(d0, d1) : ({constraints})>({a}, {b}) {then}{}",
            otherwise.unwrap_or_default()
        ));
    }

    fn move_row(&mut self) {
        let lanes = self.g.rng.i64(1..=self.extent.min(4));
        let (vector, (source, from), (target, to)) =
            (format!("vector<{lanes}x{}>", self.g.element), self.place(lanes), self.place(lanes));
        let row = self.g.op(format!("affine.vector_load {from} : {source}, {vector}"));
        self.g.line(format!("affine.vector_store {row}, {to} : {target}, {vector}"));
    }

    fn reduction(&mut self) -> Number {
        let (start, (counter, header), total, element) =
            (self.value(), self.header(), self.g.name(), self.g.element);
        let body = self.body(&[counter], |inner| {
            let leaves = [inner.g.of_element(total.clone()), inner.value()];
            let next = inner.g.mixture(&leaves);
            inner.g.line(format!("affine.yield {} : {element}", next.name));
        });
        let name = self
            .g
            .op(format!("{header} iter_args({total} = {}) -> ({element}) {body}", start.name));
        self.g.of_element(name)
    }

    fn value(&mut self) -> Number {
        let leaves: Vec<_> = (0..self.g.pick(&[1, 1, 2, 2, 3])).map(|_| self.leaf()).collect();
        self.g.mixture(&leaves)
    }

    fn leaf(&mut self) -> Number {
        match self.g.rng.choice(&self.counters).cloned().filter(|_| self.g.chance(12)) {
            Some(counter) => {
                let result = self.g.pick(&[
                    "d0",
                    "d0 * 3 - 4",
                    "d0 floordiv 2",
                    "(d0 - 3) ceildiv 2",
                    "(d0 - 5) mod 3",
                ]);
                let name =
                    self.g.op(format!("affine.apply {}({})", map(1, [result]), counter.name));
                self.g.convert(Number { name, element: super::Element::Index }, self.g.element)
            }
            None => {
                let (buffer, place) = self.place(1);
                let name = self.g.op(format!("affine.load {place} : {buffer}"));
                self.g.of_element(name)
            }
        }
    }

    /// A buffer, and `%buffer[subscripts]` with room for so many elements in a row.
    fn place(&mut self, lanes: i64) -> (Buffer, String) {
        let buffer = self.g.pick(&self.buffers);
        let rank = buffer.ty.rank();
        let subscript = |(dim, &extent): (usize, &i64)| {
            self.subscript(rank - dim, if dim + 1 == rank { extent + 1 - lanes } else { extent })
        };
        let text =
            format!("{}[{}]", buffer.name, list(buffer.ty.shape.iter().enumerate().map(subscript)));
        (buffer, text)
    }

    /// An expression that lies in `0..extent`. It tends to use the loop that is so many from the inside.
    fn subscript(&mut self, from_inside: usize, extent: i64) -> String {
        let usual = self.counters.len().saturating_sub(from_inside);
        let first = if self.g.chance(70) {
            self.counters[usual].clone()
        } else {
            self.g.pick(&self.counters)
        };
        let (Counter { name, low, high }, other) = (first, self.g.pick(&self.counters));
        let (text, low, high) = match self.g.rng.u8(..20) {
            0 | 1 => return self.g.rng.i64(0..extent).to_string(),
            2 => (format!("-{name}"), -high, -low),
            3 => (format!("{name} * 2"), 2 * low, 2 * high),
            4 => (format!("{name} floordiv 2"), low.div_euclid(2), high.div_euclid(2)),
            5 => (format!("{name} + {}", other.name), low + other.low, high + other.high),
            _ => (name, low, high),
        };
        match high - low < extent {
            true => format!("{text} + {}", self.g.rng.i64(-low..extent - high)),
            false => format!("({text}) mod {extent}"),
        }
    }
}
