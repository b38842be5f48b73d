//! A random kernel with its launch: made well defined, run, and shrunk.

use warpline::{Compiler, Diagnostic, OptLevel, Options};
use warpline_exec::Random;

use crate::generate::{self, Statement};

#[derive(Clone)]
pub(crate) struct Kernel {
    pub(crate) seed: u64,
    pub(crate) ir: String,
    pub(crate) launch: String,
    pub(crate) expected: Results,
    statements: Vec<Statement>,
}

/// The elements of each buffer, with `None` for poison.
#[derive(Clone, Default)]
pub(crate) struct Results(Vec<Vec<Option<u64>>>);

impl Kernel {
    /// The generator is hopeful. A statement that turns out undefined is replaced by its stub.
    pub(crate) fn new(seed: u64) -> Kernel {
        let (mut statements, launch) = generate::kernel(seed);
        loop {
            let ir = text(&statements);
            let fault = match execute("k.ll", &ir, &launch) {
                Ok(expected) => return Kernel { seed, ir, launch, expected, statements },
                Err(fault) => fault,
            };
            let line = fault.location.as_ref().map_or(0, |place| place.line);
            let mut end = 0;
            let culprit = statements.iter_mut().find(|statement| {
                end += statement.text.lines().count();
                end >= line
            });
            match culprit {
                Some(it) if it.text != it.stub && fault.message.contains("in thread") => {
                    it.text = it.stub.clone()
                }
                _ => panic!("the generator is wrong for seed {seed}: {fault}"),
            }
        }
    }

    pub(crate) fn run(&self, path: &str, module: &str) -> Result<Results, String> {
        execute(path, &vary_undef(module), &self.launch).map_err(|fault| fault.to_string())
    }

    /// The same launch of other IR, if that is valid and defined.
    pub(crate) fn with_ir(&self, ir: String) -> Option<Kernel> {
        Some(Kernel { expected: self.run("k.ll", &ir).ok()?, ir, ..self.clone() })
    }

    /// Drops whole statements, and then single lines, as long as it still `fails`.
    pub(crate) fn shrink(&self, fails: impl Fn(&Kernel, &Results) -> bool) -> Kernel {
        let mut smallest = self.clone();
        let mut accepts = |ir| {
            let smaller = self.with_ir(ir).filter(|kernel| fails(kernel, &kernel.expected));
            smaller.map(|kernel| smallest = kernel).is_some()
        };
        let mut statements = self.statements.clone();
        for at in (0..statements.len()).rev() {
            let mut fewer = statements.clone();
            fewer[at].text = fewer[at].stub.clone();
            if accepts(text(&fewer)) {
                statements = fewer;
            }
        }
        let ir = text(&statements);
        let mut lines: Vec<_> = ir.split_inclusive('\n').collect();
        for at in (0..lines.len()).rev() {
            let line = std::mem::take(&mut lines[at]);
            if !accepts(lines.concat()) {
                lines[at] = line;
            }
        }
        smallest
    }
}

impl Results {
    /// Where these are poison, anything will do.
    pub(crate) fn allow(&self, actual: &Results) -> Result<(), String> {
        for (buffer, (expected, actual)) in self.0.iter().zip(&actual.0).enumerate() {
            if let Some(at) =
                (0..expected.len()).find(|&at| expected[at].is_some() && expected[at] != actual[at])
            {
                let [got, wanted] = [actual[at], expected[at]]
                    .map(|it| it.map_or("poison".into(), |bits| format!("{bits:#x}")));
                return Err(format!("arg{buffer}[{at}] is {got} in place of {wanted}"));
            }
        }
        Ok(())
    }
}

fn text(statements: &[Statement]) -> String {
    statements.iter().map(|statement| &*statement.text).collect()
}

/// Each use of `undef` may see another value, but the interpreter always takes zero. This gives
/// each use in integer arithmetic a number of its own.
fn vary_undef(module: &str) -> String {
    const OPERATIONS: &[&str] = &[
        "add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or",
        "xor", "zext", "sext", "trunc", "freeze",
    ];
    let mut random = Random::new(0);
    let mut vary = |line: &str| {
        let mut words = line.split_once(" = ")?.1.split(' ');
        words.next().filter(|word| OPERATIONS.contains(word))?;
        let width: u32 = words.find_map(|word| word.strip_prefix('i')?.parse().ok())?;
        let mut line = line.to_owned();
        while line.contains(" undef") {
            let number = random.below(1 << (width.min(64) - 1));
            line = line.replacen(" undef", &format!(" {number}"), 1);
        }
        Some(line)
    };
    module.split_inclusive('\n').map(|line| vary(line).unwrap_or_else(|| line.into())).collect()
}

fn execute(path: &str, module: &str, launch: &str) -> Result<Results, Diagnostic> {
    let mut options = Options::default();
    options.opt_level = OptLevel::O0;
    let mut compiler = Compiler::new(options);
    compiler.set_source(path, module);
    let mut execution = compiler.run("k.json", launch.as_bytes(), 1_000_000);
    match execution.launches.pop() {
        Some(launch) => {
            Ok(Results(launch.buffers.into_iter().map(|buffer| buffer.elements).collect()))
        }
        None => Err(execution.diagnostics.remove(0)),
    }
}
