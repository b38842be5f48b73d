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
        Some(format!("{}: {}:{text}", source_place(ptx, line)?, level.trim()))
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

/// What the last `.loc` before `line`, in the same function, says.
fn source_place(ptx: &str, line: usize) -> Option<String> {
    let before: Vec<_> = ptx.lines().take(line).collect();
    let mut in_function = before.iter().rev().take_while(|&&it| it != "}");
    let location = in_function.find_map(|it| it.trim_start().strip_prefix(".loc "))?;
    let numbers: Vec<_> = location.split([' ', ',']).take(3).collect();
    let [file, line, column] = numbers[..] else { return None };
    let directive = format!(".file {file} \"");
    let name = ptx.lines().find_map(|it| it.strip_prefix(&directive))?.strip_suffix('"')?;
    (line != "0").then(|| format!("{name}:{line}:{column}"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_message_moves_to_the_source_only_within_a_function_that_has_lines() {
        let ptx = "{\n\t.loc 1 7 3\n\tbad;\n}\n{\n\tbad;\n}\n.file 1 \"k.cu\"\n";
        let said = "ptxas /x, line 3; error   : No\nptxas /x, line 6; error   : No\nptxas fatal";
        assert_eq!(
            super::locate(said, "/x", ptx),
            "k.cu:7:3: error: No\nptxas <PTX>, line 6; error   : No\nptxas fatal\n"
        );
    }
}
