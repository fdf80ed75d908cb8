//! Telling functions apart, and naming them.

use opscope::{Level, Profile, Source};

use crate::support::*;

fn source_of<'p>(profile: &'p Profile, function: &str) -> &'p Source {
    let (_, info) = profile.symbols().functions().find(|(_, info)| info.name == function).expect(function);
    &profile.symbols()[info.source.unwrap()]
}

#[test]
fn a_function_at_the_address_of_a_freed_one_is_not_confused_with_it() {
    let profile = record(
        Level::Count,
        "for i = 1, 300 do
          load(('local function f%d() end f%d()'):format(i % 3, i % 3), '=generated')()
          collectgarbage()
        end",
    );
    for name in ["f0", "f1", "f2"] {
        assert_eq!(callers(&profile, name), table([("main chunk", 100)]));
    }
}

#[test]
#[ignore = "it loads 140,000 chunks"]
fn soak_more_live_functions_than_the_cache_holds_are_all_counted() {
    let profile = record(
        Level::Count,
        "local all = {}
        for i = 1, 140000 do all[i] = load('local function generated() end return generated', '=generated') end
        for i, chunk in ipairs(all) do all[-i] = chunk() end
        for _ = 1, 2 do for i = 1, #all do all[-i]() end end",
    );
    assert_eq!(callers(&profile, "generated"), table([("main chunk", 280_000)]));
}

/// A chunk from a string has that string for its name, which every dump of one of its functions repeats.
#[test]
fn a_long_text_is_not_read_again_for_each_function_nor_taken_for_another() {
    let seconds = [1, 3000].map(|count| {
        let (lua, start) = (lua(), cpu_seconds());
        let script = format!(
            "local half = (' '):rep(1 << 19)
            for _, name in ipairs {{ 'first', 'other' }} do
              load(half .. ('do local function ' .. name .. '() end ' .. name .. '() end\\n'):rep({count}) .. half)()
              collectgarbage()
            end"
        );
        let profile = record_in(&lua, Level::Count, || run(&lua, &script));
        assert_eq!(["first", "other"].map(|name| calls_of(&profile, name)), [count; 2]);
        cpu_seconds() - start
    });
    // Reading it for each function would take 6 GB.
    assert!(seconds[1] < 2.0 * seconds[0] + 1.0, "{seconds:?}");
}

#[test]
fn functions_with_one_name_are_kept_apart_and_closures_of_one_function_add_up() {
    let profile = record(
        Level::Count,
        "do local function twin() end twin() end
        for i = 1, 1000 do local function twin() return i end twin() collectgarbage 'step' end",
    );
    let twins = profile.totals().calls.iter().filter(|(call, _)| name(&profile, call.callee) == "twin");
    let by_line =
        sum(twins.map(|(call, count)| (profile.symbols()[call.callee.function].line.to_string(), *count)));
    assert_eq!(by_line, table([("1", 1), ("2", 1000)]));
}

#[test]
fn a_file_that_was_loaded_earlier_gives_its_names_unless_it_has_changed() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("mon café.lua");
    let text = "\u{feff}#!/usr/bin/env lua\r\nlocal Queue = {}\r\nfunction Queue.push() end\r\nalias = Queue.push\r\n";
    for (text_now, expected, hash) in
        [(text, "Queue.push", Some(Source::hash_of(text.as_bytes()))), ("", "alias", None)]
    {
        let lua = lua();
        std::fs::write(&file, text).unwrap();
        lua.globals().get::<mlua::Function>("dofile").unwrap().call::<()>(file.as_path()).unwrap();
        std::fs::write(&file, text_now).unwrap();
        let profile = record_in(&lua, Level::Count, || run(&lua, "alias()"));
        assert_eq!(callers(&profile, expected), table([("main chunk", 1)]));
        assert_eq!(source_of(&profile, expected), &Source { path: file.display().to_string(), hash });
    }
}

#[test]
fn a_chunk_whose_text_is_gone_is_named_by_where_its_functions_are_found() {
    let lua = lua();
    run(&lua, "local function helper() end\nfunction update() helper() end\nreturn");
    let update: mlua::Function = lua.globals().get("update").unwrap();
    let profile = record_in(&lua, Level::Count, || update.call(()).unwrap());
    assert_eq!(calls(&profile), table([("[host]>update", 1), ("update>helper", 1)]));
}

#[test]
fn an_applications_functions_have_their_own_names_though_mlua_wraps_them_all_in_one() {
    struct Player;
    impl mlua::UserData for Player {
        fn add_methods<M: mlua::UserDataMethods<Self>>(methods: &mut M) {
            methods.add_method("jump", |_, _, ()| Ok(()));
        }
    }
    let lua = lua();
    lua.globals().set("player", Player).unwrap();
    let profile = record_in(&lua, Level::Count, || {
        run(&lua, "cpu() cpu() sleep(0) player:jump() for _ in ('ab'):gmatch '.' do end")
    });
    for (name, count) in [("cpu", 2), ("sleep", 1), ("jump", 1), ("string.gmatch iterator", 3)] {
        assert_eq!(callers(&profile, name), table([("main chunk", count)]), "{:?}", calls(&profile));
    }
}

#[test]
fn stripped_code_and_odd_names_are_one_frame_each() {
    let profile = record(
        Level::Count,
        r#"local t = { ["a;b\n</script>\xff"] = function() end }
        t["a;b\n</script>\xff"]()
        load(string.dump(function() tostring(1) end, true))()"#,
    );
    assert_eq!(callers(&profile, "t.a;b\n</script>\u{fffd}"), table([("main chunk", 1)]));
    assert_eq!(callers(&profile, "tostring"), table([("?:3", 1)]));
}

#[test]
fn chunks_with_one_name_and_stripped_chunks_have_separate_rows() {
    let lua = lua();
    let script = "local function strip(chunk) return load(string.dump(chunk, true), 'stripped', 'b') end
        local first, second = load('return 1', '=template'), load('return 2', '=template')
        for calls, chunk in ipairs { first, second, strip(first), strip(second) } do
          for _ = 1, 10 * calls do chunk() end
        end";
    let profile = record_in(&lua, opscope::Level::Count, || run(&lua, script));
    let rows = opscope_report::View::Functions.json(&profile).unwrap();
    let chunks = rows.iter().filter(|row| row["name"].as_str().unwrap().starts_with("main chunk#"));
    let mut calls = Vec::from_iter(chunks.map(|row| row["calls"].as_u64().unwrap()));
    calls.sort_unstable();
    assert_eq!(calls, [10, 20, 30, 40]);
}
