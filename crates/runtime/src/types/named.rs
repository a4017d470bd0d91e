//! Shapes and paddings whose axes have names. Each converts from a slice of the right length.

use crate::{Error, Result};

macro_rules! named {
    ($($doc:literal $name:ident { $($field:ident),* } $($test:ident)?;)*) => {$(
        #[doc = $doc]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(missing_docs, reason = "the names say it all")]
        pub struct $name {
            $(pub $field: usize,)*
        }

        impl TryFrom<&[usize]> for $name {
            type Error = Error;

            fn try_from(values: &[usize]) -> Result<Self> {
                let &[$($field),*] = values else {
                    let names = [$(stringify!($field)),*].join(", ");
                    return Err(Error::invalid(names, format_args!("{values:?}")));
                };
                Ok(Self { $($field),* })
            }
        }

        impl $name {
            /// The values in order.
            pub fn to_shape(self) -> crate::Shape {
                crate::Shape::from_slice(&[$(self.$field),*])
            }

            $(
                /// Whether the values are all equal.
                pub fn $test(self) -> bool {
                    self.to_shape().windows(2).all(|pair| pair[0] == pair[1])
                }
            )?
        }
    )*};
}

named! {
    "Images, channels last." Nhwc { batch, height, width, channels };
    "Images, channels first." Nchw { batch, channels, height, width };
    "Videos, channels last." Nthwc { batch, time, height, width, channels };
    "Videos, time and channels last." Nhwtc { batch, height, width, time, channels };
    "Videos, channels first." Ncthw { batch, channels, time, height, width };
    "A plane." Hw { height, width } is_square;
    "A batch of planes." Nhw { batch, height, width };
    "A volume, time last." Hwt { height, width, time } is_cube;
    "A volume, time first." Thw { time, height, width } is_cube;
    "The padding of a plane." PaddingTlbr { top, left, bottom, right } is_uniform;
    "The padding of a volume, by corner." PaddingTlnbrf { top, left, near, bottom, right, far } is_uniform;
    "The padding of a volume, by axis." PaddingNftblr { near, far, top, bottom, left, right } is_uniform;
}

impl Nhw {
    /// Whether the height equals the width.
    pub fn is_square(self) -> bool {
        self.height == self.width
    }
}
