//! Types.

use std::marker::PhantomData;

use mlir_sys::{MlirContext, MlirLocation, MlirType};

use crate::read::parse_fragment;
use crate::verify::muted;
use crate::{AffineMap, Attribute, Context, List, Result};

/// An extent, stride or offset in a type: `None` is `?`.
pub type Extent = Option<i64>;

/// The extents of a ranked type.
pub type Shape = smallvec::SmallVec<[Extent; 6]>;

/// What stands for `?` in attributes such as `static_sizes`.
pub const DYNAMIC: i64 = i64::MIN;

/// The offset and strides of a memref type, in elements.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The position of the first element.
    pub offset: Extent,
    /// One stride per dimension.
    pub strides: Shape,
}

/// How an integer type reads its top bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Signedness {
    /// `i32`: each op decides.
    Signless,
    /// `si32`.
    Signed,
    /// `ui32`.
    Unsigned,
}

/// The family of a [`Type`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TypeKind {
    /// `index`.
    Index,
    /// An integer of this many bits.
    Integer(u32, Signedness),
    /// `f16`.
    F16,
    /// `bf16`.
    BF16,
    /// `f32`.
    F32,
    /// `f64`.
    F64,
    /// Another float of this many bits, such as `f8E4M3FN`; its text tells which.
    OtherFloat(u32),
    /// A tensor, ranked or not.
    Tensor,
    /// A memref, ranked or not.
    MemRef,
    /// A vector.
    Vector,
    /// Anything else.
    Other,
}

/// An MLIR type. Equal types are the same object, so comparing is cheap.
#[derive(Clone, Copy)]
pub struct Type<'c> {
    pub(crate) raw: MlirType,
    context: PhantomData<&'c Context>,
}

identity_by_address!(Type);
display_by!(Type, mlirTypePrint);

impl<'c> Type<'c> {
    pub(crate) fn wrap(raw: MlirType) -> Self {
        Self { raw, context: PhantomData }
    }

    fn non_null(raw: MlirType) -> Option<Self> {
        (!raw.ptr.is_null()).then(|| Self::wrap(raw))
    }

    /// What one of MLIR's checked constructors makes of this element type, unless it refuses.
    fn container(self, make: impl FnOnce(MlirLocation) -> MlirType) -> Option<Self> {
        Self::non_null(muted(|| make(mlir!(mlirLocationUnknownGet(self.owner())))))
    }

    /// Parses a type as MLIR writes it.
    pub fn parse(context: &'c Context, text: &str) -> Result<Self> {
        parse_fragment(context, text, "a type", |text| {
            Self::non_null(mlir!(mlirTypeParseGet(context.raw(), text)))
        })
    }

    /// `index`.
    pub fn index(context: &'c Context) -> Self {
        Self::wrap(mlir!(mlirIndexTypeGet(context.raw())))
    }

    /// The signless integer of this many bits.
    #[track_caller]
    pub fn int(context: &'c Context, bits: u32) -> Self {
        assert!(bits < 1 << 24, "MLIR has no integer of {bits} bits");
        Self::wrap(mlir!(mlirIntegerTypeGet(context.raw(), bits)))
    }

    /// `f32`.
    pub fn f32(context: &'c Context) -> Self {
        Self::wrap(mlir!(mlirF32TypeGet(context.raw())))
    }

    /// `f64`.
    pub fn f64(context: &'c Context) -> Self {
        Self::wrap(mlir!(mlirF64TypeGet(context.raw())))
    }

    /// A ranked tensor type.
    #[track_caller]
    pub fn tensor(shape: &[Extent], element: Self, encoding: Option<Attribute<'c>>) -> Self {
        let tensor = Self::checked_tensor(shape, element, encoding);
        tensor.unwrap_or_else(|| panic!("no tensor of `{element}` has {shape:?} and {encoding:?}"))
    }

    fn checked_tensor(
        shape: &[Extent],
        element: Self,
        encoding: Option<Attribute<'c>>,
    ) -> Option<Self> {
        let (encoding, extents) = (element.or_null(encoding), raw_extents(shape));
        let (rank, extents) = (extents.len() as isize, extents.as_ptr());
        element.container(|at| {
            mlir!(mlirRankedTensorTypeGetChecked(at, rank, extents, element.raw, encoding))
        })
    }

    /// A ranked memref type; without a layout it is dense and row-major.
    #[track_caller]
    pub fn memref(shape: &[Extent], element: Self, layout: Option<&Layout>) -> Self {
        let none = element.or_null(None);
        let layout = layout.map_or(none, |Layout { offset, strides }| {
            assert_eq!(strides.len(), shape.len(), "one stride per dimension");
            let (offset, strides) = (offset.unwrap_or(DYNAMIC), raw_extents(strides));
            let rank = strides.len() as isize;
            mlir!(mlirStridedLayoutAttrGet(element.owner(), offset, rank, strides.as_ptr()))
        });
        let extents = raw_extents(shape);
        let (rank, extents) = (extents.len() as isize, extents.as_ptr());
        element
            .container(|at| {
                mlir!(mlirMemRefTypeGetChecked(at, element.raw, rank, extents, layout, none))
            })
            .unwrap_or_else(|| panic!("no memref of `{element}` has the shape {shape:?}"))
    }

    /// A vector of one dimension.
    #[track_caller]
    pub fn vector(lanes: usize, element: Self) -> Self {
        Self::shaped_vector(&[lanes as i64], element)
    }

    /// A vector of any rank.
    #[track_caller]
    pub fn shaped_vector(shape: &[i64], element: Self) -> Self {
        let (rank, extents) = (shape.len() as isize, shape.as_ptr());
        element
            .container(|at| mlir!(mlirVectorTypeGetChecked(at, rank, extents, element.raw)))
            .unwrap_or_else(|| panic!("no vector of `{element}` has the shape {shape:?}"))
    }

    /// A function type.
    #[track_caller]
    pub fn function(context: &'c Context, inputs: &[Self], results: &[Self]) -> Self {
        let raw = |types: &[Self]| types.iter().map(|ty| ty.raw_in(context)).collect::<Vec<_>>();
        let (inputs, results) = (raw(inputs), raw(results));
        let (m, n) = (inputs.len() as isize, results.len() as isize);
        Self::wrap(mlir!(mlirFunctionTypeGet(
            context.raw(),
            m,
            inputs.as_ptr(),
            n,
            results.as_ptr()
        )))
    }

    /// Its family.
    pub fn kind(self) -> TypeKind {
        let raw = self.raw;
        if self.is_tensor() {
            TypeKind::Tensor
        } else if self.is_index() {
            TypeKind::Index
        } else if mlir!(mlirTypeIsAF32(raw)) {
            TypeKind::F32
        } else if mlir!(mlirTypeIsAInteger(raw)) {
            let signedness = match () {
                () if mlir!(mlirIntegerTypeIsSigned(raw)) => Signedness::Signed,
                () if mlir!(mlirIntegerTypeIsUnsigned(raw)) => Signedness::Unsigned,
                () => Signedness::Signless,
            };
            TypeKind::Integer(mlir!(mlirIntegerTypeGetWidth(raw)), signedness)
        } else if self.is_memref() {
            TypeKind::MemRef
        } else if self.is_vector() {
            TypeKind::Vector
        } else if mlir!(mlirTypeIsAF64(raw)) {
            TypeKind::F64
        } else if mlir!(mlirTypeIsAF16(raw)) {
            TypeKind::F16
        } else if mlir!(mlirTypeIsABF16(raw)) {
            TypeKind::BF16
        } else if self.is_float() {
            TypeKind::OtherFloat(mlir!(mlirFloatTypeGetWidth(raw)))
        } else {
            TypeKind::Other
        }
    }

    /// Whether it is a tensor, ranked or not.
    pub fn is_tensor(self) -> bool {
        mlir!(mlirTypeIsATensor(self.raw))
    }

    /// Whether it is a tensor of unknown rank.
    pub fn is_unranked_tensor(self) -> bool {
        self.is_tensor() && self.rank().is_none()
    }

    /// Whether it is a memref, ranked or not.
    pub fn is_memref(self) -> bool {
        mlir!(mlirTypeIsAMemRef(self.raw)) || mlir!(mlirTypeIsAUnrankedMemRef(self.raw))
    }

    /// Whether it is a vector.
    pub fn is_vector(self) -> bool {
        mlir!(mlirTypeIsAVector(self.raw))
    }

    /// Whether it is `index`.
    pub fn is_index(self) -> bool {
        mlir!(mlirTypeIsAIndex(self.raw))
    }

    /// Whether it is an integer or `index`.
    pub fn is_int_or_index(self) -> bool {
        self.is_index() || mlir!(mlirTypeIsAInteger(self.raw))
    }

    /// Whether it is a scalar float of any format.
    pub fn is_float(self) -> bool {
        mlir!(mlirTypeIsAFloat(self.raw))
    }

    /// The bits in an integer or float; 64 for `index`.
    pub fn bits(self) -> Option<u32> {
        match self.kind() {
            TypeKind::Integer(bits, _) | TypeKind::OtherFloat(bits) => Some(bits),
            TypeKind::F16 | TypeKind::BF16 => Some(16),
            TypeKind::F32 => Some(32),
            TypeKind::F64 | TypeKind::Index => Some(64),
            _ => None,
        }
    }

    /// The bytes that such a number takes in a buffer: its bits, rounded up to 1, 2, 4 or 8 bytes.
    pub fn storage_bytes(self) -> Option<usize> {
        let bits = self.bits().filter(|bits| (1..=64).contains(bits))?;
        Some(bits.div_ceil(8).next_power_of_two() as usize)
    }

    /// The element type of a tensor, memref or vector; of anything else, the type itself.
    #[must_use]
    pub fn element(self) -> Self {
        match mlir!(mlirTypeIsAShaped(self.raw)) {
            true => Self::wrap(mlir!(mlirShapedTypeGetElementType(self.raw))),
            false => self,
        }
    }

    /// The rank of a ranked tensor, memref or vector.
    pub fn rank(self) -> Option<usize> {
        // The first question is much cheaper than those that go through an interface.
        let is_ranked = mlir!(mlirTypeIsARankedTensor(self.raw))
            || mlir!(mlirTypeIsAShaped(self.raw)) && mlir!(mlirShapedTypeHasRank(self.raw));
        is_ranked.then(|| mlir!(mlirShapedTypeGetRank(self.raw)) as usize)
    }

    /// The extents of a ranked tensor, memref or vector.
    pub fn shape(self) -> Option<Shape> {
        let size = |axis| extent(mlir!(mlirShapedTypeGetDimSize(self.raw, axis as isize)));
        Some((0..self.rank()?).map(size).collect())
    }

    /// One extent of a ranked tensor, memref or vector, if it has that dimension and it is static.
    pub fn extent(self, axis: usize) -> Extent {
        (axis < self.rank()?)
            .then(|| extent(mlir!(mlirShapedTypeGetDimSize(self.raw, axis as isize))))?
    }

    /// The extents, if all are known.
    pub fn static_shape(self) -> Option<List<i64>> {
        self.shape()?.into_iter().collect()
    }

    /// The number of elements, if the shape is static and the number fits.
    pub fn element_count(self) -> Option<i64> {
        let shape = self.static_shape()?;
        if shape.contains(&0) { Some(0) } else { shape.into_iter().try_fold(1, i64::checked_mul) }
    }

    /// The encoding of a ranked tensor, if it has one.
    pub fn encoding(self) -> Option<Attribute<'c>> {
        mlir!(mlirTypeIsARankedTensor(self.raw))
            .then(|| Attribute::non_null(mlir!(mlirRankedTensorTypeGetEncoding(self.raw))))?
    }

    /// The ranked tensor with this one's element type and encoding, and another shape.
    /// An encoding that does not fit the shape, such as a sparse one of another rank, is dropped.
    #[must_use]
    pub fn with_shape(self, shape: &[Extent]) -> Self {
        Self::checked_tensor(shape, self.element(), self.encoding())
            .unwrap_or_else(|| Self::tensor(shape, self.element(), None))
    }

    /// The offset and strides of a ranked memref, unless its layout is not strided.
    pub fn layout(self) -> Option<Layout> {
        let rank = self.rank().filter(|_| self.is_memref())?;
        let (mut strides, mut offset) = (vec![0; rank], 0);
        let found =
            mlir!(mlirMemRefTypeGetStridesAndOffset(self.raw, strides.as_mut_ptr(), &mut offset));
        let strides = strides.into_iter().map(extent).collect();
        (found.value != 0).then(|| Layout { offset: extent(offset), strides })
    }

    /// The layout of a ranked memref as a map, which has a symbol for each `?` of a strided one.
    pub fn layout_map(self) -> Option<AffineMap> {
        let map = || mlir!(mlirAffineMapAttrGet(mlir!(mlirMemRefTypeGetAffineMap(self.raw))));
        mlir!(mlirTypeIsAMemRef(self.raw)).then(|| Attribute::wrap(map()).as_affine_map())?
    }

    /// The number of a memref's memory space. It is 0 for any other type, and for a space with a name.
    pub fn memory_space(self) -> i64 {
        let space = match (self.is_memref(), self.rank()) {
            (true, Some(_)) => mlir!(mlirMemRefTypeGetMemorySpace(self.raw)),
            (true, None) => mlir!(mlirUnrankedMemrefGetMemorySpace(self.raw)),
            (false, _) => return 0,
        };
        (!space.ptr.is_null()).then(|| Attribute::wrap(space).as_int()).flatten().unwrap_or(0)
    }

    /// Whether it is a vector whose extent in this dimension is multiplied by `vscale`.
    pub fn is_scalable(self, axis: usize) -> bool {
        self.is_vector()
            && self.rank().is_some_and(|rank| axis < rank)
            && mlir!(mlirVectorTypeIsDimScalable(self.raw, axis as isize))
    }

    /// Whether it is a vector whose size depends on `vscale`.
    pub fn has_scalable_axis(self) -> bool {
        self.is_vector() && mlir!(mlirVectorTypeIsScalable(self.raw))
    }

    /// Whether it is a memref without an explicit layout, and so dense and row-major.
    pub fn is_dense_memref(self) -> bool {
        mlir!(mlirTypeIsAMemRef(self.raw))
            && Attribute::wrap(mlir!(mlirMemRefTypeGetLayout(self.raw)))
                .as_affine_map()
                .is_some_and(|map| map.is_identity())
    }

    /// The inputs and results of a function type.
    pub fn signature(self) -> Option<(Vec<Self>, Vec<Self>)> {
        mlir!(mlirTypeIsAFunction(self.raw)).then(|| {
            let inputs = (0..mlir!(mlirFunctionTypeGetNumInputs(self.raw)))
                .map(|index| Self::wrap(mlir!(mlirFunctionTypeGetInput(self.raw, index))));
            let results = (0..mlir!(mlirFunctionTypeGetNumResults(self.raw)))
                .map(|index| Self::wrap(mlir!(mlirFunctionTypeGetResult(self.raw, index))));
            (inputs.collect(), results.collect())
        })
    }

    pub(crate) fn owner(self) -> MlirContext {
        mlir!(mlirTypeGetContext(self.raw))
    }

    /// An optional attribute that is to become part of a type made from this one.
    #[track_caller]
    fn or_null(self, attribute: Option<Attribute<'c>>) -> mlir_sys::MlirAttribute {
        let Some(attribute) = attribute else { return mlir!(mlirAttributeGetNull()) };
        assert!(attribute.owner().ptr == self.owner().ptr, "the encoding has another context");
        attribute.raw
    }

    #[track_caller]
    pub(crate) fn raw_in(self, context: &Context) -> MlirType {
        context.assert_owns(self.owner());
        self.raw
    }
}

fn extent(raw: i64) -> Extent {
    (raw != DYNAMIC).then_some(raw)
}

fn raw_extents(extents: &[Extent]) -> List<i64> {
    extents.iter().map(|extent| extent.unwrap_or(DYNAMIC)).collect()
}
