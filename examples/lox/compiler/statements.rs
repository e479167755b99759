//! Declarations and statements. Each method starts after the keyword that led to it.

use super::{Compiler, Parsed, Role, fail};
use crate::bytecode::Op;
use crate::scanner::{Kind, Token};

impl<'s> Compiler<'s> {
    pub(super) fn declaration(&mut self) -> Parsed {
        if self.accept("var")? {
            self.variable()
        } else if self.accept("fun")? {
            let name = self.identifier("function")?;
            self.define_recursive(name, |this, store| {
                this.function(name.text, Role::Function)?;
                store.iter().for_each(|&op| _ = this.emit(op));
                Ok(())
            })
        } else if self.accept("class")? {
            let name = self.identifier("class")?;
            self.define_recursive(name, |this, store| this.class(name, store))
        } else {
            self.statement()
        }
    }

    fn variable(&mut self) -> Parsed {
        let name = self.identifier("variable")?;
        self.declare(name, false)?;
        if self.accept("=")? {
            self.expression()?;
        } else {
            self.emit(Op::Nil);
        }
        self.define(name);
        self.expect(";", "after variable declaration")
    }

    fn function(&mut self, name: &'s str, role: Role) -> Parsed {
        self.begin_function(name, role);
        self.expect("(", "after function name")?;
        self.draft().function.arity = self.list("parameters", |this| {
            let name = this.identifier("parameter")?;
            this.declare(name, true).map(drop)
        })?;
        if role != Role::Function {
            self.draft().function.closure = self.add_local("").slot;
        }
        self.expect("{", "before function body")?;
        self.nested(Self::block)?;
        let number = self.end_function();
        self.emit(Op::Closure(number));
        Ok(())
    }

    fn class(&mut self, name: Token<'s>, store: &[Op]) -> Parsed {
        self.begin_block();
        let inherits = self.accept("<")?;
        if inherits {
            let superclass = self.identifier("superclass")?;
            if superclass.text == name.text {
                return fail(superclass, "A class can't inherit from itself.");
            }
            self.load(superclass.text)?;
            self.add_local("super");
        }
        self.classes.push(inherits);
        self.expect("{", "before class body")?;
        let mut methods = 0;
        while self.next.text != "}" && self.next.kind != Kind::End {
            let name = self.identifier("method")?.text;
            self.function(name, if name == "init" { Role::Initializer } else { Role::Method })?;
            methods += 1;
        }
        self.expect("}", "after class body")?;
        self.classes.pop();
        if inherits {
            self.load("super")?;
        }
        let name = self.name(name.text);
        self.emit(Op::Class { name, methods, inherits });
        store.iter().for_each(|&op| _ = self.emit(op));
        self.end_block();
        Ok(())
    }

    fn block(&mut self) -> Parsed {
        while self.next.text != "}" && self.next.kind != Kind::End {
            self.declaration()?;
        }
        self.expect("}", "after block")
    }

    fn statement(&mut self) -> Parsed {
        let parse: fn(&mut Self) -> Parsed = match self.next.text {
            "print" => |this| this.terminated(Op::Print),
            "return" => Self::return_statement,
            "if" => Self::if_statement,
            "while" => Self::while_statement,
            "for" => |this| this.in_block(Self::for_statement),
            "{" => |this| this.in_block(Self::block),
            _ => return self.terminated(Op::Pop(1)),
        };
        self.advance()?;
        self.nested(parse)
    }

    fn in_block(&mut self, parse: fn(&mut Self) -> Parsed) -> Parsed {
        self.begin_block();
        parse(self)?;
        self.end_block();
        Ok(())
    }

    /// An expression and a semicolon. `consume` takes the value.
    fn terminated(&mut self, consume: Op) -> Parsed {
        self.expression()?;
        self.emit(consume);
        self.expect(";", "after expression")
    }

    fn return_statement(&mut self) -> Parsed {
        let keyword = self.last;
        match (self.draft().role, self.accept(";")?) {
            (Role::Script, _) => return fail(keyword, "Can't return from top-level code."),
            (_, true) => self.return_nothing(),
            (Role::Initializer, _) => {
                return fail(keyword, "Can't return a value from an initializer.");
            }
            _ => self.terminated(Op::Return)?,
        }
        Ok(())
    }

    /// Returns the jump that is taken if the condition is false.
    fn condition(&mut self) -> Parsed<u32> {
        self.expect("(", "before condition")?;
        self.expression()?;
        self.expect(")", "after condition")?;
        Ok(self.emit(Op::JumpUnless(0)))
    }

    /// A chain of `else if` is a loop here, so that it does not count as nesting.
    fn if_statement(&mut self) -> Parsed {
        let mut exits = Vec::new();
        loop {
            let otherwise = self.condition()?;
            self.statement()?;
            if !self.accept("else")? {
                exits.push(otherwise);
                break;
            }
            exits.push(self.emit(Op::Jump(0)));
            self.land(otherwise);
            if !self.accept("if")? {
                self.statement()?;
                break;
            }
        }
        exits.into_iter().for_each(|exit| self.land(exit));
        Ok(())
    }

    fn while_statement(&mut self) -> Parsed {
        let (start, exit) = (self.here(), self.condition()?);
        self.statement()?;
        self.emit(Op::Loop(start));
        self.land(exit);
        Ok(())
    }

    fn for_statement(&mut self) -> Parsed {
        self.expect("(", "after 'for'")?;
        if self.accept("var")? {
            self.variable()?;
        } else if !self.accept(";")? {
            self.terminated(Op::Pop(1))?;
        }
        let (mut start, mut exit) = (self.here(), None);
        if !self.accept(";")? {
            self.terminated(Op::JumpUnless(0))?;
            exit = Some(self.here() - 1);
        }
        if self.next.text != ")" {
            let (body, increment) = (self.emit(Op::Jump(0)), self.here());
            self.expression()?;
            self.emit(Op::Pop(1));
            self.emit(Op::Jump(start));
            self.land(body);
            start = increment;
        }
        self.expect(")", "after for clauses")?;
        self.statement()?;
        self.emit(Op::Loop(start));
        exit.into_iter().for_each(|exit| self.land(exit));
        Ok(())
    }
}
