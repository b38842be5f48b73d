//! The places in ptxas's messages.
//!
//!     ptxas /tmp/x/module.ptx, line 31; error   : Unknown symbol 'r'
//!     kernels.cu:7:3: error: Unknown symbol 'r'

/// How a message begins if its place is only in the PTX.
const IN_PTX: &str = "ptxas <PTX>, line ";

/// Moves each message about the file `path`, which held `ptx`, to its source line if there is one.
pub(super) fn locate(messages: &str, path: &str, ptx: &str) -> String {
    rewrite(&messages.replace(path, "<PTX>"), |line, rest| {
        let (level, text) = rest.split_once(':')?;
        let places = source_places(ptx, line);
        let (place, calls) = places.split_first()?;
        let notes: String =
            calls.iter().map(|call| format!("\n{call}: note: inlined here")).collect();
        Some(format!("{place}: {}:{text}{notes}", level.trim()))
    })
}

pub(super) fn renumber(messages: &str, new_number: impl Fn(usize) -> usize) -> String {
    rewrite(messages, |line, rest| Some(format!("{IN_PTX}{};{rest}", new_number(line))))
}

fn rewrite(messages: &str, new: impl Fn(usize, &str) -> Option<String>) -> String {
    let rewrite_line = |line: &str| {
        let (number, rest) = line.strip_prefix(IN_PTX)?.split_once(';')?;
        new(number.parse().ok()?, rest)
    };
    messages.lines().map(|line| rewrite_line(line).unwrap_or_else(|| line.into()) + "\n").collect()
}

/// What the last `.loc` before `line` in the same function says, and then the calls that led there.
fn source_places(ptx: &str, line: usize) -> Vec<String> {
    let before: Vec<_> = ptx.lines().take(line).collect();
    let in_function = before.iter().rev().take_while(|&&it| it != "}");
    let mut places = Vec::new();
    let mut wanted = None;
    for location in in_function.filter_map(|it| it.trim_start().strip_prefix(".loc ")) {
        let place = location.split(',').next().unwrap_or_default();
        if wanted.is_none_or(|wanted| wanted == place) {
            places.extend(with_file_name(ptx, place));
            let Some((_, call)) = location.split_once("inlined_at ") else { break };
            wanted = Some(call);
        }
    }
    places
}

/// From `FILE LINE COLUMN`, as numbers. Line 0 is no line in particular.
fn with_file_name(ptx: &str, place: &str) -> Option<String> {
    let [file, line, column] = place.split(' ').collect::<Vec<_>>()[..] else { return None };
    let directive = format!(".file {file} \"");
    let name = ptx.lines().find_map(|it| it.strip_prefix(&directive))?.strip_suffix('"')?;
    (line != "0").then(|| format!("{name}:{line}:{column}"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_message_moves_to_the_source_only_within_a_function_that_has_lines() {
        let ptx = ".loc 1 7 3\n.loc 1 8 1\n.loc 1 2 5, function_name f, inlined_at 1 7 3\nbad;\n}\n\
                   bad;\n}\n.file 1 \"k.cu\"\n";
        let said = "ptxas /x, line 4; error   : No\nptxas /x, line 6; error   : No\nptxas fatal";
        assert_eq!(
            super::locate(said, "/x", ptx),
            "k.cu:2:5: error: No\nk.cu:7:3: note: inlined here\n\
             ptxas <PTX>, line 6; error   : No\nptxas fatal\n"
        );
    }
}
