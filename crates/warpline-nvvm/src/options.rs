//! libNVVM's options, with its defaults.

use warpline::{Arch, Division, Options};

pub(crate) fn parse(words: &[String]) -> Result<Options, String> {
    let mut options = Options::default();
    options.arch = arch("compute_75");
    options.floats.contract = Some(true);
    // Here only the options allow an approximation. An instruction's fast-math flags do not.
    options.floats.division = Some(Division::Rounded);
    options.floats.approximate_sqrt = Some(false);
    // A JIT links the PTX with other code afterwards.
    options.allows_undefined = true;
    let mut seen = Vec::new();
    for word in words {
        let (name, value) = word.split_once('=').unwrap_or((word, ""));
        if seen.contains(&name) {
            return Err(format!("`{name}` is given more than once"));
        }
        seen.push(name);
        apply(&mut options, name, value).map_err(|reason| format!("`{word}` {reason}"))?;
    }
    Ok(options)
}

/// From a name such as `compute_90a`.
pub(crate) fn arch(name: &str) -> Option<Arch> {
    format!("sm_{}", name.strip_prefix("compute_")?).parse().ok()
}

fn apply(options: &mut Options, name: &str, value: &str) -> Result<(), &'static str> {
    const UNSUPPORTED: &str = "is an unsupported option";
    let floats = &mut options.floats;
    match (name, value) {
        ("-arch", _) => options.arch = Some(arch(value).ok_or(UNSUPPORTED)?),
        ("-opt", _) => options.opt_level = value.parse().map_err(|_| UNSUPPORTED)?,
        ("-ptx-version-target", _) => {
            options.ptx_version = Some(value.parse().map_err(|_| UNSUPPORTED)?);
        }
        ("-ftz", "0") => {}
        ("-ftz", "1") => {
            floats.flush_to_zero = true;
            options.reflect.push(("__CUDA_FTZ".into(), 1));
        }
        ("-prec-div", "0") => floats.division = Some(Division::FullRange),
        ("-prec-sqrt", "0") => floats.approximate_sqrt = Some(true),
        ("-fma", "0") => floats.contract = Some(false),
        ("-prec-div" | "-prec-sqrt" | "-fma", "1") => {}
        // Lines are kept whenever the IR has them.
        ("-g" | "-generate-line-info", "") => {}
        // These say how NVIDIA's compiler should go about it.
        ("-nvvm-latest", "") => {}
        ("-jump-table-density" | "-split-compile", _) if value.parse::<u32>().is_ok() => {}
        // It leaves no trace in NVIDIA's PTX either: the limit is for ptxas to apply.
        ("-maxreg", _) if value.parse::<u32>().is_ok() => {}
        ("-gen-lto", "") => {
            return Err(
                "is an unsupported option: warpline writes PTX, and NVIDIA's LTO IR is closed",
            );
        }
        _ => return Err(UNSUPPORTED),
    }
    Ok(())
}
