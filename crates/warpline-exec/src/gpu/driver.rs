//! The functions of the CUDA driver that a launch needs.
//!
//! Each release of the driver adds error codes, so a status is an integer and never an enum.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::fmt;
use std::sync::LazyLock;

use libloading::Library;

/// A context, module, function, event or stream.
pub(super) type Handle = *mut c_void;

pub(super) const JIT_ERROR_LOG_BUFFER: c_uint = 5;
pub(super) const JIT_ERROR_LOG_BUFFER_SIZE_BYTES: c_uint = 6;
pub(super) const FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: c_uint = 8;

#[derive(Clone, Copy)]
pub(super) enum DriverError {
    Status(c_int),
    MissingFunction(&'static str),
}

/// It is never unloaded, so the addresses of its functions stay valid.
static LIBRARY: LazyLock<Option<Library>> = LazyLock::new(|| {
    let names = ["libcuda.so", "libcuda.so.1", "nvcuda.dll"];
    // SAFETY: the driver may be loaded at any time, from any thread.
    names.into_iter().find_map(|name| unsafe { Library::new(name) }.ok())
});

pub(super) fn is_installed() -> bool {
    LIBRARY.is_some()
}

/// Each function asks of its caller what the driver's manual does.
macro_rules! functions {
    ($($name:ident = $symbol:ident($($parameter:ident: $ty:ty),*);)*) => {$(
        #[allow(clippy::too_many_arguments, reason = "the signature is the driver's")]
        pub(super) unsafe fn $name($($parameter: $ty),*) -> Result<(), DriverError> {
            type Function = unsafe extern "system" fn($($ty),*) -> c_int;
            // SAFETY: this is the function's type in `cuda.h`.
            static FUNCTION: LazyLock<Option<Function>> =
                LazyLock::new(|| Some(*unsafe { LIBRARY.as_ref()?.get(stringify!($symbol)) }.ok()?));
            let function = FUNCTION.ok_or(DriverError::MissingFunction(stringify!($symbol)))?;
            // SAFETY: as the caller promises.
            match unsafe { function($($parameter),*) } {
                0 => Ok(()),
                status => Err(DriverError::Status(status)),
            }
        }
    )*};
}

functions! {
    init = cuInit(flags: c_uint);
    version = cuDriverGetVersion(version: &mut c_int);
    error_name = cuGetErrorName(status: c_int, name: &mut *const c_char);
    device = cuDeviceGet(device: &mut c_int, ordinal: c_int);
    retain_context = cuDevicePrimaryCtxRetain(context: &mut Handle, device: c_int);
    release_context = cuDevicePrimaryCtxRelease_v2(device: c_int);
    set_context = cuCtxSetCurrent(context: Handle);
    synchronize = cuCtxSynchronize();

    load_module = cuModuleLoadDataEx(
        module: &mut Handle, image: *const c_char,
        option_count: c_uint, options: *mut c_uint, values: *mut *mut c_void
    );
    unload_module = cuModuleUnload(module: Handle);
    function = cuModuleGetFunction(kernel: &mut Handle, module: Handle, name: *const c_char);
    parameter = cuFuncGetParamInfo(kernel: Handle, index: usize, offset: &mut usize, size: &mut usize);
    set_attribute = cuFuncSetAttribute(kernel: Handle, attribute: c_uint, value: c_int);
    launch = cuLaunchKernel(
        kernel: Handle,
        grid_x: c_uint, grid_y: c_uint, grid_z: c_uint,
        block_x: c_uint, block_y: c_uint, block_z: c_uint,
        shared: c_uint, stream: Handle, arguments: *mut *mut c_void, extra: *mut *mut c_void
    );

    allocate = cuMemAlloc_v2(address: &mut u64, size: usize);
    free = cuMemFree_v2(address: u64);
    copy_to_device = cuMemcpyHtoD_v2(to: u64, from: *const u8, size: usize);
    copy_to_host = cuMemcpyDtoH_v2(to: *mut u8, from: u64, size: usize);

    create_event = cuEventCreate(event: &mut Handle, flags: c_uint);
    destroy_event = cuEventDestroy_v2(event: Handle);
    record_event = cuEventRecord(event: Handle, stream: Handle);
    elapsed_time = cuEventElapsedTime(milliseconds: &mut f32, start: Handle, end: Handle);
}

/// Such as `CUDA_ERROR_ILLEGAL_ADDRESS (700)`.
impl fmt::Display for DriverError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let status = match *self {
            DriverError::Status(status) => status,
            DriverError::MissingFunction(name) => return write!(f, "the driver lacks `{name}`"),
        };
        let mut name = std::ptr::null();
        // SAFETY: the driver gives a static string, or null for a status that it does not know.
        unsafe {
            if error_name(status, &mut name).is_err() || name.is_null() {
                return write!(f, "CUDA error {status}");
            }
            write!(f, "{} ({status})", CStr::from_ptr(name).to_string_lossy())
        }
    }
}
