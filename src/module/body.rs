//! The builder of a module's function.

use std::cell::RefCell;
use std::ops::Deref;

use dagmir_core::{CType, Data, Global, Parameter, Signature};
use dagmir_dag::{Abi, Block, Builder, Input, Slot, Value};
use dagmir_mir::{JumpTableKind, Type};

#[cfg(doc)]
use super::Module;
use super::debug::DebugBuilder;
use super::define::Scope;
use super::record::RecordResult;
use super::{check_data, global};

/// Builds one function of a [`Module`].
///
/// It is a [`Builder`], which adds the nodes, and also knows the module's symbols, its calling
/// convention and its source file.
pub struct Body<'m, 'a> {
    builder: &'m Builder<'a>,
    pub(super) module: Scope<'m>,
    pub(super) debug: &'m RefCell<DebugBuilder>,
    name: &'m str,
    arguments: Vec<Value>,
    pub(super) record_result: Option<RecordResult>,
    /// What joins the module with the function.
    data: RefCell<Vec<(String, Data)>>,
}

impl<'a> Deref for Body<'_, 'a> {
    type Target = Builder<'a>;

    fn deref(&self) -> &Builder<'a> {
        self.builder
    }
}

impl<'m, 'a> Body<'m, 'a> {
    #[track_caller]
    pub(super) fn new(
        builder: &'m Builder<'a>,
        module: Scope<'m>,
        debug: &'m RefCell<DebugBuilder>,
        name: &'m str,
        signature: &Signature,
    ) -> Self {
        let (arguments, record_result, data) = Default::default();
        let mut body = Body { builder, module, debug, name, arguments, record_result, data };
        let classified = body.classify(signature);
        let signature = classified.as_ref().map_or(signature, |it| &it.signature);
        builder.set_signature(signature);
        for (&of, position) in signature.parameters().iter().zip(0u32..) {
            body.arguments.push(builder.abi(
                Abi::Argument,
                Some(body.parameter_type(of)),
                position,
            ));
        }
        if let Some(classified) = classified {
            (body.arguments, body.record_result) = body.receive_records(classified);
        }
        body
    }

    pub(super) fn into_data(self) -> Vec<(String, Data)> {
        self.data.into_inner()
    }

    pub(super) fn parameter_type(&self, parameter: Parameter) -> Type {
        parameter.as_c().map_or(parameter.ty(), |of| self.value_type(of))
    }

    /// The type of the values that stand for a C type on this target. In a
    /// [portable](Module::portable) module it has exactly that type's width.
    ///
    /// Where that is wider, an argument or a result arrives extended as C would extend it, but for
    /// [`CType::UInt`] on RISC-V, which arrives sign-extended. What is passed on need not be.
    pub fn value_type(&self, of: CType) -> Type {
        self.module.target.convention.map_or(of.exact_type(), |it| it.value_type(of))
    }

    /// The function's arguments, of which there must be `N`.
    #[track_caller]
    pub fn arguments<const N: usize>(&self) -> [Value; N] {
        match self.arguments[..].try_into() {
            Ok(arguments) => arguments,
            Err(_) => {
                self.fail(format!(
                    "the number of this function's arguments is {}, not {N}",
                    self.arguments.len()
                ));
                [self.no_value(); N]
            }
        }
    }

    /// The function's arguments, however many there are.
    pub fn argument_list(&self) -> &[Value] {
        &self.arguments
    }

    /// The address of one of the module's functions or data.
    #[track_caller]
    pub fn address(&self, name: &str) -> Value {
        self.abi(Abi::Address, Some(Type::I64), self.global(name))
    }

    /// The address of new data, which is private and joins the module with this function.
    #[track_caller]
    pub fn data(&self, data: Data) -> Value {
        let name = format!("{}.data.{}", self.name, self.data.borrow().len());
        if let Err(error) = check_data(self.module.globals, &name, &data) {
            self.fail(error.to_string());
        } else if data.is_exported() {
            self.fail("data with no name cannot be exported: use `Module::define_data`");
        }
        let symbol = self.builder.global(&name);
        self.data.borrow_mut().push((name, data));
        self.abi(Abi::Address, Some(Type::I64), symbol)
    }

    /// The address of a new constant: this text, with a zero byte after it.
    #[track_caller]
    pub fn string(&self, text: impl AsRef<[u8]>) -> Value {
        self.data(Data::c_string(text))
    }

    /// The address of a stack object, as a value. A load or a store can take the slot itself.
    #[track_caller]
    pub fn slot_address(&self, slot: Slot) -> Value {
        self.abi(Abi::Address, Some(Type::I64), slot)
    }

    /// Like [`Builder::global`], and checks that the module has this symbol.
    #[track_caller]
    pub fn global(&self, name: &str) -> Input {
        self.look_up(name);
        self.builder.global(name)
    }

    /// A `double`, loaded from the constant pool.
    pub fn double(&self, value: f64) -> Value {
        self.abi(Abi::LoadConstant, Some(Type::F64), self.constant(value, 8))
    }

    /// A `float`, loaded from the constant pool.
    pub fn float(&self, value: f32) -> Value {
        self.abi(Abi::LoadConstant, Some(Type::F32), self.constant(value, 4))
    }

    /// Ends the current block by going to another.
    #[track_caller]
    pub fn jump(&self, to: Block) {
        self.abi(Abi::Jump, None, to);
    }

    /// Ends the current block by going to `destinations[index]`, through a jump table. The index
    /// is a [`CType::ULong`], and it is for you to check that it is in range.
    #[track_caller]
    pub fn jump_through(&self, index: Value, destinations: &[Block]) {
        self.abi(
            Abi::JumpThrough,
            None,
            (index, self.jump_table(JumpTableKind::LabelDifference32, destinations)),
        );
    }

    #[track_caller]
    pub(super) fn look_up(&self, name: &str) -> Option<&'m Global> {
        match global(self.module.globals, name) {
            Ok(symbol) => Some(symbol),
            Err(unknown) => {
                self.fail(unknown.to_string());
                None
            }
        }
    }
}

impl std::fmt::Debug for Body<'_, '_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.builder.fmt(f)
    }
}
