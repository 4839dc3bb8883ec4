//! A new entry point that calls the old one, and so can change what goes in and what comes out.

use std::mem;

use drp2_shader::naga::{
    BinaryOperator, Binding, BuiltIn, Expression, Function, FunctionArgument, FunctionResult,
    Handle, Literal, MathFunction, Module, Range, Scalar, Span, Statement, StructMember, Type,
    TypeInner, VectorSize,
};

pub(super) type Value = Handle<Expression>;

/// A scalar or vector type.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Shape {
    pub(super) scalar: Scalar,
    pub(super) components: u32,
}

impl Shape {
    pub(super) const fn floats(components: u32) -> Self {
        Self { scalar: Scalar::F32, components }
    }

    pub(super) const fn uints(components: u32) -> Self {
        Self { scalar: Scalar::U32, components }
    }
}

/// An input or output of a stage.
#[derive(Clone)]
pub(super) struct Port {
    pub(super) binding: Binding,
    pub(super) shape: Shape,
}

impl Port {
    pub(super) const fn built_in(built_in: BuiltIn, shape: Shape) -> Self {
        Self { binding: Binding::BuiltIn(built_in), shape }
    }

    pub(super) fn is(&self, built_in: BuiltIn) -> bool {
        self.binding == Binding::BuiltIn(built_in)
    }

    pub(super) fn location(&self) -> Option<u32> {
        match self.binding {
            Binding::Location { location, .. } => Some(location),
            Binding::BuiltIn(_) => None,
        }
    }
}

/// An argument or a result, with a struct replaced by its members.
fn ports(module: &Module, ty: Handle<Type>, binding: Option<&Binding>) -> Vec<Port> {
    let shape = |components, scalar| {
        let port = |binding: &Binding| Port {
            binding: binding.clone(),
            shape: Shape { scalar, components },
        };
        binding.map(port).into_iter().collect()
    };
    match &module.types[ty].inner {
        TypeInner::Struct { members, .. } => {
            members.iter().flat_map(|m| ports(module, m.ty, m.binding.as_ref())).collect()
        }
        &TypeInner::Vector { size, scalar } => shape(size as u32, scalar),
        &TypeInner::Scalar(scalar) => shape(1, scalar),
        _ => Vec::new(),
    }
}

pub(super) fn inputs(module: &Module) -> impl Iterator<Item = Port> {
    let arguments = module.entry_points[0].function.arguments.iter();
    arguments.flat_map(|argument| ports(module, argument.ty, argument.binding.as_ref()))
}

pub(super) fn outputs(module: &Module) -> impl Iterator<Item = Port> {
    let result = module.entry_points[0].function.result.iter();
    result.flat_map(|result| ports(module, result.ty, result.binding.as_ref()))
}

pub(super) struct Wrapper<'a> {
    module: &'a mut Module,
    function: Function,
    outputs: Vec<(Port, Value)>,
}

impl<'a> Wrapper<'a> {
    pub(super) fn new(module: &'a mut Module) -> Self {
        let diagnostic_filter_leaf = module.entry_points[0].function.diagnostic_filter_leaf;
        let function = Function { diagnostic_filter_leaf, ..Default::default() };
        Self { module, function, outputs: Vec::new() }
    }

    /// Calls the old entry point with what `supply` gives for each input, and returns its outputs.
    pub(super) fn call(
        &mut self,
        mut supply: impl FnMut(&mut Self, Port) -> Value,
    ) -> Vec<(Port, Value)> {
        let results: Vec<_> = outputs(self.module).collect();
        let mut old = mem::take(&mut self.module.entry_points[0].function);
        old.name = Some("wrapped".to_owned());
        let mut arguments = Vec::new();
        for FunctionArgument { ty, binding, .. } in &mut old.arguments {
            let parts = ports(self.module, *ty, binding.as_ref());
            let components: Vec<_> = parts.into_iter().map(|port| supply(self, port)).collect();
            arguments.push(match binding.take() {
                Some(_) => components[0],
                None => self.emit(Expression::Compose { ty: *ty, components }),
            });
            self.unbind_members(*ty);
        }
        let is_bare = old.result.as_mut().map(|result| {
            self.unbind_members(result.ty);
            result.binding.take().is_some()
        });

        let function = self.module.functions.append(old, Span::UNDEFINED);
        let result = is_bare.map(|_| self.append(Expression::CallResult(function)));
        self.push(Statement::Call { function, arguments, result });
        let Some(result) = result else { return Vec::new() };
        let value = |(index, port)| match is_bare {
            Some(true) => (port, result),
            _ => (port, self.component(result, index)),
        };
        (0..).zip(results).map(value).collect()
    }

    /// HLSL spells the bindings of every struct, and has no word for some of these.
    fn unbind_members(&mut self, ty: Handle<Type>) {
        let mut inner = self.module.types[ty].inner.clone();
        if let TypeInner::Struct { members, .. } = &mut inner
            && members.iter_mut().filter_map(|member| member.binding.take()).count() > 0
        {
            // Types are unique, and no language allows this name.
            let name = Some(format!("wrapped {}", ty.index()));
            self.module.types.replace(ty, Type { name, inner });
        }
    }

    pub(super) fn input(&mut self, port: Port) -> Value {
        let index = self.function.arguments.len() as u32;
        let ty = self.ty(port.shape);
        self.function.arguments.push(FunctionArgument {
            name: None,
            ty,
            binding: Some(port.binding),
        });
        self.emit(Expression::FunctionArgument(index))
    }

    pub(super) fn output(&mut self, port: Port, value: Value) {
        self.outputs.push((port, value));
    }

    /// Makes it the module's entry point.
    pub(super) fn finish(mut self) {
        const MEMBER_BYTES: u32 = 16;
        let (ports, components): (Vec<_>, Vec<_>) =
            mem::take(&mut self.outputs).into_iter().unzip();
        let member = |(index, Port { binding, shape }): (u32, Port)| StructMember {
            name: None,
            ty: self.ty(shape),
            binding: Some(binding),
            offset: index * MEMBER_BYTES,
        };
        let members: Vec<_> = (0..).zip(ports).map(member).collect();
        let value = (!members.is_empty()).then(|| {
            let inner = TypeInner::Struct { span: members.len() as u32 * MEMBER_BYTES, members };
            let ty = self.module.types.insert(Type { name: None, inner }, Span::UNDEFINED);
            self.function.result = Some(FunctionResult { ty, binding: None });
            self.emit(Expression::Compose { ty, components })
        });
        self.push(Statement::Return { value });
        self.module.entry_points[0].function = self.function;
    }

    fn ty(&mut self, Shape { scalar, components }: Shape) -> Handle<Type> {
        let inner = match components {
            1 => TypeInner::Scalar(scalar),
            2 => TypeInner::Vector { size: VectorSize::Bi, scalar },
            3 => TypeInner::Vector { size: VectorSize::Tri, scalar },
            _ => TypeInner::Vector { size: VectorSize::Quad, scalar },
        };
        self.module.types.insert(Type { name: None, inner }, Span::UNDEFINED)
    }

    fn append(&mut self, expression: Expression) -> Value {
        self.function.expressions.append(expression, Span::UNDEFINED)
    }

    fn push(&mut self, statement: Statement) {
        self.function.body.push(statement, Span::UNDEFINED);
    }

    fn emit(&mut self, expression: Expression) -> Value {
        let is_computed = !expression.needs_pre_emit();
        let value = self.append(expression);
        if is_computed {
            self.push(Statement::Emit(Range::new_from_bounds(value, value)));
        }
        value
    }

    pub(super) fn float(&mut self, number: f32) -> Value {
        self.emit(Expression::Literal(Literal::F32(number)))
    }

    pub(super) fn uint(&mut self, number: u32) -> Value {
        self.emit(Expression::Literal(Literal::U32(number)))
    }

    pub(super) fn zero(&mut self, shape: Shape) -> Value {
        let ty = self.ty(shape);
        self.emit(Expression::ZeroValue(ty))
    }

    pub(super) fn component(&mut self, base: Value, index: u32) -> Value {
        self.emit(Expression::AccessIndex { base, index })
    }

    pub(super) fn split(&mut self, vector: Value) -> [Value; 4] {
        [0, 1, 2, 3].map(|index| self.component(vector, index))
    }

    pub(super) fn compose(&mut self, scalar: Scalar, parts: &[Value]) -> Value {
        if let [only] = *parts {
            return only;
        }
        let ty = self.ty(Shape { scalar, components: parts.len() as u32 });
        self.emit(Expression::Compose { ty, components: parts.to_vec() })
    }

    /// Keeps the first components of a value.
    pub(super) fn truncate(&mut self, value: Value, from: Shape, components: u32) -> Value {
        if from.components == components {
            return value;
        }
        let parts: Vec<_> = (0..components).map(|index| self.component(value, index)).collect();
        self.compose(from.scalar, &parts)
    }

    pub(super) fn binary(&mut self, left: Value, op: BinaryOperator, right: Value) -> Value {
        self.emit(Expression::Binary { op, left, right })
    }

    pub(super) fn math(&mut self, fun: MathFunction, arg: Value, arg1: Option<Value>) -> Value {
        self.emit(Expression::Math { fun, arg, arg1, arg2: None, arg3: None })
    }

    pub(super) fn convert(&mut self, expr: Value, target: Scalar) -> Value {
        self.emit(Expression::As { expr, target })
    }

    pub(super) fn float_from_bits(&mut self, expr: Value) -> Value {
        let ty = self.ty(Shape::floats(1));
        self.emit(Expression::Bitcast { expr, ty })
    }
}
