//! Looks for inputs on which a condition holds, small enough to be run.

use num_traits::ToPrimitive;

use super::Encoder;
use super::decide::Reach;
use crate::Input;
use crate::data::{Data, Memory, World};
use crate::solver::{Answer, Effort};
use crate::term::{Bool, Int};

/// The greatest extent in each search. A small input is easier to find and to understand.
const EXTENTS: [i64; 4] = [4, 64, 1 << 12, MAX_ELEMENTS];
/// The most elements in a tensor of dynamic shape.
const MAX_ELEMENTS: i64 = 1 << 23;

impl<'a> Encoder<'a> {
    /// Whether the solver finds that no run of BEFORE is free of errors.
    pub fn is_vacuous(&mut self) -> bool {
        let (conditions, _) = self.gather(&[self.terms.truth(true)], Reach::ALL, true);
        self.solver.check(&conditions, &[], Effort::Little) == Answer::Impossible
    }

    /// Offers inputs on which `condition` may hold, until one is accepted. `start` is the world
    /// in which the function is called.
    pub fn find_inputs(
        &mut self,
        condition: Bool<'a>,
        arguments: &[Data<'a>],
        start: &World<'a>,
        accept: &mut dyn FnMut(&[Input]) -> bool,
    ) -> bool {
        let terms = self.terms;
        let (conditions, parts) =
            self.gather(&[condition, self.lie_apart(arguments)], Reach::ALL, true);
        let reads: Vec<_> = parts.iter().filter_map(|&part| self.as_element(part)).collect();
        // For each argument its extents, and then the place and the value of each element that is read.
        let mut wanted: Vec<(Vec<Int<'a>>, Vec<[Int<'a>; 2]>)> = Vec::new();
        for argument in arguments {
            let (shape, zero) = (argument.shape().unwrap_or_default().to_vec(), terms.number(0));
            let (tensor, first) = match argument {
                Data::Tensor(tensor) => (tensor, zero),
                Data::MemRef(crate::data::MemRef {
                    memory: Memory::Buffer(buffer),
                    base,
                    offset,
                    ..
                }) => (&start.buffers[*buffer].contents, *base + *offset),
                _ => {
                    wanted.push((
                        shape,
                        argument.number().iter().map(|it| [zero, it.value]).collect(),
                    ));
                    continue;
                }
            };
            let strides = crate::data::dense_strides(&tensor.shape);
            let mut elements = Vec::new();
            for (_, index) in reads.iter().filter(|read| read.0 == tensor.elements) {
                let place = crate::data::position(-first, index, &strides);
                let place = terms.is_inside(index, &tensor.shape).choose(place, -1);
                elements.extend(self.read(tensor, index).ok().map(|it| [place, it.value]));
            }
            wanted.push((shape, elements));
        }
        let asked: Vec<_> = wanted
            .iter()
            .flat_map(|(shape, reads)| shape.iter().chain(reads.iter().flatten()))
            .copied()
            .collect();
        for (round, most) in EXTENTS.into_iter().enumerate() {
            let extents = self
                .shapes
                .iter()
                .flatten()
                .filter(|it| it.known().is_none())
                .map(|it| it.at_most(most));
            let counts = self
                .shapes
                .iter()
                .filter(|_| most > 64)
                .map(|it| terms.product(it).at_most(MAX_ELEMENTS));
            let is_small = terms.all(extents.chain(counts));
            if round > 0 && is_small.is_true() {
                break;
            }
            let numbers = match self.solver.check(
                &[&conditions[..], &[is_small]].concat(),
                &asked,
                Effort::Full,
            ) {
                Answer::Possible(numbers) => numbers,
                Answer::Impossible => continue,
                Answer::Unknown => break,
            };
            let mut numbers = numbers.iter().map(|it| it.to_i64().unwrap_or(-1));
            let mut next = || numbers.next().expect("each term has a value");
            let input = |(shape, reads): &(Vec<_>, Vec<_>)| {
                let shape = shape.iter().map(|_| next() as usize).collect();
                let elements = reads.iter().map(|_| (usize::try_from(next()), next()));
                Input {
                    shape,
                    elements: elements
                        .filter_map(|(place, bits)| Some((place.ok()?, bits)))
                        .collect(),
                }
            };
            if accept(&wanted.iter().map(input).collect::<Vec<_>>()) {
                return true;
            }
        }
        false
    }

    /// A replay gives each memref a dense buffer of its own.
    fn lie_apart(&self, arguments: &[Data<'a>]) -> Bool<'a> {
        let (terms, mut end) = (self.terms, self.terms.number(0));
        terms.all(arguments.iter().flat_map(Data::memref).map(|memref| {
            let (first, dense) =
                (memref.base + memref.offset, crate::data::dense_strides(&memref.shape));
            let is_later =
                first.at_least(std::mem::replace(&mut end, first + terms.product(&memref.shape)));
            let is_open = |stride: &&Int<'a>| stride.known().is_none();
            is_later
                & memref.is_valid
                & terms.all(
                    memref
                        .strides
                        .iter()
                        .zip(dense)
                        .filter(|it| is_open(&it.0))
                        .map(|(a, b)| a.equals(b)),
                )
        }))
    }
}
