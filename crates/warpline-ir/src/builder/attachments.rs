//! Turns the metadata attached to an instruction into its flags and facts.

use super::Builder;
use crate::metadata::{Metadata, Nodes};
use crate::{AliasScope, Flags, InstId, Op, Range, Type};

impl Builder<'_> {
    pub(crate) fn attach(&mut self, id: InstId, name: &[u8], node: &Metadata, nodes: &Nodes) {
        if self.notes.is_enabled() && !self.keeps_whole(id, name, node, nodes) {
            self.notes.attachment(name, node, nodes);
            self.file_notes(self.editor[id].origin);
        }
        let mut inst = self.editor[id];
        match name {
            b"llvm.loop" if inst.op.is_terminator() && nodes.forbids_unrolling(node) => {
                inst.flags |= Flags::NO_UNROLL;
            }
            b"atomic.ignore.denormal.mode" if matches!(inst.op, Op::AtomicRmw { .. }) => {
                inst.flags |= Flags::IGNORE_DENORMAL_MODE;
            }
            b"range" | b"invariant.load" | b"alias.scope" | b"noalias" => {
                let Some(slot) = inst.op.facts_mut() else { return };
                let mut facts = self.editor.facts(*slot).clone();
                match name {
                    b"range" => {
                        let stated =
                            nodes.range(node).filter(|&it| refines(it, facts.range, inst.ty));
                        facts.range = stated.or(facts.range);
                    }
                    b"invariant.load" => facts.invariant = true,
                    b"alias.scope" => facts.scopes = self.alias_scopes(node, nodes),
                    _ => facts.disjoint_scopes = self.alias_scopes(node, nodes),
                }
                *slot = self.facts(facts);
            }
            _ => return,
        }
        self.editor.set(id, inst);
    }

    /// Whether the instruction's facts will say all that this metadata does.
    fn keeps_whole(&self, id: InstId, name: &[u8], node: &Metadata, nodes: &Nodes) -> bool {
        let mut inst = self.editor[id];
        let Some(&mut facts) = inst.op.facts_mut() else { return false };
        match name {
            b"range" => {
                nodes.operands(node).len() == 2
                    && nodes
                        .range(node)
                        .is_some_and(|it| refines(it, self.editor.facts(facts).range, inst.ty))
            }
            b"invariant.load" => true,
            b"alias.scope" | b"noalias" => nodes.alias_scopes(node).is_some(),
            _ => false,
        }
    }

    fn alias_scopes(&mut self, list: &Metadata, nodes: &Nodes) -> Box<[AliasScope]> {
        let mut renumber = |node| {
            let next = self.scope_numbers.len() as u32;
            *self.scope_numbers.entry(node).or_insert(next)
        };
        let scopes = nodes.alias_scopes(list).unwrap_or_default().into_iter();
        let mut scopes: Box<[_]> = scopes
            .map(|(scope, domain)| AliasScope { domain: renumber(domain), scope: renumber(scope) })
            .collect();
        scopes.sort_unstable();
        scopes
    }
}

/// Whether `new` is a range of `ty` that says all that `old` does.
fn refines(new: Range, old: Option<Range>, ty: Type) -> bool {
    Type::Int(new.start.width()) == ty && old.is_none_or(|old| old.includes(new))
}
