//! Every later release must read the saved files as this one does.
//!
//! `version-1.opscope` was recorded. `version-1-complete.opscope` was assembled from `docs/file-format.md`, and has
//! every kind of chunk, entry, variant and word. Beside each is all that it holds, as text. `version-2.opscope`
//! was recorded, and has what that version adds.

use std::fmt::Debug;
use std::ops::ControlFlow;
use std::path::Path;

use opscope::file;

fn lines(items: impl IntoIterator<Item = impl Debug>) -> Vec<String> {
    items.into_iter().map(|item| format!("{item:?}")).collect()
}

fn contents(path: &Path) -> String {
    let profile = file::read(path).unwrap();
    let (symbols, totals, timeline) = (profile.symbols(), profile.totals(), profile.timeline());
    let mut parts = vec![("runs", lines(profile.runs()))];
    macro_rules! add {
        ($($symbols:ident)+; $($table:ident)+; $($list:ident)+) => {
            // These fail to compile once there is a table or a list that is not named.
            let opscope::profile::Totals { $($table),+ } = totals;
            $(parts.push((stringify!($table), Vec::from_iter(std::collections::BTreeSet::from_iter(lines($table)))));)+
            let opscope::profile::Timeline { $($list,)+ omitted } = timeline;
            $(parts.push((stringify!($list), lines($list)));)+
            parts.push(("omitted", lines([omitted])));
            $(parts.push((concat!("symbols: ", stringify!($symbols)), lines(symbols.$symbols())));)+
        };
    }
    add!(names sources functions stacks threads;
        signatures positions sites branches calls changes timings phases counters allocations costs watermarks threads;
        samples spans readings logs histories);

    let mut trace = Vec::new();
    file::read_trace(path, |_, thread, record| {
        trace.push(format!("{thread:?} {record:?}"));
        ControlFlow::Continue(())
    })
    .unwrap();
    let summary =
        format!("{} records with the CRC-32 {:08x}", trace.len(), crc32fast::hash(trace.concat().as_bytes()));
    parts.push(("trace", [summary].into_iter().chain(trace.into_iter().take(30)).collect()));
    parts.into_iter().map(|(title, lines)| format!("# {title}\n{}\n", lines.join("\n"))).collect()
}

#[test]
fn the_saved_files_of_every_version_open_whole() {
    for name in ["version-1", "version-1-complete", "version-2"] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(name);
        let read = contents(&path.with_extension("opscope"));
        let expected = std::fs::read_to_string(path.with_extension("txt")).unwrap();
        read.lines().zip(expected.lines()).for_each(|(read, expected)| assert_eq!(read, expected, "{name}"));
        assert_eq!(read.lines().count(), expected.lines().count(), "{name}");
    }
}
