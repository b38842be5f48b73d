//! Walks a function's stages in the database, and writes down what each pass did.

mod names;
mod sources;

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use warpline_ir::print::{self, Labels};
use warpline_ir::{BlockId, Function, Id, InstId, Op, Origin, Table};
use warpline_opt::analysis::{LoopId, Pressure};
use warpline_opt::{Analyses, Remark};
use warpline_ptx::Code;

use self::names::Namer;
use self::sources::Sources;
use super::{Errors, Module, places};
use crate::Diagnostic;
use crate::db::Database;
use crate::db::open::Item;
use crate::db::program;
use crate::db::sealed::{self, Body};
use crate::demangle::readable;
use crate::history::{Block, History, Instruction, Loop, PassRun, Recurrence, Snapshot, Stretch};

/// Of the functions for whose symbol and readable name `is_wanted` holds.
pub(crate) fn histories(
    db: &Database,
    is_wanted: &(dyn Fn(&str, &str) -> bool + Sync),
) -> Result<Vec<History>, Errors> {
    let module = Module::read(db)?;
    let globals = &module.linked.module;
    let histories = module.each_function(|db, item, unit| {
        let symbol = unit.function(db).header.name.to_string();
        is_wanted(&symbol, &readable(&symbol)).then(|| history(db, globals, item, unit)).transpose()
    })?;
    Ok(histories.into_iter().flatten().collect())
}

fn history<'db>(
    db: &'db Database,
    module: &warpline_ir::Module,
    item: Item<'db>,
    unit: Body<'db>,
) -> Result<History, Diagnostic> {
    let (sources, mut namer) = (Sources::new(db, item), Namer::default());
    let mut stage_of = |body: Body<'db>| {
        let labels = namer.labels(body.function(db), &sources);
        Stage { db, body, lines: print::lines(module, &labels), labels, sources: &sources }
    };
    let mut stage = stage_of(unit);
    let (start, mut passes, mut trip_counts) = (stage.snapshot(), Vec::new(), FxHashMap::default());
    let mut runs = sealed::retrace(db, unit).into_iter();
    while let Some((pass, result, remarks)) = runs.next() {
        let has_changed = result != stage.body;
        let mut remarks = stage.group(remarks, has_changed);
        if has_changed {
            // A pass may turn a loop's test into one from which the count can no longer be read.
            trip_counts.extend(stage.trip_counts());
            stage = stage_of(result);
        }
        if runs.as_slice().iter().all(|&(later, ..)| later != pass) {
            remarks.extend(stage.group(pass.leftovers(stage.function()), has_changed));
        }
        let result = has_changed.then(|| stage.snapshot());
        passes.push(PassRun { name: pass.name(), result, remarks });
    }
    trip_counts.extend(stage.trip_counts());
    let code = sealed::emit(db, stage.body).as_ref().map_err(|refusal| {
        Diagnostic::error(&refusal.message, places::of_origin(db, item, refusal.origin))
    })?;
    let header = &unit.function(db).header;
    let callees = program::inlined_callees(db, item).map(|name| readable(&name.to_string()));
    Ok(History {
        symbol: header.name.to_string(),
        name: readable(&header.name.to_string()),
        is_kernel: header.is_kernel,
        place: sources.place_of_function(),
        inlined: callees.collect::<BTreeSet<_>>().into_iter().collect(),
        start,
        passes,
        blocks: stage.blocks(),
        loops: stage.loops(&trip_counts),
        code: stage.stretches(code),
    })
}

struct Stage<'a, 'db> {
    db: &'db Database,
    body: Body<'db>,
    labels: Labels<'db>,
    lines: Table<InstId, String>,
    sources: &'a Sources<'db>,
}

impl Stage<'_, '_> {
    fn function(&self) -> &Function {
        self.body.function(self.db)
    }

    /// Without the parameters.
    fn insts_in(&self, block: BlockId) -> impl Iterator<Item = InstId> {
        self.function()
            .insts_in(block)
            .filter(|&id| !matches!(self.function()[id].op, Op::Param(_)))
    }

    fn snapshot(&self) -> Snapshot {
        let (function, mut ir) = (self.function(), String::new());
        for block in function.blocks() {
            ir.extend([&self.labels.block(block)[1..], ":\n"]);
            self.insts_in(block).for_each(|id| ir.extend(["  ", &self.lines[id], "\n"]));
        }
        Snapshot {
            ir,
            instructions: function.inst_count() - function.params().count(),
            pressure: Pressure::peak(function, self.body.analyses(self.db).liveness()),
        }
    }

    /// A pass may find that its rewrites come to nothing, and a rewrite answers earlier objections.
    fn group(
        &self,
        mut remarks: Vec<(InstId, Remark)>,
        has_changed: bool,
    ) -> Vec<(Remark, Vec<Instruction>)> {
        let is_declined = |remark| matches!(remark, Remark::Declined(_));
        remarks.retain(|&(_, remark)| has_changed || is_declined(remark));
        remarks.sort_by_key(|&(id, remark)| (id, is_declined(remark)));
        remarks.dedup_by_key(|&mut (id, _)| id);
        let mut groups = Vec::<(Remark, Vec<Instruction>)>::new();
        for (id, remark) in remarks {
            let place = self.sources.place(self.function()[id].origin);
            let instruction = Instruction { place, text: self.lines[id].clone() };
            match groups.iter_mut().find(|(known, _)| *known == remark) {
                Some((_, instructions)) => instructions.push(instruction),
                None => groups.push((remark, vec![instruction])),
            }
        }
        groups.sort_by_key(|&(remark, _)| is_declined(remark));
        groups
    }

    /// By the label of each loop's header.
    fn trip_counts(&self) -> Vec<(String, String)> {
        let (function, analyses) = (self.function(), self.body.analyses(self.db));
        let loops = analyses.loops();
        let count = |id| {
            let trips = analyses.scev().trip_count(function, loops, id)?;
            Some((
                self.labels.block(loops[id].header).into(),
                trips.display(function, &self.labels),
            ))
        };
        loops.ids().filter_map(count).collect()
    }

    fn blocks(&self) -> Vec<Block> {
        let (function, analyses) = (self.function(), self.body.analyses(self.db));
        let block = |block| Block {
            label: self.labels.block(block).to_owned(),
            instructions: self.insts_in(block).count(),
            successors: function.cfg().successors(block).iter().map(|to| to.index()).collect(),
            loop_depth: analyses.loops().depth(block),
        };
        function.blocks().map(block).collect()
    }

    fn loops(&self, trip_counts: &FxHashMap<String, String>) -> Vec<Loop> {
        let (function, analyses) = (self.function(), self.body.analyses(self.db));
        let loops = analyses.loops();
        let describe = |id: LoopId| Loop {
            header: loops[id].header.index(),
            depth: loops[id].depth,
            place: self.sources.place(function[function.terminator(loops[id].latches[0])].origin),
            trip_count: trip_counts.get(self.labels.block(loops[id].header)).cloned(),
            recurrences: function
                .phis(loops[id].header)
                .filter_map(|(phi, _)| self.recurrence(id, phi))
                .collect(),
        };
        loops.layout().iter().filter_map(|&block| loops.headed_by(block)).map(describe).collect()
    }

    fn recurrence(&self, within: LoopId, phi: InstId) -> Option<Recurrence> {
        let (function, analyses) = (self.function(), self.body.analyses(self.db));
        let (scev, bits) =
            (analyses.scev(), warpline_opt::analysis::width(function, function[phi].ty)?);
        let value = scev.of(function, phi.into());
        let recurrence = scev.recurrence(function, analyses.loops(), within, &value, bits)?;
        let [start, step] = [&recurrence.start, &recurrence.step]
            .map(|part| part.display(function, &self.labels, bits).to_string());
        Some(Recurrence { value: self.labels.value(phi.into()).to_string(), start, step })
    }

    /// An instruction that has no code of its own is shown with the next that has.
    fn stretches(&self, code: &Code) -> Vec<Stretch> {
        let (function, stretches) = (self.function(), code.stretches());
        let emitted: BTreeSet<_> = stretches.iter().filter_map(|&(origin, _)| origin).collect();
        let mut ir = FxHashMap::<Origin, String>::default();
        for block in function.blocks() {
            let (mut pending, mut last) = (format!("{}:\n", &self.labels.block(block)[1..]), None);
            for id in self.insts_in(block) {
                pending.extend(["  ", &self.lines[id], "\n"]);
                if emitted.contains(&function[id].origin) {
                    let origin = *last.insert(function[id].origin);
                    ir.entry(origin).or_default().push_str(&std::mem::take(&mut pending));
                }
            }
            last.inspect(|&origin| ir.entry(origin).or_default().push_str(&pending));
        }
        let stretch = |(origin, ptx): (Option<Origin>, String)| Stretch {
            place: origin.map(|origin| self.sources.place(origin)).unwrap_or_default(),
            ir: origin.and_then(|origin| ir.remove(&origin)).unwrap_or_default(),
            ptx,
        };
        stretches.into_iter().map(stretch).collect()
    }
}
