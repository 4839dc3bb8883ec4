//! Going through the statements of a function, at any depth.

use std::mem;

use naga::{Block, Range, Statement};

/// The blocks that lie directly inside a statement.
pub(crate) fn nested_blocks(statement: &Statement) -> impl Iterator<Item = &Block> {
    let (blocks, cases) = match statement {
        Statement::Block(inner) => ([Some(inner), None], &[][..]),
        Statement::If { accept: first, reject: second, .. }
        | Statement::Loop { body: first, continuing: second, .. } => {
            ([Some(first), Some(second)], &[][..])
        }
        Statement::Switch { cases, .. } => ([None, None], &cases[..]),
        _ => ([None, None], &[][..]),
    };
    blocks.into_iter().flatten().chain(cases.iter().map(|case| &case.body))
}

/// Lets `change` replace each statement that holds no block. Each `Emit` that it sees has one value.
pub fn change_statements<E>(
    block: &mut Block,
    change: &mut impl FnMut(&mut Statement) -> Result<(), E>,
) -> Result<(), E> {
    for (mut statement, span) in mem::take(block).span_into_iter() {
        match &mut statement {
            Statement::Emit(range) => {
                for value in range.clone() {
                    let mut emit = Statement::Emit(Range::new_from_bounds(value, value));
                    change(&mut emit)?;
                    block.push(emit, span);
                }
                continue;
            }
            Statement::Block(inner) => change_statements(inner, change)?,
            Statement::If { accept: first, reject: second, .. }
            | Statement::Loop { body: first, continuing: second, .. } => {
                change_statements(first, change)?;
                change_statements(second, change)?;
            }
            Statement::Switch { cases, .. } => {
                cases.iter_mut().try_for_each(|case| change_statements(&mut case.body, change))?;
            }
            other => change(other)?,
        }
        block.push(statement, span);
    }
    Ok(())
}
