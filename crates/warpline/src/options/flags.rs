//! Options as the words of a command line, for the command, build scripts and other front doors.

use super::{Options, UnknownName};

/// A flag of `warpline build` that says how to compile.
#[derive(Debug)]
pub struct Flag {
    /// With its dashes: `--arch`, or `-O`.
    pub name: &'static str,
    /// Another spelling, after one dash.
    pub short: Option<char>,
    /// What help calls its value; `None` for a switch.
    pub value_name: Option<&'static str>,
    /// One line of help.
    pub help: &'static str,
    apply: fn(&mut Options, &str) -> Result<(), UnknownName>,
}

impl Flag {
    /// Every flag.
    pub const ALL: &[Flag] = &[
        Flag {
            name: "--arch",
            short: None,
            value_name: Some("SM"),
            help: "The GPU, such as sm_90a [default: the module's, or else sm_75]",
            apply: |options, value| value.parse().map(|arch| options.arch = Some(arch)),
        },
        Flag {
            name: "--ptx",
            short: None,
            value_name: Some("VERSION"),
            help: "The PTX version, such as 87 [default: the module's, or else the lowest that serves]",
            apply: |options, value| {
                value.parse().map(|version| options.ptx_version = Some(version))
            },
        },
        Flag {
            name: "-O",
            short: None,
            value_name: Some("LEVEL"),
            help: "How hard to optimise, from 0 to 3 [default: 3]",
            apply: |options, value| value.parse().map(|level| options.opt_level = level),
        },
        Flag {
            name: "--disable-pass",
            short: None,
            value_name: Some("NAME"),
            help: "Leave a pass out",
            apply: |options, value| value.parse().map(|pass| options.disabled_passes.push(pass)),
        },
        Flag {
            name: "--internalize",
            short: None,
            value_name: None,
            help: "Keep only the kernels and what they reach",
            apply: |options, _| {
                options.internalize = true;
                Ok(())
            },
        },
        Flag {
            name: "--reflect",
            short: None,
            value_name: Some("NAME=VALUE"),
            help: "What `__nvvm_reflect` answers, such as __CUDA_PREC_SQRT=0",
            apply: |options, value| {
                reflect_answer(value).map(|answer| options.reflect.push(answer))
            },
        },
        Flag {
            name: "--fast-math",
            short: None,
            value_name: None,
            help: "Approximate and flush floats, as nvcc's --use_fast_math does",
            apply: |options, _| {
                options.use_fast_math();
                Ok(())
            },
        },
        Flag {
            name: "--jobs",
            short: Some('j'),
            value_name: Some("N"),
            help: "The number of threads [default: one for each core]",
            apply: |options, value| {
                let jobs =
                    value.parse().map_err(|_| UnknownName("expected a number above 0".into()))?;
                options.jobs = Some(jobs);
                Ok(())
            },
        },
        Flag {
            name: "-I",
            short: None,
            value_name: Some("DIR"),
            help: "Look for the headers of CUDA source in this folder",
            apply: |options, value| {
                options.source.include_dirs.push(value.into());
                Ok(())
            },
        },
        Flag {
            name: "-D",
            short: None,
            value_name: Some("NAME[=VALUE]"),
            help: "Define a macro for CUDA source",
            apply: |options, value| {
                options.source.defines.push(value.into());
                Ok(())
            },
        },
        Flag {
            name: "--std",
            short: None,
            value_name: Some("STANDARD"),
            help: "The language of CUDA source [default: c++17]",
            apply: |options, value| {
                options.source.standard = Some(value.into());
                Ok(())
            },
        },
        Flag {
            name: "--line-info",
            short: None,
            value_name: None,
            help: "Keep the lines of CUDA source in the output, for profilers",
            apply: |options, _| {
                options.source.line_info = true;
                Ok(())
            },
        },
        Flag {
            name: "--clang",
            short: None,
            value_name: Some("PATH"),
            help: "The clang that parses CUDA source [default: WARPLINE_CLANG, or else the newest on PATH]",
            apply: |options, value| {
                options.source.clang = Some(value.into());
                Ok(())
            },
        },
        Flag {
            name: "--clang-arg",
            short: None,
            value_name: Some("ARG"),
            help: "Pass an argument on to clang, as in --clang-arg=-Wall",
            apply: |options, value| {
                options.source.clang_args.push(value.into());
                Ok(())
            },
        },
        Flag {
            name: "--cuda-path",
            short: None,
            value_name: Some("DIR"),
            help: "The CUDA toolkit [default: CUDA_HOME, or else the first that is found]",
            apply: |options, value| {
                options.source.toolkit = Some(value.into());
                Ok(())
            },
        },
    ];

    fn named(name: &str) -> Result<&'static Flag, UnknownName> {
        let is_short = |flag: &Flag| flag.short.is_some_and(|short| name == format!("-{short}"));
        let flag = Flag::ALL.iter().find(|flag| flag.name == name || is_short(flag));
        flag.ok_or_else(|| UnknownName(format!("there is no flag `{name}`")))
    }
}

impl Options {
    /// Does what one [`Flag`] does. A switch ignores the value.
    pub fn set(&mut self, flag: &str, value: &str) -> Result<(), UnknownName> {
        (Flag::named(flag)?.apply)(self, value)
    }

    /// Does what the words of a command line do.
    ///
    /// ```
    /// let mut options = warpline::Options::default();
    /// options.set_flags(["--arch", "sm_90", "-O1", "--reflect=FAST=1", "--internalize"])?;
    /// assert_eq!((options.arch, options.opt_level), (Some("sm_90".parse()?), "1".parse()?));
    /// assert!(options.internalize && options.reflect == [("FAST".into(), 1)]);
    ///
    /// let error = options.set_flags(["--arch"]).unwrap_err();
    /// assert_eq!(error.to_string(), "`--arch` needs a value");
    /// # Ok::<(), warpline::UnknownName>(())
    /// ```
    pub fn set_flags(
        &mut self,
        words: impl IntoIterator<Item: AsRef<str>>,
    ) -> Result<(), UnknownName> {
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let (name, attached) = split_flag(word.as_ref());
            let flag = Flag::named(name)?;
            let result = match (flag.value_name, attached) {
                (Some(_), Some(value)) => (flag.apply)(self, value),
                (Some(_), None) if let Some(value) = words.next() => {
                    (flag.apply)(self, value.as_ref())
                }
                (Some(_), None) => return Err(UnknownName(format!("`{name}` needs a value"))),
                (None, Some(_)) => return Err(UnknownName(format!("`{name}` takes no value"))),
                (None, None) => (flag.apply)(self, ""),
            };
            result.map_err(|error| UnknownName(format!("`{name}`: {error}")))?;
        }
        Ok(())
    }
}

/// `--name=value` or `-Xvalue`.
fn split_flag(word: &str) -> (&str, Option<&str>) {
    if word.starts_with("--") {
        return word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
    }
    match word.split_at_checked(2) {
        Some((name, value)) if word.starts_with('-') && !value.is_empty() => (name, Some(value)),
        _ => (word, None),
    }
}

fn reflect_answer(text: &str) -> Result<(String, u32), UnknownName> {
    let answer =
        text.split_once('=').and_then(|(name, value)| Some((name.into(), value.parse().ok()?)));
    answer.ok_or_else(|| UnknownName("expected a name, `=` and a number".into()))
}
