//! Turns the metadata attached to an instruction into its flags and facts.

use super::Builder;
use crate::metadata::{Metadata, Nodes};
use crate::{AliasScope, Flags, InstId, Op, Range, Type};

impl Builder<'_> {
    pub(crate) fn attach(&mut self, id: InstId, name: &[u8], node: &Metadata, nodes: &Nodes) {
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
                        let fits = |range: &Range| Type::Int(range.start.width()) == inst.ty;
                        facts.range = nodes.range(node).filter(fits).or(facts.range);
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
