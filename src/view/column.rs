//! The columns that a page can have.

use std::str::FromStr;

use dagmir_mir::text::UnknownName;

use crate::pipeline::Pass;

/// One way to show each block. They are ordered as on the page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Column {
    /// The function as it was given, if it has to be lowered or selected.
    Input,
    /// The graph after lowering.
    Lower,
    /// The graph after selection.
    Select,
    /// A drawing of the DAGs that are emitted.
    Dag,
    /// Their nodes, in the order of emission.
    Schedule,
    /// The MIR that emission gives, or that was given.
    Mir,
    /// The MIR after the expansion of pseudo instructions.
    Pseudos,
    /// The MIR after register allocation.
    Regalloc,
    /// The MIR after block layout.
    Layout,
    /// The MIR with its frame.
    Frame,
    /// The MIR that is encoded.
    LatePseudos,
    /// Each instruction with its bytes.
    Encode,
    /// The live intervals of [`Column::Mir`], and the pressure at each instruction.
    Intervals,
    /// The timing of [`Column::Mir`], if there is any.
    Timing,
}

use Column::*;

impl Column {
    /// All, in order.
    pub const ALL: &[Column] = &[
        Input,
        Lower,
        Select,
        Dag,
        Schedule,
        Mir,
        Pseudos,
        Regalloc,
        Layout,
        Frame,
        LatePseudos,
        Encode,
        Intervals,
        Timing,
    ];

    /// All but those of the passes that change little.
    pub const USUAL: &[Column] =
        &[Input, Lower, Select, Dag, Schedule, Mir, Regalloc, Encode, Intervals, Timing];

    /// Its name for `--columns`. One that shows what a pass leaves has that pass's name.
    pub fn name(self) -> &'static str {
        self.words().0
    }

    pub(super) fn title(self) -> &'static str {
        self.words().1
    }

    /// What the keys of its items start with. A node has one key in the drawing and the schedule.
    pub(super) fn letter(self) -> char {
        self.words().2
    }

    /// The one that shows what a pass over MIR leaves.
    pub(super) fn after(pass: Pass) -> Option<Column> {
        Column::ALL.iter().copied().find(|column| column.name() == pass.name())
    }

    fn words(self) -> (&'static str, &'static str, char) {
        match self {
            Input => ("input", "Input", 'i'),
            Lower => ("lower", "Lowered", 'l'),
            Select => ("select", "Selected", 's'),
            Dag => ("dag", "DAG", 'n'),
            Schedule => ("schedule", "Schedule", 'n'),
            Mir => ("mir", "MIR", 'm'),
            Pseudos => ("pseudos", "Expanded", 'p'),
            Regalloc => ("regalloc", "Allocated", 'a'),
            Layout => ("layout", "Laid out", 'o'),
            Frame => ("frame", "Framed", 'f'),
            LatePseudos => ("late-pseudos", "Final", 'z'),
            Encode => ("encode", "Code", 'c'),
            Intervals => ("intervals", "Intervals", 'm'),
            Timing => ("timing", "Timing", 'm'),
        }
    }
}

impl FromStr for Column {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Column, UnknownName> {
        let all = Column::ALL.iter().copied();
        all.clone()
            .find(|column| column.name() == name)
            .ok_or_else(|| UnknownName::new("column", name, all.map(Column::name)))
    }
}
