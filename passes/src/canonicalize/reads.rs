//! Reads of slices and inserts.

use kerf_dialect::{Empty, ExtractSlice, Splat};
use kerf_rewrite::Decline::Mismatch;
use kerf_rewrite::{Outcome, Pattern, Rewriter, pattern, require};

use super::support::{Read, Write, is_whole, latest_write, replace_cast};

pub const PATTERNS: &[Pattern] = &[
    pattern!(trivial_slice, ExtractSlice),
    pattern!(read_of_slice, Read),
    pattern!(read_of_insert, Read),
];

/// A slice of all of a tensor is that tensor, and a slice of nothing is `tensor.empty`.
fn trivial_slice<'m>(slice: ExtractSlice<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let ty = slice.result(0).ty();
    let counts = ty.element_count().zip(slice.source().ty().element_count());
    require(counts.is_none_or(|(part, all)| part == all || part == 0), Mismatch)?;
    let footprint = slice.footprint();
    if ty.rank() == Some(footprint.spans.len()) && is_whole(&footprint, slice.source(), rewriter) {
        return replace_cast(*slice, slice.source(), rewriter);
    }
    require(footprint.is_empty().is_yes(), Mismatch)?;
    let sizes = Read::of(*slice).ok_or(Mismatch)?.sizes();
    let empty = Empty::build(rewriter.begin(), &sizes, ty);
    rewriter.replace(empty)
}

/// A slice or an element of a slice is read from the tensor behind it.
fn read_of_slice<'m>(read: Read<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let outer = ExtractSlice::defining(read.source()).ok_or(Mismatch)?;
    read.require_no_write_back()?;
    let window = outer.window().compose(rewriter.begin(), &read.window());
    read.redirect_to_window(outer.source(), window, rewriter)
}

/// A read goes past any number of inserts that miss it. If the next one holds all of it, it reads
/// what was inserted.
fn read_of_insert<'m>(read: Read<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    Write::defining(read.source()).ok_or(Mismatch)?;
    let footprint = read.footprint();
    let (tensor, blocker) = latest_write(read.source(), &footprint, rewriter);
    let holder =
        Write::defining(tensor).zip(blocker.and_then(|written| footprint.relative_to(&written)));
    let Some((write, inside)) = holder else {
        require(tensor != read.source(), "the insert may write a part of what is read")?;
        read.require_no_write_back()?;
        rewriter.begin();
        read.set_operand(0, tensor);
        return Ok(());
    };
    // An update that follows an insert of the same window, with no reader between them, can as
    // well be made before it.
    if !(inside.is_whole() && tensor == read.source() && tensor.some_uses(3).len() < 3) {
        read.require_no_write_back()?;
    }
    match (write.is_element(), read.is_element()) {
        (false, _) => read.redirect(write.source(), &inside, rewriter),
        (true, true) => rewriter.replace(write.source()),
        (true, false) => {
            let ty = read.result(0).ty();
            let splat = Splat::build(rewriter.begin(), write.source(), &read.sizes(), ty);
            rewriter.replace(splat)
        }
    }
}
