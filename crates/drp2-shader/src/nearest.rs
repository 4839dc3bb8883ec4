//! Sampling a texture that cannot be filtered, through a sampler that may serve others too.
//!
//! Only the samples of that texture move, to a *twin* of the sampler whose filters are nearest.
//! naga cannot insert an expression, so each such sample becomes a call to a function of its own.

use std::{collections::HashMap, mem};

use drp2_core::{Result, shader::BindingPoint};
use naga::{
    AddressSpace, Arena, Block, Expression, Function, FunctionArgument, FunctionResult,
    GlobalVariable, Handle, Module, Range, ResourceBinding, SampleLevel, Span, Statement, Type,
    compact::{KeepUnused, compact},
    proc::TypeResolution,
    valid::FunctionInfo,
};

use crate::{Ir, contain, reflect::binding_point};

type Global = Handle<GlobalVariable>;

/// For each argument of a call, the texture or sampler that it is.
type Resources = Vec<Option<Global>>;

/// The same code, but sampling `textures` through twins. `twin_binding` says where a sampler's twin
/// is, in the sampler's own group. Comparisons stay as they are.
pub fn sample_nearest(
    ir: &Ir,
    textures: &[BindingPoint],
    twin_binding: impl Fn(BindingPoint) -> u32 + Sync,
) -> Result<Ir> {
    contain(|| {
        let module = Module { functions: Arena::new(), ..ir.module.clone() };
        let (twins, copies) = Default::default();
        let twin_binding = &twin_binding;
        let mut rewriter = Rewriter { ir, textures, twin_binding, module, twins, copies };
        let main = &ir.module.entry_points[0].function;
        let main = rewriter.function(main, ir.info.get_entry_point(0), &[]);
        let mut module = rewriter.module;
        module.entry_points[0].function = main;
        compact(&mut module, KeepUnused::No);
        Ir::of_rewritten(module)
    })
}

struct Rewriter<'a> {
    ir: &'a Ir,
    textures: &'a [BindingPoint],
    twin_binding: &'a dyn Fn(BindingPoint) -> u32,
    module: Module,
    twins: HashMap<Global, Global>,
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
    ) -> Function {
        let mut caller = Caller { function: original.clone(), info, arguments };
        let mut body = mem::take(&mut caller.function.body);
        self.block(&mut caller, &mut body);
        Function { body, ..caller.function }
    }

    fn block(&mut self, caller: &mut Caller, block: &mut Block) {
        for (mut statement, span) in mem::take(block).span_into_iter() {
            match &mut statement {
                Statement::Emit(range) => {
                    for expression in range.clone() {
                        let call = self.call_instead(caller, expression);
                        block.push(call.unwrap_or(emit(expression)), span);
                    }
                    continue;
                }
                Statement::Call { function, arguments, result } => {
                    let resources = arguments.iter().map(|&each| self.resource(caller, each));
                    *function = self.copy(*function, resources.collect());
                    if let Some(result) = *result {
                        caller.function.expressions[result] = Expression::CallResult(*function);
                    }
                }
                Statement::Block(inner) => self.block(caller, inner),
                Statement::If { accept: first, reject: second, .. }
                | Statement::Loop { body: first, continuing: second, .. } => {
                    self.block(caller, first);
                    self.block(caller, second);
                }
                Statement::Switch { cases, .. } => {
                    cases.iter_mut().for_each(|case| self.block(caller, &mut case.body));
                }
                _ => {}
            }
            block.push(statement, span);
        }
    }

    fn copy(&mut self, function: Handle<Function>, resources: Resources) -> Handle<Function> {
        let key = (function, resources);
        if let Some(&known) = self.copies.get(&key) {
            return known;
        }
        let Ir { module, info } = self.ir;
        let copy = self.function(&module.functions[function], &info[function], &key.1);
        *self.copies.entry(key).or_insert(self.module.functions.append(copy, Span::UNDEFINED))
    }

    fn resource(&self, caller: &Caller, expression: Handle<Expression>) -> Option<Global> {
        match caller.function.expressions[expression] {
            Expression::GlobalVariable(global) => {
                let space = self.module.global_variables[global].space;
                (space == AddressSpace::Handle).then_some(global)
            }
            Expression::FunctionArgument(index) => *caller.arguments.get(index as usize)?,
            _ => None,
        }
    }

    fn twin(&mut self, sampler: Global) -> Option<Global> {
        let globals = &mut self.module.global_variables;
        let point = binding_point(&globals[sampler])?;
        Some(*self.twins.entry(sampler).or_insert_with(|| {
            let binding =
                ResourceBinding { group: point.group, binding: (self.twin_binding)(point) };
            let twin = GlobalVariable { binding: Some(binding), ..globals[sampler].clone() };
            globals.append(twin, Span::UNDEFINED)
        }))
    }

    /// If `result` samples one of the textures, the call that yields it instead.
    fn call_instead(
        &mut self,
        caller: &mut Caller,
        result: Handle<Expression>,
    ) -> Option<Statement> {
        let mut sample = caller.function.expressions[result].clone();
        let Expression::ImageSample {
            image,
            sampler,
            coordinate,
            array_index,
            offset,
            level,
            depth_ref: None,
            ..
        } = &mut sample
        else {
            return None;
        };
        let texture = self.resource(caller, *image)?;
        if !self.textures.contains(&binding_point(&self.module.global_variables[texture])?) {
            return None;
        }
        let twin = self.twin(self.resource(caller, *sampler)?)?;

        let (mut callee, mut arguments) = (Function::default(), Vec::new());
        *image = append(&mut callee, Expression::GlobalVariable(texture));
        *sampler = append(&mut callee, Expression::GlobalVariable(twin));
        *offset = offset.map(|offset| copy_constant(&caller.function, offset, &mut callee));
        let level = match level {
            SampleLevel::Auto | SampleLevel::Zero => vec![],
            SampleLevel::Exact(level) | SampleLevel::Bias(level) => vec![level],
            SampleLevel::Gradient { x, y } => vec![x, y],
        };
        for operand in [coordinate].into_iter().chain(array_index).chain(level) {
            let ty = self.type_of(caller, *operand);
            callee.arguments.push(FunctionArgument { name: None, ty, binding: None });
            let argument =
                append(&mut callee, Expression::FunctionArgument(arguments.len() as u32));
            arguments.push(mem::replace(operand, argument));
        }
        let value = Some(append(&mut callee, sample));
        callee.body.push(Statement::Return { value }, Span::UNDEFINED);
        callee.result = Some(FunctionResult { ty: self.type_of(caller, result), binding: None });

        let function = self.module.functions.append(callee, Span::UNDEFINED);
        caller.function.expressions[result] = Expression::CallResult(function);
        Some(Statement::Call { function, arguments, result: Some(result) })
    }

    fn type_of(&mut self, caller: &Caller, expression: Handle<Expression>) -> Handle<Type> {
        match caller.info[expression].ty.clone() {
            TypeResolution::Handle(ty) => ty,
            TypeResolution::Value(inner) => {
                self.module.types.insert(Type { name: None, inner }, Span::UNDEFINED)
            }
        }
    }
}

fn emit(expression: Handle<Expression>) -> Statement {
    Statement::Emit(Range::new_from_bounds(expression, expression))
}

fn append(function: &mut Function, expression: Expression) -> Handle<Expression> {
    let needs_emit = !expression.needs_pre_emit();
    let handle = function.expressions.append(expression, Span::UNDEFINED);
    function.body.extend(needs_emit.then(|| (emit(handle), Span::UNDEFINED)));
    handle
}

/// An offset has to be a constant, so it cannot be passed as an argument.
fn copy_constant(
    from: &Function,
    constant: Handle<Expression>,
    to: &mut Function,
) -> Handle<Expression> {
    let mut expression = from.expressions[constant].clone();
    let parts = match &mut expression {
        Expression::Compose { components, .. } => &mut components[..],
        Expression::Splat { value, .. } => std::slice::from_mut(value),
        _ => &mut [],
    };
    parts.iter_mut().for_each(|part| *part = copy_constant(from, *part, to));
    append(to, expression)
}
