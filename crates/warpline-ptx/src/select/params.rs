//! Moving values in and out of `.param` variables, and a function's own side of a call.

use warpline_ir::{AddrSpace, Align, BinOp, CastOp, Extension, InstId, Op, Param, Type, Value};

use super::Selector;
use crate::abi::{self, MAX_ARGUMENT_BYTES, ParamVar};
use crate::expand::{Chunk, Place, Scalars};
use crate::machine::{Base, Scalar};

impl Selector<'_> {
    pub(super) fn param_var(&self, param: &Param) -> Option<ParamVar> {
        ParamVar::of(param, &self.function.types, false)
    }

    pub(super) fn load_param(&mut self, name: Base, var: Option<ParamVar>, ty: Type) -> Scalars {
        match var {
            None => Scalars::new(),
            Some(ParamVar::Bytes { align, .. }) => {
                self.read(Place::new(AddrSpace::PARAM, name, align), ty)
            }
            Some(ParamVar::Scalar { .. }) => {
                let bytes = self.bits(ty).div_ceil(8).next_power_of_two();
                let place = Place::new(AddrSpace::PARAM, name, Align::of(bytes.into()));
                let loaded = self.builder.load(place, &[Chunk { offset: 0, bytes }]);
                smallvec::smallvec![self.builder.any_resize(loaded[0], self.bits(ty))]
            }
        }
    }

    pub(super) fn store_param(
        &mut self,
        name: Base,
        var: ParamVar,
        param: &Param,
        parts: &[Scalar],
    ) {
        match var {
            ParamVar::Bytes { align, .. } => {
                self.write(Place::new(AddrSpace::PARAM, name, align), param.ty, parts)
            }
            ParamVar::Scalar { bits } => {
                let value =
                    self.builder.resize(parts[0], bits, param.extension.unwrap_or(Extension::Zero));
                let place = Place::new(AddrSpace::PARAM, name, Align::of((bits / 8).into()));
                self.builder.store(place, &[Chunk { offset: 0, bytes: bits / 8 }], &[value]);
            }
        }
    }

    pub(super) fn parameter(&mut self, id: InstId, index: u32) {
        let header = &self.function.header;
        let param = &header.signature.params[index as usize];
        let name = Base::Param(index);
        let var = ParamVar::of(param, &self.function.types, header.is_kernel);
        if matches!(var, Some(ParamVar::Bytes { size, .. }) if size > MAX_ARGUMENT_BYTES) {
            return self
                .builder
                .refuse(format!("a parameter may have at most {MAX_ARGUMENT_BYTES} bytes"));
        }
        if param.byval.is_none() {
            let parts = self.load_param(name, var, param.ty);
            return self.bind(id, &parts);
        }
        let pointer = self.byval_pointer(id, param, name, var);
        if let Some(ParamVar::Bytes { align, .. }) = var
            && self.demands.on(id).claims_more_than(align)
            && !self.frame_slots.contains_key(&id)
        {
            self.max_param_align = Some(self.max_param_align.map_or(align, |max| max.min(align)));
        }
        self.bind(id, &[pointer]);
    }

    /// The address of a `byval` parameter, or of its copy in the frame if it cannot be used in
    /// place.
    fn byval_pointer(
        &mut self,
        id: InstId,
        param: &Param,
        name: Base,
        var: Option<ParamVar>,
    ) -> Scalar {
        let header = &self.function.header;
        let space = self.space_of(id.into());
        let reads_in_place = |&user: &InstId| {
            let user = &self.function[user];
            matches!(user.op, Op::Cast(CastOp::AddrSpace, _))
                && user.ty == Type::Ptr(AddrSpace::PARAM)
        };
        let demand = self.demands.on(id);
        let raised = |size, align| demand.raise(align, Some(size), AddrSpace::LOCAL);
        match var {
            Some(_) if self.uses.users(id).iter().all(reads_in_place) => {
                Scalar::immediate(self.bits(param.ty), 0)
            }
            // Taking the address of a device function's parameter puts it in local memory.
            Some(ParamVar::Bytes { size, align })
                if !header.is_kernel && raised(size, align) == align =>
            {
                self.address_of(name, AddrSpace::LOCAL, space)
            }
            Some(_) if header.is_kernel && (param.grid_constant || space == AddrSpace::PARAM) => {
                self.address_of(name, AddrSpace::PARAM, space)
            }
            Some(ParamVar::Bytes { size, align }) => {
                let copy = self.add_to_frame(size, raised(size, align));
                self.frame_slots.insert(id, copy);
                let to = Place::new(AddrSpace::LOCAL, Base::Frame(copy), align);
                let from = Place::new(AddrSpace::PARAM, name, align);
                self.builder.copy(to, from, Scalar::immediate(64, size as i64), false);
                self.address_of(Base::Frame(copy), AddrSpace::LOCAL, space)
            }
            _ => Scalar::immediate(self.bits(param.ty), 0),
        }
    }

    pub(super) fn store_result(&mut self, value: Value) {
        let result = &self.function.header.signature.result;
        if let Some(var) = self.param_var(result).filter(|_| !self.is_undefined(value)) {
            let parts = self.parts(value);
            self.store_param(Base::Named(abi::RESULT), var, result, &parts);
        }
    }

    /// A `va_list` is a generic pointer to the next argument.
    pub(super) fn variadic_list(&mut self, list: Value) -> Place {
        self.place(list, self.function.types.align_of(Type::PTR))
    }

    pub(super) fn start_variadic(&mut self, list: Value) {
        let signature = &self.function.header.signature;
        if !signature.variadic {
            return self.builder.refuse("`llvm.va_start` needs a variadic function");
        }
        let name = Base::Param(signature.params.len() as u32);
        let var = self.param_var(&Param::new(Type::PTR));
        let first = self.load_param(name, var, Type::PTR);
        let list = self.variadic_list(list);
        self.write(list, Type::PTR, &first);
    }

    pub(super) fn next_variadic(&mut self, id: InstId, list: Value) {
        let ty = self.function[id].ty;
        let types = &self.function.types;
        let align = types.align_of(ty);
        let list = self.variadic_list(list);
        let position = self.read(list, Type::PTR)[0];
        let position = self.builder.binary_with(BinOp::Add, position, align.bytes() as i64 - 1);
        let position = self.builder.binary_with(BinOp::And, position, -(align.bytes() as i64));
        let next = self.builder.binary_with(BinOp::Add, position, types.size_of(ty) as i64);
        self.write(list, Type::PTR, &[next]);
        let parts = self.read(Place::new(AddrSpace::GENERIC, Base::Pointer(position), align), ty);
        self.bind(id, &parts);
    }
}
