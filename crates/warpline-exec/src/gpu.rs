//! Runs launches on a real GPU, through the CUDA driver, which is loaded when it is first needed.

#![expect(unsafe_code, reason = "the driver is a C library")]

mod driver;

use std::ffi::{CStr, CString, c_int, c_void};
use std::ptr::null_mut;
use std::time::Duration;

use self::driver::{DriverError, Handle};
use crate::device::{Result, check_arguments, fault, unsupported};
use crate::launch::{Buffer, Contents, Launch};
use crate::{ExecError, ExecErrorKind, Outcome};

/// The first that tells the sizes of a kernel's parameters, without which a launch file with too
/// few arguments would make the driver read past our memory.
const OLDEST_DRIVER: i32 = 12_040;

/// The first GPU that `CUDA_VISIBLE_DEVICES` allows, as the current one of this thread.
pub struct Gpu {
    _context: Owned<c_int>,
}

/// A handle, and how to give it back to the driver.
struct Owned<T: Copy>(T, unsafe fn(T) -> Result<(), DriverError>);

impl Gpu {
    pub fn open() -> Result<Gpu, ExecError> {
        if !driver::is_installed() {
            return Err(unsupported!(
                "running on a GPU needs NVIDIA's driver, and none is installed"
            )
            .into());
        }
        let unusable = |error| unsupported!("the CUDA driver has no GPU to offer: {error}");
        let mut version = 0;
        // SAFETY: neither call needs any other before it.
        unsafe { driver::init(0).and_then(|()| driver::version(&mut version)) }
            .map_err(unusable)?;
        if version < OLDEST_DRIVER {
            return Err(
                unsupported!("running on a GPU needs the driver of CUDA 12.4 or later").into()
            );
        }
        let mut device = 0;
        let mut context = null_mut();
        // SAFETY: the device and then the context are the driver's own answers.
        unsafe {
            driver::device(&mut device, 0).map_err(unusable)?;
            driver::retain_context(&mut context, device).map_err(unusable)?;
            let gpu = Gpu { _context: Owned(device, driver::release_context) };
            driver::set_context(context).map_err(unusable)?;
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
    ) -> Result<(Outcome, Option<Duration>), ExecError> {
        let failed = |error| fault!("`{}` failed on the GPU: {error}", launch.kernel);
        let module = load(ptx)?;
        let kernel = find_kernel(module.0, &launch.kernel)
            .ok_or_else(|| fault!("the module has no kernel `{}`", launch.kernel))?;

        let images: Vec<_> = launch.buffers.iter().map(Buffer::image).collect();
        let memory = images.iter().map(|image| {
            let mut address = 0;
            // SAFETY: nothing is assumed of the new memory.
            unsafe { driver::allocate(&mut address, image.len().max(1)) }?;
            Ok(Owned(address, driver::free))
        });
        let memory: Vec<_> = memory.collect::<Result<_, _>>().map_err(failed)?;
        let addresses: Vec<_> = memory.iter().map(|buffer| buffer.0).collect();
        let mut arguments: Vec<_> =
            launch.arguments.iter().map(|it| it.lay_out(&addresses).0).collect();
        check_arguments(&launch.kernel, &arguments, &parameter_sizes(kernel))?;

        // SAFETY: each allocation has its image's size, and the arguments fit the parameters.
        let mut run_afresh = || unsafe {
            addresses.iter().zip(&images).try_for_each(|(&to, image)| {
                driver::copy_to_device(to, image.as_ptr(), image.len())
            })?;
            timed_launch(kernel, launch, &mut arguments)
        };
        run_afresh().map_err(failed)?;
        let contents = launch.buffers.iter().zip(&addresses).map(|(buffer, &from)| {
            let mut image = vec![0u8; buffer.count * buffer.element.size()];
            // SAFETY: the allocation has this size.
            unsafe { driver::copy_to_host(image.as_mut_ptr(), from, image.len()) }?;
            Ok(Contents::from_image(buffer.element, image))
        });
        let buffers = contents.collect::<Result<_, _>>().map_err(failed)?;
        let times: Vec<_> =
            (0..repeats).map(|_| run_afresh()).collect::<Result<_, _>>().map_err(failed)?;
        Ok((Outcome { buffers, ..Outcome::default() }, times.into_iter().min()))
    }
}

fn load(ptx: &[u8]) -> Result<Owned<Handle>> {
    let ptx = CString::new(ptx).map_err(|_| fault!("PTX cannot hold a zero byte"))?;
    let mut module = null_mut();
    let mut log = vec![0u8; 8192];
    let mut options = [driver::JIT_ERROR_LOG_BUFFER, driver::JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
    let mut values = [log.as_mut_ptr().cast(), std::ptr::without_provenance_mut(log.len())];
    // SAFETY: the text ends in a zero, and the log has the size that is stated.
    let status = unsafe {
        driver::load_module(&mut module, ptx.as_ptr(), 2, options.as_mut_ptr(), values.as_mut_ptr())
    };
    status.map(|()| Owned(module, driver::unload_module)).map_err(|error| {
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
        ExecErrorKind::Fault(
            format!("the driver refuses the PTX: {error}\n{log}").trim_end().into(),
        )
    })
}

fn find_kernel(module: Handle, name: &str) -> Option<Handle> {
    let name = CString::new(name).ok()?;
    let mut kernel = null_mut();
    // SAFETY: the module is loaded, and the name ends in a zero.
    unsafe { driver::function(&mut kernel, module, name.as_ptr()) }.ok()?;
    Some(kernel)
}

fn parameter_sizes(kernel: Handle) -> Vec<u64> {
    let size = |index| {
        let mut offset = 0;
        let mut size = 0;
        // SAFETY: the kernel is loaded; an index past its last parameter only gives an error.
        unsafe { driver::parameter(kernel, index, &mut offset, &mut size) }.ok()?;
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
    kernel: Handle,
    launch: &Launch,
    arguments: &mut [Vec<u8>],
) -> Result<Duration, DriverError> {
    let mut pointers: Vec<*mut c_void> =
        arguments.iter_mut().map(|it| it.as_mut_ptr().cast()).collect();
    let start = new_event()?;
    let end = new_event()?;
    let [grid_x, grid_y, grid_z] = launch.grid;
    let [x, y, z] = launch.block;
    let stream = null_mut();
    let mut milliseconds = 0.0;
    // SAFETY: as the caller promises.
    unsafe {
        // More than 48 KiB must be asked for.
        let max_shared = driver::FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        driver::set_attribute(kernel, max_shared, launch.shared as c_int)?;
        driver::record_event(start.0, stream)?;
        driver::launch(
            kernel,
            grid_x,
            grid_y,
            grid_z,
            x,
            y,
            z,
            launch.shared,
            stream,
            pointers.as_mut_ptr(),
            null_mut(),
        )?;
        driver::record_event(end.0, stream)?;
        driver::synchronize()?;
        driver::elapsed_time(&mut milliseconds, start.0, end.0)?;
    }
    Ok(Duration::try_from_secs_f32(milliseconds / 1e3).unwrap_or_default())
}

fn new_event() -> Result<Owned<Handle>, DriverError> {
    let mut event = null_mut();
    // SAFETY: no flags ask for the default kind of event, which keeps time.
    unsafe { driver::create_event(&mut event, 0) }?;
    Ok(Owned(event, driver::destroy_event))
}

impl<T: Copy> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: the handle came from the driver, and is given back only here. After a fault the
        // driver refuses every call, which leaves nothing to do.
        _ = unsafe { self.1(self.0) };
    }
}
