//! Running Lua programs with and without the profiler, and reading views.

#[path = "../folder/mod.rs"]
mod folder;
#[allow(dead_code, reason = "the library's tests use the rest")]
#[path = "../../../../tests/support/mod.rs"]
mod library;

use std::collections::BTreeMap;
use std::path::Path;

pub use folder::*;
pub use library::{misuses, sum, table};
use serde_json::Value;

pub const FEATURES: &str = include_str!("features.lua");

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

pub fn benchmark(name: &str) -> String {
    std::fs::read_to_string(
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../benches/lua/{name}.lua")),
    )
    .unwrap()
}

impl Folder {
    /// A folder with `main.lua` in it.
    pub fn with(program: impl AsRef<[u8]>) -> Folder {
        Folder::holding("main.lua", program)
    }

    /// Records into `run.opscope`, and returns stdout. The arguments are options, then `main.lua` and its own.
    pub fn record(&self, arguments: &str) -> String {
        self.ok(&format!("record -o run.opscope {arguments}"))
    }

    pub fn profile(&self) -> opscope::Profile {
        opscope::file::read(self.path("run.opscope")).unwrap()
    }

    pub fn view(&self, view: &str) -> Vec<Value> {
        self.json(&format!("report --view {view} run.opscope"))
    }

    /// The sum of one key of a view, by another, without the zeros.
    pub fn column(&self, view: &str, by: &str, key: &str) -> BTreeMap<String, u64> {
        sum(self.view(view).iter().filter_map(|row| {
            let label = row[by].as_str().map_or_else(|| row[by].to_string(), String::from);
            Some((label, row[key].as_u64().filter(|figure| *figure > 0)?))
        }))
    }

    pub fn calls(&self) -> BTreeMap<String, u64> {
        self.column("functions", "name", "calls")
    }

    pub fn peak(&self, name: &str) -> u64 {
        self.view("watermarks")
            .iter()
            .filter(|row| row["name"] == name)
            .filter_map(|row| row["peak"].as_u64())
            .max()
            .unwrap()
    }

    /// The sum of a figure by stack, as `root;...;leaf`.
    pub fn stacks(&self, metric: opscope_report::Metric) -> BTreeMap<String, u64> {
        let profile = self.profile();
        sum(metric.weights(&profile).map(|(_, stack, weight)| (library::path(&profile, stack), weight)))
    }

    pub fn assert_no_misuse_or_loss(&self) {
        for account in self.profile().totals().threads.values() {
            assert_eq!((account.misuses, account.dropped, account.recorded), (0, 0, account.merged));
        }
    }
}
