//! Seeded mutations of valid input. A parser may refuse them, but never panic, and what it accepts
//! must survive being written and read again.

use std::fs;

use kerf_runtime::*;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::support::{largest_allocation, seeded, tensor};

const FRAGMENTS: &[&[u8]] = &[
    b"",
    b"",
    b"0",
    b"1",
    b"9",
    b"-",
    b"x",
    b",",
    b"=",
    b":",
    b"@",
    b"(",
    b")",
    b"[",
    b"]",
    b"<",
    b">",
    b"'",
    b" ",
    b"\0",
    b"\xff",
    b"\xc3\xa9",
    b"U",
    b"V",
    b"e99",
    b"nan",
    b"\xff\xff\xff\xff",
    b"9223372036854775807",
    b"18446744073709551615",
    b"-9223372036854775808",
];

/// Where, how many bytes to remove, and what to put there.
type Edit = (Index, usize, &'static [u8]);

fn edits() -> impl Strategy<Value = Vec<Edit>> {
    prop::collection::vec((any::<Index>(), 0..3usize, select(FRAGMENTS)), 1..4)
}

fn mutate(seed: &[u8], edits: &[Edit], keeps_length: bool) -> Vec<u8> {
    let mut bytes = seed.to_vec();
    for &(place, removed, fragment) in edits {
        let start = place.index(bytes.len() + 1);
        let removed = if keeps_length { fragment.len() } else { removed };
        bytes.splice(start..bytes.len().min(start + removed), fragment.iter().copied());
    }
    bytes
}

fn survives_npy(tensor: &Tensor) {
    let mut bytes = Vec::new();
    tensor.write_npy_to(&mut bytes).unwrap();
    assert!(tensor.to_string().starts_with(&tensor.ty().compact()));
    if tensor.kind().size() > 1 {
        let (read, codes) =
            (Tensor::read_npy_from(&bytes[..]).unwrap(), tensor.view().codes().unwrap());
        assert!(read.compare(&codes, Tolerance::EXACT).unwrap().is_match());
    }
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn type_text(
        seed in select(&["float<2:8 x 3>", "i8[S:0.5 O:3][-65.5,62]<4@-1 x 0>", "2x9xui8fused", "3xqi8(0.5,3)"][..]),
        edits in edits(),
    ) {
        if let Ok(ty) = String::from_utf8_lossy(&mutate(seed.as_bytes(), &edits, false)).parse::<TensorType>() {
            prop_assert!(ty.size_in_bytes() >= ty.span_in_bytes());
            prop_assert_eq!(ty.to_string().parse::<TensorType>().unwrap(), ty);
        }
    }

    #[test]
    fn literals(
        seed in select(&["2x2xf32=1,2,3.5,4", "[1 2]", "2xqi8(0.5,3)=7", "0x3xi4=", "2xf8e8m0=1,2", "true"][..]),
        edits in edits(),
        expected in prop::option::of(select(ElementKind::ALL)),
    ) {
        let text = mutate(seed.as_bytes(), &edits, false);
        if let Ok(tensor) = Tensor::from_literal(&String::from_utf8_lossy(&text), expected) {
            survives_npy(&tensor);
        }
    }

    #[test]
    fn npy_headers(descr in select(&["<f4", ">U1", "<U2", "|b1"][..]), edits in edits(), len in select(&[0, 4, 16][..])) {
        let header = format!("{{'descr':'{descr}','fortran_order':True,'shape':(2,2)}}");
        let header = mutate(header.as_bytes(), &edits, false);
        let bytes = crate::files::npy(&String::from_utf8_lossy(&header), &vec![0; len]);
        if let Ok(tensor) = Tensor::read_npy_from(&bytes[..]) {
            survives_npy(&tensor);
        }
    }

    #[test]
    fn tensor_files(format in 0..3, edits in edits(), keeps_length in prop::bool::weighted(0.8)) {
        let (file, a, b) = (tempfile::NamedTempFile::new().unwrap(), tensor("2x3xf32=1"), tensor("7"));
        match format {
            0 => write_npy(&file, &a),
            1 => write_npz(&file, &[("a", &a), ("b", &b)]),
            _ => write_safetensors(&file, &[("a", &a), ("b", &b)]),
        }.unwrap();
        fs::write(&file, mutate(&fs::read(&file).unwrap(), &edits, keeps_length)).unwrap();
        let largest = largest_allocation(|| {
            read_tensors(&file).iter().flatten().for_each(|(_, tensor)| survives_npy(tensor));
        });
        prop_assert!(largest < 1 << 20, "allocated {largest} bytes");
    }
}
