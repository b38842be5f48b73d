//! Turns a command line written for LLVM's tools into one that clap reads.

use std::ffi::OsString;
use std::path::Path;

/// Started under a name that begins with `llc`, the program is `warpline llc`. For `llc` and
/// `opt`, a long flag gets the second dash that LLVM lets it do without.
pub(crate) fn normalise(mut args: Vec<OsString>) -> Vec<OsString> {
    let program = args.first().and_then(|program| Path::new(program).file_name());
    if program.is_some_and(|name| name.as_encoded_bytes().starts_with(b"llc")) {
        args.insert(1, "llc".into());
    }
    if args.get(1).is_some_and(|command| command == "llc" || command == "opt") {
        for arg in args.iter_mut().skip(2).take_while(|arg| *arg != "--") {
            if let Some(flag) = arg.to_str().and_then(respell) {
                *arg = flag.into();
            }
        }
    }
    args
}

fn respell(arg: &str) -> Option<String> {
    let flag = arg.strip_prefix("--").or(arg.strip_prefix('-'))?;
    let is_short = matches!(flag.as_bytes(), [] | [_] | [_, b'=', ..] | [b'O', b'0'..=b'9']);
    Some(format!("{}{flag}", if is_short { "-" } else { "--" }))
}
