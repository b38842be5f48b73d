//! Resolves `!tbaa` metadata in its struct-path format. A type is `!{name, member, offset, ...}`,
//! and a tag `!{base, access, offset}`. Tags in any other format are dropped.

use std::sync::Arc;

use super::{Metadata, Nodes};
use crate::limits::MAX_NESTING;
use crate::{Hashed, Name, TbaaTag, TbaaType};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct ResolvedType {
    ty: Hashed<TbaaType>,
    /// Of the longest path to a root. Types are printed and freed by recursion.
    height: u16,
}

impl Nodes {
    /// Resolves each new node that has the form of a type, so that a tag takes only lookups.
    pub(crate) fn resolve_tbaa_types(&mut self) {
        let is_named = |node: &Metadata| matches!(self.operands(node), [Metadata::String(_), ..]);
        let named = self.own.nodes.iter().filter(|(_, node)| is_named(node));
        // Each entry says whether the node's members have been visited.
        let mut stack: Vec<_> = named.map(|(&number, _)| (number, false)).collect();
        while let Some((number, has_members)) = stack.pop() {
            let resolved = if has_members {
                self.new_tbaa_type(number)
            } else if self.tbaa_entry(number).is_none() {
                stack.push((number, true));
                let members = self.type_operands(number).into_iter().flat_map(|(_, rest)| rest);
                stack.extend(members.filter_map(Metadata::number).map(|member| (member, false)));
                // What a node on a cycle finds when it comes back here.
                None
            } else {
                continue;
            };
            Arc::make_mut(&mut self.own).tbaa_types.insert(number, resolved);
        }
    }

    pub(crate) fn tbaa_tag(&self, tag: &Metadata) -> Option<TbaaTag> {
        let [base, access, offset, ..] = self.operands(tag) else { return None };
        let base = self.tbaa_type(base)?.ty.clone();
        let access = self.tbaa_type(access)?.ty.clone();
        TbaaTag::new(base, access, offset.small_int()?)
    }

    fn new_tbaa_type(&self, number: u32) -> Option<ResolvedType> {
        let (name, operands) = self.type_operands(number)?;
        let mut members = Vec::new();
        let mut height = 0;
        for pair in operands.chunks(2) {
            let member = self.tbaa_type(&pair[0])?;
            let offset = match pair {
                [_, offset] => offset.small_int()?,
                // Only a scalar may leave it out.
                _ => members.is_empty().then_some(0)?,
            };
            members.push((offset, member.ty.clone()));
            height = height.max(member.height + 1);
        }
        if height > MAX_NESTING || !members.is_sorted_by_key(|&(offset, _)| offset) {
            return None;
        }
        let ty = Hashed::new(TbaaType { name: name.clone(), members: members.into() });
        Some(ResolvedType { ty, height })
    }

    fn type_operands(&self, number: u32) -> Option<(&Name, &[Metadata])> {
        match self.operands(self.get(number)?) {
            [Metadata::String(name), members @ ..] => Some((name, members)),
            _ => None,
        }
    }

    fn tbaa_type(&self, node: &Metadata) -> Option<&ResolvedType> {
        self.tbaa_entry(node.number()?)?.as_ref()
    }

    fn tbaa_entry(&self, number: u32) -> Option<&Option<ResolvedType>> {
        let inherited = || self.inherited.as_ref()?.tbaa_types.get(&number);
        self.own.tbaa_types.get(&number).or_else(inherited)
    }
}
