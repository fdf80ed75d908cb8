//! C and C++ programs, built against the header and the libraries.
//!
//! `OPSCOPE_TEST_CFLAGS` adds flags, such as a sanitizer's, and `OPSCOPE_TEST_RUNNER` a wrapper, such as valgrind.

mod built;
#[allow(dead_code, reason = "the library's tests use the rest")]
#[path = "../../../tests/support/mod.rs"]
mod support;

use std::path::{Path, PathBuf};
use std::process::Command;

use opscope::profile::Transfer;
use opscope::{Level, Profile};
use support::{assert_accounts_balance, counters, misuses, peak, sum};
use tempfile::TempDir;

const C: &[&str] = &["cc", "-std=c99", "-D_POSIX_C_SOURCE=200809L"];
const CPP: &[&str] = &["cc", "-x", "c++", "-std=c++11", "-fno-exceptions"];

#[derive(Clone, Copy, PartialEq)]
enum Link {
    Static,
    Shared,
    CompiledAway,
}

fn words(variable: &str) -> Vec<String> {
    std::env::var(variable).unwrap_or_default().split_whitespace().map(String::from).collect()
}

fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?}: {}\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

fn compiler(language: &[&str], source: &Path) -> Command {
    let mut command = Command::new(language[0]);
    command.args(&language[1..]).args([
        "-O2",
        "-Wall",
        "-Wextra",
        "-Wconversion",
        "-Wshadow",
        "-pedantic",
        "-Werror",
    ]);
    command.arg(concat!("-I", env!("CARGO_MANIFEST_DIR"), "/include")).arg(source);
    command
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/c").join(name)
}

struct Program(TempDir);

impl Program {
    fn build(language: &[&str], source: &Path, link: Link) -> Program {
        let folder = tempfile::tempdir().unwrap();
        let mut command = compiler(language, source);
        command
            .args(words("OPSCOPE_TEST_CFLAGS"))
            .args(["-x", "none", "-o"])
            .arg(folder.path().join("program"));
        match link {
            Link::Static => command.arg(built::library("a")),
            Link::Shared => command.arg(built::library(std::env::consts::DLL_EXTENSION)),
            Link::CompiledAway => command.arg("-DOPSCOPE_DISABLED"),
        };
        succeed(command.args(["-pthread", "-lm", "-ldl"]));
        Program(folder)
    }

    fn output(&self) -> PathBuf {
        self.0.path().join("run.opscope")
    }

    fn command(&self) -> Command {
        let mut command = Command::new("env");
        command.args(words("OPSCOPE_TEST_RUNNER")).arg(self.0.path().join("program"));
        command
    }

    fn run(&self, arguments: &[&str]) -> String {
        succeed(self.command().arg(self.output()).args(arguments))
    }

    fn profile(&self) -> Profile {
        opscope::file::read(self.output()).unwrap()
    }
}

#[test]
fn the_header_has_the_layout_of_the_library() {
    let config = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/cbindgen.toml")).unwrap();
    let mut source = String::from("#include \"opscope.h\"\n");
    for (rust, size, fields) in opscope::raw::LAYOUT {
        let c = config
            .lines()
            .find_map(|line| line.strip_prefix(&format!("{rust} = ")))
            .unwrap()
            .trim_matches('"');
        source += &format!("static_assert(sizeof({c}) == {size}, \"size\");\n");
        source.extend(
            fields
                .iter()
                .map(|(field, at)| format!("static_assert(offsetof({c}, {field}) == {at}, \"offset\");\n")),
        );
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, source.replace("static_assert", "__extension__ _Static_assert")).unwrap();
    succeed(compiler(&["cc", "-x", "c"], file.path()).arg("-fsyntax-only"));
}

#[test]
fn five_calls_make_a_profile_and_the_guide_shows_them() {
    let program = Program::build(C, &fixture("five_calls.c"), Link::Shared);
    let run = |output: &Path, level: &str| {
        let ended =
            program.command().envs([("OPSCOPE_OUTPUT", output), ("OPSCOPE_LEVEL", level.as_ref())]).output();
        let ended = ended.ok().filter(|ended| ended.status.success()).unwrap();
        (String::from_utf8(ended.stderr).unwrap(), program.output().exists())
    };
    assert_eq!(run("".as_ref(), "count"), (String::new(), false));
    let (error, written) = run(&program.output(), "much");
    assert!(
        error.starts_with("not profiling: OPSCOPE_LEVEL is \"much\": unknown level") && !written,
        "{error}"
    );
    assert_eq!(run(&program.output(), "count"), (String::new(), true));
    assert_eq!(program.profile().totals().sites.values().sum::<u64>(), 2);
    assert!(include_str!("../../../docs/c.md").contains(include_str!("c/five_calls.c")));
}

fn check_everything(program: &Program, level: Level, history: usize) {
    program.run(&[&(level as u32).to_string(), &history.to_string()]);
    let profile = program.profile();
    let (symbols, totals) = (profile.symbols(), profile.totals());
    assert!(
        totals.threads.values().all(|account| account.misuses == 0 && account.recorded == account.merged)
    );
    let counters = counters(&profile);
    assert_eq!(
        ["look-ups", "bytes read", "memory writes", "bytes allocated"].map(|name| counters[name]),
        [15, 24, 3, 1500]
    );
    assert_eq!(
        (
            ["heap", "memo", "common"].map(|name| peak(&profile, name).peak),
            totals.costs.values().sum::<u64>()
        ),
        ([500, 9, 30], 21)
    );
    assert_eq!(
        (profile.timeline().logs[0].message.as_str(), &*profile.runs()[0].labels["team"]),
        ("bad \u{fffd} byte", "vm")
    );
    let walked =
        |key: &&opscope::profile::Signature| symbols[symbols[key.stack].frame.function].name == "walked";
    assert!(
        totals
            .signatures
            .keys()
            .filter(walked)
            .any(|key| key.pc == Some(2) && symbols.frames(key.stack).count() == 2)
    );
    assert_eq!(profile.timeline().histories.is_empty(), history == 0);
    if level == Level::Sample {
        return assert!(totals.sites.is_empty() && totals.calls.is_empty() && totals.branches.is_empty());
    }

    let label = |frame, detail: String| format!("{} {detail}", symbols.signature(frame));
    let calls = sum(totals
        .calls
        .iter()
        .map(|(call, count)| (label(call.callee, format!("{:?} {:?}", call.transfer, call.pc)), *count)));
    let sites = sum(totals
        .sites
        .iter()
        .map(|(site, count)| (label(site.frame, symbols[site.opcode].into()), *count)));
    let branches = sum(totals
        .branches
        .iter()
        .map(|(branch, count)| (label(branch.function.into(), branch.to.to_string()), *count)));
    for (name, add) in [("Integer>>fib", "ADD"), ("Integer>>placed", "ADD_INT")] {
        assert_eq!(
            ["Some(2)", "Some(3)", "None"].map(|pc| calls[&format!("{name} Call {pc}")]),
            [3 * 10_945, 3 * 10_945, 3]
        );
        assert_eq!(
            [sites[&format!("{name} LESS")], sites[&format!("{name} {add}")], branches[&format!("{name} 5")]],
            [3 * 21_891, 3 * 10_945, 3 * 10_946]
        );
    }
    assert_eq!([sites["SmallInteger(Integer)>>each[] BRANCH"], branches["Integer>>each[] 4"]], [3, 3]);
    assert_eq!(totals.calls.keys().filter(|call| call.transfer != Transfer::Call).count(), 6);
}

#[test]
fn the_whole_interface_works_from_c_at_every_level_with_and_without_a_history() {
    let program = Program::build(C, &fixture("everything.c"), Link::Static);
    for level in [Level::Sample, Level::Count, Level::Time, Level::Trace] {
        check_everything(&program, level, 0);
    }
    for level in [Level::Sample, Level::Count] {
        check_everything(&program, level, 10);
    }
}

#[test]
#[ignore = "needs a C++ compiler; .ci/run runs it"]
fn the_whole_interface_works_from_cpp() {
    check_everything(&Program::build(CPP, &fixture("everything.c"), Link::Shared), Level::Count, 0);
}

#[test]
fn one_define_compiles_every_probe_away() {
    let program = Program::build(C, &fixture("everything.c"), Link::CompiledAway);
    program.run(&["2", "0"]);
    assert!(!program.output().exists());

    let assembly = |body: &str| {
        let file = program.0.path().join("loop.c");
        let source = format!(
            "#include \"opscope.h\"\nint f(opscope_probe *p, int *x) {{ (void)p; {body} return ++*x; }}\n"
        );
        std::fs::write(&file, source).unwrap();
        succeed(compiler(C, &file).args(["-DOPSCOPE_DISABLED", "-S", "-o-"]))
    };
    let probes = "opscope_enter(p, 1); opscope_step(p, 1); opscope_taken(p, 1); opscope_allocated(p, 1); opscope_poll(p); \
                  opscope_adjust(p, 1, 1); opscope_unwind(p, opscope_depth(p)); opscope_loop_exit(p, 2); opscope_exit(p);";
    assert_eq!(assembly(probes), assembly(""));
}

#[test]
fn misuse_and_fork_are_harmless() {
    let program = Program::build(C, &fixture("misuse.c"), Link::Static);
    let child = program.0.path().join("child.opscope");
    let errors = program.run(&[child.to_str().unwrap()]);
    assert_eq!(opscope::file::read(child).unwrap().has_cpu_time(), cfg!(target_os = "linux"));
    let foreign = format!("ABI version {}", opscope::raw::ABI_VERSION + 1);
    assert!(errors.contains(&foreign) && errors.contains("99 is not a level"), "{errors}");
    let profile = program.profile();
    assert!(profile.runs()[0].finished && profile.runs()[0].damage.is_none());
    assert_eq!(profile.totals().calls.values().sum::<u64>(), 4);
    assert!(profile.totals().threads.values().all(|account| account.misuses >= 3));
}

#[test]
fn inline_paths_under_stress_give_real_stacks_and_exact_counts() {
    // Valgrind runs one thread at a time, and a hundred times slower.
    let rounds: u64 = if words("OPSCOPE_TEST_RUNNER").is_empty() { 200_000 } else { 2000 };
    let program = Program::build(C, &fixture("stress.c"), Link::Static);
    for first_level in ["0", "2"] {
        program.run(&[&rounds.to_string(), first_level]);
        let profile = program.profile();
        let (symbols, totals) = (profile.symbols(), profile.totals());
        assert_accounts_balance(&profile);
        let mut deep_stacks = 0;
        // Under valgrind, few ticks land inside a call, but each peak has a stack too.
        let peaks = totals.watermarks.values().filter_map(|mark| mark.stack);
        for stack in totals.signatures.keys().map(|signature| signature.stack).chain(peaks) {
            let names = symbols.frames(stack).map(|frame| symbols.signature(frame));
            let numbers = Vec::from_iter(names.filter_map(|name| name.parse::<u32>().ok()));
            assert!(numbers.is_sorted_by(|callee, caller| *callee == caller + 2), "{numbers:?}");
            deep_stacks += usize::from(numbers.len() > 1);
        }
        assert!(deep_stacks > 0);
        if first_level == "2" {
            let frames = 4 * (rounds / 100) * (99 * 3 + 150);
            assert_eq!(
                [totals.calls.values().sum::<u64>(), totals.sites.values().sum()],
                [2 * frames, frames]
            );
            assert_eq!(totals.watermarks.values().map(|mark| mark.peak).max(), Some(150 * 8));
            assert_eq!(misuses(&profile), 0);
        }
    }
}
