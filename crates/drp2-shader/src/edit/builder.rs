//! Writing a function in naga's IR.

use naga::{
    BinaryOperator, Binding, Expression, Function, FunctionArgument, FunctionResult, Handle,
    Literal, MathFunction, Module, Range, Scalar, Span, Statement, Type, TypeInner, VectorSize,
    proc::TypeResolution,
};

/// An expression of the function that is being written.
pub type Value = Handle<Expression>;

/// A scalar or vector type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    /// The type of each component.
    pub scalar: Scalar,
    /// From 1 to 4.
    pub components: u32,
}

impl Shape {
    /// Of `f32`.
    pub const fn floats(components: u32) -> Self {
        Self { scalar: Scalar::F32, components }
    }

    /// Of `u32`.
    pub const fn uints(components: u32) -> Self {
        Self { scalar: Scalar::U32, components }
    }
}

/// A function being added to a module.
#[derive(Debug)]
pub struct Builder<'a> {
    pub(super) module: &'a mut Module,
    pub(super) function: Function,
}

impl<'a> Builder<'a> {
    /// Starts one with no arguments and no statements.
    pub fn new(module: &'a mut Module) -> Self {
        Self { module, function: Function::default() }
    }

    /// Adds an argument.
    pub fn argument(&mut self, ty: Handle<Type>, binding: Option<Binding>) -> Value {
        let index = self.function.arguments.len() as u32;
        self.function.arguments.push(FunctionArgument { name: None, ty, binding });
        self.emit(Expression::FunctionArgument(index))
    }

    pub(super) fn ty(&mut self, Shape { scalar, components }: Shape) -> Handle<Type> {
        let inner = match components {
            1 => TypeInner::Scalar(scalar),
            _ => TypeInner::Vector { size: vector_size(components), scalar },
        };
        add_type(self.module, inner)
    }

    /// The type that validation found for a value.
    pub fn resolve(&mut self, found: &TypeResolution) -> Handle<Type> {
        match found {
            TypeResolution::Handle(ty) => *ty,
            TypeResolution::Value(inner) => add_type(self.module, inner.clone()),
        }
    }

    /// Returns `value`, whose type validation found as `like`, and adds the function to the module.
    pub fn finish(mut self, value: Value, like: &TypeResolution) -> Handle<Function> {
        self.push(Statement::Return { value: Some(value) });
        self.function.result = Some(FunctionResult { ty: self.resolve(like), binding: None });
        self.module.functions.append(self.function, Span::UNDEFINED)
    }

    pub(super) fn append(&mut self, expression: Expression) -> Value {
        self.function.expressions.append(expression, Span::UNDEFINED)
    }

    pub(super) fn push(&mut self, statement: Statement) {
        self.function.body.push(statement, Span::UNDEFINED);
    }

    /// Evaluates an expression at the end of the function.
    pub fn emit(&mut self, expression: Expression) -> Value {
        let is_computed = !expression.needs_pre_emit();
        let value = self.append(expression);
        if is_computed {
            self.push(Statement::Emit(Range::new_from_bounds(value, value)));
        }
        value
    }

    /// An `f32` literal.
    pub fn float(&mut self, number: f32) -> Value {
        self.emit(Expression::Literal(Literal::F32(number)))
    }

    /// A `u32` literal.
    pub fn uint(&mut self, number: u32) -> Value {
        self.emit(Expression::Literal(Literal::U32(number)))
    }

    /// A value of zeros.
    pub fn zero(&mut self, shape: Shape) -> Value {
        let ty = self.ty(shape);
        self.emit(Expression::ZeroValue(ty))
    }

    /// One component, column or member of `base`.
    pub fn component(&mut self, base: Value, index: u32) -> Value {
        self.emit(Expression::AccessIndex { base, index })
    }

    /// The components of a vector of four.
    pub fn split(&mut self, vector: Value) -> [Value; 4] {
        [0, 1, 2, 3].map(|index| self.component(vector, index))
    }

    /// A vector of `parts`, or the only one.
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
        let ty = add_type(self.module, inner);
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

    /// Applies an operator.
    pub fn binary(&mut self, left: Value, op: BinaryOperator, right: Value) -> Value {
        self.emit(Expression::Binary { op, left, right })
    }

    /// Calls a built-in function of one or two arguments.
    pub fn math(&mut self, fun: MathFunction, arg: Value, arg1: Option<Value>) -> Value {
        self.emit(Expression::Math { fun, arg, arg1, arg2: None, arg3: None })
    }

    /// The same number in another type.
    pub fn convert(&mut self, expr: Value, target: Scalar) -> Value {
        self.emit(Expression::As { expr, target })
    }

    /// Reads a `u32` as an `f32`.
    pub fn float_from_bits(&mut self, expr: Value) -> Value {
        let ty = self.ty(Shape::floats(1));
        self.emit(Expression::Bitcast { expr, ty })
    }
}

pub(crate) fn add_type(module: &mut Module, inner: TypeInner) -> Handle<Type> {
    module.types.insert(Type { name: None, inner }, Span::UNDEFINED)
}

fn vector_size(components: u32) -> VectorSize {
    match components {
        2 => VectorSize::Bi,
        3 => VectorSize::Tri,
        _ => VectorSize::Quad,
    }
}
