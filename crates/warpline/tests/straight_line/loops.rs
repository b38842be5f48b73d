//! Loops that index arrays, and what an iteration of one costs on a GPU.

use crate::source::Source;

/// A counted loop with one or two latches, which may lie in another.
pub(crate) fn nest(source: &mut Source) {
    if matches!(source.ty, "i16" | "i128") {
        source.ty = "i32";
    }
    let ty = source.ty;
    let is_nested = source.one_in(3);
    let has_two_latches = source.one_in(4);
    let start = source.pick(&["0", "0", "%a"]);
    let step = source.pick(&["1", "1", "2", "%d"]);
    let flags = source.pick(&["nsw", "nsw", "nsw", ""]);

    source.line("br label %outer\nouter:");
    if is_nested {
        source.line(&format!("%o = phi {ty} [ 0, %entry ], [ %o.next, %done ]"));
    }
    source.line("br label %loop\nloop:");
    let skip = if has_two_latches { ", [ %skipped, %skip ]" } else { "" };
    source.line(&format!("%i = phi {ty} [ {start}, %outer ], [ %next, %latch ]{skip}"));
    let offset = if is_nested { "%o" } else { "%a" };
    for _ in 0..source.random.u32(1..=2) {
        let index = index(source, flags, offset);
        let element = source.pick(&["i8", "i32", "i32", "double"]);
        for base in &["%p", "%q"][..source.random.usize(1..=2)] {
            let address =
                source.value(&format!("getelementptr inbounds {element}, ptr {base}, {index}"));
            source.line(&format!("store volatile i8 0, ptr {address}"));
        }
    }
    if has_two_latches {
        source.line("%skips = call i1 @again()");
        source.line("br i1 %skips, label %skip, label %latch\nskip:");
        source.line(&format!("%skipped = add {flags} {ty} %i, {step}"));
        source.line("br label %loop\nlatch:");
    } else {
        source.line("br label %latch\nlatch:");
    }
    source.line(&format!("%next = add {flags} {ty} %i, {step}"));
    source.line(&format!("%more = icmp slt {ty} %next, %c"));
    source.line("br i1 %more, label %loop, label %done\ndone:");
    if is_nested {
        source.line(&format!("%o.next = add {flags} {ty} %o, 1"));
        source.line("%again = call i1 @again()");
        source.line("br i1 %again, label %outer, label %end\nend:");
    }
}

/// With its type.
fn index(source: &mut Source, flags: &str, offset: &str) -> String {
    let index = match source.random.u32(..3) {
        0 => {
            let factor = source.pick(&[1, 1, 2, 3]);
            let product = source.times(flags, "%i", factor);
            source.binary("add", flags, &product, offset)
        }
        1 => {
            let row = source.binary("mul", flags, "%i", "%b");
            source.binary("add", flags, &row, offset)
        }
        _ => {
            let row = source.binary("add", flags, "%i", offset);
            source.binary("mul", flags, &row, "%b")
        }
    };
    match source.ty {
        "i64" => format!("i64 {index}"),
        ty => format!("i64 {}", source.value(&format!("sext {ty} {index} to i64"))),
    }
}

/// The machine instructions of the inner loop's arithmetic, on the way through its exit test.
pub(crate) fn iteration(function: &str) -> usize {
    let body = function.split_once("\nloop:").expect("the loop keeps its name").1;
    let body = body.split_once("\ndone:").expect("so does its exit").0;
    let definition = |name: &str| {
        function.lines().find_map(|line| line.trim().strip_prefix(name)?.strip_prefix(" = "))
    };
    let users = |name: &str| -> Vec<&str> {
        let uses = |line: &&str| line.split([' ', ',']).any(|word| word == name);
        function.lines().filter_map(|line| Some(line.split_once(" = ")?.1)).filter(uses).collect()
    };
    let price = |line: &str| {
        let (name, text) = line.trim().split_once(" = ")?;
        let is_wide = text.contains(" i64 ");
        let last = text.rsplit(' ').next()?;
        Some(match text.split(' ').next()? {
            "mul" if is_wide => 3,
            "mul" | "shl" if matches!(users(name)[..], [user] if user.starts_with("add")) => 0,
            "add" | "sub" | "mul" | "shl" | "icmp" => 1 + usize::from(is_wide),
            // A constant is free in an access. As a step it is shared by the copies that ptxas makes.
            "getelementptr" if !last.starts_with('%') => {
                usize::from(users(name).iter().any(|user| user.starts_with("phi")))
            }
            "getelementptr" => {
                let is_narrow =
                    !is_wide || definition(last).is_some_and(|it| it.starts_with("sext"));
                if is_narrow && !text.contains(" i8,") { 1 } else { 2 }
            }
            _ => 0,
        })
    };
    let blocks = body.split("\n\n").filter(|block| !block.starts_with("skip:"));
    blocks.flat_map(str::lines).filter_map(price).sum()
}
