//! Functions and calls.

use kerf_ir::{Type, Value};

use crate::Symbol;

op! {
    /// `func.func`: a function.
    Func(Func, regions: 1) from NewFunc<'m, 'a> {
        /// Its name.
        symbol: &'a str = "sym_name",
        /// A function type.
        ty: Type<'m> = "function_type",
    }

    /// `func.call`: a call of a function by its name.
    Call(Call) from NewCall<'m, 'a> {
        /// The function.
        callee: Symbol<'a> = "callee",
        /// What it gets.
        arguments: &'a [Value<'m>],
        /// The types of what it returns.
        types: &'a [Type<'m>],
    }

    /// `func.return`: the end of a call.
    Return(Return) from NewReturn<'m, 'a> {
        /// What the function returns.
        values: &'a [Value<'m>],
    }
}
