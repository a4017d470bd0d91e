use std::cell::RefCell;

use kerf::trace::ElementKind::{F32, I32};
use kerf::trace::{DYNAMIC, Scalar, dims};

use super::{fails, gives, traced, traps};

#[test]
fn the_last_tile_is_shorter() {
    let module = traced(|program| {
        let (x, y) = (program.input("x", I32, dims![DYNAMIC])?, program.handle("y"));
        let ten = program.input("ten", I32, dims![10])?;
        program.function("valid", || {
            let valid = [0, 8, 12].map(|at| ten.view(dims![at], dims![4]).unwrap().valid_shape());
            assert_eq!(format!("{valid:?}"), "[[4], [2], [0]]");
            Ok(())
        })?;
        program.function("f", || {
            y.assign(&program.zeros(I32, &x.shape())?)?;
            // The last two tiles lie wholly beyond the end.
            program.for_each(0, x.extent(0)? + 8, 4, |i| {
                let tile = x.view(dims![i], dims![4])?;
                y.assemble(dims![i], &tile.sub(&tile.max(0)?)?)
            })
        })
    });
    gives(&module, &["6xi32=1,2,3,4,-5,-6"], &["6xi32=-3,-2,-1,0,0,-1"]);
    gives(&module, &["0xi32="], &["0xi32="]);
}

#[test]
fn first_and_last_hold_in_every_unrolled_copy() {
    for copies in 1..=3 {
        let known_middle = RefCell::new(0);
        let module = traced(|program| {
            let marks = program.handle("marks");
            program.function("f", || {
                marks.assign(&program.zeros(I32, dims![5])?)?;
                program.for_each_unrolled(0, Scalar::symbol("end"), 4, copies, |i| {
                    *known_middle.borrow_mut() +=
                        u32::from(i.is_first().or(i.is_last()) == 0.into());
                    let before = marks.element(dims![i / 4])?;
                    marks.set_element(dims![i / 4], before + 100 + 10 * i.is_first() + i.is_last())
                })
            })
        });
        assert_eq!(known_middle.take(), copies.saturating_sub(2));
        gives(&module, &["10"], &["5xi32=110,100,101,0,0"]);
        gives(&module, &["16"], &["5xi32=110,100,100,101,0"]);
        gives(&module, &["1"], &["5xi32=111,0,0,0,0"]);
        gives(&module, &["-3"], &["5xi32=0"]);
    }
}

#[test]
fn loops_carry_what_they_assign() {
    let module = traced(|program| {
        let (a, b) = (program.input("a", I32, dims![])?, program.input("b", I32, dims![])?);
        program.function("f", || {
            program.for_each(0, Scalar::symbol("n"), 1, |_| {
                let sum = a.copy()?;
                program.for_each(0, 2, 1, |j| {
                    program.when(j.is_last(), || sum.assign(&sum.add(&b)?))
                })?;
                a.assign(&b)?;
                b.assign(&sum)
            })
        })
    });
    gives(&module, &["i32=0", "i32=1", "10"], &["i32=55", "i32=89"]);
    gives(&module, &["i32=3", "i32=4", "0"], &["i32=3", "i32=4"]);
}

#[test]
fn arms_may_give_different_shapes() {
    let module = traced(|program| {
        let (x, flag) = (program.input("x", F32, dims![3])?, program.input("flag", I32, dims![1])?);
        let [chosen, last_tile, sometimes] =
            ["chosen", "last_tile", "sometimes"].map(|name| program.handle(name));
        program.function("f", || {
            let flag = flag.element(dims![0])?;
            program.branch(&flag, || chosen.assign(&x.neg()?), || chosen.assign(&x.sum(0)?))?;
            chosen.assign(&chosen.add(chosen.extent(0)?)?)?;
            last_tile.assign(&x)?;
            program.for_each(0, &flag, 2, |i| last_tile.assign(&x.view(dims![i], dims![2])?))?;
            program.when(&flag, || sometimes.assign(&x))?;
            fails(sometimes.neg(), "not every way here assigns it");
            Ok(())
        })
    });
    gives(&module, &["3xf32=1,2,3", "1xi32=3"], &["3xf32=2,1,0", "1xf32=3"]);
    gives(&module, &["3xf32=1,2,3", "1xi32=0"], &["1xf32=7", "3xf32=1,2,3"]);
}

#[test]
fn a_loop_that_reads_a_handle_must_keep_its_shape() {
    let module = traced(|program| {
        let x = program.input("x", I32, dims![DYNAMIC])?;
        let shrink = || program.for_each(0, 2, 1, |_| x.assign(&x.limit(0, 2)?));
        program.function("f", shrink)
    });
    gives(&module, &["2xi32=1,2"], &["2xi32=1,2"]);
    traps(&module, &["3xi32=1"], "\"x\" must keep its shape");
}

#[test]
fn nothing_leaves_a_scope_except_by_assignment() {
    traced(|program| {
        let x = program.input("x", F32, dims![4])?;
        program.function("f", || {
            let (tensor, index) = (RefCell::new(None), RefCell::new(Scalar::from(0)));
            let smuggle = program
                .for_each(0, 4, 1, |_| x.neg().map(|made| *tensor.borrow_mut() = Some(made)));
            fails(smuggle, "outlives the loop or branch");
            program.for_each(0, 4, 1, |i| {
                *index.borrow_mut() = i.into();
                Ok(())
            })?;
            fails(x.select(0, &*index.borrow()), "`i0` is used outside");
            fails(program.for_each(0, 4, 1, |_| x.assign(&x.cast(I32)?)), "on one path and i32");
            fails(program.for_each(0, 4, 1, |_| x.assign(&x.sum(0)?)), "must keep its shape");
            fails(program.for_each(0, 4, 0, |_| Ok(())), "must be positive");
            Ok(())
        })
    });
}

#[test]
fn an_output_that_only_one_arm_assigns_is_refused() {
    traced(|program| {
        let (x, y) = (program.input("x", I32, dims![3])?, program.handle("y"));
        let one_arm = || program.when(Scalar::symbol("flag"), || y.assign(&x));
        fails(program.function("lost", one_arm), "\"y\" is assigned only in a loop or one arm");
        program.function("kept", || y.assign(&x.neg()?).and_then(|()| one_arm()))
    });
}

#[test]
fn a_loop_may_be_shorter_than_its_copies_or_empty() {
    let module = traced(|program| {
        let (x, sum) = (program.input("x", I32, dims![3, 1])?, program.handle("sum"));
        program.function("f", || {
            sum.assign(&program.zeros(I32, dims![1])?)?;
            program.for_each_unrolled(0, 3, 1, 4, |i| sum.assign(&sum.add(&x.select(0, i)?)?))?;
            program.for_each(3, 3, 1, |i| sum.assign(&x.select(0, i)?))
        })
    });
    gives(&module, &["3x1xi32=1,20,300"], &["1xi32=321"]);
}

#[test]
fn scalars_that_share_their_parts_stay_cheap() {
    let module = traced(|program| {
        let (sorted, found) =
            (program.input("sorted", I32, dims![DYNAMIC])?, program.handle("found"));
        program.function("f", || {
            let (mut low, mut high) = (Scalar::from(0), sorted.extent(0)?);
            for _ in 0..24 {
                let middle = (&low + &high) / 2;
                let is_below = sorted.element(dims![&middle])?.le(Scalar::symbol("key"));
                (low, high) = (is_below.select(&middle, &low), is_below.select(&high, &middle));
            }
            assert!(low.to_string().ends_with('…'));
            found.assign(&program.zeros(I32, dims![1])?)?;
            found.set_element(dims![0], low)
        })
    });
    gives(&module, &["5xi32=2,3,5,7,11", "i64=8"], &["1xi32=3"]);
}
