//! The C text of a bundle: its header, and the tables that describe the function to the runtime.

use std::collections::BTreeMap;
use std::sync::Arc;

use kerf_ir::{Diagnostic, Position, Result};
use kerf_kernel_rt::abi::Layout;
use kerf_kernel_rt::bundle::{ABI_VERSION, IMAGE_HEADER, INTERFACE_HEADER};
use kerf_runtime::{Buffer, ElementKind};

use super::{Bundle, Variant};
use crate::ValueType;

/// `NAME` stands for the bundle's name.
const GLUE: &str = include_str!("glue.c");

/// The file that the tables take the weights from.
pub(super) const WEIGHTS_FILE: &str = "weights.bin";
const WEIGHT_ALIGNMENT: usize = 64;

pub(super) fn entry_symbol(layout: Layout) -> String {
    format!("kerf_entry_{layout:?}").to_lowercase()
}

pub(super) fn check_name(name: &str) -> Result<()> {
    let is_identifier = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|each| each.is_ascii_alphanumeric() || each == '_');
    let complaint = match name {
        "kerf" | "kerf_rt" => "is reserved",
        _ if is_identifier => return Ok(()),
        _ => "is no C identifier",
    };
    Err(Diagnostic::error(format!("a bundle can't be called {name:?}, which {complaint}")))
}

pub(super) struct Source<'a> {
    bundle: &'a Bundle,
    name: &'a str,
    variants: &'a [Variant],
    /// Each weight once, however many variants use it, by its offset in the file.
    pub weights: BTreeMap<usize, &'a Buffer>,
    offsets: BTreeMap<*const Buffer, usize>,
}

impl<'a> Source<'a> {
    pub fn new(bundle: &'a Bundle, name: &'a str, variants: &'a [Variant]) -> Self {
        let (mut weights, mut offsets, mut end) = (BTreeMap::new(), BTreeMap::new(), 0);
        for weight in variants.iter().flat_map(|variant| &variant.tables.constants) {
            offsets.entry(Arc::as_ptr(weight)).or_insert_with(|| {
                let offset = end;
                weights.insert(offset, &**weight);
                end += weight.len().next_multiple_of(WEIGHT_ALIGNMENT);
                offset
            });
        }
        Self { bundle, name, variants, weights, offsets }
    }

    /// The names of the functions that the header declares.
    pub fn functions(&self) -> [String; 5] {
        ["signature", "open", "call", "release", "close"]
            .map(|function| format!("{}_{function}", self.name))
    }

    /// The object file that the C text calls.
    pub fn runtime(&self) -> &[u8] {
        self.bundle.runtime
    }

    pub fn header(&self) -> String {
        let Bundle { legalized, processor, .. } = self.bundle;
        let mut lines =
            vec![format!("@{}, compiled by Kerf for {}.", legalized.entry, processor.name)];
        for (role, value_types) in [
            ("argument", legalized.signature.arguments()),
            ("result", legalized.signature.results()),
        ] {
            lines.extend(
                value_types
                    .iter()
                    .enumerate()
                    .map(|(number, value_type)| format!("  {role} {number}: {value_type}")),
            );
        }
        let summary: String =
            lines.iter().map(|line| format!(" * {}\n", comment_text(line))).collect();
        let interface = INTERFACE_HEADER
            .replace("VERSION_NUMBER", &ABI_VERSION.to_string())
            .replace("NAME", self.name);
        let guard = format!("KERF_BUNDLE_{}", self.name);
        format!("/*\n{summary} */\n#ifndef {guard}\n#define {guard}\n\n{interface}\n#endif\n")
    }

    /// The one C file of the bundle.
    pub fn program(&self) -> String {
        let Bundle { legalized, processor, ranks, .. } = self.bundle;
        let types = |value_types: &[ValueType], ranks: &[usize]| {
            array(
                "kerf_type",
                value_types.iter().zip(ranks).map(|(value_type, &rank)| type_of(value_type, rank)),
            )
        };
        let signature = [
            ABI_VERSION.to_string(),
            string(&legalized.entry),
            string(&processor.name),
            types(legalized.signature.arguments(), ranks),
            types(legalized.signature.results(), &self.variants[0].tables.result_ranks),
        ];
        let widths = array("uint32_t", legalized.signature.arguments().iter().map(narrow_bits));
        let features = array("char *const", processor.features().into_iter().map(string));
        let variants =
            array("kerf_variant", self.variants.iter().map(|variant| self.variant(variant)));
        let entries: String = self
            .variants
            .iter()
            .map(|variant| format!("int {}(void);\n", entry_symbol(variant.layout)))
            .collect();
        let weights = format!(
            ".pushsection .rodata\n.balign {WEIGHT_ALIGNMENT}\nkerf_weights:\n.incbin \"{WEIGHTS_FILE}\"\n.popsection"
        );
        [
            self.header(),
            IMAGE_HEADER.to_owned(),
            GLUE.replace("NAME", self.name),
            entries,
            format!("__asm__({});", string(&weights)),
            "extern const uint8_t kerf_weights[] __attribute__((visibility(\"hidden\")));".to_owned(),
            format!(
                "static const kerf_image the_image = {{{{{}}}, {widths}, {features}, {variants}}};\n",
                signature.join(", ")
            ),
        ]
        .join("\n")
    }

    fn variant(&self, variant: &Variant) -> String {
        let constant = |weight: &Arc<Buffer>| {
            format!("{{{}, kerf_weights + {}}}", weight.len(), self.offsets[&Arc::as_ptr(weight)])
        };
        let failure = |(position, template): &(Option<Position>, String)| {
            let place =
                position.as_ref().map(|position| format!("{position}: ")).unwrap_or_default();
            string(&(place.replace('{', "{{") + template))
        };
        let constants = array("kerf_constant", variant.tables.constants.iter().map(constant));
        let failures = array("char *const", variant.tables.failures.iter().map(failure));
        format!(
            "{{{}, {}, {constants}, {failures}}}",
            variant.layout as i32,
            entry_symbol(variant.layout)
        )
    }
}

/// The `kerf_element` for this kind. A float that the header has no name for passes as its bits.
pub(super) fn element_code(kind: ElementKind) -> i32 {
    use ElementKind::*;
    let named = match kind.storage() {
        kind @ (F16 | BF16 | F32 | F64 | F8E4M3 | F8E5M2 | F8E8M0) => kind,
        TF32 => U32,
        kind if kind.is_float() => U8,
        kind => kind,
    };
    named.onnx_code().map_or(0, u32::cast_signed)
}

/// The bits of an element if its kind has more, and otherwise 0.
fn narrow_bits(value_type: &ValueType) -> String {
    if value_type.element.is_narrow() { value_type.element.bits() } else { 0 }.to_string()
}

fn type_of(value_type: &ValueType, rank: usize) -> String {
    let extent =
        |axis: usize| value_type.shape().and_then(|shape| shape[axis]).unwrap_or(-1).to_string();
    let (bytes, scalar_bits) = (
        value_type.kind().size(),
        if value_type.is_scalar { value_type.element.bits() } else { 0 },
    );
    let shape = array("int64_t", (0..rank).map(extent));
    format!(
        "{{{}, {}, {}, {bytes}, {scalar_bits}, {shape}}}",
        string(&value_type.to_string()),
        element_code(value_type.kind()),
        element_code(value_type.element.other_kind())
    )
}

/// Two initializers: a count, and a pointer to that many items.
fn array(ty: &str, items: impl Iterator<Item = String>) -> String {
    match items.collect::<Vec<_>>() {
        items if items.is_empty() => "0, NULL".to_owned(),
        items => format!("{}, (const {ty}[]){{\n{}}}", items.len(), items.join(",\n")),
    }
}

/// A string literal, in which no text can end the string or form a trigraph.
fn string(text: &str) -> String {
    let escape = |byte: u8| match byte {
        0 => "\\\\0".to_owned(),
        b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

/// `text` without whatever could end a comment or a line, or turn its direction.
fn comment_text(text: &str) -> String {
    text.replace(|each: char| !matches!(each, ' '..='~') || matches!(each, '/' | '\\'), "_")
}
