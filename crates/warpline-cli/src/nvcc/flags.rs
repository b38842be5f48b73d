//! nvcc's flags in all their spellings. [`settings`](super::settings) has what they mean.
//!
//!     --include-path a,b    --include-path=a,b    -I a,b    -I=a,b    -Ia,b

use std::collections::VecDeque;

use anyhow::{Context, bail, ensure};

use super::real::CannotHonour;

use Takes::{List, Nothing, Value};

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Argument {
    /// Under its long name. A list gives one for each of its items.
    Flag(&'static str, String),
    /// One that nvcc does not know either.
    Unknown(String),
    File(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Takes {
    Nothing,
    Value,
    /// Values with commas between them.
    List,
}

/// The long name, and the short one if it differs.
const HONOURED: &[(&str, &str, Takes)] = &[
    // What to make.
    ("compile", "c", Nothing),
    ("device-w", "dw", Nothing),
    ("cubin", "", Nothing),
    ("fatbin", "", Nothing),
    ("ptx", "", Nothing),
    ("preprocess", "E", Nothing),
    ("link", "", Nothing),
    ("shared", "", Nothing),
    ("output-file", "o", Value),
    ("output-directory", "odir", Value),
    ("x", "", Value),
    ("dryrun", "", Nothing),
    ("verbose", "v", Nothing),
    ("help", "h", Nothing),
    ("version", "V", Nothing),
    ("options-file", "optf", List),
    // Dependencies.
    ("generate-dependencies", "M", Nothing),
    ("generate-nonsystem-dependencies", "MM", Nothing),
    ("generate-dependencies-with-compile", "MD", Nothing),
    ("generate-nonsystem-dependencies-with-compile", "MMD", Nothing),
    ("generate-dependency-targets", "MP", Nothing),
    ("dependency-output", "MF", Value),
    ("dependency-target-name", "MT", Value),
    // The language.
    ("define-macro", "D", List),
    ("undefine-macro", "U", List),
    ("include-path", "I", List),
    ("system-include", "isystem", List),
    ("pre-include", "include", List),
    ("std", "", Value),
    ("stdlib", "", Value),
    ("ftemplate-depth", "", Value),
    ("expt-relaxed-constexpr", "", Nothing),
    ("extended-lambda", "", Nothing),
    ("expt-extended-lambda", "", Nothing),
    ("default-stream", "", Value),
    // Device code.
    ("gpu-architecture", "arch", Value),
    ("gpu-code", "code", List),
    ("generate-code", "gencode", Value),
    ("relocatable-device-code", "rdc", Value),
    ("generate-line-info", "lineinfo", Nothing),
    ("use_fast_math", "", Nothing),
    ("ftz", "", Value),
    ("prec-div", "", Value),
    ("prec-sqrt", "", Value),
    ("fmad", "", Value),
    ("maxrregcount", "", Value),
    ("resource-usage", "res-usage", Nothing),
    ("ptxas-options", "Xptxas", List),
    ("fatbin-options", "Xfatbin", List),
    ("compress-mode", "", Value),
    ("no-compress", "", Nothing),
    // Host code.
    ("compiler-bindir", "ccbin", Value),
    ("compiler-options", "Xcompiler", List),
    ("optimize", "O", Value),
    ("debug", "g", Nothing),
    ("forward-unknown-to-host-compiler", "", Nothing),
    ("forward-unknown-to-host-linker", "", Nothing),
    ("forward-unknown-opts", "", Nothing),
    // Linking.
    ("library", "l", List),
    ("library-path", "L", List),
    ("linker-options", "Xlinker", List),
    ("cudart", "", Value),
    ("cudadevrt", "", Value),
    // Messages.
    ("disable-warnings", "w", Nothing),
    ("Werror", "", List),
    ("Wreorder", "", Nothing),
    ("Wconversion", "", Nothing),
    ("Wno-deprecated-declarations", "", Nothing),
    ("fmax-errors", "", Value),
    ("ftemplate-backtrace-limit", "", Value),
    ("cudafe-options", "Xcudafe", List),
];

/// They say how nvcc should go about its work, or allow what need not be done.
const WITHOUT_EFFECT: &[(&str, &str, Takes)] = &[
    ("allow-unsupported-compiler", "", Nothing),
    ("brief-diagnostics", "brief-diag", Value),
    ("device-entity-has-hidden-visibility", "", Value),
    ("diag-suppress", "", List),
    ("diag-warn", "", List),
    ("display-error-number", "err-no", Nothing),
    ("dopt", "", Value),
    ("extra-device-vectorization", "", Nothing),
    ("frandom-seed", "", Value),
    ("jobserver", "", Nothing),
    ("m64", "", Nothing),
    ("machine", "m", Value),
    ("no-device-link", "nodlink", Nothing),
    ("no-display-error-number", "no-err-no", Nothing),
    ("nvlink-options", "Xnvlink", List),
    ("objdir-as-tempdir", "objtemp", Nothing),
    ("Ofast-compile", "Ofc", Value),
    ("restrict", "", Nothing),
    ("simt-only", "", Nothing),
    ("split-compile", "", Value),
    ("static-global-template-stub", "", Value),
    ("threads", "t", Value),
    ("utf-8", "", Nothing),
    ("Wno-deprecated-gpu-targets", "", Nothing),
];

/// The rest of nvcc's, under both names. They must not be taken for the host compiler's.
const OTHERS: &str = "apply-controls arbin archive-options archiver-binary astoolspatch aug-hls \
    augment-host-linker-script arch-ls clean clean-targets code-ls compile-as-tools-patch concat \
    cuda dc ddp dependency-drive-prefix device-c device-debug device-link device-stack-protector \
    diag-error dlink dlink-time-opt dlto dont-use-profile dp drive-prefix e enable-tile entries ewp \
    extensible-whole-program fdevice-sanitize fdevice-syntax-only fdevice-time-trace \
    fdevice-time-trace-granularity force-cl-env-setup G gen-opt-lto hls host-linker-script idp \
    input-drive-prefix jtd jump-table-density keep keep-device-functions keep-dir ldir lib \
    libdevice-directory list-gpu-arch list-gpu-code lto ltoir no-align-double no-exceptions \
    no-host-device-initializer-list no-host-device-move-forward noeh nohdinitlist nohdmoveforward \
    noprof nvprune-options opt-info optimization-info optix-ir pg profile prune qpp-config r \
    reloc-ptx relocatable-link relocatable-ptx run run-args safety-compat safety-compatibility \
    save-temps skip-ptx-semantics-check source-in-ptx split-compile-extended src-in-ptx target-dir \
    target-directory tile-only tile-preview tilebc tilecubin tilefatbin tileiras-options time \
    use-local-env v2 verbose2 Wdefault-stream-launch Wext-lambda-captures-this \
    Wmissing-launch-bounds Xarchive Xnvprune Xtileiras";

/// Deeper than this, a file of options names itself.
const MAX_OPTIONS_FILES: usize = 64;

pub(super) fn parse(words: Vec<String>) -> anyhow::Result<Vec<Argument>> {
    let mut words = VecDeque::from(words);
    let mut arguments = Vec::new();
    let mut options_files = 0;
    while let Some(word) = words.pop_front() {
        if !word.starts_with('-') {
            arguments.push(Argument::File(word));
            continue;
        }
        let Some((flag @ &(name, _, takes), attached)) = recognise(&word)? else {
            arguments.push(Argument::Unknown(word));
            continue;
        };
        let value = match (takes, attached) {
            (Nothing, None) => String::new(),
            (Nothing, Some(_)) => bail!("`{word}` takes no value"),
            (_, Some(value)) => value.to_owned(),
            (_, None) => words.pop_front().with_context(|| format!("`{word}` needs a value"))?,
        };
        let values = if takes == List { items(&value) } else { vec![value] };
        if name == "options-file" {
            for path in values.iter().rev() {
                options_files += 1;
                ensure!(options_files <= MAX_OPTIONS_FILES, "{path} is read again and again");
                options_in(path)?.into_iter().rev().for_each(|word| words.push_front(word));
            }
        } else if !WITHOUT_EFFECT.contains(flag) {
            arguments.extend(values.into_iter().map(|value| Argument::Flag(name, value)));
        }
    }
    Ok(arguments)
}

/// The flags that need no nvcc, for people.
pub(super) fn summary() -> String {
    let line = |(long, short, takes): &(&str, &str, Takes)| {
        let short = if short.is_empty() { long } else { short };
        let value = match takes {
            Nothing => "",
            Value => " VALUE",
            List => " VALUE,...",
        };
        format!("  -{short}, --{long}{value}\n")
    };
    let lines = |flags: &[_]| flags.iter().map(line).collect::<String>();
    format!(
        "{}\nThese are taken, and change nothing:\n\n{}",
        lines(HONOURED),
        lines(WITHOUT_EFFECT)
    )
}

type Flag = &'static (&'static str, &'static str, Takes);

/// With the value that the word itself holds.
fn recognise(word: &str) -> Result<Option<(Flag, Option<&str>)>, CannotHonour> {
    let known = || HONOURED.iter().chain(WITHOUT_EFFECT);
    let (spelling, value) =
        word.split_once('=').map_or((word, None), |(it, value)| (it, Some(value)));
    let is_spelt = |(long, short, _): &Flag| match spelling.strip_prefix("--") {
        Some(name) => name == *long,
        None => &spelling[1..] == *(if short.is_empty() { long } else { short }),
    };
    if let Some(flag) = known().find(is_spelt) {
        return Ok(Some((flag, value)));
    }
    if OTHERS.split(' ').any(|name| name == spelling.trim_start_matches('-')) {
        return Err(CannotHonour(format!("warpline cannot honour `{spelling}`")));
    }
    let with_value = word.split_at_checked(2).filter(|(start, _)| "DUILlOt".contains(&start[1..]));
    Ok(with_value.and_then(|(start, value)| {
        Some((known().find(|(_, short, _)| *short == &start[1..])?, Some(value)))
    }))
}

/// A comma parts items unless it is in double quotes, which stay, or after a backslash, which goes.
fn items(list: &str) -> Vec<String> {
    let mut items = Vec::new();
    let mut item = String::new();
    let mut is_quoted = false;
    let mut characters = list.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => item.extend(characters.next()),
            ',' if !is_quoted => items.push(std::mem::take(&mut item)),
            _ => item.push(character),
        }
        is_quoted ^= character == '"';
    }
    items.into_iter().chain([item]).filter(|item| !item.is_empty()).collect()
}

fn options_in(path: &str) -> anyhow::Result<Vec<String>> {
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {path}"))?;
    let words = shlex::split(&text.trim_start_matches('\u{feff}').replace('\r', " "));
    words.with_context(|| format!("a quotation mark in {path} is not closed"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(line: &str) -> anyhow::Result<Vec<Argument>> {
        parse(shlex::split(line).unwrap())
    }

    #[test]
    fn all_spellings_mean_the_same() {
        let expected = ["a", "b=1"].map(|it| Argument::Flag("define-macro", it.into()));
        for line in ["--define-macro a,b=1", "--define-macro=a,b=1", "-D a,b=1", "-D=a -t4 -Db=1"] {
            assert_eq!(parsed(line).unwrap(), expected, "{line}");
        }
        assert_eq!(items(r#"S="x,y",T=a\,b,,"#), [r#"S="x,y""#, "T=a,b"]);
    }

    #[test]
    fn a_whole_name_wins_over_a_letter_with_a_value() {
        assert_eq!(parsed("-lineinfo").unwrap(), [Argument::Flag("generate-line-info", "".into())]);
        assert_eq!(parsed("-lm").unwrap(), [Argument::Flag("library", "m".into())]);
        assert_eq!(parsed("-march=native").unwrap(), [Argument::Unknown("-march=native".into())]);
        assert!(parsed("-lto").unwrap_err().is::<CannotHonour>());
        assert_eq!(parsed("-o").unwrap_err().to_string(), "`-o` needs a value");
    }

    #[test]
    #[ignore = "needs nvcc"]
    fn each_flag_in_nvccs_help_is_known_with_its_kind_of_value() {
        let help = warpline_cuda::toolkit_programs("nvcc").next().map(std::process::Command::new);
        let help = String::from_utf8(help.unwrap().arg("--help").output().unwrap().stdout).unwrap();
        let mut count = 0;
        for line in help.lines().filter(|line| line.starts_with("--")) {
            let Some((long, short)) = line.trim_end().rsplit_once("(-") else { continue };
            let (long, value) = long.split_once(' ').unwrap();
            let short = format!("-{}", short.trim_end_matches(')'));
            match (recognise(long), recognise(&short)) {
                (Ok(Some((flag, None))), Ok(Some((same, None)))) if flag == same => {
                    // The help leaves out the file that `-MF` takes.
                    let has_value = !value.trim().is_empty() || short == "-MF";
                    assert_eq!(flag.2 != Nothing, has_value, "{line}");
                }
                (Err(_), Err(_)) => {}
                _ => panic!("{line}"),
            }
            count += 1;
        }
        assert!(count > 100);
    }
}
