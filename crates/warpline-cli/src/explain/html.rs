//! The report as one page that needs no script and no other file. `html!` escapes all it is given.

use imara_diff::{Algorithm, BasicLineDiffPrinter, Diff, InternedInput, UnifiedDiffConfig};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use warpline::history::{PassRun, Snapshot};

use super::{Subject, describe_effect, describe_recurrence, describe_remark, graph};
use crate::files::shorten;

const CONTEXT_LINES: u32 = 3;

pub(crate) fn page(title: &str, subjects: &[Subject]) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (title) " · warpline explain" }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                nav {
                    h1 title=(title) { (file_name(title)) }
                    @for (index, subject) in subjects.iter().enumerate() {
                        a href={ "#f" (index) } title=(subject.history.name) {
                            span { (subject.history.name) }
                            small { (subject.kind()) ", " (subject.history.end().instructions) " instructions" }
                        }
                    }
                }
                main {
                    @for (index, subject) in subjects.iter().enumerate() {
                        article id={ "f" (index) } { (article(subject)) }
                    }
                }
            }
        }
    };
    page.into_string()
}

fn article(subject: &Subject) -> Markup {
    let history = &subject.history;
    html! {
        h2 { (history.name) }
        dl {
            dt { (subject.kind()) " at" } dd { (shorten(&history.place)) }
            @for (heading, value) in subject.summary() { dt { (heading) } dd { (value) } }
        }
        h3 { "Passes" }
        dl {
            @for (heading, value) in subject.figures() { dt { (heading) } dd { (value) } }
        }
        details { summary { b { "input" } "as read, with its callees inlined" } pre { (history.start.ir) } }
        @for (before, run) in subject.passes_that_spoke() { (pass(before, run)) }
        h3 { "Control flow" }
        div.flow {
            figure { (graph::picture(&history.blocks)) }
            div {
                @if history.loops.is_empty() { p { "There are no loops." } }
                @for it in &history.loops {
                    div style={ "margin-left:" (it.depth.min(8) - 1) "em" } {
                        p { (subject.describe_loop(it)) }
                        ul { @for it in &it.recurrences { li { (describe_recurrence(it)) } } }
                    }
                }
            }
        }
        h3 { "IR beside PTX" }
        table.code {
            @for stretch in &history.code {
                tr { td.place title=(stretch.place) { (file_name(&stretch.place)) } td { (stretch.ir) } td { (stretch.ptx) } }
            }
        }
    }
}

fn pass(before: &Snapshot, pass: &PassRun) -> Markup {
    html! {
        details {
            summary {
                b { (pass.name) }
                (describe_effect(before, pass))
                @for (remark, instructions) in &pass.remarks {
                    @let (verb, text) = describe_remark(*remark);
                    div.(verb) { (verb) " " (instructions.len()) ": " (text) }
                }
            }
            @for (remark, instructions) in &pass.remarks {
                @let (verb, text) = describe_remark(*remark);
                p.(verb) { (verb) ": " (text) }
                pre { @for it in instructions { span.place { (shorten(&it.place)) } "  " (it.text) "\n" } }
            }
            @if let Some(after) = &pass.result { (diff(&before.ir, &after.ir)) }
        }
    }
}

fn diff(before: &str, after: &str) -> Markup {
    let input = InternedInput::new(before, after);
    let mut diff = Diff::compute(Algorithm::Histogram, &input);
    diff.postprocess_lines(&input);
    let mut config = UnifiedDiffConfig::default();
    config.context_len(CONTEXT_LINES);
    let text =
        diff.unified_diff(&BasicLineDiffPrinter(&input.interner), config, &input).to_string();
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    html! {
        @for hunk in lines.split(|line| line.starts_with('@')).skip(1) {
            pre.diff {
                @for line in hunk {
                    @match line.as_bytes()[0] {
                        b'-' => del { (line) },
                        b'+' => ins { (line) },
                        _ => (line),
                    }
                }
            }
        }
    }
}

fn file_name(place: &str) -> &str {
    place.rsplit(['/', '\\']).next().unwrap_or(place)
}
