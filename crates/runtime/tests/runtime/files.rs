use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use kerf_runtime::*;
use tempfile::tempdir;

use crate::support::{bits, counting, fails, largest_allocation, tensor, ty};

pub fn npy(header: &str, data: &[u8]) -> Vec<u8> {
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data]
        .concat()
}

fn load(path: &Path, suffix: &str) -> Result<Tensor> {
    load_input(format!("{}{suffix}", path.display()).as_ref(), None)
}

#[test]
fn every_kind_survives_npy() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("t.npy");
    for &kind in ElementKind::ALL.iter().filter(|&&kind| kind != ElementKind::String) {
        let quantization = kind.is_quantized().then(|| Quantization::new(0.5, 1).unwrap());
        // Sixteen codes are all that FP4 has.
        let shape = if kind.is_fused() { [2, 10] } else { [2, 8] };
        let source =
            counting(TensorType::from_parts(kind, quantization, &shape, Some(&[-12, 1])).unwrap());
        write_npy(&path, &source).unwrap();
        let read = load_input(path.as_ref(), Some(kind)).unwrap();
        assert_eq!(
            (read.kind(), read.shape(), bits(&read)),
            (kind.storage(), source.shape(), bits(&source))
        );
    }
}

#[test]
fn archives_have_named_members() {
    let folder = tempdir().unwrap();
    let (a, b) = (tensor("3xu8=1,2,3"), tensor("2x2xbf16=1,2,3,4"));
    let b = b.view().permute(&[1, 0]).unwrap();
    for (name, is_zip) in [("t.npz", true), ("t.safetensors", false)] {
        let path = folder.path().join(name);
        let write = |members: &[(&str, &TensorRef)]| {
            if is_zip { write_npz(&path, members) } else { write_safetensors(&path, members) }
        };
        write(&[("a", &a), ("layer:0/b", &b)]).unwrap();
        fails(write(&[("a", &a), ("a", &b)]), "\"a\" twice");
        assert_eq!(*load(&path, ":layer:0/b").unwrap(), *b);
        assert_eq!(read_member(&path, "a").unwrap(), a);
        assert_eq!(read_tensors(&path).unwrap().len(), 2);
        fails(load(&path, ""), &format!("{name}: expected one tensor, or FILE:NAME"));
        fails(load(&path, ":c"), "found \"c\"");
        write(&[("only", &a)]).unwrap();
        assert_eq!(load(&path, "").unwrap(), a);
    }
}

#[test]
fn an_input_is_a_literal_or_a_file() {
    let load = |text: &str| load_input(text.as_ref(), Some(ElementKind::I32));
    assert_eq!(load("7").unwrap(), tensor("i32=7"));
    fails(load("7.5"), "7.5: expected an integer of kind i32");
    fails(load("2xf32=1,2,3"), "2xf32=1,2,3: expected 2 elements");
    fails(load("2xf32"), "TYPE=VALUES");
    fails(load("1-missing.npy"), "1-missing.npy: No such file");
}

#[test]
fn lying_headers_are_refused_before_allocating() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("bad.npy");
    let header =
        |descr, shape| format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}");
    let table = br#"{"a":{"dtype":"U8","shape":[9000000000],"data_offsets":[0,9000000000]}}"#;
    for (bytes, message) in [
        (npy(&header("'<f4'", "(2,)"), &[0; 7]), "expected 8 bytes of data for 2xf32, found 7"),
        (npy(&header("'<f4'", "(2,)"), &[0; 9]), "found 9"),
        (npy(&header("'<f4'", "(1000000000,)"), &[]), "expected 4000000000 bytes"),
        (npy(&header("'<f4'", "(4294967296, 4294967296)"), &[]), "fits in an address"),
        (npy(&header("'<f4'", "(-1,)"), &[]), "an extent, found \"-1\""),
        (npy(&header("'|O'", "(1,)"), &[0; 8]), "found \"|O\""),
        (npy(&header("[('x', '<f4')]", "(1,)"), &[0; 4]), "a type without fields"),
        (
            b"\x93NUMPY\x02\x00\xff\xff\xff\xff{".to_vec(),
            "4294967295 bytes of .npy header, found 1",
        ),
        (b"\x93NUMPY\x04\x00".to_vec(), "found 4.0"),
        (b"\xff\xff\xff\xff\0\0\0\0{}".to_vec(), "4294967295 bytes of safetensors header"),
        (
            [&(table.len() as u64).to_le_bytes(), &table[..]].concat(),
            "9000000000 bytes of data, found 0",
        ),
        (b"PK\x03\x04".to_vec(), "a whole .npz archive"),
        (Vec::new(), "found nothing"),
    ] {
        fs::write(&path, &bytes).unwrap();
        let largest = largest_allocation(|| {
            fails(read_npy(&path), message);
            fails(read_npy(&path), "bad.npy: ");
            assert!(Tensor::read_npy_from(&bytes[..]).is_err());
        });
        assert!(largest < 1 << 20, "{largest} bytes before {message}");
    }
}

#[test]
fn a_failed_write_changes_no_file() {
    let folder = tempdir().unwrap();
    let (kept, new, value) = (folder.path().join("kept"), folder.path().join("new"), tensor("1"));
    fs::write(&kept, "earlier").unwrap();
    for (last, message) in [
        (&*folder.path().join("no/such"), "no/such: No such file"),
        (folder.path(), "names a folder"),
        (&folder.path().join("absent/."), "names a folder"),
        (&folder.path().join("./kept"), "this one twice"),
        (&folder.path().join("x".repeat(300)), "too long"),
        (Path::new("/dev/full"), "/dev/full: No space left"),
    ] {
        fails(write_npy_files(&[(&kept, &value), (&new, &value), (last, &value)]), message);
        assert_eq!(fs::read(&kept).unwrap(), b"earlier");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }
}

#[test]
fn links_permissions_and_pipes_are_respected() {
    let folder = tempdir().unwrap();
    let (link, target, value) =
        (folder.path().join("link"), folder.path().join("target"), tensor("1"));
    symlink("target", &link).unwrap();
    write_npy(&link, &tensor("0")).unwrap();
    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    write_npy(&link, &value).unwrap();
    assert!(link.is_symlink() && read_npy(&target).unwrap() == value);
    assert_eq!(fs::metadata(&target).unwrap().permissions().mode() & 0o777, 0o640);

    let named = |end: &dyn std::os::fd::AsRawFd| format!("/dev/fd/{}", end.as_raw_fd());
    let (reader, writer) = std::io::pipe().unwrap();
    write_npy(named(&writer), &value).unwrap();
    drop(writer);
    assert_eq!(Tensor::read_npy_from(reader).unwrap(), value);
}

#[test]
fn old_and_foreign_headers_are_read() {
    let header = r#"{"shape":(2L,3L),"fortran_order":True,"descr":">u2"}"#;
    let read = Tensor::read_npy_from(&npy(header, &[0, 0, 0, 3, 0, 1, 0, 4, 0, 2, 0, 5])[..]);
    assert_eq!(read.unwrap(), counting(ty("2x3xu16")));
}
