//! What the names in two versions of a module stand for, and when two ops are the same.

use kerf_ir::{Block, Op};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Side {
    Before,
    After,
}

/// All that an op is but its operands and its location. It is the same in any context.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Outline {
    text: String,
    /// What the text leaves out of large constants.
    constants: Vec<Vec<u8>>,
    /// Set for an op that must equal none of the other version.
    side: Option<Side>,
}

impl Outline {
    pub fn of(op: Op<'_>, side: Side) -> Self {
        let (mut constants, mut is_unreadable) = (Vec::new(), false);
        for (_, attribute) in op.descendants().into_iter().flat_map(Op::attributes) {
            if let Some(elements) = attribute.elements() {
                constants.push(elements.bytes().to_vec());
            } else if attribute.as_ints().is_none() && attribute.as_int().is_none() {
                let text = attribute.to_string();
                is_unreadable |= text.contains("dense_resource<");
                constants.push(text.into_bytes());
            }
        }
        // What a softmax does is alike for all the types that its operands can be cast to.
        let text = match op.is("linalg.softmax") {
            true => {
                format!("softmax {:?} {}", op.attribute("dimension"), op.operand(0).ty().element())
            }
            false => op.outline(),
        };
        Self { text, constants, side: is_unreadable.then_some(side) }
    }
}

/// The names of the symbols that an op or its regions mention.
pub(crate) fn mentioned(op: Op<'_>) -> impl Iterator<Item = &str> {
    op.descendants()
        .into_iter()
        .flat_map(Op::attributes)
        .flat_map(|(_, attribute)| attribute.symbols())
}

/// The symbols of two versions of a module.
pub(crate) struct Symbols<'a> {
    tables: [FxHashMap<&'a str, Op<'a>>; 2],
    /// The names that the versions define differently, or only one of them defines.
    pub changed: FxHashSet<&'a str>,
    /// The changed functions whose AFTER is taken to refine their BEFORE.
    pub assumed: FxHashSet<&'a str>,
    /// Whether AFTER may look at the sign or payload of a NaN. If not, any NaN is as good as another.
    pub sees_bits_of_nan: bool,
    /// Whether AFTER lets a compiler change its floats.
    pub has_relaxed_floats: bool,
}

impl<'a> Symbols<'a> {
    pub fn new(modules: [Op<'a>; 2]) -> Self {
        let tables: [FxHashMap<_, _>; 2] = modules.map(|module| {
            module
                .blocks()
                .flat_map(Block::ops)
                .filter_map(|op| Some((op.symbol_name()?, op)))
                .collect()
        });
        let outline = |name: &str, side: Side| {
            tables[side as usize].get(name).map(|&op| Outline::of(op, side))
        };
        let mut changed: FxHashSet<_> = tables.iter().flat_map(FxHashMap::keys).copied().collect();
        changed.retain(|name| outline(name, Side::Before) != outline(name, Side::After));
        let ops = modules[1].descendants();
        let sees_bits = |op: &Op<'a>| {
            let is_from_float =
                || op.operands().first().is_some_and(|it| it.ty().element().is_float());
            (op.name().ends_with("bitcast") || op.name().ends_with("copysign")) && is_from_float()
        };
        Self {
            tables,
            changed,
            assumed: FxHashSet::default(),
            sees_bits_of_nan: ops.iter().any(sees_bits),
            has_relaxed_floats: ops.iter().any(|&op| crate::ops::is_relaxed(op)),
        }
    }

    pub fn get(&self, name: &str, side: Side) -> Option<Op<'a>> {
        self.tables[side as usize].get(name).copied()
    }

    /// A function, and the symbols that it leads to.
    pub fn closure(&self, function: Op<'a>, side: Side) -> Vec<Op<'a>> {
        let (mut found, mut seen, mut next) = (vec![function], FxHashSet::from_iter([function]), 0);
        while let Some(&symbol) = found.get(next) {
            found.extend(
                mentioned(symbol)
                    .filter_map(|name| self.get(name, side))
                    .filter(|&it| seen.insert(it)),
            );
            next += 1;
        }
        found
    }

    /// Whether all that an op mentions does in AFTER what it does in BEFORE.
    pub fn are_names_kept(&self, op: Op<'a>, side: Side) -> bool {
        let (mut pending, mut seen): (Vec<_>, FxHashSet<_>) =
            (mentioned(op).collect(), Default::default());
        while let Some(name) = pending.pop() {
            if seen.insert(name) && !self.assumed.contains(name) {
                if self.changed.contains(name) {
                    return false;
                }
                pending.extend(self.get(name, side).into_iter().flat_map(mentioned));
            }
        }
        true
    }

    pub fn outline(&self, op: Op<'a>, side: Side) -> Outline {
        let outline = Outline::of(op, side);
        Outline {
            side: outline.side.or((!self.are_names_kept(op, side)).then_some(side)),
            ..outline
        }
    }

    /// Whether all that an op does is to give its results or to fail.
    pub fn is_pure(&self, op: Op<'a>, side: Side) -> bool {
        let is_harmless = |op: Op<'a>| match op.name() {
            "func.call" => op
                .attribute("callee")
                .and_then(|it| self.get(it.as_str()?, side))
                .is_some_and(|it| it.blocks().next().is_some()),
            "func.func" | "func.return" | "cf.assert" | "cf.br" | "cf.cond_br" | "cf.switch" => {
                true
            }
            "vector.print" | "tosa.custom" => false,
            name if name.starts_with("tosa.variable") => false,
            _ => {
                let dialects = [
                    "affine", "arith", "complex", "index", "linalg", "math", "quant", "scf",
                    "tensor", "tosa", "ub", "vector",
                ];
                dialects.contains(&op.dialect())
                    && !op.operands().iter().any(|it| it.ty().is_memref())
            }
        };
        self.closure(op, side).into_iter().flat_map(Op::descendants).all(is_harmless)
    }
}
