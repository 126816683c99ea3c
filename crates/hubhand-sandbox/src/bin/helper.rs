//! A helper for programs that do not want to be their own: pass its path to `Sandbox::start`.

use std::process::ExitCode;

fn main() -> ExitCode {
    hubhand_sandbox::enter_helper_if_asked();
    eprintln!(
        "This program is started by the hubhand-sandbox library. Pass its path to `Sandbox::start`."
    );
    ExitCode::from(2)
}
