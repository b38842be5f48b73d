//! An order in which callees come before their callers.
//!
//! Each cycle of calls is cut at a *loop breaker*, which is never inlined and so need not come first.
//! Breakers are chosen within each strongly connected component by name, so that no edit outside the
//! component changes them. Taking a function's address counts as calling it, for it may come to that.

use warpline_ir::{Global, Module};

use super::References;

/// Functions are given by their index among the module's globals.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct CallGraph {
    /// Each function with its level, which is above those of its callees, breakers aside. In
    /// ascending order.
    pub functions: Vec<(usize, u32)>,
    /// Each caller with a callee that comes before it, once for each call. A function's calls come
    /// before those to it.
    calls: Vec<(usize, usize)>,
    /// In ascending order.
    loop_breakers: Vec<usize>,
}

type Edges = Vec<Vec<usize>>;

impl CallGraph {
    /// The graph of those `globals` that have `references`.
    pub fn new<'a>(
        module: &Module,
        globals: &[usize],
        references: impl Fn(usize) -> Option<&'a References>,
    ) -> CallGraph {
        let mut callees = vec![Vec::new(); module.globals.len()];
        let mut functions = Vec::new();
        for (index, references) in globals.iter().filter_map(|&it| Some((it, references(it)?))) {
            functions.push(index);
            let named = references.names().filter_map(|it| module.globals.get_full(it));
            let named = named.filter(|(.., global)| !matches!(global, Global::Variable(_)));
            callees[index].extend(named.map(|(callee, ..)| callee));
        }
        let mut calls = Vec::new();
        let mut is_breaker = vec![false; callees.len()];
        let mut levels = vec![0; callees.len()];
        let mut is_seen = vec![false; callees.len()];
        let mut is_done = vec![false; callees.len()];
        for component in components(&functions, &callees) {
            let name = |&index: &usize| module.globals.get_index(index).map(|(name, _)| name);
            let first = component.into_iter().min_by_key(name).expect("a component has members");
            for function in post_order(first, &callees, &mut is_seen) {
                for &callee in &callees[function] {
                    if is_done[callee] {
                        levels[function] = u32::max(levels[function], levels[callee] + 1);
                        calls.push((function, callee));
                    } else {
                        is_breaker[callee] = true;
                    }
                }
                is_done[function] = true;
            }
        }
        CallGraph {
            functions: functions.into_iter().map(|index| (index, levels[index])).collect(),
            calls,
            loop_breakers: (0..callees.len()).filter(|&index| is_breaker[index]).collect(),
        }
    }

    pub fn level(&self, function: usize) -> Option<u32> {
        let position = self.functions.binary_search_by_key(&function, |it| it.0).ok()?;
        Some(self.functions[position].1)
    }

    /// Takes the size of each global, and makes it that of the largest function that it would be
    /// part of if all calls were inlined.
    pub fn spread_sizes(&self, sizes: &mut [usize]) {
        for &(caller, callee) in &self.calls {
            sizes[caller] = sizes[caller].saturating_add(sizes[callee]);
        }
        for &(caller, callee) in self.calls.iter().rev() {
            sizes[callee] = sizes[callee].max(sizes[caller]);
        }
    }

    pub fn is_loop_breaker(&self, function: usize) -> bool {
        self.loop_breakers.binary_search(&function).is_ok()
    }
}

/// The strongly connected components, each after those that it calls (Kosaraju).
fn components(functions: &[usize], callees: &Edges) -> Vec<Vec<usize>> {
    let mut callers = vec![Vec::new(); callees.len()];
    let mut is_seen = vec![false; callees.len()];
    let mut finished = Vec::new();
    for &function in functions {
        callees[function].iter().for_each(|&callee| callers[callee].push(function));
        finished.extend(post_order(function, callees, &mut is_seen));
    }
    is_seen.fill(false);
    let components = finished.into_iter().rev().map(|it| post_order(it, &callers, &mut is_seen));
    let mut components: Vec<_> = components.filter(|it| !it.is_empty()).collect();
    components.reverse();
    components
}

/// The nodes that `start` leads to and that were not seen before, each after those that it leads to.
fn post_order(start: usize, edges: &Edges, is_seen: &mut [bool]) -> Vec<usize> {
    let mut order = Vec::new();
    if std::mem::replace(&mut is_seen[start], true) {
        return order;
    }
    let mut path = vec![(start, edges[start].iter())];
    while let Some((node, rest)) = path.last_mut() {
        if let Some(&next) = rest.find(|&&next| !is_seen[next]) {
            is_seen[next] = true;
            path.push((next, edges[next].iter()));
        } else {
            order.push(*node);
            path.pop();
        }
    }
    order
}
