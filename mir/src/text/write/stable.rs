//! Names for values and blocks that an edit elsewhere in the function leaves alone.
//!
//! A name that depended on its operands' would change along with all that comes before it. So a value's
//! says only what its own line says: its opcode, and a hash of that and of its other operands. An
//! instruction with no such operands is told from its like by the last constant, address or call before it
//! in its block. Only what is still alike then is counted.

use std::fmt::Write;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Writer;
use crate::text::spell;
use crate::{BlockFlags, BlockId, Function, InstrId, Label, LabelKind, Operand, Predecessors};

/// Gives the names, to one line after another. Stored snapshots depend on every detail of this.
#[derive(Debug)]
pub struct StableNames {
    /// By block, what it is in the graph.
    shapes: Vec<(&'static str, u64)>,
    shape: u64,
    landmark: u64,
    counts: FxHashMap<u64, u64>,
    taken: FxHashSet<String>,
}

/// What a line says, apart from the values and the blocks that it names.
#[derive(Clone, Debug)]
pub struct Line {
    opcode: &'static str,
    key: String,
    /// Whether it has an operand that is no register.
    is_distinct: bool,
    reads_values: bool,
    /// The first physical register that it names as an input, and the first symbol.
    register: Option<String>,
    symbol: Option<String>,
}

impl Line {
    /// One with no operands yet.
    pub fn new(opcode: &'static str) -> Line {
        Line {
            opcode,
            key: opcode.into(),
            is_distinct: false,
            reads_values: false,
            register: None,
            symbol: None,
        }
    }

    /// Adds an operand that is the value of another line.
    pub fn value(&mut self) {
        self.reads_values = true;
    }

    /// Adds an operand that says this.
    pub fn text(&mut self, text: &str) {
        self.key.extend([" ", text]);
        self.is_distinct = true;
    }

    /// Adds any operand of `function`.
    pub fn operand(&mut self, function: &Function, operand: &Operand) {
        match *operand {
            Operand::Reg(reg) if reg.is_def() || reg.is_implicit() => {}
            Operand::Reg(reg) if reg.reg.virt().is_some() => self.value(),
            Operand::Reg(reg) => {
                let name = reg.reg.phys().map(|reg| function.machine().register_name(reg));
                self.key.extend([" $", name.unwrap_or_default()]);
                self.register = self.register.take().or(name.map(String::from));
            }
            Operand::Block(..) | Operand::Metadata(_) => {}
            _ => {
                let mut text = String::new();
                Writer::new(&mut text, function).operand(operand);
                self.text(&text);
                if let Operand::Address { name, .. } = *operand {
                    self.symbol.get_or_insert_with(|| function[name].into());
                }
            }
        }
    }

    /// The letters that its opcode starts with, or the register that it copies.
    fn stem(&self) -> String {
        let opcode = ["G_", "Pseudo"]
            .iter()
            .fold(self.opcode, |rest, it| rest.strip_prefix(it).unwrap_or(rest));
        let capitals =
            opcode.find(|it: char| !it.is_ascii_uppercase() && it != '_').unwrap_or(opcode.len());
        let letters = opcode.find(|it: char| !it.is_ascii_alphabetic()).unwrap_or(opcode.len());
        match (&self.register, opcode) {
            (Some(register), "COPY" | "CopyFromReg") => register.clone(),
            _ if capitals > 1 => opcode[..capitals].trim_end_matches('_').to_ascii_lowercase(),
            _ if letters > 0 => opcode[..letters].to_ascii_lowercase(),
            _ => "value".into(),
        }
    }
}

impl StableNames {
    /// For the values and blocks of a function that has this one's edges.
    pub fn new(function: &Function) -> StableNames {
        let (predecessors, mut places) =
            (Predecessors::new(function), vec![usize::MAX; function.block_count()]);
        function.layout().iter().zip(0..).for_each(|(block, place)| places[block.index()] = place);
        let shape = |index: usize| {
            let block = BlockId::from_index(index);
            let (from, to) = (predecessors.of(block), function[block].successors.len());
            let role = match () {
                () if places[index] == 0 => "entry",
                () if function[block].flags.contains(BlockFlags::LANDING_PAD) => "pad",
                () if from.iter().any(|from| places[from.index()] >= places[index]) => "loop",
                () if to == 0 => "exit",
                () if from.len() > 1 => "join",
                () => "then",
            };
            (role, hash(if role == "entry" { 0 } else { to.min(3) as u64 }, role))
        };
        let (shapes, (counts, taken)) =
            ((0..function.block_count()).map(shape).collect(), Default::default());
        let mut names = StableNames { shapes, shape: 0, landmark: 0, counts, taken };
        let labels = function.vregs.iter().map(|reg| function.vregs.label(reg).kind());
        labels.for_each(|label| {
            if let LabelKind::Name(name) = label {
                names.reserve(&function[name])
            }
        });
        names
    }

    /// Keeps a name of the user's from being given.
    pub fn reserve(&mut self, name: &str) {
        self.taken.insert(name.into());
    }

    /// Starts on a block, and gives what is to follow its `bb.`: what it is in the graph, and a hash of
    /// the first symbol that its lines name.
    pub fn block(&mut self, block: BlockId, lines: &[Line]) -> String {
        let (role, shape) = self.shapes[block.index()];
        (self.shape, self.landmark) = (shape, 0);
        let symbol = lines.iter().find_map(|line| line.symbol.as_deref());
        if role == "entry" {
            role.into()
        } else {
            self.fresh(role, hash(shape, symbol.unwrap_or_default()))
        }
    }

    /// The names for so many results of the block's next line.
    pub fn results(&mut self, line: &Line, count: usize) -> Vec<String> {
        let own = hash(0, &line.key);
        let key = hash(self.shape ^ if line.is_distinct { 0 } else { self.landmark }, &line.key);
        if line.symbol.is_some() || count > 0 && line.is_distinct && !line.reads_values {
            self.landmark = own;
        }
        let stem = line.stem();
        (0..count).map(|_| self.fresh(&stem, key)).collect()
    }

    fn fresh(&mut self, stem: &str, key: u64) -> String {
        const DIGITS: &[u8; 32] = b"23456789abcdefghijkmnpqrstuvwxyz";
        let count = self.counts.entry(hash(key, stem)).or_default();
        *count += 1;
        let (mut bits, mut name) = (hash(key, &count.to_string()), format!("{stem}_"));
        // A tag that is taken grows, so that even a huge function runs out of none.
        for length in 1.. {
            bits = hash(bits, "tag");
            _ = name.write_char(DIGITS[(bits >> 59) as usize].into());
            if length >= 3 && self.taken.insert(name.clone()) {
                break;
            }
        }
        name
    }
}

/// FNV-1a with a last mix. It is written out here since it must never change.
fn hash(seed: u64, text: &str) -> u64 {
    let step = |state: u64, byte: u8| (state ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let state =
        seed.to_le_bytes().into_iter().chain(text.bytes()).fold(0xcbf2_9ce4_8422_2325, step);
    (state ^ state >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

impl Function {
    /// Like [`Function::canonical_text`], but blocks and unnamed registers get
    /// [names](StableNames) in place of numbers, so that a new instruction changes few other lines.
    pub fn stable_text(&self) -> String {
        let (function, mut text) = (self.with_stable_names(), String::new());
        let mut writer = Writer { is_canonical: true, ..Writer::new(&mut text, &function) };
        writer.text("function @").text(&spell(self.name())).text("\n").tables().body("");
        text
    }

    /// A copy whose text has those names, and no debug information, in which one new line of source
    /// would change all that follow. No reader takes that text.
    pub fn with_stable_names(&self) -> Function {
        let (mut function, mut names) = (self.clone(), StableNames::new(self));
        function.remove_debug_info();
        let mut labels = Vec::from_iter(self.vregs.iter().map(|reg| self.vregs.label(reg)));
        for &block in self.layout() {
            let instrs = Vec::from_iter(self.instrs(block).filter(|&id| !self[id].is_debug()));
            let lines = Vec::from_iter(instrs.iter().map(|&id| self.line(id)));
            function.name_block(block, &names.block(block, &lines));
            for (&id, line) in instrs.iter().zip(&lines) {
                let defs =
                    self.operands(id).iter().filter_map(Operand::as_reg).filter(|it| it.is_def());
                let defs = Vec::from_iter(defs.filter_map(|it| it.reg.virt()));
                for (reg, name) in defs.iter().zip(names.results(line, defs.len())) {
                    if let LabelKind::Number(_) = labels[reg.index()].kind() {
                        labels[reg.index()] = Label::name(function.intern(&name));
                    }
                }
            }
        }
        function.vregs.relabel(labels.into_iter());
        function
    }

    fn line(&self, id: InstrId) -> Line {
        let mut line = Line::new(self.machine().opcode_name(self[id].opcode));
        self.operands(id).iter().for_each(|operand| line.operand(self, operand));
        line
    }
}
