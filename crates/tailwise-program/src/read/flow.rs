//! Where the values in one function of IR come from, as far as registers and plain locals show.
//!
//! This is what tells which vtable a call uses. Of a pair only the second half is followed, which is
//! where a wide pointer has its vtable. The order of instructions plays no part.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::ir::Source;

pub(super) type ValueId = usize;

#[derive(Clone, Default)]
pub(super) enum Value {
    #[default]
    Unknown,
    Known(Source),
    /// The address of a local.
    Local,
    /// An address, so many bytes on.
    Offset(ValueId, u32),
    Load {
        address: ValueId,
        is_from_vtable: bool,
    },
    AnyOf(Vec<ValueId>),
}

#[derive(Default)]
pub(super) struct Flow<'a> {
    values: Vec<Value>,
    registers: FxHashMap<&'a str, ValueId>,
    /// Each stored value, and the address that it goes to.
    stores: Vec<(ValueId, ValueId)>,
    /// Values that go where they are followed, but where a local behind them could be written.
    exposed: Vec<ValueId>,
    /// Values that go where they are not followed.
    escaped: Vec<ValueId>,
    /// What is stored at each offset of each local whose address stays in the function.
    cells: FxHashMap<(ValueId, u32), Vec<ValueId>>,
}

impl<'a> Flow<'a> {
    pub fn add(&mut self, value: Value) -> ValueId {
        self.values.push(value);
        self.values.len() - 1
    }

    pub fn register(&mut self, name: &'a str) -> ValueId {
        *self.registers.entry(name).or_insert_with(|| {
            self.values.push(Value::Unknown);
            self.values.len() - 1
        })
    }

    pub fn define(&mut self, register: &'a str, value: Value) {
        if let Value::AnyOf(parts) = &value {
            self.exposed.extend(parts);
        }
        let id: ValueId = self.register(register);
        self.values[id] = value;
    }

    pub fn store(&mut self, value: ValueId, address: ValueId) {
        self.stores.push((value, address));
        self.exposed.push(value);
    }

    pub fn expose(&mut self, value: ValueId) {
        self.exposed.push(value);
    }

    pub fn escape(&mut self, value: ValueId) {
        self.escaped.push(value);
    }

    /// Ends the function, and returns the sources of all that went where it is not followed.
    pub fn settle(&mut self) -> Vec<Source> {
        let mut is_lent: Vec<bool> = vec![false; self.values.len()];
        for &value in self.exposed.iter().chain(&self.escaped) {
            is_lent[self.base(value).0] = true;
        }
        for (value, address) in std::mem::take(&mut self.stores) {
            let cell: (ValueId, u32) = self.base(address);
            if matches!(self.values[cell.0], Value::Local) && !is_lent[cell.0] {
                self.cells.entry(cell).or_default().push(value);
            } else {
                self.escaped.push(value);
            }
        }
        let mut escaped: Vec<Source> = self.sources(&self.escaped);
        escaped.retain(|source| matches!(source, Source::Address(_) | Source::Parameter(_)));
        escaped
    }

    /// For a loaded value: the address without its offset, the offset, and whether that is a vtable.
    pub fn loaded_from(&self, value: ValueId) -> Option<(ValueId, u32, bool)> {
        let Value::Load {
            address,
            is_from_vtable,
        } = self.values[value]
        else {
            return None;
        };
        let (base, offset): (ValueId, u32) = self.base(address);
        (!matches!(self.values[base], Value::Local)).then_some((base, offset, is_from_vtable))
    }

    /// All that one of `values` can be, in order and each once.
    pub fn sources(&self, values: &[ValueId]) -> Vec<Source> {
        let mut sources: Vec<Source> = Vec::new();
        let mut seen: FxHashSet<ValueId> = FxHashSet::default();
        let mut pending: Vec<ValueId> = values.to_vec();
        while let Some(value) = pending.pop() {
            let parts: Option<&Vec<ValueId>> = match &self.values[value] {
                Value::Known(source) => {
                    sources.push(*source);
                    continue;
                }
                Value::AnyOf(parts) => Some(parts),
                Value::Load { address, .. } => self.cells.get(&self.base(*address)),
                Value::Unknown | Value::Local | Value::Offset(..) => None,
            };
            match parts {
                Some(parts) if seen.insert(value) => pending.extend(parts),
                Some(_) => {}
                None => sources.push(Source::Unknown),
            }
        }
        sources.sort_unstable();
        sources.dedup();
        sources
    }

    fn base(&self, mut address: ValueId) -> (ValueId, u32) {
        let mut offset: u32 = 0;
        // Dead code may define an address by itself.
        for _ in 0..self.values.len() {
            let Value::Offset(base, bytes) = self.values[address] else {
                break;
            };
            (address, offset) = (base, offset.saturating_add(bytes));
        }
        (address, offset)
    }
}
