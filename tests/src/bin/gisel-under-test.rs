//! The `gisel` command again: Cargo tells tests where a binary is only if it is in their own package.

fn main() -> std::process::ExitCode {
    gisel_tools::main()
}
