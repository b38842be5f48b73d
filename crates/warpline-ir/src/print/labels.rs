//! The names that a listing gives to values and blocks.

use std::fmt::{self, Display};

use rustc_hash::{FxHashMap, FxHashSet};

use super::constants;
use super::syntax::bare;
use crate::{BlockId, Function, InstId, LocalNames, Name, Op, Table, Type, Value};

/// What a listing calls a function's values and blocks, each with its `%`.
pub struct Labels<'a> {
    pub(super) function: &'a Function,
    pub(super) values: Table<InstId, String>,
    blocks: Table<BlockId, String>,
}

impl<'a> Labels<'a> {
    /// Where several things stem from one in the source, the last gets its name unchanged.
    pub fn new(function: &'a Function, names: &LocalNames) -> Labels<'a> {
        let source_names = names.values.values().iter().chain(&names.labels).flatten();
        let reserved: FxHashSet<&[u8]> = source_names.map(Name::as_bytes).collect();
        let mut copies = FxHashMap::<Name, u32>::default();
        let mut claim = |name: &Option<Name>| -> String {
            let Some(name) = name else { return String::new() };
            let mut spelling = name.as_bytes().to_vec();
            let count = copies.entry(name.clone()).or_default();
            *count += 1;
            if *count > 1 {
                spelling.extend(format!(".{}", *count - 1).bytes());
                while reserved.contains(&spelling[..]) {
                    spelling.push(b'_');
                }
            }
            format!("%{}", bare(&spelling))
        };
        let mut labels = Labels {
            function,
            values: function.inst_table(String::new()),
            blocks: function.block_table(String::new()),
        };
        for block in function.blocks() {
            labels.blocks[block] =
                claim(names.labels.get(function[block].label as usize).unwrap_or(&None));
        }
        let params = function.insts().take(function.header.signature.params.len());
        let others = function.insts().rev().filter(|(_, inst)| !matches!(inst.op, Op::Param(_)));
        for (id, inst) in params.chain(others).filter(|(_, inst)| inst.ty != Type::Void) {
            labels.values[id] = claim(names.values.get(inst.origin).unwrap_or(&None));
        }
        labels.number_the_rest();
        labels
    }

    pub fn given(
        function: &'a Function,
        values: Table<InstId, String>,
        blocks: Table<BlockId, String>,
    ) -> Labels<'a> {
        Labels { function, values, blocks }
    }

    fn number_the_rest(&mut self) {
        let function = self.function;
        let mut numbers = 0u32..;
        let mut number = |label: &mut String| {
            if label.is_empty() {
                *label = format!("%{}", numbers.next().unwrap_or(0));
            }
        };
        function.params().for_each(|(id, _)| number(&mut self.values[id]));
        for block in function.blocks() {
            number(&mut self.blocks[block]);
            for id in function.insts_in(block).filter(|&id| function[id].ty != Type::Void) {
                number(&mut self.values[id]);
            }
        }
    }

    pub fn block(&self, block: BlockId) -> &str {
        &self.blocks[block]
    }

    pub fn value(&self, value: Value) -> impl Display {
        fmt::from_fn(move |f| match (value.as_inst(), value.as_const()) {
            (Some(id), _) => f.write_str(&self.values[id]),
            (_, id) => id.map_or(Ok(()), |id| constants::constant(f, self.function, id)),
        })
    }

    pub(super) fn typed(&self, value: Value) -> impl Display {
        let ty = self.function.types.display(self.function.type_of(value));
        fmt::from_fn(move |f| write!(f, "{ty} {}", self.value(value)))
    }
}
