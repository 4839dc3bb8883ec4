//! SPIR-V. naga skips decorations and operands that it does not know, so one pass over the
//! instructions refuses those that change the result, and another spells newer forms as older ones.

use std::collections::{HashMap, HashSet};

use drp2_core::{Error, Result, require};
use naga::{Module, front::spv};
use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, ImageOperands, Op, StorageClass};

use super::misread::Misread;
use crate::{
    diagnostic,
    instruction::{HEADER_WORDS, Instruction, instructions, malformed},
    limits::{BASIC_BLOCKS, DECLARATIONS, NESTING, TOKENS},
    portable::unsupported,
    rules::{SHADER_COMBINED_SAMPLER, SHADER_CONSTANT},
};

const INDEXING: [Capability; 3] = [
    Capability::ShaderNonUniform,
    Capability::SampledImageArrayDynamicIndexing,
    Capability::SampledImageArrayNonUniformIndexing,
];

pub(super) fn parse(bytes: &[u8]) -> Result<Module> {
    let words = words(bytes)?;
    let instructions = instructions(&words[HEADER_WORDS..])?;
    TOKENS.check(instructions.len() as u64)?;
    let facts = Facts::gather(&instructions)?;
    let mut simple = words[..HEADER_WORDS].to_vec();
    for &instruction in &instructions {
        facts.screen(instruction)?;
        facts.simplify(instruction, &mut simple);
    }
    let options = spv::Options { adjust_coordinate_space: false, ..Default::default() };
    let module = spv::Frontend::new(simple.into_iter(), &options).parse();
    module.map_err(|error| malformed(diagnostic::causes(&error)))
}

fn words(bytes: &[u8]) -> Result<Vec<u32>> {
    let (words, rest) = bytes.as_chunks();
    require!(
        rest.is_empty() && words.len() >= HEADER_WORDS,
        malformed(format!("{} bytes are not a SPIR-V header and whole words", bytes.len()))
    );
    let orders: [fn([u8; 4]) -> u32; 2] = [u32::from_le_bytes, u32::from_be_bytes];
    let read = orders.into_iter().find(|read| read(words[0]) == spirv::MAGIC_NUMBER);
    let read = read.ok_or_else(|| malformed("it does not start with SPIR-V's magic number"))?;
    Ok(words.iter().copied().map(read).collect())
}

/// What the module says about its ids, wherever it says it.
#[derive(Default)]
struct Facts<'a> {
    /// Types and constants.
    definitions: HashMap<u32, Instruction<'a>>,
    names: HashMap<u32, &'a [u32]>,
    decorations: HashMap<(u32, u32), u32>,
    /// The texture and sampler of each value that combines them.
    combined: HashMap<u32, [u32; 2]>,
    /// The values that stand for an element of an array of textures.
    elements: HashSet<u32>,
    /// The constant that overrides every `LocalSize`.
    workgroup_size: Option<u32>,
}

impl<'a> Facts<'a> {
    fn gather(instructions: &[Instruction<'a>]) -> Result<Self> {
        let mut facts = Self::default();
        let (mut blocks, mut declarations, mut open_merges) = (0, 0, HashSet::new());
        for &(op, operands) in instructions {
            match (op, operands) {
                (Op::Name, &[id, ref name @ ..]) => drop(facts.names.insert(id, name)),
                (Op::Decorate, &[id, decoration, value]) => {
                    facts.decorations.insert((id, decoration), value);
                    if [decoration, value]
                        == [Decoration::BuiltIn as u32, BuiltIn::WorkgroupSize as u32]
                    {
                        facts.workgroup_size = Some(id);
                    }
                }
                (Op::SampledImage, &[_, id, image, sampler]) => {
                    facts.combined.insert(id, [image, sampler]);
                }
                (Op::SelectionMerge | Op::LoopMerge, &[merge, ..]) => {
                    open_merges.insert(merge);
                    NESTING.check(open_merges.len() as u64)?;
                }
                (Op::Label, &[label]) => {
                    open_merges.remove(&label);
                    blocks += 1;
                }
                (Op::Variable, &[_, _, class, ..]) if class == StorageClass::Function as u32 => {}
                (
                    Op::Variable | Op::Function | Op::EntryPoint | Op::TypeStruct | Op::TypeArray,
                    _,
                ) => {
                    declarations += 1;
                }
                _ => {}
            }
            facts.follow_element((op, operands));
            let result = if op.is_constant() { operands.get(1) } else { operands.first() };
            if let Some(&id) = result.filter(|_| op.is_constant() || op.is_type()) {
                facts.definitions.insert(id, (op, operands));
            }
        }
        BASIC_BLOCKS.check(blocks)?;
        DECLARATIONS.check(declarations)?;
        Ok(facts)
    }

    fn follow_element(&mut self, (op, operands): Instruction) {
        let &[ty, id, source, ..] = operands else { return };
        let is_element = match op {
            Op::AccessChain | Op::InBoundsAccessChain => self.element(ty).0 == Op::TypeImage,
            Op::Load | Op::SampledImage | Op::Image | Op::CopyObject => {
                self.elements.contains(&source)
            }
            _ => false,
        };
        self.elements.extend(is_element.then_some(id));
    }

    fn definition(&self, id: u32) -> Instruction<'a> {
        self.definitions.get(&id).copied().unwrap_or((Op::Nop, &[]))
    }

    /// The type behind any pointers and arrays.
    fn element(&self, ty: u32) -> Instruction<'a> {
        let mut definition = self.definition(ty);
        for _ in 0..NESTING.most() {
            definition = match definition {
                (Op::TypePointer, &[_, _, inner])
                | (Op::TypeArray | Op::TypeRuntimeArray, &[_, inner, ..]) => self.definition(inner),
                _ => break,
            };
        }
        definition
    }

    fn constant(&self, id: u32) -> Option<u32> {
        match self.definition(id) {
            (Op::Constant | Op::SpecConstant, &[_, _, value]) => Some(value),
            _ => None,
        }
    }

    fn screen(&self, (op, operands): Instruction) -> Result {
        use Op::*;
        let has = |mask: u32, operand: ImageOperands| mask & operand.bits() != 0;
        Err(match (op, operands) {
            (Variable, &[ty, id, ..]) if self.element(ty).0 == TypeSampledImage => {
                self.combined_sampler(id)
            }
            (Variable, &[ty, id, ..]) if self.is_compound_varying(ty, id) => unsupported(
                "a block, matrix or array as an input or output",
                "declare a scalar or vector for each location",
            ),
            (SpecConstantOp, _) => SHADER_CONSTANT
                .error()
                .detail("OpSpecConstantOp computes one constant from another")
                .hint(
                    "fold it with `spirv-opt --freeze-spec-const --fold-spec-const-op-composite`",
                ),
            (Decorate, &[_, decoration, ref values @ ..]) => {
                return screen_decoration(decoration, values);
            }
            (MemberDecorate, &[ty, member, decoration, stride])
                if decoration == Decoration::MatrixStride as u32 =>
            {
                return self.screen_matrix_stride(ty, member, stride);
            }
            (MemberDecorate, &[_, _, decoration, ref values @ ..]) => {
                return screen_decoration(decoration, values);
            }
            (ImageFetch, &[_, _, image, ..]) if self.elements.contains(&image) => unsupported(
                "texelFetch from an array of textures",
                "sample it with nearest filters",
            ),
            (ImageFetch, &[_, _, _, _, mask, ..]) if has(mask, ImageOperands::CONST_OFFSET) => {
                Misread::FetchOffset.into()
            }
            (
                ImageSampleDrefExplicitLod | ImageSampleProjDrefExplicitLod,
                &[_, _, _, _, _, mask, level, ..],
            ) if has(mask, ImageOperands::GRAD) || self.constant(level) != Some(0) => {
                Misread::ComparisonLevel.into()
            }
            _ => return Ok(()),
        })
    }

    fn is_compound_varying(&self, pointer: u32, variable: u32) -> bool {
        let (Op::TypePointer, &[_, _, ty]) = self.definition(pointer) else { return false };
        self.decorations.contains_key(&(variable, Decoration::Location as u32))
            && matches!(self.definition(ty).0, Op::TypeStruct | Op::TypeMatrix | Op::TypeArray)
    }

    fn combined_sampler(&self, variable: u32) -> Error {
        let name = self.names.get(&variable).copied().unwrap_or_default();
        let name: Vec<_> =
            name.iter().flat_map(|word| word.to_le_bytes()).take_while(|&b| b != 0).collect();
        let [group, binding] = [Decoration::DescriptorSet, Decoration::Binding]
            .map(|decoration| self.decorations.get(&(variable, decoration as u32)).unwrap_or(&0));
        let name = String::from_utf8_lossy(&name);
        SHADER_COMBINED_SAMPLER
            .error()
            .detail(format!("`{name}` at group {group}, binding {binding}"))
    }

    /// naga has one stride for each shape of matrix, and checks it only outside arrays.
    fn screen_matrix_stride(&self, structure: u32, member: u32, stride: u32) -> Result {
        if let Some(&ty) = self.definition(structure).1.iter().skip(1).nth(member as usize)
            && let (Op::TypeMatrix, &[_, column, _]) = self.element(ty)
            && let (Op::TypeVector, &[_, scalar, rows @ 2..=4]) = self.definition(column)
            && let (Op::TypeFloat, &[_, bits, ..]) = self.definition(scalar)
            && stride != rows.next_power_of_two() * (bits / 8)
        {
            let construct = format!(
                "a matrix of {rows} rows with columns {stride} bytes apart, such as a std140 mat2"
            );
            return Err(unsupported(construct, "pass its columns as vectors"));
        }
        Ok(())
    }

    fn simplify(&self, (op, operands): Instruction, words: &mut Vec<u32>) {
        const LOCAL_SIZE: u32 = ExecutionMode::LocalSize as u32;
        const LOCAL_SIZE_ID: u32 = ExecutionMode::LocalSizeId as u32;
        let mut push = |op: Op, operands: &[u32]| {
            words.push((operands.len() as u32 + 1) << 16 | op as u32);
            words.extend(operands);
        };
        let size_from = |ids: &[u32]| match *ids {
            [.., x, y, z] => Some([self.constant(x)?, self.constant(y)?, self.constant(z)?]),
            _ => None,
        };
        let overridden = || size_from(self.definition(self.workgroup_size?).1);
        match (op, operands) {
            // Without an id, a specialization constant is a constant.
            (Op::Decorate, &[_, decoration, _]) if decoration == Decoration::SpecId as u32 => {}
            (
                Op::Line
                | Op::NoLine
                | Op::SourceContinued
                | Op::DecorateString
                | Op::MemberDecorateString,
                _,
            ) => {}
            // naga knows none of these, and finds for itself which indices are not uniform.
            (Op::Capability, &[capability]) if INDEXING.iter().any(|&c| c as u32 == capability) => {
            }
            // What `nonuniformEXT(sampler2D(t, s))` compiles to.
            (Op::CopyObject, &[ty, id, source]) if self.combined.contains_key(&source) => {
                let [image, sampler] = self.combined[&source];
                push(Op::SampledImage, &[ty, id, image, sampler]);
            }
            (Op::TerminateInvocation, _) => push(Op::Kill, operands),
            (
                Op::ExecutionMode | Op::ExecutionModeId,
                &[entry, mode @ (LOCAL_SIZE | LOCAL_SIZE_ID), ref given @ ..],
            ) => {
                let size =
                    overridden().or_else(|| size_from(given).filter(|_| mode == LOCAL_SIZE_ID));
                match size.or_else(|| given.try_into().ok().filter(|_| mode == LOCAL_SIZE)) {
                    Some([x, y, z]) => push(Op::ExecutionMode, &[entry, LOCAL_SIZE, x, y, z]),
                    None => push(Op::ExecutionModeId, operands),
                }
            }
            _ => push(op, operands),
        }
    }
}

fn screen_decoration(decoration: u32, values: &[u32]) -> Result {
    match (Decoration::from_u32(decoration), values) {
        (Some(Decoration::RowMajor), _) => Err(Misread::RowMajor.into()),
        (Some(qualifier @ (Decoration::Coherent | Decoration::Volatile)), _) => {
            Err(unsupported(format!("{qualifier:?} memory"), "use atomics, or a second dispatch"))
        }
        (Some(Decoration::Component), [1..=3]) => {
            Err(unsupported("the `component` qualifier", "give each value a location of its own"))
        }
        _ => Ok(()),
    }
}
