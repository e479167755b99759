//! A compiled program. It holds no pointer into the heap, so it is plain Rust data.

/// The number of a name in [`Program::names`]. A global variable has the number of its name.
pub type Name = u32;

/// One place in the code that looks up a property, and the number of its cache.
#[derive(Clone, Copy)]
pub struct Site {
    pub name: Name,
    pub cache: u32,
}

/// An instruction of a stack machine. Jumps name the position of their target.
#[derive(Clone, Copy)]
pub enum Op {
    Nil,
    Bool(bool),
    Number(f64),
    String(u32),
    Pop(u32),

    GetLocal(u32),
    SetLocal(u32),
    GetCapture(u32),
    SetCapture(u32),
    GetGlobal(Name),
    SetGlobal(Name),
    DefineGlobal(Name),
    GetProperty(Site),
    SetProperty(Site),
    /// Binds a method of the class on top to the instance under it.
    GetSuper(Site),

    Equal,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    /// `Number` and an operator in one, for the commonest pairs.
    LessThan(f64),
    Plus(f64),
    Minus(f64),
    Not,
    Negate,
    Print,

    Jump(u32),
    /// Jumps backward.
    Loop(u32),
    /// Pops a condition.
    JumpUnless(u32),
    /// Jumps if the top value has this truth, and pops it otherwise.
    ShortCircuit(bool, u32),

    /// Calls the value that lies under this many arguments.
    Call(u8),
    /// `GetProperty` and `Call`, with no bound method between them.
    Invoke(Site, u8),
    /// `GetSuper` and `Call`. The class lies above the arguments.
    InvokeSuper(Site, u8),
    Return,

    /// Makes a closure of the function with this number.
    Closure(u32),
    /// Makes a class of the methods on top, and of a superclass above them if it `inherits`.
    Class {
        name: Name,
        methods: u32,
        inherits: bool,
    },
}

/// Where a new closure finds a variable, in the function that makes it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    Local(u32),
    Capture(u32),
}

/// Its frame is the callee or `this`, the arguments, a method's closure, and then other locals.
#[derive(Default)]
pub struct Function {
    pub name: Name,
    pub arity: u8,
    /// The local that holds the running closure.
    pub closure: u32,
    pub captures: Vec<Place>,
    pub code: Vec<Op>,
    /// The line of each instruction.
    pub lines: Vec<u32>,
}

#[derive(Default)]
pub struct Program {
    /// The last one is the script itself.
    pub functions: Vec<Function>,
    pub names: Vec<String>,
    pub strings: Vec<String>,
    pub caches: u32,
}

impl Program {
    /// The names that every program has, in the order of their numbers.
    pub const KNOWN_NAMES: [&str; 3] = ["script", "init", "clock"];
    pub const INIT: Name = 1;
    pub const CLOCK: Name = 2;

    pub fn name(&self, name: Name) -> &str {
        &self.names[name as usize]
    }
}
