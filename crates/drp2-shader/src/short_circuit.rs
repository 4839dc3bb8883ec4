//! naga evaluates both operands of GLSL's `&&` and `||`. That shows only when the second has a side
//! effect, so such code is refused.

use drp2_core::{Result, ShaderSource};
use naga::{
    BinaryOperator, Block, Expression, Function, Handle, Module, Statement, TypeInner,
    valid::{GlobalUse, ModuleInfo},
};

use crate::{diagnostic, edit::nested_blocks, module::functions, portable::unsupported};

pub(crate) fn check(module: &Module, info: &ModuleInfo, source: ShaderSource) -> Result {
    for (function, _) in functions(module, info) {
        let mut effects = Effects { module, info, function, marks: Vec::new() };
        effects.find(&function.body);
        let mut marks = effects.marks;
        marks.sort();
        for (handle, expression) in function.expressions.iter() {
            use BinaryOperator::{LogicalAnd, LogicalOr};
            // Expressions are in evaluation order, so the second operand's lie between the two.
            if let Expression::Binary { op: LogicalAnd | LogicalOr, left, right } = *expression
                && !function.expressions[left].needs_pre_emit()
                && marks.partition_point(|&m| m <= left) < marks.partition_point(|&m| m <= right)
            {
                let error = unsupported("a side effect after && or ||", "use an `if` statement");
                return Err(diagnostic::at(error, source, function.expressions.get_span(handle)));
            }
        }
    }
    Ok(())
}

struct Effects<'a> {
    module: &'a Module,
    info: &'a ModuleInfo,
    function: &'a Function,
    /// For each side effect, the expression that it stores or yields.
    marks: Vec<Handle<Expression>>,
}

impl Effects<'_> {
    fn find(&mut self, block: &Block) {
        for statement in block {
            match *statement {
                Statement::Store { pointer, value } if !self.is_temporary(pointer) => {
                    self.marks.push(value);
                }
                Statement::Atomic { result, .. } => self.marks.extend(result),
                Statement::Call { function, result, .. } if self.has_effects(function) => {
                    self.marks.extend(result);
                }
                _ => nested_blocks(statement).for_each(|inner| self.find(inner)),
            }
        }
    }

    fn is_temporary(&self, pointer: Handle<Expression>) -> bool {
        matches!(self.function.expressions[pointer],
            Expression::LocalVariable(local) if self.function.local_variables[local].name.is_none())
    }

    fn has_effects(&self, callee: Handle<Function>) -> bool {
        let (info, parameters) = (&self.info[callee], &self.module.functions[callee].arguments);
        let is_output = |ty| matches!(self.module.types[ty].inner, TypeInner::Pointer { .. });
        info.may_kill
            || info.global_uses.iter().any(|u| u.intersects(GlobalUse::WRITE | GlobalUse::ATOMIC))
            || parameters.iter().any(|parameter| is_output(parameter.ty))
    }
}
