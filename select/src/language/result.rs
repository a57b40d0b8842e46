//! Turns what follows a rule's `=>` into actions, and checks its types.

use dagmir_mir::machine::{Opcode, OpcodeFlags, PhysReg, SubRegIndex};
use dagmir_mir::text::UnknownName;
use dagmir_mir::{InstrFlags, Reg, Type};

use super::guard::expect;
use super::pattern::{Operand, RuleCompiler, predicates};
use super::shape::Shape;
use super::syntax::{Clause, Rule, Term, Word};
use super::{Fault, Result, count};
use crate::Kind;
use crate::kind::TypeSet;
use crate::native::Body;
use crate::table::op::{Op, Record};

/// The most operands of an instruction, and results of a helper.
const MOST_OPERANDS: usize = 128;

/// What becomes of an instruction's first result.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    Operand,
    /// It is the root's.
    Root,
    /// What it leaves in this register is wanted instead.
    Implicit(PhysReg),
    Nothing,
}

impl RuleCompiler<'_, '_> {
    /// Gives what a helper's rule leaves on the stack.
    pub(super) fn results(&mut self, rule: &Rule) -> Result<Vec<Shape>> {
        rule.steps.iter().try_for_each(|step| self.step(step))?;
        let Some(root) = self.root.clone() else {
            let shapes = self.all(&rule.results)?;
            self.actions.push(Op::Return {});
            return Ok(shapes.into_iter().map(|(shape, _)| shape).collect());
        };
        if let [only] = &rule.results[..]
            && let Some(opcode) = self.defines_root(only, root.len())
        {
            let usage = if root.is_empty() { Use::Nothing } else { Use::Root };
            self.build(only, opcode, usage)?;
        } else {
            let shapes = self.all(&rule.results)?;
            if shapes.len() != root.len() {
                let (wanted, found) = (count(root.len(), "result"), shapes.len());
                let why = format!("the root has {wanted}, and this gives {found}");
                return Err(rule.results[0].head.fault(why));
            }
            for (position, (own, &(shape, word))) in root.iter().zip(&shapes).enumerate().rev() {
                self.check_replacement(own, shape, word)?;
                self.actions.push(Op::Replace { result: position as u8 });
            }
        }
        self.actions.push(Op::Erase {});
        Ok(Vec::new())
    }

    fn check_replacement(&self, own: &Operand, shape: Shape, word: &Word) -> Result<()> {
        let holders = |types: TypeSet| -> TypeSet {
            types.iter().map(|ty| self.context.header.holder(ty)).collect()
        };
        let wanted = self.shape_of(own).types;
        if !shape.is_in_register() {
            return Err(word.fault(format!("this is {shape}, and a result is in a register")));
        }
        if !shape.types.is_empty() && holders(shape.types).and(holders(wanted)).is_empty() {
            return Err(
                word.fault(format!("this is `{}`, and the root is `{wanted}`", shape.types))
            );
        }
        Ok(())
    }

    /// The opcode of a term that is an instruction whose first defs can be the root's results.
    fn defines_root(&self, term: &Term, results: usize) -> Option<Opcode> {
        let machine = self.context.machine;
        let opcode = machine.find_opcode(&term.head.text).filter(|_| term.arguments.is_some())?;
        let fits = term.types.is_none() && results <= machine.descriptor(opcode).def_count();
        (fits && term.suffixes.iter().all(|word| amendment(word).is_some())).then_some(opcode)
    }

    fn step(&mut self, Clause { names, term }: &Clause) -> Result<()> {
        let shapes = match self.defines_root(term, 0) {
            Some(opcode) if names.is_empty() => self.build(term, opcode, Use::Nothing)?,
            _ => self.evaluate(term, Kind::Any)?,
        };
        if shapes.len() != names.len() {
            let (given, named) = (count(shapes.len(), "operand"), names.len());
            return Err(term.head.fault(format!("this gives {given}, and `let` names {named}")));
        }
        let first = self.new_locals(names.len(), &term.head)?;
        if !names.is_empty() {
            self.actions.push(Op::Store { first, count: names.len() as u8 });
        }
        for ((name, shape), position) in names.iter().zip(shapes).zip(usize::from(first)..) {
            let place = Record::LOCALS.operand(position);
            self.bind(name, Operand { place, shape, set: None, node: None, path: String::new() })?;
        }
        Ok(())
    }

    /// All that some terms push, each with the word to blame for it.
    fn all<'t>(&mut self, terms: &'t [Term]) -> Result<Vec<(Shape, &'t Word)>> {
        self.all_for(terms, &[])
    }

    fn all_for<'t>(&mut self, terms: &'t [Term], kinds: &[Kind]) -> Result<Vec<(Shape, &'t Word)>> {
        let mut shapes = Vec::new();
        for term in terms {
            let kind = kinds.get(shapes.len()).copied().unwrap_or(Kind::Any);
            shapes.extend(self.evaluate(term, kind)?.into_iter().map(|shape| (shape, &term.head)));
            if shapes.len() > MOST_OPERANDS {
                return Err(term
                    .head
                    .fault(format!("a list has at most {MOST_OPERANDS} operands")));
            }
        }
        Ok(shapes)
    }

    fn push(&mut self, op: Op, shape: Shape) -> Result<Vec<Shape>> {
        self.actions.push(op);
        Ok(vec![shape])
    }

    fn register(&self, word: &Word) -> Result<PhysReg> {
        let name =
            word.text.strip_prefix('$').ok_or_else(|| word.fault("a `$register` belongs here"))?;
        self.context.machine.register(name).map_err(|unknown| word.fault(unknown))
    }

    /// `wanted` tells which kind of predicate a word such as `ugt` is.
    fn evaluate(&mut self, term: &Term, wanted: Kind) -> Result<Vec<Shape>> {
        let (head, machine, start) = (&term.head, self.context.machine, self.actions.len());
        let opcode = machine.find_opcode(&head.text).filter(|_| term.arguments.is_some());
        if let Some(word) = term.alias.as_ref().or(term.types.as_ref().filter(|_| opcode.is_none()))
        {
            return Err(word.fault("this does not belong in a result here"));
        }
        let mut suffixes = &term.suffixes[..];
        let mut shapes = match (opcode, &term.arguments) {
            (Some(opcode), _) => {
                suffixes = &suffixes[suffixes.iter().map_while(amendment).count()..];
                let mut usage = Use::Operand;
                if let Some((word, rest)) =
                    suffixes.split_first().filter(|all| all.0.text.starts_with('$'))
                {
                    (usage, suffixes) = (Use::Implicit(self.register(word)?), rest);
                }
                self.build(term, opcode, usage)?
            }
            (None, Some(arguments)) => self.application(term, arguments)?,
            (None, None) => self.atom(head, wanted)?,
        };
        for suffix in suffixes {
            let [shape] = &mut shapes[..] else {
                return Err(suffix.fault("a suffix follows a single operand"));
            };
            *shape = self.suffix(suffix, *shape, start)?;
        }
        Ok(shapes)
    }

    fn atom(&mut self, word: &Word, wanted: Kind) -> Result<Vec<Shape>> {
        let (text, machine) = (&*word.text, self.context.machine);
        if let Some(number) = word.number() {
            self.push(Op::Immediate { value: number? }, Shape::of(Kind::Int))
        } else if let Some(operand) = self.find(text) {
            self.push(Op::Copy { from: operand.place }, operand.shape)
        } else if text == "nothing" {
            Ok(Vec::new())
        } else if text.starts_with('$') {
            let reg = if text == "$noreg" { Reg::NONE } else { self.register(word)?.into() };
            self.push(Op::Register { reg }, Shape::REGISTER)
        } else if let Some(bit) = predicates(wanted, text).filter(|bits| bits.is_power_of_two()) {
            self.push(Op::Immediate { value: bit.trailing_zeros().into() }, Shape::of(wanted))
        } else if let Ok(index) = machine.sub_reg_index(text) {
            self.push(Op::Index { index }, Shape::PART_OR_CLASS)
        } else {
            self.named(word).map(|_| Vec::new())
        }
    }

    /// A term with arguments that is no instruction.
    fn application(&mut self, term: &Term, arguments: &[Term]) -> Result<Vec<Shape>> {
        let head = &term.head;
        match (&*head.text, arguments) {
            ("=", [reg, value]) => return self.pass_in(reg, value),
            ("implicit", [reg]) => {
                return self
                    .push(Op::ImplicitUse { reg: self.register(reg.word()?)? }, Shape::HIDDEN);
            }
            ("clobber", [reg]) => {
                return self
                    .push(Op::ImplicitDef { reg: self.register(reg.word()?)? }, Shape::HIDDEN);
            }
            ("or_zero", [value, reg]) => {
                let (operand, zero) = (self.named(value.word()?)?, self.register(reg.word()?)?);
                expect(&value.head, operand.shape, Kind::Value)?;
                let shape = operand.shape.or(Shape::REGISTER);
                return self.push(Op::CopyOrZero { from: operand.place, zero }, shape);
            }
            _ => {}
        }
        let helper = self.context.helpers.iter().position(|helper| helper.name.text == head.text);
        let (op, parameters, results) = match (helper, self.context.native(&head.text)) {
            (Some(number), _) => {
                let helper = &mut self.context.helpers[number];
                (helper.is_called, self.depth) = (true, self.depth.max(helper.depth));
                let results = helper.results.clone();
                let results =
                    results.ok_or_else(|| head.fault("every rule of this helper has a fault"))?;
                (Op::Call { helper: number as u32 }, helper.parameters.clone(), results)
            }
            (None, Some((id, native))) if matches!(native.body, Body::Renderer(_)) => {
                (Op::Render { native: id }, native.parameters.to_vec(), vec![Shape::of(Kind::Int)])
            }
            (None, Some(_)) => return Err(head.fault("this can fail, so it belongs after `if`")),
            (None, None) => return Err(self.unknown_head(head)),
        };
        let given = self.all_for(arguments, &parameters)?;
        if given.len() != parameters.len() {
            let (wanted, found) = (count(parameters.len(), "argument"), given.len());
            return Err(head.fault(format!("`{}` takes {wanted}, not {found}", head.text)));
        }
        given
            .iter()
            .zip(parameters)
            .try_for_each(|(&(shape, word), kind)| expect(word, shape, kind))?;
        self.actions.push(op);
        Ok(results)
    }

    fn unknown_head(&self, head: &Word) -> Fault {
        let (context, machine) = (&*self.context, self.context.machine);
        let opcodes = machine.opcodes().map(|opcode| machine.opcode_name(opcode));
        let helpers = context.helpers.iter().map(|helper| &*helper.name.text);
        let known = helpers.chain(context.all_natives().map(|native| native.name)).chain(opcodes);
        head.fault(UnknownName::new("opcode, earlier helper or function", &head.text, known))
    }

    /// `$reg = value`. Where that is a register of flags, an instruction stands for those it sets.
    fn pass_in(&mut self, reg: &Term, value: &Term) -> Result<Vec<Shape>> {
        let (word, reg, machine) = (&reg.head, self.register(reg.word()?)?, self.context.machine);
        let is_flags = machine.is_uncopyable_register(reg);
        let shapes = match self.defines_root(value, 0) {
            Some(opcode) if is_flags => self.build(value, opcode, Use::Implicit(reg))?,
            _ => self.evaluate(value, Kind::Value)?,
        };
        let [shape] = shapes[..] else { return Err(value.head.fault("one value belongs here")) };
        expect(&value.head, shape, Kind::Value)?;
        let fitting = self.context.held_in(|ty| machine.minimal_class(reg, Some(ty)).is_some());
        self.constrain(&value.head, shape, fitting, 0, &word.text)?;
        self.push(Op::PassIn { reg }, Shape::HIDDEN)
    }

    /// Sees to it that a value `depth` below the top fits: now if possible, and else when it runs.
    fn constrain(
        &mut self,
        word: &Word,
        shape: Shape,
        fitting: TypeSet,
        depth: usize,
        holder: &str,
    ) -> Result<()> {
        if shape.types.is_within(fitting) {
            return Ok(());
        }
        if !shape.is_certain && !shape.types.and(fitting).is_empty() {
            self.actions.push(Op::Require { depth: depth as u8, types: fitting.into() });
            return Ok(());
        }
        let misfits: TypeSet = shape.types.iter().filter(|&ty| !fitting.contains(ty)).collect();
        Err(word.fault(match shape.types == TypeSet::ANY {
            true => format!("this must fit `{holder}`, so the pattern has to state its type"),
            false => format!("this can be `{misfits}`, which does not fit `{holder}`"),
        }))
    }

    /// A target flag, a part or a class, after the operand that the actions from `start` on push.
    fn suffix(&mut self, word: &Word, shape: Shape, start: usize) -> Result<Shape> {
        let machine = self.context.machine;
        if let Ok(flag) = machine.target_flag(&word.text) {
            expect(word, shape, if shape.is(Kind::Block) { Kind::Block } else { Kind::Symbol })?;
            self.actions.push(Op::Relocate { flags: flag.value() });
            return Ok(shape);
        }
        let integer = |index: SubRegIndex| {
            Type::integer(machine.sub_reg_bits(index)?).filter(|ty| Type::LISTED.contains(ty))
        };
        let (ty, operand, opcode) =
            match (machine.sub_reg_index(&word.text), machine.find_class(&word.text)) {
                (Ok(index), _) => (integer(index), Op::Index { index }, Opcode::EXTRACT_SUBREG),
                (_, Some(class)) => {
                    let fitting = self.context.fitting(class);
                    self.constrain(word, shape, fitting, 0, &word.text)?;
                    (
                        machine.class_types(class).next(),
                        Op::ClassOperand { class },
                        Opcode::COPY_TO_REGCLASS,
                    )
                }
                (Err(unknown), None) => {
                    let what = "flag, sub-register index or class";
                    return Err(word.fault(UnknownName { what, ..unknown }));
                }
            };
        expect(word, shape, Kind::Value)?;
        let ty = ty.ok_or_else(|| word.fault("no type has this width"))?;
        self.actions.insert(start, Op::Temporary { ty });
        self.actions.extend([operand, Op::Build { opcode, count: 3, keep: true }]);
        Ok(Shape::value(TypeSet::of(ty)))
    }

    fn build(&mut self, term: &Term, opcode: Opcode, usage: Use) -> Result<Vec<Shape>> {
        let (head, machine, start) = (&term.head, self.context.machine, self.actions.len());
        let descriptor = machine.descriptor(opcode);
        let (flags, defs) = (descriptor.flags(), descriptor.def_count());
        if flags.contains(OpcodeFlags::GENERIC) || opcode == Opcode::PHI {
            return Err(head.fault("a rule builds the machine's instructions, and this is none"));
        }
        let stated = term.types.as_ref().map(|word| self.context.one_type(word)).transpose()?;
        let mut first = None;
        for position in 0..defs {
            let own = stated.filter(|_| position == 0 && !matches!(usage, Use::Implicit(_)));
            let shape = self.def(head, opcode, position, usage == Use::Root, own)?;
            first = first.or(Some(shape));
        }
        let operands = self.all(term.arguments.as_deref().unwrap_or_default())?;
        self.check_operands(head, opcode, &operands)?;

        let (count, keep) = (defs + operands.len(), usage == Use::Operand && defs > 0);
        let count = u8::try_from(count).map_err(|_| head.fault("there are too many operands"))?;
        if self.has_roots_operands(start, defs, count, usage) {
            self.actions.truncate(start);
            self.actions.push(Op::Mutate { opcode });
        } else {
            self.actions.push(Op::Build { opcode, count, keep });
        }
        if flags.intersects(OpcodeFlags::MAY_LOAD | OpcodeFlags::MAY_STORE) {
            self.actions.push(Op::MergeMemory {});
        }
        self.actions.extend(term.suffixes.iter().map_while(amendment));
        let Use::Implicit(reg) = usage else {
            return Ok(first.filter(|_| keep).into_iter().collect());
        };
        let mut types = stated.into_iter().chain([Type::I64, Type::I32, Type::I16, Type::I8]);
        let ty = types.find(|&ty| machine.minimal_class(reg, Some(ty)).is_some());
        match ty.filter(|_| descriptor.implicit_defs().contains(&reg)) {
            Some(ty) => self.push(Op::TakeFrom { reg, ty }, Shape::value(TypeSet::of(ty))),
            None => {
                Err(head.fault(format!("this leaves nothing in `${}`", machine.register_name(reg))))
            }
        }
    }

    /// Whether the actions from `start` on push just what the root has.
    fn has_roots_operands(&self, start: usize, defs: usize, count: u8, usage: Use) -> bool {
        let own = (0..count).map(|at| Op::Copy { from: Record::ROOT.operand(at.into()) });
        usage == Use::Root
            && self.root.as_ref().is_some_and(|results| results.len() == defs)
            && self.root_operands == Some(count.into())
            && self.actions[start..].iter().cloned().eq(own)
    }

    /// Pushes a def: a result of the root, or a temporary.
    fn def(
        &mut self,
        head: &Word,
        opcode: Opcode,
        position: usize,
        is_roots: bool,
        stated: Option<Type>,
    ) -> Result<Shape> {
        let machine = self.context.machine;
        let class =
            self.context.subtarget.slot_class(machine.descriptor(opcode).operands()[position]);
        let own = self.root.as_ref().and_then(|results| results.get(position)).filter(|_| is_roots);
        let (op, shape) = match own {
            Some(own) => (Op::Copy { from: own.place }, self.shape_of(own)),
            None => {
                let ty = stated.or_else(|| machine.class_types(class?).next());
                let why =
                    || head.fault(format!("state the result's type, as in `{}:i64(…)`", head.text));
                let ty = ty.ok_or_else(why)?;
                (Op::Temporary { ty }, Shape::value(TypeSet::of(ty)))
            }
        };
        self.actions.push(op);
        if let Some(class) = class {
            let (fitting, name) = (self.context.fitting(class), machine.class_name(class));
            self.constrain(head, shape, fitting, 0, name).map_err(|mut fault| {
                fault.kind = fault.kind.to_string().replacen("this", "its result", 1).into();
                fault
            })?;
        }
        Ok(shape)
    }

    fn check_operands(
        &mut self,
        head: &Word,
        opcode: Opcode,
        given: &[(Shape, &Word)],
    ) -> Result<()> {
        let machine = self.context.machine;
        let descriptor = machine.descriptor(opcode);
        let slots = &descriptor.operands()[descriptor.def_count()..];
        let explicit = || given.iter().enumerate().filter(|(_, (shape, _))| !shape.is_hidden());
        let found = explicit().count();
        if found < slots.len()
            || found > slots.len() && !descriptor.flags().contains(OpcodeFlags::VARIADIC)
        {
            let wanted = count(slots.len(), "operand");
            return Err(head.fault(format!("`{}` takes {wanted}, not {found}", head.text)));
        }
        for ((position, &(shape, word)), &slot) in explicit().zip(slots) {
            let class = self.context.subtarget.slot_class(slot);
            if !shape.fits(slot.kind()) {
                let wanted = class.map_or("an immediate or an address", |_| "a register");
                return Err(
                    word.fault(format!("this is {shape}, and `{}` takes {wanted} here", head.text))
                );
            }
            if let Some(class) = class {
                let (fitting, depth) = (self.context.fitting(class), given.len() - 1 - position);
                self.constrain(word, shape, fitting, depth, machine.class_name(class))?;
            }
        }
        Ok(())
    }
}

/// The action for a suffix that says more about an instruction: a flag, or what it loads from.
fn amendment(word: &Word) -> Option<Op> {
    let region = dagmir_mir::Region::WORDS.iter().position(|region| region.1 == word.text);
    let region = region.map(|region| Op::FixedLoad { region: region as u8 });
    region.or_else(|| InstrFlags::from_word(&word.text).map(|flags| Op::AddFlags { flags }))
}
