//! One attempt at a proof: both versions of a function on the same arguments, and their outputs compared.

use kerf_ir::{Op, Type};
use rustc_hash::FxHashMap;

use crate::data::{Buffer, Data, Gap, Kind, MemRef, Memory, Owner, Result, World, dense_strides};
use crate::encoder::{Encoder, MEMORY_BITS, Role};
use crate::ops::{address_space, snapshot};
use crate::symbols::Side;
use crate::term::{Int, Range};

/// What a function is called with.
pub(crate) struct Call<'a> {
    pub arguments: Vec<Data<'a>>,
    pub world: World<'a>,
}

/// What a call gives, and leaves behind.
pub(crate) struct Outputs<'a> {
    results: Vec<Data<'a>>,
    world: World<'a>,
}

/// Whether values of two types can be compared. They may differ in what they say about extents.
fn are_comparable(a: Type<'_>, b: Type<'_>) -> bool {
    let sort = |ty: Type<'_>| {
        (
            ty.element().to_string(),
            ty.is_tensor(),
            ty.is_memref(),
            ty.encoding().map(|it| it.to_string()),
        )
    };
    let is_flexible = |ty: Type<'_>| {
        ty.is_tensor() && ty.rank().is_some() || ty.layout().is_some() && ty.memory_space() == 0
    };
    a.to_string() == b.to_string() || sort(a) == sort(b) && is_flexible(a) && is_flexible(b)
}

/// Whether callers can use both functions alike.
pub(crate) fn have_comparable_types(before: Op<'_>, after: Op<'_>) -> bool {
    let (Some(old), Some(new)) = (before.signature(), after.signature()) else { return false };
    let agree = |old: &[Type<'_>], new: &[Type<'_>]| {
        old.len() == new.len() && old.iter().zip(new).all(|(&a, &b)| are_comparable(a, b))
    };
    let adds_promise = |number: usize| {
        let has =
            |function: Op<'_>, name: &str| function.argument_attribute(number, name).is_some();
        ["llvm.noalias", "kerf.donated"].iter().any(|name| has(after, name) && !has(before, name))
    };
    agree(&old.0, &new.0) && agree(&old.1, &new.1) && !(0..old.0.len()).any(adds_promise)
}

impl<'a> Encoder<'a> {
    /// Any arguments of BEFORE, and any contents of the globals. Unless they `are_defined`, the
    /// arguments may be whatever another function can pass.
    pub fn any_call(&mut self, functions: [Op<'a>; 2], are_defined: bool) -> Call<'a> {
        let symbols = self.symbols;
        let used = [Side::Before, Side::After]
            .into_iter()
            .flat_map(|side| symbols.closure(functions[side as usize], side));
        let is_mutable = |op: &Op<'a>| op.is("memref.global") && op.attribute("constant").is_none();
        let described = |op: Op<'a>| Some((op.symbol_name()?, op.attribute("type")?.as_type()?));
        let globals: Vec<_> = used
            .filter(is_mutable)
            .filter_map(described)
            .filter(|it| !symbols.changed.contains(it.0))
            .collect();
        let mut heaps = FxHashMap::default();
        for &(name, ty) in &globals {
            let memref = self.any_memref(ty, false, &mut heaps);
            self.globals
                .extend(memref.map(|it| (name, MemRef { is_valid: self.terms.truth(true), ..it })));
        }
        let mut arguments = Vec::new();
        for (number, argument) in functions[0].body().arguments().into_iter().enumerate() {
            let ty = argument.ty();
            let is_apart = functions[0].argument_attribute(number, "llvm.noalias").is_some();
            let mut own = FxHashMap::default();
            let memref =
                self.any_memref(ty, are_defined, if is_apart { &mut own } else { &mut heaps });
            let data = memref.map_or_else(|| self.any_of(ty, are_defined), Data::from);
            if let (true, Data::MemRef(MemRef { memory: Memory::Buffer(buffer), .. })) =
                (is_apart, &data)
            {
                self.world.buffers[*buffer].owner = Owner::Argument;
            }
            self.expect_type(&data, ty);
            arguments.push(data);
        }
        Call { arguments, world: self.world.clone() }
    }

    /// A view anywhere in the caller's memory for its element type.
    fn any_memref(
        &mut self,
        ty: Type<'a>,
        is_total: bool,
        heaps: &mut FxHashMap<String, usize>,
    ) -> Option<MemRef<'a>> {
        let (terms, layout) = (self.terms, ty.layout().filter(|_| ty.is_memref())?);
        let buffer = *heaps.entry(ty.element().to_string()).or_insert_with(|| {
            let contents = self.any_tensor(Kind::of(ty.element()), address_space(terms), is_total);
            self.world.buffers.push(Buffer {
                owner: Owner::Caller,
                is_alive: terms.truth(true),
                contents,
            });
            self.world.buffers.len() - 1
        });
        let number = |known: &Option<i64>| {
            known.map_or_else(|| terms.variable(Range::signed(64)), |it| terms.number(it))
        };
        let (shape, base) = (self.any_extents(ty), terms.variable(Range::unsigned(MEMORY_BITS)));
        let strides = if ty.is_dense_memref() {
            dense_strides(&shape)
        } else {
            layout.strides.iter().map(number).collect()
        };
        Some(MemRef {
            memory: Memory::Buffer(buffer),
            base,
            offset: number(&layout.offset),
            shape,
            strides,
            is_whole: true,
            is_valid: terms.flag(),
        })
    }

    pub fn call(
        &mut self,
        function: Op<'a>,
        side: Side,
        call: &Call<'a>,
    ) -> Result<'a, Outputs<'a>> {
        let role = if side == Side::Before { Role::Assume } else { Role::Prove };
        (self.place.side, self.place.role, self.place.calls) = (side, role, vec![function]);
        self.world = call.world.clone();
        for (data, argument) in call.arguments.iter().zip(function.body().arguments()) {
            self.expect_type(data, argument.ty());
        }
        self.settle(|| "it may no longer take all of its arguments".into())?;
        let results = self.run(function.body(), &call.arguments)?;
        Ok(Outputs { results, world: self.world.clone() })
    }

    /// Proves that a caller sees nothing in `new` that it could not see in `old`.
    pub fn compare(
        &mut self,
        old: &Outputs<'a>,
        new: &Outputs<'a>,
        forbids_leaks: bool,
    ) -> Result<'a, ()> {
        let terms = self.terms;
        for (number, (was, is)) in old.results.iter().zip(&new.results).enumerate() {
            let is_kept = match (old.own_buffer(number), new.own_buffer(number)) {
                (Some(_), Some(buffer)) => {
                    // Which other results share its memory, and where, is part of what a caller sees.
                    let sharing = |it: &Outputs<'a>| {
                        (0..it.results.len())
                            .map(|other| it.own_buffer(other) == it.own_buffer(number))
                            .collect::<Vec<_>>()
                    };
                    let (was, is) = (was.memref()?, is.memref()?);
                    let Buffer { owner, is_alive, .. } = new.world.buffers[buffer];
                    let layout = |it: &MemRef<'a>| [&[it.offset], &it.strides[..]].concat();
                    self.demand(
                        is_alive
                            & terms.truth(owner == Owner::Heap && sharing(old) == sharing(new))
                            & terms.equal(&layout(&was), &layout(&is)),
                    );
                    let [was, is] = [(old, was), (new, is)].map(|(outputs, memref)| {
                        self.world = outputs.world.clone();
                        self.within(
                            |place| place.role = Role::Ignore,
                            |this| snapshot(this, &memref),
                        )
                    });
                    self.tensor_refines(&was?, &is?)?
                }
                _ => self.refines(was, is)?,
            };
            self.demand(is_kept);
            self.settle(|| format!("result {number} may differ"))?;
        }
        if old.world.history != new.world.history {
            self.demand(old.world.history.equals(new.world.history));
            self.settle(String::new).map_err(|gap| Gap {
                reason: "an op with side effects that the prover does not cover has changed".into(),
                ..gap
            })?;
        }
        let is_any_seen = self.has_unknown_views;
        for (was, is) in old.world.buffers.iter().zip(&new.world.buffers) {
            let is_callers = matches!(was.owner, Owner::Caller | Owner::Argument);
            if is_callers || is_any_seen && was.owner == Owner::Heap {
                let is_kept = self.tensor_refines(&was.contents, &is.contents)?;
                self.demand(was.is_alive.implies(is_kept & is.is_alive));
                self.settle(|| "memory that the caller sees may end with other contents".into())?;
            }
        }
        if forbids_leaks {
            self.demand(new.allocations().at_most(old.allocations()));
            self.settle(|| "memory may be neither freed nor returned".into())?;
        }
        Ok(())
    }
}

impl<'a> Outputs<'a> {
    /// The buffer of a result, if the function has allocated it.
    fn own_buffer(&self, result: usize) -> Option<usize> {
        let Memory::Buffer(number) = self.results[result].memref().ok()?.memory else {
            return None;
        };
        matches!(self.world.buffers[number].owner, Owner::Heap | Owner::Stack).then_some(number)
    }

    fn allocations(&self) -> Int<'a> {
        let on_heap = self.world.buffers.iter().filter(|it| it.owner == Owner::Heap);
        on_heap
            .fold(self.world.history.terms.number(0), |count, it| count + it.is_alive.choose(1, 0))
    }
}
