//! `inverse` and `outerProduct`, which naga cannot write for Metal or Direct3D. Each use becomes a
//! call to a function of our own.

use std::mem;

use drp2_shader::{
    Ir,
    edit::{Builder, Value},
    naga::{
        Arena,
        BinaryOperator::{Divide, Multiply},
        Block, Expression, Function, FunctionResult, Handle, MathFunction, Module, Range, Scalar,
        Span, Statement, Type, TypeInner, UnaryOperator,
        proc::TypeResolution,
        valid::FunctionInfo,
    },
};

pub(crate) fn without_matrix_built_ins(code: &Ir) -> Module {
    // A function has to come after those that it calls, so they are all added again.
    let module = Module { functions: Arena::new(), ..code.module.clone() };
    let mut lowering = Lowering { module, moved: Vec::new() };
    for (handle, function) in code.module.functions.iter() {
        let function = lowering.function(function, &code.info[handle]);
        lowering.moved.push(lowering.module.functions.append(function, Span::UNDEFINED));
    }
    let main = &code.module.entry_points[0].function;
    lowering.module.entry_points[0].function =
        lowering.function(main, code.info.get_entry_point(0));
    lowering.module
}

struct Lowering {
    module: Module,
    /// The new handle of each old function.
    moved: Vec<Handle<Function>>,
}

impl Lowering {
    fn function(&mut self, original: &Function, info: &FunctionInfo) -> Function {
        let mut function = original.clone();
        self.block(&mut function.body, &mut function.expressions, info);
        function
    }

    fn block(&mut self, block: &mut Block, values: &mut Arena<Expression>, info: &FunctionInfo) {
        for (mut statement, span) in mem::take(block).span_into_iter() {
            match &mut statement {
                Statement::Emit(range) => {
                    for value in range.clone() {
                        let emit = Statement::Emit(Range::new_from_bounds(value, value));
                        block.push(self.call_instead(value, values, info).unwrap_or(emit), span);
                    }
                    continue;
                }
                Statement::Call { function, result, .. } => {
                    *function = self.moved[function.index()];
                    if let Some(result) = *result {
                        values[result] = Expression::CallResult(*function);
                    }
                }
                Statement::Block(inner) => self.block(inner, values, info),
                Statement::If { accept: first, reject: second, .. }
                | Statement::Loop { body: first, continuing: second, .. } => {
                    self.block(first, values, info);
                    self.block(second, values, info);
                }
                Statement::Switch { cases, .. } => {
                    cases.iter_mut().for_each(|case| self.block(&mut case.body, values, info));
                }
                _ => {}
            }
            block.push(statement, span);
        }
    }

    fn call_instead(
        &mut self,
        result: Value,
        values: &mut Arena<Expression>,
        info: &FunctionInfo,
    ) -> Option<Statement> {
        let Expression::Math {
            fun: MathFunction::Inverse | MathFunction::Outer, arg, arg1, ..
        } = values[result]
        else {
            return None;
        };
        let mut type_of = |value: Value| match info[value].ty.clone() {
            TypeResolution::Handle(ty) => ty,
            TypeResolution::Value(inner) => {
                self.module.types.insert(Type { name: None, inner }, Span::UNDEFINED)
            }
        };
        let (ty, first, second) = (type_of(result), type_of(arg), arg1.map(type_of));
        let TypeInner::Matrix { columns, rows, scalar } = self.module.types[ty].inner else {
            return None;
        };
        let mut code = Builder::new(&mut self.module);
        let first = code.argument(first, None);
        let columns = match second.map(|second| code.argument(second, None)) {
            Some(second) => outer_product(&mut code, first, second, columns as u32),
            None => inverse(&mut code, first, scalar, columns as u32),
        };
        let value = Some(code.matrix(scalar, rows as u32, columns));
        code.push(Statement::Return { value });
        code.function.result = Some(FunctionResult { ty, binding: None });

        let function = code.module.functions.append(code.function, Span::UNDEFINED);
        values[result] = Expression::CallResult(function);
        let arguments = [arg].into_iter().chain(arg1).collect();
        Some(Statement::Call { function, arguments, result: Some(result) })
    }
}

fn outer_product(code: &mut Builder, column: Value, row: Value, width: u32) -> Vec<Value> {
    let scaled = |index| {
        let factor = code.component(row, index);
        code.binary(column, Multiply, factor)
    };
    (0..width).map(scaled).collect()
}

/// The columns of the transposed cofactors, over the determinant.
fn inverse(code: &mut Builder, matrix: Value, scalar: Scalar, size: u32) -> Vec<Value> {
    let determinant = code.math(MathFunction::Determinant, matrix, None);
    let inverse_column = |row| {
        let element = |column| {
            let cofactor = cofactor(code, matrix, scalar, size, [column, row]);
            code.binary(cofactor, Divide, determinant)
        };
        let elements: Vec<_> = (0..size).map(element).collect();
        code.compose(scalar, &elements)
    };
    (0..size).map(inverse_column).collect()
}

fn cofactor(
    code: &mut Builder,
    matrix: Value,
    scalar: Scalar,
    size: u32,
    [column, row]: [u32; 2],
) -> Value {
    let all_but = |skipped| (0..size).filter(move |&index| index != skipped);
    let shortened = |index| {
        let whole = code.component(matrix, index);
        let parts: Vec<_> = all_but(row).map(|index| code.component(whole, index)).collect();
        code.compose(scalar, &parts)
    };
    let rest: Vec<_> = all_but(column).map(shortened).collect();
    let minor = if let [only] = rest[..] {
        only
    } else {
        let rest = code.matrix(scalar, size - 1, rest);
        code.math(MathFunction::Determinant, rest, None)
    };
    if (column + row).is_multiple_of(2) {
        return minor;
    }
    code.emit(Expression::Unary { op: UnaryOperator::Negate, expr: minor })
}
