//! Upstream's runner utilities. A call's text is collected, and given to its caller.

use std::cell::RefCell;
use std::ffi::{CStr, c_char};

use kerf_runtime::runner::{self, Piece};
use kerf_runtime::{bf16, f16};

use super::host::Strided;

thread_local! {
    static PRINTED: RefCell<String> = RefCell::default();
}

pub(super) fn print(text: &str) {
    PRINTED.with_borrow_mut(|printed| printed.push_str(text));
}

pub(super) fn take() -> String {
    PRINTED.take()
}

trait Number: Copy + PartialEq {
    fn text(self) -> String;

    fn is_like(self, expected: Self) -> bool {
        self == expected
    }
}

macro_rules! numbers {
    ($($ty:ty),+ => |$number:ident| $text:expr) => {
        $(impl Number for $ty {
            fn text(self) -> String {
                let $number = self;
                $text
            }
        })+
    };
}

// C++ prints a byte as a character.
numbers!(u8 => |byte| char::from(byte).to_string());
numbers!(i16, i32, i64, u64 => |number| number.to_string());
numbers!(f16, bf16 => |number| runner::float(number.into()));
numbers!([f32; 2], [f64; 2] => |parts| format!("({},{})", parts[0].text(), parts[1].text()));

impl Number for f32 {
    fn text(self) -> String {
        runner::float(self.into())
    }

    fn is_like(self, expected: Self) -> bool {
        runner::is_close(self.into(), expected.into(), 32)
    }
}

impl Number for f64 {
    fn text(self) -> String {
        runner::float(self)
    }

    fn is_like(self, expected: Self) -> bool {
        runner::is_close(self, expected, 64)
    }
}

/// Calls a generic function for the type that a utility's name ends with.
macro_rules! for_type {
    ($name:expr, $function:ident $(, $more:tt)?) => {
        match $name {
            "I8" => $function::<u8 $(, $more)?>(),
            "I16" => $function::<i16 $(, $more)?>(),
            "I32" => $function::<i32 $(, $more)?>(),
            "I64" => $function::<i64 $(, $more)?>(),
            "Ind" => $function::<u64 $(, $more)?>(),
            "F16" => $function::<f16 $(, $more)?>(),
            "BF16" => $function::<bf16 $(, $more)?>(),
            "F32" => $function::<f32 $(, $more)?>(),
            "F64" => $function::<f64 $(, $more)?>(),
            "C32" => $function::<[f32; 2] $(, $more)?>(),
            "C64" => $function::<[f64; 2] $(, $more)?>(),
            _ => return None,
        }
    };
}

/// The address of the function of this name.
pub(super) fn address_of(name: &str) -> Option<usize> {
    let (is_packed, name) =
        name.strip_prefix("_mlir_ciface_").map_or((false, name), |rest| (true, rest));
    if let Some(name) = name.strip_prefix("verifyMemRef") {
        return Some(for_type!(name, verifiers)[usize::from(is_packed)] as usize);
    }
    let name = name.strip_prefix("print")?;
    if let Some(name) = name.strip_prefix("Memref") {
        let (has_data, name) =
            name.strip_prefix("Shape").map_or((true, name), |rest| (false, rest));
        return if has_data {
            memref_printer::<true>(name, is_packed)
        } else {
            memref_printer::<false>(name, is_packed)
        };
    }
    let function = match name {
        "Open" => punctuation::<0> as *const (),
        "Close" => punctuation::<1> as *const (),
        "Comma" => punctuation::<2> as *const (),
        "Newline" => punctuation::<3> as *const (),
        "Flops" => punctuation::<4> as *const (),
        "String" => string as *const (),
        "I64" => number::<i64> as *const (),
        "U64" => number::<u64> as *const (),
        "F32" => number::<f32> as *const (),
        "F64" => number::<f64> as *const (),
        "F16" => number::<f16> as *const (),
        "BF16" => number::<bf16> as *const (),
        _ => return None,
    };
    Some(function as usize)
}

fn memref_printer<const HAS_DATA: bool>(name: &str, is_packed: bool) -> Option<usize> {
    let ranked =
        name.split_once('d').and_then(|(rank, rest)| Some((rank.parse::<usize>().ok()?, rest)));
    let (unranked, by_rank) = for_type!(ranked.map_or(name, |it| it.1), printers, HAS_DATA);
    let function = match ranked {
        Some((rank, _)) => *by_rank.get(rank).filter(|_| is_packed)?,
        None => unranked[usize::from(is_packed)],
    };
    Some(function as usize)
}

fn printers<T: Number, const HAS_DATA: bool>() -> ([*const (); 2], [*const (); 5]) {
    let by_rank = [
        ranked::<T, HAS_DATA, 0>,
        ranked::<T, HAS_DATA, 1>,
        ranked::<T, HAS_DATA, 2>,
        ranked::<T, HAS_DATA, 3>,
        ranked::<T, HAS_DATA, 4>,
    ];
    (
        [memref::<T, HAS_DATA> as _, packed::<T, HAS_DATA> as _],
        by_rank.map(|function| function as _),
    )
}

extern "C" fn punctuation<const WHICH: usize>() {
    print(["( ", " )", ", ", "\n", ""][WHICH]);
}

extern "C" fn number<T: Number>(number: T) {
    print(&number.text());
}

pub(super) unsafe extern "C" fn string(text: *const c_char) {
    // SAFETY: the caller passes a C string.
    print(&unsafe { CStr::from_ptr(text) }.to_string_lossy());
}

unsafe extern "C" fn memref<T: Number, const HAS_DATA: bool>(rank: i64, words: *const i64) {
    // SAFETY: the caller passes a memref of `T`s.
    unsafe { show::<T, HAS_DATA>(false, rank, words) }
}

unsafe fn show<T: Number, const HAS_DATA: bool>(is_ranked: bool, rank: i64, words: *const i64) {
    // SAFETY: the caller passes a memref of `T`s.
    let memref = unsafe { Strided::at(rank, words) };
    print(&runner::header(
        is_ranked,
        memref.aligned as u64,
        memref.offset,
        memref.sizes,
        memref.strides,
    ));
    if !HAS_DATA {
        return print("\n");
    }
    runner::data(memref.sizes, &mut |piece| match piece {
        Piece::Text(text) => print(text),
        // SAFETY: the index is one of the memref's.
        Piece::Element(index) => print(
            &unsafe { memref.element(index, size_of::<T>()).cast::<T>().read_unaligned() }.text(),
        ),
    });
}

unsafe extern "C" fn packed<T: Number, const HAS_DATA: bool>(unranked: *const [i64; 2]) {
    // SAFETY: the caller passes a rank, and the address of a memref of `T`s.
    unsafe { memref::<T, HAS_DATA>((*unranked)[0], (*unranked)[1] as *const i64) }
}

unsafe extern "C" fn ranked<T: Number, const HAS_DATA: bool, const RANK: i64>(words: *const i64) {
    // SAFETY: the caller passes a memref of `T`s of this rank.
    unsafe { show::<T, HAS_DATA>(true, RANK, words) }
}

fn verifiers<T: Number>() -> [*const (); 2] {
    [verify::<T> as _, verify_packed::<T> as _]
}

/// The number of unlike elements, or −1 for unlike layouts.
unsafe extern "C" fn verify<T: Number>(
    rank: i64,
    words: *const i64,
    other_rank: i64,
    other_words: *const i64,
) -> i64 {
    // SAFETY: the caller passes two memrefs of `T`s.
    let sides = unsafe { [Strided::at(rank, words), Strided::at(other_rank, other_words)] };
    let [found, expected] = sides.each_ref().map(|it| (it.offset, it.sizes, it.strides));
    if found != expected {
        return -1;
    }
    let mut unlike = 0;
    sides[0].each_index(|index| {
        // SAFETY: the index is one of both memrefs'.
        let [found, expected] = sides
            .each_ref()
            .map(|it| unsafe { it.element(index, size_of::<T>()).cast::<T>().read_unaligned() });
        unlike += i64::from(!found.is_like(expected));
    });
    unlike
}

unsafe extern "C" fn verify_packed<T: Number>(
    found: *const [i64; 2],
    expected: *const [i64; 2],
) -> i64 {
    // SAFETY: each points to a rank, and the address of a memref of `T`s.
    unsafe { verify::<T>((*found)[0], (*found)[1] as _, (*expected)[0], (*expected)[1] as _) }
}
