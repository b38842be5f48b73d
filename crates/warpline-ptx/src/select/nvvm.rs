//! The `llvm.nvvm.*` intrinsics. Nearly all are one instruction, and so one row of a table.
//!
//! A row's name matches a family: `{a|b=text|c@80.70}` is a choice, which `$1` in the template
//! repeats, as `text` if that is given, and which may need a later GPU and PTX version. Text may
//! have a second field after `/`, which is `$1'`. A final `*` matches the suffixes of overloading.
//!
//! In a template, `#` and a letter is the next argument, or with a capital the next result:
//!
//! | letter | operand |
//! |---|---|
//! | `p` `h` `r` `l` | 1, 16, 32 or 64 bits |
//! | `t` `u` | as wide as the opcode's last type, or as the one before |
//! | `v` `a` `n` | anything, a pointer, a constant |
//!
//! A number after the letter picks the argument, from the end if it is negative. `*4` makes a list
//! in braces, and `*` one of all that are left.
//! `#s` and `#w` are the space and the width of the first pointer, and `<2:a|b>` chooses by
//! argument 2.

mod arithmetic;
mod asynchronous;
mod matrix;
mod modes;
mod pattern;
mod template;
mod tensors;
mod threads;

use std::rc::Rc;

use warpline_ir::{AddrSpace, Align, BinOp, Extension, InstId, Type, Value};

use self::pattern::Row;
use super::Selector;
use crate::Requirement;
use crate::expand::Place;
use crate::machine::Base;

const TABLES: [&[Row]; 4] = [threads::ROWS, arithmetic::ROWS, asynchronous::ROWS, tensors::ROWS];

fn template(name: &str) -> Option<(Rc<str>, Requirement)> {
    let rows = || TABLES.into_iter().flatten().find_map(|row| row.instantiate(name));
    let (template, needs) = matrix::template(name).or_else(rows)?;
    let needs = tensors::narrower_needs(name).map_or(needs, |narrower| needs.and(narrower));
    Some((template.into(), needs))
}

impl Selector<'_> {
    /// `None` if there is no such intrinsic, or it has another type.
    pub(super) fn nvvm(&mut self, id: InstId, name: &str, args: &[Value]) -> Option<()> {
        let moded = self.spell_out_modes(name, args);
        let (spelt, args) = moded.as_ref().map_or((name, args), |(name, args)| (name, args));
        if !self.templates.contains_key(spelt) {
            self.templates.insert(spelt.into(), template(spelt));
        }
        let Some((template, needs)) = self.templates[spelt].clone() else {
            return self.nvvm_without_instruction(id, name, args);
        };
        self.builder.require(needs, format_args!("`llvm.nvvm.{name}`"));
        if let Some(("tex" | "tld4", rest)) = name.split_once('.')
            && !rest.starts_with("unified.")
        {
            self.builder.has_samplers = true;
        }
        self.fill_template(id, &template, args)
    }

    /// Those that are ordinary operations under another name.
    fn nvvm_without_instruction(&mut self, id: InstId, name: &str, args: &[Value]) -> Option<()> {
        let function = self.function;
        let ty = self.function[id].ty;
        let first = args.first().map(|&arg| function.type_of(arg));
        let words: Vec<_> = name.split('.').collect();
        match (&words[..], args) {
            (["ldu", "global", ..], &[pointer, align])
                if ty.is_sized() && first?.space().is_some() =>
            {
                let align = Align::new(function.int(align)?.unsigned() as u64)?;
                let space = self.space_of(pointer);
                let pointer = self.scalar(pointer);
                let pointer =
                    self.builder.cast_space(pointer, space, AddrSpace::GLOBAL, pointer.bits);
                let base = Base::Pointer(self.builder.in_register(pointer));
                let place =
                    Place { is_invariant: true, ..Place::new(AddrSpace::GLOBAL, base, align) };
                let parts = self.read(place, ty);
                self.bind(id, &parts);
            }
            (["ptr", _, "to", ..] | ["internal", "addrspace", "wrap", ..], &[pointer]) => {
                first?.space().and(ty.space())?;
                self.cast_space(id, pointer);
            }
            (["move", ..] | ["texsurf", "handle", ..], &[.., x]) => {
                let is_scalar = |ty: Type| ty.is_sized() && self.widths(ty).len() == 1;
                if !is_scalar(ty) || self.widths(ty) != self.widths(function.type_of(x)) {
                    return None;
                }
                self.alias(id, x);
            }
            (["rotate", rest @ ..], &[x, amount])
                if first == Some(ty)
                    && function.type_of(amount) == Type::I32
                    && ty.int_bits().is_some() =>
            {
                let op = if rest.first() == Some(&"right") { BinOp::LShr } else { BinOp::Shl };
                self.lanewise(id, [x, amount], |builder, [x, amount]| {
                    builder.funnel(op, [x, x, amount])
                });
            }
            (["mulhi", sign @ ("i" | "ui")], &[a, b])
                if [ty, function.type_of(a), function.type_of(b)] == [Type::I32; 3] =>
            {
                let extension = if *sign == "i" { Extension::Sign } else { Extension::Zero };
                self.multiply_high(id, [self.factor(a), self.factor(b)], extension);
            }
            (["compiler", "warn" | "error", ..], _) if ty == Type::Void => {}
            _ => return None,
        }
        Some(())
    }
}
