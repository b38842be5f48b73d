//! Loops of each shape, with counts about those at which unrolling changes its ways, and counters
//! that come close to wrapping.

use std::fmt::Write;

use super::Generator;

pub(super) const HINTS: &str = r#"
!10 = distinct !{!10, !{!"llvm.loop.mustprogress"}}
!11 = distinct !{!11, !{!"llvm.loop.unroll.enable"}}
!12 = distinct !{!12, !{!"llvm.loop.unroll.full"}}
!13 = distinct !{!13, !{!"llvm.loop.unroll.count", i32 3}}
!14 = distinct !{!14, !{!"llvm.loop.unroll.count", i32 4}}
!15 = distinct !{!15, !{!"llvm.loop.unroll.disable"}}
"#;

/// `for (i = start; i predicate limit; i += step)`, which ends within a few steps.
struct Counter {
    width: u32,
    start: String,
    predicate: &'static str,
    limit: String,
    step: i64,
    /// All threads agree on the count.
    is_uniform: bool,
}

/// The labels of one loop, and its values.
struct Names {
    counter: String,
    next: String,
    sum: String,
    total: String,
    latch: String,
    exit: String,
}

impl Generator {
    pub(super) fn counted_loop(&mut self) {
        let counter = self.counter();
        let Counter { width: w, start, predicate, limit, step, .. } = &counter;
        let names = Names {
            counter: self.name("%i"),
            next: self.name("%next"),
            sum: self.name("%sum"),
            total: self.name("%total"),
            latch: self.name("latch"),
            exit: self.name("exit"),
        };
        let Names { counter: i, next, sum, total, latch, exit } = &names;
        let is_top_tested = self.chance(60);
        let invariant = self.invariant_condition();
        let first = self.operand(64);
        let from = self.block();
        let head = self.block();
        emit!(self, "{i} = phi i{w} [ {start}, %{from} ], [ {next}, %{latch} ]");
        emit!(self, "{sum} = phi i64 [ {first}, %{from} ], [ {total}, %{latch} ]");
        let mut exits = Vec::new();
        if is_top_tested {
            let stays = emit!(self, name = "icmp {predicate} i{w} {i}, {limit}");
            exits.push(self.leave_unless(&stays, &names));
        }
        let term = self.loop_body(&counter, &names, &invariant, &mut exits);
        emit!(self, "br label %{latch}\n{latch}:");
        emit!(self, "{total} = add i64 {sum}, {term}");
        let flag = match predicate.as_bytes()[0] {
            b's' if self.chance(60) => " nsw",
            b'u' if *step > 0 && self.chance(30) => " nuw",
            _ => "",
        };
        emit!(self, "{next} = add{flag} i{w} {i}, {step}");
        let hint = self.random.pick(&[10, 10, 10, 10, 11, 11, 12, 13, 14, 15]);
        if is_top_tested {
            emit!(self, "br label %{head}, !llvm.loop !{hint}");
        } else {
            let tested = if *predicate != "ne" && self.chance(20) { i } else { next };
            let stays = emit!(self, name = "icmp {predicate} i{w} {tested}, {limit}");
            emit!(self, "br i1 {stays}, label %{head}, label %{exit}, !llvm.loop !{hint}");
            exits.push(format!("[ {total}, %{latch} ]"));
        }
        writeln!(self.text, "{exit}:").unwrap();
        let result = emit!(self, name = "phi i64 {}", exits.join(", "));
        self.keep(result, 64);
        if self.chance(40) {
            self.keep(i.clone(), *w);
        }
    }

    fn counter(&mut self) -> Counter {
        let width = self.random.pick(&[32, 32, 32, 64, 8, 16]);
        let step = self.random.pick(&[1, 1, 1, 2, 3, -1, -1, -2]);
        let predicates = if step > 0 {
            ["slt", "slt", "ult", "sle", "ule"]
        } else {
            ["sgt", "sgt", "ugt", "sge", "uge"]
        };
        let predicate = if self.chance(20) { "ne" } else { self.random.pick(&predicates) };
        let (limit, has_uniform_limit) = match self.random.below(4) {
            0 => (self.edge(width).to_string(), true),
            1 => (self.resize("%uniform", 32, width, "sext"), true),
            _ => (self.value(width), false),
        };
        // That leaves room for two steps past the limit.
        let (op, mask) = if step > 0 { ("and", -16) } else { ("or", 15) };
        let limit = emit!(self, name = "{op} i{width} {limit}, {mask}");
        let most = if self.depth == 0 { 19 } else { 5 };
        let is_constant = self.chance(40);
        let mut rounds = self.random.below(most).to_string();
        if !is_constant {
            rounds = emit!(self, name = "urem i{width} {}, {most}", self.value(width));
        }
        let span = emit!(self, name = "mul i{width} {rounds}, {step}");
        let slack = if predicate == "ne" { step } else { self.random.pick(&[0, 1, -1]) };
        let span = emit!(self, name = "add i{width} {span}, {slack}");
        let start = emit!(self, name = "sub i{width} {limit}, {span}");
        let is_uniform = has_uniform_limit && is_constant;
        if step > 0 && self.chance(40) {
            return Counter {
                width,
                start: "0".into(),
                predicate,
                limit: self.positive(&span, width),
                step,
                is_uniform,
            };
        }
        Counter { width, start, predicate, limit, step, is_uniform }
    }

    fn positive(&mut self, value: &str, width: u32) -> String {
        emit!(self, name = "call i{width} @llvm.smax.i{width}(i{width} {value}, i{width} 0)")
    }

    /// One that the threads agree on, or else any.
    fn invariant_condition(&mut self) -> String {
        if self.chance(50) {
            return self.condition();
        }
        emit!(self, name = "icmp sgt i32 %uniform, {}", self.edge(32))
    }

    /// Gives the exit's phi input for the new edge.
    fn leave_unless(&mut self, stays: &str, names: &Names) -> String {
        let from = self.block();
        let rest = self.name("b");
        emit!(self, "br i1 {stays}, label %{rest}, label %{}\n{rest}:", names.exit);
        format!("[ {}, %{from} ]", names.sum)
    }

    /// Gives what the iteration adds to the sum.
    fn loop_body(
        &mut self,
        counter: &Counter,
        names: &Names,
        invariant: &str,
        exits: &mut Vec<String>,
    ) -> String {
        let known = self.pool.len();
        let is_outermost = self.depth == 0;
        let wide = self.resize(&names.counter, counter.width, 64, "sext");
        self.pool.extend(vec![(names.counter.clone(), counter.width); 4]);
        self.depth += 1;
        let term = match self.random.below(9) {
            0 => self.random.pick(&["3", "-1"]).into(),
            1 | 2 => self.element(&wide),
            3 => {
                self.guarded(Some(invariant), |this| this.observe(&wide, 64));
                wide
            }
            4 => {
                let stays = if self.chance(30) { invariant.to_owned() } else { self.condition() };
                exits.push(self.leave_unless(&stays, names));
                self.element(&wide)
            }
            5 if is_outermost && counter.is_uniform => {
                self.exchange();
                wide
            }
            5 | 6 => emit!(self, name = "xor i64 {wide}, {}", names.sum),
            _ => self.nested(64),
        };
        self.depth -= 1;
        self.pool.truncate(known);
        term
    }

    /// Reads an element of an array, and may write another.
    fn element(&mut self, index: &str) -> String {
        let area = self.random.pick(&["%array", "%array", "%stack", "%global"]);
        let [read, written] = [(); 2].map(|()| {
            let moved = emit!(self, name = "add i64 {index}, {}", self.random.below(3));
            let masked = emit!(self, name = "and i64 {moved}, {}", self.random.pick(&[7, 7, 0]));
            emit!(self, name = "getelementptr inbounds i32, ptr {area}, i64 {masked}")
        });
        let element = emit!(self, name = "load i32, ptr {read}");
        if self.chance(60) {
            let changed = emit!(self, name = "add i32 {element}, {}", self.operand(32));
            emit!(self, "store i32 {changed}, ptr {written}");
        }
        self.resize(&element, 32, 64, "zext")
    }
}
