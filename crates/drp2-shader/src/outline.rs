//! Changing which texture or sampler an operation uses.
//!
//! naga cannot insert an expression, so each such operation becomes a call to a function of its own.

use std::{collections::HashMap, mem};

use drp2_core::Result;
use naga::{
    AddressSpace, Arena, Expression, Function, GlobalVariable, Handle, ImageQuery, MathFunction,
    Module, SampleLevel, Scalar, Span, Statement,
    compact::{KeepUnused, compact},
    valid::FunctionInfo,
};

use crate::{
    Ir,
    edit::{Builder, Value, change_statements},
    portable::unsupported,
};

pub(crate) type Global = Handle<GlobalVariable>;

/// A sample, load or query of a texture.
#[derive(Clone, Copy)]
pub(crate) struct Operation {
    /// A texture, or an array of them.
    pub(crate) texture: Global,
    pub(crate) sampler: Option<Global>,
    pub(crate) is_comparison: bool,
    /// What its index into the array is clamped to.
    pub(crate) last_element: Option<u32>,
}

/// The same code, with each operation replaced by what `change` returns for it, if anything.
pub(crate) fn change_operations(
    ir: &Ir,
    change: &mut dyn FnMut(&mut Module, Operation) -> Option<Operation>,
) -> Result<Ir> {
    let module = Module { functions: Arena::new(), ..ir.module.clone() };
    let mut rewriter = Rewriter { ir, change, module, copies: HashMap::new() };
    let main = &ir.module.entry_points[0].function;
    let main = rewriter.function(main, ir.info.get_entry_point(0), &[])?;
    let mut module = rewriter.module;
    module.entry_points[0].function = main;
    compact(&mut module, KeepUnused::No);
    Ir::of_rewritten(module)
}

/// For each argument of a call, the texture or sampler that it is.
type Resources = Vec<Option<Global>>;

struct Rewriter<'a> {
    ir: &'a Ir,
    change: &'a mut dyn FnMut(&mut Module, Operation) -> Option<Operation>,
    module: Module,
    /// A function is copied once for each set of resources that it is called with.
    copies: HashMap<(Handle<Function>, Resources), Handle<Function>>,
}

/// The copy of a function that is being rewritten.
struct Caller<'a> {
    function: Function,
    info: &'a FunctionInfo,
    arguments: &'a [Option<Global>],
}

impl Rewriter<'_> {
    fn function(
        &mut self,
        original: &Function,
        info: &FunctionInfo,
        arguments: &[Option<Global>],
    ) -> Result<Function> {
        let mut caller = Caller { function: original.clone(), info, arguments };
        // A name would keep an unclamped element alive when nothing uses it any more.
        let mut named_expressions = mem::take(&mut caller.function.named_expressions);
        named_expressions.retain(|&named, _| self.array_of(&caller, named).is_none());
        let mut body = mem::take(&mut caller.function.body);
        change_statements(&mut body, &mut |statement| self.statement(&mut caller, statement))?;
        Ok(Function { body, named_expressions, ..caller.function })
    }

    fn statement(&mut self, caller: &mut Caller, statement: &mut Statement) -> Result {
        match statement {
            Statement::Emit(range) => {
                if let Some(call) =
                    range.clone().next().and_then(|it| self.call_instead(caller, it))
                {
                    *statement = call;
                }
            }
            Statement::Call { function, arguments, result } => {
                // The callee could not tell a driver that invocations hold different textures.
                if arguments.iter().any(|&each| self.array_of(caller, each).is_some()) {
                    let construct = "an element of a texture array as an argument";
                    return Err(unsupported(construct, "pass its index"));
                }
                let resources = arguments.iter().map(|&each| self.resource(caller, each));
                *function = self.copy(*function, resources.collect())?;
                if let Some(result) = *result {
                    caller.function.expressions[result] = Expression::CallResult(*function);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn copy(
        &mut self,
        function: Handle<Function>,
        resources: Resources,
    ) -> Result<Handle<Function>> {
        let key = (function, resources);
        if let Some(&known) = self.copies.get(&key) {
            return Ok(known);
        }
        let Ir { module, info } = self.ir;
        let copy = self.function(&module.functions[function], &info[function], &key.1)?;
        Ok(*self.copies.entry(key).or_insert(self.module.functions.append(copy, Span::UNDEFINED)))
    }

    fn resource(&self, caller: &Caller, value: Value) -> Option<Global> {
        match caller.function.expressions[value] {
            Expression::GlobalVariable(global) => {
                let space = self.module.global_variables[global].space;
                (space == AddressSpace::Handle).then_some(global)
            }
            Expression::FunctionArgument(index) => *caller.arguments.get(index as usize)?,
            _ => None,
        }
    }

    /// The array of resources that `value` is an element of.
    fn array_of(&self, caller: &Caller, value: Value) -> Option<Global> {
        match caller.function.expressions[value] {
            Expression::Access { base, .. } | Expression::AccessIndex { base, .. } => {
                self.resource(caller, base)
            }
            _ => None,
        }
    }

    /// If `result` is an operation that changes, the call that yields it instead.
    fn call_instead(&mut self, caller: &mut Caller, result: Value) -> Option<Statement> {
        let mut expression = caller.function.expressions[result].clone();
        let is_comparison =
            matches!(expression, Expression::ImageSample { depth_ref: Some(_), .. });
        let Operands { image, sampler, offset, others } = Operands::of(&mut expression)?;
        let operation = Operation {
            texture: self.array_of(caller, *image).or_else(|| self.resource(caller, *image))?,
            sampler: sampler.as_ref().and_then(|sampler| self.resource(caller, **sampler)),
            is_comparison,
            last_element: None,
        };
        let operation = (self.change)(&mut self.module, operation)?;

        let mut callee =
            Callee { code: Builder::new(&mut self.module), caller, arguments: Vec::new() };
        *image = callee.texture(*image, operation);
        if let Some((sampler, global)) = sampler.zip(operation.sampler) {
            *sampler = callee.code.emit(Expression::GlobalVariable(global));
        }
        offset.into_iter().for_each(|offset| *offset = callee.constant(*offset));
        others.into_iter().for_each(|operand| *operand = callee.pass(*operand));
        let (function, arguments) = callee.finish(expression, result);
        caller.function.expressions[result] = Expression::CallResult(function);
        Some(Statement::Call { function, arguments, result: Some(result) })
    }
}

struct Operands<'a> {
    image: &'a mut Value,
    sampler: Option<&'a mut Value>,
    offset: Option<&'a mut Value>,
    others: Vec<&'a mut Value>,
}

impl<'a> Operands<'a> {
    fn of(expression: &'a mut Expression) -> Option<Self> {
        let unsampled = |image, others| Self { image, sampler: None, offset: None, others };
        Some(match expression {
            Expression::ImageSample {
                image,
                sampler,
                coordinate,
                array_index,
                offset,
                level,
                depth_ref,
                ..
            } => {
                let mut others = match level {
                    SampleLevel::Auto | SampleLevel::Zero => vec![],
                    SampleLevel::Exact(level) | SampleLevel::Bias(level) => vec![level],
                    SampleLevel::Gradient { x, y } => vec![x, y],
                };
                others.extend([coordinate].into_iter().chain(array_index).chain(depth_ref));
                Self { image, sampler: Some(sampler), offset: offset.as_mut(), others }
            }
            Expression::ImageLoad { image, coordinate, array_index, sample, level } => {
                let others = [coordinate].into_iter().chain(array_index).chain(sample).chain(level);
                unsampled(image, others.collect())
            }
            Expression::ImageQuery { image, query: ImageQuery::Size { level } } => {
                unsampled(image, level.iter_mut().collect())
            }
            Expression::ImageQuery { image, .. } => unsampled(image, Vec::new()),
            _ => return None,
        })
    }
}

/// The function that an operation moves to. Its methods take the caller's values and give its own.
struct Callee<'a> {
    code: Builder<'a>,
    caller: &'a Caller<'a>,
    arguments: Vec<Value>,
}

impl Callee<'_> {
    fn pass(&mut self, value: Value) -> Value {
        let ty = self.code.resolve(&self.caller.info[value].ty);
        self.arguments.push(value);
        self.code.argument(ty, None)
    }

    /// An offset has to be a constant, so it cannot be passed as an argument.
    fn constant(&mut self, value: Value) -> Value {
        let mut expression = self.caller.function.expressions[value].clone();
        let parts = match &mut expression {
            Expression::Compose { components, .. } => &mut components[..],
            Expression::Splat { value, .. } => std::slice::from_mut(value),
            _ => &mut [],
        };
        parts.iter_mut().for_each(|part| *part = self.constant(*part));
        self.code.emit(expression)
    }

    fn texture(&mut self, image: Value, operation: Operation) -> Value {
        let base = self.code.emit(Expression::GlobalVariable(operation.texture));
        let last = operation.last_element;
        match self.caller.function.expressions[image] {
            Expression::AccessIndex { index, .. } => {
                self.code.component(base, index.min(last.unwrap_or(index)))
            }
            Expression::Access { index, .. } => {
                let mut index = self.pass(index);
                if let Some(last) = last {
                    let (unsigned, last) =
                        (self.code.convert(index, Scalar::U32), self.code.uint(last));
                    index = self.code.math(MathFunction::Min, unsigned, Some(last));
                }
                self.code.emit(Expression::Access { base, index })
            }
            _ => base,
        }
    }

    /// Returns `expression`, which has the type of `like`.
    fn finish(mut self, expression: Expression, like: Value) -> (Handle<Function>, Vec<Value>) {
        let value = self.code.emit(expression);
        (self.code.finish(value, &self.caller.info[like].ty), self.arguments)
    }
}
