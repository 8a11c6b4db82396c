//! Folds a module's instructions in order, in which every value comes before its uses.

use alloc::format;
use alloc::vec::Vec;

use spirv::{Decoration, ExecutionMode, FPFastMathMode, FPRoundingMode, GlslStd450Op, Op, OpenclStd100Op};

use super::controls::Controls;
use super::module::{Instruction, Module};
use super::values::{Values, codes};
use super::write::Edits;
use crate::error::Result;
use crate::fold::controls::FloatControls;
use crate::fold::dialects::Known;
use crate::fold::report::{Candidate, Left, Outcome};
use crate::fold::{Attributes, Constant, Declined, Folder, Map};
use crate::format::{Overflow, Round};
use crate::scalar::{Flags, Rounded};
use crate::types::Type;

/// The instructions on composites, and how many of their operands are ids.
const COMPOSITES: [(Op, &str, usize); 7] = [
    (Op::CopyObject, "spirv.CopyObject", 1),
    (Op::CompositeConstruct, "spirv.CompositeConstruct", usize::MAX),
    (Op::CompositeExtract, "spirv.CompositeExtract", 1),
    (Op::CompositeInsert, "spirv.CompositeInsert", 2),
    (Op::VectorExtractDynamic, "spirv.VectorExtractDynamic", 2),
    (Op::VectorInsertDynamic, "spirv.VectorInsertDynamic", 3),
    (Op::VectorShuffle, "spirv.VectorShuffle", 2),
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum InstructionSet {
    Core,
    Glsl,
    OpenCl,
}

impl InstructionSet {
    /// The table spells an instruction as its enumeration does.
    fn find(self, number: u32) -> Option<Known> {
        Known::find(&match self {
            Self::Core => format!("spirv.{:?}", Op::from_u32(number)?),
            Self::Glsl => format!("spirv.GL.{:?}", GlslStd450Op::from_u32(number)?),
            // OpenCL lets these be less precise than their namesakes, but does not ask it.
            Self::OpenCl => ["native_", "half_", "fast_"]
                .iter()
                .fold(format!("spirv.CL.{:?}", OpenclStd100Op::from_u32(number)?), |name, it| name.replace(it, "")),
        })
    }
}

struct Evaluation<'a> {
    folder: &'a Folder,
    values: Values<'a>,
    imports: Map<u32, InstructionSet>,
    known: Map<(InstructionSet, u32), Option<Known>>,
    /// The instructions that decorate each id.
    decorations: Map<u32, Vec<Instruction<'a>>>,
    /// For each scalar type, the ids of the entry points' default flags of fast math.
    fast_math_ids: Vec<(u32, u32)>,
    /// The union of those flags.
    fast_math: Map<u32, u32>,
    /// The indices of access chains, in order.
    indices: Vec<u32>,
    edits: Edits,
    candidates: Vec<Candidate<'static>>,
}

pub(super) fn run(folder: &Folder, module: &Module) -> Result<(Edits, Vec<Candidate<'static>>)> {
    let (controls, mut function) = (Controls::find(module)?, None);
    let mut evaluation = Evaluation {
        folder,
        values: Values::default(),
        imports: Map::new(),
        known: Map::new(),
        decorations: Map::new(),
        fast_math_ids: Vec::new(),
        fast_math: Map::new(),
        indices: indices(module),
        edits: Edits::new(module),
        candidates: Vec::new(),
    };
    for instruction in module.instructions() {
        match (instruction.op, function) {
            (None, _) => {}
            (Some(Op::Function), _) => {
                function = Some(controls.of(instruction.id(1)?));
                evaluation.end_declarations();
            }
            (Some(op), None) => evaluation.declare(op, instruction)?,
            (Some(op), Some(controls)) => evaluation.visit(op, instruction, controls)?,
        }
    }
    Ok((evaluation.edits, evaluation.candidates))
}

fn indices(module: &Module) -> Vec<u32> {
    use Op::{AccessChain, InBoundsAccessChain, InBoundsPtrAccessChain, PtrAccessChain};
    use Op::{UntypedAccessChainKHR, UntypedInBoundsAccessChainKHR};
    let chains = [
        AccessChain,
        InBoundsAccessChain,
        PtrAccessChain,
        InBoundsPtrAccessChain,
        UntypedAccessChainKHR,
        UntypedInBoundsAccessChainKHR,
    ];
    let chains = module.instructions().filter(|it| it.op.is_some_and(|op| chains.contains(&op)));
    let mut indices: Vec<u32> = chains.flat_map(|it| it.operands.iter().skip(3).copied()).collect();
    indices.sort_unstable();
    indices
}

impl<'a> Evaluation<'a> {
    fn declare(&mut self, op: Op, instruction: Instruction<'a>) -> Result<()> {
        match (op, instruction.operands) {
            (Op::ExtInstImport, _) => {
                let sets = [("GLSL.std.450", InstructionSet::Glsl), ("OpenCL.std", InstructionSet::OpenCl)];
                let (id, set) = (instruction.id(0)?, sets.iter().find(|(name, _)| instruction.has_string(1, name)));
                self.imports.extend(set.map(|&(_, set)| (id, set)));
            }
            (Op::Decorate | Op::DecorateId | Op::DecorateString, _) => {
                self.decorations.entry(instruction.id(0)?).or_default().push(instruction);
            }
            (Op::GroupDecorate, [_, targets @ ..]) => {
                targets.iter().for_each(|&target| self.decorations.entry(target).or_default().push(instruction));
            }
            (Op::ExecutionModeId, &[_, mode, ty, flags]) if mode == ExecutionMode::FPFastMathDefault as u32 => {
                self.fast_math_ids.push((ty, flags));
            }
            _ => {
                self.values.declare(op, instruction)?;
                self.edits.notice(op, instruction, &self.values);
            }
        }
        Ok(())
    }

    fn end_declarations(&mut self) {
        for (ty, id) in self.fast_math_ids.drain(..) {
            let flags = self.values.constants.get(&id).map_or(u32::MAX, |(_, flags)| codes(flags)[0] as u32);
            *self.fast_math.entry(ty).or_default() |= flags;
        }
    }

    fn visit(&mut self, op: Op, instruction: Instruction<'a>, controls: &[FloatControls]) -> Result<()> {
        let (operation, outcome) = if let Some(&(_, name, ids)) = COMPOSITES.iter().find(|it| it.0 == op) {
            let (codes, ty) = (self.values.compose(op, instruction)?, instruction.id(0)?);
            let Some(value) = codes.and_then(|codes| self.values.constant(ty, &codes)) else { return Ok(()) };
            let (operands, folded) = (&instruction.operands[2..], Rounded { value, flags: Flags::NONE });
            let operands = &operands[..ids.min(operands.len())];
            (name, self.attributes(instruction, &[]).and_then(|_| self.replace(instruction, operands, folded)))
        } else {
            let (key, first) = match op {
                Op::ExtInst => match self.imports.get(&instruction.id(2)?) {
                    Some(&set) => ((set, instruction.word(3)?), 4),
                    None => return Ok(()),
                },
                _ => ((InstructionSet::Core, op as u32), 2),
            };
            let Some(known) = *self.known.entry(key).or_insert_with(|| key.0.find(key.1)) else { return Ok(()) };
            let operands = instruction.rest(first)?;
            if operands.len() != known.row.rule.operands() {
                return Err(instruction.error("has the wrong number of operands"));
            }
            [0, 1]
                .into_iter()
                .chain(first..instruction.operands.len())
                .try_for_each(|it| instruction.id(it).map(drop))?;
            // It may be a pointer or a cooperative matrix.
            let Some(result) = self.values.types.get(&instruction.operands[0]) else { return Ok(()) };
            let folded = self.fold(known, &result.mlir, instruction, operands, controls);
            (known.row.name, folded.and_then(|folded| self.replace(instruction, operands, folded)))
        };
        self.candidates.push(Candidate { position: 4 * instruction.offset, operation, outcome });
        Ok(())
    }

    fn fold(
        &self,
        known: Known,
        result: &Type,
        instruction: Instruction,
        operands: &[u32],
        controls: &[FloatControls],
    ) -> Outcome<'static, Rounded<Constant>> {
        let constant = |&id| self.values.constants.get(&id).cloned().ok_or(Left::IdNotConstant(id));
        let (types, constants): (Vec<u32>, Vec<Constant>) = operands.iter().map(constant).collect::<Outcome<_>>()?;
        let attributes = self.attributes(instruction, &types)?;
        let folded = self.folder.fold_under(controls, known, attributes, &constants, core::slice::from_ref(result));
        folded.map(|mut all| Rounded { value: all.value.remove(0), flags: all.flags }).map_err(Left::Declined)
    }

    /// What the decorations of an instruction say, given the types of its operands.
    fn attributes(&self, instruction: Instruction, types: &[u32]) -> Outcome<'static, Attributes> {
        let types = types.iter().chain(&instruction.operands[..1]).filter_map(|ty| self.values.types.get(ty));
        let mut fast_math = types.filter_map(|ty| self.fast_math.get(&ty.scalar)).fold(0, |all, flags| all | flags);
        let mut attributes = Attributes::new();
        for decoration in self.decorations.get(&instruction.operands[1]).into_iter().flatten() {
            let unknown = Left::Decoration(decoration.offset);
            let (Some(Op::Decorate), [_, kind, arguments @ ..]) = (decoration.op, decoration.operands) else {
                return Err(unknown);
            };
            match (Decoration::from_u32(*kind), arguments) {
                // One correctly rounded operation is as precise as any, and fuses with nothing.
                (Some(Decoration::RelaxedPrecision | Decoration::NoContraction), []) => {}
                (Some(Decoration::FPMaxErrorDecorationINTEL), [_]) => {}
                (Some(Decoration::FPFastMathMode), &[flags]) => fast_math = flags,
                (
                    Some(Decoration::SaturatedConversion | Decoration::SaturatedToLargestFloat8NormalConversionEXT),
                    [],
                ) => {
                    attributes = attributes.with_overflow(Overflow::Saturate);
                }
                (Some(Decoration::FPRoundingMode), &[mode]) => {
                    attributes = attributes.with_rounding(match FPRoundingMode::from_u32(mode).ok_or(unknown)? {
                        FPRoundingMode::RTE => Round::NearestEven,
                        FPRoundingMode::RTZ => Round::TowardZero,
                        FPRoundingMode::RTP => Round::Up,
                        FPRoundingMode::RTN => Round::Down,
                    });
                }
                _ => return Err(unknown),
            }
        }
        let has = |flag: FPFastMathMode| fast_math & (flag | FPFastMathMode::FAST).bits() != 0;
        Ok(attributes.with_no_nans(has(FPFastMathMode::NOT_NAN)).with_no_infinities(has(FPFastMathMode::NOT_INF)))
    }

    /// The value serves the instructions that follow even if the module cannot hold it.
    fn replace(
        &mut self,
        instruction: Instruction,
        operands: &[u32],
        folded: Rounded<Constant>,
    ) -> Outcome<'static, Flags> {
        let (ty, id) = (instruction.operands[0], instruction.operands[1]);
        let (codes, is_negative) = (codes(&folded.value), folded.value.to_integer().is_some_and(|it| it < 0));
        self.values.constants.insert(id, (ty, folded.value));
        // Such an index may never be reached, but as a constant it makes the module invalid.
        if is_negative && self.indices.binary_search(&id).is_ok() {
            return Err(Left::Declined(Declined::no_value("it is a negative index".into())));
        }
        self.edits.define(ty, id, &codes, &self.values)?;
        let decorations = self.decorations.remove(&id).unwrap_or_default();
        self.edits.remove(decorations.iter().chain([&instruction]).map(|it| it.offset), operands);
        Ok(folded.flags)
    }
}

#[cfg(test)]
mod tests {
    use super::InstructionSet::{Core, Glsl, OpenCl};
    use crate::fold::dialects::spirv::DIALECT;

    #[test]
    fn every_name_in_the_table_is_an_instruction_of_the_specification() {
        let known = [Core, Glsl, OpenCl].into_iter().flat_map(|set| (0..10_000).filter_map(move |it| set.find(it)));
        let reached: alloc::vec::Vec<&str> = known.map(|known| known.row.name).collect();
        for row in DIALECT.rows {
            assert!(reached.contains(&row.name), "{}", row.name);
        }
    }
}
