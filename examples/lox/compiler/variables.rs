//! Which variable a name means.

use super::{Binding, Compiler, Parsed, fail};
use crate::bytecode::{Op, Place};
use crate::scanner::Token;

impl<'s> Compiler<'s> {
    pub(super) fn begin_block(&mut self) {
        let draft = self.draft();
        draft.blocks.push(draft.locals.len());
    }

    pub(super) fn end_block(&mut self) {
        let first = self.draft().blocks.pop().expect("a block is open");
        let count = self.draft().locals.len() - first;
        self.forget_locals(first);
        if count > 0 {
            self.emit(Op::Pop(count as u32));
        }
    }

    pub(super) fn forget_locals(&mut self, first: usize) {
        for name in self.draft().locals.split_off(first) {
            self.bindings.entry(name).or_default().pop();
        }
    }

    /// Names the next slot of the frame. The empty name cannot be referred to.
    pub(super) fn add_local(&mut self, name: &'s str) -> &mut Binding {
        let (level, slot) = (self.drafts.len() - 1, self.draft().locals.len() as u32);
        self.draft().locals.push(name);
        let shadowed = self.bindings.entry(name).or_default();
        shadowed.push(Binding { level, slot, ready: true });
        shadowed.last_mut().expect("it has just been added")
    }

    fn binding(&mut self, name: &str) -> Option<&mut Binding> {
        self.bindings.get_mut(name)?.last_mut()
    }

    /// Adds a variable to the innermost block, if there is one. It is not `ready` until it is defined.
    pub(super) fn declare(&mut self, name: Token<'s>, ready: bool) -> Parsed<Option<u32>> {
        let Some(&first) = self.draft().blocks.last() else { return Ok(None) };
        let level = self.drafts.len() - 1;
        if self.binding(name.text).is_some_and(|it| it.level == level && it.slot as usize >= first)
        {
            return fail(name, "Already a variable with this name in this scope.");
        }
        let binding = self.add_local(name.text);
        binding.ready = ready;
        Ok(Some(binding.slot))
    }

    /// Makes the value on top that of the variable that was declared last.
    pub(super) fn define(&mut self, name: Token<'s>) {
        match self.binding(name.text) {
            Some(binding) => binding.ready = true,
            None => {
                let name = self.name(name.text);
                self.emit(Op::DefineGlobal(name));
            }
        }
    }

    /// Declares a function or a class, which can capture its own variable before it exists.
    /// `value` is given the instructions that store it.
    pub(super) fn define_recursive(
        &mut self,
        name: Token<'s>,
        value: impl FnOnce(&mut Self, &[Op]) -> Parsed,
    ) -> Parsed {
        match self.declare(name, true)? {
            Some(slot) => {
                self.emit(Op::Nil);
                value(self, &[Op::SetLocal(slot), Op::Pop(1)])
            }
            None => {
                let name = self.name(name.text);
                value(self, &[Op::DefineGlobal(name)])
            }
        }
    }

    /// The instructions that get and set a variable.
    pub(super) fn resolve(&mut self, name: &'s str) -> Parsed<(Op, Op)> {
        let Some(&mut Binding { level, slot, ready }) = self.binding(name) else {
            let name = self.name(name);
            return Ok((Op::GetGlobal(name), Op::SetGlobal(name)));
        };
        if !ready {
            return fail(self.last, "Can't read local variable in its own initializer.");
        }
        // Each function on the way in captures the variable from the one around it.
        let place = self.drafts[level + 1..].iter_mut().fold(Place::Local(slot), |outer, draft| {
            Place::Capture(*draft.captures.entry(outer).or_insert_with(|| {
                draft.function.captures.push(outer);
                draft.function.captures.len() as u32 - 1
            }))
        });
        Ok(match place {
            Place::Local(slot) => (Op::GetLocal(slot), Op::SetLocal(slot)),
            Place::Capture(index) => (Op::GetCapture(index), Op::SetCapture(index)),
        })
    }

    pub(super) fn load(&mut self, name: &'s str) -> Parsed {
        let (get, _) = self.resolve(name)?;
        self.emit(get);
        Ok(())
    }
}
