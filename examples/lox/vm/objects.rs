//! The instructions that make and use objects.
//!
//! Each leaves its operands on the stack until it has allocated all that it needs, so that it can
//! run again after a collection if the heap was full.

use chromagc::{Gc, GcLock, Link};

use super::dispatch::NOT_ADDABLE;
use super::{Frame, Machine, Step, error};
use crate::bytecode::{Name, Place, Site};
use crate::class::{BoundMethod, Class, Instance, Member};
use crate::value::{Closure, Value, Variable};

impl<'gc> Machine<'_, '_, 'gc> {
    pub(super) fn concatenate(&mut self) -> Step {
        let [Value::String(left), Value::String(right)] = &*self.stack.top(2) else {
            return error(NOT_ADDABLE);
        };
        let buffer = &mut self.state.buffer;
        buffer.clear();
        buffer.extend([&**left, &**right]);
        let joined = self.s.try_alloc_str(buffer)?;
        self.replace(2, Value::String(joined));
        Ok(())
    }

    pub(super) fn make_closure(&mut self, frame: Frame, function: usize) -> Step {
        let places = &self.state.program.functions[function].captures;
        for &place in places {
            if let Place::Local(slot) = place {
                self.move_to_heap(frame, slot)?;
            }
        }
        let variables = places.iter().map(|&place| self.variable(frame, place));
        let captures = (!places.is_empty()).then(|| self.s.try_alloc_slice(variables));
        let closure = Closure { function, captures: Link::new(captures.transpose()?) };
        self.stack.push(Value::Closure(self.s.try_alloc(closure)?));
        Ok(())
    }

    fn move_to_heap(&mut self, frame: Frame, slot: u32) -> Step {
        let value = self.local(frame, slot);
        if !matches!(value, Value::Captured(_)) {
            let variable = self.s.try_alloc(GcLock::new(value))?;
            self.stack.set(frame.base + slot as usize, Value::Captured(variable));
        }
        Ok(())
    }

    fn variable(&self, frame: Frame, place: Place) -> Variable<'gc> {
        match place {
            Place::Capture(index) => self.capture(frame, index).clone(),
            Place::Local(slot) => match self.local(frame, slot) {
                Value::Captured(variable) => variable,
                _ => unreachable!("the local has been moved to the heap"),
            },
        }
    }

    pub(super) fn make_class(&mut self, name: Name, methods: usize, inherits: bool) -> Step {
        let count = methods + usize::from(inherits);
        let (own, superclass) = self.stack.top(count).split_at(methods);
        let inherited = match superclass {
            [] => &[][..],
            [Value::Class(superclass)] => &superclass.methods,
            _ => return error("Superclass must be a class."),
        };
        let own = own.iter().map(|method| match method {
            Value::Closure(closure) => closure.clone(),
            _ => unreachable!("a method is a closure"),
        });
        let class =
            Class::new(self.s, self.state.program, name, inherited.iter().cloned().chain(own))?;
        self.replace(count, Value::Class(self.s.try_alloc(class)?));
        Ok(())
    }

    #[inline(always)]
    pub(super) fn member(&mut self, class: &Class<'gc>, site: Site) -> Member {
        class.member(self.s, site.name, &mut self.state.caches[site.cache as usize])
    }

    #[inline(always)]
    pub(super) fn get_property(&mut self, site: Site) -> Step {
        let Value::Instance(instance) = self.peek(0) else {
            return error("Only instances have properties.");
        };
        let instance: &Instance = Gc::as_ref(instance);
        let member = self.member(&instance.class, site);
        if let Some(field) = instance.field(self.s, member) {
            *self.peek(0) = field;
            return Ok(());
        }
        match instance.class.method(member) {
            Some(method) => self.bind(1, method),
            None => self.undefined("property", site.name),
        }
    }

    #[inline(always)]
    pub(super) fn set_property(&mut self, site: Site) -> Step {
        let [Value::Instance(instance), value] = &*self.stack.top(2) else {
            return error("Only instances have fields.");
        };
        let (value, cache) = (value.clone(), &mut self.state.caches[site.cache as usize]);
        instance.set_field(self.s, site.name, cache, value.clone())?;
        self.replace(2, value);
        Ok(())
    }

    pub(super) fn get_super(&mut self, site: Site) -> Step {
        let method = self.super_method(site)?;
        self.bind(2, method)
    }

    /// A method of the class on top.
    pub(super) fn super_method(&mut self, site: Site) -> Step<Gc<'gc, Closure<'gc>>> {
        let Value::Class(class) = self.peek(0).clone() else {
            unreachable!("a superclass is checked when its subclass is made");
        };
        let method = class.method(self.member(&class, site));
        method.map_or_else(|| self.undefined("property", site.name), Ok)
    }

    /// Replaces `count` operands by `method`, bound to the first of them.
    fn bind(&mut self, count: usize, method: Gc<'gc, Closure<'gc>>) -> Step {
        let bound = BoundMethod { receiver: self.peek(count - 1).clone(), method };
        self.replace(count, Value::Method(self.s.try_alloc(bound)?));
        Ok(())
    }
}
