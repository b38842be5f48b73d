//! z3 as a child process, which is started for the first question and then kept.

use std::cell::RefCell;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rustc_hash::FxHashMap;

use super::smt::{self, Query};
use super::term::Term;

const MAX_MEGABYTES: u32 = 2048;
/// Work is counted in z3's own units, so that answers do not depend on the machine. The clock is
/// only for the few steps that z3 does not count, and allows far more.
const UNITS_IN_A_MILLISECOND: u64 = 200;
const END: &str = "end-of-answer";

pub(super) struct Z3<'a> {
    program: &'a Path,
    child: RefCell<Option<Child>>,
}

pub(super) enum Answer {
    /// With the values of the unknowns that were wanted.
    Sat(FxHashMap<Term, u128>),
    Unsat,
    Unknown,
}

/// Checks that `program` is z3, and else says how to get it.
pub fn check_solver(program: &Path) -> Result<(), String> {
    let cause = match Command::new(program).arg("-version").stdin(Stdio::null()).output() {
        Ok(output) if output.stdout.starts_with(b"Z3 version") => return Ok(()),
        Ok(_) => "it is not z3".into(),
        Err(error) => error.to_string(),
    };
    Err(format!(
        "cannot run the solver `{}`: {cause}; install z3 (`apt install z3`, `brew install z3` or \
         `pip install z3-solver`), or set WARPLINE_Z3 to its path",
        program.display()
    ))
}

impl<'a> Z3<'a> {
    pub(super) fn new(program: &'a Path) -> Z3<'a> {
        Z3 { program, child: RefCell::new(None) }
    }

    pub(super) fn check(&self, query: &Query, effort: u64) -> Answer {
        if effort == 0 {
            return Answer::Unknown;
        }
        let _span = tracing::trace_span!("z3", bytes = query.script.len()).entered();
        self.solve(query, effort.min(u32::MAX.into())).unwrap_or_else(|error| {
            tracing::warn!(%error, "z3 failed");
            self.stop();
            Answer::Unknown
        })
    }

    fn solve(&self, query: &Query, effort: u64) -> io::Result<Answer> {
        let timeout = 2000 + effort / UNITS_IN_A_MILLISECOND;
        let options =
            format!("(reset)(set-option :rlimit {effort})(set-option :timeout {timeout})");
        let verdict = self.send(&format!("{options}\n{}(check-sat)", query.script))?;
        tracing::trace!(verdict = verdict.trim());
        match verdict.trim() {
            "unsat" => Ok(Answer::Unsat),
            "unknown" => Ok(Answer::Unknown),
            "sat" if query.wanted.is_empty() => Ok(Answer::Sat(FxHashMap::default())),
            "sat" => {
                let names: Vec<_> = query.wanted.iter().map(|&term| smt::name(term)).collect();
                let pairs =
                    self.send(&format!("(set-option :rlimit 0)(get-value ({}))", names.join(" ")))?;
                let values = pairs.split([' ', '\r', '\n', '(', ')']).filter_map(parse_value);
                Ok(Answer::Sat(query.wanted.iter().copied().zip(values).collect()))
            }
            other => Err(io::Error::other(other.to_owned())),
        }
    }

    fn send(&self, commands: &str) -> io::Result<String> {
        let mut slot = self.child.borrow_mut();
        let child = match &mut *slot {
            Some(child) => child,
            none => none.insert(
                Command::new(self.program)
                    .args(["-in", "-smt2", &format!("-memory:{MAX_MEGABYTES}")])
                    .stdin(Stdio::piped())
                    .stdout(Stdio::piped())
                    .stderr(Stdio::null())
                    .spawn()?,
            ),
        };
        let (input, output) =
            child.stdin.as_mut().zip(child.stdout.as_mut()).expect("both are piped");
        input.write_all(format!("{commands}\n(echo \"{END}\")\n").as_bytes())?;
        let mut answer = String::new();
        for line in BufReader::new(output).lines() {
            match line? {
                line if line.contains(END) => return Ok(answer),
                line => answer.extend([&line, "\n"]),
            }
        }
        Err(io::ErrorKind::UnexpectedEof.into())
    }

    fn stop(&self) {
        if let Some(mut child) = self.child.take() {
            _ = child.kill().and_then(|()| child.wait());
        }
    }
}

impl Drop for Z3<'_> {
    fn drop(&mut self) {
        self.stop();
    }
}

fn parse_value(word: &str) -> Option<u128> {
    match word.split_at_checked(2)? {
        ("#x", digits) => u128::from_str_radix(digits, 16).ok(),
        ("#b", digits) => u128::from_str_radix(digits, 2).ok(),
        _ => word.parse::<bool>().ok().map(u128::from),
    }
}
