fn main() {
    // Once this is loaded, a program that asks for NVIDIA's library gets it.
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libnvvm.so.4");
    }
}
