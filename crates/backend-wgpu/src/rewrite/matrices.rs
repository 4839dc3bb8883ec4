//! `inverse` and `outerProduct`, which naga cannot write for Metal or Direct3D. Each use becomes a
//! call to a function of our own.

use std::convert::Infallible;

use drp2_shader::{
    Ir,
    edit::{Builder, Value, change_statements},
    naga::{
        Arena,
        BinaryOperator::{Divide, Multiply},
        Expression, Function, Handle, MathFunction, Module, Scalar, Span, Statement, TypeInner,
        UnaryOperator,
        valid::FunctionInfo,
    },
};

pub(crate) fn without_matrix_built_ins(code: &Ir) -> Module {
    let helpers = code.module.functions.iter().map(|(_, function)| function);
    let main = &code.module.entry_points[0].function;
    let mut values = helpers.chain([main]).flat_map(|function| function.expressions.iter());
    if values.all(|(_, value)| operands(value).is_none()) {
        return code.module.clone();
    }
    // A function has to come after those that it calls, so they are all added again.
    let module = Module { functions: Arena::new(), ..code.module.clone() };
    let mut lowering = Lowering { module, moved: Vec::new() };
    for (handle, function) in code.module.functions.iter() {
        let function = lowering.function(function, &code.info[handle]);
        lowering.moved.push(lowering.module.functions.append(function, Span::UNDEFINED));
    }
    lowering.module.entry_points[0].function =
        lowering.function(main, code.info.get_entry_point(0));
    lowering.module
}

/// Those of either built-in function.
fn operands(value: &Expression) -> Option<(Value, Option<Value>)> {
    match *value {
        Expression::Math {
            fun: MathFunction::Inverse | MathFunction::Outer, arg, arg1, ..
        } => Some((arg, arg1)),
        _ => None,
    }
}

struct Lowering {
    module: Module,
    /// The new handle of each old function.
    moved: Vec<Handle<Function>>,
}

impl Lowering {
    fn function(&mut self, original: &Function, info: &FunctionInfo) -> Function {
        let mut function = original.clone();
        let Function { body, expressions: values, .. } = &mut function;
        let Ok(()) = change_statements::<Infallible>(body, &mut |statement| {
            match statement {
                Statement::Emit(range) => {
                    let value = range.clone().next();
                    if let Some(call) = value.and_then(|it| self.call_instead(it, values, info)) {
                        *statement = call;
                    }
                }
                Statement::Call { function, result, .. } => {
                    *function = self.moved[function.index()];
                    if let Some(result) = *result {
                        values[result] = Expression::CallResult(*function);
                    }
                }
                _ => {}
            }
            Ok(())
        });
        function
    }

    fn call_instead(
        &mut self,
        result: Value,
        values: &mut Arena<Expression>,
        info: &FunctionInfo,
    ) -> Option<Statement> {
        let (arg, arg1) = operands(&values[result])?;
        let ty = &info[result].ty;
        let TypeInner::Matrix { columns, rows, scalar } = *ty.inner_with(&self.module.types) else {
            return None;
        };
        let mut code = Builder::new(&mut self.module);
        let mut argument = |value: Value| {
            let ty = code.resolve(&info[value].ty);
            code.argument(ty, None)
        };
        let columns = match (argument(arg), arg1.map(argument)) {
            (first, Some(second)) => outer_product(&mut code, first, second, columns as u32),
            (first, None) => inverse(&mut code, first, scalar, columns as u32),
        };
        let matrix = code.matrix(scalar, rows as u32, columns);
        let function = code.finish(matrix, ty);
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
