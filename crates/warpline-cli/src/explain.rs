//! The report of `warpline explain`, and the wording that its two forms share.

mod graph;
pub(crate) mod html;
pub(crate) mod text;
pub(crate) mod usage;

use warpline::history::{History, Loop, PassRun, Recurrence, Remark, Snapshot, StackVariable};

use self::usage::Usage;
use crate::files::shorten;

pub(crate) struct Subject {
    pub(crate) history: History,
    /// For a kernel, if there is a ptxas.
    pub(crate) usage: Option<Usage>,
}

impl Subject {
    fn kind(&self) -> &'static str {
        if self.history.is_kernel { "kernel" } else { "function" }
    }

    /// What people ask first, as rows of a heading and a value.
    fn summary(&self) -> Vec<(&'static str, String)> {
        let History { stack, loops, .. } = &self.history;
        let registers = match self.usage {
            Some(usage) => ("ptxas", usage.to_string()),
            None => ("registers", format!("about {}, by estimate", self.history.end().pressure)),
        };
        let mut rows = vec![registers];
        // Inlining and unrolling make copies, of which one says all.
        for row in stack.iter().map(summarize_variable).chain(loops.iter().map(summarize_loop)) {
            if !rows.contains(&row) {
                rows.push(row);
            }
        }
        rows
    }

    /// More such rows.
    fn figures(&self) -> Vec<(&'static str, String)> {
        let History { start, code, inlined, symbol, name, .. } = &self.history;
        let end = self.history.end();
        let lines = code.iter().flat_map(|stretch| stretch.ptx.lines()).map(str::trim);
        let ptx = lines.filter(|line| line.ends_with(';') && !line.starts_with('.')).count();
        let rows = [
            (symbol != name).then(|| ("symbol", symbol.clone())),
            (!inlined.is_empty()).then(|| ("inlined", inlined.join(", "))),
            Some((
                "instructions",
                format!("{}, then {ptx} in PTX", change(start.instructions, end.instructions)),
            )),
            Some(("register pressure", change(start.pressure, end.pressure))),
        ];
        rows.into_iter().flatten().collect()
    }

    fn describe_loop(&self, it: &Loop) -> String {
        let label = &self.history.blocks[it.header].label;
        match &it.trip_count {
            Some(count) => format!("loop {label} at {} runs {count} times", shorten(&it.place)),
            None => format!("loop {label} at {} has no known trip count", shorten(&it.place)),
        }
    }

    fn passes_that_spoke(&self) -> impl Iterator<Item = (&Snapshot, &PassRun)> {
        self.history.steps().filter(|(_, pass)| pass.result.is_some() || !pass.remarks.is_empty())
    }
}

fn summarize_variable(variable: &StackVariable) -> (&'static str, String) {
    let StackVariable { name, bytes, obstacle, place, .. } = variable;
    let size = bytes.map(|bytes| format!(", {bytes} bytes")).unwrap_or_default();
    ("on the stack", format!("`{name}`{size}: at {}, {obstacle}", shorten(place)))
}

fn summarize_loop(it: &Loop) -> (&'static str, String) {
    let heading = if it.is_partly_unrolled { "unrolled in part" } else { "not unrolled" };
    (heading, format!("the loop at {}: {}", shorten(&it.place), it.obstacle))
}

fn describe_recurrence(Recurrence { value, start, step, .. }: &Recurrence) -> String {
    format!("{value} starts at {start} and steps by {step}")
}

fn describe_effect(before: &Snapshot, pass: &PassRun) -> String {
    let Some(after) = &pass.result else { return "no change".into() };
    let instructions = change(before.instructions, after.instructions);
    format!("instructions {instructions}, pressure {}", change(before.pressure, after.pressure))
}

/// The verb, and what follows it.
fn describe_remark(remark: Remark) -> (&'static str, &'static str) {
    match remark {
        Remark::Rewrote(what) => ("rewrote", what),
        Remark::Declined(why) => ("declined", why),
    }
}

fn change<T: std::fmt::Display + PartialEq>(before: T, after: T) -> String {
    if before == after { before.to_string() } else { format!("{before} → {after}") }
}
