//! Stands in for `libcuda.so`. Its GPU's memory is the host's, and its one kernel is
//! `add(struct { short amount; int *values; })`, with a thread for each value.

#![allow(non_snake_case)]

use std::ffi::{CStr, c_char};

const INVALID_VALUE: i32 = 1;
const NO_DEVICE: i32 = 100;
const INVALID_PTX: i32 = 218;
const NOT_FOUND: i32 = 500;

#[repr(C)]
struct Argument {
    amount: i16,
    values: *mut i32,
}

macro_rules! export {
    ($($name:ident($($parameter:tt: $ty:ty),*) $body:block)*) => {
        $(#[no_mangle] unsafe extern "C" fn $name($($parameter: $ty),*) -> i32 $body)*
    };
}

macro_rules! succeed {
    ($($name:ident)*) => { export!($($name() { 0 })*); };
}

succeed!(cuDeviceGet cuDevicePrimaryCtxRetain cuDevicePrimaryCtxRelease_v2 cuCtxSetCurrent);
succeed!(cuModuleUnload cuFuncSetAttribute cuMemFree_v2);
succeed!(cuEventCreate cuEventRecord cuEventDestroy_v2);

export! {
    cuInit() { if std::env::var_os("CUDA_VISIBLE_DEVICES").is_some() { NO_DEVICE } else { 0 } }
    cuCtxSynchronize() { std::env::var("KERNEL_STATUS").map_or(0, |status| status.parse().unwrap()) }
    cuGetErrorName(status: i32, name: &mut *const c_char) {
        *name = match status {
            NO_DEVICE => c"CUDA_ERROR_NO_DEVICE".as_ptr(),
            INVALID_PTX => c"CUDA_ERROR_INVALID_PTX".as_ptr(),
            721 => c"CUDA_ERROR_TENSOR_MEMORY_LEAK".as_ptr(),
            _ => return INVALID_VALUE,
        };
        0
    }
    cuDriverGetVersion(version: &mut i32) { *version = 12_040; 0 }
    cuEventElapsedTime(milliseconds: &mut f32) { *milliseconds = 0.25; 0 }
    cuMemAlloc_v2(address: &mut *mut u64, size: usize) { *address = vec![0; size].leak().as_mut_ptr(); 0 }
    cuMemcpyHtoD_v2(to: *mut u8, from: *const u8, size: usize) { to.copy_from(from, size); 0 }
    cuMemcpyDtoH_v2(to: *mut u8, from: *const u8, size: usize) { to.copy_from(from, size); 0 }
    cuModuleLoadDataEx(_: usize, ptx: *const c_char, _: u32, _: usize, values: &[*mut u8; 2]) {
        values[0].copy_from(b"line 1: no entry\0".as_ptr(), 17);
        if CStr::from_ptr(ptx).to_string_lossy().contains(".entry") { 0 } else { INVALID_PTX }
    }
    cuModuleGetFunction(_: usize, _: usize, name: *const c_char) {
        if CStr::from_ptr(name).to_bytes() == b"add" { 0 } else { NOT_FOUND }
    }
    cuFuncGetParamInfo(_: usize, index: usize, _: usize, size: &mut usize) {
        *size = size_of::<Argument>();
        if index == 0 { 0 } else { INVALID_VALUE }
    }
    cuLaunchKernel(
        _: usize, blocks: u32, _: u32, _: u32, threads: u32, _: u32, _: u32, _: u32, _: usize,
        argument: &*const Argument
    ) {
        let Argument { amount, values } = argument.read_unaligned();
        (0..blocks * threads).for_each(|index| *values.add(index as usize) += i32::from(amount));
        0
    }
}
