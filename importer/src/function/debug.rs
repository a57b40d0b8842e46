//! Debug records, and the intrinsics that they have taken the place of.
//!
//! None of them adds a node or fails: one that cannot be read leaves its variable unknown.

use dagmir_core::Type;
use dagmir_core::debug::DebugId;
use dagmir_dag::{Input, Slot};
use dagmir_mir::{ExpressionOp, Metadata};
use indexmap::IndexMap;
use indexmap::map::Entry;
use smallvec::SmallVec;

use super::{Held, Reader};
use crate::constant::Const;
use crate::debug::number;
use crate::lexer::Lexer;
use crate::metadata::{Attached, expression};

/// What has been read of a function that has a subprogram.
#[derive(Default)]
pub(super) struct Records {
    /// What the last instruction had attached.
    pub(super) last: Attached,
    /// Where each variable lives throughout.
    homes: IndexMap<Instance, Option<Home>>,
}

/// A variable, with the call that it has been inlined at.
type Instance = (Metadata, Option<DebugId>);

/// The stack object of a variable whose every assignment has its store.
struct Home {
    slot: Slot,
    expression: Vec<ExpressionOp>,
    location: Metadata,
}

/// A value that a record names.
#[derive(Clone, Copy)]
struct Named {
    input: Input,
    slot: Option<Slot>,
    /// Its width, if it is an integer above which a register may hold anything.
    narrow: Option<u32>,
}

type Operands = SmallVec<[Named; 2]>;

const DEREF: ExpressionOp = ExpressionOp::new(ExpressionOp::DEREF);

impl<'s> Reader<'s, '_, '_> {
    /// Looks at the arguments of `#dbg_KIND` or `@llvm.dbg.KIND`, and leaves them to be passed.
    pub(super) fn debug_record(&mut self, kind: &str) {
        if self.records.is_some() && self.file.has_variables {
            let before = self.p.lex;
            self.record(kind);
            self.p.lex = before;
            self.f.set_debug_location(None);
        }
    }

    fn record(&mut self, kind: &str) -> Option<()> {
        let mut end = self.p.lex;
        self.p.lex.eat(b'(');
        let operands = self.argument(Self::operands);
        let variable = self.argument(|it| node(&mut it.p.lex))?;
        let ops = self.argument(|it| expression(&mut it.p.lex));
        let assignment = (kind == "assign").then(|| {
            let id = self.argument(|it| node(&mut it.p.lex));
            let address = self.argument(Self::operands);
            (id, address, self.argument(|it| expression(&mut it.p.lex)))
        });
        let location = match node(&mut self.p.lex) {
            Some(location) => location,
            None => {
                end.skip_brackets().ok()?;
                self.p.lex = end;
                self.p.function_attributes(false).ok()?;
                Attached::read(&mut self.p.lex).ok()?.location?
            }
        };
        self.f.set_debug_location(Some(location));
        let (Some(ops), operands) = (ops, operands.unwrap_or_default()) else {
            self.leave_home(variable, location);
            self.f.debug_expression(variable, &[], &[]);
            return None;
        };
        match (kind, &operands[..], assignment) {
            ("declare", [], _) => {}
            ("declare", &[Named { slot: Some(slot), .. }], _) => {
                self.f.debug_slot_expression(variable, slot, &ops);
            }
            ("declare" | "addr", ..) => {
                self.describe(variable, &operands, &with_last(&ops, &[DEREF]))
            }
            (_, _, Some((id, Some(address), Some(path))))
                if let [Named { slot, .. }] = address[..]
                    && id.is_some()
                    && id == self.records.as_ref()?.last.assignment =>
            {
                let fragment = ops.iter().find(|op| op.code == ExpressionOp::FRAGMENT);
                let whole = path.iter().chain([&DEREF]).chain(fragment);
                self.describe(variable, &address, &Vec::from_iter(whole.copied()));
                self.note_store(variable, location, slot, path, fragment.copied());
            }
            ("value" | "assign", ..) => {
                self.leave_home(variable, location);
                self.describe(variable, &operands, &ops);
            }
            _ => {}
        }
        Some(())
    }

    /// Reads an argument, and passes it with its comma whether or not that has gone well.
    fn argument<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.p.lex.eat_word("metadata");
        let start = self.p.lex;
        let result = read(self);
        let mut end = if result.is_some() { self.p.lex } else { start };
        while !matches!(end.peek(), b',' | b')' | 0) && end.skip_brackets().is_ok() {}
        end.eat(b',');
        self.p.lex = end;
        result
    }

    fn operands(&mut self) -> Option<Operands> {
        if !self.p.lex.eat(b'!') {
            return Some([self.named()?].into_iter().collect());
        }
        (self.p.lex.eat_word("DIArgList") && self.p.lex.eat(b'(')).then_some(())?;
        let mut all = Operands::new();
        while !self.p.lex.eat(b')') {
            all.push(self.named()?);
            self.p.lex.eat(b',');
        }
        Some(all)
    }

    fn named(&mut self) -> Option<Named> {
        let ty = self.p.ty().ok()?;
        let value: Type = ty.value()?;
        let narrow = value.bits().filter(|&bits| value.is_integer() && bits < 64);
        let (input, slot) = if self.p.lex.peek() == b'%' {
            let name = self.p.lex.name(b'%').ok()?;
            match self.locals.known(name.as_bytes())? {
                Held::Value(value) => (value.into(), None),
                Held::Slot(slot) => (slot.into(), Some(slot)),
                _ => return None,
            }
        } else {
            match self.p.constant(ty).ok()? {
                Const::Int(number) if value == Type::I1 => ((number & 1).into(), None),
                Const::Int(number) if value.bits()? <= 64 => (number.into(), None),
                Const::Number(number) if value.is_scalar() && value.bits()? <= 64 => {
                    (self.f.immediate(*number), None)
                }
                _ => return None,
            }
        };
        Some(Named { input, slot, narrow })
    }

    fn describe(&self, variable: Metadata, operands: &[Named], ops: &[ExpressionOp]) {
        let exact = exact(operands, ops);
        let inputs = operands.iter().map(|it| it.input).filter(|_| exact.is_some());
        let inputs: SmallVec<[Input; 2]> = inputs.collect();
        self.f.debug_expression(variable, &inputs, exact.as_deref().unwrap_or(ops));
    }

    fn home(
        &mut self,
        variable: Metadata,
        location: Metadata,
    ) -> Option<Entry<'_, Instance, Option<Home>>> {
        let call = self.file.debug_info()?.location(location.debug_id()?)?.inlined_at;
        Some(self.records.as_mut()?.homes.entry((variable, call)))
    }

    /// Notes that a variable may have a value that is not in its stack object.
    fn leave_home(&mut self, variable: Metadata, location: Metadata) {
        self.home(variable, location).map(|entry| entry.insert_entry(None));
    }

    /// The object that is all of a variable comes first, with its `alloca`. A store to a member
    /// names no object, but an address in it.
    fn note_store(
        &mut self,
        variable: Metadata,
        location: Metadata,
        slot: Option<Slot>,
        expression: Vec<ExpressionOp>,
        fragment: Option<ExpressionOp>,
    ) {
        let Some(entry) = self.home(variable, location) else { return };
        let whole = slot.filter(|_| fragment.is_none());
        let home = entry.or_insert(whole.map(|slot| Home { slot, expression, location }));
        home.take_if(|home| slot.is_some_and(|slot| slot != home.slot));
    }

    /// Says which variables live in their stack objects after all.
    pub(super) fn finish_records(&mut self) {
        for ((variable, _), home) in self.records.take().unwrap_or_default().homes {
            if let Some(Home { slot, expression, location }) = home {
                self.f.set_debug_location(Some(location));
                self.f.debug_slot_expression(variable, slot, &expression);
            }
        }
        self.f.set_debug_location(None);
    }
}

fn node(lex: &mut Lexer<'_>) -> Option<Metadata> {
    Some(Metadata::numbered(number(lex)?.try_into().ok()?))
}

/// The expression with more operations before its fragment.
fn with_last(ops: &[ExpressionOp], last: &[ExpressionOp]) -> Vec<ExpressionOp> {
    let end = ops.iter().position(|op| op.code == ExpressionOp::FRAGMENT).unwrap_or(ops.len());
    [&ops[..end], last, &ops[end..]].concat()
}

/// An expression that gives the right bits whatever lies above those of a narrow integer.
fn exact(operands: &[Named], ops: &[ExpressionOp]) -> Option<Vec<ExpressionOp>> {
    let arguments = || ops.iter().filter(|op| op.code == ExpressionOp::ARG);
    let is_whole = match arguments().map(|op| op.arguments[0]).max() {
        Some(last) => last < operands.len() as u64,
        None => operands.len() == 1,
    };
    is_whole.then_some(())?;
    let Some(bits) = operands.iter().filter_map(|it| it.narrow).min() else {
        return Some(ops.into());
    };
    // `abs`, `div`, `mod`, `shr`, `shra` and the comparisons.
    let looks_above =
        |op: &ExpressionOp| matches!(op.code, 0x19 | 0x1b | 0x1d | 0x25 | 0x26 | 0x29..=0x2e);
    let is_conversion = |op: &&ExpressionOp| op.code == ExpressionOp::CONVERT;
    if ops.iter().any(looks_above) {
        None
    } else if bits % 8 == 0 || ops.iter().any(|op| is_conversion(&op)) {
        Some(ops.into())
    } else {
        const UNSIGNED: u64 = 7;
        let cut = ExpressionOp { code: ExpressionOp::CONVERT, arguments: [bits.into(), UNSIGNED] };
        let plain =
            Vec::from_iter(ops.iter().copied().filter(|op| op.code != ExpressionOp::STACK_VALUE));
        Some(with_last(&plain, &[cut, ExpressionOp::new(ExpressionOp::STACK_VALUE)]))
    }
}
