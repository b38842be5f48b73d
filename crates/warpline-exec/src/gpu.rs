//! Runs launches on a real GPU, through the CUDA driver, which is loaded when it is first needed.

#![expect(unsafe_code, reason = "the driver is a C library")]

use std::ffi::{CStr, CString, c_void};
use std::ptr::null_mut;
use std::time::Duration;

use cudarc::driver::result::{self, DriverError};
use cudarc::driver::sys::{self, CUjit_option};

use crate::device::{Fallible, check_arguments, fault, unsupported};
use crate::launch::{Buffer, Contents, Launch};
use crate::{Failure, Outcome, Trouble};

/// The first that tells the sizes of a kernel's parameters, without which a launch file with too
/// few arguments would make the driver read past our memory.
const OLDEST_DRIVER: i32 = 12_040;

/// The first GPU that `CUDA_VISIBLE_DEVICES` allows, as the current one of this thread.
pub struct Gpu {
    _context: Owned<sys::CUdevice>,
}

/// A handle, and how to give it back to the driver.
struct Owned<T: Copy>(T, unsafe fn(T) -> Result<(), DriverError>);

impl Gpu {
    pub fn open() -> Result<Gpu, Failure> {
        // SAFETY: this only loads the driver's library.
        if !unsafe { sys::is_culib_present() } {
            return Err(unsupported!(
                "running on a GPU needs NVIDIA's driver, and none is installed"
            )
            .into());
        }
        let unusable = |error| unsupported!("the CUDA driver has no GPU to offer: {}", name(error));
        result::init().map_err(unusable)?;
        let mut version = 0;
        // SAFETY: the pointer is to a live integer.
        unsafe { sys::cuDriverGetVersion(&mut version) }.result().map_err(unusable)?;
        if version < OLDEST_DRIVER {
            return Err(
                unsupported!("running on a GPU needs the driver of CUDA 12.4 or later").into()
            );
        }
        let device = result::device::get(0).map_err(unusable)?;
        // SAFETY: the device and then the context are the driver's own answers.
        unsafe {
            let context = result::primary_ctx::retain(device).map_err(unusable)?;
            let gpu = Gpu { _context: Owned(device, result::primary_ctx::release) };
            result::ctx::set_current(context).map_err(unusable)?;
            Ok(gpu)
        }
    }

    /// Also gives the shortest time of `repeats` more launches, each from the first contents of the
    /// buffers. As on the CPU, each call finds the module's variables as they were initialised.
    pub fn run(
        &self,
        ptx: &[u8],
        launch: &Launch,
        repeats: u32,
    ) -> Result<(Outcome, Option<Duration>), Failure> {
        let failed = |error| fault!("`{}` failed on the GPU: {}", launch.kernel, name(error));
        let module = load(ptx)?;
        let kernel = CString::new(&*launch.kernel).ok();
        // SAFETY: the module is loaded.
        let kernel =
            kernel.and_then(|name| unsafe { result::module::get_function(module.0, name) }.ok());
        let kernel =
            kernel.ok_or_else(|| fault!("the module has no kernel `{}`", launch.kernel))?;

        let images: Vec<_> = launch.buffers.iter().map(Buffer::image).collect();
        let memory = images.iter().map(|image| {
            // SAFETY: nothing is assumed of the new memory.
            Ok(Owned(unsafe { result::malloc_sync(image.len().max(1)) }?, result::free_sync))
        });
        let memory: Vec<_> = memory.collect::<Result<_, _>>().map_err(failed)?;
        let addresses: Vec<_> = memory.iter().map(|buffer| buffer.0).collect();
        let mut arguments: Vec<_> =
            launch.arguments.iter().map(|it| it.lay_out(&addresses).0).collect();
        check_arguments(&launch.kernel, &arguments, &parameter_sizes(kernel))?;

        // SAFETY: each allocation has its image's size, and the arguments fit the parameters.
        let mut run_afresh = || unsafe {
            addresses
                .iter()
                .zip(&images)
                .try_for_each(|(&to, image)| result::memcpy_htod_sync(to, image))?;
            timed_launch(kernel, launch, &mut arguments)
        };
        run_afresh().map_err(failed)?;
        let contents = launch.buffers.iter().zip(&addresses).map(|(buffer, &from)| {
            let mut image = vec![0u8; buffer.initial.len() * buffer.element.size()];
            // SAFETY: the allocation has this size.
            unsafe { result::memcpy_dtoh_sync(&mut image, from) }.map(|()| contents(buffer, &image))
        });
        let buffers = contents.collect::<Result<_, _>>().map_err(failed)?;
        let times: Vec<_> =
            (0..repeats).map(|_| run_afresh()).collect::<Result<_, _>>().map_err(failed)?;
        Ok((Outcome { buffers, ..Outcome::default() }, times.into_iter().min()))
    }
}

fn load(ptx: &[u8]) -> Fallible<Owned<sys::CUmodule>> {
    let ptx = CString::new(ptx).map_err(|_| fault!("PTX cannot hold a zero byte"))?;
    let (mut module, mut log) = (null_mut(), vec![0u8; 8192]);
    let mut options =
        [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
    let mut values = [log.as_mut_ptr().cast(), std::ptr::without_provenance_mut(log.len())];
    // SAFETY: the text ends in a zero, and the log has the size that is stated.
    let status = unsafe {
        sys::cuModuleLoadDataEx(
            &mut module,
            ptx.as_ptr().cast(),
            2,
            options.as_mut_ptr(),
            values.as_mut_ptr(),
        )
    };
    status.result().map(|()| Owned(module, result::module::unload)).map_err(|error| {
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
        Trouble::Fault(
            format!("the driver refuses the PTX: {}\n{log}", name(error)).trim_end().into(),
        )
    })
}

fn parameter_sizes(kernel: sys::CUfunction) -> Vec<u64> {
    let size = |index| {
        let (mut offset, mut size) = (0, 0);
        // SAFETY: the kernel is loaded; an index past its last parameter only gives an error.
        unsafe { sys::cuFuncGetParamInfo(kernel, index, &mut offset, &mut size) }.result().ok()?;
        Some(size as u64)
    };
    (0..).map_while(size).collect()
}

/// Waits for the kernel to end.
///
/// # Safety
///
/// The kernel is loaded, and has a parameter of the size of each argument.
unsafe fn timed_launch(
    kernel: sys::CUfunction,
    launch: &Launch,
    arguments: &mut [Vec<u8>],
) -> Result<Duration, DriverError> {
    let mut pointers: Vec<*mut c_void> =
        arguments.iter_mut().map(|it| it.as_mut_ptr().cast()).collect();
    let event = || result::event::create(sys::CUevent_flags::CU_EVENT_DEFAULT);
    let (start, end) =
        (Owned(event()?, result::event::destroy), Owned(event()?, result::event::destroy));
    let (grid, block, stream) = (launch.grid.into(), launch.block.into(), result::stream::null());
    // SAFETY: as the caller promises.
    unsafe {
        // More than 48 KiB must be asked for.
        let most_shared =
            sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        result::function::set_function_attribute(kernel, most_shared, launch.shared as i32)?;
        result::event::record(start.0, stream)?;
        result::launch_kernel(kernel, grid, block, launch.shared, stream, &mut pointers)?;
        result::event::record(end.0, stream)?;
        result::ctx::synchronize()?;
        Ok(Duration::from_secs_f32(result::event::elapsed(start.0, end.0)?.max(0.0) / 1e3))
    }
}

fn contents(buffer: &Buffer, image: &[u8]) -> Contents {
    let bits = |bytes: &[u8]| bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
    image.chunks(buffer.element.size()).map(|bytes| Some(bits(bytes))).collect()
}

/// Such as `CUDA_ERROR_ILLEGAL_ADDRESS`.
fn name(error: DriverError) -> String {
    format!("{:?}", error.0)
}

impl<T: Copy> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: the handle came from the driver, and is given back only here. After a fault the
        // driver refuses every call, which leaves nothing to do.
        _ = unsafe { self.1(self.0) };
    }
}
