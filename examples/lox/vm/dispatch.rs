//! The loop over instructions, and those that need no object.

use super::{Fault, Frame, Machine, Step, error};
use crate::bytecode::{Name, Op};
use crate::value::{Value, Variable};

const NOT_NUMBERS: &str = "Operands must be numbers.";
pub(super) const NOT_ADDABLE: &str = "Operands must be two numbers or two strings.";

/// What comes after an instruction.
enum Flow {
    Next,
    /// It may have allocated, or may be part of a loop, so this is a place to yield.
    Poll,
    Halt,
}

impl<'p, 'gc> Machine<'_, 'p, 'gc> {
    /// Runs until the script ends, the collector is waiting, or `steps` have been taken.
    pub(super) fn run(&mut self, mut steps: u32) -> Step {
        let mut frame = self.state.frames.pop().expect("the script is running");
        let outcome = loop {
            let op = &frame.function.code[frame.next];
            frame.next += 1;
            match self.execute(op, &mut frame) {
                Ok(Flow::Next) => {}
                Ok(Flow::Poll) if steps > 1 && !self.s.should_yield() => steps -= 1,
                Ok(Flow::Poll) => break Ok(()),
                Ok(Flow::Halt) => return Ok(()),
                Err(fault) => break Err(fault),
            }
        };
        self.state.frames.push(frame);
        outcome
    }

    #[inline(always)]
    fn execute(&mut self, op: &Op, frame: &mut Frame<'p>) -> Step<Flow> {
        let poll = |()| Flow::Poll;
        match *op {
            Op::Nil => self.stack.push(Value::Nil),
            Op::Bool(value) => self.stack.push(Value::bool(value)),
            Op::Number(value) => self.stack.push(Value::Number(value)),
            Op::String(index) => {
                self.stack.push(Value::String(self.strings[index as usize].clone()))
            }
            Op::Pop(count) => self.discard(count as usize),

            Op::GetLocal(slot) => match self.local(*frame, slot) {
                Value::Captured(variable) => self.push_variable(&variable),
                value => self.stack.push(value),
            },
            Op::SetLocal(slot) => match (self.local(*frame, slot), self.peek(0).clone()) {
                (Value::Captured(variable), value) => *variable.write(self.s) = value,
                (_, value) => _ = self.stack.set(frame.base + slot as usize, value),
            },
            Op::GetCapture(index) => self.push_variable(self.capture(*frame, index)),
            Op::SetCapture(index) => {
                *self.capture(*frame, index).write(self.s) = self.peek(0).clone();
            }
            Op::GetGlobal(name) => match &self.globals[name as usize] {
                Some(value) => self.stack.push(value.clone()),
                None => return self.undefined("variable", name),
            },
            Op::SetGlobal(name) => match &mut self.globals[name as usize] {
                Some(value) => *value = self.stack.top(1)[0].clone(),
                None => return self.undefined("variable", name),
            },
            Op::DefineGlobal(name) => self.globals[name as usize] = self.stack.pop(),
            Op::GetProperty(site) => return self.get_property(site).map(poll),
            Op::SetProperty(site) => return self.set_property(site).map(poll),
            Op::GetSuper(site) => return self.get_super(site).map(poll),

            Op::Equal => {
                let operands = self.stack.top(2);
                operands[0] = Value::bool(operands[0] == operands[1]);
                self.stack.pop();
            }
            Op::Less => self.arithmetic(|a, b| Value::bool(a < b))?,
            Op::LessOrEqual => self.arithmetic(|a, b| Value::bool(a <= b))?,
            Op::Greater => self.arithmetic(|a, b| Value::bool(a > b))?,
            Op::GreaterOrEqual => self.arithmetic(|a, b| Value::bool(a >= b))?,
            Op::Add => match self.stack.top(2) {
                [Value::Number(_), Value::Number(_)] => {
                    self.arithmetic(|a, b| Value::Number(a + b))?
                }
                _ => return self.concatenate().map(poll),
            },
            Op::Subtract => self.arithmetic(|a, b| Value::Number(a - b))?,
            Op::Multiply => self.arithmetic(|a, b| Value::Number(a * b))?,
            Op::Divide => self.arithmetic(|a, b| Value::Number(a / b))?,
            Op::LessThan(b) => self.unary(NOT_NUMBERS, |a| Value::bool(a < b))?,
            Op::Plus(b) => self.unary(NOT_ADDABLE, |a| Value::Number(a + b))?,
            Op::Minus(b) => self.unary(NOT_NUMBERS, |a| Value::Number(a - b))?,
            Op::Not => *self.peek(0) = Value::bool(!self.peek(0).is_truthy()),
            Op::Negate => self.unary("Operand must be a number.", |a| Value::Number(-a))?,
            Op::Print => self.print()?,

            Op::Jump(target) => frame.next = target as usize,
            Op::Loop(target) => {
                frame.next = target as usize;
                return Ok(Flow::Poll);
            }
            Op::JumpUnless(target) => {
                if !self.peek(0).is_truthy() {
                    frame.next = target as usize;
                }
                self.stack.pop();
            }
            Op::ShortCircuit(truth, target) if self.peek(0).is_truthy() == truth => {
                frame.next = target as usize;
            }
            Op::ShortCircuit(..) => _ = self.stack.pop(),

            Op::Call(count) => return self.call(frame, count).map(poll),
            Op::Invoke(site, count) => return self.invoke(frame, site, count).map(poll),
            Op::InvokeSuper(site, count) => return self.invoke_super(frame, site, count).map(poll),
            Op::Return => {
                let result = self.stack.pop().expect("the result is on the stack");
                self.stack.truncate(frame.base);
                self.stack.push(result);
                match self.state.frames.pop() {
                    Some(caller) => *frame = caller,
                    None => return Ok(Flow::Halt),
                }
            }

            Op::Closure(function) => return self.make_closure(*frame, function as usize).map(poll),
            Op::Class { name, methods, inherits } => {
                return self.make_class(name, methods as usize, inherits).map(poll);
            }
        }
        Ok(Flow::Next)
    }

    /// The value that lies under `depth` others.
    #[inline(always)]
    pub(super) fn peek(&mut self, depth: usize) -> &mut Value<'gc> {
        &mut self.stack.top(depth + 1)[0]
    }

    #[inline(always)]
    pub(super) fn discard(&mut self, count: usize) {
        self.stack.truncate(self.stack.len() - count);
    }

    /// Replaces `count` operands by their result.
    #[inline(always)]
    pub(super) fn replace(&mut self, count: usize, result: Value<'gc>) {
        self.discard(count);
        self.stack.push(result);
    }

    #[inline(always)]
    pub(super) fn local(&self, frame: Frame, slot: u32) -> Value<'gc> {
        self.stack.get(frame.base + slot as usize).expect("the local is on the stack")
    }

    #[inline(always)]
    pub(super) fn capture(&self, frame: Frame, index: u32) -> &'gc Variable<'gc> {
        let Value::Closure(closure) = self.local(frame, frame.function.closure) else {
            unreachable!("a frame holds its closure");
        };
        &closure.captures.get_ref().unwrap_or_default()[index as usize]
    }

    #[inline(always)]
    fn push_variable(&mut self, variable: &Variable<'gc>) {
        let value = variable.read(self.s).clone();
        self.stack.push(value);
    }

    #[inline(always)]
    fn arithmetic(&mut self, operator: impl FnOnce(f64, f64) -> Value<'gc>) -> Step {
        let operands = self.stack.top(2);
        let [Value::Number(a), Value::Number(b)] = *operands else {
            return error(NOT_NUMBERS);
        };
        operands[0] = operator(a, b);
        self.stack.pop();
        Ok(())
    }

    #[inline(always)]
    fn unary(&mut self, refusal: &str, operator: impl FnOnce(f64) -> Value<'gc>) -> Step {
        let operand = self.peek(0);
        let Value::Number(a) = *operand else { return error(refusal) };
        *operand = operator(a);
        Ok(())
    }

    fn print(&mut self) -> Step {
        let value = self.stack.pop().expect("the operand is on the stack");
        let printed = value.print(self.state.program, self.state.out);
        printed.map_err(|error| Fault::Error(format!("Can't print: {error}.")))
    }

    #[cold]
    pub(super) fn undefined<T>(&self, what: &str, name: Name) -> Step<T> {
        error(format!("Undefined {what} '{}'.", self.state.program.name(name)))
    }
}
