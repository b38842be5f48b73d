//! Says in a message what the source calls a C++ or Rust symbol.

use cpp_demangle::DemangleOptions;

/// Follows each `` `@name` `` that is mangled with its readable form. The `@` may be missing.
pub(crate) fn explain_names(message: &str) -> String {
    rewrite_quotes(message, |quoted| {
        let readable = demangle(quoted.strip_prefix('@').unwrap_or(quoted))?;
        Some(format!("`{quoted}` (`{readable}`)"))
    })
}

/// Leaves only the readable forms, for a reader who never sees the IR.
pub(crate) fn replace_names(message: &str) -> String {
    rewrite_quotes(message, |quoted| {
        let name = quoted.strip_prefix('@').map(readable).or_else(|| demangle(quoted))?;
        Some(format!("`{name}`"))
    })
}

/// `rewrite` gets what stands between two backticks, and may give text to replace all three.
fn rewrite_quotes(mut message: &str, rewrite: impl Fn(&str) -> Option<String>) -> String {
    let mut result = String::new();
    while let Some((before, rest)) = message.split_once('`')
        && let Some((quoted, after)) = rest.split_once('`')
    {
        result += before;
        result += &rewrite(quoted).unwrap_or_else(|| format!("`{quoted}`"));
        message = after;
    }
    result + message
}

/// A function's name with its namespaces and template arguments, but without its type.
#[cfg(feature = "exec")]
pub(crate) fn qualified_name(symbol: &str) -> String {
    let options = DemangleOptions::new().no_params().no_return_type();
    demangle_with(symbol, &options).unwrap_or_else(|| symbol.to_owned())
}

/// The symbol itself, unless it is mangled.
pub(crate) fn readable(symbol: &str) -> String {
    demangle(symbol).unwrap_or_else(|| symbol.to_owned())
}

fn demangle(name: &str) -> Option<String> {
    demangle_with(name, &DemangleOptions::new())
}

fn demangle_with(name: &str, options: &DemangleOptions) -> Option<String> {
    // Rust's older scheme is a form of C++'s, in which the last part is a hash.
    if let Ok(rust) = rustc_demangle::try_demangle(name)
        && (name.starts_with("_R") || name.contains("17h"))
    {
        return Some(format!("{rust:#}"));
    }
    // Without the prefix, `f` would be read as the type `float`.
    cpp_demangle::Symbol::new(name)
        .ok()
        .filter(|_| name.starts_with("_Z"))?
        .demangle_with_options(options)
        .ok()
}
