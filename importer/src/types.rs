//! IR's types, and their layout, which is the same on every 64-bit target.

use dagmir_core::Type;

/// Types are walked recursively, to this depth.
pub(crate) const DEEPEST: u32 = 200;
/// The size of the largest type.
const LARGEST: u64 = 1 << 61;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ty {
    Void,
    /// A number, or a vector of them.
    Number(Type),
    /// A pointer, or a vector of them, with the integer type that stands for it.
    Pointer(Type),
    /// An entry of [`Types`].
    Aggregate(u32),
    /// A function's type, as far as a call needs it.
    Function {
        named: u32,
        is_variadic: bool,
    },
    Label,
    Metadata,
    Token,
}

impl Ty {
    pub(crate) const POINTER: Ty = Ty::Pointer(Type::I64);

    /// The type of its value, if it takes just one.
    #[inline]
    pub(crate) fn value(self) -> Option<Type> {
        if let Ty::Number(ty) | Ty::Pointer(ty) = self { Some(ty) } else { None }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Shape {
    Array(Ty, u64),
    Structure { fields: Box<[Ty]>, is_packed: bool },
    Opaque,
}

#[derive(Clone, Debug)]
pub(crate) struct Aggregate {
    pub(crate) shape: Shape,
    /// It has none if it is opaque, holds itself, or is too large or too deep.
    layout: Option<Layout>,
    /// Of a structure's fields.
    offsets: Box<[u64]>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    /// In an array, with its padding.
    pub(crate) size: u64,
    pub(crate) alignment: u64,
    /// How many values it takes.
    pub(crate) leaves: u64,
    depth: u32,
}

/// The module's named types, and those that one statement spells out.
pub(crate) struct Types<'m> {
    named: &'m [Aggregate],
    own: Vec<Aggregate>,
}

impl<'m> Types<'m> {
    pub(crate) fn new(named: &'m [Aggregate]) -> Types<'m> {
        Types { named, own: Vec::new() }
    }

    pub(crate) fn swap_own(&mut self, other: &mut Types<'_>) {
        std::mem::swap(&mut self.own, &mut other.own);
    }

    pub(crate) fn add(&mut self, shape: Shape) -> Ty {
        let aggregate = self.laid_out(shape);
        self.own.push(aggregate);
        Ty::Aggregate((self.named.len() + self.own.len() - 1) as u32)
    }

    /// Gives an opaque type its body. [`Types::finish`] lays it out.
    pub(crate) fn define(&mut self, name: Ty, body: Ty) {
        if let (Ty::Aggregate(index), Some(body)) = (name, self.get(body)) {
            self.own[index as usize].shape = body.shape.clone();
        }
    }

    /// Lays out a module's types, which may name each other in any order.
    pub(crate) fn finish(mut self) -> Vec<Aggregate> {
        let mut is_entered = vec![false; self.own.len()];
        let mut pending = Vec::from_iter((0..self.own.len()).map(|index| (index, false)));
        while let Some((index, has_members)) = pending.pop() {
            if has_members {
                self.own[index] = self.laid_out(self.own[index].shape.clone());
            } else if !std::mem::replace(&mut is_entered[index], true) {
                pending.push((index, true));
                let members = match &self.own[index].shape {
                    Shape::Array(element, _) => std::slice::from_ref(element),
                    Shape::Structure { fields, .. } => fields,
                    Shape::Opaque => &[],
                };
                for member in members {
                    if let Ty::Aggregate(member) = *member {
                        pending.push((member as usize, false));
                    }
                }
            }
        }
        self.own
    }

    fn laid_out(&self, shape: Shape) -> Aggregate {
        let mut offsets = Vec::new();
        let layout = match &shape {
            Shape::Array(element, count) => self.layout(*element).map(|each| Layout {
                size: each.size.saturating_mul(*count),
                leaves: each.leaves.saturating_mul(*count),
                depth: each.depth + 1,
                ..each
            }),
            Shape::Structure { fields, is_packed } => {
                let add = |whole: Layout, &field: &Ty| {
                    let own = self.layout(field)?;
                    let alignment = if *is_packed { 1 } else { own.alignment };
                    let offset = whole.size.checked_next_multiple_of(alignment)?;
                    offsets.push(offset);
                    Some(Layout {
                        size: offset.checked_add(own.size)?,
                        alignment: whole.alignment.max(alignment),
                        leaves: whole.leaves.saturating_add(own.leaves),
                        depth: whole.depth.max(own.depth + 1),
                    })
                };
                let whole = fields
                    .iter()
                    .try_fold(Layout { size: 0, alignment: 1, leaves: 0, depth: 1 }, add);
                whole.and_then(|whole| {
                    Some(Layout {
                        size: whole.size.checked_next_multiple_of(whole.alignment)?,
                        ..whole
                    })
                })
            }
            Shape::Opaque => None,
        };
        Aggregate {
            shape,
            layout: layout.filter(|it| it.size <= LARGEST && it.depth <= DEEPEST),
            offsets: offsets.into(),
        }
    }

    #[inline]
    pub(crate) fn get(&self, ty: Ty) -> Option<&Aggregate> {
        let Ty::Aggregate(index) = ty else { return None };
        self.named.get(index as usize).or_else(|| self.own.get(index as usize - self.named.len()))
    }

    #[inline]
    pub(crate) fn layout(&self, ty: Ty) -> Option<Layout> {
        let Some(value) = ty.value() else { return self.get(ty)?.layout };
        let bytes = u64::from(value.bits()?.div_ceil(8));
        let alignment = bytes.next_power_of_two().min(if value.is_vector() { LARGEST } else { 16 });
        let size = (bytes + alignment - 1) & !(alignment - 1);
        Some(Layout { size, alignment, leaves: 1, depth: 0 })
    }

    /// How many elements or fields an aggregate has.
    pub(crate) fn length(&self, ty: Ty) -> Option<u64> {
        match &self.get(ty)?.shape {
            Shape::Array(_, count) => Some(*count),
            Shape::Structure { fields, .. } => Some(fields.len() as u64),
            Shape::Opaque => None,
        }
    }

    /// The type and the offset of a field, or of an element at any index.
    #[inline]
    pub(crate) fn member(&self, ty: Ty, index: u64) -> Option<(Ty, u64)> {
        let aggregate = self.get(ty)?;
        match &aggregate.shape {
            Shape::Array(element, _) => {
                Some((*element, self.layout(*element)?.size.wrapping_mul(index)))
            }
            Shape::Structure { fields, .. } => {
                Some((*fields.get(index as usize)?, *aggregate.offsets.get(index as usize)?))
            }
            Shape::Opaque => None,
        }
    }

    /// Adds the offset and the type of each value that a type takes, which must be few enough.
    pub(crate) fn leaves(&self, ty: Ty, offset: u64, into: &mut Vec<(u64, Type)>) {
        into.extend(ty.value().map(|value| (offset, value)));
        let count = self.length(ty).filter(|_| self.layout(ty).is_some_and(|it| it.leaves > 0));
        for (member, within) in (0..count.unwrap_or(0)).filter_map(|index| self.member(ty, index)) {
            self.leaves(member, offset + within, into);
        }
    }

    /// Whether they are the same type. A name counts as what it stands for, except beside another name.
    #[inline]
    pub(crate) fn agree(&self, a: Ty, b: Ty) -> bool {
        a == b || self.have_one_shape(a, b)
    }

    fn have_one_shape(&self, a: Ty, b: Ty) -> bool {
        let is_named =
            |ty| matches!(ty, Ty::Aggregate(index) if (index as usize) < self.named.len());
        let shape = |ty| self.get(ty).filter(|it| it.layout.is_some()).map(|it| &it.shape);
        match (shape(a), shape(b)) {
            (Some(Shape::Array(a, count)), Some(Shape::Array(b, other))) => {
                count == other && self.agree(*a, *b)
            }
            _ if is_named(a) && is_named(b) => false,
            (
                Some(Shape::Structure { fields, is_packed }),
                Some(Shape::Structure { fields: others, is_packed: also }),
            ) => {
                is_packed == also
                    && fields.len() == others.len()
                    && fields.iter().zip(others).all(|(&a, &b)| self.agree(a, b))
            }
            _ => false,
        }
    }

    /// How IR writes a type, without what lies inside an aggregate.
    pub(crate) fn spelling(&self, ty: Ty) -> String {
        let mut text = match ty {
            Ty::Void => return "`void`".into(),
            Ty::Label => return "`label`".into(),
            Ty::Metadata => return "`metadata`".into(),
            Ty::Token => return "`token`".into(),
            Ty::Aggregate(_) => return "an aggregate".into(),
            Ty::Function { .. } => return "a function".into(),
            Ty::Pointer(_) => "ptr".into(),
            Ty::Number(value) => value.element().ir_word().into_owned(),
        };
        if let Some(vector) = ty.value().filter(|value| value.is_vector()) {
            text.insert_str(0, &format!("<{} x ", vector.lanes()));
            text.push('>');
        }
        format!("`{text}`")
    }
}
