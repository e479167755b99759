//! The instructions that call. The callee's slot becomes the first local of the new frame.

use chromagc::Gc;

use super::{Fault, Frame, Machine, Step, error};
use crate::bytecode::Site;
use crate::class::Instance;
use crate::value::{Closure, Value};

/// The values on the stack at which a call overflows it.
const MAX_STACK: usize = 1 << 18;

#[inline(always)]
fn check_arity(arity: u8, count: u8) -> Step {
    if arity == count {
        Ok(())
    } else {
        error(format!("Expected {arity} arguments but got {count}."))
    }
}

impl<'p, 'gc> Machine<'_, 'p, 'gc> {
    #[inline(always)]
    pub(super) fn call(&mut self, frame: &mut Frame<'p>, count: u8) -> Step {
        if let Value::Closure(closure) = self.peek(count.into()) {
            let closure = closure.clone();
            return self.enter(frame, closure, count);
        }
        let callee = self.peek(count.into()).clone();
        self.call_value(frame, callee, count)
    }

    #[inline(always)]
    fn call_value(&mut self, frame: &mut Frame<'p>, callee: Value<'gc>, count: u8) -> Step {
        let depth = usize::from(count);
        let (first, closure) = match callee {
            Value::Closure(closure) => (Value::Closure(closure.clone()), Some(closure)),
            Value::Method(bound) => (bound.receiver.clone(), Some(bound.method.clone())),
            Value::Class(class) => {
                let initializer = class.initializer.get();
                (Value::Instance(self.s.try_alloc(Instance::new(class))?), initializer)
            }
            Value::Native(native) => {
                let result = native.call(self.s, self.stack.top(depth)).map_err(Fault::Error)?;
                self.replace(depth + 1, result);
                return Ok(());
            }
            _ => return error("Can only call functions and classes."),
        };
        *self.peek(depth) = first;
        match closure {
            Some(closure) => self.enter(frame, closure, count),
            None => check_arity(0, count),
        }
    }

    #[inline(always)]
    pub(super) fn invoke(&mut self, frame: &mut Frame<'p>, site: Site, count: u8) -> Step {
        let Value::Instance(instance) = self.peek(count.into()) else {
            return error("Only instances have methods.");
        };
        let instance = Gc::as_ref(instance);
        let member = self.member(&instance.class, site);
        if let Some(field) = instance.field(self.s, member) {
            return self.call_value(frame, field, count);
        }
        match instance.class.method(member) {
            Some(method) => self.enter(frame, method, count),
            None => self.undefined("property", site.name),
        }
    }

    #[inline(always)]
    pub(super) fn invoke_super(&mut self, frame: &mut Frame<'p>, site: Site, count: u8) -> Step {
        let method = self.super_method(site)?;
        self.stack.pop();
        self.enter(frame, method, count)
    }

    #[inline(always)]
    fn enter(&mut self, frame: &mut Frame<'p>, closure: Gc<'gc, Closure<'gc>>, count: u8) -> Step {
        let function = &self.state.program.functions[closure.function];
        check_arity(function.arity, count)?;
        if self.stack.len() >= MAX_STACK {
            return error("Stack overflow.");
        }
        self.state.frames.push(*frame);
        *frame = Frame { function, next: 0, base: self.stack.len() - usize::from(count) - 1 };
        if function.closure != 0 {
            self.stack.push(Value::Closure(closure));
        }
        Ok(())
    }
}
