//! Resolves debug locations, with the chains of calls that the front end has inlined.

use rustc_hash::FxHashMap;

use super::{Metadata, Nodes};
use crate::limits::MAX_INLINED_AT_CHAIN;
use crate::source_map::DebugLocation;
use crate::{Name, SourceLine, SourceMap};

/// Blocks may form a cycle. Those nested deeper than this count as part of no function.
const MAX_SCOPE_DEPTH: usize = 256;

/// For one function, the call site that each node of a chain has become.
#[derive(Default)]
pub(crate) struct LocationResolver {
    call_sites: FxHashMap<u32, u32>,
}

impl LocationResolver {
    /// Adds to `map` the call sites that the location leads to.
    pub(crate) fn resolve(
        &mut self,
        location: &Metadata,
        nodes: &Nodes,
        map: &mut SourceMap,
    ) -> Option<DebugLocation> {
        let (line, mut next) = source_line(location, nodes)?;
        if next.is_none() && map.definition.is_none() {
            map.definition = definition(location, nodes);
        }
        let mut unseen = Vec::new();
        while let Some(number) = next
            && !self.call_sites.contains_key(&number)
            && unseen.len() < MAX_INLINED_AT_CHAIN
            && let Some((line, outer)) = source_line(&Metadata::Node(number), nodes)
        {
            unseen.push((number, line));
            next = outer;
        }
        // From the outermost call inwards, so that no chain is a cycle.
        let mut inlined_at = next.and_then(|number| self.call_sites.get(&number).copied());
        for (number, line) in unseen.into_iter().rev() {
            let id = map.call_sites.push(DebugLocation { line, inlined_at }) as u32;
            self.call_sites.insert(number, id);
            inlined_at = Some(id);
        }
        Some(DebugLocation { line, inlined_at })
    }
}

/// Where a location points, and the node of the call that it was inlined at.
fn source_line(location: &Metadata, nodes: &Nodes) -> Option<(SourceLine, Option<u32>)> {
    let &Metadata::Location { line, column, scope, inlined_at } = nodes.resolve(location)? else {
        return None;
    };
    let (&Metadata::Subprogram { file, .. } | &Metadata::Block { file, .. }) = nodes.get(scope)?
    else {
        return None;
    };
    let Metadata::File(file) = nodes.get(file)? else { return None };
    let function = subprogram(scope, nodes).map(|(name, _)| name.clone());
    Some((SourceLine { file: file.clone(), line, column, function }, inlined_at))
}

/// The function that a scope lies in: its name, and the file and the line where it starts.
fn subprogram(scope: u32, nodes: &Nodes) -> Option<(&Name, (u32, u32))> {
    let parent = |&scope: &&Metadata| match *scope {
        Metadata::Block { parent, .. } => nodes.get(parent?),
        _ => None,
    };
    match std::iter::successors(nodes.get(scope), parent).take(MAX_SCOPE_DEPTH).last()? {
        &Metadata::Subprogram { file, line, ref name } => Some((name, (file, line))),
        _ => None,
    }
}

/// Where the function starts that holds a location.
fn definition(location: &Metadata, nodes: &Nodes) -> Option<SourceLine> {
    let &Metadata::Location { scope, .. } = nodes.resolve(location)? else { return None };
    let (name, (file, line)) = subprogram(scope, nodes)?;
    let Metadata::File(file) = nodes.get(file)? else { return None };
    Some(SourceLine { file: file.clone(), line, column: 0, function: Some(name.clone()) })
}
