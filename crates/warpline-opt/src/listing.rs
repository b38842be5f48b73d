//! Analyses as text, for `print<...>`.

use std::fmt::{self, Display};

use warpline_ir::print::Labels;
use warpline_ir::{Function, LocalNames};

use crate::Analyses;
use crate::analysis::{LoopId, width};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Listing {
    Dominators,
    Loops,
    ScalarEvolution,
}

impl Listing {
    pub const ALL: &[Listing] = &[Listing::Dominators, Listing::Loops, Listing::ScalarEvolution];

    pub fn name(self) -> &'static str {
        match self {
            Listing::Dominators => "print<domtree>",
            Listing::Loops => "print<loops>",
            Listing::ScalarEvolution => "print<scalar-evolution>",
        }
    }

    pub fn of(self, function: &Function, analyses: &dyn Analyses, names: &LocalNames) -> String {
        let lister = Lister { function, analyses, labels: Labels::new(function, names) };
        let listing = fmt::from_fn(|f| match self {
            Listing::Dominators => lister.dominators(f),
            Listing::Loops => lister.loops(f),
            Listing::ScalarEvolution => lister.scalar_evolution(f),
        });
        format!("{} of @{}:\n{listing}", self.name(), function.header.name)
    }
}

struct Lister<'a> {
    function: &'a Function,
    analyses: &'a dyn Analyses,
    labels: Labels<'a>,
}

impl Lister<'_> {
    fn dominators(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let dominators = self.analyses.dominators();
        let mut depths = self.function.block_table(0);
        dominators.preorder().iter().try_for_each(|&block| {
            depths[block] = dominators.parent(block).map_or(0, |parent| depths[parent]) + 1;
            writeln!(f, "  [{}] {}", depths[block], self.labels.block(block))
        })
    }

    fn loop_name(&self, id: LoopId) -> impl Display {
        self.labels.block(self.analyses.loops()[id].header)
    }

    fn loops(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let loops = self.analyses.loops();
        loops.ids().try_for_each(|id| {
            let blocks: Vec<_> =
                loops.blocks(id).iter().map(|&block| self.labels.block(block)).collect();
            writeln!(
                f,
                "  loop {} at depth {}: {}",
                self.loop_name(id),
                loops[id].depth,
                blocks.join(", ")
            )
        })
    }

    fn scalar_evolution(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let function = self.function;
        let scev = self.analyses.scev();
        let loops = self.analyses.loops();
        for (id, inst) in function.insts().skip(function.header.signature.params.len()) {
            let Some(bits) = width(function, inst.ty) else { continue };
            let expression = scev.of(function, id.into());
            write!(
                f,
                "  {} = {}",
                self.labels.value(id.into()),
                expression.display(function, &self.labels, bits)
            )?;
            if let Some(within) = loops.innermost(function.block_of(id))
                && let Some(recurrence) =
                    scev.recurrence(function, loops, within, &expression, bits)
                && !recurrence.step.is_zero()
            {
                write!(
                    f,
                    " = {}<{}>",
                    recurrence.display(function, &self.labels, bits),
                    self.loop_name(within)
                )?;
            }
            writeln!(f)?;
        }
        loops.ids().try_for_each(|id| {
            match scev.trip_count(function, loops, self.analyses.dominators(), id) {
                Some(trips) => writeln!(
                    f,
                    "  loop {} runs {} times",
                    self.loop_name(id),
                    trips.display(function, &self.labels)
                ),
                None => writeln!(f, "  loop {} has no known trip count", self.loop_name(id)),
            }
        })
    }
}
