//! Workgroup memory must have no offsets or strides, and naga gives them to every array and struct:
//! <https://github.com/gfx-rs/wgpu/issues/7696>
//!
//! Pointers to it get a *bare* copy of their type. Whole values are converted as they come and go.

use std::collections::HashMap;

use spirv::{Op, StorageClass};

use super::{Instruction, Output};

const WORKGROUP: u32 = StorageClass::Workgroup as u32;

#[derive(Default)]
struct Types<'a> {
    /// Each array and struct, with the operands after its id.
    composites: HashMap<u32, Instruction<'a>>,
    bare: HashMap<u32, u32>,
}

impl Types<'_> {
    /// Any id but that of an array or struct, such as a length, stays as it is.
    fn bare(&mut self, ty: u32, out: &mut Output) -> u32 {
        let Some(&(op, parts)) = self.composites.get(&ty) else { return ty };
        if let Some(&known) = self.bare.get(&ty) {
            return known;
        }
        let mut operands = vec![out.new_id()];
        operands.extend(parts.iter().map(|&part| self.bare(part, out)));
        out.push(op, &operands);
        self.bare.insert(ty, operands[0]);
        operands[0]
    }
}

pub(super) fn mend(code: &[Instruction], out: &mut Output) {
    let mut types = Types::default();
    // The bare type behind each changed pointer type, and behind each pointer of such a type.
    let mut pointees = HashMap::new();
    for &(op, operands) in code {
        match (op, operands) {
            (Op::TypeArray | Op::TypeStruct, &[id, ref parts @ ..]) => {
                types.composites.insert(id, (op, parts));
                out.push(op, operands);
            }
            (Op::TypePointer, &[id, WORKGROUP, ty]) if types.composites.contains_key(&ty) => {
                let bare = types.bare(ty, out);
                pointees.insert(id, bare);
                out.push(op, &[id, WORKGROUP, bare]);
            }
            (Op::Variable | Op::AccessChain | Op::FunctionParameter, &[ty, id, ..]) => {
                pointees.extend(pointees.get(&ty).map(|&bare| (id, bare)));
                out.push(op, operands);
            }
            (Op::Load, &[ty, id, from, ref access @ ..]) if pointees.contains_key(&from) => {
                let loaded = out.new_id();
                out.push(op, &[&[pointees[&from], loaded, from], access].concat());
                out.push(Op::CopyLogical, &[ty, id, loaded]);
            }
            (Op::Store, &[to, value, ref access @ ..]) if pointees.contains_key(&to) => {
                let converted = out.new_id();
                out.push(Op::CopyLogical, &[pointees[&to], converted, value]);
                out.push(op, &[&[to, converted], access].concat());
            }
            _ => out.push(op, operands),
        }
    }
}
