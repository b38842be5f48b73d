//! What a kernel really needs, as `ptxas -v` reports it.

use std::collections::HashMap;
use std::fmt;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Usage {
    registers: u32,
    stack_bytes: u32,
    spill_store_bytes: u32,
    spill_load_bytes: u32,
}

/// By the kernel's symbol. The frames of the functions that a kernel calls are left out.
pub(crate) fn read(messages: &str) -> HashMap<&str, Usage> {
    let mut usages = HashMap::<_, Usage>::new();
    let mut kernel = "";
    let mut subject = "";
    for line in messages.lines() {
        let before = |unit| line.split_once(unit)?.0.rsplit(' ').next()?.parse::<u32>().ok();
        if let Some((_, rest)) = line.split_once("Compiling entry function '") {
            kernel = rest.split('\'').next().unwrap_or(rest);
        } else if let Some((_, name)) = line.split_once("Function properties for ") {
            subject = name.trim();
        } else if let Some(stack_bytes) = before(" bytes stack frame").filter(|_| subject == kernel)
        {
            let usage = usages.entry(kernel).or_default();
            usage.stack_bytes = stack_bytes;
            usage.spill_store_bytes = before(" bytes spill stores").unwrap_or(0);
            usage.spill_load_bytes = before(" bytes spill loads").unwrap_or(0);
        } else if let Some(registers) = before(" registers").filter(|_| line.contains("Used ")) {
            usages.entry(kernel).or_default().registers = registers;
        }
    }
    usages
}

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} registers, ", self.registers)?;
        if self.stack_bytes > 0 {
            write!(f, "{} bytes of stack, ", self.stack_bytes)?;
        }
        match (self.spill_store_bytes, self.spill_load_bytes) {
            (0, 0) => write!(f, "no spills"),
            (stores, loads) => write!(f, "spills that store {stores} bytes and load {loads}"),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_callees_frame_is_not_the_kernels() {
        let usages = super::read(
            "ptxas info    : 0 bytes gmem
ptxas info    : Compiling entry function 'k' for 'sm_90'
ptxas info    : Function properties for k
    24 bytes stack frame, 20 bytes spill stores, 28 bytes spill loads
ptxas info    : Used 32 registers, used 0 barriers, 24 bytes cumulative stack size
ptxas info    : Function properties for callee
    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads",
        );
        let expected = "32 registers, 24 bytes of stack, spills that store 20 bytes and load 28";
        assert_eq!((usages.len(), &*usages["k"].to_string()), (1, expected));
    }
}
