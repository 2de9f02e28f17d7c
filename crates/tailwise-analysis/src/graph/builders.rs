//! The calls that the precompiled `Debug` builders, such as `debug_struct`, make on their fields.

use petgraph::graph::NodeIndex;
use tailwise_program::model::ir::{Function, Source, Target, Use};

use super::addresses::IndirectCall;
use super::instances::Instances;
use super::{Edge, Effect, Means};

impl Instances {
    /// The most stack that a builder which `function` calls takes above a field's `fmt`.
    pub(super) fn builder_frames(&mut self, function: &Function) -> Option<u32> {
        let frames = function.uses.iter().filter_map(|each| {
            let Target::Call(callee) = &each.target else {
                return None;
            };
            let callee: NodeIndex = self.node(callee);
            matches!(
                self.graph[callee].effect?,
                Effect::FormatsObjects(_) | Effect::FormatsField
            )
            .then(|| self.formatting.get(&self.graph[callee].symbol).unwrap_or(0))
        });
        frames.max()
    }

    /// If `callee` is a builder, adds a call like `format` on each object that `instruction` gives
    /// it. Returns the index of each such call, with where its vtable comes from.
    pub(super) fn add_builder_calls(
        &mut self,
        callee: NodeIndex,
        instruction: &Use,
        format: impl Fn() -> IndirectCall,
    ) -> Vec<(usize, Vec<Source>)> {
        let Some(Effect::FormatsObjects(positions)) = self.graph[callee].effect else {
            return Vec::new();
        };
        let extra_bytes: u32 = self.formatting.get(&self.graph[callee].symbol).unwrap_or(0);
        let add = |&position: &usize| -> (usize, Vec<Source>) {
            let call: IndirectCall = format();
            let edge: Edge = Edge {
                means: Means::Format,
                extra_bytes,
                ..call.edge
            };
            self.addresses.calls.push(IndirectCall { edge, ..call });
            (
                self.addresses.calls.len() - 1,
                instruction.sources(position),
            )
        };
        positions.iter().map(add).collect()
    }
}
