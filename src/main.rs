use std::process::ExitCode;

fn main() -> ExitCode {
    kubefan::run()
}
