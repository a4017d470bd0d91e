//! Views against a model that keeps a list of element numbers and knows nothing of strides.

use kerf_runtime::{Result, Tensor, TensorView, TensorViewMut, View};
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::support::{bits, counting, fails, seeded, tensor, ty};

fn indices(shape: &[usize]) -> Vec<Vec<usize>> {
    shape.iter().fold(vec![vec![]], |prefixes, &extent| {
        prefixes
            .iter()
            .flat_map(|prefix| (0..extent).map(move |at| [prefix, &[at][..]].concat()))
            .collect()
    })
}

#[derive(Clone, Debug)]
struct Model {
    shape: Vec<usize>,
    numbers: Vec<usize>,
}

impl Model {
    fn gather(&self, shape: Vec<usize>, source: impl Fn(Vec<usize>) -> Vec<usize>) -> Self {
        let flat = |index: Vec<usize>| {
            index.iter().zip(&self.shape).fold(0, |sum, (at, extent)| sum * extent + at)
        };
        let numbers =
            indices(&shape).into_iter().map(|index| self.numbers[flat(source(index))]).collect();
        Self { shape, numbers }
    }

    /// `None` where the change is out of bounds.
    fn apply(&self, change: &Change) -> Option<Self> {
        let mut shape = self.shape.clone();
        Some(match *change {
            Change::Slice { axis, offset, size, step } => {
                let extent = std::mem::replace(shape.get_mut(axis)?, size);
                let taken = (0..size).map(|at| offset.checked_add_signed(at as isize * step));
                let taken: Vec<_> =
                    taken.map(|at| at.filter(|&at| at < extent)).collect::<Option<_>>()?;
                (offset <= extent && step != 0).then_some(())?;
                self.gather(shape, |mut index| {
                    index[axis] = taken[index[axis]];
                    index
                })
            }
            Change::Select { axis, at } => {
                (at < *shape.get(axis)?).then(|| shape.remove(axis))?;
                self.gather(shape, |index| [&index[..axis], &[at], &index[axis..]].concat())
            }
            Change::Reverse { axis } => {
                let extent = *shape.get(axis)?;
                let offset = extent.saturating_sub(1);
                self.apply(&Change::Slice { axis, offset, size: extent, step: -1 })?
            }
            Change::Swap(a, b) => {
                (a.max(b) < shape.len()).then(|| shape.swap(a, b))?;
                self.gather(shape, |mut index| {
                    index.swap(a, b);
                    index
                })
            }
            Change::Reshape(choice) => {
                Self { shape: factors(self.numbers.len(), choice), ..self.clone() }
            }
        })
    }
}

fn factors(count: usize, choice: Index) -> Vec<usize> {
    let divisors: Vec<_> =
        (1..=count.max(1)).filter(|divisor| count.is_multiple_of(*divisor)).collect();
    let inner = *choice.get(&divisors);
    vec![count / inner, 1, inner]
}

#[derive(Clone, Debug)]
enum Change {
    Slice { axis: usize, offset: usize, size: usize, step: isize },
    Select { axis: usize, at: usize },
    Reverse { axis: usize },
    Swap(usize, usize),
    Reshape(Index),
}

impl Change {
    fn apply<'a, Access>(&self, view: View<'a, Access>) -> Result<View<'a, Access>> {
        let rank = view.rank();
        match *self {
            Self::Slice { axis, offset, size, step } if axis < rank => {
                let (mut offsets, mut sizes, mut steps) =
                    (vec![0; rank], view.shape().to_vec(), vec![1; rank]);
                (offsets[axis], sizes[axis], steps[axis]) = (offset, size, step);
                view.slice(&offsets, &sizes, &steps)
            }
            Self::Slice { axis, offset, size, .. } => view.narrow(axis, offset, size),
            Self::Select { axis, at } => view.select(axis, at),
            Self::Reverse { axis } => view.reverse(axis),
            Self::Swap(a, b) => {
                let mut order: Vec<_> = (0..rank.max(a.max(b) + 1)).collect();
                order.swap(a, b);
                view.permute(&order)
            }
            Self::Reshape(choice) => {
                let shape = factors(view.len(), choice);
                view.reshape(&shape)
            }
        }
    }
}

fn change() -> impl Strategy<Value = Change> {
    prop_oneof![
        3 => (0..3usize, 0..5usize, 0..4usize, -2..3isize)
            .prop_map(|(axis, offset, size, step)| Change::Slice { axis, offset, size, step }),
        1 => (0..3usize, 0..4usize).prop_map(|(axis, at)| Change::Select { axis, at }),
        1 => (0..3usize).prop_map(|axis| Change::Reverse { axis }),
        2 => (0..3usize, 0..3usize).prop_map(|(a, b)| Change::Swap(a, b)),
        1 => any::<Index>().prop_map(Change::Reshape),
    ]
}

/// Whether some strides put the elements of `view`, in order, into `shape`.
fn strides_exist(view: &TensorView<'_>, shape: &[usize]) -> bool {
    let position = |index: &Vec<usize>| view.ty().position(index).unwrap();
    let positions: Vec<_> = indices(view.shape()).iter().map(position).collect();
    let stride =
        |axis: usize| positions.get(shape[axis + 1..].iter().product::<usize>()).unwrap_or(&0);
    indices(shape).iter().zip(&positions).all(|(index, &position)| {
        index.iter().enumerate().map(|(axis, &at)| at as isize * stride(axis)).sum::<isize>()
            == position
    })
}

fn check_reads(view: &TensorView<'_>, model: &Model, stored: &[u64]) {
    let expected: Vec<_> = model.numbers.iter().map(|&number| stored[number]).collect();
    assert_eq!((view.shape(), bits(view)), (&*model.shape, expected.clone()));
    assert_eq!(bits(&view.to_dense().unwrap()), expected);
    let by_index = indices(&model.shape).into_iter().map(|index| view.get_bits(&index).unwrap());
    assert!(by_index.eq(expected.iter().copied()));
    assert!(view.bits().unwrap().rev().eq(expected.iter().copied().rev()));
    assert!(
        view.bits().unwrap().skip(2).step_by(3).eq(expected.iter().copied().skip(2).step_by(3))
    );
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn views_read_and_write_what_the_model_says(
        kind in select(&["i4", "u8", "u16", "u32", "u64"][..]),
        shape in prop::collection::vec(1..7usize, 0..4),
        pads in any::<bool>(),
        changes in prop::collection::vec(change(), 1..7),
    ) {
        let dense = ty(kind).with_shape(&shape).unwrap();
        let alignments: Vec<_> = (0..shape.len()).map(|axis| if pads && axis + 1 < shape.len() { 24 } else { 1 }).collect();
        let mut owner = counting(dense.with_alignments(&alignments).unwrap());
        let mut stored = bits(&owner);
        let mut model = Model { shape, numbers: (0..stored.len()).collect() };
        let (mut view, mut applied) = (owner.view(), Vec::new());
        for change in changes {
            match (change.apply(view.clone()), model.apply(&change)) {
                (Ok(next), Some(expected)) => {
                    check_reads(&next, &expected, &stored);
                    (view, model) = (next, expected);
                    applied.push(change);
                }
                (Err(_), None) => {}
                (Err(_), Some(expected)) if matches!(change, Change::Reshape(_)) => {
                    prop_assert!(!strides_exist(&view, &expected.shape));
                }
                (found, expected) => panic!("{change:?} gave {found:?}, not {expected:?}"),
            }
        }
        let wider = model.gather([&[2][..], &model.shape].concat(), |index| index[1..].to_vec());
        check_reads(&view.broadcast_to(&wider.shape).unwrap(), &wider, &stored);

        let source = counting(dense.with_shape(&model.shape).unwrap());
        let mut target = applied.iter().try_fold(owner.view_mut(), |view, change| change.apply(view)).unwrap();
        target.copy_from(&source).unwrap();
        for (&number, value) in model.numbers.iter().zip(bits(&source)) {
            stored[number] = value;
        }
        prop_assert_eq!(bits(&owner), stored);
    }
}

#[test]
fn borrowed_memory_is_checked_once() {
    let mut owner = counting(ty("11xu32"));
    let (bytes, padded) = (owner.as_bytes_mut().unwrap(), ty("uint32<2:8 x 3>"));
    assert_eq!(bits(&TensorView::from_bytes(padded.clone(), bytes).unwrap()), [0, 1, 2, 8, 9, 10]);
    assert_eq!(bits(&TensorView::from_bytes(ty("uint32<3@-2>"), bytes).unwrap()), [4, 2, 0]);
    fails(TensorView::from_bytes(padded, &bytes[..43]), "expected 44 bytes, found 43");
    fails(TensorView::from_bytes(ty("u32"), &bytes[1..]), "aligned to 4");
    fails(TensorView::from_bytes(ty("string"), bytes), "found strings");
    for overlapping in ["uint32<2@0 x 3>", "uint32<2@2 x 3>"] {
        assert!(TensorView::from_bytes(ty(overlapping), bytes).is_ok());
        fails(TensorViewMut::from_bytes(ty(overlapping), bytes), "can't overlap");
        fails(Tensor::new(ty(overlapping)), "can't overlap");
    }
    let mut values = [1i16, 2, 3, 4];
    TensorViewMut::from_slice(&[2, 2], &mut values)
        .unwrap()
        .select(1, 1)
        .unwrap()
        .fill(0i16)
        .unwrap();
    assert_eq!(values, [1, 0, 3, 0]);
}

#[test]
fn extreme_windows_are_errors() {
    let vector = tensor("4xf32=0");
    fails(vector.view().slice(&[1], &[usize::MAX], &[isize::MIN]), "inside extent 4");
    fails(vector.view().slice(&[usize::MAX], &[2], &[1]), "inside extent 4");
    fails(vector.view().broadcast_to(&[3]), "broadcasts to");
    assert_eq!(vector.view().slice(&[3], &[1], &[isize::MAX]).unwrap().len(), 1);
    fails(tensor("2x10xui8fused=0").view().narrow(1, 1, 9), "whole rows");
}

#[test]
fn bytes_can_be_read_as_another_type() {
    let floats = tensor("3xf32=0,1,-2");
    assert_eq!(
        *floats.view().bitcast(&ty("u32")).unwrap(),
        *tensor("3xu32=0,1065353216,3221225472")
    );
    assert_eq!(*floats.view().reinterpret(ty("2x1xf32"), 4).unwrap(), *tensor("2x1xf32=1,-2"));
    fails(floats.view().reinterpret(ty("2xf32"), 8), "expected 16 bytes, found 12");
    fails(floats.view().bitcast(&ty("u8")), "32 bits");
}

#[test]
fn a_view_of_nibbles_cannot_write_its_neighbour() {
    let mut owner = tensor("4xi4=1,2,3,4");
    fails(owner.view_mut().narrow(0, 0, 3).unwrap().as_bytes_mut(), "fill whole bytes");
    owner.view_mut().narrow(0, 0, 2).unwrap().as_bytes_mut().unwrap().fill(0);
    assert_eq!(owner.as_bytes().unwrap(), [0, 0x43]);
}
