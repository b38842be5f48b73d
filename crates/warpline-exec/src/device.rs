//! The GPU that both IR and PTX run on: its memory, and how its threads take turns.
//!
//! Blocks run one after another. Within one, a thread runs until it must wait or its turn is over,
//! so every execution is one that a GPU could make, and always the same one.

mod block;
pub(crate) mod library;
mod memory;

use std::fmt;

use warpline_ir::{Axis, Geometry, Origin, Span};

pub(crate) use self::block::{
    Context, LaneOperands, Pause, SyncOp, SyncResult, Thread, WARP_SIZE, WarpOperands,
};
pub(crate) use self::memory::{Memory, Space, Stack};
use crate::launch::{Buffer, Contents, Launch, Outcome};
use crate::semantics::Unsupported;

/// Why a module cannot be loaded, or a launch cannot go on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExecError {
    pub kind: ExecErrorKind,
    /// Where it happened, if that is known, and then the calls that were under way.
    pub stack: Vec<Site>,
    /// The block and the thread within it.
    pub thread: Option<[[u32; 3]; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Site {
    /// In PTX.
    Text(Span),
    /// In IR; the function is one of those that were loaded, by its position.
    Instruction { function: usize, origin: Origin },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ExecErrorKind {
    /// The program or the launch is wrong.
    Fault(String),
    /// It may be right, but we cannot run it.
    Unsupported(String),
}

/// The place of an error is added by the caller that knows it.
pub(crate) type Result<T, E = ExecErrorKind> = std::result::Result<T, E>;

macro_rules! fault {
    ($($message:tt)*) => {
        $crate::device::ExecErrorKind::Fault(format!($($message)*))
    };
}
macro_rules! unsupported {
    ($($message:tt)*) => {
        $crate::device::ExecErrorKind::Unsupported(format!($($message)*))
    };
}
pub(crate) use {fault, unsupported};

/// A loaded module.
pub(crate) trait Program {
    type Thread<'a>: Thread + Clone
    where
        Self: 'a;

    /// The module's variables at the start of a launch.
    fn memory(&self) -> &Memory;

    /// A thread at the start of the kernel.
    fn start(
        &self,
        kernel: &str,
        arguments: &[Vec<u8>],
        context: &mut Context,
    ) -> Result<Self::Thread<'_>>;
}

/// Where a thread is in its launch.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Position {
    pub(crate) thread: [u32; 3],
    pub(crate) block: [u32; 3],
    pub(crate) block_size: [u32; 3],
    pub(crate) grid_size: [u32; 3],
}

pub(crate) fn run(
    program: &impl Program,
    launch: &Launch,
    step_limit: u64,
    printed: &mut Vec<u8>,
) -> Result<Outcome, ExecError> {
    let mut context = Context::new(program.memory().clone(), launch, printed);
    let addresses = context.memory.add_launch(launch)?;
    let arguments: Vec<_> = launch.arguments.iter().map(|arg| arg.lay_out(&addresses).0).collect();
    let first = program.start(&launch.kernel, &arguments, &mut context)?;
    let stack = context.memory.stack().clone();
    let mut steps = 0;
    for block in points(launch.grid) {
        context.position.block = block;
        context.memory.clear_shared();
        steps += block::run(&mut context, &first, &stack, step_limit)?;
    }
    let buffers = launch.buffers.iter().zip(addresses);
    let buffers = buffers.map(|(buffer, address)| read_buffer(&context.memory, buffer, address));
    Ok(Outcome { buffers: buffers.collect::<Result<_>>()?, steps })
}

fn read_buffer(memory: &Memory, buffer: &Buffer, address: u64) -> Result<Contents> {
    let size = buffer.element.size() as u64;
    let mut contents = Contents::with_capacity(buffer.element, buffer.count);
    for index in 0..buffer.count as u64 {
        let (bits, is_poison) = memory.read(address + index * size, size)?;
        contents.push((!is_poison).then_some(bits as u64));
    }
    Ok(contents)
}

/// Checks a launch's arguments against the sizes of the kernel's parameters.
pub(crate) fn check_arguments(kernel: &str, arguments: &[Vec<u8>], sizes: &[u64]) -> Result<()> {
    if arguments.len() != sizes.len() {
        let given = arguments.len();
        let wanted = sizes.len();
        return Err(fault!("`{kernel}` takes {wanted} arguments, but the launch gives {given}"));
    }
    for (index, (argument, &wanted)) in arguments.iter().zip(sizes).enumerate() {
        let given = argument.len() as u64;
        if given != wanted {
            return Err(fault!(
                "argument {index} of `{kernel}` has {wanted} bytes, but the launch gives {given}"
            ));
        }
    }
    Ok(())
}

/// All points of a box, with `x` varying fastest.
fn points([x, y, z]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    (0..z).flat_map(move |k| (0..y).flat_map(move |j| (0..x).map(move |i| [i, j, k])))
}

impl Position {
    pub(crate) fn get(&self, register: Geometry, axis: Axis) -> u32 {
        let triple = match register {
            Geometry::ThreadId => self.thread,
            Geometry::BlockSize => self.block_size,
            Geometry::BlockId => self.block,
            Geometry::GridSize => self.grid_size,
        };
        triple[axis as usize]
    }

    /// The thread's number within its block.
    pub(crate) fn rank(&self) -> usize {
        let [x, y, z] = self.thread;
        let [width, height, _] = self.block_size;
        (x + width * (y + height * z)) as usize
    }

    pub(crate) fn lane(&self) -> usize {
        self.rank() % WARP_SIZE
    }
}

impl ExecErrorKind {
    pub(crate) fn at(self, span: Span) -> ExecError {
        ExecError { stack: vec![Site::Text(span)], ..self.into() }
    }
}

impl From<ExecErrorKind> for ExecError {
    fn from(kind: ExecErrorKind) -> ExecError {
        ExecError { kind, stack: Vec::new(), thread: None }
    }
}

impl From<Unsupported> for ExecErrorKind {
    fn from(Unsupported(what): Unsupported) -> ExecErrorKind {
        ExecErrorKind::Unsupported(what)
    }
}

impl fmt::Display for ExecError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.kind, self.thread) {
            (ExecErrorKind::Unsupported(what), _) => write!(f, "not supported: {what}"),
            (ExecErrorKind::Fault(message), None) => f.write_str(message),
            (ExecErrorKind::Fault(message), Some([block, thread])) => {
                write!(f, "{message}, in thread {thread:?} of block {block:?}")
            }
        }
    }
}
