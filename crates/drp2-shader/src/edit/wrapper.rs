//! A new entry point that calls the old one, and so can change what goes in and what comes out.

use std::mem;

use naga::{
    Binding, BuiltIn, Expression, FunctionArgument, FunctionResult, Handle, Interpolation, Module,
    Sampling, Span, Statement, StructMember, Type, TypeInner,
};

use super::builder::{Builder, Shape, Value, add_type};

/// An input or output of a stage.
#[derive(Clone, Debug)]
pub struct Port {
    /// Its location, or which built-in value it is.
    pub binding: Binding,
    /// Its type.
    pub shape: Shape,
}

impl Port {
    /// That at a location. Only a varying says how it `varies`.
    pub fn at(location: u32, varies: Option<(Interpolation, Sampling)>, shape: Shape) -> Self {
        let ((interpolation, sampling), blend_src) = (varies.unzip(), None);
        let binding = Binding::Location {
            location,
            interpolation,
            sampling,
            blend_src,
            per_primitive: false,
        };
        Self { binding, shape }
    }

    /// That of a built-in value.
    pub const fn built_in(built_in: BuiltIn, shape: Shape) -> Self {
        Self { binding: Binding::BuiltIn(built_in), shape }
    }

    /// Whether it is that built-in value.
    pub fn is(&self, built_in: BuiltIn) -> bool {
        self.binding == Binding::BuiltIn(built_in)
    }

    /// `None` for a built-in value.
    pub fn location(&self) -> Option<u32> {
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

/// What the entry point takes.
pub fn inputs(module: &Module) -> impl Iterator<Item = Port> {
    let arguments = module.entry_points[0].function.arguments.iter();
    arguments.flat_map(|argument| ports(module, argument.ty, argument.binding.as_ref()))
}

fn outputs(module: &Module) -> impl Iterator<Item = Port> {
    let result = module.entry_points[0].function.result.iter();
    result.flat_map(|result| ports(module, result.ty, result.binding.as_ref()))
}

impl Builder<'_> {
    /// Calls the old entry point with what `supply` gives for each input, and returns its outputs.
    pub fn call(&mut self, mut supply: impl FnMut(&mut Self, Port) -> Value) -> Vec<(Port, Value)> {
        let results: Vec<_> = outputs(self.module).collect();
        let mut old = mem::take(&mut self.module.entry_points[0].function);
        self.function.diagnostic_filter_leaf = old.diagnostic_filter_leaf;
        old.name = Some("wrapped".to_owned());
        let mut arguments = Vec::new();
        for FunctionArgument { ty, binding, .. } in &mut old.arguments {
            let parts = ports(self.module, *ty, binding.as_ref());
            let components: Vec<_> = parts.into_iter().map(|port| supply(self, port)).collect();
            arguments.push(match binding.take() {
                Some(_) => components[0],
                None => self.emit(Expression::Compose { ty: *ty, components }),
            });
        }
        let is_bare = old.result.as_mut().map(|result| result.binding.take().is_some());
        let types: Vec<_> = self.module.types.iter().map(|(ty, _)| ty).collect();
        types.into_iter().for_each(|ty| self.unbind_members(ty));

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

    /// Adds an input to the new entry point.
    pub fn input(&mut self, port: Port) -> Value {
        let ty = self.ty(port.shape);
        self.argument(ty, Some(port.binding))
    }

    /// Makes it the module's entry point.
    pub fn finish_entry_point(mut self, outputs: Vec<(Port, Value)>) {
        const MEMBER_BYTES: u32 = 16;
        let (ports, components): (Vec<_>, Vec<_>) = outputs.into_iter().unzip();
        let member = |(index, Port { binding, shape }): (u32, Port)| StructMember {
            name: None,
            ty: self.ty(shape),
            binding: Some(binding),
            offset: index * MEMBER_BYTES,
        };
        let members: Vec<_> = (0..).zip(ports).map(member).collect();
        let value = (!members.is_empty()).then(|| {
            let inner = TypeInner::Struct { span: members.len() as u32 * MEMBER_BYTES, members };
            let ty = add_type(self.module, inner);
            self.function.result = Some(FunctionResult { ty, binding: None });
            self.emit(Expression::Compose { ty, components })
        });
        self.push(Statement::Return { value });
        self.module.entry_points[0].function = self.function;
    }
}
