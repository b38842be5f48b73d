//! Writes one function, and varies how each operation and the control flow around it are written.

use std::fmt::Write;

/// The type of a function's arithmetic. Its shape does not depend on that.
pub(crate) enum Width {
    Random,
    Narrow,
}

const NARROW: &str = "i4";

pub(crate) struct Source {
    pub(crate) random: fastrand::Rng,
    /// The type of the parameters `%a` to `%d`, and of the arithmetic.
    pub(crate) ty: &'static str,
    body: String,
    names: usize,
}

impl Source {
    /// Pointers into the shared space have 32 bits.
    pub(crate) fn module(functions: impl Iterator<Item = String>) -> String {
        let head = "target datalayout = \"e-p3:32:32-i64:64-i128:128-n16:32:64\"\n\
                    declare void @use(...)\ndeclare i1 @again()\n";
        functions.fold(head.to_owned(), |module, function| module + &function)
    }

    pub(crate) fn function(seed: u64, shape: fn(&mut Source), width: Width) -> String {
        let mut source = Source {
            random: fastrand::Rng::with_seed(seed),
            ty: "i32",
            body: String::new(),
            names: 0,
        };
        source.ty = source.pick(&["i16", "i32", "i32", "i32", "i64", "i64", "i128"]);
        if let Width::Narrow = width {
            source.ty = NARROW;
        }
        shape(&mut source);
        let Source { ty, body, .. } = source;
        format!(
            "\ndefine void @seed{seed}({ty} %a, {ty} %b, {ty} %c, {ty} %d, ptr %p, ptr %q, \
             ptr addrspace(3) %shared, float %f, i1 %guard) {{\nentry:\n{body}  ret void\n}}\n"
        )
    }

    pub(crate) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    pub(crate) fn one_in(&mut self, n: u32) -> bool {
        self.random.u32(..n) == 0
    }

    pub(crate) fn line(&mut self, text: &str) {
        writeln!(self.body, "  {text}").unwrap();
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    pub(crate) fn value(&mut self, instruction: &str) -> String {
        let name = self.name();
        self.line(&format!("%{name} = {instruction}"));
        format!("%{name}")
    }

    pub(crate) fn flags(&mut self) -> &'static str {
        self.pick(&["", "", "nsw", "nsw", "nuw"])
    }

    pub(crate) fn binary(&mut self, op: &str, flags: &str, a: &str, b: &str) -> String {
        let commutes = matches!(op, "add" | "mul" | "or");
        let (a, b) = if commutes && self.one_in(3) { (b, a) } else { (a, b) };
        let [a, b] = [a, b].map(|operand| match operand.parse::<i32>() {
            Ok(constant) if self.ty == NARROW => (constant % 8).to_string(),
            _ => operand.to_owned(),
        });
        self.value(&format!("{op} {flags} {} {a}, {b}", self.ty))
    }

    pub(crate) fn times(&mut self, flags: &str, value: &str, factor: i32) -> String {
        match factor {
            1 => value.to_owned(),
            2.. if factor.count_ones() == 1 => {
                self.binary("shl", flags, value, &factor.ilog2().to_string())
            }
            _ => self.binary("mul", flags, value, &factor.to_string()),
        }
    }

    pub(crate) fn plus(&mut self, flags: &str, value: &str, constant: i32) -> String {
        match constant {
            0 => value.to_owned(),
            ..0 if self.one_in(2) => self.binary("sub", flags, value, &(-constant).to_string()),
            _ => self.binary("add", flags, value, &constant.to_string()),
        }
    }

    /// Keeps a value alive, and lets it be poison.
    pub(crate) fn pass(&mut self, ty: &str, value: &str) {
        self.line(&format!("call void (...) @use({ty} {value})"));
    }

    /// Two to five numbers, which most often are evenly spaced.
    pub(crate) fn indices(&mut self) -> Vec<i32> {
        let count = self.random.i32(2..=5);
        let step = self.pick(&[1, 1, 2, 3, 4, 5, -1, -2, -3]);
        let start = self.random.i32(0..4) + if step < 0 { -step * count } else { 0 };
        let is_even = !self.one_in(4);
        let mut indices: Vec<_> = (0..count).map(|k| start + k * step).collect();
        if !is_even {
            indices.iter_mut().for_each(|index| *index = 3 * *index + self.random.i32(0..3));
        }
        indices
    }

    /// Writes a statement for each item: all in one block, in a loop, or each under a further guard.
    /// `write` also gets a value that in a loop is its induction variable.
    pub(crate) fn statements<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Source, &str, T),
    ) {
        let ty = self.ty;
        match self.random.u32(..4) {
            0 => {
                self.line("br label %loop\nloop:");
                self.line(&format!("%i = phi {ty} [ %a, %entry ], [ %next, %loop ]"));
                items.into_iter().for_each(|item| write(self, "%i", item));
                self.line(&format!("%next = add {ty} %i, %d"));
                self.line("%again = call i1 @again()");
                self.line("br i1 %again, label %loop, label %done\ndone:");
            }
            1 => {
                for item in items {
                    write(self, "%a", item);
                    let goes_on = self.value("call i1 @again()");
                    let block = self.name();
                    self.line(&format!("br i1 {goes_on}, label %{block}, label %done\n{block}:"));
                }
                self.line("br label %done\ndone:");
            }
            _ => items.into_iter().for_each(|item| write(self, "%a", item)),
        }
    }
}
