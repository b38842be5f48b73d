//! Finds the kernel that a launch means by a name from the source.

use crate::demangle::{qualified_name, readable};

const MAX_LISTED: usize = 20;

/// The one of `symbols` that `name` stands for, or else a message with the candidates.
///
/// It may be a symbol, or a name with or without its namespaces, template arguments and parameters.
pub(super) fn resolve<'a>(name: &str, symbols: &'a [String]) -> Result<&'a str, String> {
    if let Some(symbol) = symbols.iter().find(|&symbol| symbol == name) {
        return Ok(symbol);
    }
    let wanted = without_spaces(name);
    let matching = |test: &dyn Fn(&String) -> bool| -> Vec<&String> {
        symbols.iter().filter(|symbol| spellings(symbol).iter().any(test)).collect()
    };
    // As in C++, a name in the global namespace hides those in others.
    let mut found = matching(&|spelling| *spelling == wanted);
    if found.is_empty() {
        let suffix = format!("::{wanted}");
        found = matching(&|spelling| spelling.ends_with(&suffix));
    }
    match found[..] {
        [only] => Ok(only),
        [] if symbols.is_empty() => {
            Err(format!("the module has no kernel `{name}`, nor any other"))
        }
        [] => Err(format!("the module has no kernel `{name}`; it has{}", list(symbols.iter()))),
        _ => Err(format!("`{name}` may be any of these kernels:{}", list(found.into_iter()))),
    }
}

fn spellings(symbol: &str) -> [String; 4] {
    let whole = readable(symbol);
    let qualified = qualified_name(symbol);
    // A template's type starts with its result.
    let without_result = whole.strip_prefix("void ").unwrap_or(&whole);
    [&whole, without_result, &qualified, without_arguments(&qualified)].map(without_spaces)
}

/// `a::b` of `a::b<c<d>>`.
fn without_arguments(name: &str) -> &str {
    let mut depth = 0;
    let end = name.rfind(|character| {
        depth += i32::from(character == '>') - i32::from(character == '<');
        depth == 0
    });
    &name[..end.filter(|_| name.ends_with('>')).unwrap_or(name.len())]
}

fn without_spaces(name: &str) -> String {
    name.replace(' ', "")
}

fn list<'a>(symbols: impl ExactSizeIterator<Item = &'a String>) -> String {
    let left_out = symbols.len().saturating_sub(MAX_LISTED);
    let mut text: String =
        symbols.take(MAX_LISTED).map(|it| format!("\n{}", readable(it))).collect();
    if left_out > 0 {
        text += &format!("\nand {left_out} more");
    }
    text
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    #[test]
    fn a_kernel_goes_by_any_name_that_fits_no_other() {
        let symbols = [
            "plain",
            "_Z5scalePfi",
            "_ZN3ops5scaleEPd",
            "_ZN3ops4tileIfLi4EEEvPT_",
            "_ZN3ops4tileIdLi8EEEvPT_",
            "_ZN12_GLOBAL__N_16hiddenEv",
            "_Z4fillI4PairIiEEvPT_",
        ]
        .map(String::from);
        let names = [
            "scale",
            "ops::scale",
            "scale(double*)",
            "tile<float,4>",
            "hidden",
            "fill",
            "tile",
            "lain",
        ];
        let results = names.map(|name| match super::resolve(name, &symbols) {
            Ok(symbol) => format!("{name} is {symbol}\n"),
            Err(message) => message + "\n",
        });
        expect![[r#"
            scale is _Z5scalePfi
            ops::scale is _ZN3ops5scaleEPd
            scale(double*) is _ZN3ops5scaleEPd
            tile<float,4> is _ZN3ops4tileIfLi4EEEvPT_
            hidden is _ZN12_GLOBAL__N_16hiddenEv
            fill is _Z4fillI4PairIiEEvPT_
            `tile` may be any of these kernels:
            void ops::tile<float, 4>(float*)
            void ops::tile<double, 8>(double*)
            the module has no kernel `lain`; it has
            plain
            scale(float*, int)
            ops::scale(double*)
            void ops::tile<float, 4>(float*)
            void ops::tile<double, 8>(double*)
            (anonymous namespace)::hidden()
            void fill<Pair<int> >(Pair<int>*)
        "#]]
        .assert_eq(&results.concat());
    }
}
