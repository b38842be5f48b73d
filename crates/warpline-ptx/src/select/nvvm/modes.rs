//! libNVVM's own intrinsics, which take as a constant argument what LLVM's spell in their names.
//!
//! ```text
//! shfl.sync.i32(mask, 2, x, lane, clamp)    =>    shfl.sync.down.i32p(mask, x, lane, clamp)
//! ```
//!
//! The reader cannot do this: in Rust-CUDA's wrappers a mode is constant only after inlining.

use warpline_ir::Value;

use crate::select::Selector;

/// Each value that a mode may have, with its part of the name.
type Modes = &'static [(i64, &'static str)];

const SHUFFLES: Modes = &[(0, "idx"), (1, "up"), (2, "down"), (3, "bfly")];
const VOTES: Modes = &[(0, "all"), (1, "any"), (2, "uni"), (3, "ballot")];
const FENCES: Modes =
    &[(0, "membar.gl"), (1, "membar.cta"), (2, "membar.sys"), (4, "fence.sc.cluster")];
const CLUSTER_BARRIERS: Modes = &[(0, "arrive"), (1, "wait"), (16, "arrive.relaxed")];
const LAYOUTS: Modes = &[(0, "row"), (1, "col")];
const LAYOUT_PAIRS: Modes = &[(0, "row.row"), (1, "row.col"), (2, "col.row"), (3, "col.col")];
/// PTX has dropped `.satfinite` for floats.
const SATURATION: Modes = &[(0, "")];

impl Selector<'_> {
    /// The name and the arguments that the tables know, if the call has a mode.
    pub(super) fn spell_out_modes(
        &mut self,
        name: &str,
        args: &[Value],
    ) -> Option<(String, Vec<Value>)> {
        let mut mode = |value: Value, modes: Modes| self.mode(name, value, modes);
        Some(match (name, args) {
            ("shfl.sync.i32", &[mask, kind, x, lane, clamp]) => {
                (format!("shfl.sync.{}.i32p", mode(kind, SHUFFLES)?), vec![mask, x, lane, clamp])
            }
            ("vote.sync", &[mask, kind, predicate]) => {
                (format!("vote.sync.{}", mode(kind, VOTES)?), vec![mask, predicate])
            }
            ("membar", &[level]) => (mode(level, FENCES)?.into(), Vec::new()),
            ("cluster.barrier", &[flags]) => {
                (format!("barrier.cluster.{}", mode(flags, CLUSTER_BARRIERS)?), Vec::new())
            }
            _ if name.starts_with("hmma.") => return self.hmma(name, args),
            _ => return None,
        })
    }

    fn hmma(&mut self, name: &str, args: &[Value]) -> Option<(String, Vec<Value>)> {
        let mut mode = |value: Value, modes: Modes| self.mode(name, value, modes);
        let words: Vec<_> = name.split('.').collect();
        let ["hmma", shape @ ("m16n16k16" | "m32n8k16" | "m8n32k16"), operation @ ..] = &words[..]
        else {
            return None;
        };
        let (operation, args) = match (operation, args) {
            (["ld", matrix @ ("a" | "b"), ..], &[pointer, stride, layout]) => {
                let layout = mode(layout, LAYOUTS)?;
                (format!("load.{matrix}.{layout}.stride.f16"), vec![pointer, stride])
            }
            (["ld", "c", ty @ ("f16" | "f32"), ..], &[pointer, stride, layout]) => {
                (format!("load.c.{}.stride.{ty}", mode(layout, LAYOUTS)?), vec![pointer, stride])
            }
            (
                ["st", "c", ty @ ("f16" | "f32"), ..],
                &[pointer, stride, layout, ref fragment @ ..],
            ) => {
                let args = [&[pointer], fragment, &[stride]].concat();
                (format!("store.d.{}.stride.{ty}", mode(layout, LAYOUTS)?), args)
            }
            (
                ["mma", d @ ("f16" | "f32"), c @ ("f16" | "f32")],
                &[layouts, saturates, ref fragments @ ..],
            ) => {
                mode(saturates, SATURATION)?;
                (format!("mma.{}.{d}.{c}", mode(layouts, LAYOUT_PAIRS)?), fragments.to_vec())
            }
            _ => return None,
        };
        Some((format!("wmma.{shape}.{operation}"), args))
    }

    fn mode(&mut self, name: &str, value: Value, modes: Modes) -> Option<&'static str> {
        let given = self.function.small_int(value);
        let found = modes.iter().find(|&&(number, _)| given == Some(number));
        if found.is_none() {
            let numbers: Vec<_> = modes.iter().map(|(number, _)| number.to_string()).collect();
            self.builder.refuse(format!(
                "the mode of `@llvm.nvvm.{name}` must be one of the constants {}",
                numbers.join(", ")
            ));
        }
        found.map(|&(_, word)| word)
    }
}
