//! Adds instructions at one place, leaving out those that would do nothing.

use warpline_ir::{
    BinOp, CastOp, ConstKind, Editor, Extension, Flags, Inst, InstId, IntPredicate, Lane, Op,
    Origin, Place, Type, Value,
};

pub(crate) struct Cursor<'a, 'f> {
    pub(crate) editor: &'a mut Editor<'f>,
    place: Place,
    origin: Origin,
}

impl<'a, 'f> Cursor<'a, 'f> {
    /// What it adds stems from the same source as `like`.
    pub(crate) fn new(editor: &'a mut Editor<'f>, place: Place, like: InstId) -> Self {
        Cursor { origin: editor[like].origin, editor, place }
    }

    pub(crate) fn before(editor: &'a mut Editor<'f>, id: InstId) -> Self {
        Cursor::new(editor, Place::Before(id), id)
    }

    /// Goes on at another place.
    pub(crate) fn move_to(&mut self, place: Place) {
        self.place = place;
    }

    pub(crate) fn add(&mut self, op: Op, ty: Type) -> Value {
        self.add_with(op, ty, Flags::empty())
    }

    pub(crate) fn add_with(&mut self, op: Op, ty: Type, flags: Flags) -> Value {
        if let Some(folded) = self.editor.fold(op, ty) {
            return folded;
        }
        let id = self.editor.insert(self.place, Inst::new(op, ty, self.origin).with_flags(flags));
        if let Place::After(_) | Place::Start(_) = self.place {
            self.place = Place::After(id);
        }
        id.into()
    }

    pub(crate) fn binary(&mut self, op: BinOp, a: Value, b: Value) -> Value {
        let ty = self.editor.type_of(a);
        match (op, self.editor.small_int(a), self.editor.small_int(b)) {
            (
                BinOp::Add | BinOp::Sub | BinOp::Or | BinOp::Shl | BinOp::LShr | BinOp::AShr,
                _,
                Some(0),
            )
            | (BinOp::Mul, _, Some(1)) => a,
            (BinOp::Add | BinOp::Or, Some(0), _) | (BinOp::Mul, Some(1), _) => b,
            (BinOp::Mul | BinOp::Shl, Some(0), _) => a,
            (BinOp::Mul, _, Some(0)) => b,
            (_, Some(_), None) if op.is_commutative() => self.add(Op::Binary(op, b, a), ty),
            _ => self.add(Op::Binary(op, a, b), ty),
        }
    }

    pub(crate) fn binary_with(&mut self, op: BinOp, a: Value, constant: i128) -> Value {
        if op == BinOp::Mul
            && constant > 0
            && constant.count_ones() == 1
            && self.editor.types.bits_of(self.editor.type_of(a).scalar()) > constant.ilog2()
        {
            return self.binary_with(BinOp::Shl, a, constant.ilog2().into());
        }
        let constant = self.editor.add_int(self.editor.type_of(a), constant);
        self.binary(op, a, constant)
    }

    pub(crate) fn compare(&mut self, predicate: IntPredicate, a: Value, b: Value) -> Value {
        self.add(Op::ICmp(predicate, a, b), Type::I1)
    }

    pub(crate) fn cast(&mut self, op: CastOp, x: Value, ty: Type) -> Value {
        if self.editor.type_of(x) == ty { x } else { self.add(Op::Cast(op, x), ty) }
    }

    /// Truncates or extends an integer, or each lane of a vector.
    pub(crate) fn resize(&mut self, x: Value, ty: Type, extension: Extension) -> Value {
        let op = match extension {
            _ if ty.scalar().int_bits() < self.editor.type_of(x).scalar().int_bits() => {
                CastOp::Trunc
            }
            Extension::Sign => CastOp::SExt,
            Extension::Zero => CastOp::ZExt,
        };
        match self.editor.op_of(x) {
            Some(Op::Cast(CastOp::SExt | CastOp::ZExt, source))
                if self.editor.type_of(source) == ty =>
            {
                source
            }
            _ => self.cast(op, x, ty),
        }
    }

    /// What a load of type `ty` gives where `x`, which is as large, was stored.
    pub(crate) fn reinterpret(&mut self, x: Value, ty: Type) -> Value {
        let from = self.editor.type_of(x);
        match self.editor.constant(x) {
            _ if from == ty => return x,
            Some(kind @ (ConstKind::Undef | ConstKind::Poison)) => {
                return self.editor.add_constant(ty, kind.clone());
            }
            Some(ConstKind::Zero | ConstKind::Bits(0)) => return self.editor.add_zero(ty),
            _ => {}
        }
        let [source, target] = [from, ty].map(|ty| match ty.scalar() {
            Type::Ptr(space) => {
                ty.with_lane(Lane::Int(self.editor.types.layout().pointer_bits(space)))
            }
            _ => ty,
        });
        let mut bits = self.cast(CastOp::PtrToInt, x, source);
        let [from_width, width] =
            [source, target].map(|ty| Type::Int(self.editor.types.bits_of(ty) as u16));
        if from_width != width {
            bits = self.cast(CastOp::Bitcast, bits, from_width);
            bits = self.resize(bits, width, Extension::Zero);
        }
        let bits = self.cast(CastOp::Bitcast, bits, target);
        self.cast(CastOp::IntToPtr, bits, ty)
    }

    pub(crate) fn gep(&mut self, base: Value, index: Value, scale: u32) -> Value {
        if self.editor.small_int(index) == Some(0) {
            return base;
        }
        self.add(Op::Gep { base, index, scale }, self.editor.type_of(base))
    }

    pub(crate) fn offset(&mut self, base: Value, bytes: i64) -> Value {
        let index = self.editor.add_int(self.index_type(base), bytes.into());
        self.gep(base, index, 1)
    }

    pub(crate) fn index_type(&self, pointer: Value) -> Type {
        self.editor.types.index_type(self.editor.type_of(pointer).space().expect("it is a pointer"))
    }
}
