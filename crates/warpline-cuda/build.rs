fn main() {
    // `include_dir!` does not see a file that is added.
    println!("cargo::rerun-if-changed=prelude");
}
