//! The form of a function that does not show how it came about.
//!
//! Passes leave unused entries in the pools, and origins count instructions that are long gone. So
//! two sources that simplify to the same code give functions that differ. Their canonical forms are
//! equal, which lets a change stop there.

use std::sync::Arc;

use crate::{
    BlockId, DataFlowGraph, Function, Header, Id, Importer, Inst, Origin, Table, Types, Value,
};

/// What the origins and labels of a canonical function stand for.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Origins {
    insts: Vec<Origin>,
    labels: Vec<u32>,
}

impl Function {
    /// Pools hold only what is used, in order of first use, and each instruction and block is its
    /// own origin.
    pub fn canonical(&self) -> (Function, Origins) {
        let types = Types::new(self.types.layout().clone());
        let mut dfg = DataFlowGraph::new(self.header.clone(), types, self.inst_count());
        let mut importer = Importer::new(self, 0);
        let signature = importer.signature(&mut dfg, &self.header.signature);
        if signature != self.header.signature {
            dfg.header = Arc::new(Header { signature, ..Header::clone(&self.header) });
        }
        for (id, &inst) in self.insts() {
            let inst = Inst { origin: Origin::new(id.index()), ..inst };
            let inst = importer.inst_into(&mut dfg, inst, Value::from);
            dfg.insts.push(inst);
        }
        let mut blocks: Table<BlockId, _> = self.blocks.clone();
        for block in self.blocks() {
            blocks[block].label = block.index() as u32;
        }
        let origins = Origins {
            insts: self.insts().map(|(_, inst)| inst.origin).collect(),
            labels: self.blocks().map(|block| self[block].label).collect(),
        };
        (Function { dfg, blocks, parents: self.parents.clone(), cfg: self.cfg.clone() }, origins)
    }
}

impl Origins {
    /// The origin that an instruction had before its function was made canonical.
    pub fn get(&self, origin: Origin) -> Origin {
        self.insts[origin.index()]
    }

    /// The canonical function, or one that passes have made of it, with the earlier origins and labels.
    pub fn restore(&self, function: &Function) -> Function {
        let mut function = function.clone();
        for inst in function.dfg.insts.values_mut() {
            inst.origin = self.get(inst.origin);
        }
        for block in function.blocks.values_mut() {
            block.label = self.labels[block.label as usize];
        }
        function
    }
}
