//! The calls that the precompiled `Debug` builders, such as `debug_struct`, make on their fields.

use petgraph::graph::NodeIndex;
use tailwise_program::model::ir::{Function, Source, Target, Use};

use super::addresses::IndirectCall;
use super::instances::Instances;
use super::{Edge, Effect, Means};

/// The machine signature of `Debug::fmt`.
pub(super) const SIGNATURE: &str = "i1,ptr,ptr";

impl Instances {
    /// The most stack that a builder which `function` calls takes above a field's `fmt`.
    pub(super) fn builder_frames(&mut self, function: &Function) -> Option<u32> {
        let frames = function.uses.iter().filter_map(|each| {
            let Target::Call(callee) = &each.target else {
                return None;
            };
            let callee: NodeIndex = self.node(callee);
            match self.graph[callee].effect? {
                Effect::FormatsObjects(_, bytes) | Effect::FormatsField(bytes) => Some(bytes),
                _ => None,
            }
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
        let Some(Effect::FormatsObjects(positions, extra_bytes)) = self.graph[callee].effect else {
            return Vec::new();
        };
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
