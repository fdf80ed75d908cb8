//! Runs scripts under the adapter.

use std::collections::BTreeMap;
use std::time::Duration;

use mlua::Lua;
use opscope::profile::{Activity, Timing};
use opscope::{Options, Profile};
use opscope_lua_hook::{attach, start};

pub use crate::queries::*;

/// A state with every library, and with `cpu()`, `sleep(seconds)` and `burn(seconds)`.
pub fn lua() -> Lua {
    #[allow(unsafe_code, reason = "the scripts use the debug library")]
    // SAFETY: the scripts are ours.
    let lua = unsafe { Lua::unsafe_new() };
    let sleep = lua.create_function(|_, seconds| {
        std::thread::sleep(Duration::from_secs_f64(seconds));
        Ok(())
    });
    lua.globals().set("sleep", sleep.unwrap()).unwrap();
    lua.globals().set("cpu", lua.create_function(|_, ()| Ok(cpu_seconds())).unwrap()).unwrap();
    run(
        &lua,
        "function burn(seconds) local last = cpu() + seconds repeat for _ = 1, 1e5 do end until cpu() > last end",
    );
    lua
}

pub fn run(lua: &Lua, script: &str) {
    lua.load(script).set_name("=script").exec().unwrap_or_else(|error| panic!("{error}"));
}

/// Profiles whatever `work` does with a state.
pub fn record_in(lua: &Lua, options: impl Into<Options>, work: impl FnOnce()) -> Profile {
    let profiler = start(options).unwrap();
    let attachment = attach(lua, &profiler).unwrap();
    work();
    drop(attachment);
    let profile = profiler.finish().unwrap();
    assert_eq!(misuses(&profile), 0);
    profile
}

pub fn record(options: impl Into<Options>, script: &str) -> Profile {
    let lua = lua();
    record_in(&lua, options, || run(&lua, script))
}

/// The calls of one function, by caller.
pub fn callers(profile: &Profile, callee: &str) -> BTreeMap<String, u64> {
    let calls = profile.totals().calls.iter().filter(|(call, _)| name(profile, call.callee) == callee);
    sum(calls.map(|(call, count)| (name(profile, call.caller), *count)))
}

pub fn timing<'p>(profile: &'p Profile, function: &str) -> &'p Timing {
    let is_it =
        |activity| matches!(activity, Activity::Function(id) if profile.symbols()[id].name == function);
    profile.totals().timings.iter().find(|(key, _)| is_it(key.item)).expect(function).1
}

/// The percentage of CPU time in the stacks that start with these frames. What came after the last signal
/// has no stack, and is left out.
pub fn share(profile: &Profile, root: &str) -> f64 {
    let mut cpu = cpu_by_stack(profile);
    cpu.remove("[unknown]");
    let within = cpu.iter().filter(|(stack, _)| format!("{stack};").starts_with(&format!("{root};")));
    100.0 * within.map(|(_, ns)| ns).sum::<u64>() as f64 / cpu.values().sum::<u64>() as f64
}

/// Asserts that the stacks which start with these frames have most of the CPU time. A test that knows the
/// share to expect is in `faults.rs`: here all the work is in one place, and the question is what that is called.
#[track_caller]
pub fn assert_hottest(profile: &Profile, root: &str) {
    let share = share(profile, root);
    assert!(share > 80.0, "{root} has {share}% in {:#?}", wall_by_stack(profile));
}
