//! Exports Lua's API from the executable, where C modules expect to find it.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var_os("CARGO_FEATURE_HOSTS").is_some() {
        let apple = std::env::var("CARGO_CFG_TARGET_VENDOR").is_ok_and(|vendor| vendor == "apple");
        let export = if apple { "-Wl,-export_dynamic" } else { "-Wl,--export-dynamic-symbol=lua*" };
        println!("cargo::rustc-link-arg-bins={export}");
    }
}
