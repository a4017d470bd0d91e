//! What a function tells its callers.

use crate::{Attribute, Op, Signedness, Type, TypeKind};

/// Where IREE's importers, which make every integer signless, keep the front end's type.
const FRONT_END_TYPE: &str = "iree.abi.encoding";

impl<'m> Op<'m> {
    /// The types of a function's arguments and of its results.
    pub fn signature(self) -> Option<(Vec<Type<'m>>, Vec<Type<'m>>)> {
        self.attribute("function_type")?.as_type()?.signature()
    }

    /// Gives a function this type. Its body's arguments and returns are the caller's to match.
    pub fn set_signature(self, arguments: &[Type<'m>], results: &[Type<'m>]) {
        let ty = Type::function(self.context(), arguments, results);
        self.set_attribute("function_type", Attribute::of_type(ty));
    }

    /// An attribute of a function's argument.
    pub fn argument_attribute(self, index: usize, name: &str) -> Option<Attribute<'m>> {
        entry(self.attribute("arg_attrs")?, index, name)
    }

    /// An attribute of a function's result.
    pub fn result_attribute(self, index: usize, name: &str) -> Option<Attribute<'m>> {
        entry(self.attribute("res_attrs")?, index, name)
    }

    /// What a caller may call each argument of a function: its `kerf.name`, if it has one.
    pub fn argument_names(self) -> Vec<Option<String>> {
        let name = |at| Some(self.argument_attribute(at, "kerf.name")?.as_str()?.to_owned());
        (0..self.signature().unwrap_or_default().0.len()).map(name).collect()
    }

    /// The result types of a function, unsigned where its front end had them so.
    pub fn declared_results(self) -> Vec<Type<'m>> {
        let (_, results) = self.signature().unwrap_or_default();
        let unsigned = |index: usize, ty: Type<'m>| {
            let declared = self.result_attribute(index, FRONT_END_TYPE)?.as_type()?;
            let bits = ty.element().bits()?;
            let fits = ty.element().kind() == TypeKind::Integer(bits, Signedness::Signless)
                && declared.element().kind() == TypeKind::Integer(bits, Signedness::Unsigned)
                && (declared.is_tensor(), declared.shape()) == (ty.is_tensor(), ty.shape());
            fits.then_some(declared)
        };
        results.into_iter().enumerate().map(|(at, ty)| unsigned(at, ty).unwrap_or(ty)).collect()
    }
}

fn entry<'m>(dictionaries: Attribute<'m>, index: usize, name: &str) -> Option<Attribute<'m>> {
    let entries = dictionaries.as_array()?.get(index)?.as_dictionary()?;
    entries.into_iter().find_map(|(key, value)| (key == name).then_some(value))
}
