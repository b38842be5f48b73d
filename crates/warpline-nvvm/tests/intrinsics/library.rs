#![expect(unsafe_code, reason = "it calls a library that is loaded at run time")]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::ManuallyDrop;
use std::path::Path;
use std::ptr;

use libloading::Library;

type Program = *mut c_void;
type Create = unsafe extern "C" fn(*mut Program) -> c_int;
type Add = unsafe extern "C" fn(Program, *const u8, usize, *const c_char) -> c_int;
type Compile = unsafe extern "C" fn(Program, c_int, *const *const c_char) -> c_int;
type GetSize = unsafe extern "C" fn(Program, *mut usize) -> c_int;
type GetText = unsafe extern "C" fn(Program, *mut u8) -> c_int;

/// The PTX for Hopper, from the libNVVM at `path`.
pub(crate) fn compile(path: &Path, ir: &str) -> String {
    // SAFETY: the types are those of `nvvm.h`, and the library is never unloaded.
    unsafe {
        let library = ManuallyDrop::new(Library::new(path).unwrap());
        let mut program = ptr::null_mut();
        library.get::<Create>("nvvmCreateProgram").unwrap()(&mut program);
        let add = library.get::<Add>("nvvmAddModuleToProgram").unwrap();
        add(program, ir.as_ptr(), ir.len(), ptr::null());
        let compile = library.get::<Compile>("nvvmCompileProgram").unwrap();
        let status = compile(program, 1, &c"-arch=compute_90".as_ptr());
        let text = |what: &str| {
            let mut size = 0;
            library.get::<GetSize>(format!("nvvmGet{what}Size")).unwrap()(program, &mut size);
            let mut bytes = vec![0; size];
            library.get::<GetText>(format!("nvvmGet{what}")).unwrap()(program, bytes.as_mut_ptr());
            CStr::from_bytes_until_nul(&bytes).unwrap().to_string_lossy().into_owned()
        };
        assert_eq!(status, 0, "{}: {}", path.display(), text("ProgramLog"));
        text("CompiledResult")
    }
}
