//! Expressions, by precedence climbing.

use super::{Compiler, Parsed, fail};
use crate::bytecode::Op;
use crate::scanner::Kind;

/// How tightly an operator binds. Binary operators lie between these two.
type Power = u8;
const ASSIGNMENT: Power = 0;
const UNARY: Power = 7;

fn binary_operator(text: &str) -> Option<(Power, &'static [Op])> {
    Some(match text {
        "or" => (1, &[Op::ShortCircuit(true, 0)]),
        "and" => (2, &[Op::ShortCircuit(false, 0)]),
        "==" => (3, &[Op::Equal]),
        "!=" => (3, &[Op::Equal, Op::Not]),
        "<" => (4, &[Op::Less]),
        "<=" => (4, &[Op::LessOrEqual]),
        ">" => (4, &[Op::Greater]),
        ">=" => (4, &[Op::GreaterOrEqual]),
        "+" => (5, &[Op::Add]),
        "-" => (5, &[Op::Subtract]),
        "*" => (6, &[Op::Multiply]),
        "/" => (6, &[Op::Divide]),
        _ => return None,
    })
}

/// One instruction that does the work of both, if there is one.
fn fuse(operand: Op, operator: Op) -> Option<Op> {
    match (operand, operator) {
        (Op::Number(right), Op::Less) => Some(Op::LessThan(right)),
        (Op::Number(right), Op::Add) => Some(Op::Plus(right)),
        (Op::Number(right), Op::Subtract) => Some(Op::Minus(right)),
        _ => None,
    }
}

impl Compiler<'_> {
    pub(super) fn expression(&mut self) -> Parsed {
        self.operand(ASSIGNMENT)?;
        if self.next.text == "=" { fail(self.next, "Invalid assignment target.") } else { Ok(()) }
    }

    /// An expression whose operators all bind more tightly than `floor`.
    fn operand(&mut self, floor: Power) -> Parsed {
        self.nested(|this| {
            this.unary(floor == ASSIGNMENT)?;
            while let Some((power, ops)) = binary_operator(this.next.text)
                && power > floor
            {
                this.advance()?;
                if let [jump @ Op::ShortCircuit(..)] = *ops {
                    let jump = this.emit(jump);
                    this.operand(power)?;
                    this.land(jump);
                } else {
                    let right = this.here() as usize;
                    this.operand(power)?;
                    match (&mut this.draft().function.code[right..], ops) {
                        ([op], &[operator]) if let Some(both) = fuse(*op, operator) => *op = both,
                        _ => ops.iter().for_each(|&op| _ = this.emit(op)),
                    }
                }
            }
            Ok(())
        })
    }

    fn unary(&mut self, can_assign: bool) -> Parsed {
        let op = match self.next.text {
            "!" => Op::Not,
            "-" => Op::Negate,
            _ => return self.calls(can_assign),
        };
        self.advance()?;
        self.operand(UNARY)?;
        self.emit(op);
        Ok(())
    }

    fn calls(&mut self, can_assign: bool) -> Parsed {
        self.primary(can_assign)?;
        loop {
            let op = if let Some(count) = self.arguments()? {
                Op::Call(count)
            } else if self.accept(".")? {
                let site = self.site("property")?;
                match self.arguments()? {
                    Some(count) => Op::Invoke(site, count),
                    None => {
                        self.access((Op::GetProperty(site), Op::SetProperty(site)), can_assign)?
                    }
                }
            } else {
                return Ok(());
            };
            self.emit(op);
        }
    }

    /// Counts the arguments, if a list of them comes next.
    fn arguments(&mut self) -> Parsed<Option<u8>> {
        self.accept("(")?.then(|| self.list("arguments", Self::expression)).transpose()
    }

    /// Chooses `set` if an assignment comes next, and compiles its value.
    fn access(&mut self, (get, set): (Op, Op), can_assign: bool) -> Parsed<Op> {
        if can_assign && self.accept("=")? { self.expression().map(|()| set) } else { Ok(get) }
    }

    fn primary(&mut self, can_assign: bool) -> Parsed {
        let token = self.advance()?;
        let op = match (token.kind, token.text) {
            (Kind::Number, text) => Op::Number(text.parse().expect("the scanner saw a number")),
            (Kind::String, text) => {
                self.program.strings.push(text[1..text.len() - 1].into());
                Op::String(self.program.strings.len() as u32 - 1)
            }
            (Kind::Identifier, name) => {
                let ops = self.resolve(name)?;
                self.access(ops, can_assign)?
            }
            (_, "nil") => Op::Nil,
            (_, "true") => Op::Bool(true),
            (_, "false") => Op::Bool(false),
            (_, "this" | "super") if self.classes.is_empty() => {
                return fail(token, &format!("Can't use '{}' outside of a class.", token.text));
            }
            (_, "this") => return self.load("this"),
            (_, "super") => self.super_method()?,
            (_, "(") => {
                return self.expression().and_then(|()| self.expect(")", "after expression"));
            }
            _ => return fail(token, "Expect expression."),
        };
        self.emit(op);
        Ok(())
    }

    fn super_method(&mut self) -> Parsed<Op> {
        if self.classes.last() == Some(&false) {
            return fail(self.last, "Can't use 'super' in a class with no superclass.");
        }
        self.expect(".", "after 'super'")?;
        let site = self.site("superclass method")?;
        self.load("this")?;
        let arguments = self.arguments()?;
        self.load("super")?;
        Ok(arguments.map_or(Op::GetSuper(site), |count| Op::InvokeSuper(site, count)))
    }
}
