//! What a function tells its callers.

use crate::{Attribute, Op, Signedness, Type, TypeKind};

/// Where IREE's importers, which make every integer signless, keep the front end's type.
const FRONT_END_TYPE: &str = "iree.abi.encoding";

impl<'m> Op<'m> {
    /// The result types of a function, unsigned where its front end had them so.
    pub fn declared_results(self) -> Vec<Type<'m>> {
        let ty = self.attribute("function_type").and_then(Attribute::as_type);
        let (_, results) = ty.and_then(Type::signature).unwrap_or_default();
        let marks = self.attribute("res_attrs").and_then(Attribute::as_array).unwrap_or_default();
        let unsigned = |number: usize, ty: Type<'m>| {
            let entries = marks.get(number)?.as_dictionary()?;
            let declared = entries.iter().find(|entry| entry.0 == FRONT_END_TYPE)?.1.as_type()?;
            let bits = ty.element().bits()?;
            let fits = ty.element().kind() == TypeKind::Integer(bits, Signedness::Signless)
                && declared.element().kind() == TypeKind::Integer(bits, Signedness::Unsigned)
                && (declared.is_tensor(), declared.shape()) == (ty.is_tensor(), ty.shape());
            fits.then_some(declared)
        };
        results.into_iter().enumerate().map(|(at, ty)| unsigned(at, ty).unwrap_or(ty)).collect()
    }
}
