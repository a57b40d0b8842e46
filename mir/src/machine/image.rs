//! A machine's tables as one block of bytes, which a program can borrow without copying.

use std::borrow::Cow;

use bytemuck::Pod;

use super::Machine;
use super::ids::Stamp;
use super::table::Table;

/// Every table starts at a multiple of this.
const ALIGNMENT: usize = 8;
const SIGNATURE: &str = concat!("dagmir machine image ", env!("CARGO_PKG_VERSION"));
const BYTE_ORDER_MARK: u64 = 0x0102_0304_0506_0708;

/// Why bytes could not be loaded as a machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ImageError {
    /// The bytes do not start at a multiple of 8.
    #[error("a machine image must be aligned to {ALIGNMENT} bytes")]
    Misaligned,
    /// The bytes are no image, or come from another version or byte order.
    #[error("not a machine image of this version of dagmir and this byte order")]
    Foreign,
    /// The tables do not fill the bytes exactly.
    #[error("the machine image has the wrong length")]
    WrongLength,
}

impl Machine {
    /// The tables as bytes, for [`Machine::from_image`].
    #[doc(hidden)]
    pub fn to_image(&self) -> Vec<u8> {
        let mut image = BYTE_ORDER_MARK.to_ne_bytes().to_vec();
        Table::Borrowed(SIGNATURE.as_bytes()).write(&mut image);
        self.write(&mut image);
        image
    }

    /// Borrows the tables from what [`Machine::to_image`] wrote, in constant time.
    ///
    /// Their contents are trusted: with an image that was altered, queries may panic or not end.
    #[doc(hidden)]
    pub fn from_image(image: &'static [u8]) -> Result<Machine, ImageError> {
        if !image.as_ptr().addr().is_multiple_of(ALIGNMENT) {
            return Err(ImageError::Misaligned);
        }
        let mut rest =
            image.strip_prefix(&BYTE_ORDER_MARK.to_ne_bytes()).ok_or(ImageError::Foreign)?;
        if Table::read(&mut rest).as_deref() != Some(SIGNATURE.as_bytes()) {
            return Err(ImageError::Foreign);
        }
        Machine::read(&mut rest).filter(|_| rest.is_empty()).ok_or(ImageError::WrongLength)
    }
}

/// A part of an image.
pub(super) trait Stored: Sized {
    fn empty() -> Self;
    fn write(&self, image: &mut Vec<u8>);
    fn read(image: &mut &'static [u8]) -> Option<Self>;
}

impl Stored for usize {
    fn empty() -> Self {
        0
    }

    fn write(&self, image: &mut Vec<u8>) {
        image.extend((*self as u64).to_ne_bytes());
    }

    fn read(image: &mut &'static [u8]) -> Option<Self> {
        let (bytes, rest) = image.split_first_chunk()?;
        *image = rest;
        u64::from_ne_bytes(*bytes).try_into().ok()
    }
}

impl Stored for Stamp {
    fn empty() -> Self {
        Stamp::default()
    }

    fn write(&self, image: &mut Vec<u8>) {
        (self.on(0) as usize).write(image);
    }

    fn read(image: &mut &'static [u8]) -> Option<Self> {
        usize::read(image).map(|bits| Stamp::of(bits as u32))
    }
}

impl<T: Pod> Stored for Table<T> {
    fn empty() -> Self {
        Cow::Borrowed(&[])
    }

    fn write(&self, image: &mut Vec<u8>) {
        let bytes: &[u8] = bytemuck::cast_slice(self);
        bytes.len().write(image);
        image.extend_from_slice(bytes);
        image.resize(image.len().next_multiple_of(ALIGNMENT), 0);
    }

    fn read(image: &mut &'static [u8]) -> Option<Self> {
        let len = usize::read(image)?;
        let (padded, rest) = image.split_at_checked(len.checked_next_multiple_of(ALIGNMENT)?)?;
        *image = rest;
        bytemuck::try_cast_slice(&padded[..len]).ok().map(Cow::Borrowed)
    }
}

/// Declares a struct whose fields are stored in an image one after another.
macro_rules! stored {
    (
        $(#[$doc:meta])*
        $vis:vis struct $name:ident {
            $($(#[$field_doc:meta])* $field_vis:vis $field:ident: $ty:ty,)*
        }
    ) => {
        $(#[$doc])*
        $vis struct $name {
            $($(#[$field_doc])* $field_vis $field: $ty,)*
        }

        impl $crate::machine::image::Stored for $name {
            fn empty() -> Self {
                $name { $($field: $crate::machine::image::Stored::empty(),)* }
            }

            fn write(&self, image: &mut Vec<u8>) {
                $($crate::machine::image::Stored::write(&self.$field, image);)*
            }

            fn read(image: &mut &'static [u8]) -> Option<Self> {
                Some($name { $($field: $crate::machine::image::Stored::read(image)?,)* })
            }
        }
    };
}
pub(super) use stored;
