//! The report for a terminal.

use std::fmt::{self, Display, Formatter};

use super::{Subject, describe_effect, describe_recurrence, describe_remark};
use crate::files::shorten;

/// Of the instructions that share a remark, it shows at most `examples`.
pub(crate) fn report(subjects: &[Subject], examples: usize) -> String {
    let overview = fmt::from_fn(|f| overview(f, subjects)).to_string();
    let sections = subjects.iter().map(|it| fmt::from_fn(|f| section(f, it, examples)).to_string());
    [overview].into_iter().chain(sections).collect::<Vec<_>>().join("\n")
}

fn overview(f: &mut Formatter, subjects: &[Subject]) -> fmt::Result {
    for subject in subjects {
        let history = &subject.history;
        line(
            f,
            0,
            format_args!("{} {} at {}", subject.kind(), history.name, shorten(&history.place)),
        )?;
        for (heading, value) in subject.summary() {
            line(f, 1, format_args!("{heading}: {value}"))?;
        }
    }
    Ok(())
}

fn section(f: &mut Formatter, subject: &Subject, examples: usize) -> fmt::Result {
    let history = &subject.history;
    line(f, 0, format_args!("passes on {}", history.name))?;
    for (heading, value) in subject.figures() {
        line(f, 1, format_args!("{heading}: {value}"))?;
    }
    for it in &history.loops {
        let depth = it.depth.min(8) as usize;
        line(f, depth, subject.describe_loop(it))?;
        it.recurrences.iter().try_for_each(|it| line(f, depth + 1, describe_recurrence(it)))?;
    }
    for (before, pass) in subject.passes_that_spoke() {
        line(f, 1, format_args!("{}: {}", pass.name, describe_effect(before, pass)))?;
        for (remark, instructions) in &pass.remarks {
            let (verb, text) = describe_remark(*remark);
            line(f, 2, format_args!("{verb} {}: {text}", instructions.len()))?;
            for instruction in instructions.iter().take(examples) {
                line(f, 3, format_args!("{}  {}", shorten(&instruction.place), instruction.text))?;
            }
            if instructions.len() > examples {
                line(f, 3, format_args!("and {} more", instructions.len() - examples))?;
            }
        }
    }
    Ok(())
}

/// A name may hold any byte, and must not steer the terminal.
fn line(f: &mut Formatter, depth: usize, text: impl Display) -> fmt::Result {
    writeln!(f, "{}{}", "  ".repeat(depth), text.to_string().replace(char::is_control, "\u{fffd}"))
}
