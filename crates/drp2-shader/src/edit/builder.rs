//! Writing a function in naga's IR.

use naga::{
    BinaryOperator, Binding, Expression, Function, FunctionArgument, Handle, Literal, MathFunction,
    Module, Range, Scalar, Span, Statement, Type, TypeInner, VectorSize,
};

pub type Value = Handle<Expression>;

/// A scalar or vector type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    pub scalar: Scalar,
    pub components: u32,
}

impl Shape {
    pub const fn floats(components: u32) -> Self {
        Self { scalar: Scalar::F32, components }
    }

    pub const fn uints(components: u32) -> Self {
        Self { scalar: Scalar::U32, components }
    }
}

/// A function being added to a module.
#[derive(Debug)]
pub struct Builder<'a> {
    pub module: &'a mut Module,
    pub function: Function,
}

impl<'a> Builder<'a> {
    pub fn new(module: &'a mut Module) -> Self {
        Self { module, function: Function::default() }
    }

    pub fn argument(&mut self, ty: Handle<Type>, binding: Option<Binding>) -> Value {
        let index = self.function.arguments.len() as u32;
        self.function.arguments.push(FunctionArgument { name: None, ty, binding });
        self.emit(Expression::FunctionArgument(index))
    }

    pub fn ty(&mut self, Shape { scalar, components }: Shape) -> Handle<Type> {
        let inner = match components {
            1 => TypeInner::Scalar(scalar),
            _ => TypeInner::Vector { size: vector_size(components), scalar },
        };
        self.module.types.insert(Type { name: None, inner }, Span::UNDEFINED)
    }

    pub fn append(&mut self, expression: Expression) -> Value {
        self.function.expressions.append(expression, Span::UNDEFINED)
    }

    pub fn push(&mut self, statement: Statement) {
        self.function.body.push(statement, Span::UNDEFINED);
    }

    pub fn emit(&mut self, expression: Expression) -> Value {
        let is_computed = !expression.needs_pre_emit();
        let value = self.append(expression);
        if is_computed {
            self.push(Statement::Emit(Range::new_from_bounds(value, value)));
        }
        value
    }

    pub fn float(&mut self, number: f32) -> Value {
        self.emit(Expression::Literal(Literal::F32(number)))
    }

    pub fn uint(&mut self, number: u32) -> Value {
        self.emit(Expression::Literal(Literal::U32(number)))
    }

    pub fn zero(&mut self, shape: Shape) -> Value {
        let ty = self.ty(shape);
        self.emit(Expression::ZeroValue(ty))
    }

    pub fn component(&mut self, base: Value, index: u32) -> Value {
        self.emit(Expression::AccessIndex { base, index })
    }

    pub fn split(&mut self, vector: Value) -> [Value; 4] {
        [0, 1, 2, 3].map(|index| self.component(vector, index))
    }

    pub fn compose(&mut self, scalar: Scalar, parts: &[Value]) -> Value {
        if let [only] = *parts {
            return only;
        }
        let ty = self.ty(Shape { scalar, components: parts.len() as u32 });
        self.emit(Expression::Compose { ty, components: parts.to_vec() })
    }

    /// Each column has `rows` components.
    pub fn matrix(&mut self, scalar: Scalar, rows: u32, columns: Vec<Value>) -> Value {
        let inner = TypeInner::Matrix {
            columns: vector_size(columns.len() as u32),
            rows: vector_size(rows),
            scalar,
        };
        let ty = self.module.types.insert(Type { name: None, inner }, Span::UNDEFINED);
        self.emit(Expression::Compose { ty, components: columns })
    }

    /// Keeps the first components of a value.
    pub fn truncate(&mut self, value: Value, from: Shape, components: u32) -> Value {
        if from.components == components {
            return value;
        }
        let parts: Vec<_> = (0..components).map(|index| self.component(value, index)).collect();
        self.compose(from.scalar, &parts)
    }

    pub fn binary(&mut self, left: Value, op: BinaryOperator, right: Value) -> Value {
        self.emit(Expression::Binary { op, left, right })
    }

    pub fn math(&mut self, fun: MathFunction, arg: Value, arg1: Option<Value>) -> Value {
        self.emit(Expression::Math { fun, arg, arg1, arg2: None, arg3: None })
    }

    pub fn convert(&mut self, expr: Value, target: Scalar) -> Value {
        self.emit(Expression::As { expr, target })
    }

    pub fn float_from_bits(&mut self, expr: Value) -> Value {
        let ty = self.ty(Shape::floats(1));
        self.emit(Expression::Bitcast { expr, ty })
    }
}

fn vector_size(components: u32) -> VectorSize {
    match components {
        2 => VectorSize::Bi,
        3 => VectorSize::Tri,
        _ => VectorSize::Quad,
    }
}
