//! How large and how deep a shader may be. Compilers and drivers recurse on nesting and inline
//! every call, so a few lines could otherwise exhaust their stack or run for hours.

use std::cell::Cell;

use drp2_core::{Result, require};
use naga::{
    AddressSpace, Block, Function, Handle, Module, Statement, Type, TypeInner, valid::ModuleInfo,
};

use crate::{edit::nested_blocks, module::functions, rules::SHADER_COMPLEXITY};

/// One bound on a shader.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    /// What it counts.
    pub what: &'static str,
    /// The most that is accepted at a complexity of 1.
    pub max: u64,
}

macro_rules! limits {
    ($($name:ident = $max:expr, $what:literal;)*) => {$(
        #[doc = concat!("The most ", $what, ".")]
        pub const $name: Limit = Limit { what: $what, max: $max };
    )*};
}

limits! {
    TOKENS = 1 << 18, "tokens or SPIR-V instructions";
    EXPANDED_TOKENS = 1 << 22, "tokens once macros, constants and structs are expanded";
    OPEN_TOKENS = 4096, "tokens in expressions and statements that are open at once";
    DECLARATIONS = 4096, "top-level declarations";
    BASIC_BLOCKS = 1 << 15, "SPIR-V blocks";
    NESTING = 256, "levels of nested blocks, calls or definitions";
    TYPE_NESTING = 32, "levels of nested types";
    INLINED_OPERATIONS = 1 << 20, "operations once every call is inlined";
    VARIABLE_BYTES = 1 << 16, "bytes in one value, local variable or private variable";
}

thread_local! {
    /// What each limit is multiplied by. A shader is checked on a thread of its own.
    pub(crate) static COMPLEXITY: Cell<u32> = const { Cell::new(1) };
}

impl Limit {
    /// The most that the shader being checked may have.
    pub(crate) fn most(self) -> u64 {
        self.max * u64::from(COMPLEXITY.get())
    }

    pub(crate) fn check(self, actual: u64) -> Result {
        let most = self.most();
        require!(actual <= most, SHADER_COMPLEXITY.error().detail(self.what).at_most(most, actual));
        Ok(())
    }
}

/// Checks the types of a parsed module, in which each comes after its parts.
pub(crate) fn check_types(module: &Module) -> Result {
    let mut depths = Vec::with_capacity(module.types.len());
    for (_, ty) in module.types.iter() {
        let depth_of = |part: Handle<Type>| depths.get(part.index()).map_or(0, |depth| depth + 1);
        let depth = match &ty.inner {
            TypeInner::Array { base, .. } => depth_of(*base),
            TypeInner::Struct { members, .. } => {
                members.iter().map(|member| depth_of(member.ty)).max().unwrap_or(0)
            }
            _ => 0,
        };
        TYPE_NESTING.check(depth)?;
        depths.push(depth);
    }
    Ok(())
}

/// Checks the functions and variables of a valid module, in which callees come first.
pub(crate) fn check_code(module: &Module, info: &ModuleInfo) -> Result {
    let check_size = |ty: &TypeInner| VARIABLE_BYTES.check(ty.size(module.to_ctx()).into());
    let check_variable = |ty: Handle<Type>| check_size(&module.types[ty].inner);
    let globals = module.global_variables.iter().map(|(_, variable)| variable);
    globals.filter(|v| v.space == AddressSpace::Private).try_for_each(|v| check_variable(v.ty))?;

    let mut callees = Vec::new();
    for (function, info) in functions(module, info) {
        let mut values = function.expressions.iter().map(|(value, _)| &info[value].ty);
        values.try_for_each(|ty| check_size(ty.inner_with(&module.types)))?;
        function.local_variables.iter().try_for_each(|(_, local)| check_variable(local.ty))?;
        callees.push(Inlined::function(function, &callees)?);
    }
    Ok(())
}

/// The measure of some code with its callees inlined.
#[derive(Clone, Copy, Default)]
struct Inlined {
    nesting: u64,
    operations: u64,
}

impl Inlined {
    fn function(function: &Function, callees: &[Self]) -> Result<Self> {
        let mut body = Self::block(&function.body, callees);
        body.operations += function.expressions.len() as u64;
        NESTING.check(body.nesting)?;
        INLINED_OPERATIONS.check(body.operations)?;
        Ok(body)
    }

    fn block(block: &Block, callees: &[Self]) -> Self {
        let mut total = Self { nesting: 0, operations: block.len() as u64 };
        let mut nest = |inner: Self| {
            total.nesting = total.nesting.max(inner.nesting + 1);
            total.operations += inner.operations;
        };
        for statement in block {
            nested_blocks(statement).for_each(|inner| nest(Self::block(inner, callees)));
            if let Statement::Call { function, .. } = statement {
                nest(callees[function.index()]);
            }
        }
        total
    }
}
