//! The contents of a global variable.

use crate::spelling::spell;

/// The contents of a global variable, piece by piece with no padding.
///
/// Unless it is told otherwise, it is constant, private to its module, and aligned to 16 bytes.
///
/// ```
/// # use dagmir_core::Data;
/// let greeting = Data::c_string("hello");
/// let list = Data::new().bytes(1u64.to_le_bytes()).address("greeting").zeros(8).mutable();
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Data {
    pieces: Vec<Piece>,
    alignment: u64,
    is_mutable: bool,
    is_exported: bool,
}

/// A part of some [`Data`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    /// These bytes.
    Bytes(Vec<u8>),
    /// This many zero bytes.
    Zeros(u64),
    /// An address, in 8 bytes.
    Address(Address),
    /// How far one address lies above another.
    Difference {
        /// The first.
        of: Address,
        /// The second.
        from: Label,
        /// Its size: 1, 2, 4 or 8 bytes.
        bytes: u8,
    },
}

/// A place that the linker or the loader works out.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    /// What it is counted from.
    pub label: Label,
    /// Bytes from there.
    pub offset: i64,
}

/// Something that has an address. Its names are as IR and MIR [spell] them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Label {
    /// A function or a variable.
    Global(Box<str>),
    /// A block, by the inside of MIR's `blockaddress(@f, %ir-block.name)`.
    Block(Box<str>),
}

impl Label {
    /// The block of this function that came from the IR block of this name.
    pub fn block(function: &str, block: &str) -> Label {
        Label::Block(format!("@{function}, %ir-block.{block}").into())
    }
}

impl Piece {
    /// Its size in bytes.
    pub fn size(&self) -> u64 {
        match self {
            Piece::Bytes(bytes) => bytes.len() as u64,
            Piece::Zeros(count) => *count,
            Piece::Address(_) => 8,
            Piece::Difference { bytes, .. } => (*bytes).into(),
        }
    }
}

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
    pub fn address(self, symbol: &str) -> Data {
        self.piece(Piece::Address(Address {
            label: Label::Global(spell(symbol).into()),
            offset: 0,
        }))
    }

    /// Appends any piece.
    pub fn piece(mut self, piece: Piece) -> Data {
        self.pieces.push(piece);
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

    /// Its contents.
    pub fn pieces(&self) -> &[Piece] {
        &self.pieces
    }

    /// Its size in bytes.
    pub fn size(&self) -> u64 {
        self.pieces.iter().map(Piece::size).fold(0, u64::saturating_add)
    }

    /// Its alignment in bytes.
    pub fn alignment(&self) -> u64 {
        self.alignment
    }

    /// Whether the program may write to it.
    pub fn is_mutable(&self) -> bool {
        self.is_mutable
    }

    /// Whether other modules can name it.
    pub fn is_exported(&self) -> bool {
        self.is_exported
    }

    /// Whether it has no pieces but [zeros](Data::zeros).
    pub fn is_zeros(&self) -> bool {
        self.pieces.iter().all(|piece| matches!(piece, Piece::Zeros(_)))
    }
}
