//! `opscope diff`

use opscope::Level;

use crate::support::*;

fn old_and_new() -> Folder {
    let folder = Folder::new();
    folder.record("old", Level::Count, 100);
    folder.record("new", Level::Count, 125);
    folder
}

#[test]
fn fail_over_goes_by_exact_counts() {
    let folder = old_and_new();
    let failed = folder.run("diff --fail-over 24.9 old new");
    assert_eq!(
        (failed.status, &*failed.stderr),
        (1, "opscope: bytecodes grew by more than 24.9%: 600 → 750 (+25.0%)\n")
    );
    assert_eq!(folder.run("diff --fail-over 5 --by calls --format json old new").status, 1);
    for passing in ["old new", "--fail-over 25% old new", "--fail-over 0 old old", "--fail-over 0 new old"] {
        folder.ok(&format!("diff {passing}"));
    }
}

#[test]
fn it_is_text_json_csv_and_a_flame_graph() {
    let folder = old_and_new();
    let row = &folder.json("diff --name work --thread 0 old new")[0];
    assert_eq!([&row["old_calls"], &row["new_calls"]], [100, 125]);
    assert!(folder.ok("diff --format csv old new").starts_with("name,file,line,verdict,"));
    assert!(folder.ok("diff --svg out.svg old new").contains("300 → 375 (+25.0%)"));
    assert!(std::fs::read_to_string(folder.path("out.svg")).unwrap().contains("red grew"));
}

#[test]
fn what_cannot_be_judged_is_an_error_and_not_a_pass() {
    let folder = old_and_new();
    folder.record("sampled", Level::Sample, 100);
    folder.refuses("diff --fail-over 5 --by bytecodes old sampled", "record with --level count");
    folder.refuses("diff --fail-over 5 --name play old new", "matches --name");
    folder.refuses("diff --fail-over NaN old new", "a number from 0 up");
    folder.refuses("diff --svg old old new", "it is a profile");
    folder.damage("new");
    folder.refuses("diff --fail-over 5 old new", "new is unfinished or damaged");
}
