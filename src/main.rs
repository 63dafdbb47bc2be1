fn main() -> std::process::ExitCode {
    oraculum::main()
}
