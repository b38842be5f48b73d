//! Turns the mathematical intrinsics that PTX has no instruction for into calls to libdevice.
//!
//! `llvm.pow.f32` becomes `__nv_powf`. A vector is computed lane by lane, and a 16-bit float by way
//! of `float`. What the emitter can do with one of the hardware's approximations is left to it.

use smallvec::SmallVec;
use warpline_ir::{
    Access, BinOp, Callee, CastOp, Cfg, ConstKind, Editor, FactsId, Flags, Float, Function, Global,
    Header, Inst, InstId, Module, Name, Op, Origin, Place, Target, Type, Value,
};

/// What a function takes and gives, beyond one float each.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    Unary,
    Binary,
    /// `ldexp` takes an exponent.
    Scale,
    /// `frexp` and `modf` give a second result through a pointer.
    Split,
    /// `sincos` gives both through pointers.
    Pair,
}

pub(super) struct MathCall<'a> {
    pub(super) id: InstId,
    pub(super) name: &'a Name,
    stem: &'a str,
    shape: Shape,
    float: Float,
    args: &'a [Value],
}

/// `None` if there is no such call, or `module` defines none of the functions.
pub fn call_libdevice(function: &Function, module: &Module) -> Option<Function> {
    let mut editor = None;
    for call in calls(function) {
        let suffix = if call.float == Float::Double { "" } else { "f" };
        let name = format!("__nv_{}{suffix}", call.stem);
        if let Some(Global::Function(header)) = module.globals.get(name.as_bytes())
            && header.is_defined
            && call.is_served_by(function, header)
        {
            let editor = editor.get_or_insert_with(|| Editor::new(function));
            Lowering { editor, call: &call, origin: function[call.id].origin }.run(module, header);
        }
    }
    editor?.finish()
}

/// The calls that need libdevice.
pub(super) fn calls(function: &Function) -> impl Iterator<Item = MathCall<'_>> {
    let is_math = |callee: &Callee| matches!(&callee.target, Target::Intrinsic(name) if shape_of(name).is_some());
    let count =
        if function.callees.iter().any(|(_, callee)| is_math(callee)) { usize::MAX } else { 0 };
    function.insts().take(count).filter_map(|(id, inst)| {
        let Op::Call { callee, args, .. } = inst.op else { return None };
        let Target::Intrinsic(name) = &function.callees[callee].target else { return None };
        let ((stem, shape), args) = (shape_of(name)?, function.list(args));
        let Type::Float(float) = function.type_of(*args.first()?).scalar() else { return None };
        let may_be_rough = inst.flags.contains(Flags::AFN);
        let has_instruction = float.bits() <= 32
            && (stem == "exp2" || may_be_rough && matches!(stem, "sin" | "cos" | "tanh" | "log2"));
        let call = MathCall { id, name, stem, shape, float, args };
        (!has_instruction && float != Float::Quad && call.is_well_typed(function)).then_some(call)
    })
}

fn shape_of(name: &Name) -> Option<(&str, Shape)> {
    let stem = name.as_bytes().strip_prefix(b"llvm.")?.split(|&byte| byte == b'.').next()?;
    let shape = match stem {
        b"sin" | b"cos" | b"tan" | b"asin" | b"acos" | b"atan" | b"sinh" | b"cosh" | b"tanh"
        | b"exp" | b"exp2" | b"exp10" | b"log" | b"log2" | b"log10" => Shape::Unary,
        b"pow" | b"atan2" => Shape::Binary,
        b"ldexp" => Shape::Scale,
        b"frexp" | b"modf" => Shape::Split,
        b"sincos" => Shape::Pair,
        _ => return None,
    };
    Some((str::from_utf8(stem).ok()?, shape))
}

impl MathCall<'_> {
    /// The types of its one or two results.
    fn results(&self, function: &Function) -> SmallVec<[Type; 2]> {
        let (types, ty) = (&function.types, function[self.id].ty);
        match [0, 1, 2].map(|index| types.member(ty, index)) {
            [Some(first), Some(second), None] => [first.ty, second.ty].into(),
            _ => smallvec::smallvec![ty],
        }
    }

    fn is_well_typed(&self, function: &Function) -> bool {
        let args: SmallVec<[Type; 2]> =
            self.args.iter().map(|&arg| function.type_of(arg)).collect();
        let ty = args[0];
        let is_exponent = |it: Type| {
            it.scalar().int_bits().is_some_and(|bits| bits <= 64)
                && it.lane_count() == ty.lane_count()
        };
        match (self.shape, &args[1..], &self.results(function)[..]) {
            (_, _, &[first, ..]) if first != ty => false,
            (Shape::Unary, [], [_]) => true,
            (Shape::Binary, &[other], [_]) => other == ty,
            (Shape::Scale, &[exponent], [_]) => is_exponent(exponent),
            (Shape::Split, [], &[_, exponent]) if self.stem == "frexp" => is_exponent(exponent),
            (Shape::Split | Shape::Pair, [], &[_, other]) => other == ty,
            _ => false,
        }
    }

    /// The type in which libdevice takes or gives a lane of `ty`.
    fn carrier(ty: Type) -> Type {
        match ty.scalar() {
            Type::Int(_) => Type::I32,
            Type::F64 => Type::F64,
            _ => Type::F32,
        }
    }

    fn is_served_by(&self, function: &Function, header: &Header) -> bool {
        let float = Self::carrier(Type::Float(self.float));
        let (result, pointers) = match self.shape {
            Shape::Pair => (Type::Void, 2),
            Shape::Split => (float, 1),
            _ => (float, 0),
        };
        let values = self.args.iter().map(|&arg| Self::carrier(function.type_of(arg)));
        let expected = values.chain(std::iter::repeat_n(Type::PTR, pointers));
        let signature = &header.signature;
        !signature.variadic
            && signature.result.ty == result
            && signature.params.iter().all(|param| param.byval.is_none())
            && signature.params.iter().map(|param| param.ty).eq(expected)
    }
}

struct Lowering<'a> {
    editor: &'a mut Editor,
    call: &'a MathCall<'a>,
    origin: Origin,
}

impl Lowering<'_> {
    fn run(&mut self, module: &Module, header: &Header) {
        let symbol = module.symbol(header.name.as_bytes()).expect("it is defined");
        let target = Target::Direct(self.editor.add_symbol(symbol));
        let callee = Callee {
            target,
            signature: header.signature.clone(),
            effects: header.attributes.effects(),
        };
        let (callee, returned) = (self.editor.add_callee(callee), header.signature.result.ty);

        let types = self.call.results(self.editor);
        let in_memory = &types[usize::from(returned != Type::Void)..];
        let slots: SmallVec<[_; 2]> =
            in_memory.iter().map(|&ty| self.slot(MathCall::carrier(ty))).collect();
        let mut results: SmallVec<[Value; 2]> = types.iter().map(|&ty| self.poison(ty)).collect();
        for lane in 0..types[0].lane_count().unwrap_or(1) {
            let lane = self.editor.add_int(Type::I32, lane.into());
            let mut args: SmallVec<[Value; 3]> =
                self.call.args.iter().map(|&arg| self.argument(arg, lane)).collect();
            args.extend(slots.iter().copied());
            let args = self.editor.add_list(&args);
            let call = self.push(Op::Call { callee, args, facts: FactsId::NONE }, returned);
            let mut values: SmallVec<[Value; 2]> =
                (returned != Type::Void).then_some(call).into_iter().collect();
            for (&ptr, &ty) in slots.iter().zip(in_memory) {
                let ty = MathCall::carrier(ty);
                let access = Access::plain(self.editor.types.align_of(ty));
                values.push(self.push(Op::Load { ptr, access, facts: FactsId::NONE }, ty));
            }
            for ((result, value), &ty) in results.iter_mut().zip(values).zip(&types) {
                let value = self.convert(value, ty.scalar());
                *result = match ty {
                    Type::Vector(..) => self.push(Op::InsertElement(*result, value, lane), ty),
                    _ => value,
                };
            }
        }
        let ty = self.editor[self.call.id].ty;
        let whole = match results[..] {
            [only] => only,
            _ => (0..).zip(results).fold(self.poison(ty), |aggregate, (leaf, member)| {
                self.push(Op::InsertValue { aggregate, member, leaf }, ty)
            }),
        };
        self.editor.replace(self.call.id, whole);
    }

    fn argument(&mut self, mut value: Value, lane: Value) -> Value {
        let ty = self.editor.type_of(value);
        if ty.lane_count().is_some() {
            value = self.push(Op::ExtractElement(value, lane), ty.scalar());
        }
        // An exponent this large has the effect of any larger one.
        if let Type::Int(33..) = ty.scalar() {
            for (op, limit) in [(BinOp::SMin, i32::MAX), (BinOp::SMax, i32::MIN)] {
                let limit = self.editor.add_int(ty.scalar(), limit.into());
                value = self.push(Op::Binary(op, value, limit), ty.scalar());
            }
        }
        self.convert(value, MathCall::carrier(ty))
    }

    fn convert(&mut self, value: Value, to: Type) -> Value {
        let [old, new] = [self.editor.type_of(value), to].map(|ty| self.editor.types.bits_of(ty));
        let op = match to {
            _ if old == new => return value,
            Type::Int(_) if old < new => CastOp::SExt,
            Type::Int(_) => CastOp::Trunc,
            _ if old < new => CastOp::FpExt,
            _ => CastOp::FpTrunc,
        };
        self.push(Op::Cast(op, value), to)
    }

    fn slot(&mut self, ty: Type) -> Value {
        let (size, align) = (self.editor.types.size_of(ty) as u32, self.editor.types.align_of(ty));
        let slot = Op::Alloca { size, count: self.editor.add_int(Type::I32, 1), align };
        self.editor.insert(Place::Start(Cfg::ENTRY), Inst::new(slot, Type::PTR, self.origin)).into()
    }

    fn poison(&mut self, ty: Type) -> Value {
        self.editor.add_constant(ty, ConstKind::Poison)
    }

    fn push(&mut self, op: Op, ty: Type) -> Value {
        self.editor.insert(Place::Before(self.call.id), Inst::new(op, ty, self.origin)).into()
    }
}
