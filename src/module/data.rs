//! The contents of a global variable.

use dagmir_mir::text::{quote, spell};

/// The contents of a global variable, piece by piece with no padding.
///
/// Unless it is told otherwise, it is constant, private to its module, and aligned to 16 bytes.
///
/// ```
/// # use dagmir::Data;
/// let greeting = Data::c_string("hello");
/// let list = Data::new().bytes(1u64.to_le_bytes()).address("greeting").zeros(8).mutable();
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Data {
    pieces: Vec<Piece>,
    alignment: u64,
    is_mutable: bool,
    pub(super) is_exported: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Piece {
    Bytes(Vec<u8>),
    Zeros(u64),
    Address(String),
}

/// Code reaches private data with a 32-bit offset.
const LARGEST: u64 = 1 << 30;

impl Default for Data {
    fn default() -> Data {
        Data { pieces: Vec::new(), alignment: 16, is_mutable: false, is_exported: false }
    }
}

impl Data {
    /// Data with no contents yet.
    pub fn new() -> Data {
        Data::default()
    }

    /// Text with a zero byte after it.
    pub fn c_string(text: impl AsRef<[u8]>) -> Data {
        Data::new().bytes(text).bytes([0]).aligned(1)
    }

    /// Appends bytes.
    pub fn bytes(mut self, bytes: impl AsRef<[u8]>) -> Data {
        match self.pieces.last_mut() {
            Some(Piece::Bytes(last)) => last.extend(bytes.as_ref()),
            _ => self.pieces.push(Piece::Bytes(bytes.as_ref().into())),
        }
        self
    }

    /// Appends zero bytes, which take no room in the object file if they are all there is. The
    /// loader then does not protect them from being written.
    pub fn zeros(mut self, count: u64) -> Data {
        self.pieces.push(Piece::Zeros(count));
        self
    }

    /// Appends the address of a function or of data.
    pub fn address(mut self, symbol: &str) -> Data {
        self.pieces.push(Piece::Address(symbol.into()));
        self
    }

    /// Sets its alignment in bytes.
    pub fn aligned(self, alignment: u64) -> Data {
        Data { alignment, ..self }
    }

    /// Lets the program write to it.
    pub fn mutable(self) -> Data {
        Data { is_mutable: true, ..self }
    }

    /// Lets other modules name it.
    pub fn exported(self) -> Data {
        Data { is_exported: true, ..self }
    }

    pub(super) fn symbols(&self) -> impl Iterator<Item = &str> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Address(symbol) => Some(symbol.as_str()),
            _ => None,
        })
    }

    pub(super) fn complaint(&self) -> Option<String> {
        let sizes = self.pieces.iter().map(|piece| match piece {
            Piece::Bytes(bytes) => bytes.len() as u64,
            Piece::Zeros(count) => *count,
            Piece::Address(_) => 8,
        });
        if sizes.fold(0, u64::saturating_add) > LARGEST {
            return Some("is larger than 1 GiB".into());
        }
        let is_aligned = self.alignment.is_power_of_two() && self.alignment <= LARGEST;
        (!is_aligned).then(|| format!("cannot be aligned to {} bytes", self.alignment))
    }

    /// What follows `@name =` in IR.
    pub(super) fn definition(&self) -> String {
        let (types, values): (Vec<String>, Vec<String>) = self.pieces.iter().map(Piece::ir).unzip();
        let typed = types.iter().zip(values).map(|(ty, value)| format!("{ty} {value}"));
        // Only the section of variables can be left out of the file.
        let is_zeros = self.pieces.iter().all(|piece| matches!(piece, Piece::Zeros(_)));
        format!(
            "{}{} <{{ {} }}> <{{ {} }}>, align {}",
            if self.is_exported { "" } else { "internal " },
            if self.is_mutable || is_zeros { "global" } else { "constant" },
            types.join(", "),
            typed.collect::<Vec<_>>().join(", "),
            self.alignment
        )
    }
}

impl Piece {
    /// Its type and its value.
    fn ir(&self) -> (String, String) {
        match self {
            Piece::Zeros(count) => (format!("[{count} x i8]"), "zeroinitializer".into()),
            Piece::Address(symbol) => ("ptr".into(), format!("@{}", spell(symbol))),
            Piece::Bytes(bytes) => {
                (format!("[{} x i8]", bytes.len()), format!("c{}", quote(bytes)))
            }
        }
    }
}
