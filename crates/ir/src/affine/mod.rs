//! Affine maps as plain Rust values.

pub(crate) mod respell;
mod simplify;
mod tokens;
mod written;

use mlir_sys::{MlirAffineExpr, MlirContext};

use crate::{Attribute, Context};

/// MLIR counts the dimensions and symbols of a map in 32 bits.
const MAX_INPUTS: usize = i32::MAX as usize;

/// An expression in an [`AffineMap`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AffineExpr {
    /// `d0`, `d1`, …
    Dim(usize),
    /// `s0`, `s1`, …
    Symbol(usize),
    /// A number.
    Constant(i64),
    /// Two expressions combined.
    Binary(AffineOp, Box<AffineExpr>, Box<AffineExpr>),
}

/// The operators of affine expressions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AffineOp {
    /// `+`
    Add,
    /// `*`
    Mul,
    /// `mod`, never negative.
    Mod,
    /// `floordiv`
    FloorDiv,
    /// `ceildiv`
    CeilDiv,
}

/// `(dims)[symbols] -> (results)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AffineMap {
    /// The number of dimensions.
    pub dims: usize,
    /// The number of symbols.
    pub symbols: usize,
    /// The results.
    pub results: Vec<AffineExpr>,
}

/// `(dims)[symbols] : (constraints)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct IntegerSet {
    /// The left side of each constraint, as a result.
    pub sides: AffineMap,
    /// For each, whether it must be zero. Otherwise it must not be negative.
    pub are_equalities: Vec<bool>,
}

impl AffineExpr {
    /// `left op right`.
    pub fn binary(op: AffineOp, left: Self, right: Self) -> Self {
        Self::Binary(op, Box::new(left), Box::new(right))
    }

    /// The dimension that it is.
    pub fn as_dim(&self) -> Option<usize> {
        if let Self::Dim(dim) = self { Some(*dim) } else { None }
    }

    /// Whether dimension `dim` occurs in it.
    pub fn mentions(&self, dim: usize) -> bool {
        match self {
            Self::Binary(_, left, right) => left.mentions(dim) || right.mentions(dim),
            _ => self.as_dim() == Some(dim),
        }
    }

    /// The expression with `dims[i]` in place of each `d<i>`.
    #[must_use]
    pub fn substitute(&self, dims: &[Self]) -> Self {
        match self {
            Self::Dim(dim) => dims[*dim].clone(),
            Self::Binary(op, a, b) => Self::binary(*op, a.substitute(dims), b.substitute(dims)),
            Self::Symbol(_) | Self::Constant(_) => self.clone(),
        }
    }

    fn from_raw(raw: MlirAffineExpr) -> Self {
        let op = match () {
            () if mlir!(mlirAffineExprIsADim(raw)) => {
                return Self::Dim(mlir!(mlirAffineDimExprGetPosition(raw)) as usize);
            }
            () if mlir!(mlirAffineExprIsASymbol(raw)) => {
                return Self::Symbol(mlir!(mlirAffineSymbolExprGetPosition(raw)) as usize);
            }
            () if mlir!(mlirAffineExprIsAConstant(raw)) => {
                return Self::Constant(mlir!(mlirAffineConstantExprGetValue(raw)));
            }
            () if mlir!(mlirAffineExprIsAAdd(raw)) => AffineOp::Add,
            () if mlir!(mlirAffineExprIsAMul(raw)) => AffineOp::Mul,
            () if mlir!(mlirAffineExprIsAMod(raw)) => AffineOp::Mod,
            () if mlir!(mlirAffineExprIsAFloorDiv(raw)) => AffineOp::FloorDiv,
            () => AffineOp::CeilDiv,
        };
        let left = Self::from_raw(mlir!(mlirAffineBinaryOpExprGetLHS(raw)));
        Self::binary(op, left, Self::from_raw(mlir!(mlirAffineBinaryOpExprGetRHS(raw))))
    }

    fn to_raw(&self, context: MlirContext) -> MlirAffineExpr {
        match self {
            Self::Dim(dim) => mlir!(mlirAffineDimExprGet(context, *dim as isize)),
            Self::Symbol(symbol) => mlir!(mlirAffineSymbolExprGet(context, *symbol as isize)),
            Self::Constant(value) => mlir!(mlirAffineConstantExprGet(context, *value)),
            Self::Binary(op, left, right) => {
                let (left, right) = (left.to_raw(context), right.to_raw(context));
                match op {
                    AffineOp::Add => mlir!(mlirAffineAddExprGet(left, right)),
                    AffineOp::Mul => mlir!(mlirAffineMulExprGet(left, right)),
                    AffineOp::Mod => mlir!(mlirAffineModExprGet(left, right)),
                    AffineOp::FloorDiv => mlir!(mlirAffineFloorDivExprGet(left, right)),
                    AffineOp::CeilDiv => mlir!(mlirAffineCeilDivExprGet(left, right)),
                }
            }
        }
    }
}

impl AffineMap {
    /// A map without symbols.
    pub fn new(dims: usize, results: impl IntoIterator<Item = AffineExpr>) -> Self {
        Self { dims, symbols: 0, results: results.into_iter().collect() }
    }

    /// The map that picks these dimensions.
    pub fn projection(dims: usize, picked: impl IntoIterator<Item = usize>) -> Self {
        Self::new(dims, picked.into_iter().map(AffineExpr::Dim))
    }

    /// `(d0, d1, …) -> (d0, d1, …)`.
    pub fn identity(dims: usize) -> Self {
        Self::projection(dims, 0..dims)
    }

    /// Whether its results are its dimensions in order.
    pub fn is_identity(&self) -> bool {
        self.results.iter().map(AffineExpr::as_dim).eq((0..self.dims).map(Some))
    }

    /// The dimensions that it picks, if each result is a different one.
    pub fn as_projection(&self) -> Option<Vec<usize>> {
        let picked: Vec<usize> =
            self.results.iter().map(AffineExpr::as_dim).collect::<Option<_>>()?;
        (0..picked.len()).all(|i| !picked[..i].contains(&picked[i])).then_some(picked)
    }

    /// The map as an attribute. MLIR simplifies the expressions.
    #[track_caller]
    pub fn to_attribute<'c>(&self, context: &'c Context) -> Attribute<'c> {
        assert!(
            self.dims.saturating_add(self.symbols) <= MAX_INPUTS,
            "the map has too many inputs"
        );
        let is_declared = self.results.iter().all(|result| self.declares(result));
        assert!(is_declared, "{self:?} uses a dimension or symbol that it does not have");
        let context = context.raw();
        let build = |result: &AffineExpr| match result.simplifies_correctly(context) {
            true => result.to_raw(context),
            false => result.rearranged(context).to_raw(context),
        };
        let mut results: Vec<_> = self.results.iter().map(build).collect();
        let (dims, symbols, count) =
            (self.dims as isize, self.symbols as isize, results.len() as isize);
        let map = mlir!(mlirAffineMapGet(context, dims, symbols, count, results.as_mut_ptr()));
        Attribute::wrap(mlir!(mlirAffineMapAttrGet(map)))
    }

    fn declares(&self, expression: &AffineExpr) -> bool {
        match expression {
            AffineExpr::Dim(dim) => *dim < self.dims,
            AffineExpr::Symbol(symbol) => *symbol < self.symbols,
            AffineExpr::Constant(_) => true,
            AffineExpr::Binary(_, left, right) => self.declares(left) && self.declares(right),
        }
    }
}

impl Attribute<'_> {
    /// The affine map that it holds.
    pub fn as_affine_map(self) -> Option<AffineMap> {
        let map = mlir!(mlirAttributeIsAAffineMap(self.raw))
            .then(|| mlir!(mlirAffineMapAttrGetValue(self.raw)))?;
        Some(AffineMap {
            dims: mlir!(mlirAffineMapGetNumDims(map)) as usize,
            symbols: mlir!(mlirAffineMapGetNumSymbols(map)) as usize,
            results: (0..mlir!(mlirAffineMapGetNumResults(map)))
                .map(|index| AffineExpr::from_raw(mlir!(mlirAffineMapGetResult(map, index))))
                .collect(),
        })
    }

    /// The integer set that it holds.
    pub fn as_integer_set(self) -> Option<IntegerSet> {
        let set = mlir!(mlirAttributeIsAIntegerSet(self.raw))
            .then(|| mlir!(mlirIntegerSetAttrGetValue(self.raw)))?;
        let numbers = || 0..mlir!(mlirIntegerSetGetNumConstraints(set));
        let side = |number| AffineExpr::from_raw(mlir!(mlirIntegerSetGetConstraint(set, number)));
        let is_equality = |number| mlir!(mlirIntegerSetIsConstraintEq(set, number));
        let sides = AffineMap {
            dims: mlir!(mlirIntegerSetGetNumDims(set)) as usize,
            symbols: mlir!(mlirIntegerSetGetNumSymbols(set)) as usize,
            results: numbers().map(side).collect(),
        };
        Some(IntegerSet { sides, are_equalities: numbers().map(is_equality).collect() })
    }

    /// The maps of `[map, map, …]`.
    pub fn as_affine_maps(self) -> Option<Vec<AffineMap>> {
        self.as_array()?.into_iter().map(Self::as_affine_map).collect()
    }
}

impl crate::Op<'_> {
    /// One map per operand of a structured `linalg` op, named or generic.
    ///
    /// `None` also for an op that was erased, and for an invalid one whose maps follow from its name.
    pub fn indexing_maps(self) -> Option<Vec<AffineMap>> {
        if self.dialect() != "linalg" || self.region_count() != 1 || self.is_erased() {
            return None;
        }
        const NAME: &str = "indexing_maps";
        let is_inherent = || self.discardable_attributes().iter().all(|(name, _)| *name != NAME);
        match self.attribute(NAME).filter(|_| is_inherent()) {
            Some(maps) => maps.as_affine_maps(),
            None => self.if_valid(|op| {
                Attribute::non_null(mlir!(mlirLinalgGetIndexingMapsAttribute(op.raw)))?
                    .as_affine_maps()
            })?,
        }
    }
}
