//! Stores that are dead, and others that one read, one path or one byte keeps alive.

use std::fmt::Write;

use super::Generator;

/// Reads memory where the optimiser cannot see it.
pub(super) const HELPER: &str = "define internal i32 @peek(ptr %p) noinline {
  %value = load i32, ptr %p
  ret i32 %value
}\n";

impl Generator {
    /// Writes to a few bytes again and again, with reads here and there.
    pub(super) fn overwrites(&mut self) {
        // Nothing else uses `%private`, so it escapes only if it does so here.
        let area = self.random.pick(&["%stack", "%global", "%shared", "%private"]);
        let is_looped = self.chance(25);
        self.depth += u32::from(is_looped);
        self.repeat_if(is_looped, |this| {
            for _ in 0..3 + this.random.below(4) {
                let guard = this.chance(20).then(|| this.condition());
                this.guarded(guard.as_deref(), |this| this.access(area));
            }
        });
        self.depth -= u32::from(is_looped);
        if self.chance(70) {
            let bytes = emit!(self, name = "load i64, ptr {area}, align 4");
            self.observe(&bytes, 64);
        }
    }

    fn access(&mut self, area: &str) {
        let at = self.word(area);
        match self.random.below(12) {
            0..=4 => {
                let width = self.random.pick(&[32, 32, 32, 64, 16]);
                emit!(self, "store i{width} {}, ptr {at}, align 4", self.operand(width));
            }
            5 => {
                let byte = self.operand(8);
                let size = self.random.pick(&[4, 7, 8]);
                emit!(
                    self,
                    "call void @llvm.memset.p0.i64(ptr {at}, i8 {byte}, i64 {size}, i1 false)"
                );
            }
            6 => {
                let other = self.random.pick(&[area, "%global"]);
                let from = self.word(other);
                emit!(
                    self,
                    "call void @llvm.memmove.p0.p0.i64(ptr {at}, ptr {from}, i64 8, i1 false)"
                );
            }
            7 | 8 => {
                let old = emit!(self, name = "load i32, ptr {at}");
                if self.chance(60) {
                    self.access(area);
                }
                emit!(self, "store i32 {old}, ptr {at}");
            }
            _ => {
                let reads = ["load i32, ptr", "load i32, ptr", "load volatile i32, ptr"];
                let value = if area != "%private" && self.chance(30) {
                    emit!(self, name = "call i32 @peek(ptr {at})")
                } else {
                    emit!(self, name = "{} {at}", self.random.pick(&reads))
                };
                self.observe(&value, 32);
            }
        }
    }

    /// The first or the second word of an area, or one that may be either.
    fn word(&mut self, area: &str) -> String {
        let index = if self.chance(20) {
            emit!(self, name = "and i32 {}, 1", self.value(32))
        } else {
            self.random.pick(&["0", "0", "1"]).into()
        };
        emit!(self, name = "getelementptr inbounds i32, ptr {area}, i32 {index}")
    }

    /// A store that only another thread reads before it is overwritten or undone. All threads must
    /// get here.
    pub(super) fn exchange(&mut self) {
        let old = emit!(self, name = "load i32, ptr %shared");
        emit!(self, "store i32 {}, ptr %shared", self.value(32));
        emit!(self, "call void @llvm.nvvm.barrier0()");
        let partner = emit!(self, name = "xor i32 %tid, 1");
        let theirs =
            emit!(self, name = "getelementptr [8 x i32], ptr addrspace(3) @tile, i32 {partner}");
        let received = emit!(self, name = "load i32, ptr addrspace(3) {theirs}");
        emit!(self, "call void @llvm.nvvm.barrier0()");
        emit!(self, "store i32 {}, ptr %shared", self.random.pick(&[&*old, "9"]));
        self.keep(received, 32);
    }
}
