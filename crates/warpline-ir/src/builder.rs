//! Builds a function from LLVM's instructions, whatever format they were read from. Here is where
//! LLVM's shapes become ours.

mod address;
mod atomics;
mod attachments;
mod calls;
mod initializer;
mod legacy;
mod lifetimes;
mod literal;
mod notes;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(crate) use address::{AddressWalk, Step};
pub(crate) use calls::{Call, CallTarget};
pub(crate) use initializer::InitializerWriter;
pub(crate) use literal::{GlobalRef, Literal, LiteralKind};

use self::attachments::AttachmentKey;
use crate::unread::Notes;
use crate::{
    Align, BlockId, Cfg, ConstKind, Editor, FactsId, Flags, Function, Header, Inst, InstId, List,
    Module, Op, Origin, Place, Table, Type, Types, Unread, Value, VerifyError,
};

pub(crate) struct Builder<'m> {
    pub(crate) editor: Editor<'static>,
    pub(crate) module: &'m Module,
    /// Of the instructions being added.
    pub(crate) origin: Origin,
    /// About the instruction being read.
    pub(crate) notes: Notes,
    /// The notes on earlier ones.
    pub(crate) unread: Vec<Unread>,
    block: BlockId,
    labels: u32,
    /// Constant expressions are computed once, at the start of the entry block.
    expressions: FxHashMap<(Op, Type, Flags), InstId>,
    last_expression: Option<InstId>,
    /// The edges that the first phi of each block names, to be checked against the real ones.
    joins: Vec<(BlockId, Origin)>,
    /// This function's own numbers for alias scopes and their domains.
    scope_numbers: FxHashMap<u32, u32>,
    /// The facts that each attachment has led to. Nearly every access repeats one of a few.
    attached_facts: FxHashMap<AttachmentKey, FactsId>,
    lifetime_markers: Vec<InstId>,
    /// A lifetime marker was met whose slot is not known.
    has_unknown_marker: bool,
}

/// A call of an intrinsic never reaches a body, so one would be ignored without a word.
pub(crate) fn check_definable(name: &crate::Name) -> Result<(), String> {
    if name.starts_with("llvm.") {
        Err(format!("`@{name}` cannot be defined: its name is that of an intrinsic"))
    } else {
        Ok(())
    }
}

impl<'m> Builder<'m> {
    /// Starts in the entry block, after the parameters.
    pub(crate) fn new(module: &'m Module, header: Header, types: Types, capacity: usize) -> Self {
        let mut editor = Editor::empty(header, types, capacity);
        let block = editor.declare_block();
        let header = editor.header.clone();
        for (index, param) in (0..).zip(&header.signature.params) {
            editor.append(block, Inst::new(Op::Param(index), param.ty, Origin(index)));
        }
        Builder {
            editor,
            module,
            origin: Origin(0),
            notes: Notes::default(),
            unread: Vec::new(),
            block,
            labels: 1,
            expressions: FxHashMap::default(),
            last_expression: None,
            joins: Vec::new(),
            scope_numbers: FxHashMap::default(),
            attached_facts: FxHashMap::default(),
            lifetime_markers: Vec::new(),
            has_unknown_marker: false,
        }
    }

    /// A block that is referred to now, and [entered](Self::enter) later.
    pub(crate) fn new_block(&mut self) -> BlockId {
        self.editor.declare_block()
    }

    pub(crate) fn enter(&mut self, block: BlockId) {
        self.editor.set_label(block, self.labels);
        self.labels += 1;
        self.block = block;
    }

    /// Stands for a value that is used before it is defined, until the editor replaces it.
    pub(crate) fn placeholder(&mut self, ty: Type) -> InstId {
        self.editor.create(Inst::new(Op::Unreachable, ty, self.origin))
    }

    #[inline]
    pub(crate) fn push(&mut self, op: Op, ty: Type, flags: Flags) -> InstId {
        self.editor.append(self.block, Inst { op, ty, flags, origin: self.origin })
    }

    /// The value of a constant expression.
    fn expression(&mut self, op: Op, ty: Type, flags: Flags) -> Value {
        let id = *self.expressions.entry((op, ty, flags)).or_insert_with(|| {
            let place = self.last_expression.map_or(Place::Start(Cfg::ENTRY), Place::After);
            let id = self.editor.insert(place, Inst { op, ty, flags, origin: self.origin });
            *self.last_expression.insert(id)
        });
        id.into()
    }

    /// A vector or an aggregate, some of whose members may be constant expressions.
    fn composite(&mut self, ty: Type, members: &[Value]) -> Value {
        let constants = members.iter().map(|&member| {
            if member.is_const() {
                member
            } else {
                self.editor.add_constant(self.editor.type_of(member), ConstKind::Poison)
            }
        });
        let constants = ConstKind::Elements(constants.collect());
        let mut whole = self.editor.add_constant(ty, constants);
        for (index, &member) in (0u32..).zip(members).filter(|(_, member)| !member.is_const()) {
            let op = match self.editor.types.member(ty, index.into()) {
                Some(field) => {
                    Op::InsertValue { aggregate: whole, member, leaf: field.first_leaf as u32 }
                }
                None => {
                    Op::InsertElement(whole, member, self.editor.add_int(Type::I32, index.into()))
                }
            };
            whole = self.expression(op, ty, Flags::empty());
        }
        whole
    }

    pub(crate) fn terminate(&mut self, op: Op, successors: &[BlockId]) -> InstId {
        self.editor.declare_successors(self.block, successors);
        self.push(op, Type::Void, Flags::empty())
    }

    /// Lists a phi's values once for each source, in the order of the block's first phi.
    pub(crate) fn phi_operands(
        &mut self,
        incoming: &mut [(BlockId, Value)],
    ) -> Result<List, String> {
        incoming.sort_by_key(|&(source, _)| source);
        let mut sources = SmallVec::<[BlockId; 8]>::new();
        let mut values = SmallVec::<[Value; 8]>::new();
        for group in incoming.chunk_by(|a, b| a.0 == b.0) {
            if group.iter().any(|&entry| entry != group[0]) {
                return Err("this phi has two different values for one block".into());
            }
            sources.push(group[0].0);
            values.push(group[0].1);
        }
        if self.joins.last().is_none_or(|&(join, _)| join != self.block) {
            self.joins.push((self.block, self.origin));
            self.editor.declare_predecessors(self.block, &sources);
        } else if self.editor.predecessors(self.block) != &sources[..] {
            return Err("this phi and the one before it name different blocks".into());
        }
        Ok(self.editor.add_list(&values))
    }

    pub(crate) fn alloca(
        &self,
        element: Type,
        count: Value,
        align: Option<Align>,
    ) -> Result<Op, String> {
        let types = &self.editor.types;
        if !element.is_sized() {
            return Err("a stack slot needs a type with a size".into());
        }
        let size = u32::try_from(types.size_of(element))
            .map_err(|_| "this stack slot is larger than the limit of 4 GiB")?;
        Ok(Op::Alloca { size, count, align: align.unwrap_or_else(|| types.align_of(element)) })
    }

    /// Of an access that states none.
    pub(crate) fn implied_align(&self, ty: Type, atomic: bool) -> Align {
        let types = &self.editor.types;
        if atomic { Align::covering(types.store_size(ty)) } else { types.align_of(ty) }
    }

    /// The member of `ty` that a path of indices leads to: its first leaf and its type.
    pub(crate) fn member(&self, mut ty: Type, path: &[u64]) -> Result<(u32, Type), String> {
        let types = &self.editor.types;
        let mut leaf = 0u64;
        for &index in path {
            let member = types.member(ty, index);
            let member =
                member.ok_or_else(|| format!("`{}` has no member {index}", types.display(ty)))?;
            (ty, leaf) = (member.ty, leaf.saturating_add(member.first_leaf));
        }
        Ok((leaf.try_into().unwrap_or(u32::MAX), ty))
    }

    /// The function, which is yet to be [verified](crate::verify).
    pub(crate) fn finish(self) -> Result<Function, VerifyError> {
        let mut predecessors =
            Table::filled(self.editor.blocks().len(), SmallVec::<[BlockId; 4]>::new());
        for from in self.editor.blocks() {
            for &to in self.editor.successors(from) {
                if predecessors[to].last() != Some(&from) {
                    predecessors[to].push(from);
                }
            }
        }
        for &(block, at) in &self.joins {
            if self.editor.predecessors(block) != &predecessors[block][..] {
                let message = "a phi must name exactly the blocks that branch to its own".into();
                return Err(VerifyError::Invalid { at, message });
            }
        }
        self.editor.build()
    }
}
