//! How many machine instructions warps issue, without a GPU.
//!
//! The simulator says how often warps reach each line of PTX, and ptxas from which line each machine
//! instruction stems. ptxas hoists and speculates, so a basic block counts as often as those of its
//! instructions that cannot move. It must not unroll, or a line would stand in several.

use std::collections::{HashMap, HashSet};

use anyhow::Context;
use camino::{Utf8Path, Utf8PathBuf};
use xshell::cmd;

use super::Rig;

/// Each is a `.cu` file and a launch file.
const MODULES: [&str; 2] = ["xtask/src/gpu/kernels", "xtask/src/bench/tiles"];

/// A kernel, and how often warps reach each line.
type Profile = (String, HashMap<u32, u64>);

pub(super) fn table(rig: &Rig) -> anyhow::Result<()> {
    println!("machine instructions that warps issue, in simulation");
    println!("{:>9} {:>9} {:>9}", "warpline", "nvcc", "LLVM");
    let mut rows = Vec::new();
    for module in MODULES.map(Utf8Path::new) {
        let launches = module.with_extension("json");
        let variants = compile(rig, &module.with_extension("cu"))?;
        let [ours, nvcc, llvm] = variants.map(|ptx| issued(rig, &ptx, &launches));
        for (((kernel, ours), (_, nvcc)), (_, llvm)) in ours?.into_iter().zip(nvcc?).zip(llvm?) {
            println!("{ours:>9} {nvcc:>9} {llvm:>9}  {kernel}");
            rows.push([nvcc, llvm].map(|theirs| (ours as f64 / theirs as f64).ln()));
        }
    }
    let [nvcc, llvm] =
        [0, 1].map(|peer| (rows.iter().map(|it| it[peer]).sum::<f64>() / rows.len() as f64).exp());
    println!("{:>9} {nvcc:>9.3} {llvm:>9.3}  the geometric mean of ours over theirs", "");
    Ok(())
}

/// Our PTX, nvcc's and LLVM's.
fn compile(rig: &Rig, source: &Utf8Path) -> anyhow::Result<[Utf8PathBuf; 3]> {
    let [nvcc, optimised, llvm] =
        ["nvcc.ptx", "optimised.bc", "llc.ptx"].map(|it| rig.scratch.join(it));
    let raw = rig.raw_ir(source, &[])?;
    rig.llvm(&rig.opt, &raw, &optimised).quiet().run()?;
    rig.llvm(&rig.llc, &optimised, &llvm).quiet().run()?;
    let arch = &rig.arch;
    cmd!(rig.shell, "nvcc -ptx -arch={arch} {source} -o {nvcc}").quiet().run()?;
    rig.warpline("build", source).arg("--no-cache").quiet().run()?;
    Ok([rig.output(), nvcc, llvm])
}

/// For each launch.
fn issued(rig: &Rig, ptx: &Utf8Path, launches: &Utf8Path) -> anyhow::Result<Vec<(String, u64)>> {
    let Rig { shell, arch, .. } = rig;
    let profiles =
        cmd!(shell, "cargo run -q --locked -p warpline-exec --example profile {ptx} {launches}");
    let profiles: Vec<Profile> = serde_json::from_str(&profiles.read()?)?;
    let [rolled, cubin] = ["rolled.ptx", "rolled.cubin"].map(|it| rig.scratch.join(it));
    let header_end = ".address_size 64";
    let pragma = format!("{header_end} .pragma \"nounroll\";");
    shell.write_file(&rolled, shell.read_file(ptx)?.replacen(header_end, &pragma, 1))?;
    cmd!(shell, "ptxas -arch={arch} -lineinfo {rolled} -o {cubin}").quiet().run()?;
    let listing = cmd!(shell, "nvdisasm --print-code --print-line-info-ptx {cubin}").read()?;
    let count = |(kernel, counts): Profile| {
        let code = listing.split("\n.text.").find_map(|it| it.strip_prefix(&format!("{kernel}:")));
        let total = weigh(code.with_context(|| format!("{ptx} has no `{kernel}`"))?, &counts);
        Ok((kernel, total))
    };
    profiles.into_iter().map(count).collect()
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Instruction<'a> {
    /// Of the PTX.
    line: u32,
    opcode: &'a str,
    is_predicated: bool,
}

impl Instruction<'_> {
    /// Whether ptxas cannot have it run more or less often than its line.
    fn is_pinned(&self) -> bool {
        let pinned = ["LDG", "LDS", "ST", "ATOM", "RED", "BAR", "SHFL"];
        !self.is_predicated && pinned.iter().any(|it| self.opcode.starts_with(it))
    }
}

fn weigh(listing: &str, counts: &HashMap<u32, u64>) -> u64 {
    let mut blocks = basic_blocks(listing);
    // ptxas repeats a warp's operation out of line, for when its lanes have diverged.
    blocks.retain(|block| !block.iter().any(|it| it.opcode.contains("COLLECTIVE")));
    // The copies of a loop that is peeled share its count.
    let mut copies = HashMap::<_, u64>::new();
    for instruction in blocks.iter().flat_map(HashSet::<_>::from_iter) {
        *copies.entry(instruction).or_default() += 1;
    }
    let weight = |block: &Vec<Instruction<'_>>| {
        let has_pinned = block.iter().any(Instruction::is_pinned);
        let witnesses = block.iter().filter(|it| it.is_pinned() == has_pinned);
        let share = |it: &Instruction<'_>| counts.get(&it.line).unwrap_or(&0) / copies[it];
        let mut shares: Vec<_> = witnesses.map(share).collect();
        shares.sort();
        shares.get(shares.len() / 2).map_or(0, |median| median * block.len() as u64)
    };
    blocks.iter().map(weight).sum()
}

/// ptxas's own routines, for rare cases, are left out.
fn basic_blocks(listing: &str) -> Vec<Vec<Instruction<'_>>> {
    let mut blocks = Vec::new();
    let mut block = Vec::new();
    let mut line = 0;
    for text in listing.lines().map(str::trim).take_while(|it| !it.starts_with("$__internal")) {
        let is_target = |label| listing.contains(&format!("`({label})"));
        let mut ends_block = text.strip_suffix(':').is_some_and(is_target);
        if let Some((_, number)) = text.split_once("\", line ") {
            line = number.parse().unwrap_or(0);
        } else if let Some((_, rest)) = text.split_once("*/")
            && let Some(opcode) = rest.split_whitespace().find(|it| !it.starts_with('@'))
            && !opcode.starts_with("NOP")
        {
            block.push(Instruction { line, opcode, is_predicated: rest.contains('@') });
            ends_block = ["BRA", "BRX", "EXIT", "RET"].iter().any(|it| opcode.starts_with(it));
        }
        if ends_block {
            blocks.push(std::mem::take(&mut block));
        }
    }
    blocks
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_hoisted_instruction_counts_with_its_block() {
        let listing = r#"
            //## File "ptx", line 1
            /*0000*/ S2R R0, SR_TID.X ;
            /*0010*/ MOV R1, RZ ;
            //## File "ptx", line 2
            /*0020*/ MOV R2, 0x4 ;
        .L_x_0:
            /*0030*/ IADD3 R1, R1, R2, RZ ;
            /*0040*/ @P0 BRA `(.L_x_0) ;
            //## File "ptx", line 3
            /*0050*/ EXIT ;
            /*0060*/ NOP;"#;
        assert_eq!(super::weigh(listing, &[(1, 1), (2, 10), (3, 1)].into()), 3 + 2 * 10 + 1);
    }
}
