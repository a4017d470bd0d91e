//! Attributes. `elements.rs` has those that hold tensors.

use std::marker::PhantomData;

use mlir_sys::{MlirAttribute, MlirContext, MlirNamedAttribute};
use rustc_hash::FxHashSet;

use crate::ffi::{bytes_of, identifier, string_ref};
use crate::read::parse_fragment;
use crate::{Context, List, Location, Result, Signedness, Type, TypeKind};

/// An MLIR attribute. Equal attributes are the same object, so comparing is cheap.
///
/// Enumerations of dialects, such as `#arith.fastmath<fast>`, are parsed and printed as text.
#[derive(Clone, Copy)]
pub struct Attribute<'c> {
    pub(crate) raw: MlirAttribute,
    context: PhantomData<&'c Context>,
}

identity_by_address!(Attribute);
display_by!(Attribute, mlirAttributePrint);

impl<'c> Attribute<'c> {
    pub(crate) fn wrap(raw: MlirAttribute) -> Self {
        Self { raw, context: PhantomData }
    }

    pub(crate) fn non_null(raw: MlirAttribute) -> Option<Self> {
        (!raw.ptr.is_null()).then(|| Self::wrap(raw))
    }

    /// Parses an attribute as MLIR writes it.
    pub fn parse(context: &'c Context, text: &str) -> Result<Self> {
        parse_fragment(context, text, "an attribute", |text| {
            Self::non_null(mlir!(mlirAttributeParseGet(context.raw(), text)))
        })
    }

    /// linalg's mark of a loop. MLIR's C API can only parse one, which worker threads may do here.
    pub fn iterator_type(context: &'c Context, is_reduction: bool) -> Self {
        context.load_dialect("linalg");
        let text = match is_reduction {
            true => "#linalg.iterator_type<reduction>\0",
            false => "#linalg.iterator_type<parallel>\0",
        };
        Self::wrap(mlir!(mlirAttributeParseGet(context.raw(), string_ref(&text[..text.len() - 1]))))
    }

    /// `unit`, which has no value: all that matters is whether an op has it.
    pub fn unit(context: &'c Context) -> Self {
        Self::wrap(mlir!(mlirUnitAttrGet(context.raw())))
    }

    /// An integer or `index`, truncated to the type's width.
    #[track_caller]
    pub fn int(ty: Type<'c>, value: i64) -> Self {
        assert!(ty.is_int_or_index(), "`{ty}` is not an integer type");
        Self::wrap(mlir!(mlirIntegerAttrGet(ty.raw, value)))
    }

    /// A float, rounded to the type.
    #[track_caller]
    pub fn float(ty: Type<'c>, value: f64) -> Self {
        assert!(ty.is_float(), "`{ty}` is not a float type");
        // The formats of 4 and 6 bits have neither infinity nor NaN, and LLVM assumes it gets none.
        let is_finite_only = ty.bits() < Some(8);
        assert!(!(is_finite_only && value.is_nan()), "`{ty}` has no NaN");
        let value = if is_finite_only { value.clamp(f64::MIN, f64::MAX) } else { value };
        Self::wrap(mlir!(mlirFloatAttrDoubleGet(ty.owner(), ty.raw, value)))
    }

    /// A string.
    pub fn string(context: &'c Context, text: &str) -> Self {
        Self::wrap(mlir!(mlirStringAttrGet(context.raw(), string_ref(text))))
    }

    /// A reference to a symbol: `@name`.
    pub fn symbol(context: &'c Context, name: &str) -> Self {
        Self::wrap(mlir!(mlirFlatSymbolRefAttrGet(context.raw(), string_ref(name))))
    }

    /// A type as an attribute.
    pub fn of_type(ty: Type<'c>) -> Self {
        Self::wrap(mlir!(mlirTypeAttrGet(ty.raw)))
    }

    /// `[a, b, …]`.
    #[track_caller]
    pub fn array(context: &'c Context, elements: &[Self]) -> Self {
        let raw: Vec<_> = elements.iter().map(|element| element.raw_in(context)).collect();
        Self::wrap(mlir!(mlirArrayAttrGet(context.raw(), raw.len() as isize, raw.as_ptr())))
    }

    /// `{a = …, b = …}`. Names must differ.
    #[track_caller]
    pub fn dictionary(context: &'c Context, entries: &[(&str, Self)]) -> Self {
        let raw: Vec<_> = entries.iter().map(|(name, entry)| entry.named(name, context)).collect();
        let names: FxHashSet<_> = entries.iter().map(|entry| entry.0).collect();
        assert_eq!(names.len(), entries.len(), "a name stands twice in the dictionary");
        Self::wrap(mlir!(mlirDictionaryAttrGet(context.raw(), raw.len() as isize, raw.as_ptr())))
    }

    /// `array<i64: …>`.
    pub fn i64_array(context: &'c Context, values: &[i64]) -> Self {
        Self::wrap(mlir!(mlirDenseI64ArrayGet(
            context.raw(),
            values.len() as isize,
            values.as_ptr()
        )))
    }

    /// `array<i32: …>`.
    pub fn i32_array(context: &'c Context, values: &[i32]) -> Self {
        Self::wrap(mlir!(mlirDenseI32ArrayGet(
            context.raw(),
            values.len() as isize,
            values.as_ptr()
        )))
    }

    /// The type of a typed attribute, such as a number or a tensor.
    pub fn ty(self) -> Option<Type<'c>> {
        let raw = mlir!(mlirAttributeGetType(self.raw));
        (!mlir!(mlirTypeIsANone(raw))).then(|| Type::wrap(raw))
    }

    /// An integer of at most 64 bits. It is sign-extended unless its type is unsigned, so that
    /// `true` is -1.
    pub fn as_int(self) -> Option<i64> {
        match mlir!(mlirAttributeIsAInteger(self.raw)).then(|| self.ty())??.kind() {
            TypeKind::Integer(65.., _) => None,
            TypeKind::Integer(_, Signedness::Unsigned) => {
                Some(mlir!(mlirIntegerAttrGetValueUInt(self.raw)) as i64)
            }
            TypeKind::Integer(_, Signedness::Signed) => {
                Some(mlir!(mlirIntegerAttrGetValueSInt(self.raw)))
            }
            _ => Some(mlir!(mlirIntegerAttrGetValueInt(self.raw))),
        }
    }

    /// A float of any format, as the nearest `f64`.
    pub fn as_float(self) -> Option<f64> {
        mlir!(mlirAttributeIsAFloat(self.raw)).then(|| mlir!(mlirFloatAttrGetValueDouble(self.raw)))
    }

    /// A string or the name in a flat symbol reference, if it is UTF-8.
    pub fn as_str(self) -> Option<&'c str> {
        let text = if mlir!(mlirAttributeIsAString(self.raw)) {
            mlir!(mlirStringAttrGetValue(self.raw))
        } else if mlir!(mlirAttributeIsAFlatSymbolRef(self.raw)) {
            mlir!(mlirFlatSymbolRefAttrGetValue(self.raw))
        } else {
            return None;
        };
        // SAFETY: the context interns the string and never frees it.
        std::str::from_utf8(unsafe { bytes_of(text) }).ok()
    }

    /// Every name in the symbol references that it is, or holds in arrays and dictionaries.
    pub fn symbols(self) -> List<&'c str> {
        let raw = self.raw;
        if !mlir!(mlirAttributeIsASymbolRef(raw)) {
            let entries = self.as_dictionary().into_iter().flatten().map(|(_, entry)| entry);
            return self
                .as_array()
                .into_iter()
                .flatten()
                .chain(entries)
                .flat_map(Self::symbols)
                .collect();
        }
        // SAFETY: the context interns the name and never frees it.
        let root = unsafe { bytes_of(mlir!(mlirSymbolRefAttrGetRootReference(raw))) };
        let nested = (0..mlir!(mlirSymbolRefAttrGetNumNestedReferences(raw))).filter_map(|at| {
            Self::wrap(mlir!(mlirSymbolRefAttrGetNestedReference(raw, at))).as_str()
        });
        std::str::from_utf8(root).into_iter().chain(nested).collect()
    }

    /// The type that a type attribute holds.
    pub fn as_type(self) -> Option<Type<'c>> {
        mlir!(mlirAttributeIsAType(self.raw))
            .then(|| Type::wrap(mlir!(mlirTypeAttrGetValue(self.raw))))
    }

    /// The location that it is.
    pub fn as_location(self) -> Option<Location<'c>> {
        mlir!(mlirAttributeIsALocation(self.raw))
            .then(|| Location::wrap(mlir!(mlirLocationFromAttribute(self.raw))))
    }

    /// The elements of `[a, b, …]`.
    pub fn as_array(self) -> Option<List<Self>> {
        mlir!(mlirAttributeIsAArray(self.raw)).then(|| {
            (0..mlir!(mlirArrayAttrGetNumElements(self.raw)))
                .map(|index| Self::wrap(mlir!(mlirArrayAttrGetElement(self.raw, index))))
                .collect()
        })
    }

    /// The entries of a dictionary.
    pub fn as_dictionary(self) -> Option<List<(&'c str, Self)>> {
        mlir!(mlirAttributeIsADictionary(self.raw)).then(|| {
            (0..mlir!(mlirDictionaryAttrGetNumElements(self.raw)))
                .map(|index| mlir!(mlirDictionaryAttrGetElement(self.raw, index)))
                .map(|entry| (identifier(entry.name), Self::wrap(entry.attribute)))
                .collect()
        })
    }

    /// The integers of `array<i64: …>`, `array<i32: …>` or `[1, 2, …]`.
    pub fn as_ints(self) -> Option<List<i64>> {
        let raw = self.raw;
        let indices = || 0..mlir!(mlirDenseArrayGetNumElements(raw));
        if mlir!(mlirAttributeIsADenseI64Array(raw)) {
            Some(indices().map(|index| mlir!(mlirDenseI64ArrayGetElement(raw, index))).collect())
        } else if mlir!(mlirAttributeIsADenseI32Array(raw)) {
            Some(indices().map(|i| i64::from(mlir!(mlirDenseI32ArrayGetElement(raw, i)))).collect())
        } else {
            self.as_array()?.into_iter().map(Self::as_int).collect()
        }
    }

    pub(crate) fn owner(self) -> MlirContext {
        mlir!(mlirAttributeGetContext(self.raw))
    }

    #[track_caller]
    pub(crate) fn named(self, name: &str, context: &Context) -> MlirNamedAttribute {
        assert!(!name.is_empty(), "an attribute needs a name");
        let name = mlir!(mlirIdentifierGet(context.raw(), string_ref(name)));
        MlirNamedAttribute { name, attribute: self.raw_in(context) }
    }

    #[track_caller]
    pub(crate) fn raw_in(self, context: &Context) -> MlirAttribute {
        context.assert_owns(self.owner());
        self.raw
    }
}
