//! Statements whose promises hold only where they stand, or only of one value among equals.

use std::fmt::Write;

use super::Generator;

/// Pure, and never inlined, so that its calls can be speculated.
pub(super) const HELPER: &str =
    "define internal i32 @scramble(i32 %x, i32 %y) noinline speculatable willreturn memory(none) {
  %product = mul i32 %x, 5
  %mixed = xor i32 %product, %y
  ret i32 %mixed
}\n";

impl Generator {
    /// A pure call whose attributes are true only under its guard, and a product that could be
    /// built on its argument.
    pub(super) fn guarded_call(&mut self) {
        let base = self.value(32);
        let stride = self.value(32);
        let op = self.random.pick(&["or disjoint", "or disjoint", "add nsw", "add nuw"]);
        let guard = self.validity(op, 32, &base, "1").expect("the operation has a flag");
        let callee = self.random.pick(&["@scramble", "@llvm.nvvm.mul24.i"]);
        let (result, argument) =
            self.random.pick(&[("", "noundef "), ("", "noundef "), ("noundef ", ""), ("", "")]);
        let is_looped = self.chance(30);
        let is_stored_inside = self.chance(50);

        let called = self.repeat_if(is_looped, |this| {
            let from = this.block();
            let (call, inside) = this.guarded(Some(&guard), |this| {
                let sum = emit!(this, name = "{op} i32 {base}, 1");
                let product = emit!(this, name = "mul i32 {sum}, {stride}");
                let call =
                    emit!(this, name = "call {result}i32 {callee}(i32 {argument}{product}, i32 3)");
                if is_stored_inside {
                    emit!(this, "store i32 {call}, ptr %global");
                }
                (call, this.label())
            });
            emit!(this, name = "phi i32 [ {call}, %{inside} ], [ 7, %{from} ]")
        });
        let sum = emit!(self, name = "add i32 {base}, 2");
        let product = emit!(self, name = "mul i32 {sum}, {stride}");
        self.keep(called, 32);
        self.keep(product, 32);
    }

    /// Counters that start and step alike and soon wrap. Those with flags are poison from then on,
    /// so only the one without is read after the first iteration.
    pub(super) fn equal_counters(&mut self) {
        let width = self.random.pick(&[8, 8, 16, 32]);
        let (flag, limit) = self.random.pick(&[(" nsw", (1i64 << (width - 1)) - 1), (" nuw", -1)]);
        let start = (limit - self.random.below(3) as i64).to_string();
        let start = self.hide(&start, width);
        let count = 3 + self.random.below(3);
        let wrapping = self.random.below(count.into());
        let mut counters = Vec::new();
        for index in 0..count {
            let flag = if index == wrapping { "" } else { flag };
            counters.push((self.name("%i"), self.name("%next"), flag));
        }

        let from = self.block();
        let header = self.block();
        let round = self.name("%round");
        let next_round = self.name("%round");
        for (counter, next, _) in &counters {
            emit!(self, "{counter} = phi i{width} [ {start}, %{from} ], [ {next}, %{header} ]");
        }
        emit!(self, "{round} = phi i32 [ 0, %{from} ], [ {next_round}, %{header} ]");
        counters.sort_by_cached_key(|_| self.random.bits());
        for (counter, next, flag) in &counters {
            emit!(self, "{next} = add{flag} i{width} {counter}, 1");
        }
        let is_first = emit!(self, name = "icmp eq i32 {round}, 0");
        self.depth += 1;
        for (counter, _, flag) in &counters {
            let later = if flag.is_empty() { counter } else { "0" };
            let read =
                emit!(self, name = "select i1 {is_first}, i{width} {counter}, i{width} {later}");
            self.observe(&read, width);
        }
        self.depth -= 1;
        emit!(self, "{next_round} = add i32 {round}, 1");
        let again = emit!(self, name = "icmp ult i32 {next_round}, 5");
        let exit = self.name("exit");
        emit!(self, "br i1 {again}, label %{header}, label %{exit}\n{exit}:");
    }

    /// Whatever `undef` is, its remainder is smaller than the divisor.
    pub(super) fn remainder_of_undef(&mut self) {
        let width = self.random.pick(&[32, 32, 64, 16]);
        let (division, remainder) = self.random.pick(&[("udiv", "urem"), ("sdiv", "srem")]);
        let divisor = if self.chance(50) {
            self.random.pick(&["7", "10", "3", "8"]).to_owned()
        } else {
            let low = emit!(self, name = "and i{width} {}, 7", self.value(width));
            emit!(self, name = "add i{width} {low}, 3")
        };
        if self.chance(50) {
            let quotient = emit!(self, name = "{division} i{width} undef, {divisor}");
            let hidden = self.hide(&quotient, width);
            let nothing = self.hide("0", width);
            let zero = emit!(self, name = "and i{width} {hidden}, {nothing}");
            self.observe(&zero, width);
        }
        let rest = emit!(self, name = "{remainder} i{width} undef, {divisor}");
        let rest = self.hide(&rest, width);
        let size =
            emit!(self, name = "call i{width} @llvm.abs.i{width}(i{width} {rest}, i1 false)");
        let is_small = emit!(self, name = "icmp ult i{width} {size}, {divisor}");
        self.observe(&is_small, 1);
    }

    /// Runs `body` twice, in a loop, or else once.
    pub(super) fn repeat_if<T>(&mut self, is_looped: bool, body: impl FnOnce(&mut Self) -> T) -> T {
        if !is_looped {
            return body(self);
        }
        let from = self.block();
        let header = self.block();
        let [again, latch, exit] = ["%again", "latch", "exit"].map(|stem| self.name(stem));
        emit!(self, "{again} = phi i1 [ true, %{from} ], [ false, %{latch} ]");
        let result = body(self);
        emit!(self, "br label %{latch}\n{latch}:");
        emit!(self, "br i1 {again}, label %{header}, label %{exit}\n{exit}:");
        result
    }

    /// The label of the block that is being written.
    fn label(&self) -> String {
        let label = self.text.lines().rev().find_map(|line| line.trim().strip_suffix(':'));
        label.expect("the statement has begun a block").to_owned()
    }
}
