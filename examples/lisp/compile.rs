//! From lists to code.

use super::gc::{Gc, GcLock, GcMap, Interner, Scope, Trace};
use super::value::{Answer, Code, Global, Value, Variable, message};

const MAX_NESTING: usize = 500;

/// All that lasts from one program to the next.
#[derive(Trace)]
pub struct Globals<'gc> {
    pub symbols: Gc<'gc, Interner<'gc>>,
    pub variables: GcMap<'gc, Gc<'gc, str>, Gc<'gc, Global<'gc>>>,
}

impl<'gc> Globals<'gc> {
    pub fn variable(&self, s: Scope<'gc>, name: &Gc<'gc, str>) -> Answer<Gc<'gc, Global<'gc>>> {
        let new = s
            .try_alloc(Global { name: name.clone(), value: GcLock::new(None) })
            .map_err(message)?;
        self.variables.try_get_or_insert(s, name.clone(), new).map_err(message)
    }
}

pub struct Compiler<'a, 'gc> {
    s: Scope<'gc>,
    globals: &'a Globals<'gc>,
    /// The names of the bindings, the innermost last.
    locals: Vec<Gc<'gc, str>>,
    nesting: usize,
}

impl<'a, 'gc> Compiler<'a, 'gc> {
    pub fn new(s: Scope<'gc>, globals: &'a Globals<'gc>) -> Self {
        Self { s, globals, locals: Vec::new(), nesting: 0 }
    }

    /// A list of expressions, whose value is that of the last.
    pub fn body(&mut self, expressions: &Value<'gc>) -> Answer<Code<'gc>> {
        match &expressions.items().collect::<Vec<_>>()[..] {
            [only] => self.compile(only),
            all => self.compile_all(all).map(Code::Begin),
        }
    }

    fn compile_all(&mut self, expressions: &[&Value<'gc>]) -> Answer<Gc<'gc, [Code<'gc>]>> {
        let all = expressions.iter().map(|it| self.compile(it)).collect::<Answer<Vec<_>>>()?;
        self.s.try_alloc_slice(all).map_err(message)
    }

    fn compile(&mut self, expression: &Value<'gc>) -> Answer<Code<'gc>> {
        match expression {
            Value::Symbol(name) => self.variable(name).map(Code::Get),
            Value::Pair(_) if self.nesting == MAX_NESTING => {
                Err("the code is too many levels deep".into())
            }
            Value::Pair(form) => {
                self.nesting += 1;
                let code = self.form(expression, &form.0, &form.1);
                self.nesting -= 1;
                code
            }
            _ => Ok(Code::Constant(expression.clone())),
        }
    }

    fn form(
        &mut self,
        whole: &Value<'gc>,
        head: &Value<'gc>,
        rest: &Value<'gc>,
    ) -> Answer<Code<'gc>> {
        let (s, keyword) = (self.s, if let Value::Symbol(name) = head { &**name } else { "" });
        let code = match (keyword, &rest.items().collect::<Vec<_>>()[..], rest.split()) {
            ("quote", [value], _) => Ok(Code::Constant((*value).clone())),
            ("if", [test, yes, no], _) => s
                .try_alloc([self.compile(test)?, self.compile(yes)?, self.compile(no)?])
                .map(Code::If),
            ("while", _, Some((test, body))) => {
                s.try_alloc([self.compile(test)?, self.body(body)?]).map(Code::While)
            }
            ("begin", ..) => Ok(self.body(rest)?),
            ("define", [Value::Symbol(name), value], _) => {
                let variable = Variable::Global(self.globals.variable(s, name)?);
                s.try_alloc(self.compile(value)?).map(|value| Code::Set(variable, value))
            }
            ("set!", [Value::Symbol(name), value], _) => {
                let variable = self.variable(name)?;
                s.try_alloc(self.compile(value)?).map(|value| Code::Set(variable, value))
            }
            ("lambda", _, Some((names, body))) => Ok(self.lambda(names.items(), body)?),
            ("let", _, Some((pairs, body))) => {
                let (mut names, mut parts) = (Vec::new(), Vec::new());
                for pair in pairs.items() {
                    let [name, value] = pair.items().collect::<Vec<_>>()[..] else {
                        return Err(malformed(whole));
                    };
                    names.push(name);
                    parts.push(self.compile(value)?);
                }
                parts.insert(0, self.lambda(names.into_iter(), body)?);
                s.try_alloc_slice(parts).map(Code::Call)
            }
            ("quote" | "if" | "while" | "define" | "set!" | "lambda" | "let", ..) => {
                return Err(malformed(whole));
            }
            _ => Ok(Code::Call(self.compile_all(&whole.items().collect::<Vec<_>>())?)),
        };
        code.map_err(message)
    }

    fn lambda<'v>(
        &mut self,
        names: impl Iterator<Item = &'v Value<'gc>>,
        body: &Value<'gc>,
    ) -> Answer<Code<'gc>>
    where
        'gc: 'v,
    {
        let outer = self.locals.len();
        for name in names {
            let Value::Symbol(name) = name else {
                return Err(message(format_args!("{name} is not a symbol")));
            };
            self.locals.push(name.clone());
        }
        let body = self.s.try_alloc(self.body(body)?).map_err(message)?;
        Ok(Code::Lambda(self.locals.drain(outer..).len(), body))
    }

    fn variable(&self, name: &Gc<'gc, str>) -> Answer<Variable<'gc>> {
        match self.locals.iter().rev().position(|local| Gc::ptr_eq(local, name)) {
            Some(distance) => Ok(Variable::Local(distance)),
            None => self.globals.variable(self.s, name).map(Variable::Global),
        }
    }
}

fn malformed(form: &Value) -> Box<str> {
    message(format_args!("{form} is malformed"))
}
