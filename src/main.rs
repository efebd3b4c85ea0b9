/// A large board is many small allocations, which the system's allocator pays for in page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    sweepboard::cli::main()
}
