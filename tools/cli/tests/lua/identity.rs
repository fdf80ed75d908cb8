//! Different code is never one row, and one file is never two.

use crate::support::*;

const TEMPLATES: &str = "local first, second = load('return 1', 'template'), load('return 2', 'template')
    for _ = 1, tonumber(arg[1]) do first() end
    for _ = 1, tonumber(arg[2]) do second() end";

/// The name and calls of each function in `file`, by falling calls.
fn get_calls_in(directory: &Folder, file: &str) -> Vec<(String, u64)> {
    let rows = directory.view("functions").into_iter().filter(|row| row["file"] == file);
    let mut calls = Vec::from_iter(
        rows.map(|row| (row["name"].as_str().unwrap().into(), row["calls"].as_u64().unwrap())),
    );
    calls.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    calls
}

#[test]
fn chunks_with_one_name_have_separate_rows_that_diff_matches() {
    let directory = Folder::with(TEMPLATES);
    directory.ok("record --level count -o old.opscope main.lua 7 900");
    directory.record("--level count main.lua 300 100");
    let [(first, 300), (second, 100)] = &get_calls_in(&directory, "[string \"template\"]")[..] else {
        panic!("{:?}", directory.view("functions"))
    };
    assert!(first != second && [first, second].iter().all(|name| name.starts_with("main chunk#")));

    let changes = directory.json("diff old.opscope run.opscope");
    for (name, expected) in [(first, [7, 300]), (second, [900, 100])] {
        let row = changes.iter().find(|row| row["name"] == **name).unwrap();
        assert_eq!([&row["old_calls"], &row["new_calls"]], expected);
    }
    for (view, key) in [("lines", "function"), ("source", "function"), ("signatures", "signature")] {
        let rows = directory.view(view);
        assert!(
            [first, second].iter().all(|name| rows.iter().any(|row| row[key] == **name)),
            "{view}: {rows:?}"
        );
    }
    let filtered = directory.json(&format!("report --name {} run.opscope", first.replace(' ', "~")));
    assert_eq!((filtered.len(), &filtered[0]["calls"]), (1, &300.into()));
}

#[test]
fn equal_chunks_share_a_row_without_a_suffix() {
    let directory = Folder::with("for _ = 1, 5 do load('return 1', '=rule')() end");
    directory.record("--level count main.lua");
    assert_eq!(get_calls_in(&directory, "rule"), [("main chunk".into(), 5)]);
}

#[test]
fn stripped_chunks_have_separate_rows_under_the_name_they_were_loaded_with() {
    let directory = Folder::with(
        "local function strip(value, name)
          local text = 'return { update = function() return ' .. value .. ' end }'
          return load(string.dump(load(text), true), name, 'b')().update
        end
        for calls, update in ipairs { strip(1), strip(2), strip(3, '@physics.lua'), strip(4, '@audio.lua') } do
          for _ = 1, 10 * calls do update() end
        end",
    );
    directory.record("--level count main.lua");
    let nameless = get_calls_in(&directory, "?");
    assert_eq!([nameless[0].1, nameless[1].1], [20, 10]);
    assert_eq!(get_calls_in(&directory, "physics.lua")[0], ("update".into(), 30));
    assert_eq!(get_calls_in(&directory, "audio.lua")[0], ("update".into(), 40));
}

#[test]
fn an_edited_file_splits_only_the_function_that_changed() {
    let directory = Folder::with(
        "for version = 1, 2 do
          local file = io.open('m.lua', 'w')
          file:write('function same() end\\nfunction edited() return ', version, ' end'):close()
          dofile 'm.lua'
          for _ = 1, 10 * version do same() edited() end
        end",
    );
    directory.record("--level count main.lua");
    let calls = get_calls_in(&directory, "m.lua");
    assert_eq!(calls[0], ("same".into(), 30));
    assert_eq!([calls[1].1, calls[2].1], [20, 10]);
}

#[test]
fn every_spelling_of_a_path_is_one_file() {
    let directory = Folder::with(
        "for index, path in ipairs { './m.lua', 'm.lua', 'sub/../m.lua', 'link.lua', arg[1] } do
          dofile(path)(index % 2 == 0)
        end",
    );
    directory.write("m.lua", "local function f(flag)\nif flag then\nreturn 1\nend\nreturn 2\nend\nreturn f");
    std::fs::create_dir(directory.path("sub")).unwrap();
    std::os::unix::fs::symlink("m.lua", directory.path("link.lua")).unwrap();
    let absolute = |name| directory.path(name).canonicalize().unwrap().to_str().unwrap().replace(' ', "~");
    directory.record(&format!("--level count main.lua {}", absolute("m.lua")));
    assert!(get_calls_in(&directory, "m.lua").contains(&("f".into(), 5)));
    assert!(directory.ok("report --view source run.opscope").contains("In all 2 files"));

    directory.ok(&format!("record --level count -o other.opscope {} m.lua", absolute("main.lua")));
    directory.ok("merge -o run.opscope run.opscope other.opscope");
    assert_eq!(get_calls_in(&directory, "main.lua"), [("main chunk".into(), 2)]);
    assert!(directory.ok("report --view source run.opscope").contains("In all 2 files"));
}

#[test]
fn each_lcov_function_is_on_a_line_that_has_a_count() {
    let directory = Folder::with(benchmark("routes"));
    directory.record("--level count main.lua 1");
    let lcov = directory.ok("export --format lcov -o - run.opscope");
    let get_lines =
        |key| Vec::from_iter(lcov.lines().filter_map(|line| line.strip_prefix(key)?.split(',').next()));
    let (function_lines, counted_lines) = (get_lines("FN:"), get_lines("DA:"));
    assert!(
        function_lines.len() > 3 && function_lines.iter().all(|line| counted_lines.contains(line)),
        "{lcov}"
    );
}

#[test]
fn lcov_omits_and_reports_the_unreached_branches_of_a_line_that_ran() {
    let directory = Folder::with("local function unused(n) return n or 1 end\nif #arg > 0 then print() end");
    directory.record("--level count main.lua");
    let Outcome { stdout, stderr, .. } = directory.run("export --format lcov -o - run.opscope");
    assert!(!stdout.contains("BRDA:1,") && stdout.contains("BRDA:2,"), "{stdout}");
    assert!(stderr.contains("1 unreached decision"), "{stderr}");
}
