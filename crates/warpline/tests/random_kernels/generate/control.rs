//! Control flow and calls as a front end leaves them, with tests that nearly imply each other and
//! pointers that only may be apart.

use std::fmt::Write;

use super::Generator;

pub(super) const HELPERS: &str = "
define internal void @blend(ptr noalias %to, ptr noalias %from, i32 %x) {
  %a = load i32, ptr %from
  %b = add i32 %a, %x
  store i32 %b, ptr %to
  %c = load i32, ptr %from
  %next = getelementptr inbounds i32, ptr %to, i64 1
  store i32 %c, ptr %next
  ret void
}
define internal void @overlap(ptr %to, ptr %from, i32 %x) {
  store i32 %x, ptr %to
  %c = load i32, ptr %from
  %next = getelementptr inbounds i32, ptr %to, i64 1
  store i32 %c, ptr %next
  ret void
}
define internal void @by_value(ptr %to, ptr byval([2 x i32]) align 4 %from, i32 %x) {
  store i32 %x, ptr %to
  %c = load i32, ptr %from
  %next = getelementptr inbounds i32, ptr %to, i64 1
  store i32 %c, ptr %next
  ret void
}
define internal i32 @scratch(i32 %index, i32 %x) {
  %slot = alloca [4 x i32]
  call void @llvm.lifetime.start.p0(ptr %slot)
  call void @llvm.memset.p0.i64(ptr %slot, i8 1, i64 16, i1 false)
  %low = and i32 %index, 3
  %at = getelementptr inbounds i32, ptr %slot, i32 %low
  store i32 %x, ptr %at
  %first = load i32, ptr %slot
  call void @llvm.lifetime.end.p0(ptr %slot)
  ret i32 %first
}
";

const PREDICATES: &[&str] = &["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"];

impl Generator {
    /// `a && b` or `a || b` through a phi, of tests of one value against close bounds, and then
    /// arithmetic that those tests may seem to decide.
    pub(super) fn short_circuit(&mut self) {
        let w = self.random.pick(&[32, 32, 64, 8]);
        let x = self.value(w);
        let bound = self.operand(w);
        let test = |this: &mut Self| {
            let near = emit!(this, name = "add i{w} {bound}, {}", this.random.pick(&[0, 0, 1, -1]));
            let moved = emit!(this, name = "add i{w} {x}, {}", this.random.pick(&[0, 0, 0, 1]));
            emit!(this, name = "icmp {} i{w} {moved}, {near}", this.random.pick(PREDICATES))
        };
        let first = test(self);
        let is_and = self.chance(50);
        let enters = emit!(self, name = "xor i1 {first}, {}", !is_and);
        let from = self.block();
        let (second, inside) = self.guarded(Some(&enters), |this| (test(this), this.block()));
        let both = emit!(self, name = "phi i1 [ {}, %{from} ], [ {second}, %{inside} ]", !is_and);
        self.guarded(Some(&both), |this| {
            let third = test(this);
            this.observe(&third, 1);
            let op = this.random.pick(&["sdiv", "srem", "ashr", "add", "mul"]);
            let result = emit!(this, name = "{op} i{w} {x}, {}", this.random.pick(&[2, 3, 4]));
            let extension = this.random.pick(&["sext", "zext"]);
            let wide = this.resize(&result, w, 64, extension);
            this.observe(&wide, 64);
        });
    }

    /// A switch on a phi that is mostly constant, whose cases may be empty.
    pub(super) fn dispatch(&mut self) {
        let condition = self.condition();
        let [near, far] = [(); 2].map(|()| match self.random.below(5) {
            4 => emit!(self, name = "and i32 {}, 3", self.value(32)),
            case => case.to_string(),
        });
        let from = self.block();
        let inside = self.guarded(Some(&condition), |this| {
            this.observe(&condition, 1);
            this.block()
        });
        let case = emit!(self, name = "phi i32 [ {near}, %{from} ], [ {far}, %{inside} ]");
        let labels = [(); 3].map(|()| self.name("case"));
        let [other, zero, two] = &labels;
        let one = self.random.pick(&[zero, two]);
        let cases = format!("i32 0, label %{zero} i32 1, label %{one} i32 2, label %{two}");
        emit!(self, "switch i32 {case}, label %{other} [ {cases} ]");
        let join = self.name("join");
        let inputs = labels.each_ref().map(|label| {
            writeln!(self.text, "{label}:").unwrap();
            let value = if self.chance(70) { self.edge(32).to_string() } else { self.nested(32) };
            let input = format!("[ {value}, %{} ]", self.block());
            emit!(self, "br label %{join}");
            input
        });
        writeln!(self.text, "{join}:").unwrap();
        let result = emit!(self, name = "phi i32 {}", inputs.join(", "));
        self.keep(result, 32);
    }

    /// Calls whose promises hold only within each call.
    pub(super) fn calls(&mut self) {
        let area = self.random.pick(&["%array", "%stack", "%global", "%shared"]);
        let other = emit!(self, name = "getelementptr inbounds i32, ptr {area}, i64 2");
        let is_flipped = self.condition();
        let pair = [(area, &*other), (&*other, area)]
            .map(|(a, b)| emit!(self, name = "select i1 {is_flipped}, ptr {a}, ptr {b}"));
        let is_looped = self.chance(40);
        self.repeat_if(is_looped, |this| {
            for _ in 0..2 {
                let x = this.operand(32);
                let to = this.random.below(2) as usize;
                let from = this.random.below(2) as usize;
                let (callee, from) = match this.random.below(4) {
                    0 => ("overlap", format!("ptr {}", pair[from])),
                    1 => ("by_value", format!("ptr byval([2 x i32]) align 4 {}", pair[from])),
                    _ => ("blend", format!("ptr {}", pair[1 - to])),
                };
                emit!(this, "call void @{callee}(ptr {}, {from}, i32 {x})", pair[to]);
            }
        });
        let read = emit!(self, name = "load i32, ptr {}", pair[0]);
        let result = emit!(self, name = "call i32 @scratch(i32 {}, i32 {read})", self.value(32));
        self.keep(read, 32);
        self.keep(result, 32);
    }

    /// Copies through a temporary, whose source may change meanwhile.
    pub(super) fn copies(&mut self) {
        let [from, to] =
            [(); 2].map(|()| self.random.pick(&["%array", "%stack", "%global", "%shared"]));
        let copy = |this: &mut Self, to: &str, from: &str, size: u32| {
            let name = "llvm.memcpy.p0.p0.i64";
            emit!(
                this,
                "call void @{name}(ptr align 4 {to}, ptr align 4 {from}, i64 {size}, i1 false)"
            );
        };
        emit!(self, "call void @llvm.lifetime.start.p0(ptr %temporary)");
        copy(self, "%temporary", from, 16);
        if self.chance(50) {
            let written = self.random.pick(&[from, "%temporary"]);
            emit!(self, "store i32 {}, ptr {written}", self.operand(32));
        }
        let moved = emit!(self, name = "getelementptr i32, ptr {to}, i64 {}", self.random.below(3));
        let size = self.random.pick(&[16, 16, 8, 6]);
        copy(self, &moved, "%temporary", size);
        let source = self.random.pick(&["%temporary", to]);
        let index = emit!(self, name = "and i32 {}, {}", self.value(32), self.random.pick(&[0, 3]));
        let at = emit!(self, name = "getelementptr inbounds i32, ptr {source}, i32 {index}");
        let read = emit!(self, name = "load i32, ptr {at}");
        emit!(self, "call void @llvm.lifetime.end.p0(ptr %temporary)");
        self.keep(read, 32);
    }
}
