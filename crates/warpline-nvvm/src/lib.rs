//! The functions of `include/nvvm.h`, which says what each expects of its pointers. This file only
//! crosses the boundary: it checks for null, and keeps a panic from unwinding into the host.

#![expect(unsafe_code, reason = "a C interface takes raw pointers")]
#![expect(clippy::missing_safety_doc, reason = "the header has the contracts")]

mod options;
mod pool;
mod program;
mod status;

use std::ffi::{CStr, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, PoisonError};
use std::{ptr, slice};

use crate::program::{IR_VERSION, Program};
use crate::status::Status;

/// For our own memory only: the host keeps its `malloc`.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Those of the libNVVM whose interface this is.
const VERSION: [c_int; 2] = [2, 0];
const DEBUG_VERSION: [c_int; 2] = [3, 2];
const LLVM_VERSION: c_int = 22;

pub struct Handle(Mutex<Program>);

#[unsafe(no_mangle)]
pub extern "C" fn nvvmGetErrorString(code: c_int) -> *const c_char {
    status::name(code).as_ptr()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmVersion(major: *mut c_int, minor: *mut c_int) -> Status {
    unsafe { answer([major, minor], VERSION) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmIRVersion(
    major: *mut c_int,
    minor: *mut c_int,
    debug_major: *mut c_int,
    debug_minor: *mut c_int,
) -> Status {
    unsafe { answer([major, minor], IR_VERSION.map(|it| it as c_int)) };
    unsafe { answer([debug_major, debug_minor], DEBUG_VERSION) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmLLVMVersion(arch: *const c_char, major: *mut c_int) -> Status {
    match unsafe { text(arch) }.and_then(|name| options::arch(&name)) {
        Some(_) => unsafe { answer([major], [LLVM_VERSION]) },
        None => Status::InvalidInput,
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmCreateProgram(program: *mut *mut Handle) -> Status {
    if program.is_null() {
        return Status::InvalidProgram;
    }
    unsafe { answer([program], [Box::into_raw(Box::new(Handle(Mutex::default())))]) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmDestroyProgram(program: *mut *mut Handle) -> Status {
    let Some(handle) = unsafe { program.as_mut() }.filter(|it| !it.is_null()) else {
        return Status::InvalidProgram;
    };
    drop(unsafe { Box::from_raw(std::mem::replace(handle, ptr::null_mut())) });
    Status::Success
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmAddModuleToProgram(
    program: *const Handle,
    ir: *const c_char,
    size: usize,
    name: *const c_char,
) -> Status {
    unsafe { with(program, |it| it.add(bytes(ir, size), text(name), false)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmLazyAddModuleToProgram(
    program: *const Handle,
    ir: *const c_char,
    size: usize,
    name: *const c_char,
) -> Status {
    unsafe { with(program, |it| it.add(bytes(ir, size), text(name), true)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmVerifyProgram(
    program: *const Handle,
    count: c_int,
    options: *const *const c_char,
) -> Status {
    unsafe { with(program, |it| it.verify(&words(count, options)?)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmCompileProgram(
    program: *const Handle,
    count: c_int,
    options: *const *const c_char,
) -> Status {
    unsafe { with(program, |it| it.compile(&words(count, options)?)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmGetCompiledResultSize(
    program: *const Handle,
    size: *mut usize,
) -> Status {
    unsafe { with(program, |it| give_size(&it.ptx, size)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmGetCompiledResult(
    program: *const Handle,
    buffer: *mut c_char,
) -> Status {
    unsafe { with(program, |it| give_text(&it.ptx, buffer)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmGetProgramLogSize(program: *const Handle, size: *mut usize) -> Status {
    unsafe { with(program, |it| give_size(&it.log, size)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmGetProgramLog(program: *const Handle, buffer: *mut c_char) -> Status {
    unsafe { with(program, |it| give_text(&it.log, buffer)) }
}

unsafe fn with(
    handle: *const Handle,
    work: impl FnOnce(&mut Program) -> Result<(), Status>,
) -> Status {
    let Some(Handle(program)) = (unsafe { handle.as_ref() }) else { return Status::InvalidProgram };
    let mut program = program.lock().unwrap_or_else(PoisonError::into_inner);
    match catch_unwind(AssertUnwindSafe(|| work(&mut program))) {
        Ok(result) => result.err().unwrap_or(Status::Success),
        Err(_) => {
            program.log = "error: internal error in warpline\n".into();
            Status::Compilation
        }
    }
}

unsafe fn answer<T, const N: usize>(places: [*mut T; N], values: [T; N]) -> Status {
    for (place, value) in places.into_iter().zip(values).filter(|(place, _)| !place.is_null()) {
        unsafe { place.write(value) };
    }
    Status::Success
}

unsafe fn give_size(text: &str, size: *mut usize) -> Result<(), Status> {
    let size = ptr::NonNull::new(size).ok_or(Status::InvalidInput)?;
    unsafe { size.write(text.len() + 1) };
    Ok(())
}

unsafe fn give_text(text: &str, buffer: *mut c_char) -> Result<(), Status> {
    let buffer = ptr::NonNull::new(buffer.cast::<u8>()).ok_or(Status::InvalidInput)?;
    unsafe {
        buffer.as_ptr().copy_from_nonoverlapping(text.as_ptr(), text.len());
        buffer.add(text.len()).write(0);
    }
    Ok(())
}

unsafe fn bytes<'a>(start: *const c_char, size: usize) -> &'a [u8] {
    let is_possible = !start.is_null() && isize::try_from(size).is_ok();
    if is_possible { unsafe { slice::from_raw_parts(start.cast(), size) } } else { &[] }
}

unsafe fn text(string: *const c_char) -> Option<String> {
    (!string.is_null()).then(|| unsafe { CStr::from_ptr(string) }.to_string_lossy().into())
}

unsafe fn words(count: c_int, words: *const *const c_char) -> Result<Vec<String>, Status> {
    let count = usize::try_from(count).ok().filter(|&count| count == 0 || !words.is_null());
    let each = (0..count.ok_or(Status::InvalidOption)?).map(|at| unsafe { text(*words.add(at)) });
    each.collect::<Option<_>>().ok_or(Status::InvalidOption)
}
