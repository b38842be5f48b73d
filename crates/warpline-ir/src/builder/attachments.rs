//! Turns the metadata attached to an instruction into its flags and facts.

use super::Builder;
use crate::metadata::{Metadata, Nodes};
use crate::{AliasScope, CalleeId, Facts, FactsId, Flags, Inst, InstId, Op, Range, Target, Type};

/// The metadata that becomes [`Facts`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Attachment {
    Tbaa,
    Range,
    NonNull,
    NoUndef,
    Dereferenceable,
    InvariantLoad,
    AliasScope,
    NoAlias,
    Loop,
}

/// An instruction's type and its facts so far, then an attachment and the number of its node.
pub(super) type AttachmentKey = (Type, FactsId, Attachment, u32);

impl Attachment {
    /// `None` unless `inst` can keep metadata of that name.
    fn of(name: &[u8], mut inst: Inst) -> Option<Attachment> {
        inst.op.facts_mut()?;
        let is_load = matches!(inst.op, Op::Load { .. });
        let loads_pointer = is_load && inst.ty.space().is_some();
        Some(match name {
            b"llvm.loop" if inst.op.is_terminator() => Attachment::Loop,
            _ if inst.op.is_terminator() => return None,
            b"tbaa" if is_load || matches!(inst.op, Op::Store { .. }) => Attachment::Tbaa,
            b"range" => Attachment::Range,
            b"nonnull" if loads_pointer => Attachment::NonNull,
            b"noundef" if is_load => Attachment::NoUndef,
            b"dereferenceable" if loads_pointer => Attachment::Dereferenceable,
            b"invariant.load" => Attachment::InvariantLoad,
            b"alias.scope" => Attachment::AliasScope,
            b"noalias" => Attachment::NoAlias,
            _ => return None,
        })
    }
}

impl Builder<'_> {
    pub(crate) fn attach(&mut self, id: InstId, name: &[u8], node: &Metadata, nodes: &Nodes) {
        let mut inst = self.editor[id];
        let attachment = Attachment::of(name, inst);
        if self.notes.is_enabled()
            && !attachment.is_some_and(|it| self.keeps_whole(inst, it, node, nodes))
        {
            self.notes.attachment(name, node, nodes);
            self.file_notes(inst.origin);
        }
        if let Some(attachment) = attachment {
            let facts = self.facts_with(inst, attachment, node, nodes);
            *inst.op.facts_mut().expect("an instruction with an attachment has facts") = facts;
        } else if name == b"atomic.ignore.denormal.mode" && matches!(inst.op, Op::AtomicRmw { .. })
        {
            inst.flags |= Flags::IGNORE_DENORMAL_MODE;
        } else if let (b"callalign", Op::Call { callee, .. }) = (name, &mut inst.op) {
            *callee = self.with_alignments(*callee, nodes.operands(node));
        }
        self.editor.set(id, inst);
    }

    /// Only an indirect call needs to say them: a direct one has its callee's.
    fn with_alignments(&mut self, id: CalleeId, alignments: &[Metadata]) -> CalleeId {
        let mut callee = self.editor.callees[id].clone();
        if callee.target != Target::Indirect {
            return id;
        }
        for packed in alignments.iter().filter_map(Metadata::small_int) {
            callee.signature.set_packed_align(packed);
        }
        self.editor.add_callee(callee)
    }

    fn facts_with(
        &mut self,
        inst: Inst,
        attachment: Attachment,
        node: &Metadata,
        nodes: &Nodes,
    ) -> FactsId {
        let key = node.number().map(|number| (inst.ty, inst.op.facts(), attachment, number));
        if let Some(&known) = key.and_then(|key| self.attached_facts.get(&key)) {
            return known;
        }
        let mut facts = self.editor.facts(inst.op.facts()).clone();
        self.add_fact(&mut facts, inst.ty, attachment, node, nodes);
        let id = self.facts(facts);
        self.attached_facts.extend(key.map(|key| (key, id)));
        id
    }

    fn add_fact(
        &mut self,
        facts: &mut Facts,
        ty: Type,
        attachment: Attachment,
        node: &Metadata,
        nodes: &Nodes,
    ) {
        match attachment {
            Attachment::Tbaa => facts.tbaa = nodes.tbaa_tag(node),
            Attachment::Range => {
                let stated = nodes.range(node).filter(|&it| refines(it, facts.range, ty));
                facts.range = stated.or(facts.range);
            }
            Attachment::NonNull => facts.nonnull = true,
            Attachment::NoUndef => facts.noundef = true,
            Attachment::Dereferenceable => facts.dereferenceable = nodes.size(node).unwrap_or(0),
            Attachment::InvariantLoad => facts.invariant = true,
            Attachment::AliasScope => facts.scopes = self.alias_scopes(node, nodes),
            Attachment::NoAlias => facts.disjoint_scopes = self.alias_scopes(node, nodes),
            Attachment::Loop => facts.loop_hints = nodes.loop_hints(node),
        }
    }

    /// Whether the instruction's facts will say all that this metadata does.
    fn keeps_whole(
        &self,
        inst: Inst,
        attachment: Attachment,
        node: &Metadata,
        nodes: &Nodes,
    ) -> bool {
        let operands = nodes.operands(node).len();
        match attachment {
            // A fourth operand says that the memory is constant.
            Attachment::Tbaa => operands == 3 && nodes.tbaa_tag(node).is_some(),
            Attachment::Range => {
                let known = self.editor.facts(inst.op.facts()).range;
                operands == 2 && nodes.range(node).is_some_and(|it| refines(it, known, inst.ty))
            }
            Attachment::NonNull | Attachment::NoUndef | Attachment::InvariantLoad => true,
            Attachment::Dereferenceable => nodes.size(node).is_some(),
            Attachment::AliasScope | Attachment::NoAlias => nodes.alias_scopes(node).is_some(),
            Attachment::Loop => false,
        }
    }

    fn alias_scopes(&mut self, list: &Metadata, nodes: &Nodes) -> Box<[AliasScope]> {
        let mut renumber = |node| {
            let next = self.scope_numbers.len() as u32;
            *self.scope_numbers.entry(node).or_insert(next)
        };
        let scopes = nodes.alias_scopes(list).unwrap_or_default().into_iter();
        let mut scopes: Box<[_]> = scopes
            .map(|(scope, domain)| AliasScope {
                domain: renumber(domain),
                scope: renumber(scope),
                spans_loops: false,
            })
            .collect();
        scopes.sort_unstable();
        scopes
    }
}

/// Whether `new` is a range of `ty` that says all that `old` does.
fn refines(new: Range, old: Option<Range>, ty: Type) -> bool {
    Type::Int(new.start.width()) == ty && old.is_none_or(|old| old.includes(new))
}
