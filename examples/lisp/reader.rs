//! From text to lists.

use super::gc::{Interner, Scope};
use super::value::{Answer, Value, message};

/// The list of all the expressions in `source`. A comment runs from `;` to the end of its line.
pub fn read<'gc>(s: Scope<'gc>, symbols: &Interner<'gc>, source: &str) -> Answer<Value<'gc>> {
    let code = source.lines().flat_map(|line| line.split(';').next());
    let spaced = code.collect::<Vec<_>>().join(" ").replace('(', " ( ").replace(')', " ) ");
    let (mut items, mut outer) = (Vec::new(), Vec::new());
    for token in spaced.split_whitespace() {
        match token {
            "(" => outer.push(std::mem::take(&mut items)),
            ")" => {
                let list = Value::list(s, items.into_iter())?;
                items = outer.pop().ok_or("a ) has no (")?;
                items.push(list);
            }
            _ => items.push(match token.parse() {
                Ok(number) => Value::Number(number),
                Err(_) => Value::Symbol(symbols.try_intern(s, token).map_err(message)?),
            }),
        }
    }
    if outer.is_empty() { Value::list(s, items.into_iter()) } else { Err("a ( has no )".into()) }
}
