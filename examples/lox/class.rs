//! Classes and instances. A class numbers the fields of its instances, so that each instance is
//! only an array, and each place in the code can remember what it looked up.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use chromagc::{Gc, GcLock, GcMap, Link, OutOfMemory, Scope, Trace};

use crate::bytecode::{Name, Program};
use crate::value::{Closure, Value};

#[derive(Trace)]
pub struct Class<'gc> {
    pub name: Name,
    pub initializer: Link<'gc, Closure<'gc>>,
    /// Inherited ones too.
    pub methods: Gc<'gc, [Gc<'gc, Closure<'gc>>]>,
    members: GcMap<'gc, Name, Member>,
    /// How many names have been used for fields.
    fields: AtomicU32,
    /// No other class has this number, and it changes whenever `members` does.
    version: AtomicU64,
}

/// What a name means in a class. A field hides the method only in instances that have set it.
#[derive(Clone, Copy, Default, Trace)]
pub struct Member {
    field: Option<u32>,
    method: Option<u32>,
}

/// The last two lookups at one place in the code, each with the version of its class.
#[derive(Clone, Default)]
pub struct Cache([(u64, Member); 2]);

#[derive(Trace)]
pub struct Instance<'gc> {
    pub class: Gc<'gc, Class<'gc>>,
    fields: Link<'gc, [GcLock<'gc, Option<Value<'gc>>>]>,
}

#[derive(Trace)]
pub struct BoundMethod<'gc> {
    pub receiver: Value<'gc>,
    pub method: Gc<'gc, Closure<'gc>>,
}

fn new_version() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Relaxed)
}

impl<'gc> Class<'gc> {
    /// Of several `candidates` with one name, the last becomes the method.
    pub fn new(
        s: Scope<'gc>,
        program: &Program,
        name: Name,
        candidates: impl DoubleEndedIterator<Item = Gc<'gc, Closure<'gc>>>,
    ) -> Result<Self, OutOfMemory> {
        let (members, mut methods) = (GcMap::new(), Vec::new());
        for method in candidates.rev() {
            let name = program.functions[method.function].name;
            let member = Member { field: None, method: Some(methods.len() as u32) };
            if members.try_get_or_insert(s, name, member)?.method == member.method {
                methods.push(method);
            }
        }
        let initializer = members.get(s, &Program::INIT).and_then(|member| member.method);
        Ok(Self {
            name,
            initializer: Link::new(initializer.map(|number| methods[number as usize].clone())),
            methods: s.try_alloc_slice(methods)?,
            members,
            fields: 0.into(),
            version: new_version().into(),
        })
    }

    #[inline]
    pub fn member(&self, s: Scope<'gc>, name: Name, cache: &mut Cache) -> Member {
        let version = self.version.load(Relaxed);
        match cache.0.iter().find(|entry| entry.0 == version) {
            Some(&(_, member)) => member,
            None => self.refill(s, name, cache),
        }
    }

    #[cold]
    fn refill(&self, s: Scope<'gc>, name: Name, cache: &mut Cache) -> Member {
        let member = self.members.get(s, &name).unwrap_or_default();
        cache.0 = [(self.version.load(Relaxed), member), cache.0[0]];
        member
    }

    #[inline]
    pub fn method(&self, member: Member) -> Option<Gc<'gc, Closure<'gc>>> {
        member.method.map(|number| self.methods[number as usize].clone())
    }

    #[cold]
    fn add_field(&self, s: Scope<'gc>, name: Name, member: Member) -> Result<u32, OutOfMemory> {
        let number = self.fields.load(Relaxed);
        self.members.try_insert(s, name, Member { field: Some(number), ..member })?;
        self.fields.store(number + 1, Relaxed);
        self.version.store(new_version(), Relaxed);
        Ok(number)
    }
}

impl<'gc> Instance<'gc> {
    pub fn new(class: Gc<'gc, Class<'gc>>) -> Self {
        Self { class, fields: Link::empty() }
    }

    #[inline(always)]
    pub fn field(&self, s: Scope<'gc>, member: Member) -> Option<Value<'gc>> {
        Some(self.fields.get_ref()?.get(member.field? as usize)?.read(s).as_ref()?.clone())
    }

    #[inline]
    pub fn set_field(
        &self,
        s: Scope<'gc>,
        name: Name,
        cache: &mut Cache,
        value: Value<'gc>,
    ) -> Result<(), OutOfMemory> {
        let member = self.class.member(s, name, cache);
        let number =
            member.field.map_or_else(|| self.class.add_field(s, name, member), Ok)? as usize;
        let fields = self.fields.get_ref().unwrap_or_default();
        if let Some(field) = fields.get(number) {
            *field.write(s) = Some(value);
            return Ok(());
        }
        let mut value = Some(value);
        let longer =
            (0..self.class.fields.load(Relaxed) as usize).map(|index| match fields.get(index) {
                Some(field) => field.read(s).clone(),
                None => value.take_if(|_| index == number),
            });
        self.fields.set(s, s.try_alloc_slice(longer.map(GcLock::new))?);
        Ok(())
    }
}
