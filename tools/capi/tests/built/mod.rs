//! The C libraries of the package under test. Only cargo knows where it keeps them.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde_json::Value;

static FILES: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    // With this selection, dependencies have the features of `cargo test --workspace` and are not built again.
    const TEST_SELECTION: &[&str] = &["--workspace", "--test", env!("CARGO_CRATE_NAME")];
    let output = Command::new(env!("CARGO"))
        .args(["build", "--quiet", "--lib", "--message-format=json-render-diagnostics"])
        .args(["--manifest-path", env!("CARGO_MANIFEST_PATH")])
        .args(if cfg!(debug_assertions) { TEST_SELECTION } else { &["--release"] })
        .stderr(Stdio::inherit())
        .output()
        .unwrap();
    assert!(output.status.success(), "the library does not build");
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>().flatten();
    let mut artifacts = messages.filter(|message| message["manifest_path"] == env!("CARGO_MANIFEST_PATH"));
    let is_c_library = |artifact: &Value| {
        artifact["reason"] == "compiler-artifact"
            && artifact["target"]["kind"].as_array().is_some_and(|kinds| kinds.contains(&"cdylib".into()))
    };
    let mut library = artifacts.find(is_c_library).unwrap();
    serde_json::from_value(library["filenames"].take()).unwrap()
});

/// Builds the library, and returns its file with this extension.
pub fn library(extension: &str) -> &'static PathBuf {
    FILES.iter().find(|file| file.extension().is_some_and(|found| found == extension)).unwrap()
}
