//! The `gisel` command.

/// The system's allocator returns each large function's memory, and then faults it back in for the next.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    gisel_tools::main()
}
