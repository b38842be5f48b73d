//! Decides which functions are inlined, and which are left to be compiled.
//!
//! A function is inlined at all of its calls or at none. Callees are decided before their callers,
//! so a size includes all that is inlined into it. The walk cuts each cycle of calls at the
//! function where it entered the cycle, which stays a function.

use warpline_ir::{Global, Header, Inlining, Linkage, Module, Name};

use super::Summary;

/// A call on a GPU passes its values through memory and hides where pointers point, so a copy pays
/// off at a size at which it would not on a CPU.
const SMALL: usize = 120;
/// Beyond this nothing is copied twice, not even on request: a chain of functions that each call
/// the next twice would double at each step.
const HUGE: usize = 20_000;
/// All copies together add at most this many instructions, plus [`GROWTH_FACTOR`] times those of
/// the program. The calls that do not fit stay calls.
const FREE_GROWTH: usize = 1 << 20;
const GROWTH_FACTOR: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Policy {
    /// Whether to inline the functions marked `alwaysinline`, as libdevice's are.
    pub inlines_on_request: bool,
    /// Whether to inline small functions, and those that have only one call.
    pub inlines_by_size: bool,
    pub retention: Retention,
}

/// Which definitions of the inputs are kept though nothing uses them. Each includes those before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Retention {
    Kernels,
    /// What the host or another module may look up.
    Visible,
    /// Also the `linkonce` functions.
    Duplicated,
    All,
}

/// Globals are given by their index in the module, in ascending order.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Plan {
    /// What is kept for its own sake.
    pub roots: Vec<usize>,
    /// The roots, and all that they still need after inlining.
    pub needed: Vec<usize>,
    pub inlined: Vec<usize>,
}

impl Plan {
    /// `summary` is asked only about the definitions that the roots reach.
    pub fn new<'a>(
        module: &'a Module,
        policy: Policy,
        is_input: impl Fn(usize) -> bool,
        summary: impl Fn(usize) -> Option<&'a Summary>,
    ) -> Plan {
        let globals = module.globals.iter().enumerate();
        let roots = globals.filter(|&(index, (name, global))| {
            is_input(index) && global.is_defined() && policy.retention >= kept_from(name, global)
        });
        let roots: Vec<_> = roots.map(|(index, _)| index).collect();
        let mut nodes = vec![Node::default(); module.globals.len()];
        let order = walk(module, &roots, &mut nodes, &summary);
        let sizes = order.iter().filter_map(|&index| summary(index)?.size);
        let mut room = FREE_GROWTH + GROWTH_FACTOR * sizes.sum::<usize>();
        for &index in &order {
            let Global::Function(header) = &module.globals[index] else { continue };
            let Some(own) = summary(index).and_then(|summary| summary.size) else { continue };
            let copies = nodes[index].callees.iter().filter_map(|&callee| nodes[callee].copy_size);
            let size = copies.fold(own, usize::saturating_add);
            let node = &mut nodes[index];
            let extra_copies = (node.calls + usize::from(node.is_pinned)).saturating_sub(1);
            if node.is_worth_inlining(header, size, policy)
                && let Some(left) = room.checked_sub(size.saturating_mul(extra_copies))
            {
                (node.copy_size, room) = (Some(size), left);
            }
        }
        let those = |test: fn(&Node) -> bool| {
            (0..nodes.len())
                .filter(|&index| nodes[index].state == State::Done && test(&nodes[index]))
                .collect()
        };
        Plan {
            needed: those(|node| node.is_pinned || node.copy_size.is_none()),
            inlined: those(|node| node.copy_size.is_some()),
            roots,
        }
    }
}

fn kept_from(name: &Name, global: &Global) -> Retention {
    match (global, global.linkage()) {
        (Global::Function(header), _) if header.is_kernel => Retention::Kernels,
        // Such as `llvm.used`, which is there to keep others.
        (Global::Variable(_), _) if name.starts_with("llvm.") => Retention::Kernels,
        (_, Linkage::Private | Linkage::AvailableExternally) => Retention::All,
        // The host finds even an internal variable by its name.
        (Global::Variable(_), _) => Retention::Visible,
        (_, Linkage::Internal) => Retention::All,
        (_, linkage) if linkage.is_duplicated() => Retention::Duplicated,
        _ => Retention::Visible,
    }
}

#[derive(Clone, Default)]
struct Node {
    state: State,
    /// One for each call that it makes.
    callees: Vec<usize>,
    /// The number of calls to it.
    calls: usize,
    /// It is a root or has its address taken, so inlining cannot do away with it.
    is_pinned: bool,
    is_recursive: bool,
    /// A caller treats subnormal numbers otherwise than it does.
    has_foreign_caller: bool,
    /// What it adds to a caller, if it is inlined.
    copy_size: Option<usize>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    Unseen,
    Open,
    Done,
}

impl Node {
    fn is_worth_inlining(&self, header: &Header, size: usize, policy: Policy) -> bool {
        if self.calls == 0 || self.is_recursive {
            return false;
        }
        let is_moved = self.calls == 1 && !self.is_pinned;
        match header.attributes.inlining {
            Inlining::Never => false,
            Inlining::Always => policy.inlines_on_request && (is_moved || size <= HUGE),
            Inlining::Allowed => {
                policy.inlines_by_size
                    && (is_moved || size <= SMALL)
                    && !self.has_foreign_caller
                    && !header.attributes.keep_unoptimised
                    && !header.linkage.is_replaceable()
            }
        }
    }
}

/// Fills in the nodes that the roots reach, and lists them with callees before their callers.
fn walk<'a>(
    module: &'a Module,
    roots: &[usize],
    nodes: &mut [Node],
    summary: impl Fn(usize) -> Option<&'a Summary>,
) -> Vec<usize> {
    let index_of = |name: &Name| module.globals.get_index_of(name);
    let flushes = |index: usize| matches!(&module.globals[index], Global::Function(header) if header.attributes.flush_f32);
    let mut pinned: Vec<_> = roots.iter().rev().copied().collect();
    let (mut order, mut path) = (Vec::new(), Vec::new());
    while let Some(start) = pinned.pop() {
        nodes[start].is_pinned = true;
        path.extend((nodes[start].state == State::Unseen).then_some((start, 0)));
        while let Some((index, next)) = path.pop() {
            if nodes[index].state == State::Unseen {
                nodes[index].state = State::Open;
                pinned.extend(module.globals[index].references().filter_map(index_of));
                if let Some(summary) = summary(index) {
                    pinned.extend(summary.addresses.iter().filter_map(index_of));
                    nodes[index].callees = summary.calls.iter().filter_map(index_of).collect();
                }
            }
            let Some(&callee) = nodes[index].callees.get(next) else {
                nodes[index].state = State::Done;
                order.push(index);
                continue;
            };
            path.push((index, next + 1));
            let node = &mut nodes[callee];
            node.calls += 1;
            node.is_recursive |= node.state == State::Open;
            node.has_foreign_caller |= flushes(index) != flushes(callee);
            path.extend((node.state == State::Unseen).then_some((callee, 0)));
        }
    }
    order
}
