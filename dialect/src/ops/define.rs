//! The macros that declare typed ops, and how each kind of field is stored in an op.

use std::ops::Range;

use kerf_ir::{AffineMap, Attribute, Block, Builder, Context, List, Op, Type, Value};

use crate::{Opcode, Size, Sizes};

const SEGMENT_SIZES: &str = "operandSegmentSizes";

/// Declares a view: a `Copy` handle that dereferences to an op with one of these opcodes.
macro_rules! view {
    ($(#[$doc:meta])* $view:ident: $($opcode:ident)|+) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $view<'m>(kerf_ir::Op<'m>);

        impl<'m> $view<'m> {
            /// The names of the ops that it views.
            pub const NAMES: &'static [&'static str] = &[$($crate::Opcode::$opcode.name()),+];

            /// The view of `op`, if that is such an op.
            pub fn of(op: kerf_ir::Op<'m>) -> Option<Self> {
                Self::NAMES.contains(&op.name()).then_some(Self(op))
            }

            /// The view of the op that defines `value`, if that is such an op.
            pub fn defining(value: kerf_ir::Value<'m>) -> Option<Self> {
                Self::of(value.defining_op()?)
            }
        }

        impl<'m> std::ops::Deref for $view<'m> {
            type Target = kerf_ir::Op<'m>;

            fn deref(&self) -> &Self::Target {
                &self.0
            }
        }
    };
}

/// Declares, from one list of [fields](Field) in the op's own order, a view with a method for each
/// field and a struct that builds the op from them. `= "name"` names a field's attribute,
/// and `-> |new| …` works out the types of the results.
macro_rules! op {
    ($(
        $(#[$doc:meta])*
        $view:ident($opcode:ident $(, regions: $regions:literal)?) from $new:ident<$($lifetime:lifetime),+> {
            $($(#[$field_doc:meta])* $field:ident: $ty:ty $(= $attribute:literal)?,)*
        } $(-> |$this:ident| $results:expr;)?
    )+) => {$(
        view! { $(#[$doc])* $view: $opcode }

        #[doc = concat!("What a new [`", stringify!($view), "`] is made of.")]
        #[derive(Clone, Copy)]
        pub struct $new<$($lifetime),+> {
            $($(#[$field_doc])* pub $field: $ty,)*
        }

        #[allow(non_camel_case_types, clippy::extra_unused_lifetimes, clippy::wrong_self_convention)]
        const _: () = {
            use $crate::ops::define::{Field, Parts, operands_of};
            enum Number { $($field),* }

            impl<'m: 'a, 'a> $view<'m> {
                const COUNTS: &'static [$crate::ops::define::Count] = &[$(<$ty as Field>::OPERANDS),*];

                $($(#[$field_doc])*
                pub fn $field(self) -> <$ty as Field<'m>>::Read {
                    let operands = operands_of(*self, Self::COUNTS, Number::$field as usize);
                    <$ty as Field>::read(*self, concat!($($attribute)?), operands)
                })*
            }

            impl<$($lifetime),+> $new<$($lifetime),+> {
                fn parts(self, context: &'m kerf_ir::Context) -> Parts<'m> {
                    let mut parts = Parts::new(context, $view::COUNTS);
                    $(self.$field.write(concat!($($attribute)?), &mut parts);)*
                    $(let $this = self; parts.results.extend($results);)?
                    parts
                }

                /// Creates the op. Its regions, if it has any, are still empty.
                #[track_caller]
                pub fn build(self, builder: kerf_ir::Builder<'m>) -> $view<'m> {
                    let parts = self.parts(builder.context());
                    $view(parts.build(builder, $crate::Opcode::$opcode, 0 $(+ $regions)?, None))
                }

                /// Like [`Self::build`], with any further attributes that `model` has.
                #[track_caller]
                pub fn build_like(self, builder: kerf_ir::Builder<'m>, model: kerf_ir::Op<'m>) -> $view<'m> {
                    let parts = self.parts(builder.context());
                    $view(parts.build(builder, $crate::Opcode::$opcode, 0 $(+ $regions)?, Some(model)))
                }

                /// Creates the op, and gives its first result.
                #[track_caller]
                pub fn value(self, builder: kerf_ir::Builder<'m>) -> kerf_ir::Value<'m> {
                    self.build(builder).result(0)
                }

                /// Gives `op` these operands and attributes in place of its own.
                #[track_caller]
                pub fn assign_to(self, op: $view<'m>) {
                    self.parts(op.context()).assign_to(*op);
                }
            }
        };
    )+};
}

/// How many operands a field takes.
#[derive(Clone, Copy, PartialEq)]
pub enum Count {
    Zero,
    One,
    Any,
}

/// An op has `operandSegmentSizes` if its number of operands doesn't tell which is which.
fn has_segments(counts: &[Count]) -> bool {
    counts.iter().filter(|&&count| count == Count::Any).count() > 1
}

/// Which operands of `op` belong to field number `field`.
pub fn operands_of(op: Op<'_>, counts: &[Count], field: usize) -> Range<usize> {
    let fields_in = |counts: &[Count]| counts.iter().filter(|&&count| count != Count::Zero).count();
    let (before, after) = (fields_in(&counts[..field]), fields_in(&counts[field + 1..]));
    match counts[field] {
        Count::Zero => 0..0,
        _ if has_segments(counts) => {
            let sizes = op.ints(SEGMENT_SIZES).expect("the op is valid");
            let start = sizes[..before].iter().sum::<i64>() as usize;
            start..start + sizes[before] as usize
        }
        Count::Any => before..op.operand_count() - after,
        Count::One if counts[..field].contains(&Count::Any) => {
            op.operand_count() - after - 1..op.operand_count() - after
        }
        Count::One => before..before + 1,
    }
}

/// The fields of an op, in the form that MLIR keeps them.
pub struct Parts<'m> {
    context: &'m Context,
    has_segments: bool,
    operands: List<Value<'m>>,
    segments: List<i32>,
    /// An attribute that is `None` must be absent.
    attributes: List<(&'static str, Option<Attribute<'m>>)>,
    successors: List<Block<'m>>,
    pub results: List<Type<'m>>,
}

impl<'m> Parts<'m> {
    pub fn new(context: &'m Context, counts: &[Count]) -> Self {
        let (operands, segments, attributes, successors, results) = Default::default();
        let has_segments = has_segments(counts);
        Self { context, has_segments, operands, segments, attributes, successors, results }
    }

    fn add_operands(&mut self, values: &[Value<'m>]) {
        self.operands.extend_from_slice(values);
        self.segments.push(values.len() as i32);
    }

    fn add_segment_sizes(&mut self) {
        let sizes = self.has_segments.then(|| Attribute::i32_array(self.context, &self.segments));
        self.attributes.push((SEGMENT_SIZES, sizes));
    }

    #[track_caller]
    pub fn build(
        mut self,
        builder: Builder<'m>,
        opcode: Opcode,
        regions: usize,
        model: Option<Op<'m>>,
    ) -> Op<'m> {
        self.add_segment_sizes();
        let mut attributes = model.map(Op::attributes).unwrap_or_default();
        attributes.retain(|(name, _)| self.attributes.iter().all(|(own, _)| own != name));
        attributes.extend(self.attributes.iter().filter_map(|&(name, value)| Some((name, value?))));
        let op = builder.op(opcode.name()).operands(&self.operands).attributes(&attributes);
        op.successors(&self.successors).results(&self.results).regions(regions).build()
    }

    #[track_caller]
    pub fn assign_to(mut self, op: Op<'m>) {
        self.add_segment_sizes();
        op.set_operands(&self.operands);
        for (name, value) in self.attributes {
            match value {
                _ if op.attribute(name) == value => {}
                Some(value) => op.set_attribute(name, value),
                None => drop(op.remove_attribute(name)),
            }
        }
    }
}

/// A part of an op: operands, an attribute, results or a successor.
pub trait Field<'m> {
    /// What a view gives for it.
    type Read;
    const OPERANDS: Count = Count::Zero;

    fn write(self, attribute: &'static str, parts: &mut Parts<'m>);
    fn read(op: Op<'m>, attribute: &'static str, operands: Range<usize>) -> Self::Read;
}

impl<'m> Field<'m> for Value<'m> {
    type Read = Self;
    const OPERANDS: Count = Count::One;

    fn write(self, _: &'static str, parts: &mut Parts<'m>) {
        parts.add_operands(&[self]);
    }

    fn read(op: Op<'m>, _: &'static str, operands: Range<usize>) -> Self {
        op.operand(operands.start)
    }
}

impl<'m> Field<'m> for &[Value<'m>] {
    type Read = List<Value<'m>>;
    const OPERANDS: Count = Count::Any;

    fn write(self, _: &'static str, parts: &mut Parts<'m>) {
        parts.add_operands(self);
    }

    fn read(op: Op<'m>, _: &'static str, operands: Range<usize>) -> Self::Read {
        operands.map(|index| op.operand(index)).collect()
    }
}

/// The constants are in the attribute, and the others are operands.
impl<'m> Field<'m> for &[Size<'m>] {
    type Read = Sizes<'m>;
    const OPERANDS: Count = Count::Any;

    fn write(self, attribute: &'static str, parts: &mut Parts<'m>) {
        let (entries, values) = Size::encode(self.iter().copied());
        parts.add_operands(&values);
        entries[..].write(attribute, parts);
    }

    fn read(op: Op<'m>, attribute: &'static str, operands: Range<usize>) -> Sizes<'m> {
        let entries = op.ints(attribute).expect("the op is valid");
        Size::decode(&entries, operands.map(|index| op.operand(index)))
    }
}

/// The type of the one result, unless it has an attribute.
impl<'m> Field<'m> for Type<'m> {
    type Read = Self;

    fn write(self, attribute: &'static str, parts: &mut Parts<'m>) {
        match attribute {
            "" => parts.results.push(self),
            _ => Attribute::of_type(self).write(attribute, parts),
        }
    }

    fn read(op: Op<'m>, attribute: &'static str, _: Range<usize>) -> Self {
        match attribute {
            "" => op.result(0).ty(),
            _ => op.attribute(attribute).and_then(Attribute::as_type).expect("the op is valid"),
        }
    }
}

/// The types of the results.
impl<'m> Field<'m> for &[Type<'m>] {
    type Read = List<Type<'m>>;

    fn write(self, _: &'static str, parts: &mut Parts<'m>) {
        parts.results.extend_from_slice(self);
    }

    fn read(op: Op<'m>, _: &'static str, _: Range<usize>) -> Self::Read {
        op.result_types()
    }
}

/// The blocks that it branches to.
impl<'m, const N: usize> Field<'m> for [Block<'m>; N] {
    type Read = Self;

    fn write(self, _: &'static str, parts: &mut Parts<'m>) {
        parts.successors.extend(self);
    }

    fn read(op: Op<'m>, _: &'static str, _: Range<usize>) -> Self {
        op.successors()[..].try_into().expect("the op is valid")
    }
}

/// A reference to a function or a global, by its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbol<'a>(pub &'a str);

/// An attribute that is `true` or `false`, where a plain `bool` is one that is there or not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bit(pub bool);

/// Declares fields that are attributes: how each is written, and how it is read back.
macro_rules! attributes {
    ($($ty:ty => $read:ty, |$value:ident, $context:ident| $write:expr, |$found:ident| $decode:expr;)*) => {$(
        impl<'m> $crate::ops::define::Field<'m> for $ty {
            type Read = $read;

            fn write(self, attribute: &'static str, parts: &mut $crate::ops::define::Parts<'m>) {
                parts.add_attribute(attribute, |$context| {
                    let $value = self;
                    Option::from($write)
                });
            }

            fn read(op: Op<'m>, attribute: &'static str, _: std::ops::Range<usize>) -> $read {
                let decode = |$found: Option<Attribute<'m>>| $decode;
                decode(op.attribute(attribute)).expect("the op is valid")
            }
        }
    )*};
}

impl<'m> Parts<'m> {
    pub fn add_attribute(
        &mut self,
        name: &'static str,
        value: impl FnOnce(&'m Context) -> Option<Attribute<'m>>,
    ) {
        self.attributes.push((name, value(self.context)));
    }
}

attributes! {
    Attribute<'m> => Attribute<'m>, |value, _context| value, |found| found;
    Option<Attribute<'m>> => Option<Attribute<'m>>, |value, _context| value, |found| Some(found);
    bool => bool, |is_set, context| is_set.then(|| Attribute::unit(context)), |found| Some(found.is_some());
    Bit => bool,
        |bit, context| Attribute::int(Type::int(context, 1), bit.0.into()),
        |found| Some(found.and_then(Attribute::as_int).is_some_and(|bit| bit != 0));
    i32 => i32,
        |number, context| Attribute::int(Type::int(context, 32), number.into()),
        |found| found?.as_int()?.try_into().ok();
    i64 => i64, |number, context| Attribute::int(Type::int(context, 64), number), |found| found?.as_int();
    usize => usize,
        |number, context| Attribute::int(Type::int(context, 64), number as i64),
        |found| found?.as_int()?.try_into().ok();
    &[i32] => List<i64>, |list, context| Attribute::i32_array(context, list), |found| found?.as_ints();
    &[i64] => List<i64>, |list, context| Attribute::i64_array(context, list), |found| found?.as_ints();
    &str => &'m str, |text, context| Attribute::string(context, text), |found| found?.as_str();
    Symbol<'_> => &'m str, |name, context| Attribute::symbol(context, name.0), |found| found?.as_str();
    Option<Symbol<'_>> => Option<&'m str>,
        |name, context| name.map(|name| Attribute::symbol(context, name.0)),
        |found| Some(found.and_then(Attribute::as_str));
    &AffineMap => AffineMap, |map, context| map.to_attribute(context), |found| found?.as_affine_map();
}
