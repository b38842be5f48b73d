use std::{env, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        // Once this is loaded, a program that asks for NVIDIA's library gets it.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libnvvm.so.4");
    }
    #[cfg(unix)]
    link_from_out_dir()?;
    Ok(())
}

/// Beside a program, maturin packs only what it finds in an `OUT_DIR`. So the Python package takes
/// the library through a link, which leads to where Cargo is about to leave it.
#[cfg(unix)]
fn link_from_out_dir() -> io::Result<()> {
    const LIBRARY: &str = "libwarpline_nvvm.so";
    let link = std::path::Path::new(&env::var_os("OUT_DIR").expect("Cargo sets it")).join(LIBRARY);
    if link.is_symlink() {
        return Ok(());
    }
    std::os::unix::fs::symlink(format!("../../../deps/{LIBRARY}"), link)
}
