//! From a frame's registers to its caller's, by the tables that a panic unwinds with.
//!
//! A deep stack has few addresses, so the rule for each is read once and kept.

use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, Encoding, EndianSlice, EvaluationResult,
    Expression, Location, NativeEndian, Register, RegisterRule, UnwindContext, UnwindExpression,
    UnwindSection, Value,
};

use super::Memory;

/// By their numbers in DWARF.
pub type Registers = [u64; 32];

pub const STACK_POINTER: usize = if cfg!(target_arch = "x86_64") { 7 } else { 31 };

/// Above these bits, aarch64 may have signed a return address.
const ADDRESS_MASK: u64 = if cfg!(target_arch = "x86_64") {
    u64::MAX
} else {
    (1 << 48) - 1
};

const MAX_OPERATIONS: u32 = 100;

/// `.eh_frame_hdr` and `.eh_frame`, each with its address.
pub struct Tables {
    pub index: (u64, Vec<u8>),
    pub frames: (u64, Vec<u8>),
}

pub struct Rule {
    /// The caller's stack pointer.
    frame_address: Source,
    saved: Vec<(usize, Source)>,
    return_address: usize,
    /// Whether it has no caller.
    pub is_outermost: bool,
    /// The bytes of the frame after the prologue. With a frame pointer, the tables show fewer.
    pub whole_frame: u64,
}

/// Where a value is found.
enum Source {
    Sum(Register, i64),
    /// In memory, this far from the frame's address.
    Slot(i64),
    Computed {
        operations: Vec<u8>,
        encoding: Encoding,
        is_address: bool,
    },
}

impl Tables {
    pub fn rule(&self, address: u64) -> Option<Rule> {
        let bases: BaseAddresses = BaseAddresses::default()
            .set_eh_frame_hdr(self.index.0)
            .set_eh_frame(self.frames.0);
        let frames = EhFrame::new(&self.frames.1, NativeEndian);
        let index = EhFrameHdr::new(&self.index.1, NativeEndian)
            .parse(&bases, 8)
            .ok()?;
        let entry = index
            .table()?
            .fde_for_address(&frames, &bases, address, EhFrame::cie_from_offset)
            .ok()?;
        let computed = |expression: &UnwindExpression<usize>, is_address: bool| -> Option<Source> {
            let operations: Vec<u8> = expression.get(&frames).ok()?.0.to_vec();
            Some(Source::Computed {
                operations,
                encoding: entry.cie().encoding(),
                is_address,
            })
        };
        let saved =
            |(register, rule): &(Register, RegisterRule<usize>)| -> Option<(usize, Source)> {
                let source: Source = match rule {
                    RegisterRule::Offset(offset) => Source::Slot(*offset),
                    RegisterRule::Register(other) => Source::Sum(*other, 0),
                    RegisterRule::Expression(it) => computed(it, true)?,
                    RegisterRule::ValExpression(it) => computed(it, false)?,
                    _ => return None,
                };
                Some((register.0.into(), source)).filter(|it| it.0 < Registers::default().len())
            };
        let return_address: Register = entry.cie().return_address_register();
        let mut context: UnwindContext<usize> = UnwindContext::new();
        let mut rows = entry.rows(&frames, &bases, &mut context).ok()?;
        let (mut rule, mut whole_frame): (Option<Rule>, u64) = (None, 0);
        while let Some(row) = rows.next_row().ok()? {
            let frame_address: Source = match row.cfa() {
                CfaRule::RegisterAndOffset { register, offset } => {
                    whole_frame = whole_frame.max(offset.unsigned_abs());
                    Source::Sum(*register, *offset)
                }
                CfaRule::Expression(it) => computed(it, false)?,
            };
            if row.contains(address) {
                rule = Some(Rule {
                    frame_address,
                    saved: row.registers().filter_map(saved).collect(),
                    return_address: return_address.0.into(),
                    is_outermost: row.register(return_address) == Some(RegisterRule::Undefined),
                    whole_frame: 0,
                });
            }
        }
        Some(Rule {
            whole_frame,
            ..rule?
        })
    }
}

impl Rule {
    /// Makes `registers` the caller's, and returns the address at which that goes on.
    pub fn unwind(&self, registers: &mut Registers, memory: &mut Memory) -> Option<u64> {
        (!self.is_outermost).then_some(())?;
        let own: Registers = *registers;
        let frame_address: u64 = self.frame_address.value(None, &own, memory)?;
        registers[STACK_POINTER] = frame_address;
        for (register, source) in &self.saved {
            registers[*register] = source.value(Some(frame_address), &own, memory)?;
        }
        Some(registers.get(self.return_address)? & ADDRESS_MASK)
    }
}

impl Source {
    fn value(
        &self,
        frame_address: Option<u64>,
        registers: &Registers,
        memory: &mut Memory,
    ) -> Option<u64> {
        let register = |it: Register| registers.get(usize::from(it.0)).copied();
        let (operations, encoding, is_address) = match self {
            Self::Sum(base, offset) => return register(*base)?.checked_add_signed(*offset),
            Self::Slot(offset) => return memory.word(frame_address?.checked_add_signed(*offset)?),
            Self::Computed {
                operations,
                encoding,
                is_address,
            } => (operations, *encoding, *is_address),
        };
        let mut evaluation =
            Expression(EndianSlice::new(operations, NativeEndian)).evaluation(encoding);
        evaluation.set_max_iterations(MAX_OPERATIONS);
        frame_address
            .into_iter()
            .for_each(|it| evaluation.set_initial_value(it));
        let mut state = evaluation.evaluate().ok()?;
        while state != EvaluationResult::Complete {
            state = match state {
                EvaluationResult::RequiresRegister { register: it, .. } => {
                    evaluation.resume_with_register(Value::Generic(register(it)?))
                }
                EvaluationResult::RequiresMemory { address, .. } => {
                    evaluation.resume_with_memory(Value::Generic(memory.word(address)?))
                }
                _ => return None,
            }
            .ok()?;
        }
        match evaluation.as_result().first()?.location {
            Location::Address { address } if is_address => memory.word(address),
            Location::Address { address } => Some(address),
            _ => None,
        }
    }
}
