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
        let count = function.inst_count();
        let mut starts = vec![0u32; count + 1];
        for (_, inst) in function.insts() {
            function
                .for_each_operand_padded(inst.op, |used| starts[used.index_or_spare(count)] += 1);
        }
        let mut total = 0;
        for start in &mut starts[..count] {
            total += *start;
            *start = total;
        }
        // Each run is filled from its end, which leaves its entry in `starts` at its start. The
        // users of constants land in a spare place after the last run.
        starts[count] += total;
        let mut users = vec![InstId::new(0); total as usize + 1];
        for (user, inst) in function.insts().rev() {
            function.for_each_operand_padded(inst.op, |used| {
                let start = &mut starts[used.index_or_spare(count)];
                *start -= 1;
                users[(*start).min(total) as usize] = user;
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
