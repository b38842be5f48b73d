//! Runs a launch file on the program, and says where in the sources it went wrong.

mod kernel_names;

use camino::Utf8Path;
use warpline_exec::launch::{Launch, LaunchFile};
use warpline_exec::{ExecError, ExecErrorKind, Interpreter, Outcome, Simulator, Site};
use warpline_ir::Span;

use super::{Errors, Module, places};
use crate::db::Database;
use crate::db::program::Program;
use crate::{Buffer, Diagnostic, Execution, Launched, Level, Location};

pub(crate) fn execute(
    db: &Database,
    path: &Utf8Path,
    launches: &[u8],
    step_limit: u64,
) -> Execution {
    let mut execution = Execution::default();
    let result = read(path, launches, &mut execution.diagnostics)
        .and_then(|file| run_program(db, file, step_limit, &mut execution));
    execution.diagnostics.extend(result.err().into_iter().flatten());
    execution
}

/// Executes a launch file on the first GPU, and times `repeats` more runs of each launch. `path`
/// only names the file in diagnostics. Needs the feature `cuda`.
#[cfg(feature = "cuda")]
pub fn run_on_gpu(
    ptx: &[u8],
    path: impl AsRef<Utf8Path>,
    launches: &[u8],
    repeats: u32,
) -> Execution {
    let mut execution = Execution::default();
    let mut times = Vec::new();
    let result = read(path.as_ref(), launches, &mut execution.diagnostics).and_then(|file| {
        // What the simulator cannot read is left to the driver, which knows kernels by their symbols.
        let simulator = Simulator::load(ptx).ok();
        let mut symbols: Vec<_> =
            simulator.iter().flat_map(Simulator::kernels).map(String::from).collect();
        if symbols.is_empty() {
            symbols.extend(file.launches.iter().map(|launch| launch.kernel.clone()));
        }
        let result = warpline_exec::Gpu::open().and_then(|gpu| {
            run_all(file, &symbols, &mut execution, |launch| {
                let (outcome, time) = gpu.run(ptx, launch, repeats)?;
                times.push(time);
                Ok(outcome)
            })
        });
        result.map_err(|failure| {
            execution.is_unsupported = matches!(failure.kind, ExecErrorKind::Unsupported(_));
            vec![Diagnostic::error(failure.to_string(), None)]
        })
    });
    execution.diagnostics.extend(result.err().into_iter().flatten());
    execution.launches.iter_mut().zip(times).for_each(|(launched, time)| launched.time = time);
    execution
}

fn read(
    path: &Utf8Path,
    text: &[u8],
    warnings: &mut Vec<Diagnostic>,
) -> Result<LaunchFile, Errors> {
    let lines = crate::diagnostic::Lines::new(text);
    let at = |start: usize, len: usize| {
        let span = Span { start: start as u32, end: (start + len) as u32 };
        Location::new(path, text, &lines, span)
    };
    let file = LaunchFile::parse(text).map_err(|invalid| {
        vec![Diagnostic::error(invalid.message, Some(at(invalid.position, 1)))]
    })?;
    if file.launches.is_empty() {
        return Err(vec![Diagnostic::error(format!("{path} has no launches to run"), None)]);
    }
    warnings.extend(file.unknown_keys.iter().map(|key| {
        let quoted = format!("\"{key}\"");
        let place =
            memchr::memmem::find(text, quoted.as_bytes()).map(|start| at(start, quoted.len()));
        let message = format!("the key `{key}` means nothing here");
        Diagnostic { level: Level::Warning, ..Diagnostic::error(message, place) }
    }));
    Ok(file)
}

fn run_program(
    db: &Database,
    file: LaunchFile,
    step_limit: u64,
    execution: &mut Execution,
) -> Result<(), Errors> {
    let mut printed = Vec::new();
    let failure = match Program::get(db).inputs(db)[..] {
        [source] if source.path(db).extension() == Some("ptx") => {
            let result = Simulator::load(source.contents(db)).and_then(|simulator| {
                let symbols: Vec<_> = simulator.kernels().map(String::from).collect();
                run_all(file, &symbols, execution, |it| simulator.run(it, step_limit, &mut printed))
            });
            result.err().map(|failure| match failure.stack.first() {
                Some(&Site::Text(span)) => (failure, Some(places::in_file(db, source, span))),
                _ => (failure, None),
            })
        }
        _ => {
            let module = Module::read(db)?;
            let units = module.each_function(|db, item| Ok(super::as_written(db, item).clone()))?;
            let units: Vec<_> = units.iter().map(|unit| &**unit).collect();
            let kernels = units.iter().map(|unit| &unit.header).filter(|header| header.is_kernel);
            let symbols: Vec<_> = kernels.map(|header| header.name.to_string()).collect();
            let result = Interpreter::load(&module.linked.module, &units).and_then(|program| {
                run_all(file, &symbols, execution, |it| program.run(it, step_limit, &mut printed))
            });
            result.err().map(|failure| {
                let frame = |site: &Site| {
                    let &Site::Instruction { function, origin } = site else { return None };
                    Some((super::item_at(db, module.functions[function]), Some(origin)))
                };
                let stack: Vec<_> = failure.stack.iter().filter_map(frame).collect();
                (failure, places::of_stack(db, &stack))
            })
        }
    };
    execution.printed = String::from_utf8_lossy(&printed).into_owned();
    let Some((failure, place)) = failure else { return Ok(()) };
    execution.is_unsupported =
        execution.succeeded() && matches!(failure.kind, ExecErrorKind::Unsupported(_));
    Err(vec![Diagnostic::error(failure.to_string(), place)])
}

/// `symbols` are those of the module's kernels.
fn run_all(
    mut file: LaunchFile,
    symbols: &[String],
    execution: &mut Execution,
    mut run: impl FnMut(&Launch) -> Result<Outcome, ExecError>,
) -> Result<(), ExecError> {
    let mut outcomes = Vec::new();
    for (number, launch) in file.launches.iter_mut().enumerate() {
        let symbol =
            kernel_names::resolve(&launch.kernel, symbols).map_err(ExecErrorKind::Fault)?;
        let name = std::mem::replace(&mut launch.kernel, symbol.to_owned());
        let outcome = run(launch)?;
        let buffers = launch.buffers.iter().zip(&outcome.buffers);
        for (buffer, actual) in buffers.clone() {
            let Some(expected) = &buffer.expected else { continue };
            let mut wrong = buffer.differences(expected, actual, launch.tolerance);
            let Some(first) = wrong.next() else { continue };
            let [got, wanted] =
                [actual, expected].map(|values| buffer.element.show(values.get(first)));
            let message = format!(
                "launch {number} (`{name}`): {}[{first}] is {got}, but {wanted} is expected; {} of {} elements differ",
                buffer.name(),
                1 + wrong.count(),
                actual.count()
            );
            execution.diagnostics.push(Diagnostic::error(message, None));
        }
        execution.launches.push(Launched {
            kernel: name,
            instructions: outcome.steps,
            time: None,
            buffers: buffers.map(|(buffer, actual)| Buffer::new(buffer, actual)).collect(),
        });
        outcomes.push(outcome);
    }
    execution.complete = Some((file, outcomes));
    Ok(())
}
