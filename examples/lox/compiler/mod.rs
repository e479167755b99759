//! From tokens to bytecode, in one pass that stops at the first error.

mod expressions;
mod statements;
mod variables;

use std::collections::HashMap;

use crate::bytecode::{Function, Name, Op, Place, Program, Site};
use crate::scanner::{Kind, Scanner, Token};

/// The compiler recurses once for each level of nesting, and must not overflow its stack.
const MAX_NESTING: usize = 1000;

type Parsed<T = ()> = Result<T, String>;

pub fn compile(source: &str) -> Parsed<Program> {
    if u32::try_from(source.len()).is_err() {
        return Err("Error: A script must be smaller than 4 GiB.".into());
    }
    let mut scanner = Scanner::new(source);
    let next = scanner.next()?;
    let mut compiler = Compiler {
        scanner,
        last: next,
        next,
        nesting: 0,
        program: Program::default(),
        names: HashMap::new(),
        bindings: HashMap::new(),
        drafts: Vec::new(),
        classes: Vec::new(),
    };
    Program::KNOWN_NAMES.iter().for_each(|name| _ = compiler.name(name));
    compiler.begin_function("script", Role::Script);
    while compiler.next.kind != Kind::End {
        compiler.declaration()?;
    }
    compiler.end_function();
    Ok(compiler.program)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Script,
    Function,
    Method,
    Initializer,
}

/// A function that is being compiled.
struct Draft<'s> {
    role: Role,
    function: Function,
    locals: Vec<&'s str>,
    /// The first local of each open block. With none open, declarations are global.
    blocks: Vec<usize>,
    captures: HashMap<Place, u32>,
}

/// A local variable that is in sight.
#[derive(Clone, Copy)]
struct Binding {
    /// The position of its function in `drafts`.
    level: usize,
    slot: u32,
    /// Its initializer has ended.
    ready: bool,
}

struct Compiler<'s> {
    scanner: Scanner<'s>,
    last: Token<'s>,
    next: Token<'s>,
    nesting: usize,
    program: Program,
    names: HashMap<&'s str, Name>,
    /// The locals of each name, the innermost last.
    bindings: HashMap<&'s str, Vec<Binding>>,
    /// The functions around this point, the innermost last.
    drafts: Vec<Draft<'s>>,
    /// Whether each class around this point has a superclass.
    classes: Vec<bool>,
}

fn fail<T>(at: Token, message: &str) -> Parsed<T> {
    Err(match at.kind {
        Kind::End => format!("[line {}] Error at end: {message}", at.line),
        _ => format!("[line {}] Error at '{}': {message}", at.line, at.text),
    })
}

impl<'s> Compiler<'s> {
    fn advance(&mut self) -> Parsed<Token<'s>> {
        (self.last, self.next) = (self.next, self.scanner.next()?);
        Ok(self.last)
    }

    /// Passes the next token if it is `text`.
    fn accept(&mut self, text: &str) -> Parsed<bool> {
        if self.next.text == text { self.advance().map(|_| true) } else { Ok(false) }
    }

    fn expect(&mut self, text: &str, place: &str) -> Parsed {
        if self.accept(text)? {
            Ok(())
        } else {
            fail(self.next, &format!("Expect '{text}' {place}."))
        }
    }

    fn identifier(&mut self, what: &str) -> Parsed<Token<'s>> {
        match self.next.kind {
            Kind::Identifier => self.advance(),
            _ => fail(self.next, &format!("Expect {what} name.")),
        }
    }

    /// Parses items with commas between them, up to a `)`, and counts them.
    fn list(&mut self, what: &str, item: fn(&mut Self) -> Parsed) -> Parsed<u8> {
        let mut count = 0;
        while if count == 0 { self.next.text != ")" } else { self.accept(",")? } {
            if count == u8::MAX {
                return fail(self.next, &format!("Can't have more than 255 {what}."));
            }
            item(self)?;
            count += 1;
        }
        self.expect(")", &format!("after {what}")).map(|()| count)
    }

    /// Every cycle of the grammar passes through here.
    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        if self.nesting == MAX_NESTING {
            return fail(self.next, &format!("Can't nest more than {MAX_NESTING} levels deep."));
        }
        self.nesting += 1;
        parse(self)?;
        self.nesting -= 1;
        Ok(())
    }

    fn name(&mut self, text: &'s str) -> Name {
        *self.names.entry(text).or_insert_with(|| {
            self.program.names.push(text.into());
            self.program.names.len() as Name - 1
        })
    }

    fn site(&mut self, what: &str) -> Parsed<Site> {
        let name = self.identifier(what)?.text;
        self.program.caches += 1;
        Ok(Site { name: self.name(name), cache: self.program.caches - 1 })
    }

    fn draft(&mut self) -> &mut Draft<'s> {
        self.drafts.last_mut().expect("the script is a function")
    }

    /// The position of the next instruction.
    fn here(&mut self) -> u32 {
        self.draft().function.code.len() as u32
    }

    /// Returns the position of the instruction.
    fn emit(&mut self, op: Op) -> u32 {
        let line = self.last.line;
        self.draft().function.code.push(op);
        self.draft().function.lines.push(line);
        self.here() - 1
    }

    /// Makes the jump at this position lead to the next instruction.
    fn land(&mut self, jump: u32) {
        let here = self.here();
        match &mut self.draft().function.code[jump as usize] {
            Op::Jump(target) | Op::JumpUnless(target) | Op::ShortCircuit(_, target) => {
                *target = here
            }
            _ => unreachable!("only jumps land"),
        }
    }

    fn begin_function(&mut self, name: &'s str, role: Role) {
        let function = Function { name: self.name(name), ..Function::default() };
        let blocks = if role == Role::Script { vec![] } else { vec![0] };
        self.drafts.push(Draft {
            role,
            function,
            locals: vec![],
            blocks,
            captures: HashMap::new(),
        });
        self.add_local(if matches!(role, Role::Method | Role::Initializer) { "this" } else { "" });
    }

    fn return_nothing(&mut self) {
        let result = if self.draft().role == Role::Initializer { Op::GetLocal(0) } else { Op::Nil };
        self.emit(result);
        self.emit(Op::Return);
    }

    /// Returns the number of the function.
    fn end_function(&mut self) -> u32 {
        self.return_nothing();
        self.forget_locals(0);
        self.program.functions.extend(self.drafts.pop().map(|draft| draft.function));
        self.program.functions.len() as u32 - 1
    }
}
