//! Writes kernels that tempt each pass into the rewrites that are nearly right.
//!
//! Values in the pool are never poison. One with flags is stored as it is, or used only under a
//! guard that makes the flags true. Guards and offsets go through assembly, which the optimiser
//! cannot see into.

use std::fmt::Write;

use warpline_exec::Random;

const THREADS: u64 = 16;
const SLOTS: u32 = 96;
const TABLE: u32 = 1024;
const WIDTHS: &[u32] = &[32, 32, 32, 32, 64, 64, 16, 8];
const ODD_WIDTHS: &[u32] = &[32, 64, 16, 8, 24, 48, 128, 5];

/// Some lines of IR, and others that define the same values and do nothing else.
#[derive(Clone)]
pub(crate) struct Statement {
    pub(crate) text: String,
    pub(crate) stub: String,
}

struct Generator {
    random: Random,
    text: String,
    /// Each with its width.
    pool: Vec<(String, u32)>,
    names: u32,
    slots: u32,
    depth: u32,
}

/// Adds a line, and for `name = ...` gives the new value's name.
macro_rules! emit {
    ($generator:expr, name = $($line:tt)*) => {{
        let line = format!($($line)*);
        let name = $generator.name("%v");
        writeln!($generator.text, "  {name} = {line}").unwrap();
        name
    }};
    ($generator:expr, $($line:tt)*) => {{
        let line = format!($($line)*);
        writeln!($generator.text, "  {line}").unwrap()
    }};
}

mod annotations;
mod control;
mod loops;
mod stores;

/// The statements of a kernel `@k`, and its launch file.
pub(crate) fn kernel(seed: u64) -> (Vec<Statement>, String) {
    let mut generator = Generator {
        random: Random::new(seed),
        text: String::new(),
        pool: Vec::new(),
        names: 0,
        slots: 0,
        depth: 0,
    };
    let fixed = |text: String| Statement { stub: text.clone(), text };
    generator.prologue();
    let mut statements = vec![fixed(std::mem::take(&mut generator.text))];
    for _ in 0..15 {
        let known = generator.pool.len();
        generator.statement();
        let stubs =
            generator.pool[known..].iter().map(|(name, w)| format!("  {name} = add i{w} 1, 2\n"));
        statements
            .push(Statement { text: std::mem::take(&mut generator.text), stub: stubs.collect() });
    }
    let helpers = [annotations::HELPER, stores::HELPER, control::HELPERS, loops::HINTS].concat();
    statements.push(fixed(format!("  ret void\n}}\n{helpers}")));
    let inputs: Vec<_> = (0..6 * THREADS).map(|_| generator.edge(32)).collect();
    let launch = format!(
        r#"{{"launches": [{{"kernel": "k", "block": {THREADS}, "args": [
  {{"buffer": "i64", "count": {}}}, {{"buffer": "i32", "count": {TABLE}, "fill": "random"}},
  {{"buffer": "i32", "values": {inputs:?}}}, {{"buffer": "i32", "count": {}, "fill": "iota"}}, {{"i32": {}}}]}}]}}"#,
        u64::from(SLOTS) * THREADS,
        8 * THREADS,
        generator.edge(32),
    );
    (statements, launch)
}

impl Generator {
    fn prologue(&mut self) {
        self.text = format!(
            "@tile = internal addrspace(3) global [{} x i32] undef, align 16
define ptx_kernel void @k(ptr noalias %out, ptr noalias readonly %table, ptr %inputs, ptr align 16 %scratch, i32 %uniform) {{
  %stack = alloca [8 x i32], align 16
  %private = alloca [4 x i32]
  %array = alloca [8 x i32]
  %temporary = alloca [4 x i32]
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %own = getelementptr inbounds [{SLOTS} x i64], ptr %out, i32 %tid
  %middle = getelementptr inbounds i32, ptr %table, i64 {}
  %given = getelementptr inbounds [6 x i32], ptr %inputs, i32 %tid
  %global = getelementptr inbounds [8 x i32], ptr %scratch, i32 %tid
  %shared = getelementptr inbounds [8 x i32], ptr addrspacecast (ptr addrspace(3) @tile to ptr), i32 %tid
  call void @llvm.memcpy.p0.p0.i64(ptr %stack, ptr %global, i64 32, i1 false)
  call void @llvm.memset.p0.i64(ptr %array, i8 7, i64 32, i1 false)
  call void @llvm.memset.p0.i64(ptr %private, i8 5, i64 16, i1 false)
  call void @llvm.memset.p0.i64(ptr %shared, i8 3, i64 32, i1 false)\n",
            8 * THREADS,
            TABLE / 2,
        );
        self.pool = vec![("%tid".into(), 32), ("%uniform".into(), 32)];
        for index in 0..6 {
            let at = emit!(self, name = "getelementptr inbounds i32, ptr %given, i64 {index}");
            let input = emit!(self, name = "load i32, ptr {at}");
            self.pool.push((input, 32));
        }
    }

    fn statement(&mut self) {
        match self.random.below(if self.depth < 2 { 33 } else { 23 }) {
            0..=3 => self.family(),
            4 | 5 => self.reassociation(),
            6 => self.division(),
            7 | 8 => self.memory(),
            9..=11 => (0..3).for_each(|_| self.arithmetic()),
            12 | 13 => self.guarded_call(),
            14 => self.equal_counters(),
            15 => self.remainder_of_undef(),
            16 if self.depth == 0 => self.exchange(),
            16..=18 => self.overwrites(),
            19 | 20 => self.short_circuit(),
            21 => self.calls(),
            22 => self.copies(),
            23 | 24 => self.diamond(),
            25 => self.dispatch(),
            26 | 27 => self.repeat(),
            _ => self.counted_loop(),
        }
    }

    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn chance(&mut self, percent: u64) -> bool {
        self.random.below(100) < percent
    }

    /// Mostly near zero, or near where signed numbers wrap.
    fn edge(&mut self, width: u32) -> i64 {
        let unused = 64 - width.min(64);
        let near = self.random.below(13) as i64 - 6;
        let any = self.random.bits() as i64;
        let around = self.random.pick(&[0, 0, i64::MAX >> unused, i64::MAX >> unused, 127, any]);
        around.wrapping_add(near) << unused >> unused
    }

    fn resize(&mut self, value: &str, from: u32, to: u32, extension: &str) -> String {
        let op = if from > to { "trunc" } else { extension };
        if from == to { value.into() } else { emit!(self, name = "{op} i{from} {value} to i{to}") }
    }

    fn value(&mut self, width: u32) -> String {
        let (name, own) = self.pool[self.random.below(self.pool.len() as u128) as usize].clone();
        let extension = self.random.pick(&["sext", "zext"]);
        self.resize(&name, own, width, extension)
    }

    fn operand(&mut self, width: u32) -> String {
        if self.chance(30) { self.edge(width).to_string() } else { self.value(width) }
    }

    fn hide(&mut self, value: &str, width: u32) -> String {
        let wide = self.resize(value, width, 64, "zext");
        let hidden = emit!(
            self,
            name = "call i64 asm \"mov.b64 $0, $1;\", \"=l,l\"(i64 {wide}) nounwind memory(none)"
        );
        self.resize(&hidden, 64, width, "zext")
    }

    fn condition(&mut self) -> String {
        let width = self.random.pick(WIDTHS);
        let predicate =
            self.random.pick(&["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]);
        emit!(
            self,
            name = "icmp {predicate} i{width} {}, {}",
            self.value(width),
            self.operand(width)
        )
    }

    /// Makes a value part of the result. In a loop it is mixed with those of earlier rounds.
    fn observe(&mut self, value: &str, width: u32) {
        let mut wide = self.resize(value, width, 64, "zext");
        let slot =
            emit!(self, name = "getelementptr inbounds i64, ptr %own, i64 {}", self.slots % SLOTS);
        self.slots += 1;
        if self.depth > 0 || self.slots > SLOTS {
            let earlier = emit!(self, name = "load i64, ptr {slot}");
            let shifted = emit!(self, name = "mul i64 {earlier}, 31");
            wide = emit!(self, name = "add i64 {shifted}, {wide}");
        }
        emit!(self, "store i64 {wide}, ptr {slot}");
    }

    fn keep(&mut self, value: String, width: u32) {
        self.observe(&value, width);
        self.pool.push((value, width));
    }

    /// Starts a new block, and gives its label.
    fn block(&mut self) -> String {
        let label = self.name("b");
        emit!(self, "br label %{label}\n{label}:");
        label
    }

    fn guarded<T>(&mut self, condition: Option<&str>, body: impl FnOnce(&mut Self) -> T) -> T {
        let Some(condition) = condition else { return body(self) };
        let then = self.name("then");
        let join = self.name("join");
        emit!(self, "br i1 {condition}, label %{then}, label %{join}\n{then}:");
        let result = body(self);
        emit!(self, "br label %{join}\n{join}:");
        result
    }

    /// The condition under which `op` on these operands is not poison, if it can be.
    fn validity(&mut self, op: &str, width: u32, a: &str, b: &str) -> Option<String> {
        let (name, flag) = op.split_once(' ')?;
        let a = self.hide(a, width);
        if flag == "disjoint" {
            let common = emit!(self, name = "and i{width} {a}, {b}");
            return Some(emit!(self, name = "icmp eq i{width} {common}, 0"));
        }
        let sign = &flag[1..2];
        let pair = format!("{{i{width}, i1}}");
        let checked = emit!(
            self,
            name =
                "call {pair} @llvm.{sign}{name}.with.overflow.i{width}(i{width} {a}, i{width} {b})"
        );
        let overflows = emit!(self, name = "extractvalue {pair} {checked}, 1");
        Some(emit!(self, name = "xor i1 {overflows}, true"))
    }

    /// Sums that differ in a step or only in their flags, each extended and then put to one use.
    fn family(&mut self) {
        let width = self.random.pick(WIDTHS);
        let extension = self.random.pick(&["sext", "sext", "zext"]);
        let mut x = self.value(width);
        let stride = self.operand(64);
        if self.chance(30) {
            x = emit!(self, name = "shl i{width} {x}, {}", self.random.pick(&[1, 2]));
        }
        let indexes = self.chance(60);
        let shares_base = self.chance(40);
        let steps = [
            self.value(width),
            self.random.pick(&["1", "4", "5"]).into(),
            self.random.pick(&["2", "-3"]).into(),
        ];
        let mut step = &steps[self.random.below(3) as usize];
        let mut anchor = None::<(&String, String, String)>;
        for _ in 0..2 + self.random.below(3) {
            if self.chance(50) {
                step = &steps[self.random.below(3) as usize];
            }
            let op = self.random.pick(&[
                "add",
                "add",
                "add",
                "add nsw",
                "add nsw",
                "add nuw",
                "or disjoint",
                "or disjoint",
            ]);
            let mut guard = self.validity(op, width, &x, step);
            if indexes {
                // The base is moved so that the index lands in the table, however far it wraps.
                let hidden = self.hide(&x, width);
                let twin = emit!(self, name = "add i{width} {hidden}, {step}");
                let twin = self.resize(&twin, width, 64, extension);
                match &anchor {
                    Some((known, ..)) if *known == step => {}
                    Some((_, _, offset)) if shares_base => {
                        let distance = emit!(self, name = "add i64 {twin}, {offset}");
                        let distance = emit!(self, name = "add i64 {distance}, 300");
                        let is_near = emit!(self, name = "icmp ult i64 {distance}, 600");
                        guard = Some(emit!(
                            self,
                            name = "and i1 {is_near}, {}",
                            guard.as_deref().unwrap_or("true")
                        ));
                    }
                    _ => {
                        let offset = emit!(self, name = "sub i64 0, {twin}");
                        let offset = self.hide(&offset, 64);
                        anchor = Some((
                            step,
                            emit!(self, name = "getelementptr i32, ptr %middle, i64 {offset}"),
                            offset,
                        ));
                    }
                }
            }
            let compute = |this: &mut Self| {
                let sum = emit!(this, name = "{op} i{width} {x}, {step}");
                let index = this.resize(&sum, width, 64, extension);
                match &anchor {
                    Some((_, base, _)) => {
                        emit!(this, name = "getelementptr i32, ptr {base}, i64 {index}")
                    }
                    None => emit!(this, name = "mul i64 {index}, {stride}"),
                }
            };
            let early = self.chance(65).then(|| compute(self));
            self.guarded(guard.as_deref(), |this| {
                let result = early.unwrap_or_else(|| compute(this));
                let (result, width) = if indexes {
                    (emit!(this, name = "load i32, ptr {result}"), 32)
                } else {
                    (result, 64)
                };
                this.observe(&result, width);
            });
        }
    }

    /// `a + c`, and then `(a + b) + c`, which could be computed from it.
    fn reassociation(&mut self) {
        let width = self.random.pick(&[32, 32, 32, 8, 64]);
        let op = self.random.pick(&["add", "add", "add", "mul"]);
        let [a, b, c] = [(); 3].map(|()| self.value(width));
        let [first, second, third] =
            [(); 3].map(|()| self.random.pick(&["", " nsw", " nsw", " nuw"]));
        let reusable = emit!(
            self,
            name = "{op}{} i{width} {a}, {c}",
            if self.chance(50) { first } else { "" }
        );
        self.observe(&reusable, width);
        let part = emit!(self, name = "{op}{second} i{width} {a}, {b}");
        let whole = emit!(self, name = "{op}{third} i{width} {part}, {c}");
        let wide = self.resize(&whole, width, 64, "sext");
        self.observe(&wide, 64);
    }

    /// A division that is defined only under its guard.
    fn division(&mut self) {
        let width = self.random.pick(WIDTHS);
        let op = self.random.pick(&["udiv", "urem", "sdiv", "srem"]);
        let dividend = self.value(width);
        let divisor = self.value(width);
        let divisor =
            emit!(self, name = "and i{width} {divisor}, {}", self.random.pick(&[3, 7, 101]));
        let is_safe = emit!(self, name = "icmp ne i{width} {divisor}, 0");
        let from = self.block();
        let then = self.name("then");
        let join = self.name("join");
        emit!(self, "br i1 {is_safe}, label %{then}, label %{join}\n{then}:");
        let quotient = emit!(self, name = "{op} i{width} {dividend}, {divisor}");
        emit!(self, "br label %{join}\n{join}:");
        let result = emit!(self, name = "phi i{width} [ {quotient}, %{then} ], [ 7, %{from} ]");
        self.keep(result, width);
    }

    /// Neighbouring loads and stores in the thread's own memory, some through a pointer that only
    /// may be the same.
    fn memory(&mut self) {
        let areas = ["%stack", "%global", "%shared"];
        let area = self.random.pick(&areas);
        let first = self.random.pick(&[0, 4, 1]);
        let mut other = area.to_owned();
        if self.chance(50) {
            other = emit!(
                self,
                name = "select i1 {}, ptr {area}, ptr {}",
                self.condition(),
                self.random.pick(&areas)
            );
        }
        let mut stores = self.chance(50);
        let mut loaded = Vec::new();
        let values = [(); 4].map(|()| self.operand(32));
        for (index, value) in (first..).zip(values) {
            let (base, index) = if self.chance(15) {
                (&*other, emit!(self, name = "and i32 {}, 7", self.value(32)))
            } else {
                (area, index.to_string())
            };
            let at = emit!(self, name = "getelementptr inbounds i32, ptr {base}, i32 {index}");
            let (width, value) =
                if self.chance(10) { (16, self.resize(&value, 32, 16, "")) } else { (32, value) };
            stores ^= self.chance(25);
            if stores {
                emit!(self, "store i{width} {value}, ptr {at}")
            } else {
                loaded.push((emit!(self, name = "load i{width}, ptr {at}"), width))
            }
        }
        loaded.into_iter().for_each(|(value, width)| self.keep(value, width));
    }

    fn arithmetic(&mut self) {
        let widths = if self.chance(30) { ODD_WIDTHS } else { WIDTHS };
        let w = self.random.pick(widths);
        let a = self.value(w);
        let b = self.operand(w);
        let result = match self.random.below(10) {
            0..=2 => emit!(
                self,
                name = "{} i{w} {a}, {b}",
                self.random.pick(&["add", "sub", "mul", "and", "or", "xor"])
            ),
            3 => {
                let amount = if self.chance(50) {
                    self.random.below(w.into()).to_string()
                } else {
                    emit!(self, name = "urem i{w} {b}, {w}")
                };
                emit!(
                    self,
                    name = "{} i{w} {a}, {amount}",
                    self.random.pick(&["shl", "lshr", "ashr"])
                )
            }
            4 => {
                let op = self.random.pick(&["udiv", "sdiv", "urem", "srem"]);
                let divisor = self.random.pick(&[2, 3, 7, 8, 10, -4, -5]);
                emit!(self, name = "{op} i{w} {a}, {divisor}")
            }
            5 => emit!(self, name = "select i1 {}, i{w} {a}, i{w} {b}", self.condition()),
            6 => {
                let names = [
                    "smin", "smax", "umin", "umax", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat",
                ];
                emit!(
                    self,
                    name = "call i{w} @llvm.{}.i{w}(i{w} {a}, i{w} {b})",
                    self.random.pick(&names)
                )
            }
            7 => {
                let rotation = format!(", i{w} {b}, i{w} {}", self.operand(w));
                let forms = [
                    ("ctpop", ""),
                    ("bitreverse", ""),
                    ("abs", ", i1 false"),
                    ("ctlz", ", i1 false"),
                    ("cttz", ", i1 false"),
                    ("fshl", &rotation),
                    ("fshr", &rotation),
                ];
                let (name, rest) = self.random.pick(&forms);
                emit!(self, name = "call i{w} @llvm.{name}.i{w}(i{w} {a}{rest})")
            }
            8 => {
                let (ty, suffix) =
                    self.random.pick(&[("float", "f32"), ("double", "f64"), ("half", "f16")]);
                let [x, y] = [a, b].map(|it| {
                    emit!(
                        self,
                        name = "{} i{w} {it} to {ty}",
                        self.random.pick(&["sitofp", "uitofp"])
                    )
                });
                let float = emit!(
                    self,
                    name = "{} {ty} {x}, {y}",
                    self.random.pick(&["fadd", "fsub", "fmul", "fdiv"])
                );
                emit!(
                    self,
                    name = "call i{w} @llvm.{}.sat.i{w}.{suffix}({ty} {float})",
                    self.random.pick(&["fptosi", "fptoui"])
                )
            }
            _ => {
                let ty = self.random.pick(&["<2 x i32>", "<4 x i16>", "<8 x i8>"]);
                let [x, y] =
                    [(); 2].map(|()| emit!(self, name = "bitcast i64 {} to {ty}", self.value(64)));
                let lanes = emit!(
                    self,
                    name = "{} {ty} {x}, {y}",
                    self.random.pick(&["add", "sub", "mul", "xor"])
                );
                let whole = emit!(self, name = "bitcast {ty} {lanes} to i64");
                return self.keep(whole, 64);
            }
        };
        self.keep(result, w);
    }

    /// A statement whose values are gone after it, but for the one that is given back.
    fn nested(&mut self, width: u32) -> String {
        let known = self.pool.len();
        self.depth += 1;
        if self.chance(70) {
            self.statement();
        }
        let result = emit!(
            self,
            name = "{} i{width} {}, {}",
            self.random.pick(&["add", "xor", "mul"]),
            self.value(width),
            self.operand(width)
        );
        self.depth -= 1;
        self.pool.truncate(known);
        result
    }

    fn diamond(&mut self) {
        let width = self.random.pick(WIDTHS);
        let condition = self.condition();
        let [left, right, join] = ["left", "right", "join"].map(|stem| self.name(stem));
        emit!(self, "br i1 {condition}, label %{left}, label %{right}");
        let arms = [left, right].map(|label| {
            writeln!(self.text, "{label}:").unwrap();
            let arm = format!("[ {}, %{} ]", self.nested(width), self.block());
            emit!(self, "br label %{join}");
            arm
        });
        writeln!(self.text, "{join}:").unwrap();
        let result = emit!(self, name = "phi i{width} {}", arms.join(", "));
        self.keep(result, width);
    }

    /// A loop of one to three rounds, whose counter indexes the table and may wrap.
    fn repeat(&mut self) {
        let w = self.random.pick(&[32, 32, 32, 64, 8]);
        let step = self.random.pick(&[1, 1, 2, 3, -1]);
        let wraps = self.chance(50);
        let mut start = self.value(w);
        if !wraps {
            start = emit!(self, name = "and i{w} {start}, 15");
        }
        let rounds = emit!(self, name = "urem i{w} {}, 3", self.value(w));
        let rounds = emit!(self, name = "add nuw nsw i{w} {rounds}, 1");
        let span = emit!(self, name = "mul nsw i{w} {rounds}, {step}");
        let end = emit!(self, name = "add i{w} {start}, {span}");
        let stride = emit!(self, name = "and i{w} {}, 3", self.value(w));
        let from = self.block();
        let head = self.block();
        let [counter, next, sum, total, latch, exit] =
            ["%i", "%next", "%sum", "%total", "latch", "exit"].map(|stem| self.name(stem));
        emit!(self, "{counter} = phi i{w} [ {start}, %{from} ], [ {next}, %{latch} ]");
        emit!(self, "{sum} = phi i64 [ 0, %{from} ], [ {total}, %{latch} ]");
        let flag = if wraps { "" } else { self.random.pick(&["", " nsw", " nsw"]) };
        let scaled = emit!(
            self,
            name = "mul{flag} i{w} {counter}, {}",
            if self.chance(50) { &stride } else { "2" }
        );
        let index = emit!(self, name = "add{flag} i{w} {scaled}, {}", self.random.below(9));
        let extension = self.random.pick(&["sext", "sext", "zext"]);
        let index = self.resize(&index, w, 64, extension);
        let at = emit!(self, name = "getelementptr i32, ptr %middle, i64 {index}");
        let hidden = self.hide(&index, 64);
        let distance = emit!(self, name = "add i64 {hidden}, 300");
        let is_near = emit!(self, name = "icmp ult i64 {distance}, 600");
        let needs_guard = w > 8 && (wraps || extension == "zext" && step < 0);
        self.depth += 1;
        self.guarded(needs_guard.then_some(&is_near), |this| {
            let element = emit!(this, name = "load i32, ptr {at}");
            this.observe(&element, 32);
        });
        self.depth -= 1;
        self.pool.extend(vec![(counter.clone(), w); 4]);
        let term = self.nested(64);
        self.pool.truncate(self.pool.len() - 4);
        emit!(
            self,
            "br label %{latch}\n{latch}:\n  {total} = add i64 {sum}, {term}\n  {next} = add{flag} i{w} {counter}, {step}"
        );
        let predicate =
            if wraps || step < 0 { "ne" } else { self.random.pick(&["ne", "slt", "ult"]) };
        let again = emit!(self, name = "icmp {predicate} i{w} {next}, {end}");
        emit!(self, "br i1 {again}, label %{head}, label %{exit}\n{exit}:");
        self.keep(total, 64);
    }
}
