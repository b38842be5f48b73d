//! Says in a message what the source calls a C++ or Rust symbol.

/// Follows each `` `@name` `` that is mangled with its readable form.
pub(crate) fn explain_names(message: &str) -> String {
    let mut pieces = message.split("`@");
    let mut explained = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        explained += "`@";
        match piece.split_once('`').and_then(|(name, rest)| Some((name, demangle(name)?, rest))) {
            Some((name, readable, rest)) => explained += &format!("{name}` (`{readable}`){rest}"),
            None => explained += piece,
        }
    }
    explained
}

/// The symbol itself, unless it is mangled.
pub(crate) fn readable(symbol: &str) -> String {
    demangle(symbol).unwrap_or_else(|| symbol.to_owned())
}

fn demangle(name: &str) -> Option<String> {
    // Rust's older scheme is a form of C++'s, in which the last part is a hash.
    if let Ok(rust) = rustc_demangle::try_demangle(name)
        && (name.starts_with("_R") || name.contains("17h"))
    {
        return Some(format!("{rust:#}"));
    }
    // Without the prefix, `f` would be read as the type `float`.
    cpp_demangle::Symbol::new(name).ok().filter(|_| name.starts_with("_Z"))?.demangle().ok()
}
