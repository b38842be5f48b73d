//! clang reads a file once for the host and once for each GPU, and says much of it each time.

use std::collections::HashSet;

/// What the runs printed, with each of clang's diagnostics only once.
pub(super) fn merge<'a>(runs: impl Iterator<Item = &'a str>) -> String {
    let mut seen = HashSet::new();
    let mut merged = String::new();
    for run in runs {
        let mut includers = String::new();
        let mut is_new = true;
        for line in run.split_inclusive('\n') {
            if line.starts_with("In file included from ") {
                includers += line;
                continue;
            }
            if is_heading(line) {
                is_new = seen.insert(line);
            } else if line.starts_with("ptxas") {
                is_new = true;
            }
            if is_new && !line.contains(" generated when compiling for ") {
                merged.extend([&includers, line]);
            }
            includers.clear();
        }
    }
    merged
}

pub(super) fn first_error(messages: &str) -> Option<&str> {
    messages.lines().find(|line| line.contains("error: "))
}

fn is_heading(line: &str) -> bool {
    ["warning: ", "error: "].iter().any(|level| line.contains(level)) && !line.starts_with(' ')
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_diagnostic_comes_once_with_its_notes() {
        let shared =
            "In file included from k.cu:1:\na.h:1:2: warning: w\n 1 | x\na.h:3:4: note: n\n";
        let own = "k.cu:5:6: error: e\n";
        let device = format!("{shared}{own}1 error generated when compiling for sm_90.\n");
        assert_eq!(super::merge([shared, &device].into_iter()), format!("{shared}{own}"));
    }
}
