//! Turns the facts of instructions back into metadata.

use std::fmt::{self, Display, Write};

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::syntax::{Quoted, separated};
use crate::{
    AliasScope, Facts, Flags, Function, Hashed, InstId, LoopHints, Op, TbaaTag, TbaaType, Unroll,
};

/// The numbered nodes of a listing.
#[derive(Default)]
pub(super) struct Nodes {
    texts: IndexSet<String>,
    tbaa_types: FxHashMap<Hashed<TbaaType>, usize>,
}

impl Nodes {
    /// The number of the node with this text.
    pub(super) fn add(&mut self, text: String) -> usize {
        self.texts.insert_full(text).0
    }

    /// Writes what follows an instruction.
    pub(super) fn attachments(
        &mut self,
        out: &mut String,
        function: &Function,
        id: InstId,
    ) -> fmt::Result {
        let inst = function[id];
        if inst.flags.contains(Flags::IGNORE_DENORMAL_MODE) {
            *out += ", !atomic.ignore.denormal.mode !{}";
        }
        let facts = function.facts(inst.op.facts());
        if facts.loop_hints != LoopHints::default() {
            write!(out, ", !llvm.loop !{}", self.loop_hints(facts.loop_hints))?;
        }
        if let Op::Load { .. } | Op::Store { .. } = inst.op {
            self.access_facts(out, function, facts)?;
        }
        Ok(())
    }

    fn access_facts(
        &mut self,
        out: &mut String,
        function: &Function,
        facts: &Facts,
    ) -> fmt::Result {
        let Facts {
            range,
            nonnull,
            noundef,
            dereferenceable,
            invariant,
            scopes,
            disjoint_scopes,
            tbaa,
            aligns: _,
            loop_hints: _,
        } = facts;
        if let Some(tag) = tbaa {
            write!(out, ", !tbaa !{}", self.tbaa_tag(tag))?;
        }
        if let Some(range) = range {
            let width = range.start.width();
            let [start, end] = [range.start, range.end].map(|end| end.signed());
            write!(out, ", !range !{{i{width} {start}, i{width} {end}}}")?;
        }
        let words = [(nonnull, "nonnull"), (noundef, "noundef"), (invariant, "invariant.load")];
        for (_, name) in words.into_iter().filter(|&(&holds, _)| holds) {
            write!(out, ", !{name} !{{}}")?;
        }
        if *dereferenceable > 0 {
            write!(out, ", !dereferenceable !{{i64 {dereferenceable}}}")?;
        }
        for (name, scopes) in [("alias.scope", scopes), ("noalias", disjoint_scopes)] {
            if !scopes.is_empty() {
                let nodes: Vec<_> =
                    scopes.iter().map(|&it| self.alias_scope(function, it)).collect();
                write!(
                    out,
                    ", !{name} !{{{}}}",
                    separated(&nodes, |f, node| write!(f, "!{node}"))
                )?;
            }
        }
        Ok(())
    }

    fn loop_hints(&mut self, hints: LoopHints) -> usize {
        let LoopHints { unroll, no_runtime_unroll, must_progress } = hints;
        let property = |name: &str, value: &str| format!(", !{{!\"llvm.loop.{name}\"{value}}}");
        let mut properties = match unroll {
            Unroll::Unspecified => String::new(),
            Unroll::Enable => property("unroll.enable", ""),
            Unroll::Full => property("unroll.full", ""),
            Unroll::Count(count) => property("unroll.count", &format!(", i32 {count}")),
            Unroll::Disable => property("unroll.disable", ""),
        };
        if no_runtime_unroll {
            properties += &property("unroll.runtime.disable", "");
        }
        if must_progress {
            properties += &property("mustprogress", "");
        }
        self.add(format!("distinct !{{!{}{properties}}}", self.texts.len()))
    }

    /// A scope and its domain are told from others by their names.
    fn alias_scope(&mut self, function: &Function, scope: AliasScope) -> usize {
        let name = |number: u32| format!("{}.{number}", function.header.name);
        let domain = self.add(format!("!{{!{}}}", Quoted(name(scope.domain).as_bytes())));
        self.add(format!("!{{!{}, !{domain}}}", Quoted(name(scope.scope).as_bytes())))
    }

    fn tbaa_tag(&mut self, tag: &TbaaTag) -> usize {
        let [base, access] = [&tag.base, &tag.access].map(|ty| self.tbaa_type(ty));
        self.add(format!("!{{!{base}, !{access}, i64 {}}}", tag.offset))
    }

    fn tbaa_type(&mut self, ty: &Hashed<TbaaType>) -> usize {
        if let Some(&number) = self.tbaa_types.get(ty) {
            return number;
        }
        let mut operands = format!("!{}", Quoted(ty.name.as_bytes()));
        for (offset, member) in &ty.members {
            operands += &format!(", !{}, i64 {offset}", self.tbaa_type(member));
        }
        let number = self.add(format!("!{{{operands}}}"));
        self.tbaa_types.insert(ty.clone(), number);
        number
    }
}

impl Display for Nodes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (0..).zip(&self.texts).try_for_each(|(number, text)| writeln!(f, "!{number} = {text}"))
    }
}
