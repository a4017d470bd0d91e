//! Dropping and adding unit dimensions with slices.

use kerf_ir::{Builder, Extent, Shape, Type, Value};

use crate::{ExtractSlice, InsertSlice, Size, Window};

/// The type of a slice of `source` with these `sizes`, less exactly the dimensions in `dropped`.
/// It keeps the encoding. `None` unless there is one size and flag per dimension, no size is
/// negative, and each dropped one is the constant 1.
pub fn slice_type<'c>(source: Type<'c>, sizes: &[Size<'_>], dropped: &[bool]) -> Option<Type<'c>> {
    let dimensions = || sizes.iter().map(|size| size.extent()).zip(dropped);
    let is_valid = |(extent, &dropped): (Extent, &bool)| match dropped {
        true => extent == Some(1),
        false => extent.is_none_or(|extent| extent >= 0),
    };
    let shape: Shape = dimensions().filter(|(_, dropped)| !**dropped).map(|kept| kept.0).collect();
    let fits = source.rank() == Some(sizes.len()) && dropped.len() == sizes.len();
    (fits && dimensions().all(is_valid)).then(|| source.with_shape(&shape))
}

/// Whether `reduced` is `full` without some of its static unit extents.
pub fn is_reduction(full: &[Extent], reduced: &[Extent]) -> bool {
    let mut wanted = reduced.iter().peekable();
    full.iter().all(|extent| wanted.next_if_eq(&extent).is_some() || *extent == Some(1))
        && wanted.next().is_none()
}

/// All of `source` as a tensor of type `reduced`, which lacks some of its unit dimensions.
/// `None`, and nothing is created, if `reduced` is no such type.
pub fn extract_reducing<'m>(
    builder: Builder<'m>,
    source: Value<'m>,
    reduced: Type<'m>,
) -> Option<Value<'m>> {
    let window = whole_as(builder, source, reduced)?;
    Some(ExtractSlice::build_as(builder, source, &window, reduced))
}

/// `source` written over all of `destination`, which has more unit dimensions.
/// `None`, and nothing is created, if the types differ in any other way than by encoding.
pub fn insert_expanding<'m>(
    builder: Builder<'m>,
    source: Value<'m>,
    destination: Value<'m>,
) -> Option<Value<'m>> {
    let window = whole_as(builder, destination, source.ty())?;
    Some(InsertSlice::build(builder, source, destination, &window))
}

fn whole_as<'m>(builder: Builder<'m>, full: Value<'m>, reduced: Type<'m>) -> Option<Window<'m>> {
    let shape = reduced.shape().filter(|_| reduced.element() == full.ty().element())?;
    is_reduction(&full.ty().shape()?, &shape).then(|| {
        let window = Window::whole(&Size::dims(builder, full)).reduced_to(&shape)?;
        Some(window.made_valid(builder, full.ty()))
    })?
}
