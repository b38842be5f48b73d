//! Walks a function's stages in the database, and writes down what each pass did.

mod names;
mod sources;
mod unrolling;

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use warpline_ir::print::{self, Labels};
use warpline_ir::{BlockId, Function, Id, InstId, Op, Origin, Origins, Table};
use warpline_opt::analysis::{LoopId, Pressure, extent};
use warpline_opt::{Analyses, Pass, Remark, obstacles};
use warpline_ptx::Code;

use self::names::Namer;
use self::sources::Sources;
use self::unrolling::Unrolling;
use super::{Errors, Module, places, with_source_origins};
use crate::Diagnostic;
use crate::db::open::Item;
use crate::db::sealed::{self, Body};
use crate::db::{Database, bottom_up, program, steps};
use crate::demangle::readable;
use crate::history::{
    self, Block, History, Instruction, Loop, PassRun, Recurrence, Snapshot, StackVariable, Stretch,
};

/// Of the functions for whose symbol and readable name `is_wanted` holds.
pub(crate) fn histories(
    db: &Database,
    is_wanted: &(dyn Fn(&str, &str) -> bool + Sync),
) -> Result<Vec<History>, Errors> {
    let module = Module::read(db)?.simplify(false)?;
    let globals = &module.linked.module;
    let histories = module.each_function(|db, item| {
        let symbol = bottom_up::source_body(db, item).function(db).header.name.to_string();
        is_wanted(&symbol, &readable(&symbol)).then(|| history(db, globals, item)).transpose()
    })?;
    Ok(histories.into_iter().flatten().collect())
}

fn history<'db>(
    db: &'db Database,
    module: &warpline_ir::Module,
    item: Item<'db>,
) -> Result<History, Diagnostic> {
    let source = bottom_up::source_body(db, item);
    let simplified = bottom_up::simplified(db, item);
    let runs = runs_with_results(db, item);
    let sources = Sources::new(db, item);
    let mut namer = Namer::default();
    let mut stage_of = |body, function| {
        let labels = namer.labels(function, &sources);
        Stage {
            db,
            body,
            function,
            lines: print::lines(module, &labels),
            labels,
            sources: &sources,
        }
    };
    let mut stage = stage_of(source, source.function(db));
    let start = stage.snapshot();
    let mut passes = Vec::new();
    let mut trip_counts = FxHashMap::default();
    let mut unrolling = Unrolling::default();
    let mut stack = None;
    for (index, (run, result)) in runs.iter().enumerate() {
        let remarks = run.pass.map(|pass| run.before.remarks(db, pass)).unwrap_or_default();
        unrolling.observe(run.pass, stage.function(), &run.before.analyses(db), &remarks);
        let mut remarks = stage.group(remarks, result.is_some());
        if let Some(result) = result {
            // A pass may turn a loop's test into one from which the count can no longer be read.
            trip_counts.extend(stage.trip_counts());
            stage = stage_of(run.after, result);
        }
        if let Some(pass) =
            run.pass.filter(|_| runs[index + 1..].iter().all(|it| it.0.pass != run.pass))
        {
            let leftovers = pass.leftovers(stage.function(), &run.after.analyses(db));
            remarks.extend(stage.group(leftovers, result.is_some()));
            // Later passes merge slots, and hide their indices in pointers that step.
            if pass == Pass::Sroa {
                stack = Some(stage.stack_variables());
            }
        }
        let name = run.pass.map_or("inline", |pass| pass.name());
        passes.push(PassRun { name, result: result.as_ref().map(|_| stage.snapshot()), remarks });
    }
    trip_counts.extend(stage.trip_counts());
    let code = sealed::emit(db, sealed::lowered(db, simplified)).clone();
    let code = code.map_err(|error| places::report_emission(db, item, error))?;
    let header = &source.function(db).header;
    Ok(History {
        symbol: header.name.to_string(),
        name: readable(&header.name.to_string()),
        is_kernel: header.is_kernel,
        place: sources.place_of_function(),
        inlined: inlined_names(db, item),
        start,
        passes,
        blocks: stage.blocks(),
        loops: stage.loops(&trip_counts, &unrolling),
        stack: stack.filter(|_| stage.slots().next().is_some()).unwrap_or_default(),
        code: stage.stretches(&code, &bottom_up::outcome(db, item).origins),
    })
}

/// Each run of a pass, with the function that it made if it changed anything. Most functions need
/// no legalizing, so those passes are named only where they did something.
fn runs_with_results<'db>(
    db: &'db Database,
    item: Item<'db>,
) -> Vec<(steps::PassRun<'db>, Option<Function>)> {
    let mut runs = Vec::new();
    for run in steps::simplification(db, item) {
        let result = (run.before != run.after).then(|| Function::clone(run.after.function(db)));
        if result.is_some() || !run.pass.is_some_and(|pass| pass.legalizes()) {
            runs.push((run, result));
        }
    }
    for run in steps::lowering(db, bottom_up::simplified(db, item)) {
        runs.push((
            run,
            (run.before != run.after).then(|| with_source_origins(db, item, run.after)),
        ));
    }
    runs
}

/// Of the callees that were copied into it, at any depth.
fn inlined_names(db: &Database, item: Item<'_>) -> Vec<String> {
    let mut seen = BTreeSet::new();
    let mut worklist = vec![item];
    while let Some(caller) = worklist.pop() {
        for site in &bottom_up::outcome(db, caller).sites {
            if seen.insert(&site.callee) {
                worklist.extend(program::definition(db, &site.callee));
            }
        }
    }
    let names: BTreeSet<_> = seen.into_iter().map(|name| readable(&name.to_string())).collect();
    names.into_iter().collect()
}

struct Stage<'a, 'db> {
    db: &'db Database,
    body: Body<'db>,
    /// The body's function, with the origins that the sources know.
    function: &'a Function,
    labels: Labels<'a>,
    lines: Table<InstId, String>,
    sources: &'a Sources<'db>,
}

impl Stage<'_, '_> {
    fn function(&self) -> &Function {
        self.function
    }

    /// Without the parameters.
    fn insts_in(&self, block: BlockId) -> impl Iterator<Item = InstId> {
        self.function()
            .insts_in(block)
            .filter(|&id| !matches!(self.function()[id].op, Op::Param(_)))
    }

    fn snapshot(&self) -> Snapshot {
        let function = self.function();
        let mut ir = String::new();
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
    ) -> Vec<(history::Remark, Vec<Instruction>)> {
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
        let public = |remark| match remark {
            Remark::Rewrote(what) => history::Remark::Rewrote(what),
            Remark::Declined(why) => history::Remark::Declined(why),
        };
        groups.into_iter().map(|(remark, instructions)| (public(remark), instructions)).collect()
    }

    /// By the label of each loop's header.
    fn trip_counts(&self) -> Vec<(String, String)> {
        let function = self.function();
        let analyses = self.body.analyses(self.db);
        let loops = analyses.loops();
        let count = |id| {
            let trips = analyses.scev().trip_count(function, loops, analyses.dominators(), id)?;
            Some((
                self.labels.block(loops[id].header).into(),
                trips.display(function, &self.labels),
            ))
        };
        loops.ids().filter_map(count).collect()
    }

    fn blocks(&self) -> Vec<Block> {
        let function = self.function();
        let analyses = self.body.analyses(self.db);
        let block = |block| Block {
            label: self.labels.block(block).to_owned(),
            instructions: self.insts_in(block).count(),
            successors: function.cfg().successors(block).iter().map(|to| to.index()).collect(),
            loop_depth: analyses.loops().depth(block),
        };
        function.blocks().map(block).collect()
    }

    fn loops(&self, trip_counts: &FxHashMap<String, String>, unrolling: &Unrolling) -> Vec<Loop> {
        let function = self.function();
        let analyses = self.body.analyses(self.db);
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
            is_partly_unrolled: unrolling.is_partial(function, loops, id),
            obstacle: unrolling.obstacle(function, &analyses, id),
        };
        loops.layout().iter().filter_map(|&block| loops.headed_by(block)).map(describe).collect()
    }

    fn slots(&self) -> impl Iterator<Item = InstId> {
        let insts = self.function().insts();
        insts.filter(|(_, inst)| matches!(inst.op, Op::Alloca { .. })).map(|(id, _)| id)
    }

    fn stack_variables(&self) -> Vec<StackVariable> {
        let function = self.function();
        let analyses = self.body.analyses(self.db);
        let describe = |slot: InstId| {
            let (user, obstacle) = obstacles::to_promotion(function, analyses.uses(), slot);
            StackVariable {
                name: (self.sources.variable_name(function[slot].origin))
                    .unwrap_or_else(|| self.labels.value(slot.into()).to_string()),
                bytes: extent(function, function[slot].op).map(|(size, _)| size),
                obstacle,
                place: self.sources.place(function[user].origin),
            }
        };
        self.slots().map(describe).collect()
    }

    fn recurrence(&self, within: LoopId, phi: InstId) -> Option<Recurrence> {
        let function = self.function();
        let analyses = self.body.analyses(self.db);
        let scev = analyses.scev();
        let bits = warpline_opt::analysis::width(function, function[phi].ty)?;
        let value = scev.of(function, phi.into());
        let recurrence = scev.recurrence(function, analyses.loops(), within, &value, bits)?;
        let [start, step] = [&recurrence.start, &recurrence.step]
            .map(|part| part.display(function, &self.labels, bits).to_string());
        Some(Recurrence { value: self.labels.value(phi.into()).to_string(), start, step })
    }

    /// An instruction that has no code of its own is shown with the next that has.
    fn stretches(&self, code: &Code, origins: &Origins) -> Vec<Stretch> {
        let function = self.function();
        let mut stretches = Vec::<(Option<Origin>, String)>::new();
        for (origin, ptx) in code.split_by_origin() {
            let origin = origin.map(|origin| origins.get(origin));
            match stretches.last_mut() {
                Some((last, text)) if *last == origin => text.push_str(&ptx),
                _ => stretches.push((origin, ptx)),
            }
        }
        let emitted: BTreeSet<_> = stretches.iter().filter_map(|&(origin, _)| origin).collect();
        let mut ir = FxHashMap::<Origin, String>::default();
        for block in function.blocks() {
            let mut pending = format!("{}:\n", &self.labels.block(block)[1..]);
            let mut last = None;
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
