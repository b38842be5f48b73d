//! For each instruction, those that use its result.

use warpline_ir::{Function, Id, InstId, Table, Value};

#[derive(Debug, PartialEq, Eq)]
pub struct Uses {
    /// The users of instruction `i` are `users[starts[i]..starts[i + 1]]`.
    starts: Vec<u32>,
    users: Vec<InstId>,
}

impl Uses {
    pub fn new(function: &Function) -> Uses {
        let mut starts = vec![0u32; function.inst_count() + 1];
        for (_, inst) in function.insts() {
            function.for_each_operand(inst.op, |operand| {
                if let Some(used) = operand.as_inst() {
                    starts[used.index()] += 1;
                }
            });
        }
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        // Each run is filled from its end, which leaves its entry in `starts` at its start.
        let mut users = vec![InstId::new(0); total as usize];
        for (user, inst) in function.insts().rev() {
            function.for_each_operand(inst.op, |operand| {
                if let Some(used) = operand.as_inst() {
                    starts[used.index()] -= 1;
                    users[starts[used.index()] as usize] = user;
                }
            });
        }
        Uses { starts, users }
    }

    /// How many uses each instruction has.
    pub fn counts(&self) -> Table<InstId, u32> {
        self.starts.array_windows().map(|[start, end]| end - start).collect()
    }

    /// In program order, once for each use. Empty for an instruction that an editor has added.
    #[inline]
    pub fn users(&self, id: InstId) -> &[InstId] {
        match self.starts.get(id.index()..id.index() + 2) {
            Some(&[start, end]) => &self.users[start as usize..end as usize],
            _ => &[],
        }
    }

    /// Whether `value` is an instruction with exactly one use.
    #[inline]
    pub fn is_single(&self, value: Value) -> bool {
        value.as_inst().is_some_and(|id| self.users(id).len() == 1)
    }
}
