//! Tells the crates that compile C against `opscope.h` where it is, as `DEP_OPSCOPE_INCLUDE`.

fn main() {
    println!("cargo::rerun-if-changed=include");
    println!("cargo::metadata=include={}/include", env!("CARGO_MANIFEST_DIR"));
}
