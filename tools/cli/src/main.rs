//! The `opscope` command.

/// Lua keeps the system's heap to itself. Our descriptions of its functions would scatter its objects there.
#[global_allocator]
static HEAP: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    opscope_cli::main(std::env::args_os()).into()
}
