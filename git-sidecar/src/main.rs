fn main() -> std::process::ExitCode {
    ax_git_sidecar::server::main()
}
